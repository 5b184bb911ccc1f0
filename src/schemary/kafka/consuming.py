"""Reading ranges of a topic's partitions. Needs the `kafka` extra."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaError, Message, TopicPartition

from schemary.kafka.clients import TIMEOUT, ConnectedClient, KafkaFailure, failure
from schemary.kafka.positions import PartitionKey, Position

_BATCH = 1000


class Reader:
    def __init__(self, config: Mapping[str, Any], group: str | None = None, *, ends: bool) -> None:
        """`ends` is whether `assign` will be given offsets to stop at."""
        own = {
            # librdkafka wants a group even if none is joined. Nothing is committed to this one.
            "group.id": group or "schemary-consume",
            "enable.auto.commit": group is not None,
            "enable.auto.offset.store": False,
            "enable.partition.eof": ends,
            "auto.offset.reset": "earliest",
            "fetch.queue.backoff.ms": 10,
        }
        self.kafka = ConnectedClient(Consumer, {**config, **own})
        self._consumer, self._group = self.kafka.client, group
        self.stops: dict[PartitionKey, int] | None = None
        """For the partitions that have not reached theirs yet."""

    @property
    def finished(self) -> bool:
        return self.stops == {}

    def partitions(self, topics: Sequence[str], numbers: Sequence[int] = ()) -> list[PartitionKey]:
        """These partitions of topics that exist, or all of them."""
        if not topics:
            raise KafkaFailure("No topic matches.")
        keys = [(topic, number) for topic in topics for number in sorted(self.kafka.topics[topic].partitions)]
        if absent := set(numbers) - {number for _, number in keys}:
            raise KafkaFailure(f"There is no partition {min(absent)} in {', '.join(topics)}.")
        return [key for key in keys if not numbers or key[1] in numbers]

    def bounds(self, keys: Sequence[PartitionKey]) -> tuple[dict[PartitionKey, int], dict[PartitionKey, int]]:
        """The first offsets, and those that the next records will get."""
        return self._list_offsets(keys, OFFSET_BEGINNING), self._list_offsets(keys, OFFSET_END)

    def offsets(self, keys: Sequence[PartitionKey], position: Position) -> dict[PartitionKey, int]:
        first, end = self.bounds(keys)
        if position.base == "time":
            found = self._list_offsets(keys, position.number)
            return {key: offset if offset >= 0 else end[key] for key, offset in found.items()}
        base = {"start": first, "end": end}.get(position.base, {})
        return {key: min(max(base.get(key, 0) + position.number, first[key]), end[key]) for key in keys}

    def assign(self, starts: Mapping[PartitionKey, int], stops: Mapping[PartitionKey, int] | None) -> None:
        """Read from these offsets, and up to but not including those. It may be called again."""
        if stops is not None:
            self.stops = {key: stop for key, stop in stops.items() if stop > starts[key]}
        wanted = [TopicPartition(*key, starts[key]) for key in (starts if self.stops is None else self.stops)]
        self._consumer.assign(wanted)

    def batch(self, most: int = _BATCH) -> list[Any]:
        """The records that have arrived, after a short wait if there are none."""
        return list(filter(self._wanted, self._arrived(most)))

    def by_partition(self) -> list[tuple[int, list[Any]]]:
        """As `batch`, for one topic and with stops: runs of records, each with its partition. It costs far less."""
        runs = []
        for number, group in groupby(self._arrived(_BATCH), Message.partition):
            messages: list[Any] = list(group)
            stop = (self.stops or {}).get((messages[0].topic(), number or 0), 0)
            if any(map(Message.error, messages)) or messages[-1].offset() >= stop - 1:
                messages = list(filter(self._wanted, messages))
            if messages:
                runs.append((number or 0, messages))
        return runs

    def leave(self, key: PartitionKey) -> None:
        """Stop reading a partition, if it has not reached its stop."""
        if self.stops and self.stops.pop(key, None) is not None:
            # Not paused, since librdkafka can take a second to notice that a partition is resumed.
            self._consumer.incremental_unassign([TopicPartition(*key)])

    def _arrived(self, most: int) -> list[Any]:
        if (first := self._consumer.poll(0.2)) is None:
            return []
        return [first, *(self._consumer.consume(min(_BATCH, most - 1), 0) if most > 1 else [])]

    def _list_offsets(self, keys: Sequence[PartitionKey], timestamp: int) -> dict[PartitionKey, int]:
        asked = [TopicPartition(*key, timestamp) for key in keys]
        found = self._consumer.offsets_for_times(asked, timeout=TIMEOUT) if asked else []
        for partition in found:
            if partition.error:
                raise failure(partition.error, f"Cannot read topic {partition.topic}: ")
        return {(partition.topic, partition.partition): partition.offset for partition in found}

    def _wanted(self, message: Any) -> bool:
        error = message.error()
        if error is not None and error.code() != KafkaError._PARTITION_EOF:
            if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED and not self._group:
                return False
            raise failure(error)
        if self.stops is None:
            return True
        key = message.topic(), message.partition()
        if (stop := self.stops.get(key)) is None:
            return False
        # The last offsets before the stop may be transaction markers, or compacted away.
        if error is not None or message.offset() >= stop - 1:
            self.leave(key)
        return error is None and message.offset() < stop
