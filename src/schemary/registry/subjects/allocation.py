"""Storing a version that has been admitted: its numbers, its schema ID, its context and its group."""

from operator import attrgetter

from msgspec import Struct

from schemary.formats.pulsar.info import Declared
from schemary.model import names
from schemary.model.contracts import MAX_NUMBER
from schemary.registry.engine.epochs import counters_of
from schemary.registry.engine.schema_rows import (
    Content,
    Context,
    Counters,
    Group,
    Placement,
    RetiredGlobalId,
    RetiredId,
    Version,
    content_key,
    group_key,
)
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, NotPermitted
from schemary.registry.subjects.hooks import hooks_of
from schemary.registry.subjects.proposals import Candidate, stored_as
from schemary.registry.subjects.queries import pick
from schemary.registry.subjects.stripped import options_of


class Details(Struct, frozen=True):
    """What a dialect knows of a version beyond its schema. Whatever is left unset is allocated."""

    group: str | None = None
    default_level: str | None = None
    """This and `group` count only when the subject is new."""
    original: str | None = None
    """The text as sent, from a dialect that returns what it was given. Other bytes then get another ID."""
    label: str | None = None
    global_id: int | None = None
    created_at: int | None = None
    created_by: str | None = None
    declared: Declared | None = None
    """What it is to Pulsar, if it came through that dialect."""


def next_number(tx: Transaction, subject: str) -> int:
    versions = tx.state.subjects.get(subject)
    return versions[-1].number + 1 if versions else 1


def counters(tx: Transaction, context: str) -> Counters:
    return counters_of(tx.state, context)


def raise_counters(tx: Transaction, context: str, *, id: int = 0, global_id: int = 0) -> None:
    old = counters(tx, context)
    if id > old.id or global_id > old.global_id or (old.id and not tx.state.get(Counters, context)):
        tx.put(Counters(context, max(id, old.id), max(global_id, old.global_id)))


def place(tx: Transaction, subject: str, details: Details) -> None:
    """Put a new subject in its group."""
    if subject in tx.state.subjects or tx.state.get(Placement, subject):
        return
    group = details.group or group_by_prefix(tx.state, subject)
    ensure_group(tx, names.context_of(subject), group)
    if group != names.DEFAULT_GROUP or details.default_level:
        tx.put(Placement(subject, 0, group, details.default_level))


def group_by_prefix(state: State, subject: str) -> str:
    """A name with a colon is split only if the part before it is a group."""
    context, name = names.split(subject)
    prefixes = (name[:end] for end, character in enumerate(name) if character == ":") if ":" in name else ()
    return next((prefix for prefix in prefixes if state.get(Group, group_key(context, prefix))), names.DEFAULT_GROUP)


def ensure_group(tx: Transaction, context: str, group: str) -> None:
    if group != names.DEFAULT_GROUP and not tx.state.get(Group, group_key(context, group)):
        tx.put(Group(context, group, tx.now, tx.caller.principal))


def store_version(
    tx: Transaction, subject: str, candidate: Candidate, details: Details, *, number: int, id: int | None = None
) -> Version:
    """Checks no permission, mode or admission check: only that no ID and no version gets a second meaning."""
    state, context = tx.state, names.context_of(subject)
    versions = state.subjects.get(subject, ())
    content = _content(tx, subject, candidate, details.original, id)
    replaced = pick(versions, number, deleted=True)
    if replaced and replaced.id != content.id:
        advice = ". It is soft-deleted: delete it permanently to make room" if replaced.deleted else ""
        raise NotPermitted(
            f"Version {number} of subject '{subject}' already holds the schema with ID {replaced.id}{advice}"
        )
    if number > MAX_NUMBER or content.id > MAX_NUMBER:
        raise NotPermitted(f"Version numbers and schema IDs end at {MAX_NUMBER}, and the next one would be higher")
    retired = state.get(RetiredGlobalId, content_key(context, details.global_id)) if details.global_id else None
    if retired and retired.guid != content.guid:
        raise NotPermitted(f"The global ID {retired.global_id} held another schema before a permanent delete")
    placement = state.get(Placement, subject)
    floor = placement.next_pulsar_version if placement else 0
    pulsar_version = max(floor, max(map(attrgetter("pulsar_version"), versions), default=-1) + 1)
    version = Version(
        subject,
        number,
        content.id,
        replaced.global_id if replaced else details.global_id or counters(tx, context).global_id + 1,
        replaced.label if replaced else _label(tx, subject, number, details.label),
        replaced.pulsar_version if replaced else pulsar_version,
        details.created_at or tx.now,
        details.created_by or tx.caller.principal,
        # An import, and Pulsar's descriptor set, may have left custom options behind.
        options=options_of(tx, subject, candidate) if id is None and not details.declared else None,
    )
    raise_counters(tx, context, id=content.id, global_id=version.global_id)
    if context != names.DEFAULT_CONTEXT and not state.get(Context, context):
        tx.put(Context(context))
    place(tx, subject, details)
    if content.key not in state.contents:
        tx.put(content)
    tx.put(version)
    after = {"version": number, "id": content.id, "guid": content.guid, "format": content.format}
    tx.audit("version.register" if id is None else "version.import", subject, after=after)
    return version


def _label(tx: Transaction, subject: str, number: int, wanted: str | None) -> str:
    taken = [*map(attrgetter("label"), tx.state.subjects.get(subject, ()))]
    for reserved in hooks_of(tx).reserved_labels:
        taken += reserved(tx.state, subject)
    if wanted in taken:
        raise Conflict(f"Subject '{subject}' already has a version labelled '{wanted}'")
    label, attempt = wanted or str(number), 0
    while label in taken:
        attempt += 1
        label = f"{number}.{attempt}"
    return label


def _content(tx: Transaction, subject: str, candidate: Candidate, original: str | None, id: int | None) -> Content:
    """The stored content that the candidate is, or a new one."""
    state, context, guid = tx.state, names.context_of(subject), candidate.guid
    if id is None:
        same = [c for c in stored_as(state, context, candidate, guid) if original in (None, c.original or c.text)]
        if same:
            own = {version.id for version in state.subjects.get(subject, ())}
            return min(same, key=lambda content: (content.id not in own, content.id))
        id = counters(tx, context).id + 1
    else:
        stored, retired = state.contents.get(content_key(context, id)), state.get(RetiredId, content_key(context, id))
        if stored and candidate.equals(stored):
            return stored
        if stored or (retired and retired.guid != guid):
            holds = "holds" if stored else "held, before a permanent delete,"
            raise NotPermitted(f"ID {id} in context '{context}' {holds} another schema, and cannot be given a second")
    return Content(
        context,
        id,
        guid,
        candidate.source.format,
        candidate.text,
        candidate.references,
        candidate.metadata,
        candidate.rule_set,
        None if original == candidate.text else original,
    )
