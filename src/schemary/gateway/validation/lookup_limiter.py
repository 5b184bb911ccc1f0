"""Look-ups in the registry: one at a time for each key, under a rate limit.

A refusal loses a record, so it must rest on a look-up that began after the record arrived. That rules out a cache of
misses with a lifetime. Instead, all who wait share one look-up, and those that find nothing new are rate limited.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from time import monotonic

from schemary.client.errors import BadReply, Unavailable, Unreachable
from schemary.errors import SchemaryError

log = logging.getLogger(__name__)

_MISSES_PER_SECOND = 20
_BURST_SECONDS = 2.0
_MAX_WAIT_SECONDS = 3.0
_PROBE_SECONDS = 0.25

Lookup = Callable[[], Awaitable[bool]]
"""Stores its own result, and returns whether it found something new."""


class Undecided(Exception):
    """The registry cannot say just now, so the client should try again."""


class LookupLimiter:
    def __init__(self) -> None:
        self._in_flight: dict[Hashable, asyncio.Task[SchemaryError | None]] = {}
        self._next_slot = 0.0
        self._last_start = 0.0
        self._outage: SchemaryError | None = None
        self._last_logged = ""

    async def run(self, key: Hashable, lookup: Lookup, *, wait: bool = True) -> None:
        """Return when a look-up of the key has finished. It may have begun before this call.

        Without `wait`, one that the rate limit would delay raises `Undecided` at once.
        """
        if self._outage:
            # Waiting for a timeout would hold up the known IDs behind this one on its connection.
            if monotonic() > self._last_start + _PROBE_SECONDS:
                self.start(key, lookup)
            raise Undecided(str(self._outage))
        delay = self._next_slot - monotonic()
        if key not in self._in_flight and delay > (_MAX_WAIT_SECONDS if wait else 0):
            raise Undecided("Too many unknown schema IDs are waiting to be looked up.")
        task = self.start(key, lookup)
        await asyncio.wait([task], timeout=max(delay, 0) + _MAX_WAIT_SECONDS)
        if not task.done():
            raise Undecided("The registry is slow to answer.")
        if error := task.result():
            raise Undecided(str(error))

    def start(self, key: Hashable, lookup: Lookup, *, rate_limited: bool = True) -> asyncio.Task[SchemaryError | None]:
        if key not in self._in_flight:
            self._last_start, delay = monotonic(), 0.0
            if rate_limited:
                self._next_slot = max(self._next_slot, self._last_start - _BURST_SECONDS) + 1 / _MISSES_PER_SECOND
                delay = self._next_slot - self._last_start
            self._in_flight[key] = asyncio.create_task(self._attempt(key, lookup, delay, rate_limited=rate_limited))
        return self._in_flight[key]

    async def _attempt(
        self, key: Hashable, lookup: Lookup, delay: float, *, rate_limited: bool
    ) -> SchemaryError | None:
        try:
            await asyncio.sleep(delay)
            if await lookup() and rate_limited:
                self._next_slot -= 1 / _MISSES_PER_SECOND
        except SchemaryError as error:
            self._outage = error if isinstance(error, Unreachable | Unavailable | BadReply) else None
            if str(error) != self._last_logged:
                self._last_logged = str(error)
                log.warning("%s", error)
            return error
        finally:
            del self._in_flight[key]
        if self._outage:
            log.info("The registry answers again")
        self._outage, self._last_logged = None, ""
        return None
