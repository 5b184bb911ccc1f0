"""What a cluster says of its topics and consumer groups. Needs the `kafka` extra."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, OffsetSpec, ResourceType  # type: ignore[attr-defined]

from schemary.kafka.clients import TIMEOUT, ConnectedClient, failure
from schemary.kafka.topic_ids import topic_id_text

_GROUPS_AT_ONCE = 100

Positions = dict[str, dict[int, int]]
"""Each consumer group's committed offsets in one topic, by partition."""


class TopicDescription(NamedTuple):
    id: str
    """Empty before Kafka 2.8."""
    partitions: list[int]


class Describer:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self._admin = ConnectedClient(AdminClient, config).client
        self.cluster: str = self._admin.list_topics(timeout=TIMEOUT).cluster_id or ""

    def topic(self, name: str) -> TopicDescription | None:
        """None if it does not exist. One that the user may not see is an error."""
        self._admin.poll(0)  # Or the errors of its connections would pile up.
        try:
            found = self._admin.describe_topics(TopicCollection([name]), request_timeout=TIMEOUT)[name].result()
        except KafkaException as error:
            if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return None
            raise failure(error, f"Cannot describe topic {name}: ") from None
        halves = found.topic_id.get_most_significant_bits(), found.topic_id.get_least_significant_bits()
        id = b"".join(half.to_bytes(8, signed=True) for half in halves)
        return TopicDescription(topic_id_text(id), sorted(partition.id for partition in found.partitions))

    def is_compacted(self, topic: str) -> bool | None:
        """None if Kafka does not say, as to a user without DESCRIBE_CONFIGS."""
        resource = ConfigResource(ResourceType.TOPIC, topic)
        with suppress(KafkaException):
            settings = self._admin.describe_configs([resource], request_timeout=TIMEOUT)[resource].result()
            if "cleanup.policy" in settings:
                return "compact" in settings["cleanup.policy"].value
        return None

    def high_watermarks(self, topic: str, partitions: Sequence[int]) -> dict[int, int]:
        """Where the partitions end, counting what is in or after an open transaction."""
        wanted = {TopicPartition(topic, number): OffsetSpec.latest() for number in partitions}  # type: ignore[no-untyped-call]
        asked = self._admin.list_offsets(
            wanted, isolation_level=IsolationLevel.READ_UNCOMMITTED, request_timeout=TIMEOUT
        )
        return {each.partition: answer.result().offset for each, answer in asked.items()}

    def positions(self) -> dict[str, Positions]:
        """By topic, for the groups that the user may describe."""
        listing = self._admin.list_consumer_groups(request_timeout=TIMEOUT).result()
        if listing.errors:
            raise failure(listing.errors[0], "Cannot list the consumer groups: ")
        names = sorted(group.group_id for group in listing.valid)
        found: dict[str, Positions] = {}
        for at in range(0, len(names), _GROUPS_AT_ONCE):
            # librdkafka takes one group a call.
            asked = {name: self._ask_for_offsets(name) for name in names[at : at + _GROUPS_AT_ONCE]}
            for name, answer in asked.items():
                for each in _committed(answer):
                    found.setdefault(each.topic, {}).setdefault(name, {})[each.partition] = each.offset
        return found

    def _ask_for_offsets(self, group: str) -> Any:
        wanted = [ConsumerGroupTopicPartitions(group)]
        return self._admin.list_consumer_group_offsets(wanted, request_timeout=TIMEOUT)[group]


def _committed(answer: Any) -> list[Any]:
    try:
        return [each for each in answer.result().topic_partitions or () if each.offset >= 0]
    except KafkaException as error:
        if error.args[0].code() in (KafkaError.GROUP_AUTHORIZATION_FAILED, KafkaError.GROUP_ID_NOT_FOUND):
            return []
        raise
