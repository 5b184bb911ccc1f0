"""The Kafka store's face to the event loop."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from schemary.kafka.settings import BadKafkaSettings, parse_kafka_url
from schemary.store.errors import Unavailable, Unusable
from schemary.store.kafka.partition import ANSWER_SECONDS, Partition
from schemary.store.kafka.session import Session
from schemary.store.log import Entry, Position, Record
from schemary.store.threaded import ThreadedStore

T = TypeVar("T")

_POLL_SECONDS = 0.05


class KafkaStore(ThreadedStore):
    def __init__(self, url: str) -> None:
        try:
            self._partition = Partition(*parse_kafka_url(url))
        except BadKafkaSettings as error:
            raise Unusable(str(error)) from error
        self.location = self._partition.location
        self._session = Session(self._partition)

    async def exists(self) -> bool:
        return await asyncio.to_thread(self._partition.was_written_to)

    async def append(self, after: Position, records: Sequence[Record], journal: Sequence[bytes] = ()) -> Position:
        return await self._run(partial(self._session.append, after, records, journal))

    async def read(self, after: Position, receive: Callable[[Sequence[Record]], None]) -> Position:
        reading, records = await self._run(partial(self._session.begin_read, after))
        while True:
            if records:
                receive(records)
            if reading.reached is not None:
                return reading.reached
            records = await self._run(partial(self._session.continue_read, reading))

    async def wait(self, after: Position, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            await asyncio.sleep(min(left, _POLL_SECONDS))
            if await self._run(partial(self._session.has_grown, after)):
                return

    async def journal(self, *, after: int = -1, before: int | None = None, limit: int, newest: bool) -> list[Entry]:
        return await self._run(partial(self._session.journal, after=after, before=before, limit=limit, newest=newest))

    async def maintain(self, *, journal_seconds: float) -> None:
        while await self._run(partial(self._session.write_tombstones, journal_seconds=journal_seconds)):
            pass

    def _open(self) -> None:
        self._session.open()

    def _close(self) -> None:
        self._partition.close()

    async def _run(self, work: Callable[[], T]) -> T:
        asked = time.monotonic()

        def run_unless_down() -> T:
            # With the brokers away, each step in the queue would otherwise add its own timeout to the next one's.
            if self._partition.failed_at > asked + ANSWER_SECONDS / 2:
                raise Unavailable(f"{self.location} does not answer.")
            return work()

        return await super()._run(run_unless_down)
