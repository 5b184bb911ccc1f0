"""Opening a Kafka client, and saying why a call failed. Every client is opened here. Needs the `kafka` extra."""

import logging
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Generic, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from schemary.errors import SchemaryError
from schemary.kafka.settings import MSK_IAM
from schemary.runtime.extras import needs_extra

C = TypeVar("C", AdminClient, Consumer, Producer)

TIMEOUT = 15.0
PRODUCING = {"partitioner": "murmur2_random", "topic.metadata.propagation.max.ms": 3000}
"""A key goes to the partition that Java's producer would pick, and a missing topic is soon an error."""

REPLAYING = {
    # librdkafka wants a group's name, though none is joined and nothing is committed.
    "group.id": "schemary",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "allow.auto.create.topics": False,
    "auto.offset.reset": "error",
    "enable.partition.eof": True,
    "isolation.level": "read_uncommitted",
    "check.crcs": True,
}
"""For a consumer that reads a registry's topic to its end, and must never skip a record unnoticed."""

# Failures reach the caller as errors, so librdkafka need not print them too.
_QUIET = {"log_level": 0, "logger": logging.Logger("librdkafka", logging.CRITICAL + 1)}
_NO_ANSWER = "no answer; does it need TLS, or a user and password?"
_WITHOUT_CAUSE = (KafkaError._TRANSPORT, KafkaError._TIMED_OUT)
_PERMANENT = (KafkaError._AUTHENTICATION, KafkaError._SSL)
_OUTAGES = (
    *_WITHOUT_CAUSE,
    KafkaError._ALL_BROKERS_DOWN,
    KafkaError._MSG_TIMED_OUT,
    KafkaError._RESOLVE,
    KafkaError.BROKER_NOT_AVAILABLE,
    KafkaError.KAFKA_STORAGE_ERROR,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NETWORK_EXCEPTION,
    KafkaError.NOT_ENOUGH_REPLICAS,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.REQUEST_TIMED_OUT,
)
_DECORATION = re.compile(r"^\S+:\d+/\w+: |(Broker|Local): | \(after \d+ms.*")
"""What librdkafka puts around a reason: the broker's name and number, who found the error, and the socket's state."""


class KafkaFailure(SchemaryError):
    pass


class KafkaOutage(KafkaFailure):
    """The cluster did not answer, or cannot serve the request for now."""


def failure(error: KafkaException | KafkaError, opening: str = "") -> KafkaFailure:
    cause = error.args[0] if isinstance(error, KafkaException) else error
    is_outage = isinstance(cause, KafkaError) and cause.code() in _OUTAGES
    return (KafkaOutage if is_outage else KafkaFailure)(opening + describe(error))


def reason(error: KafkaError) -> str:
    return _DECORATION.sub("", error.str())


def describe(error: KafkaException | KafkaError) -> str:
    """The error's name, and its reason."""
    cause = error.args[0] if isinstance(error, KafkaException) else error
    if not isinstance(cause, KafkaError):
        return str(cause)
    return f"{cause.name().lstrip('_')}: {reason(cause)}"


def matching(known: Collection[str], names: Sequence[str], *, regex: bool) -> list[str]:
    """The topics that a user named, each once."""
    if not regex:
        if missing := [name for name in names if name not in known]:
            raise KafkaFailure(f"There is no topic {missing[0]!r}, or you may not see it.")
        return list(dict.fromkeys(names))
    try:
        patterns = [re.compile(name) for name in names]
    except re.error as error:
        raise SchemaryError(f"{error.pattern!r} is not a regular expression: {error}.") from None
    return [topic for topic in known if any(pattern.search(topic) for pattern in patterns)]


class Cluster:
    """Opens the clients of one cluster, and keeps what they report of their connections when they are polled."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.brokers: str = config["bootstrap.servers"]
        self.all_down = False
        self.last_error: KafkaError | None = None
        self._config = config
        self._msk = None
        if MSK_IAM in (config.get("sasl.mechanism"), config.get("sasl.mechanisms")):
            with needs_extra("msk"):
                from schemary.kafka.msk import MskSigner
            self._msk = MskSigner(config)

    def open(self, kind: Callable[[dict[str, Any]], C], settings: Mapping[str, Any] | None = None) -> C:
        """Does not wait for a connection. Raises `KafkaException` if the settings cannot be used."""
        config = self._msk.for_librdkafka(self._config) if self._msk else self._config
        return kind({**config, **(settings or {}), **_QUIET, "error_cb": self._on_error})

    def cause(self, raised: KafkaException) -> KafkaError:
        """A call that times out says only that. The reason came earlier, through the callback, and is given once."""
        error: KafkaError = raised.args[0]
        earlier, self.last_error = self.last_error, None
        return earlier if earlier and error.code() in _WITHOUT_CAUSE else error

    def _on_error(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.all_down = True
        else:
            self.last_error = error


class ConnectedClient(Cluster, Generic[C]):
    """One client that has reached the cluster, for someone who is waiting. librdkafka would retry for minutes."""

    def __init__(self, kind: Callable[[dict[str, Any]], C], config: Mapping[str, Any]) -> None:
        super().__init__(config)
        try:
            self.client: C = self.open(kind)
        except KafkaException as error:
            raise KafkaFailure(f"Kafka's settings cannot be used: {describe(error)}") from None
        self.topics = self._connect()
        """Each topic's metadata, by name."""

    def reconnect(self) -> None:
        """After `all_down`: wait for the cluster to come back, or raise."""
        try:
            self.client.list_topics(timeout=2 * TIMEOUT)
        except KafkaException:
            raise KafkaOutage(f"Kafka at {self.brokers} has been down for {2 * TIMEOUT:.0f} seconds.") from None
        self.all_down = False

    def _connect(self) -> dict[str, Any]:
        for timeout in (0.3, 1.0, 3.0, 6.0):
            try:
                topics: dict[str, Any] = self.client.list_topics(timeout=timeout).topics
            except KafkaException:
                self.client.poll(0)
            else:
                self.all_down = False
                return topics
            # The first refusal may come from one address of several, such as localhost's IPv6 one.
            if (self.all_down and timeout >= 1) or (self.last_error and self.last_error.code() in _PERMANENT):
                break
        cause = reason(self.last_error) if self.last_error else _NO_ANSWER
        raise KafkaOutage(f"Cannot reach Kafka at {self.brokers} ({cause}).")


def start_mock_cluster() -> Producer:
    """librdkafka's own, on loopback. It lives as long as this producer."""
    return Cluster({"bootstrap.servers": "", "test.mock.num.brokers": 1}).open(Producer, PRODUCING)
