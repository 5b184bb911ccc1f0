"""Reading the schema IDs of a topic's records, from where the last scan left off. Needs the `kafka` extra.

Only committed records count: those of aborted transactions are skipped, and a scan stops before an open one.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from time import monotonic, time
from typing import Any

from confluent_kafka import KafkaException, Message

from schemary.api.usage import HOUR, MAX_GROUPS, MAX_PARTITIONS, Progress, Run
from schemary.kafka.clients import TIMEOUT, KafkaOutage, failure
from schemary.kafka.consuming import Reader
from schemary.kafka.describing import Describer, Positions
from schemary.records.framing import headers_of
from schemary.records.labelling import find_ids
from schemary.records.tally import Tally

_READING = {
    "isolation.level": "read_committed",
    "fetch.wait.max.ms": 20,
    # What librdkafka reads ahead.
    "queued.max.messages.kbytes": 1024,
    "queued.min.messages": 50_000,
    "fetch.max.bytes": 1 << 20,
    "fetch.queue.backoff.ms": 1,
}
_OVERHEAD = 10
"""What a record counts for beyond its key and value, in bytes."""
_SETTINGS_SECONDS = 60
_HISTORY = 61 * 24 * HOUR


class Scanner:
    """The clients of one cluster. One thread may use them at a time."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        with calling_kafka():
            self.describer = Describer(config)
            self.reader = Reader({**config, **_READING}, ends=True)
        self.cluster = self.describer.cluster

    def positions(self) -> dict[str, Positions]:
        with calling_kafka():
            return self.describer.positions()

    def close(self) -> None:
        self.reader.kafka.client.close()


class TopicScan:
    def __init__(self, scanner: Scanner, topic: str, progress: Progress) -> None:
        self._scanner, self._topic, self.settings = scanner, topic, progress.settings
        self._at, self._ends = dict(progress.scanned_to), dict[int, int]()
        self._described_at: float | None = None
        self.tally = Tally(progress.topic_id, again=not progress.began_at)
        self.records = self.bytes = 0

    @property
    def finished(self) -> bool:
        return all(self._at[number] >= end for number, end in self._ends.items())

    def look(self) -> bool:
        """Find out where the topic starts and ends now. False if it does not exist."""
        with calling_kafka():
            if (found := self._scanner.describer.topic(self._topic)) is None:
                self._start_over()
                return False
            first, end = self._scanner.reader.bounds([(self._topic, n) for n in found.partitions[:MAX_PARTITIONS]])
        # Where a cluster gives no IDs, a topic that was made anew can still show by its offsets.
        is_shorter = any(self._at.get(number, 0) > offset for (_, number), offset in end.items())
        if is_shorter or self.tally.topic_id not in ("", found.id):
            self._start_over()
        self.tally.topic_id = found.id
        if self._described_at is None or self._described_at + _SETTINGS_SECONDS < monotonic():
            self.tally.compacted, self._described_at = self._scanner.describer.is_compacted(self._topic), monotonic()
        for key, start in first.items():
            number = key[1]
            self._ends[number] = self.tally.ends[number] = end[key]
            self.tally.note_start(number, start)
            self._move(number, max(self._at.setdefault(number, 0), start))
        return True

    def begin_again(self) -> None:
        """Drops what it has yet to report. The next `look` starts at the topic's start."""
        self._at, self._ends = {}, {}
        self.tally = Tally(self.tally.topic_id, self.tally.compacted, self.tally.deleted, again=True)

    def read(self, *, seconds: float, most_bytes: float = float("inf")) -> None:
        """On to the ends that `look` found, or until a limit."""
        reader, limit, began = self._scanner.reader, self.bytes + most_bytes, monotonic()
        ends = {(self._topic, number): end for number, end in self._ends.items()}
        with calling_kafka():
            reader.assign({key: self._at[key[1]] for key in ends}, ends)
            heard_at = began
            try:
                while not reader.finished and self.bytes < limit and heard_at < began + seconds:
                    for number, messages in reader.by_partition():
                        self._count(number, messages)
                        self._move(number, messages[-1].offset() + 1)
                        heard_at = monotonic()
                    if monotonic() > heard_at + 2 * TIMEOUT:
                        raise KafkaOutage(f"Kafka has sent no record of {self._topic} for {2 * TIMEOUT:.0f} seconds.")
                for key in ends.keys() - (reader.stops or {}).keys():
                    self._move(key[1], max(ends[key], self._at[key[1]]))
            finally:
                reader.assign({}, {})

    def note_groups(self, positions: Mapping[str, Positions]) -> None:
        usable = [pair for pair in positions.get(self._topic, {}).items() if len(pair[0]) <= 255][:MAX_GROUPS]
        self.tally.groups = {name: {n: at for n, at in own.items() if n < MAX_PARTITIONS} for name, own in usable}

    def reported(self) -> None:
        """The registry has taken the tally."""
        self.tally = Tally(self.tally.topic_id, self.tally.compacted)

    def _start_over(self) -> None:
        self._described_at = None
        self.tally.start_over()
        self.begin_again()

    def _move(self, number: int, offset: int) -> None:
        self.tally.scanned[number] = self.tally.scanned.get(number, (self._at[number],))[0], offset
        self._at[number] = offset

    def _count(self, number: int, messages: list[Any]) -> None:
        self.records += len(messages)
        self.bytes += _OVERHEAD * len(messages)
        oldest = time() * 1000 - _HISTORY
        for hour, some in _by_hour(messages):
            keys, values = list(map(Message.key, some)), list(map(Message.value, some))
            self.bytes += sum(map(len, filter(None, keys + values)))
            for label, first, last, records in find_ids(self.settings, keys, values, list(map(headers_of, some))):
                run = Run(label, some[first].offset(), some[last].offset(), records)
                self.tally.add(number, run, hour if hour > oldest else None)


def _by_hour(messages: list[Any]) -> list[tuple[int, list[Any]]]:
    """Records between two of the same hour are taken to be of that hour."""
    if (hour := _hour(messages[0])) == _hour(messages[-1]):
        return [(hour, messages)]
    return [(hour, list(some)) for hour, some in groupby(sorted(messages, key=_hour), _hour)]


def _hour(message: Any) -> int:
    milliseconds: int = message.timestamp()[1]
    return milliseconds - milliseconds % HOUR


@contextmanager
def calling_kafka() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise failure(error) from None
