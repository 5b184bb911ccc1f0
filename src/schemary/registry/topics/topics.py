"""Kafka topics' validation settings, and the schema IDs that gateways have seen on them.

The registry does not know which topics exist. Grants on the subject `<topic>-value` stand for grants on a topic.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from hashlib import blake2b
from typing import cast

import msgspec

from schemary.api.topics import GatewayUpdate, GatewayView, check_topic_name
from schemary.model import names
from schemary.model.errors import Invalid
from schemary.model.topics import InvalidTopicSetting, ValidationMode, checked, namespace_of
from schemary.registry import live_settings
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row
from schemary.registry.engine.schema_rows import Content, Counters, Placement, Policy, Setting, Version, content_key
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.subjects.hooks import Deletion
from schemary.registry.subjects.inheritance import group_of, nearest

_SIGHTING_INTERVAL = 3_600_000
_TOPICS_NAMED = 20


class SeenOnTopics(Conflict):
    """Records may still need the schema that a permanent delete would erase."""


class Topic(Row, frozen=True):
    table = "topic"

    name: str
    settings: dict[str, str]

    @property
    def key(self) -> str:
        return self.name


class Seen(Row, frozen=True):
    """Only gateways that validate in the default context report, so that is where the ID is."""

    table = "sighting"

    topic: str
    id: int
    first_seen: int
    last_seen: int

    @property
    def key(self) -> str:
        return f"{self.id}/{self.topic}"


_SEEN_BY_CONTENT = Index(Seen, lambda seen: (content_key(names.DEFAULT_CONTEXT, seen.id),))
_SEEN_BY_TOPIC = Index(Seen, lambda seen: (seen.topic,))


def topics(tx: Transaction) -> list[Topic]:
    rows = sorted(tx.state.rows(Topic).items())
    return [topic for name, topic in rows if tx.may("describe_configs", _stand_in(name))]


def settings_of(tx: Transaction, topic: str) -> dict[str, str]:
    tx.require("describe_configs", _stand_in(topic))
    return _settings(tx.state, topic)


def change(tx: Transaction, topic: str, changes: Mapping[str, str | None], *, replace: bool) -> dict[str, str]:
    tx.require("alter_configs", _stand_in(topic))
    with _as_invalid():
        old = _settings(tx.state, check_topic_name(topic))
        merged = ({} if replace else old) | checked(changes)
    new = {key: value for key, value in sorted(merged.items()) if value is not None}
    if new != old:
        if _mode(tx.state) == "none":
            raise Conflict("Validation settings cannot change while enable_schema_id_validation is none.")
        _store(tx, topic, new)
    return new


def forget(tx: Transaction, topic: str) -> None:
    """For a topic that was deleted, with its records."""
    tx.require("alter_configs", _stand_in(topic))
    if _settings(tx.state, topic):
        _store(tx, topic, {})
    if seen := list(tx.state.find(_SEEN_BY_TOPIC, topic)):
        for row in seen:
            tx.erase(row)
        tx.audit("topic.forget_sightings", target=f"topic {topic}", before={"ids": sorted(row.id for row in seen)})


def sightings(tx: Transaction, *, topic: str | None = None, id: int | None = None) -> list[Seen]:
    rows: Iterable[Seen] = tx.state.rows(Seen).values()
    if id is not None:
        rows = tx.state.find(_SEEN_BY_CONTENT, content_key(names.DEFAULT_CONTEXT, id))
    elif topic is not None:
        rows = tx.state.find(_SEEN_BY_TOPIC, topic)
    found = (row for row in rows if topic in (None, row.topic) and _may_see(tx, row))
    return sorted(found, key=lambda row: (row.topic, row.id))


def record_sightings(tx: Transaction, seen: Iterable[tuple[str, int]]) -> None:
    """Not audited: this is telemetry. The caller checks the permission."""
    for topic, id in seen:
        with _as_invalid():
            check_topic_name(topic)
        old, now = tx.state.get(Seen, f"{id}/{topic}"), tx.now
        due = old is None or old.last_seen + _SIGHTING_INTERVAL <= now
        if due and content_key(names.DEFAULT_CONTEXT, id) in tx.state.contents:
            tx.put(Seen(topic, id, old.first_seen if old else now, now))


def guard_deletion(tx: Transaction, deletion: Deletion) -> None:
    if not deletion.permanent or deletion.superseded:
        return
    seen = [row for version in deletion.versions for row in tx.state.find(_SEEN_BY_CONTENT, version.content_key)]
    if seen:
        ids, places = sorted({row.id for row in seen}), sorted({row.topic for row in seen})
        more = f" and {len(places) - _TOPICS_NAMED} more" if len(places) > _TOPICS_NAMED else ""
        raise SeenOnTopics(
            f"A gateway has seen schema ID {', '.join(map(str, ids))} in records on the "
            f"{'topic' if len(places) == 1 else 'topics'} {', '.join(places[:_TOPICS_NAMED])}{more}, and consumers may "
            "need it to read them. To delete it all the same, force the delete (force=true, or --force)."
        )


def erase_sightings(tx: Transaction, content: Content) -> None:
    for row in list(tx.state.find(_SEEN_BY_CONTENT, content.key)):
        tx.erase(row)


def gateway_update(state: State, known_revision: str | None) -> GatewayUpdate:
    """The caller checks the permission."""
    kinds = (Topic, Setting, Policy)
    if state.derived(_enforced_anywhere, Policy):
        revision, view = state.derived(_view_with_enforced, *kinds, Version, Placement)
    else:
        revision, view = state.derived(_view, *kinds)
    counters = state.get(Counters, names.DEFAULT_CONTEXT)
    return GatewayUpdate(revision, counters.id if counters else 0, None if revision == known_revision else view)


def _view(state: State, enforced: dict[str, list[str]] | None = None) -> tuple[str, GatewayView]:
    view = GatewayView(_mode(state), {name: row.settings for name, row in state.rows(Topic).items()}, enforced or {})
    return blake2b(msgspec.json.encode(view, order="sorted"), digest_size=12).hexdigest(), view


def _enforced_anywhere(state: State) -> bool:
    return any(policy.validation_enforced for policy in state.rows(Policy).values())


def _view_with_enforced(state: State) -> tuple[str, GatewayView]:
    """A topic has a schema if its namespace has a live subject with its name, or with `-value` added."""
    enforced: dict[str, list[str]] = {}
    for subject in _maybe_enforced(state):
        if names.context_of(subject) != names.DEFAULT_CONTEXT or all(v.deleted for v in state.subjects[subject]):
            continue
        group = group_of(state, subject)
        prefix = "" if group == names.DEFAULT_GROUP else f"{group}:"
        name = subject.removeprefix(prefix)
        for topic in {name, name.removesuffix("-value")}:
            namespace = namespace_of(_settings(state, topic))
            if namespace.removeprefix("public/") == group and _is_enforced(state, prefix + topic, subject):
                enforced.setdefault(topic, []).append(subject)
    return _view(state, enforced)


def _maybe_enforced(state: State) -> Sequence[str]:
    """Sorted. The view is made anew after every registration, so it leaves out the subjects that no policy reaches."""
    scopes = {policy.scope for policy in state.rows(Policy).values() if policy.validation_enforced}
    group_scope = cache(partial(names.group_scope, names.DEFAULT_CONTEXT))
    if not scopes.isdisjoint(("", names.GLOBAL_SCOPE, group_scope(names.DEFAULT_GROUP))):
        return state.subject_names()
    grouped = (row.subject for row in state.rows(Placement).values() if group_scope(row.group) in scopes)
    return sorted(state.subjects.keys() & {*scopes, *(f"{scope}-value" for scope in scopes), *grouped})


def _is_enforced(state: State, topic_scope: str, subject: str) -> bool:
    own = state.get(Policy, topic_scope)
    if own and own.validation_enforced is not None:
        return own.validation_enforced
    return bool(nearest(state, Policy, subject, "validation_enforced")[0])


def _store(tx: Transaction, topic: str, new: dict[str, str]) -> None:
    old = _settings(tx.state, topic)
    (tx.put if new else tx.erase)(Topic(topic, new))
    tx.audit("topic.configure", target=f"topic {topic}", before=old, after=new)


def _may_see(tx: Transaction, seen: Seen) -> bool:
    holders = tx.state.holders(content_key(names.DEFAULT_CONTEXT, seen.id))
    return any(tx.may("describe", version.subject) for version in holders)


def _settings(state: State, topic: str) -> dict[str, str]:
    row = state.get(Topic, topic)
    return row.settings if row else {}


def _mode(state: State) -> ValidationMode:
    return cast(ValidationMode, live_settings.setting(state, "enable_schema_id_validation"))


def _stand_in(topic: str) -> str:
    return f"{topic}-value"


@contextmanager
def _as_invalid() -> Iterator[None]:
    try:
        yield
    except InvalidTopicSetting as error:
        raise Invalid(str(error)) from None
