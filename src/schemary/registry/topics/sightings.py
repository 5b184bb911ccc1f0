"""Sightings: the schema IDs that gateways have seen in records on each Kafka topic."""

from collections.abc import Iterable

from schemary.api.topics import check_topic_name
from schemary.model import names
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row
from schemary.registry.engine.schema_rows import Content, content_key
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.subjects.hooks import Deletion

_REWRITE_AFTER_MILLISECONDS = 3_600_000
_TOPICS_NAMED = 20


class SeenOnTopics(Conflict):
    """Records may still need the schema that a permanent delete would erase."""


class Sighting(Row, frozen=True):
    """Only gateways that validate in the default context report, so that is where the ID is."""

    table = "sighting"

    topic: str
    id: int
    first_seen: int
    last_seen: int

    @property
    def key(self) -> str:
        return f"{self.id}/{self.topic}"


_BY_CONTENT = Index(Sighting, lambda seen: (content_key(names.DEFAULT_CONTEXT, seen.id),))
_BY_TOPIC = Index(Sighting, lambda seen: (seen.topic,))


def find(tx: Transaction, *, topic: str | None = None, id: int | None = None) -> list[Sighting]:
    rows: Iterable[Sighting] = tx.state.rows(Sighting).values()
    if id is not None:
        rows = tx.state.find(_BY_CONTENT, content_key(names.DEFAULT_CONTEXT, id))
    elif topic is not None:
        rows = tx.state.find(_BY_TOPIC, topic)
    found = (row for row in rows if topic in (None, row.topic) and _may_see(tx, row))
    return sorted(found, key=lambda row: (row.topic, row.id))


def record(tx: Transaction, seen: Iterable[tuple[str, int]]) -> None:
    """Not audited: this is telemetry. The caller checks the permission."""
    for topic, id in seen:
        check_topic_name(topic)
        old, now = tx.state.get(Sighting, f"{id}/{topic}"), tx.now
        due = old is None or old.last_seen + _REWRITE_AFTER_MILLISECONDS <= now
        if due and content_key(names.DEFAULT_CONTEXT, id) in tx.state.contents:
            tx.put(Sighting(topic, id, old.first_seen if old else now, now))


def guard_deletion(tx: Transaction, deletion: Deletion) -> None:
    if not deletion.permanent or deletion.superseded:
        return
    seen = [row for version in deletion.versions for row in tx.state.find(_BY_CONTENT, version.content_key)]
    if seen:
        ids, places = sorted({row.id for row in seen}), sorted({row.topic for row in seen})
        more = f" and {len(places) - _TOPICS_NAMED} more" if len(places) > _TOPICS_NAMED else ""
        raise SeenOnTopics(
            f"A gateway has seen schema ID {', '.join(map(str, ids))} in records on the "
            f"{'topic' if len(places) == 1 else 'topics'} {', '.join(places[:_TOPICS_NAMED])}{more}, and consumers may "
            "need it to read them. To delete it all the same, force the delete (force=true, or --force)."
        )


def erase(tx: Transaction, content: Content) -> None:
    for row in list(tx.state.find(_BY_CONTENT, content.key)):
        tx.erase(row)


def forget(tx: Transaction, topic: str) -> None:
    """The caller checks the permission."""
    if seen := list(tx.state.find(_BY_TOPIC, topic)):
        for row in seen:
            tx.erase(row)
        tx.audit("topic.forget_sightings", target=f"topic {topic}", before={"ids": sorted(row.id for row in seen)})


def _may_see(tx: Transaction, seen: Sighting) -> bool:
    holders = tx.state.holders(content_key(names.DEFAULT_CONTEXT, seen.id))
    return any(tx.may("describe", version.subject) for version in holders)
