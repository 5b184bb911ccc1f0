"""Opening a Kafka client, and saying why that failed. Needs the `kafka` extra."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Generic, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from schemary.errors import SchemaryError

C = TypeVar("C", AdminClient, Consumer, Producer)

TIMEOUT = 15.0
PRODUCING = {"partitioner": "murmur2_random", "topic.metadata.propagation.max.ms": 3000}
"""A key goes to the partition that Java's producer would pick, and a missing topic is soon an error."""
_SILENT = "no answer; does it need TLS, or a user and password?"
_HOPELESS = (KafkaError._AUTHENTICATION, KafkaError._SSL)


class KafkaFailure(SchemaryError):
    pass


def describe(error: KafkaException | KafkaError) -> str:
    cause = error.args[0] if isinstance(error, KafkaException) else error
    if not isinstance(cause, KafkaError):
        return str(cause)
    return f"{cause.name().lstrip('_')}: {re.sub('(Broker|Local): ', '', cause.str())}"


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


class Kafka(Generic[C]):
    """A client that has reached the cluster. librdkafka itself would retry in silence for minutes."""

    def __init__(self, kind: Callable[[dict[str, Any]], C], config: Mapping[str, Any]) -> None:
        self._brokers = config["bootstrap.servers"]
        self._trouble: KafkaError | None = None
        self.all_down = False
        try:
            self.client: C = kind({**config, "log_level": 0, "error_cb": self._keep})
        except KafkaException as error:
            raise KafkaFailure(f"Kafka's settings cannot be used: {describe(error)}") from None
        self.topics = self._reach()
        """Each topic's metadata, by name."""

    def _reach(self) -> dict[str, Any]:
        for timeout in (0.3, 1.0, 3.0, 6.0):
            try:
                topics: dict[str, Any] = self.client.list_topics(timeout=timeout).topics
            except KafkaException:
                self.client.poll(0)
            else:
                self.all_down = False
                return topics
            # The first refusal may come from one address of several, such as localhost's IPv6 one.
            if (self.all_down and timeout >= 1) or (self._trouble and self._trouble.code() in _HOPELESS):
                break
        raise self._unreachable()

    def await_return(self) -> None:
        """After `all_down`: wait for the cluster to come back, or raise."""
        try:
            self.client.list_topics(timeout=2 * TIMEOUT)
        except KafkaException:
            raise KafkaFailure(f"Kafka at {self._brokers} has been down for {2 * TIMEOUT:.0f} seconds.") from None
        self.all_down = False

    def _unreachable(self) -> KafkaFailure:
        cause = re.sub(r"^\S+/\w+: | \(after \d+ms.*", "", self._trouble.str()) if self._trouble else _SILENT
        return KafkaFailure(f"Cannot reach Kafka at {self._brokers} ({cause}).")

    def _keep(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.all_down = True
        else:
            self._trouble = error
