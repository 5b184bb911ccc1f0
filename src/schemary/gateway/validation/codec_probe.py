"""Build a schema's validator in a process that can be stopped, before building it here.

Native libraries build it, holding the interpreter's lock, so a slow one would stop every connection.
"""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from schemary.formats.errors import FormatError
from schemary.runtime.cache import SizedCache
from schemary.runtime.isolation import Busy, TooCostly, run_isolated

_SECONDS, _SECONDS_PER_CHARACTER = 1.0, 2e-6
"""Of processor time. Ordinary schemas take about a third of the second figure."""

_RETRY_SECONDS = 300


class CodecProbe:
    def __init__(self) -> None:
        self._probes: SizedCache[bytes, tuple[float, asyncio.Task[bool]]] = SizedCache(20_000)
        self._one_at_a_time = asyncio.Lock()

    async def passes(self, key: bytes, size: int, build: Callable[[], object]) -> bool:
        """`build` is pickled. `size` is that of the schema, in characters."""
        began, probe = self._probes.get(key) or (0.0, None)
        # An overloaded machine can fail a schema that is not at fault.
        if probe is None or (probe.done() and not probe.result() and monotonic() > began + _RETRY_SECONDS):
            probe = asyncio.create_task(self._try(size, build))
            self._probes.put(key, (monotonic(), probe), 1)
        return await asyncio.shield(probe)

    async def _try(self, size: int, build: Callable[[], object]) -> bool:
        allowed = _SECONDS + _SECONDS_PER_CHARACTER * size
        async with self._one_at_a_time:
            try:
                await asyncio.to_thread(run_isolated, _build_within, build, allowed)
            except (TooCostly, Busy):
                return False
        return True


def _build_within(build: Callable[[], object], seconds: float) -> None:
    """In the child, which SIGPROF ends after that much processor time, even inside native code."""
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    with suppress(FormatError):
        build()
    signal.setitimer(signal.ITIMER_PROF, 0)
