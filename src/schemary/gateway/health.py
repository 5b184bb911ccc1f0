"""Whether a gateway's processes are live and ready. They write it to shared memory, which the probes read."""

import asyncio
from collections.abc import Callable, Sequence
from multiprocessing.sharedctypes import RawArray, RawValue
from time import monotonic

STARTING = "The gateway is starting."

_BEAT_SECONDS = 0.25
_STALLED_SECONDS = 60
_LONGEST_REASON = 200


class Pulse:
    """That of one process."""

    def __init__(self) -> None:
        self._time = RawValue("d", monotonic())
        self._obstacle = RawArray("c", _LONGEST_REASON)
        self.beat(STARTING)

    def beat(self, obstacle: str) -> None:
        """`obstacle` is empty if the process is ready."""
        self._time.value, self._obstacle.value = monotonic(), obstacle.encode()

    async def keep_beating(self, obstacle: Callable[[], str]) -> None:
        while True:
            self.beat(obstacle())
            await asyncio.sleep(_BEAT_SECONDS)

    def stall(self) -> str:
        stalled = monotonic() > self._time.value + _STALLED_SECONDS
        return f"A process of the gateway has not run for {_STALLED_SECONDS} s." if stalled else ""

    def obstacle(self) -> str:
        return self.stall() or self._obstacle.value.decode()


def why_not_live(pulses: Sequence[Pulse]) -> str:
    """A stalled worker is still given its share of the clients, so one is enough."""
    return max(pulse.stall() for pulse in pulses)


def why_not_ready(pulses: Sequence[Pulse]) -> str:
    """One that is ready is enough, so that replacing a worker does not take the gateway out of service."""
    return min(pulse.obstacle() for pulse in pulses)
