"""Sightings: the schema IDs that gateways have seen in records on each Kafka topic."""

from collections.abc import Iterable

from msgspec.structs import replace

from schemary.api.topics import check_topic_name
from schemary.model import names
from schemary.model.topics import PARTS
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row
from schemary.registry.engine.schema_rows import Content, content_key
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.subjects.hooks import Deletion
from schemary.registry.subjects.queries import BY_NAME

_REWRITE_AFTER_MILLISECONDS = 3_600_000
_TOPICS_NAMED = 20


class SeenOnTopics(Conflict):
    """Records may still need the schema that a permanent delete would erase."""


class Sighting(Row, frozen=True):
    table = "sighting"

    topic: str
    id: int
    first_seen: int
    last_seen: int
    context: str = names.DEFAULT_CONTEXT

    @property
    def key(self) -> str:
        return f"{self.id if self.context == names.DEFAULT_CONTEXT else self.content_key}/{self.topic}"

    @property
    def content_key(self) -> str:
        return content_key(self.context, self.id)


_BY_CONTENT = Index(Sighting, lambda seen: (seen.content_key,))
_BY_TOPIC = Index(Sighting, lambda seen: (seen.topic,))


def find(
    tx: Transaction, *, topic: str | None = None, id: int | None = None, context: str | None = None
) -> list[Sighting]:
    """An ID is the default context's unless `context` is given."""
    rows: Iterable[Sighting] = tx.state.rows(Sighting).values()
    if id is not None:
        rows = tx.state.find(_BY_CONTENT, content_key(context or names.DEFAULT_CONTEXT, id))
    elif topic is not None:
        rows = tx.state.find(_BY_TOPIC, topic)
    found = (row for row in rows if topic in (None, row.topic) and context in (None, row.context) and _may_see(tx, row))
    return sorted(found, key=lambda row: (row.topic, row.context, row.id))


def record(tx: Transaction, seen: Iterable[tuple[str, int]], context: str = names.DEFAULT_CONTEXT) -> None:
    """`context` is the gateway's. Not audited: this is telemetry. The caller checks the permission."""
    now = tx.now
    for topic, id in seen:
        check_topic_name(topic)
        for home in homes(tx.state, topic, id, context):
            new = Sighting(topic, id, now, now, home)
            if (old := tx.state.get(Sighting, new.key)) is None:
                tx.put(new)
            elif old.last_seen + _REWRITE_AFTER_MILLISECONDS <= now:
                tx.put(replace(old, last_seen=now))


def homes(state: State, topic: str, id: int, context: str) -> list[str]:
    """The contexts whose schema the ID may mean. `warn` also lets through producers that use another context."""
    named = {f"{topic}-{part}" for part in PARTS}
    own = state.holders(content_key(context, id))
    if any(names.split(version.subject)[1] in named for version in own):
        return [context]
    namesakes = [v for name in named for v in (*state.subjects.get(name, ()), *state.find(BY_NAME, name))]
    return sorted({names.context_of(version.subject) for version in (*own[:1], *namesakes) if version.id == id})


def guard_deletion(tx: Transaction, deletion: Deletion) -> None:
    """It holds a superseded version too, since the records may have carried its global ID."""
    if not deletion.permanent:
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
    holders = tx.state.holders(seen.content_key)
    return any(tx.may("describe", version.subject) for version in holders)
