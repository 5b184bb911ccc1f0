"""The settings that the store's topic needs."""

from collections.abc import Mapping
from typing import NamedTuple

from schemary.store.errors import Unusable

_MOST_REPLICAS = 3
_REPLICATION_SETTINGS = ("default.replication.factor", "offsets.topic.replication.factor", "min.insync.replicas")
_HOUR = str(3_600_000)
_SHORTEST_TOMBSTONE_MILLISECONDS = 60_000


class Topic(NamedTuple):
    partitions: int
    replicas: int
    settings: Mapping[str, str]
    brokers: int = 1
    """How many the cluster had up."""

    @property
    def message_bytes(self) -> int:
        return int(self.settings.get("max.message.bytes", 1_048_588))

    @property
    def tombstone_milliseconds(self) -> int:
        return int(self.settings.get("delete.retention.ms", 86_400_000))

    @property
    def segment_milliseconds(self) -> int:
        return min(int(self.settings.get(name, 604_800_000)) for name in ("segment.ms", "max.compaction.lag.ms"))


def wanted_replicas(*, brokers_up: int, broker_settings: Mapping[str, str], brokers_in_url: int) -> int:
    """A cluster lists only the brokers that are up, so its size is told by how it replicates its own topics."""
    factors = [int(broker_settings[name]) for name in _REPLICATION_SETTINGS if name in broker_settings]
    return min(_MOST_REPLICAS, max(brokers_up, *(factors or [brokers_in_url])))


def risks(topic: Topic) -> list[str]:
    """Ways to lose schemas that the operator may have chosen, as ends of sentences."""
    if topic.replicas == 1 and topic.brokers > 1:
        return [
            f"has one replica in a cluster of {topic.brokers} brokers, so losing one broker can lose every schema. "
            "Add replicas with kafka-reassign-partitions, and set min.insync.replicas=2."
        ]
    if topic.replicas > 1 and topic.settings.get("min.insync.replicas") == "1":
        return ["has min.insync.replicas=1, so losing one broker can lose schemas."]
    return []


def wanted_settings(replicas: int) -> list[dict[str, str]]:
    """Best first. Hosted clusters refuse short segments, and some refuse any word on replication."""
    least = {"cleanup.policy": "compact"}
    safe = {**least, "unclean.leader.election.enable": "false", "min.insync.replicas": str(replicas // 2 + 1)}
    return [{**safe, "segment.ms": _HOUR, "max.compaction.lag.ms": _HOUR}, safe, least]


def check_topic(topic: Topic, location: str) -> None:
    needs = {
        "exactly one partition": topic.partitions == 1,
        "cleanup.policy=compact": topic.settings.get("cleanup.policy") == "compact",
        "unclean.leader.election.enable=false": topic.settings.get("unclean.leader.election.enable") != "true",
        f"delete.retention.ms of at least {_SHORTEST_TOMBSTONE_MILLISECONDS}": (
            topic.tombstone_milliseconds >= _SHORTEST_TOMBSTONE_MILLISECONDS
        ),
    }
    if unmet := [need for need, met in needs.items() if not met]:
        raise Unusable(
            f"{location} could lose schemas: it needs {' and '.join(unmet)}. "
            "Change the topic, or name a new one, which Schemary will create."
        )
