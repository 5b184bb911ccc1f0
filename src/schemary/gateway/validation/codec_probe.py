"""Build a schema's validator in a process that can be stopped, before building it here.

Native libraries build it, holding the interpreter's lock, so a slow one would stop every connection.
"""

import asyncio
import signal
from contextlib import suppress
from time import monotonic

from schemary.formats.errors import FormatError
from schemary.formats.source import Source, is_costly
from schemary.runtime.cache import SizedCache
from schemary.runtime.isolation import Busy, TooCostly, run_isolated

_SECONDS, _SECONDS_PER_CHARACTER = 1.0, 2e-6
"""Of processor time. Ordinary schemas take about a third of the second figure."""

_RETRY_SECONDS = 300


class CodecProbe:
    def __init__(self) -> None:
        self._probes: SizedCache[bytes, tuple[float, asyncio.Task[bool]]] = SizedCache(20_000)
        self._one_at_a_time = asyncio.Lock()

    async def passes(self, source: Source, *, plain: bool) -> bool:
        if source.format == "AVRO" or (plain and not is_costly(source)):
            return True
        began, probe = self._probes.get(source.key) or (0.0, None)
        # An overloaded machine can fail a schema that is not at fault.
        if probe is None or (probe.done() and not probe.result() and monotonic() > began + _RETRY_SECONDS):
            probe = asyncio.create_task(self._try(source))
            self._probes.put(source.key, (monotonic(), probe), 1)
        return await asyncio.shield(probe)

    async def _try(self, source: Source) -> bool:
        allowed = _SECONDS + _SECONDS_PER_CHARACTER * source.size
        async with self._one_at_a_time:
            try:
                await asyncio.to_thread(run_isolated, _build_within, source, allowed)
            except (TooCostly, Busy):
                return False
        return True


def _build_within(source: Source, seconds: float) -> None:
    """In the child, which SIGPROF ends after that much processor time, even inside native code."""
    schema = source.parse()
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    with suppress(FormatError):
        schema.codec()
    signal.setitimer(signal.ITIMER_PROF, 0)
