"""Soft and permanent deletes."""

from collections.abc import Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from schemary.model import names
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import TABLES, Attachment
from schemary.registry.engine.schema_rows import Config, Context, Mode, Policy, RetiredGlobalId, RetiredId, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import (
    ContextNotEmpty,
    Referenced,
    SubjectNotFound,
    SubjectNotSoftDeleted,
    SubjectSoftDeleted,
    VersionNotFound,
    VersionNotSoftDeleted,
    VersionSoftDeleted,
)
from schemary.registry.subjects import associations, queries
from schemary.registry.subjects.inheritance import require_writable
from schemary.registry.subjects.references import referrers
from schemary.registry.topics import topics


def delete_subject(tx: Transaction, subject: str, *, permanent: bool, force: bool = False) -> list[int]:
    """Return the numbers deleted. A permanent delete has to follow a soft one."""
    tx.require("delete", subject)
    if not queries.versions_of(tx, subject):
        raise SubjectNotFound(subject)
    # The versions that the caller's dialect hides go too, or the subject would live on unseen.
    versions = list(tx.state.subjects[subject])
    live = queries.live(versions)
    if not permanent and not live:
        raise SubjectSoftDeleted(subject)
    require_writable(tx.state, subject)
    associations.require_none(tx.state, subject)
    doomed = versions if permanent else live
    require_unreferenced(tx, doomed, deleted=permanent)
    if permanent and live:
        raise SubjectNotSoftDeleted(subject)
    _delete(tx, "subject", doomed, permanent=permanent, force=force)
    return [version.number for version in doomed]


def delete_version(tx: Transaction, subject: str, number: int, *, permanent: bool, force: bool = False) -> int:
    tx.require("delete", subject)
    versions = queries.versions_of(tx, subject)
    version = queries.pick(versions, number, deleted=True)
    if version is None:
        raise queries.missing(tx, subject, VersionNotFound(number), deleted=True)
    if version.deleted and not permanent:
        raise VersionSoftDeleted(subject, number)
    require_writable(tx.state, subject)
    if permanent or queries.live(versions) == [version]:
        associations.require_none(tx.state, subject)
    require_unreferenced(tx, [version], deleted=permanent)
    if permanent and not version.deleted:
        raise VersionNotSoftDeleted(subject, version.number)
    _delete(tx, "version", [version], permanent=permanent, force=force)
    return version.number


def purge(tx: Transaction, doomed: Mapping[str, Sequence[Version]], *, whole: bool, force: bool) -> None:
    """Both steps at once, for versions of several subjects. Unless `whole`, an emptied subject keeps its settings."""
    for subject in doomed:
        tx.require("delete", subject)
        require_writable(tx.state, subject)
        associations.require_none(tx.state, subject)
    require_unreferenced(tx, [version for versions in doomed.values() for version in versions], deleted=True)
    for subject, versions in doomed.items():
        if versions:
            noun = "subject" if whole else "version"
            _delete(tx, noun, list(versions), permanent=True, force=force, keep_settings=not whole)
        elif whole:
            erase_subject_settings(tx, subject)
            tx.audit("subject.delete", subject, before={"versions": [], "ids": []}, after={"permanent": True})


def delete_context(tx: Transaction, context: str) -> None:
    tx.require("delete")
    if any(queries.names_with(tx.state, names.qualify(context))):
        raise ContextNotEmpty(f"Context '{context}' is not empty: delete its subjects permanently first")
    if row := tx.state.get(Context, context):
        tx.erase(row)
        tx.audit("context.delete", target=names.describe(names.qualify(context)))


def clear(tx: Transaction, subject: str) -> None:
    """Erase a soft-deleted subject to make room for an import. Its settings stay."""
    _delete(tx, "subject", list(tx.state.subjects[subject]), permanent=True, force=False, keep_settings=True)


def require_unreferenced(tx: Transaction, doomed: Sequence[Version], *, deleted: bool) -> None:
    """References among the doomed versions themselves do not count."""
    keys = {version.key for version in doomed}
    for version in doomed:
        if others := [v for v in referrers(tx.state, version, deleted=deleted) if v.key not in keys]:
            visible = [f"'{v.subject}' version {v.number}" for v in others if tx.may("describe", v.subject)]
            raise Referenced(
                f"One or more references exist to version {version.number} of subject '{version.subject}'"
                + (f", such as from {', '.join(visible[:5])}" if visible else "")
            )


def erase_versions(tx: Transaction, doomed: Sequence[Version]) -> None:
    """Erase versions, with their attachments and the schemas that no other version uses. Checks nothing."""
    state = tx.state
    for version in reversed(doomed):
        content = state.content(version)
        last_use = len(state.holders(content.key)) == 1
        if last_use:
            tx.put(RetiredId(content.context, content.id, content.guid))
        tx.put(RetiredGlobalId(content.context, version.global_id, content.guid))
        tx.erase(version)
        if last_use:
            topics.erase_sightings(tx, content)
            tx.erase(content)
        erase_attachments(tx, version.subject, version.number)


def erase_subject_settings(tx: Transaction, subject: str) -> None:
    """What goes with a subject's last version."""
    erase_attachments(tx, subject, 0)
    for kind in (Config, Mode, Policy):
        if row := tx.state.get(kind, subject):
            tx.erase(row)


def erase_attachments(tx: Transaction, subject: str, number: int) -> None:
    for kind in TABLES.values():
        if issubclass(kind, Attachment):
            for row in list(tx.state.find(_by_owner(kind), (subject, number))):
                tx.erase(row)


@cache
def _by_owner(kind: type[Attachment]) -> Index[Attachment]:
    return Index(kind, lambda row: ((row.subject, row.version),))


def _delete(
    tx: Transaction, noun: str, doomed: Sequence[Version], *, permanent: bool, force: bool, keep_settings: bool = False
) -> None:
    subject = doomed[0].subject
    before = {"versions": [version.number for version in doomed], "ids": [version.id for version in doomed]}
    if permanent:
        if not force:
            topics.require_unseen(tx, doomed)
        erase_versions(tx, doomed)
        if subject not in tx.state.subjects and not keep_settings:
            erase_subject_settings(tx, subject)
    else:
        for version in reversed(doomed):
            tx.put(replace(version, state="DISABLED"))
    tx.audit(f"{noun}.delete", subject, before=before, after={"permanent": permanent})
