"""A pool of worker processes, so that no schema can stall or crash a server.

There are two lanes, since in a single queue a few slow jobs would make every other wait for their whole time limit.
Every job starts in the quick lane. One that is not done within `POLL_SECONDS` moves to the slow lane as soon as that
has a free slot. If it uses up `QUICK_CPU_SECONDS` first, it is killed, and queued to run again in the slow lane. So a
slow job holds a quick slot for under a second, and jobs must be free of side effects. The limit is on CPU time, or an
overloaded machine would send quick jobs to wait behind slow ones.

Equal jobs share one run, so that a fleet of clients that start together with one schema takes one place in the queue.
"""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from schemary.runtime import tracing
from schemary.runtime.isolation import (
    ATTEMPTS,
    LENGTH,
    MEGABYTES,
    SECONDS,
    Busy,
    Child,
    ChildLost,
    Limits,
    TooCostly,
    frame,
    megabytes_of,
    unwrap,
)

__all__ = ["Busy", "TooCostly", "Workers"]

log = logging.getLogger(__name__)

R = TypeVar("R")
Args = TypeVarTuple("Args")
Job = tuple[Callable[..., object], tuple[object, ...]]

POLL_SECONDS = 0.25
QUICK_CPU_SECONDS = 0.4
QUICK_QUEUE = 256
SLOW_QUEUE = 8
IDLE_SECONDS = 60
IDLE_MEGABYTES = 128
"""A worker that has grown past this is ended once it has been idle that long."""


@dataclass
class _Run:
    task: asyncio.Task[bytearray]
    callers: int = 0


class _Lane:
    def __init__(self, width: int, queue: int) -> None:
        self._slots = asyncio.Semaphore(width)
        self._capacity = width + queue

    def is_free(self) -> bool:
        return not self._slots.locked()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        if not self._capacity:
            raise Busy("Too many large or intricate schemas are waiting to be checked. Try again shortly.")
        self._capacity -= 1
        try:
            async with self._slots:
                yield
        finally:
            self._capacity += 1


class Workers:
    """Up to `size` quick and `size` slow jobs at once. Processes start when needed, and keep their caches."""

    def __init__(self, seconds: float = SECONDS, *, size: int = 2) -> None:
        self._limits = Limits(seconds, MEGABYTES)
        self._quick = _Lane(size, QUICK_QUEUE)
        self._slow = _Lane(size, SLOW_QUEUE)
        self._idle: dict[Child, asyncio.TimerHandle] = {}
        self._working: set[Child] = set()
        self._runs: dict[bytes, _Run] = {}
        self._closed = False

    async def run(self, function: Callable[[*Args], R], *args: *Args) -> R:
        """Call a module-level function in a worker. Raises what it raised, `TooCostly` or `Busy`."""
        with tracing.span(f"job {function.__name__.lstrip('_')}"):
            # Each caller unpickles a result of its own, which it is free to change.
            result: R = unwrap(await self._share((function, args)))
        return result

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._pop_idle().stop()
        for child in self._working:
            child.process.kill()

    async def _share(self, job: Job) -> bytearray:
        key = sha256(frame(job)).digest()
        if key not in self._runs:
            self._runs[key] = _Run(asyncio.create_task(self._retry(job)))
        run = self._runs[key]
        run.callers += 1
        try:
            return await asyncio.shield(run.task)
        finally:
            run.callers -= 1
            if not run.callers:
                del self._runs[key]
                run.task.cancel()

    async def _retry(self, job: Job) -> bytearray:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return await self._schedule(job)
            except ChildLost:
                log.warning("An analysis worker was killed or starved, in attempt %d of %d", attempt, ATTEMPTS)
        raise ChildLost

    async def _schedule(self, job: Job) -> bytearray:
        async with AsyncExitStack() as quick:
            await quick.enter_async_context(self._quick.slot())
            # Pickled only once it has a slot, or every job in the queue would hold a copy of its schemas.
            message, child = frame(job), self._take()
            attempt = asyncio.create_task(self._attempt(child, message))
            try:
                if await self._ends_quickly(attempt, child):
                    return attempt.result()
                if self._slow.is_free():
                    async with self._slow.slot():
                        await quick.aclose()
                        return await attempt
            finally:
                attempt.cancel()
        async with self._slow.slot():
            return await self._attempt(self._take(), message)

    async def _ends_quickly(self, attempt: asyncio.Task[bytearray], child: Child) -> bool:
        """False once a poll finds it running while the slow lane is free, or it has used up its CPU time."""
        spent, before = 0.0, None
        while spent < QUICK_CPU_SECONDS:
            await asyncio.wait([attempt], timeout=POLL_SECONDS)
            if attempt.done() or self._slow.is_free():
                break
            used = _cpu_seconds(child)
            # A sleeping job is charged by the clock. One poll stays below the limit, because the worker may
            # simply have finished, with its answer still to be read.
            if used is None:
                spent += POLL_SECONDS
            elif before is not None:
                spent += used - before
            before = used
        return attempt.done()

    async def _attempt(self, child: Child, message: bytes) -> bytearray:
        self._working.add(child)
        try:
            async with asyncio.timeout(self._limits.wall_seconds):
                await asyncio.get_running_loop().sock_sendall(child.channel, message)
                (size,) = LENGTH.unpack(await _read(child, LENGTH.size))
                outcome = await _read(child, size)
        except (TimeoutError, ConnectionError):
            status = await asyncio.shield(asyncio.to_thread(child.stop))
            self._refuse_if_closed()
            raise self._limits.error_for(status) from None
        except BaseException:
            _stop_in_background(child)
            raise
        finally:
            self._working.discard(child)
        self._idle[child] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire_if_large, child)
        return outcome

    def _take(self) -> Child:
        """The worker used last, whose cache is the warmest."""
        self._refuse_if_closed()
        while self._idle:
            child = self._pop_idle()
            if child.process.poll() is None:
                return child
            child.stop()
        try:
            child = Child(self._limits)
        except OSError as error:
            raise Busy(f"A worker process could not be started: {error.strerror}.") from error
        child.channel.setblocking(False)
        return child

    def _pop_idle(self) -> Child:
        child, timer = self._idle.popitem()
        timer.cancel()
        return child

    def _retire_if_large(self, child: Child) -> None:
        with suppress(OSError):
            if megabytes_of(child.process.pid) <= IDLE_MEGABYTES:
                return
        del self._idle[child]
        _stop_in_background(child)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Busy("The server is shutting down.")


def _stop_in_background(child: Child) -> None:
    """Reaping a process that has filled its memory takes too long for the event loop."""
    threading.Thread(target=child.stop).start()


async def _read(child: Child, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        if not (count := await asyncio.get_running_loop().sock_recv_into(child.channel, rest)):
            raise ConnectionResetError
        rest = rest[count:]
    return data


def _cpu_seconds(child: Child) -> float | None:
    """What it has used since it started. None if it is asleep, or the system does not say."""
    with suppress(OSError):
        state, *fields = Path(f"/proc/{child.process.pid}/stat").read_text().rpartition(")")[2].split()
        if state != "S":
            user, system = map(int, fields[10:12])
            return (user + system) / os.sysconf("SC_CLK_TCK")
    return None
