"""The part of a change's impact that the registry knows by itself: its verdict, and who reads the subject."""

from typing import NamedTuple, Protocol

from schemary.api.impact import ConsumerImpact, Impact, ImpactRequest
from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source
from schemary.formats.table import RECORD_FORMATS
from schemary.registry.consumers.readers import latest_of
from schemary.registry.consumers.verdicts import verdicts
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import admission
from schemary.registry.subjects.inheritance import config_for
from schemary.registry.subjects.proposals import Proposal, resolved, with_contracts
from schemary.registry.usage import holdings


class ImpactService(Protocol):
    """What the API asks of the part of a server that reads Kafka."""

    async def rehearse(self, caller: Caller, subject: str, proposal: Proposal, request: ImpactRequest) -> Impact: ...


class Assessment(NamedTuple):
    impact: Impact
    """Without its topics, and not yet concluded."""
    source: Source
    proposal: Proposal
    """With the metadata and rules that registering would give it."""


def assess(tx: Transaction, subject: str, proposal: Proposal, request: ImpactRequest) -> Assessment:
    tx.require("read", subject)
    latest = tx.state.content(latest_of(tx, subject))
    if latest.format not in RECORD_FORMATS:
        raise InvalidSchema(f"the subject is {latest.format}, which describes no records")
    level, result = admission.check(tx, subject, proposal, None, explain=True)
    proposal = with_contracts(proposal, config_for(tx.state, subject), latest)
    source, references = resolved(tx, subject, proposal, deleted=False)
    breaking, safe, known = list[ConsumerImpact](), list[ConsumerImpact](), set[str]()
    for row, reader, binds, comparison in verdicts(tx, subject, source, references, explain=True):
        own = ConsumerImpact(row.name, reader.owner, reader.group, binds, comparison.findings, comparison.warnings)
        (breaking if own.findings else safe).append(own)
        known |= {row.name, row.declared_by}
    versions = tx.state.subjects[subject]
    fetchers = {principal for each in versions for principal in holdings.fetchers(tx.state, each.content_key)}
    impact = Impact(
        subject=subject,
        outcome="incomplete",
        summary="",
        compatible=not result.findings,
        level=level,
        findings=[each for each in result.findings if not each.consumer],
        warnings=[each for each in result.warnings if not each.consumer],
        breaking=breaking,
        safe=safe,
        unknown_groups=[],
        unknown_principals=sorted(fetchers - known) if tx.may("describe", subject) else [],
        records=request.records,
        topics=[],
        problems=[],
        more=False,
    )
    return Assessment(impact, source, proposal)
