"""Telemetry that waits to be reported: gathered by key, bounded, and sent until the registry has taken it once."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Hashable
from itertools import islice
from random import uniform
from time import monotonic
from typing import Generic, TypeVar

from schemary.api.telemetry import Receipt, Stamp
from schemary.client.errors import BadReply, Refused, Unavailable, Unreachable

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

log = logging.getLogger(__name__)

_PAUSE_SECONDS, _RETRY_SECONDS, _REFUSED_SECONDS = 1.0, 5.0, 60.0
_LATER_SECONDS = 30, 90
"""Drawn at random, so that the same reporter does not always get a row's next write."""


class Outbox(Generic[K, V]):
    def __init__(
        self,
        name: str,
        send: Callable[[Stamp, list[tuple[K, V]]], Receipt],
        empty: Callable[[], V],
        absorb: Callable[[V, V], None],
        *,
        keys: int = 20_000,
        per_report: int = 20,
    ) -> None:
        """`send` blocks. `absorb(earlier, later)` adds the second to the first."""
        self._name, self._send, self._empty, self._absorb = name, send, empty, absorb
        self._keys, self._per_report = keys, per_report
        self._reporter, self._sequence = secrets.token_hex(6), 0
        self._waiting: dict[K, V] = {}
        self._not_before: dict[K, float] = {}
        self._unanswered: list[tuple[K, V]] = []
        """The registry may have taken these, so they go again unchanged, under the same stamp."""
        self._sending = asyncio.Lock()
        self._was_refused = False

    def entry(self, key: K) -> V:
        """To be changed in place, before the next `await`. Past the limit of keys, the changes are dropped."""
        if (value := self._waiting.get(key)) is None:
            value = self._empty()
            if len(self._waiting) < self._keys:
                self._waiting[key] = value
        return value

    def hurry(self, key: K) -> None:
        """The entry has news, so it goes with the next report even if the registry had put it off."""
        self._not_before.pop(key, None)

    async def keep_reporting(self) -> None:
        while True:
            answered = await self.report()
            await asyncio.sleep(
                _REFUSED_SECONDS if self._was_refused else _PAUSE_SECONDS if answered else _RETRY_SECONDS
            )

    async def report(self, *, everything: bool = False) -> bool:
        """False if the registry did not answer. `everything` includes what it had put off."""
        async with self._sending:
            now = monotonic()
            due = iter([key for key in self._waiting if everything or self._not_before.get(key, 0) <= now])
            while self._unanswered or (keys := list(islice(due, self._per_report))):
                if not self._unanswered:
                    self._sequence += 1
                    self._unanswered = [(key, self._waiting.pop(key)) for key in keys]
                if not await self._deliver():
                    return False
        return True

    async def _deliver(self) -> bool:
        try:
            receipt = await asyncio.to_thread(self._send, Stamp(self._reporter, self._sequence), self._unanswered)
        except (Unreachable, Unavailable, BadReply):
            return False
        except Refused as error:
            # Sending these again would be refused again, and would hold up all that come after.
            if not self._was_refused:
                log.warning("The registry does not take reports of %s: %s", self._name, error)
            receipt, self._was_refused = Receipt(), True
        else:
            self._was_refused = False
        sent, self._unanswered = self._unanswered, []
        for index, (key, value) in enumerate(sent):
            self._not_before.pop(key, None)
            if index in receipt.later:
                if (since := self._waiting.get(key)) is not None:
                    self._absorb(value, since)
                self._waiting[key], self._not_before[key] = value, monotonic() + uniform(*_LATER_SECONDS)
        return True
