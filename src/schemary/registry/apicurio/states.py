"""A version's state. DISABLED is the other dialects' soft delete, so entering it is a delete and leaving it is a
registration.
"""

from msgspec.structs import replace

from schemary.formats.levels import baselines
from schemary.model import names
from schemary.registry.apicurio import catalog, publishing, rules
from schemary.registry.apicurio.addresses import Address
from schemary.registry.apicurio.errors import InvalidState
from schemary.registry.apicurio.rows import ArtifactState, Draft
from schemary.registry.engine.schema_rows import Placement, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Incompatible, NotPermitted
from schemary.registry.pulsar import declarations
from schemary.registry.subjects import associations, compatibility, deleting, queries, references
from schemary.registry.subjects.inheritance import common_level, config_for
from schemary.registry.subjects.proposals import Proposal, prepared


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
    associations.require_open(state, subject, content.references)
    proposal = Proposal(content.text, content.format, content.references)
    rules.require_kept(tx, subject, prepared(tx, subject, proposal, normalize=False, deleted=False))
    live = queries.live(state.subjects[subject])
    level = _require_follows(tx, version, [other for other in live if other.number < version.number])
    newest_first = [other for other in reversed(live) if other.number > version.number]
    for later in baselines(newest_first, common_level(level)):
        _require_follows(tx, later, [version])


def _require_follows(tx: Transaction, version: Version, earlier: list[Version]) -> str:
    """Return the level that applies."""
    subject, content = version.subject, tx.state.content(version)
    source, config = references.source_of(tx.state, content), config_for(tx.state, subject)
    own = declarations.stored(tx, version)
    level, comparison = compatibility.evaluate(
        tx, subject, config, source, content.metadata, earlier, references=content.references, declared=own
    )
    if comparison.findings:
        raise Incompatible(subject, level, comparison.findings)
    return level
