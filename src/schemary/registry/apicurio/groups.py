"""Groups. The grants on one are those on the prefix that its subjects share, such as `sales:`."""

from typing import NamedTuple

from msgspec.structs import asdict

from schemary.model import names
from schemary.registry import live_settings
from schemary.registry.apicurio import catalog, removing
from schemary.registry.apicurio.addresses import check_group
from schemary.registry.apicurio.errors import InvalidGroupId, Missing, Taken
from schemary.registry.apicurio.rows import NOTHING, About, Artifact, GroupNotes, Stamp
from schemary.registry.engine.schema_rows import Config, Group, Placement, Policy, group_key
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, NotPermitted
from schemary.registry.subjects import configuring
from schemary.registry.subjects.inheritance import require_writable


class Described(NamedTuple):
    name: str
    about: About
    created: Stamp
    modified: Stamp


def described(state: State, group: Group) -> Described:
    created, notes = Stamp(group.created_at, group.created_by), state.get(GroupNotes, group.key)
    return Described(group.name, notes.about if notes else NOTHING, created, notes.modified if notes else created)


def rows(state: State, context: str) -> list[Group]:
    """The default group has none."""
    return [group for group in state.rows(Group).values() if group.context == context]


def may_see(tx: Transaction, group: Group) -> bool:
    if tx.may("describe", _prefix(group.context, group.name)):
        return True
    return any(tx.may("describe", subject) for subject in catalog.subjects(tx, group.context, group.name))


def get(tx: Transaction, context: str, name: str) -> Described:
    group = tx.state.get(Group, group_key(context, name))
    if not (group and may_see(tx, group)):
        tx.require("describe", _prefix(context, name))
    return described(tx.state, _row(tx, context, name))


def scope(tx: Transaction, context: str, name: str) -> str:
    """Where the group's rules are kept."""
    configuring.require(tx, "describe_configs", names.group_scope(context, name))
    if name != names.DEFAULT_GROUP:
        _row(tx, context, name)
    return names.group_scope(context, name)


def create(tx: Transaction, context: str, name: str, about: About) -> Described:
    check_group(name)
    _require_changeable(tx, context, name)
    if name == names.DEFAULT_GROUP:
        raise InvalidGroupId("The group ID 'default' is reserved.")
    if tx.state.get(Group, group_key(context, name)):
        raise Taken("Group", f"'{name}'")
    now = catalog.stamp(tx)
    put(tx, context, Described(name, about, now, now))
    tx.audit("group.create", target=_in_words(context, name))
    return Described(name, about, now, now)


def edit(tx: Transaction, context: str, name: str, change: About, *, owner: str | None) -> None:
    _require_changeable(tx, context, name)
    old = described(tx.state, _row(tx, context, name))
    created = Stamp(old.created.at, owner or old.created.by)
    put(tx, context, Described(name, old.about.edited(change), created, catalog.stamp(tx)))
    tx.audit("group.describe", target=_in_words(context, name))


def put(tx: Transaction, context: str, group: Described) -> None:
    """Checks nothing."""
    tx.put(Group(context, group.name, group.created.at, group.created.by))
    tx.put(GroupNotes(context, group.name, group.about, group.modified))


def empty(tx: Transaction, context: str, name: str, *, permanent: bool, force: bool) -> None:
    """Delete the group's artifacts. That erases schemas which the caller did not name, so it has to be meant."""
    tx.require("delete", _prefix(context, name))
    subjects = list(catalog.subjects(tx, context, name))
    if not permanent:
        _require_erasable(tx, name, subjects)
    removing.delete_artifacts(tx, subjects, force=force)


def delete(tx: Transaction, context: str, name: str, *, permanent: bool, force: bool) -> None:
    """With its artifacts and its settings, which only someone who could have changed them may remove."""
    tx.require("delete", _prefix(context, name))
    state, group, own = tx.state, _row(tx, context, name), names.group_scope(context, name)
    if state.get(Config, own) or state.get(Policy, own):
        configuring.require(tx, "alter_configs", own)
    empty(tx, context, name, permanent=permanent, force=force)
    require_writable(state, own)
    if any(p.group == name and names.context_of(p.subject) == context for p in state.rows(Placement).values()):
        raise NotPermitted(f"Group '{name}' holds subjects that only Pulsar's API shows. Delete them there first.")
    if state.get(Config, own):
        configuring.delete_config(tx, own)
    if policy := state.get(Policy, own):
        configuring.update_policy(tx, own, {field: None for field in asdict(policy) if field != "scope"})
    if notes := state.get(GroupNotes, group.key):
        tx.erase(notes)
    tx.erase(group)
    tx.audit("group.delete", target=_in_words(context, name))


def _require_erasable(tx: Transaction, name: str, subjects: list[str]) -> None:
    """Apicurio's own setting is enough only for what its own API made, and the default group is everybody's."""
    state = tx.state
    if not (filled := [subject for subject in subjects if subject in state.subjects]):
        return
    is_own = name != names.DEFAULT_GROUP and all(state.get(Artifact, subject) for subject in filled)
    if is_own and live_settings.setting(state, live_settings.GROUP_DELETION):
        return
    raise Conflict(
        f"This would erase every schema in group '{name}', and records that carry their IDs could no longer be read. "
        "Nothing was deleted. Delete the artifacts one by one, or add permanent=true"
        + (f", or set {live_settings.GROUP_DELETION} to true." if is_own else ".")
    )


def _row(tx: Transaction, context: str, name: str) -> Group:
    if group := tx.state.get(Group, group_key(context, name)):
        return group
    raise Missing("Group", f"'{name}'")


def _require_changeable(tx: Transaction, context: str, name: str) -> None:
    tx.require("write", _prefix(context, name))
    require_writable(tx.state, names.group_scope(context, name))


def _prefix(context: str, name: str) -> str:
    return names.qualify(context, f"{name}:")


def _in_words(context: str, name: str) -> str:
    return names.describe(names.group_scope(context, name))
