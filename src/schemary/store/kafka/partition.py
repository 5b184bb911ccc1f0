"""Blocking calls to the brokers about one partition. Clients are made when needed, and dropped after any failure."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka import Message as Fetched
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic  # type: ignore[attr-defined]

from schemary.kafka.clients import REPLAYING, Cluster, KafkaOutage, failure, reason
from schemary.kafka.settings import KafkaSettings
from schemary.store.errors import StoreError, TooLarge, Unavailable, Unusable
from schemary.store.kafka.messages import Message
from schemary.store.kafka.topic import Topic, wanted_replicas, wanted_settings

ANSWER_SECONDS = 5.0

_BATCH_OVERHEAD = 256
_MESSAGES_PER_FETCH = 2000

_EVERY_CLIENT = {
    "allow.auto.create.topics": False,
    "reconnect.backoff.max.ms": 1000,
    "socket.keepalive.enable": True,
    "socket.nagle.disable": True,
}
_CONSUMER = {
    **REPLAYING,
    "fetch.error.backoff.ms": 50,
    "fetch.queue.backoff.ms": 5,
    "queued.max.messages.kbytes": 8192,
}
_PRODUCER = {
    "acks": "all",
    "enable.idempotence": True,
    "enable.gapless.guarantee": True,
    "max.in.flight": 1,
    # Nothing leaves before the flush, so a commit that fits one batch lands whole or not at all.
    "linger.ms": 30_000,
    "message.timeout.ms": 300_000,
    "batch.num.messages": 1_000_000,
    "queue.buffering.max.messages": 0,
    "queue.buffering.max.kbytes": 2**31 - 1,
}
_NOT_ALLOWED = {
    KafkaError._AUTHENTICATION,
    KafkaError._INVALID_ARG,
    KafkaError._SSL,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.INVALID_CONFIG,
    KafkaError.POLICY_VIOLATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
}


class Partition:
    def __init__(self, settings: KafkaSettings, topic: str) -> None:
        self.location = f"kafka://{settings.brokers}/{topic}"
        self.topic = Topic(1, 1, {})
        self.failed_at = 0.0
        self.mid_batch = False
        """The last fetch stopped at its limit, which may be inside a commit."""
        self._name = topic
        self._cluster = Cluster({**_EVERY_CLIENT, **settings.config()})
        self._producer: Producer | None = None
        self._follower: Consumer | None = None
        # Its own connection, since a broker answers in order and the follower's fetch is always waiting.
        self._watermark_reader: Consumer | None = None

    @property
    def following(self) -> bool:
        return self._follower is not None

    @property
    def largest_message(self) -> int:
        return self.topic.message_bytes - 2 * _BATCH_OVERHEAD

    def close(self) -> None:
        self._drop_producer()
        for consumer in filter(None, (self._follower, self._watermark_reader)):
            consumer.close()
        self._follower = self._watermark_reader = None

    def was_written_to(self) -> bool:
        with self._translated(starting=True), closing(self), self._admin() as admin:
            error = admin.list_topics(self._name, ANSWER_SECONDS).topics[self._name].error
            if error and error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise KafkaException(error)
            return not error and self.end() > 0

    def describe(self, *, create: bool) -> None:
        """Learn the topic's settings."""
        with self._translated(starting=create), self._admin() as admin:
            self.topic = self._describe(admin, create=create)

    def end(self) -> int:
        """The offset after the last message that is safely replicated."""
        with self._translated():
            if self._watermark_reader is None:
                self._watermark_reader = self._cluster.open(Consumer, _CONSUMER)
            self._watermark_reader.poll(0)
            offsets = self._watermark_reader.get_watermark_offsets(TopicPartition(self._name, 0), ANSWER_SECONDS)
            if not offsets or offsets[1] < 0:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            return offsets[1]

    def follow(self, offset: int) -> None:
        with self._translated():
            if self._follower is not None:
                self._follower.close()
                self._follower = None
            self._follower = self._consumer_at(offset)

    def fetch(self, *, wait: bool) -> list[Fetched]:
        """The follower's next messages. An end of partition, or an offset out of range, comes as one with an error."""
        assert self._follower is not None
        with self._translated():
            fetched = _fetch(self._follower, ANSWER_SECONDS if wait else 0)
        self.mid_batch = len(fetched) >= _MESSAGES_PER_FETCH
        return fetched

    def values_at(self, offsets: Sequence[int]) -> dict[int, bytes]:
        wanted = set(offsets)
        found: dict[int, bytes] = {}
        with self._translated(), closing(self._consumer_at(offsets[0])) as consumer:
            while True:
                for message in _fetch(consumer, ANSWER_SECONDS):
                    offset = message.offset() or 0
                    if offset in wanted and not message.error():
                        found[offset] = message.value() or b""
                    if offset >= offsets[-1] or message.error():
                        return found

    def open_producer(self) -> Producer:
        """A new producer takes a moment to get its ID, which the first write should not have to wait for."""
        with self._translated():
            if self._producer is None:
                limit = min(max(self.topic.message_bytes, 1000), 10**9)
                sizes = {"message.max.bytes": limit, "batch.size": limit - _BATCH_OVERHEAD}
                self._producer = self._cluster.open(Producer, {**_PRODUCER, **sizes})
                self._producer.list_topics(self._name, ANSWER_SECONDS)
            return self._producer

    def produce(self, messages: Sequence[Message]) -> int:
        """Returns the offset after the last message. On failure, any prefix of the messages may land."""
        producer = self.open_producer()
        reports: list[tuple[KafkaError | None, Fetched]] = []
        with self._translated():
            produce, name, ends = producer.produce, self._name, {0, len(messages) - 1}
            for index, (key, value) in enumerate(messages):
                if index in ends:
                    produce(name, value, key, 0, on_delivery=lambda error, message: reports.append((error, message)))
                else:
                    produce(name, value, key, 0)
            waiting = len(messages)
            while (left := producer.flush(ANSWER_SECONDS)) and left < waiting:
                waiting = left
            errors = [error for error, _ in reports if error]
            if errors or left:
                raise KafkaException(errors[0] if errors else KafkaError(KafkaError._MSG_TIMED_OUT))
        offset = reports[-1][1].offset()
        # A broker that sees a repeat may not say where the first landed.
        return offset + 1 if offset is not None and offset >= 0 else self.end()

    @contextmanager
    def _admin(self) -> Iterator[AdminClient]:
        admin = self._cluster.open(AdminClient)
        try:
            yield admin
        finally:
            # Only a poll delivers the reason for a failure.
            admin.poll(0)

    def _consumer_at(self, offset: int) -> Consumer:
        consumer = self._cluster.open(Consumer, _CONSUMER)
        consumer.assign([TopicPartition(self._name, 0, offset)])
        return consumer

    def _drop_producer(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.purge(blocking=False)

    def _describe(self, admin: AdminClient, *, create: bool) -> Topic:
        deadline = time.monotonic() + 2 * ANSWER_SECONDS
        while True:
            cluster = admin.list_topics(self._name, ANSWER_SECONDS)
            found = cluster.topics[self._name]
            try:
                if found.error:
                    raise KafkaException(found.error)
                settings = _settings_of(admin, ConfigResource("topic", self._name))
                return Topic(len(found.partitions), len(found.partitions[0].replicas), settings, len(cluster.brokers))
            except KafkaException as error:
                # A new topic takes a moment to reach every broker.
                code = error.args[0].code()
                unknown = code in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.LEADER_NOT_AVAILABLE)
                if not create or not unknown or time.monotonic() > deadline:
                    raise
            self._create(admin, replicas=self._replicas(admin, cluster.brokers))
            time.sleep(0.05)

    def _replicas(self, admin: AdminClient, brokers: Collection[int]) -> int:
        """For a new topic. Raises while too few brokers are up, since Kafka never adds replicas by itself."""
        settings = {}
        try:
            if brokers:
                settings = _settings_of(admin, ConfigResource("broker", str(min(brokers))))
        except KafkaException as error:
            if isinstance(failure(error), KafkaOutage):
                raise
        in_url = len(set(self._cluster.brokers.split(",")))
        replicas = wanted_replicas(brokers_up=len(brokers), broker_settings=settings, brokers_in_url=in_url)
        if len(brokers) < replicas:
            raise Unavailable(
                f"{self.location} is to be created with {replicas} replicas, and is waiting for that many brokers: "
                f"{len(brokers)} up so far. For fewer replicas, create the topic yourself."
            )
        return replicas

    def _create(self, admin: AdminClient, *, replicas: int) -> None:
        choices = wanted_settings(replicas)
        for settings in choices:
            topic = NewTopic(self._name, 1, replicas, config=settings)
            try:
                admin.create_topics([topic], request_timeout=2 * ANSWER_SECONDS)[self._name].result()
                return
            except KafkaException as error:
                code = error.args[0].code()
                if code == KafkaError.TOPIC_ALREADY_EXISTS:
                    return
                if code not in (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG) or settings is choices[-1]:
                    raise

    @contextmanager
    def _translated(self, *, starting: bool = False) -> Iterator[None]:
        try:
            yield
        except KafkaException as raised:
            error, self.failed_at = self._cluster.cause(raised), time.monotonic()
            self.close()
            kind: type[StoreError] = Unusable if starting and error.code() in _NOT_ALLOWED else Unavailable
            if error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
                kind = TooLarge
            raise kind(f"Cannot use {self.location}: {reason(error).rstrip('.')}.") from None


def _settings_of(admin: AdminClient, resource: ConfigResource) -> dict[str, str]:
    entries = admin.describe_configs([resource], request_timeout=ANSWER_SECONDS)[resource].result()
    return {name: entry.value for name, entry in entries.items() if entry.value is not None}


def _fetch(consumer: Consumer, seconds: float) -> list[Fetched]:
    fetched = consumer.consume(_MESSAGES_PER_FETCH, 0)
    if not fetched and seconds:
        # Asking for many would wait for them all.
        if (first := consumer.poll(seconds)) is None:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        fetched = [first, *consumer.consume(_MESSAGES_PER_FETCH, 0)]
    return [message for message in fetched if not (error := message.error()) or _tells_position(error)]


def _tells_position(error: KafkaError) -> bool:
    if error.code() in (KafkaError._PARTITION_EOF, KafkaError._AUTO_OFFSET_RESET):
        return True
    if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
        return False
    raise KafkaException(error)
