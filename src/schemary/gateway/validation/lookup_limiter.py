"""How the gateway asks the registry: one question at a time for each matter, and no faster than a set pace.

A refusal loses a record, so it must rest on a question that began after the record arrived. That rules out a cache of
misses with a lifetime. Instead, all who wait share one question, and questions that teach nothing are rationed.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from time import monotonic

from schemary.client.errors import BadReply, Unavailable, Unreachable
from schemary.errors import SchemaryError

log = logging.getLogger(__name__)

_FRUITLESS_PER_SECOND = 20
_BURST_SECONDS = 2.0
_PATIENCE_SECONDS = 3.0
_PROBE_SECONDS = 0.25

Question = Callable[[], Awaitable[bool]]
"""Keeps its own answer, and returns whether that was news."""


class Undecided(Exception):
    """The registry cannot say just now, so the client should try again."""


class Asker:
    def __init__(self) -> None:
        self._under_way: dict[Hashable, asyncio.Task[SchemaryError | None]] = {}
        self._next_turn = 0.0
        self._last_start = 0.0
        self._outage: SchemaryError | None = None
        self._last_complaint = ""

    async def ask(self, matter: Hashable, question: Question, *, patient: bool = True) -> None:
        """Return when a question on the matter has been answered. It may have begun before this call."""
        if self._outage:
            # Waiting for a timeout would hold up the known IDs behind this one on its connection.
            if monotonic() > self._last_start + _PROBE_SECONDS:
                self.start(matter, question)
            raise Undecided(str(self._outage))
        delay = self._next_turn - monotonic()
        if matter not in self._under_way and delay > (_PATIENCE_SECONDS if patient else 0):
            raise Undecided("Too many unknown schema IDs are waiting to be looked up.")
        task = self.start(matter, question)
        await asyncio.wait([task], timeout=max(delay, 0) + _PATIENCE_SECONDS)
        if not task.done():
            raise Undecided("The registry is slow to answer.")
        if error := task.result():
            raise Undecided(str(error))

    def start(self, matter: Hashable, question: Question, *, paced: bool = True) -> asyncio.Task[SchemaryError | None]:
        if matter not in self._under_way:
            self._last_start, delay = monotonic(), 0.0
            if paced:
                self._next_turn = max(self._next_turn, self._last_start - _BURST_SECONDS) + 1 / _FRUITLESS_PER_SECOND
                delay = self._next_turn - self._last_start
            self._under_way[matter] = asyncio.create_task(self._run(matter, question, delay, paced=paced))
        return self._under_way[matter]

    async def _run(self, matter: Hashable, question: Question, delay: float, *, paced: bool) -> SchemaryError | None:
        try:
            await asyncio.sleep(delay)
            if await question() and paced:
                self._next_turn -= 1 / _FRUITLESS_PER_SECOND
        except SchemaryError as error:
            self._outage = error if isinstance(error, Unreachable | Unavailable | BadReply) else None
            if str(error) != self._last_complaint:
                self._last_complaint = str(error)
                log.warning("%s", error)
            return error
        finally:
            del self._under_way[matter]
        if self._outage:
            log.info("The registry answers again")
        self._outage, self._last_complaint = None, ""
        return None
