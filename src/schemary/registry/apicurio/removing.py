"""Deleting artifacts, versions and drafts. Apicurio's deletes are permanent, in one step."""

from collections.abc import Iterable

from schemary.registry.apicurio import catalog, describing
from schemary.registry.apicurio.addresses import Address
from schemary.registry.apicurio.rows import Artifact, Draft, VersionNotes
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import deleting
from schemary.registry.subjects.inheritance import require_writable


def delete_artifact(tx: Transaction, where: Address, *, force: bool) -> None:
    catalog.require(tx, "delete", where)
    delete_artifacts(tx, [where.subject], force=force)


def delete_artifacts(tx: Transaction, subjects: Iterable[str], *, force: bool) -> None:
    """All or none. References among them do not count."""
    doomed = {subject: list(tx.state.subjects.get(subject, ())) for subject in subjects}
    deleting.purge(tx, doomed, whole=True, force=force)


def delete_version(tx: Transaction, where: Address, expression: str, *, force: bool) -> None:
    """The artifact stays, even if this was its last version."""
    found, state = catalog.revision(tx, "delete", where, expression), tx.state
    require_writable(state, where.subject)
    if isinstance(found, Draft):
        notes = state.get(VersionNotes, found.key)
        for row in (*describing.comments(state, found), *([notes] if notes else []), found):
            tx.erase(row)
        tx.audit("draft.delete", where.subject, before={"label": found.label})
        return
    if (artifact := catalog.artifact(state, where.subject)) != state.get(Artifact, where.subject):
        tx.put(artifact)
    deleting.purge(tx, {where.subject: [found]}, whole=False, force=force)
