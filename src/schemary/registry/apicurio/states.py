"""A version's state. DISABLED is the other dialects' soft delete, so entering it is a delete and leaving it is a
registration.
"""

from msgspec.structs import replace

from schemary.formats.levels import baselines
from schemary.model import names
from schemary.registry.apicurio import catalog, publishing
from schemary.registry.apicurio.addresses import Address
from schemary.registry.apicurio.errors import InvalidState
from schemary.registry.apicurio.rows import ArtifactState, Draft
from schemary.registry.engine.schema_rows import Placement, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Incompatible, NotPermitted
from schemary.registry.subjects import admission, deleting, queries, references
from schemary.registry.subjects.inheritance import common_level
from schemary.registry.subjects.proposals import Candidate, Proposal, prepared


def change(tx: Transaction, where: Address, expression: str, state: ArtifactState, *, upload: bool) -> None:
    found = catalog.revision(tx, "delete" if state == "DISABLED" else "write", where, expression)
    publishing.require_open(tx, where.subject)
    if found.state == state:
        return
    if state == "DRAFT":
        raise InvalidState(f"Version '{found.label}' is {found.state}, and a version cannot become a draft again.")
    version = publishing.publish(tx, where, found, upload=upload) if isinstance(found, Draft) else found
    if state == "DISABLED":
        deleting.delete_version(tx, where.subject, version.number, permanent=False)
    elif version.state != state:
        if version.deleted:
            _require_restorable(tx, version)
        tx.put(replace(version, state=state))
        before = {"version": version.number, "state": version.state}
        tx.audit("version.state", where.subject, before=before, after=before | {"state": state})


def _require_restorable(tx: Transaction, version: Version) -> None:
    """It has to follow the live versions before it, and those after it that would meet it have to follow it."""
    state, subject = tx.state, version.subject
    placement, content = state.get(Placement, subject), state.content(version)
    if placement and version.pulsar_version < placement.next_pulsar_version:
        raise NotPermitted(f"Version '{version.label}' was deleted through Pulsar's API, which cannot be undone.")
    references.pinned(tx, names.context_of(subject), content.references, deleted=False)
    proposal = Proposal(content.text, content.format, content.references, content.metadata, content.rule_set)
    candidate = prepared(tx, subject, proposal, normalize=False, deleted=False)
    live = queries.live(state.subjects[subject])
    earlier = [other for other in live if other.number < version.number]
    restored = admission.request(tx, subject, candidate, earlier, stored=version)
    admission.require(tx, restored)
    newest_first = [other for other in reversed(live) if other.number > version.number]
    for later in baselines(newest_first, common_level(restored.level)):
        _require_follows(tx, later, version)


def _require_follows(tx: Transaction, later: Version, earlier: Version) -> None:
    content = tx.state.content(later)
    source = references.source_of(tx.state, content)
    candidate = Candidate(source, content.text, content.references, content.metadata, content.rule_set)
    pair = admission.request(tx, later.subject, candidate, [earlier], stored=later)
    if findings := admission.compare(tx, pair).findings:
        raise Incompatible(later.subject, pair.level, findings)
