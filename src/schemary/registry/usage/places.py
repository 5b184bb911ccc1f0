"""Where a subject's records are, and through which connections the caller may read them."""

from typing import NamedTuple

from schemary.api.topics import check_topic_name
from schemary.model import names
from schemary.model.errors import Invalid
from schemary.model.topics import PARTS, Part
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring import connections
from schemary.registry.monitoring.connections import Connection
from schemary.registry.subjects import associations
from schemary.registry.usage import holdings
from schemary.registry.usage.rows import BY_TOPIC, TopicWatch

_MOST_KNOWN_OFFSETS = 50


class Seen(NamedTuple):
    """What is known of a topic on one cluster."""

    offsets: list[tuple[int, int]]
    """The partition and offset of a record of each schema."""
    groups: list[str] | None
    groups_are_fresh: bool


class Place(NamedTuple):
    topic: str
    part: Part
    clusters: dict[str, Seen]
    """Empty if only names or the caller say that the topic belongs to the subject."""


def of_subject(tx: Transaction, subject: str, topic: str | None) -> list[Place]:
    """With a `topic`, that one alone. Ask `may_see` before naming any."""
    found: set[tuple[str, Part]] = {(h.usage.topic, h.written.part) for _, h in holdings.of_subject(tx, subject)}
    for row in tx.state.find(associations.BY_SUBJECT, subject):
        found |= {(row.resource_name, part) for part in PARTS if part == row.association_type}
    stem, _, suffix = holdings.bare(subject).rpartition("-")
    if stem:
        found |= {(stem, part) for part in PARTS if part == suffix}
    if topic is not None:
        named = check_topic_name(topic)
        found = {each for each in found if each[0] == named} or {(named, "key" if suffix == "key" else "value")}
    return [Place(name, part, _seen(tx, name, part)) for name, part in sorted(found)]


def may_see(tx: Transaction, subject: str, topic: str) -> bool:
    return all(tx.may("describe", each) for each in _stand_ins(tx, subject, topic))


def may_read(tx: Transaction, subject: str, topic: str) -> bool:
    """Even counts are only for a reader, since schemas made for the purpose would tell what the records hold."""
    return all(tx.may("read", each) for each in _stand_ins(tx, subject, topic))


def routes(tx: Transaction, places: list[Place], name: str | None) -> list[Connection]:
    """The named connection, or those that may lead to the topics. One that has another registry has other IDs."""
    if name is not None:
        connections.require(tx, "read", name)
        connection = connections.every(tx.state).get(name)
        if connection is None or connection.cluster is None:
            raise Invalid(f"There is no connection '{name}' that has a Kafka cluster")
        return [connection]
    every = [each for each in connections.every(tx.state).values() if each.cluster]
    watching = [[c for c in every if tx.state.get(TopicWatch, TopicWatch(c.name, p.topic, 0).key)] for p in places]
    watchers = {connection.name for own in watching for connection in own}
    suffice = all(len(own) >= len(place.clusters) > 0 for own, place in zip(watching, places, strict=True))
    return [each for each in every if each.name in watchers or not (suffice or each.registry)]


def _stand_ins(tx: Transaction, subject: str, topic: str) -> set[str]:
    contexts = {usage.context for usage in tx.state.find(BY_TOPIC, topic)} or {names.context_of(subject)}
    return {holdings.stand_in(topic, context) for context in contexts}


def _seen(tx: Transaction, topic: str, part: Part) -> dict[str, Seen]:
    found = {}
    for usage in tx.state.find(BY_TOPIC, topic):
        if usage.partitions:
            held = [each for each in holdings.in_topic(usage, tx.now) if each.written.part == part]
            found[usage.cluster] = Seen(
                [(each.partition, each.offset) for each in held[:_MOST_KNOWN_OFFSETS]],
                sorted(usage.groups) if usage.groups_at else None,
                usage.groups_at + holdings.FRESH_MILLISECONDS > tx.now,
            )
    return found
