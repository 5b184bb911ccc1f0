"""Finding artifacts and their versions. The functions that take an action check it; the rest check nothing."""

from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from schemary.formats.table import FORMATS, RECORD_FORMATS
from schemary.model import names
from schemary.registry.apicurio.addresses import Address, prefix_of
from schemary.registry.apicurio.errors import Missing
from schemary.registry.apicurio.rows import (
    BRANCHES,
    DRAFTS,
    NOTHING,
    About,
    Artifact,
    Branch,
    Draft,
    Revision,
    Stamp,
    VersionNotes,
    branch_key,
    version_key,
)
from schemary.registry.engine.caller import Action
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.schema_rows import INVALID, LATEST, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import queries
from schemary.registry.subjects.inheritance import group_of

SHOWN = frozenset((*FORMATS, INVALID))
"""The formats that an artifact can have."""

LATEST_BRANCH, DRAFTS_BRANCH = "latest", "drafts"
TIP = "branch="
"""Before a branch's name, in place of a label, this means the branch's newest version that is not disabled."""
NEWEST = TIP + LATEST_BRANCH

BY_GLOBAL_ID = Index(Version, lambda version: ((names.context_of(version.subject), version.global_id),))
_DRAFT_BY_GLOBAL_ID = Index(Draft, lambda draft: ((names.context_of(draft.subject), draft.global_id),))


def is_taken(state: State, subject: str) -> bool:
    return subject in state.subjects or state.get(Artifact, subject) is not None


def is_artifact(tx: Transaction, subject: str) -> bool:
    if versions := tx.state.subjects.get(subject):
        return queries.shown(tx, versions[-1])
    return tx.state.get(Artifact, subject) is not None


def exists(tx: Transaction, where: Address) -> bool:
    return is_artifact(tx, where.subject) and group_of(tx.state, where.subject) == where.group


def require(tx: Transaction, action: Action, where: Address) -> None:
    tx.require(action, where.subject)
    if not exists(tx, where):
        raise Missing("Artifact", f"with ID {where}")


def artifact(state: State, subject: str) -> Artifact:
    row, held = state.get(Artifact, subject), state.subjects.get(subject)
    return described(subject, row, held, state.content(held[-1]).format) if held else state.rows(Artifact)[subject]


def described(subject: str, row: Artifact | None, held: Sequence[Version], format: str) -> Artifact:
    """The row as its versions bring it up to date, or what it would be for a subject that another dialect made."""
    if row is None:
        return Artifact(subject, 0, format, NOTHING, stamp_of(held[0]), stamp_of(held[-1]))
    return replace(row, format=format, modified=max(row.modified, stamp_of(held[-1]))) if held else row


def can_follow(held: str, format: str) -> bool:
    """Between record formats the level decides.

    A document's default level is NONE, which would let any change pass, and a document on top of a record schema would
    hide its subject from the APIs that have no documents.
    """
    return format == held or {format, held}.issubset(RECORD_FORMATS)


def names_with(state: State, prefix: str) -> Iterator[str]:
    """As `reading.names_with`, followed by the artifacts that have no version."""
    empty = state.derived(_without_versions, Artifact, Version)
    return chain(queries.names_with(state, prefix), queries.among(empty, prefix))


def subjects(tx: Transaction, context: str, group: str | None) -> Iterator[str]:
    """The artifacts of a group, or of every group."""
    prefix = names.qualify(context, prefix_of(group or names.DEFAULT_GROUP))
    if names.context_of(prefix) != context or prefix.startswith(names.ANY_CONTEXT):
        return
    for subject in names_with(tx.state, prefix):
        if (group is None or group_of(tx.state, subject) == group) and is_artifact(tx, subject):
            yield subject


def versions(state: State, *subjects: str) -> list[Version]:
    """In order. A topic may also have had types that only Pulsar's API shows."""
    held, contents = state.subjects, state.contents
    return [v for subject in subjects for v in held.get(subject, ()) if contents[v.content_key].format in SHOWN]


def revisions(state: State, *subjects: str) -> list[Revision]:
    """Each subject's versions, then its drafts."""
    if not state.rows(Draft):
        return [*versions(state, *subjects)]
    found: list[Revision] = []
    for subject in subjects:
        found += versions(state, subject)
        found += drafts(state, subject)
    return found


def is_present(state: State, found: Revision) -> bool:
    """For one that was found before other requests had a turn."""
    now = state.get(type(found), found.key)
    return now is not None and now.global_id == found.global_id


def drafts(state: State, subject: str) -> list[Draft]:
    return sorted(state.find(DRAFTS, subject), key=lambda draft: draft.global_id)


def revision(tx: Transaction, action: Action, where: Address, expression: str) -> Revision:
    require(tx, action, where)
    state, subject = tx.state, where.subject
    found: Revision | None
    if expression == NEWEST:
        found = queries.pick(state.subjects.get(subject, ()), LATEST)
    elif expression.startswith(TIP):
        on_branch = members(state, subject, expression.removeprefix(TIP))
        found = next((member for member in reversed(on_branch) if member.state != "DISABLED"), None)
    else:
        found = labelled(state, subject, expression)
    if found is None or format_of(state, found) not in SHOWN:
        raise Missing("Version", f"'{expression}' of artifact {where}")
    return found


def with_global_id(state: State, context: str, global_id: int) -> list[Revision]:
    """One, or none."""
    return [*state.find(BY_GLOBAL_ID, (context, global_id)), *state.find(_DRAFT_BY_GLOBAL_ID, (context, global_id))]


def labelled(state: State, subject: str, label: str) -> Revision | None:
    every: list[Revision] = [*state.subjects.get(subject, ()), *state.find(DRAFTS, subject)]
    return next((found for found in reversed(every) if found.label == label), None)


def members(state: State, subject: str, branch: str) -> Sequence[Revision]:
    """Oldest first."""
    if branch == LATEST_BRANCH:
        return versions(state, subject)
    if branch == DRAFTS_BRANCH:
        return drafts(state, subject)
    if (row := state.get(Branch, branch_key(subject, branch))) is None or row.subject != subject:
        raise Missing("Branch", f"'{branch}'")
    present = {found.global_id: found for found in revisions(state, subject)}
    return [present[global_id] for global_id in row.members if global_id in present]


def notes(state: State, of: Revision) -> VersionNotes:
    row = state.get(VersionNotes, version_key(of.subject, of.global_id))
    return row or VersionNotes(of.subject, of.number, of.global_id, NOTHING, stamp_of(of))


def about(state: State, of: Revision) -> About:
    row = state.get(VersionNotes, version_key(of.subject, of.global_id))
    return row.about if row else NOTHING


def format_of(state: State, of: Revision) -> str:
    return of.format if isinstance(of, Draft) else state.content(of).format


def stamp_of(of: Revision) -> Stamp:
    return Stamp(of.created_at, of.created_by)


def stamp(tx: Transaction) -> Stamp:
    return Stamp(tx.now, tx.caller.principal)


def _without_versions(state: State) -> list[str]:
    return sorted(state.rows(Artifact).keys() - state.subjects.keys())


def draft_labels(state: State, subject: str) -> list[str]:
    return [draft.label for draft in state.find(DRAFTS, subject)]


def is_in_use(state: State, version: Version) -> bool:
    """Whether Apicurio's clients have had a hand in it. Their records and branches name a version by its global ID."""
    return (
        state.get(Artifact, version.subject) is not None
        or version.label != str(version.number)
        or state.content(version).original is not None
        or any(version.global_id in branch.members for branch in state.find(BRANCHES, version.subject))
    )
