"""Kafka topics' validation settings, and the view of them that gateways follow.

The registry does not know which topics exist. Grants on the subject `<topic>-value` stand for grants on a topic.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial
from hashlib import blake2b
from typing import cast

import msgspec

from schemary.api.topics import (
    GatewayUpdate,
    GatewayView,
    SchemaRules,
    check_topic_name,
    checked_settings,
    erasure_bucket,
)
from schemary.model import names
from schemary.model.topics import DEAD_LETTER_TOPIC, PARTS, ValidationMode, namespace_of, part_settings
from schemary.registry import live_settings
from schemary.registry.engine.epochs import epoch_of
from schemary.registry.engine.rows import Row
from schemary.registry.engine.schema_rows import Counters, Placement, Policy, RetiredGlobalId, Setting, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.subjects.inheritance import group_of, nearest
from schemary.registry.topics import rules, sightings, violations


class Topic(Row, frozen=True):
    table = "topic"

    name: str
    settings: dict[str, str]

    @property
    def key(self) -> str:
        return self.name


def listed(tx: Transaction) -> list[Topic]:
    rows = sorted(tx.state.rows(Topic).items())
    return [topic for name, topic in rows if tx.may("describe_configs", _stand_in(name))]


def settings_of(tx: Transaction, topic: str) -> dict[str, str]:
    tx.require("describe_configs", _stand_in(topic))
    return _settings(tx.state, topic)


def rules_of(tx: Transaction, topic: str) -> list[SchemaRules]:
    return rules.listed(tx, check_topic_name(topic), settings_of(tx, topic), _mode(tx.state))


def change(tx: Transaction, topic: str, changes: Mapping[str, str | None], *, replace: bool) -> dict[str, str]:
    tx.require("alter_configs", _stand_in(topic))
    old = _settings(tx.state, check_topic_name(topic))
    merged = ({} if replace else old) | checked_settings(topic, changes)
    new = {key: value for key, value in sorted(merged.items()) if value is not None}
    if new != old:
        if _mode(tx.state) == "none":
            raise Conflict("Validation settings cannot change while enable_schema_id_validation is none.")
        require_dead_letter_grant(tx, Topic(topic, new))
        _store(tx, topic, new)
    return new


def require_dead_letter_grant(tx: Transaction, new: Topic) -> None:
    """Gateways write a dead-letter topic with their own rights, so naming one takes a grant on that topic too."""
    target = new.settings.get(DEAD_LETTER_TOPIC)
    if target and target != _settings(tx.state, new.name).get(DEAD_LETTER_TOPIC):
        tx.require("alter_configs", _stand_in(target))


def forget(tx: Transaction, topic: str) -> None:
    """For a topic that was deleted, with its records."""
    tx.require("alter_configs", _stand_in(topic))
    if _settings(tx.state, topic):
        _store(tx, topic, {})
    sightings.forget(tx, topic)
    violations.reset(tx, topic)


def followed(state: State) -> set[str]:
    """The topics that gateways are told about."""
    view = _current_view(state)[1]
    return view.topics.keys() | view.enforced.keys()


def gateway_update(state: State, known_revision: str | None) -> GatewayUpdate:
    """The caller checks the permission."""
    revision, view = _current_view(state)
    counters = state.get(Counters, names.DEFAULT_CONTEXT)
    changed = None if revision == known_revision else view
    erasures = state.derived(_erasures, RetiredGlobalId)
    ruled = rules.revision(state) if state.derived(_has_rules_validation, Topic) else ""
    return GatewayUpdate(revision, counters.id if counters else 0, changed, epoch_of(state).name, erasures, ruled)


def _has_rules_validation(state: State) -> bool:
    return any(part_settings(row.settings, part).validate_rules for row in state.rows(Topic).values() for part in PARTS)


def _current_view(state: State) -> tuple[str, GatewayView]:
    kinds = (Topic, Setting, Policy)
    if state.derived(_enforced_anywhere, Policy):
        return state.derived(_view_with_enforced, *kinds, Version, Placement)
    return state.derived(_view, *kinds)


def _erasures(state: State) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for row in state.rows(RetiredGlobalId).values():
        counts[erasure_bucket(row.guid)] += row.erasures
    return dict(counts)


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


def _settings(state: State, topic: str) -> dict[str, str]:
    row = state.get(Topic, topic)
    return row.settings if row else {}


def _mode(state: State) -> ValidationMode:
    return cast(ValidationMode, live_settings.setting(state, "enable_schema_id_validation"))


def _stand_in(topic: str) -> str:
    return f"{topic}-value"
