"""Another product's topics of schemas and of keys. They are only read: no group is joined, and no offset committed."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from schemary.client.errors import Unreachable
from schemary.kafka.clients import REPLAYING, Cluster, reason
from schemary.transfer.migration.key_log import DEFAULT_TOPIC, KeyLog
from schemary.transfer.migration.snapshot import Key, MigrationError, Snapshot
from schemary.transfer.migration.topic_log import TopicLog

_ANSWER_SECONDS = 10.0
_READING = {**REPLAYING, "fetch.wait.max.ms": 100}
_ABSENT_OR_HIDDEN = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.TOPIC_AUTHORIZATION_FAILED)

_Take = Callable[[int, bytes | None, bytes | None, int | None], None]


class TopicSource:
    def __init__(self, config: Mapping[str, Any], topic: str, keys_topic: str | None = None) -> None:
        self._cluster, self._topic = Cluster(config), topic
        # Beside a topic of another name, Confluent's default topic of keys is likely to be another registry's.
        self._keys_topic = keys_topic or (DEFAULT_TOPIC if topic == "_schemas" else None)
        self._needs_keys = bool(keys_topic)
        self.name = self._name_of(topic)
        self._schemas: tuple[int, Snapshot] | None = None
        self._keys = 0, KeyLog("")
        self._consumer: Consumer | None = None

    def read(self) -> Snapshot:
        """From the start whenever a topic has grown, since tombstones may have expired since the last time."""
        topic = self._topic
        try:
            if self._consumer is None:
                self._consumer = self._cluster.open(Consumer, _READING)
            snapshot = self._read_schemas(self._consumer)
            if self._keys_topic:
                self._read_keys(self._consumer, topic := self._keys_topic)
        except KafkaException as failure:
            if self._consumer is not None:
                self._consumer.poll(0)
            error = self._cluster.cause(failure)
            self.close()
            raise Unreachable(f"Cannot read {self._name_of(topic)}: {reason(error).rstrip('.')}.") from None
        log = self._keys[1]
        return replace(snapshot, keys=log.keys, unreadable=snapshot.unreadable + log.unreadable)

    def lacks(self, key: Key) -> bool:
        return True

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close()
            self._consumer = None

    def _name_of(self, topic: str) -> str:
        return f"kafka://{self._cluster.brokers}/{topic}"

    def _read_schemas(self, consumer: Consumer) -> Snapshot:
        start, end = self._bounds(consumer, self._topic)
        if self._schemas is None or self._schemas[0] != end:
            log = TopicLog(self.name)
            self._replay(consumer, self._topic, start, end, log.take)
            self._schemas = end, log.snapshot()
            self._schemas[1].unreadable += _deleted_before(start, self._topic)
        return self._schemas[1]

    def _read_keys(self, consumer: Consumer, topic: str) -> None:
        """Without them, a copy whose rules encrypt is partial: see `fitting.py`."""
        try:
            start, end = self._bounds(consumer, topic)
            if self._keys[0] != end:
                log = KeyLog(topic)
                self._replay(consumer, topic, start, end, log.take)
                log.unreadable += _deleted_before(start, topic)
                self._keys = end, log
        except KafkaException as failure:
            if self._needs_keys or self._keys[0] or failure.args[0].code() not in _ABSENT_OR_HIDDEN:
                raise

    def _bounds(self, consumer: Consumer, topic: str) -> tuple[int, int]:
        found = consumer.list_topics(topic, _ANSWER_SECONDS).topics[topic]
        if found.error:
            raise KafkaException(found.error)
        if (count := len(found.partitions)) != 1:
            raise MigrationError(f"{self._name_of(topic)} has {count} partitions, and a registry's topic has one.")
        return consumer.get_watermark_offsets(TopicPartition(topic, 0), _ANSWER_SECONDS)

    def _replay(self, consumer: Consumer, topic: str, offset: int, end: int, take: _Take) -> None:
        consumer.assign([TopicPartition(topic, 0, offset)])
        while offset < end:
            if (message := consumer.poll(_ANSWER_SECONDS)) is None:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            if (error := message.error()) is None:
                time = message.timestamp()[1]
                take(message.offset() or 0, message.key(), message.value(), time if time > 0 else None)
                offset = (message.offset() or 0) + 1
            elif error.code() == KafkaError._PARTITION_EOF:
                # Compaction and transaction markers leave gaps, so the last offset may never be seen.
                offset = message.offset() or 0
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                raise KafkaException(error)
        consumer.unassign()


def _deleted_before(start: int, topic: str) -> list[str]:
    """Compaction leaves a topic's start where it is. Only retention, or a deletion, moves it."""
    return [f"the records before offset {start} of {topic}, which Kafka has deleted"] if start > 0 else []
