"""Another product's `_schemas` topic. It is only read: no group is joined, and no offset is committed."""

from collections.abc import Mapping
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from schemary.client.errors import Unreachable
from schemary.kafka.clients import REPLAYING, Cluster, reason
from schemary.transfer.migration.snapshot import Key, MigrationError, Snapshot
from schemary.transfer.migration.topic_log import TopicLog

_ANSWER_SECONDS = 10.0
_READING = {**REPLAYING, "fetch.wait.max.ms": 100}


class TopicSource:
    def __init__(self, config: Mapping[str, Any], topic: str) -> None:
        self._cluster, self._topic = Cluster(config), topic
        self.name = f"kafka://{self._cluster.brokers}/{topic}"
        self._last: tuple[int, Snapshot] | None = None
        self._consumer: Consumer | None = None

    def read(self) -> Snapshot:
        """From the start whenever the topic has grown, since tombstones may have expired since the last time."""
        try:
            if self._consumer is None:
                self._consumer = self._cluster.open(Consumer, _READING)
            start, end = self._bounds(self._consumer)
            if self._last is None or self._last[0] != end:
                self._last = end, self._replay(self._consumer, start, end)
                # Compaction leaves a topic's start where it is. Only retention, or a deletion, moves it.
                if start > 0:
                    self._last[1].unreadable.append(f"the records before offset {start}, which Kafka has deleted")
        except KafkaException as failure:
            if self._consumer is not None:
                self._consumer.poll(0)
            error = self._cluster.cause(failure)
            self.close()
            raise Unreachable(f"Cannot read {self.name}: {reason(error).rstrip('.')}.") from None
        return self._last[1]

    def lacks(self, key: Key) -> bool:
        return True

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close()
            self._consumer = None

    def _bounds(self, consumer: Consumer) -> tuple[int, int]:
        found = consumer.list_topics(self._topic, _ANSWER_SECONDS).topics[self._topic]
        if found.error:
            raise KafkaException(found.error)
        if len(found.partitions) != 1:
            raise MigrationError(f"{self.name} has {len(found.partitions)} partitions, and a registry's topic has one.")
        return consumer.get_watermark_offsets(TopicPartition(self._topic, 0), _ANSWER_SECONDS)

    def _replay(self, consumer: Consumer, offset: int, end: int) -> Snapshot:
        log = TopicLog(self.name)
        consumer.assign([TopicPartition(self._topic, 0, offset)])
        while offset < end:
            if (message := consumer.poll(_ANSWER_SECONDS)) is None:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            if (error := message.error()) is None:
                time = message.timestamp()[1]
                log.take(message.offset() or 0, message.key(), message.value(), time if time > 0 else None)
                offset = (message.offset() or 0) + 1
            elif error.code() == KafkaError._PARTITION_EOF:
                # Compaction and transaction markers leave gaps, so the last offset may never be seen.
                offset = message.offset() or 0
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                raise KafkaException(error)
        consumer.unassign()
        return log.snapshot()
