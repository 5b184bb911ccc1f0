"""Iterating over a long list on the event loop without holding up other requests."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

_SECONDS_BETWEEN_YIELDS = 0.004
_PAUSE_SECONDS = 0.001
"""With no pause, the loop takes the interpreter's lock back before the threads that bring it requests get a turn."""


async def yielding(items: Iterable[T], step: Callable[[Sequence[T]], Iterable[U]], *, at_once: int = 200) -> list[U]:
    """All that `step` gives for each slice of the items. The state can change only between two slices."""
    results: list[U] = []
    rest, began = iter(items), perf_counter()
    while some := list(islice(rest, at_once)):
        if perf_counter() - began > _SECONDS_BETWEEN_YIELDS:
            await asyncio.sleep(_PAUSE_SECONDS)
            began = perf_counter()
        results += step(some)
    return results
