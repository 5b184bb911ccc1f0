"""The store's operations as blocking steps, which one thread runs in order."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

from confluent_kafka import KafkaError
from confluent_kafka import Message as Fetched

from schemary.store.errors import Conflict, PositionLost, StoreError, TooLarge, Unavailable
from schemary.store.kafka import messages
from schemary.store.kafka.index import TopicIndex
from schemary.store.kafka.partition import Partition
from schemary.store.kafka.topic import check_topic, risks
from schemary.store.log import START, Entry, Position, Record

log = logging.getLogger(__name__)

_STALE_SECONDS = 5.0
"""After this long without contact, the topic may have been replaced, so the last message seen is checked again."""

_TOMBSTONES_PER_BATCH = 20_000


@dataclass
class PendingRead:
    """One call of `read`, between its steps."""

    index: TopicIndex
    cursor: int
    end: int
    reached: Position | None = None


class Session:
    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self._start_index()

    def open(self) -> None:
        self._begin(create=True)
        for risk in risks(self._partition.topic):
            log.warning("%s %s", self._partition.location, risk)
        self._partition.open_producer()

    def begin_read(self, after: Position) -> tuple[PendingRead, list[Record]]:
        if after == START and self._index.cursor_at(START) is None:
            self._begin(create=False)
        cursor = self._index.cursor_at(after)
        if cursor is None:
            raise self._index.cannot_continue()
        reading = PendingRead(self._index, cursor, self._confirmed_end())
        return reading, self.continue_read(reading)

    def continue_read(self, reading: PendingRead) -> list[Record]:
        index = reading.index
        while not index.lost and index.end < reading.end and index.cursor == reading.cursor:
            self._poll(wait=True)
        while not index.lost and index.end > reading.end and self._partition.mid_batch:
            self._poll(wait=False)
        records = index.records_from(reading.cursor)
        reading.cursor = index.cursor
        if index.end >= reading.end:
            self._finish_replay()
            reading.reached = index.remember(index.position, index.cursor)
        return records

    def has_grown(self, after: Position) -> bool:
        if self._partition.following and not self._index.lost:
            try:
                self._poll(wait=False)
            except StoreError:
                return True
        return self._index.lost or self._index.position != after

    def append(self, after: Position, records: Sequence[Record], journal: Sequence[bytes]) -> Position:
        index = self._index
        planned = messages.Commit(after, records, journal, largest=self._partition.largest_message)
        if planned.pieces:
            self._check_sizes(planned.at(0))
            self._require_end(after)
            self._partition.produce(planned.pieces)
            self._catch_up_or_wait()
        while True:
            self._require_end(after)
            index.pending_nonce, index.landed, cursor, offset = planned.nonce, 0, index.cursor, index.end
            commit = planned.at(offset)
            self._check_sizes(commit)
            self._send(commit)
            if index.landed == len(commit):
                return index.remember(Position(offset + len(commit), index.pending_nonce), cursor + len(records))
            if index.landed:
                raise Unavailable(f"Only the first part of a large write reached {self._partition.location}.")
            # If only tombstones, pieces and losers came first, the decision still holds.

    def journal(self, *, after: int, before: int | None, limit: int, newest: bool) -> list[Entry]:
        self._catch_up_or_wait()
        offsets = self._index.journal.select(after=after, before=before, limit=limit, newest=newest)
        values = self._partition.values_at(offsets) if offsets else {}
        return [Entry(offset, values[offset][messages.LINK.size :]) for offset in sorted(values, reverse=newest)]

    def write_tombstones(self, *, journal_seconds: float) -> bool:
        """For dead messages and expired journal entries. True if there are more."""
        self._catch_up_or_wait()
        index, now = self._index, time.time() * 1000
        dead = chain(index.dead_keys(), index.journal.keys_until(now - journal_seconds * 1000))
        tombstones: list[messages.Message] = [(key, None) for key in islice(dead, _TOMBSTONES_PER_BATCH)]
        due = index.tombstoned_at + self._partition.topic.segment_milliseconds
        if not tombstones and index.tombstoned_at and index.fenced_at <= due < now - 1:
            # Kafka compacts only closed segments, and closes one only when a write arrives.
            tombstones = [messages.fence()]
        if tombstones:
            self._partition.produce(tombstones)
        return len(tombstones) == _TOMBSTONES_PER_BATCH

    def _start_index(self) -> None:
        self._index = TopicIndex(self._partition.location)
        self._replay_began = self._confirmed_at = time.time()

    def _begin(self, *, create: bool) -> None:
        """Start a new index on a topic that is ours and safe."""
        partition = self._partition
        self._index.lost = True
        partition.close()
        partition.describe(create=create)
        if partition.end() == 0:
            check_topic(partition.topic, partition.location)
            partition.produce([messages.signature()])
        self._start_index()
        try:
            # Whose topic it is comes first: another product's must not be changed to suit us.
            while self._index.end == 0:
                self._poll(wait=True)
            check_topic(partition.topic, partition.location)
        except StoreError:
            self._index.lost = True
            raise

    def _require_end(self, position: Position) -> None:
        index = self._index
        try:
            if index.replaying or index.position != position or index.lost or self._is_stale():
                self._catch_up()
            self._poll(wait=False)
        except PositionLost as error:
            raise Conflict(str(error)) from error
        if index.position != position:
            raise Conflict("Another writer came first.")

    def _is_stale(self) -> bool:
        return not self._partition.following or abs(time.time() - self._confirmed_at) > _STALE_SECONDS

    def _confirmed_end(self) -> int:
        end = self._partition.end()
        if end < self._index.end:
            raise self._index.lose("was restored to an earlier point")
        if self._is_stale():
            self._resume()
        self._confirmed_at = time.time()
        return end

    def _resume(self) -> None:
        seen = self._index.last_message
        self._partition.follow(seen[0] if seen else 0)
        if seen:
            while not (fetched := self._partition.fetch(wait=True)):
                pass
            if fetched[0].error() or (fetched[0].offset(), fetched[0].key()) != seen:
                raise self._index.lose("has changed where this node last read it")
            self._apply(fetched[1:])

    def _catch_up(self, end: int | None = None) -> None:
        if self._index.lost:
            raise self._index.cannot_continue()
        end = self._confirmed_end() if end is None else end
        while self._index.end < end:
            self._poll(wait=True)
        self._finish_replay()

    def _catch_up_or_wait(self) -> None:
        try:
            self._catch_up()
        except PositionLost as error:
            raise Unavailable(str(error)) from error

    def _finish_replay(self) -> None:
        if (
            self._index.replaying
            and (time.time() - self._replay_began) * 1000 > self._partition.topic.tombstone_milliseconds
        ):
            raise self._index.lose("took longer to read than it keeps deletes")
        self._index.finish_replay()

    def _poll(self, *, wait: bool) -> None:
        if not self._partition.following:
            self._resume()
        else:
            self._apply(self._partition.fetch(wait=wait))

    def _apply(self, fetched: Sequence[Fetched]) -> None:
        index = self._index
        try:
            for message in fetched:
                offset = message.offset() or 0
                if (error := message.error()) is None:
                    index.apply(offset, message)
                elif error.code() == KafkaError._PARTITION_EOF:
                    index.reach(offset)
                else:
                    raise index.out_of_range()
        except StoreError:
            # The rest of the batch is gone, so the next attempt must fetch it again and meet the same cause.
            self._partition.close()
            raise

    def _check_sizes(self, commit: Sequence[messages.Message]) -> None:
        size = max(len(key) + len(value or b"") for key, value in commit)
        if size > self._partition.largest_message:
            raise TooLarge(
                f"A message of {size:,} bytes does not fit {self._partition.location}, whose max.message.bytes is "
                f"{self._partition.topic.message_bytes:,}. Raise that setting on the topic and restart the nodes."
            )

    def _send(self, commit: Sequence[messages.Message]) -> None:
        """Produce, and read back far enough that the commit's fate is settled."""
        try:
            try:
                end = self._partition.produce(commit)
                if end - len(commit) < self._index.end:
                    raise self._index.lose("was restored to an earlier point")
                self._catch_up(end)
                self._confirmed_at = time.time()
            except (Unavailable, TooLarge) as failure:
                self._partition.produce([messages.fence()])
                self._catch_up()
                if not self._index.landed:
                    raise failure
        except PositionLost as error:
            raise Unavailable(str(error)) from error
