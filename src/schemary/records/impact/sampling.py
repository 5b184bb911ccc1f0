"""Which offsets of a topic to read, and reading them in batches of a bounded size. Needs the `kafka` extra."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from math import ceil
from time import monotonic, sleep

from confluent_kafka import Message
from msgspec.structs import replace

from schemary.api.impact import Stretch, TopicImpact
from schemary.api.usage import MAX_GROUPS, MAX_PARTITIONS
from schemary.kafka.clients import TIMEOUT, KafkaFailure, KafkaOutage
from schemary.kafka.consuming import Reader
from schemary.records.framing import headers_of
from schemary.records.impact.judging import Batch
from schemary.records.labelling import find_ids, heeded_headers
from schemary.records.scanning import Scanner, calling_kafka

_STRATA = 8
_LEAST_STRATUM = 10
_SAMPLED_BYTES = 8192
"""For each record that a sample asks for. Of larger records it takes fewer."""
_COMMIT_SECONDS = 1
"""How long open transactions are waited for. Kafka Streams commits ten times a second."""
_BATCH_RECORDS, _BATCH_BYTES = 4000, 1 << 20


def survey(scanner: Scanner, topic: TopicImpact, size: int | None, known: Sequence[tuple[int, int]]) -> bool:
    """Fill in what is to be read: all, or about `size` records, those at `known` among them. False if it is absent."""
    if topic.topic not in scanner.reader.kafka.topics:
        return False
    stable, blocked = _stable(scanner, topic.topic)
    if blocked and size is None:
        topic.problem = (
            f"A transaction is open at partition {blocked.partition}, offset {blocked.stop}, "
            "and no record after it can be read until it ends."
        )
    elif blocked:
        topic.sampled = True
    whole = [each for each in stable if each.stop > each.start]
    topic.offsets = sum(each.stop - each.start for each in whole)
    if size is None:
        topic.remaining = whole
    else:
        topic.remaining = [part for each in whole for part in _strata(each, size / topic.offsets, known)]
    return True


def note_groups(scanner: Scanner, topics: Sequence[TopicImpact]) -> None:
    """They stay unknown if Kafka does not tell."""
    with suppress(KafkaFailure):
        positions = scanner.positions()
        for topic in topics:
            topic.groups = sorted(positions.get(topic.topic, ()))[:MAX_GROUPS]


def _stable(scanner: Scanner, topic: str) -> tuple[list[Stretch], Stretch | None]:
    """What can be read, and a partition in which an open transaction hides records that may be committed."""
    whole, deadline = _whole(scanner.reader, topic), monotonic() + _COMMIT_SECONDS
    with calling_kafka():
        ends = scanner.describer.high_watermarks(topic, [each.partition for each in whole]) if whole else {}

    def blocked() -> Stretch | None:
        return next((each for each in whole if each.stop < ends.get(each.partition, 0)), None)

    while blocked() and monotonic() < deadline:
        sleep(_COMMIT_SECONDS / 20)
        whole = _whole(scanner.reader, topic)
    return whole, blocked()


def _whole(reader: Reader, topic: str) -> list[Stretch]:
    keys = reader.partitions([topic]) if topic in reader.kafka.topics else []
    if len(keys) > MAX_PARTITIONS:
        raise KafkaFailure(f"The topic has more than {MAX_PARTITIONS:,} partitions, which is the limit.")
    with calling_kafka():
        first, end = reader.bounds(keys)
    return [Stretch(key[1], first[key], end[key]) for key in keys]


def _strata(whole: Stretch, share: float, known: Iterable[tuple[int, int]]) -> list[Stretch]:
    """The oldest records, the newest, and some at even steps between. Each takes the first that are there.

    With a `share` of 1 or more they cover the whole, and only large records keep some from being read.
    """
    length = whole.stop - whole.start
    wanted = ceil(length * share)
    count = max(1, min(_STRATA, min(wanted, length) // _LEAST_STRATUM))
    most, width = ceil(wanted / count), ceil(min(wanted, length) / count)
    steps = {whole.start + (length - width) * step // max(1, count - 1) for step in range(count)}
    pinned = {at for partition, at in known if partition == whole.partition and whole.start <= at < whole.stop}
    cuts = sorted({*steps, *pinned, whole.stop})
    return [
        Stretch(whole.partition, start, stop, most if start in steps or share >= 1 else 1)
        for start, stop in pairwise(cuts)
    ]


class Sampler:
    """Reads a topic's remaining stretches, one of each partition at a time."""

    def __init__(self, scanner: Scanner, topic: TopicImpact, settings: Mapping[str, str]) -> None:
        self._reader, self._settings = scanner.reader, settings
        self._topic, self._part = topic.topic, topic.part
        self._waiting, self._open = [replace(each) for each in topic.remaining], dict[int, Stretch]()
        self._heeded, self._runs = heeded_headers(settings, topic.part), self._arriving()
        self.sampled = topic.sampled

    @property
    def remaining(self) -> list[Stretch]:
        return [replace(each) for each in (*self._open.values(), *self._waiting)]

    def batch(self) -> Batch:
        """What has arrived after a short wait, which may be nothing."""
        batch, size = Batch(self._part, self._settings), 0
        with calling_kafka():
            while len(batch.data) < _BATCH_RECORDS and size < _BATCH_BYTES and (runs := next(self._runs, None)):
                for number, messages in runs:
                    data = list(map(Message.key if self._part == "key" else Message.value, messages))
                    batch.data += data
                    batch.partitions += [number] * len(data)
                    batch.offsets += map(Message.offset, messages)  # type: ignore[arg-type]
                    batch.headers += [
                        headers and [pair for pair in headers if pair[0] in self._heeded and pair[1]]
                        for headers in map(headers_of, messages)
                    ]
                    size += sum(map(len, filter(None, data)))
        if batch.data:
            nulls = [None] * len(batch.data)
            keys, values = (batch.data, nulls) if self._part == "key" else (nulls, batch.data)
            batch.labels = [each.label for each in find_ids(self._settings, keys, values, batch.headers)]
        return batch

    def _arriving(self) -> Iterator[list[tuple[int, list[Message]]]]:
        ends = {each.partition: each.stop for each in _whole(self._reader, self._topic)}
        if any(each.stop > ends.get(each.partition, 0) for each in self._waiting):
            raise KafkaFailure("The topic was deleted or cut short while it was being read.")
        while self._waiting:
            self._open = {each.partition: each for each in reversed(self._waiting)}
            self._waiting = [each for each in self._waiting if self._open[each.partition] is not each]
            stretches = {(self._topic, number): each for number, each in self._open.items()}
            self._reader.assign(
                {key: each.start for key, each in stretches.items()},
                {key: each.stop for key, each in stretches.items()},
            )
            heard_at = monotonic()
            while self._open:
                runs = self._reader.by_partition() if self._reader.stops else []
                taken = [(number, self._taken(self._open[number], messages)) for number, messages in runs]
                self._open = {
                    n: each for n, each in self._open.items() if (self._topic, n) in (self._reader.stops or ())
                }
                if not runs and self._open and monotonic() > heard_at + TIMEOUT:
                    raise KafkaOutage(f"Kafka has sent no record for {TIMEOUT:.0f} seconds.")
                yield taken
                heard_at = monotonic() if runs else heard_at

    def _taken(self, stretch: Stretch, messages: list[Message]) -> list[Message]:
        if stretch.most is not None:
            costs = list(accumulate(ceil(len(each) / _SAMPLED_BYTES) or 1 for each in messages))
            messages = messages[: bisect_left(costs, stretch.most) + 1]
            stretch.most = max(0, stretch.most - costs[-1])
        stretch.start = (messages[-1].offset() or 0) + 1
        if stretch.most == 0:
            self.sampled |= stretch.start < stretch.stop
            self._reader.leave((self._topic, stretch.partition))
        return messages
