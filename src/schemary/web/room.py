"""A bound on the memory that the large bodies of all requests, or of all replies, hold at once."""

import asyncio
from typing import Any

from schemary.workers import Busy

ROOM = 256 << 20
_MOST_COUNTED = ROOM // 16
"""So that a few of any size can be under way together."""
_CROWDED = ROOM // 4


class Room:
    def __init__(self) -> None:
        self._held: dict[asyncio.Task[Any], int] = {}
        self._was_crowded = False

    def hold(self, size: int) -> bool:
        """Count the current request as holding `size` bytes until it ends, or as holding none if they do not fit."""
        task = asyncio.current_task()
        assert task
        if task not in self._held:
            task.add_done_callback(self._release)
        self._held[task] = min(size, _MOST_COUNTED)
        total = sum(self._held.values())
        self._was_crowded |= total > _CROWDED
        if total > ROOM:
            self._held[task] = 0
        return total <= ROOM

    def _release(self, task: asyncio.Task[Any]) -> None:
        del self._held[task]
        if self._was_crowded and not self._held:
            self._was_crowded = False
            # Later, since the last request's buffers are not yet freed.
            task.get_loop().call_later(1, _return_free_memory)


def no_room(what: str) -> Busy:
    return Busy(f"The large {what} under way have reached the limit of {ROOM >> 20} MB. Try again shortly.")


def _return_free_memory() -> None:
    """glibc would keep it for good."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
