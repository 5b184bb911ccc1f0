"""Soft and permanent deletes. Every one of them first passes the delete guards."""

from collections.abc import Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from schemary.model import names
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Attachment
from schemary.registry.engine.schema_rows import (
    Config,
    Content,
    Context,
    Mode,
    Policy,
    RetiredGlobalId,
    RetiredId,
    Version,
    content_key,
)
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import (
    Conflict,
    ContextNotEmpty,
    Referenced,
    SubjectNotFound,
    SubjectNotSoftDeleted,
    SubjectSoftDeleted,
    VersionNotFound,
    VersionNotSoftDeleted,
    VersionSoftDeleted,
)
from schemary.registry.subjects import queries
from schemary.registry.subjects.hooks import Deletion, hooks_of, warn_of_users
from schemary.registry.subjects.inheritance import require_writable
from schemary.registry.subjects.references import referrers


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
    doomed = versions if permanent else live
    # Forcing would not get past the missing soft delete, so no guard should suggest it.
    _require_allowed(tx, Deletion({subject: doomed}, permanent), force=force or (permanent and bool(live)))
    if permanent and live:
        raise SubjectNotSoftDeleted(subject)
    _delete(tx, "subject", doomed, permanent=permanent)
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
    too_early = permanent and not version.deleted
    _require_allowed(tx, Deletion({subject: [version]}, permanent), force=force or too_early)
    if too_early:
        raise VersionNotSoftDeleted(subject, version.number)
    _delete(tx, "version", [version], permanent=permanent)
    return version.number


def purge(tx: Transaction, doomed: Mapping[str, Sequence[Version]], *, whole: bool, force: bool) -> None:
    """Both steps at once, for versions of several subjects. Unless `whole`, an emptied subject keeps its settings."""
    for subject in doomed:
        tx.require("delete", subject)
        require_writable(tx.state, subject)
    _require_allowed(tx, Deletion(doomed, permanent=True), force=force)
    for subject, versions in doomed.items():
        if versions:
            noun = "subject" if whole else "version"
            _delete(tx, noun, list(versions), permanent=True, keep_settings=not whole)
        elif whole:
            _erase_subject_settings(tx, subject)
            tx.audit("subject.delete", subject, before={"versions": [], "ids": []}, after={"permanent": True})


def delete_context(tx: Transaction, context: str) -> None:
    tx.require("delete")
    if any(queries.names_with(tx.state, names.qualify(context))):
        raise ContextNotEmpty(f"Context '{context}' is not empty: delete its subjects permanently first")
    if row := tx.state.get(Context, context):
        tx.erase(row)
        tx.audit("context.delete", target=names.describe(names.qualify(context)))


def erase_superseded(tx: Transaction, version: Version) -> None:
    """A schema that is registered again takes the place of its soft-deleted versions, as in Confluent.

    Nobody asked for a delete, so those stay that have anything of their own to lose, or that a guard holds on to.
    """
    same = [v for v in tx.state.subjects[version.subject] if v.id == version.id and v.number < version.number]
    for old in same:
        if not old.deleted or _has_own_data(tx, old, version):
            continue
        try:
            _require_allowed(tx, Deletion({old.subject: [old]}, permanent=True, superseded=True), force=False)
        except Conflict:
            continue
        _delete(tx, "version", [old], permanent=True, superseded=True)


def _has_own_data(tx: Transaction, old: Version, successor: Version) -> bool:
    """What the successor has too, such as the same Protobuf comments, is not lost."""
    kept = _attachments(tx, successor.subject, successor.number)
    if any(replace(row, version=successor.number) not in kept for row in _attachments(tx, old.subject, old.number)):
        return True
    return any(is_used(tx.state, old) for is_used in hooks_of(tx).version_in_use)


def guard_references(tx: Transaction, deletion: Deletion) -> None:
    """References among the doomed versions themselves do not count."""
    doomed = deletion.versions
    keys = {version.key for version in doomed}
    for version in doomed:
        if others := [v for v in referrers(tx.state, version, deleted=deletion.permanent) if v.key not in keys]:
            visible = [f"'{v.subject}' version {v.number}" for v in others if tx.may("describe", v.subject)]
            raise Referenced(
                f"One or more references exist to version {version.number} of subject '{version.subject}'"
                + (f", such as from {', '.join(visible[:5])}" if visible else "")
            )


def _require_allowed(tx: Transaction, deletion: Deletion, *, force: bool) -> None:
    for guard in hooks_of(tx).delete_guards:
        if not (force and guard.forceable):
            guard.run(tx, deletion)


def _erase_versions(tx: Transaction, doomed: Sequence[Version]) -> None:
    """Erase versions, with their attachments and the schemas that no other version uses. Checks nothing."""
    state = tx.state
    for version in reversed(doomed):
        content = state.content(version)
        last_use = len(state.holders(content.key)) == 1
        if last_use:
            tx.put(RetiredId(content.context, content.id, content.guid))
        retired = state.get(RetiredGlobalId, content_key(content.context, version.global_id))
        erasures = retired.erasures + 1 if retired else 1
        tx.put(RetiredGlobalId(content.context, version.global_id, content.guid, erasures))
        # Before the version: if the commit is cut off, no later version of this number may inherit them.
        _erase_attachments(tx, version.subject, version.number)
        tx.erase(version)
        if last_use:
            _erase_content(tx, content)


def erase_leftovers(tx: Transaction) -> None:
    """Erase each schema whose permanent delete was cut off just after its last version had gone."""
    state = tx.state
    for key in state.rows(RetiredId).keys() & state.rows(Content).keys():
        if not state.holders(key):
            _erase_content(tx, state.rows(Content)[key])


def _erase_content(tx: Transaction, content: Content) -> None:
    for erase in hooks_of(tx).before_erase:
        erase(tx, content)
    tx.erase(content)


def _erase_subject_settings(tx: Transaction, subject: str) -> None:
    """What goes with a subject's last version."""
    _erase_attachments(tx, subject, 0)
    for kind in (Config, Mode, Policy):
        if row := tx.state.get(kind, subject):
            tx.erase(row)


def _erase_attachments(tx: Transaction, subject: str, number: int) -> None:
    for row in _attachments(tx, subject, number):
        tx.erase(row)


def _attachments(tx: Transaction, subject: str, number: int) -> list[Attachment]:
    kinds = tx.state.wiring.tables.attachments
    return [row for kind in kinds for row in tx.state.find(_by_owner(kind), (subject, number))]


@cache
def _by_owner(kind: type[Attachment]) -> Index[Attachment]:
    return Index(kind, lambda row: ((row.subject, row.version),))


def _delete(
    tx: Transaction,
    noun: str,
    doomed: Sequence[Version],
    *,
    permanent: bool,
    keep_settings: bool = False,
    superseded: bool = False,
) -> None:
    subject = doomed[0].subject
    before = {"versions": [version.number for version in doomed], "ids": [version.id for version in doomed]}
    users = {} if superseded else warn_of_users(tx, doomed)
    if permanent:
        _erase_versions(tx, doomed)
        if subject not in tx.state.subjects and not keep_settings:
            _erase_subject_settings(tx, subject)
    else:
        deletion = max(version.deletion for version in tx.state.subjects[subject]) + 1 if noun == "subject" else 0
        for version in reversed(doomed):
            tx.put(replace(version, state="DISABLED", deletion=deletion))
    tx.audit(f"{noun}.delete", subject, before=before, after={"permanent": permanent, **users})
