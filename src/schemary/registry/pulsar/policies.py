"""The strategy and the two policies, on a topic, a namespace or the cluster. The nearest that is set applies.

They are the settings that every dialect shares: a strategy is a compatibility level.
"""

from typing import Any, Literal, NamedTuple

from schemary.model import names
from schemary.registry.apicurio.addresses import Address
from schemary.registry.engine.schema_rows import Config, Policy, Scoped
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotPermitted
from schemary.registry.pulsar import topics
from schemary.registry.subjects import configuring
from schemary.registry.subjects.allocation import ensure_group
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.inheritance import default_level, nearest

DEFAULT_LEVEL = "FULL"
"""For the subjects that Pulsar creates."""

Name = Literal["compatibility_level", "auto_update", "validation_enforced"]

_SETTINGS: dict[Name, tuple[type[Scoped], Any]] = {
    "compatibility_level": (Config, DEFAULT_LEVEL),
    "auto_update": (Policy, True),
    "validation_enforced": (Policy, False),
}


class Holder(NamedTuple):
    """What a policy is set on."""

    scope: str
    group: str = names.DEFAULT_GROUP
    topic: Address | None = None


CLUSTER = Holder(names.qualify(names.DEFAULT_CONTEXT))


def of_namespace(group: str) -> Holder:
    return Holder(names.group_scope(names.DEFAULT_CONTEXT, group), group)


def of_topic(topic: Address) -> Holder:
    return Holder(topic.subject, topic.group, topic)


def get(tx: Transaction, holder: Holder, name: Name, *, applied: bool) -> Any:
    """Unless `applied`, None if the holder has none of its own."""
    configuring.require(tx, "describe_configs", holder.scope)
    if holder.topic:
        topics.require_own(tx, holder.topic)
    return applying(tx.state, holder, name) if applied else _own(tx.state, holder, name)


def applying(state: State, holder: Holder, name: Name) -> Any:
    """Checks no permission."""
    kind, default = _SETTINGS[name]
    scope = holder.scope
    if holder.topic and topics.is_placed(state, holder.topic):
        default = default_level(state, scope) if kind is Config else default
    elif holder.topic and _own(state, holder, name) is None:
        # Until it has a schema, nothing records which group the subject is in.
        scope = of_namespace(holder.group).scope
    value = nearest(state, kind, scope, name)[0]
    return default if value is None else value


def put(tx: Transaction, holder: Holder, name: Name, value: Any) -> None:
    """None clears it."""
    configuring.require(tx, "alter_configs", holder.scope)
    if holder.topic:
        topics.require_own(tx, holder.topic)
    elif name == "validation_enforced" and holder != CLUSTER:
        # A broker that enforces validation does so whatever a namespace says.
        value = value or None
    update = configuring.update_config if _SETTINGS[name][0] is Config else configuring.update_policy
    update(tx, holder.scope, {name: value})
    if value is not None:
        # From now on, another dialect's `group:name` lands in this namespace and meets its policies.
        ensure_group(tx, names.DEFAULT_CONTEXT, holder.group)


def check_auto_update(tx: Transaction, new: Admission) -> None:
    if new.upload:
        return
    auto_update, scope = nearest(tx.state, Policy, new.subject, "auto_update")
    if auto_update is False:
        raise NotPermitted(
            f"Subject '{new.subject}' does not have this schema, and schema auto-update is off for "
            f"{names.describe(scope or '')}. Upload it first: with `schemary registry schema create`, "
            "the console, Pulsar's API, or a request that has the header X-Schemary-Upload: true."
        )


def _own(state: State, holder: Holder, name: Name) -> Any:
    return getattr(state.get(_SETTINGS[name][0], holder.scope), name, None)
