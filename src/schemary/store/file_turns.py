"""Lets the processes on one machine take turns, by locks on two files. The system frees those of one that dies.

The next in line holds the gate while it waits for the turn. Otherwise a busy process would take the turn again
before the one that it woke could run. This is only courtesy, so whoever cannot get a lock goes ahead without it.
"""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from fcntl import LOCK_EX, LOCK_NB, LOCK_UN, flock
from typing import BinaryIO

PATIENCE = 0.25
"""Seconds after which a process goes ahead out of turn, so that one that is suspended holds nobody up."""


class FileTurns:
    def __init__(self, gate: BinaryIO, turn: BinaryIO) -> None:
        self._gate, self._turn = gate, turn
        self._queued: asyncio.Future[None] | None = None

    @asynccontextmanager
    async def take(self) -> AsyncIterator[bool]:
        """For one task at a time."""
        try:
            # A wait that outlasted our patience may still be under way, and another would fare no better.
            if self._queued is None:
                # This covers a timeout too.
                with suppress(OSError):
                    await self._acquire()
            yield True
        finally:
            self._release()

    async def _acquire(self) -> None:
        try:
            self._lock(LOCK_EX | LOCK_NB)
        except BlockingIOError:
            loop = asyncio.get_running_loop()
            self._queued = loop.create_future()
            # A daemon, since nothing can interrupt its wait.
            threading.Thread(target=self._wait, args=(loop,), name="turn", daemon=True).start()
            async with asyncio.timeout(PATIENCE):
                await self._queued

    def _lock(self, how: int) -> None:
        flock(self._gate, how)
        flock(self._turn, how)
        flock(self._gate, LOCK_UN)

    def _wait(self, loop: asyncio.AbstractEventLoop) -> None:
        # The files or the loop may have been closed meanwhile.
        with suppress(OSError, ValueError):
            self._lock(LOCK_EX)
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(self._granted)

    def _granted(self) -> None:
        queued, self._queued = self._queued, None
        if queued and not queued.cancelled():
            queued.set_result(None)
        else:
            self._release()

    def _release(self) -> None:
        with suppress(OSError, ValueError):
            flock(self._turn, LOCK_UN)
