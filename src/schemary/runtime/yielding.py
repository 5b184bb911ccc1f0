"""Long work on the event loop, done in turns so that it does not hold up quick requests.

`asyncio.sleep(0)` is not enough for that. The loop runs all that is ready, however much, before it looks for requests.
And those come from another thread, which needs the GIL: a busy loop lets go of it too briefly for a waiter to wake.
"""

import asyncio
import heapq
import time
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_TURN_SECONDS = 0.001
_PAUSE_SECONDS = 0.00002
_PASSES = 3
"""Of the loop, for a request that has just arrived to be answered."""
_SORTED_AT_ONCE = 1000


class _Turns:
    """One loop's. Requests and long jobs queue apart, so that they alternate however many there are of either."""

    def __init__(self) -> None:
        self.ends_at = 0.0
        self.requests, self.jobs, self._next = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()

    async def wait(self, queue: asyncio.Lock) -> None:
        async with queue, self._next:
            if perf_counter() > self.ends_at:
                # It blocks, since the loop's own timers cannot wait for less than a millisecond.
                time.sleep(_PAUSE_SECONDS)
                for _ in range(_PASSES):
                    await asyncio.sleep(0)
                self.ends_at = perf_counter() + _TURN_SECONDS


@lru_cache(maxsize=8)
def _turns_of(loop: asyncio.AbstractEventLoop) -> _Turns:
    return _Turns()


async def request_turn() -> None:
    """Call before a request's one stretch of work that may take a millisecond or more."""
    if perf_counter() > (turns := _turns_of(asyncio.get_running_loop())).ends_at:
        await turns.wait(turns.requests)


async def job_turn() -> None:
    """Call before each step of a long job. It returns at once while the present turn lasts."""
    if perf_counter() > (turns := _turns_of(asyncio.get_running_loop())).ends_at:
        await turns.wait(turns.jobs)


async def yielding(items: Iterable[T], step: Callable[[Sequence[T]], Iterable[U]], *, at_once: int = 200) -> list[U]:
    """All that `step` gives for each slice of the items. The state can change only between two slices."""
    results: list[U] = []
    rest, began = iter(items), perf_counter()
    while some := list(islice(rest, at_once)):
        # Most lists are short, and those need not queue.
        if perf_counter() - began > _TURN_SECONDS:
            await job_turn()
        results += step(some)
    return results


async def first_sorted(items: Sequence[T], key: Callable[[T], Any], count: int, *, descending: bool) -> list[T]:
    """The first `count` in order. Descending is exactly the reverse, also among equal keys."""

    def sorted_run(places: Sequence[int]) -> list[list[tuple[Any, int]]]:
        return [sorted([(key(items[place]), place) for place in places], reverse=descending)[:count]]

    runs = await yielding(range(len(items)), sorted_run, at_once=_SORTED_AT_ONCE)
    merged = islice(heapq.merge(*runs, reverse=descending), min(count, len(items)))
    return await yielding(merged, lambda some: [items[place] for _, place in some])
