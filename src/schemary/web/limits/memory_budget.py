"""A bound on the memory that the large bodies of all requests, or of all replies, hold at once."""

import asyncio
from time import monotonic
from typing import Any

from schemary.runtime.free_memory import return_free_memory
from schemary.runtime.workers import Busy

BUDGET = 256 << 20
_MOST_COUNTED = BUDGET // 16
"""For one request, so that a few of any size can be under way together."""
MAX_STALL_SECONDS = 10
"""Seconds for which the queue may stand still. While it moves, nobody is refused."""
_CROWDED = BUDGET // 4


class MemoryBudget:
    """Each request holds its share until it ends."""

    def __init__(self, contents: str) -> None:
        self._contents = contents
        self._held: dict[asyncio.Task[Any], int] = {}
        self._queue, self._freed = asyncio.Lock(), asyncio.Event()
        self._last_entry = 0.0
        self._was_crowded = False

    def is_free(self, size: int) -> bool:
        return not self._queue.locked() and self._fits(size)

    async def enter(self, size: int) -> None:
        """Hold `size` bytes for the current request, once those that came before it have theirs. Raises `Busy`."""
        arrived = monotonic()
        try:
            async with self._queue:
                while not self._fits(size):
                    self._freed.clear()
                    async with asyncio.timeout(max(arrived, self._last_entry) + MAX_STALL_SECONDS - monotonic()):
                        await self._freed.wait()
                self._last_entry = monotonic()
                self.hold(size)
        except TimeoutError:
            raise Busy(
                f"The large {self._contents} under way have reached the limit of {BUDGET >> 20} MB. Try again shortly."
            ) from None

    def hold(self, size: int) -> None:
        """Set the current request's share, whether or not it fits."""
        task = asyncio.current_task()
        assert task
        if task not in self._held:
            task.add_done_callback(self._release)
        self._held[task] = min(size, _MOST_COUNTED)
        self._was_crowded |= sum(self._held.values()) > _CROWDED
        self._freed.set()

    def _fits(self, size: int) -> bool:
        return sum(self._held.values()) + min(size, _MOST_COUNTED) <= BUDGET

    def _release(self, task: asyncio.Task[Any]) -> None:
        del self._held[task]
        self._freed.set()
        if self._was_crowded and not self._held:
            self._was_crowded = False
            # Later, since the last request's buffers are not yet freed.
            task.get_loop().call_later(1, return_free_memory)
