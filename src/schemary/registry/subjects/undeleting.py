"""Undoing a soft delete. The versions keep their numbers and IDs, and pass the admission checks as new ones would."""

from collections.abc import Sequence

from msgspec.structs import replace

from schemary.formats.levels import LEVELS, baselines
from schemary.model import names
from schemary.registry.engine.schema_rows import LATEST, Placement, Version, VersionState
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, Incompatible, NotPermitted, SubjectNotFound, VersionNotFound
from schemary.registry.subjects import admission, queries, references
from schemary.registry.subjects.inheritance import common_level, require_open
from schemary.registry.subjects.proposals import Candidate, Proposal, prepared


def undelete_subject(tx: Transaction, subject: str) -> list[int]:
    """Undo the subject's last soft delete, and return the numbers restored. Versions deleted before it stay deleted.

    If no live version is left and no delete of the whole subject is on record, all come back.
    """
    versions = _versions(tx, subject)
    deleted = [version for version in versions if version.deleted]
    last = max((version.deletion for version in deleted), default=0)
    if not last and len(deleted) < len(versions):
        advice = " Its soft-deleted versions can be undeleted one by one." if deleted else ""
        raise Conflict(f"Subject '{subject}' is not soft-deleted.{advice}")
    return _undelete(tx, "subject", [version for version in deleted if version.deletion == last])


def undelete_version(tx: Transaction, subject: str, number: int) -> int:
    """`LATEST` counts soft-deleted versions too."""
    versions = _versions(tx, subject)
    version = versions[-1] if number == LATEST else queries.pick(versions, number, deleted=True)
    if version is None:
        raise VersionNotFound(number)
    if not version.deleted:
        raise Conflict(f"Version {version.number} of subject '{subject}' is not soft-deleted.")
    return _undelete(tx, "version", [version])[0]


def restore(tx: Transaction, versions: Sequence[Version], state: VersionState = "ENABLED") -> None:
    """Make soft-deleted versions of one subject live, given oldest first. Checks no grant or mode, and audits nothing.

    They were live together, so they are compared only with the subject's other versions.
    """
    others = queries.live(tx.state.subjects[versions[0].subject])
    numbers = {version.number for version in versions}
    history = sorted([*others, *versions], key=lambda version: version.number)
    for place, version in enumerate(history):
        if version.number not in numbers:
            continue
        candidate = _candidate(tx, version)
        earlier = [other for other in others if other.number < version.number]
        later = [other for other in reversed(others) if other.number > version.number]
        restored = admission.request(tx, version.subject, candidate, earlier, stored=version)
        level = common_level(restored.level)
        if not LEVELS[level].transitive:
            if place and history[place - 1].number in numbers:
                restored = replace(restored, earlier=[], peers=[])
            if later and history[place + 1].number in numbers:
                later = []
        admission.require(tx, restored)
        for follower in baselines(later, level):
            _require_follows(tx, follower, version)
        tx.put(replace(version, state=state, deletion=0))


def _versions(tx: Transaction, subject: str) -> Sequence[Version]:
    tx.require("write", subject)
    if not (versions := tx.state.subjects.get(subject)):
        raise SubjectNotFound(subject)
    return versions


def _undelete(tx: Transaction, noun: str, versions: Sequence[Version]) -> list[int]:
    subject, numbers = versions[0].subject, [version.number for version in versions]
    require_open(tx.state, subject)
    restore(tx, versions)
    tx.audit(f"{noun}.undelete", subject, after={"versions": numbers, "ids": [version.id for version in versions]})
    return numbers


def _candidate(tx: Transaction, version: Version) -> Candidate:
    subject = version.subject
    placement, content = tx.state.get(Placement, subject), tx.state.content(version)
    if placement and version.pulsar_version < placement.next_pulsar_version:
        raise NotPermitted(f"Version '{version.label}' was deleted through Pulsar's API, which cannot be undone.")
    references.pinned(tx, names.context_of(subject), content.references, deleted=False)
    proposal = Proposal(content.text, content.format, content.references, content.metadata, content.rule_set)
    return prepared(tx, subject, proposal, normalize=False, deleted=False)


def _require_follows(tx: Transaction, later: Version, earlier: Version) -> None:
    content = tx.state.content(later)
    source = references.source_of(tx.state, content)
    candidate = Candidate(source, content.text, content.references, content.metadata, content.rule_set)
    pair = admission.request(tx, later.subject, candidate, [earlier], stored=later)
    if findings := admission.compare(tx, pair).findings:
        raise Incompatible(later.subject, pair.level, findings)
