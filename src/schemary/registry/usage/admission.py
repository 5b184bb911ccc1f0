"""The admission check that compares a schema with the versions whose records a topic still holds."""

from collections.abc import Collection

from msgspec.structs import replace

from schemary.formats.findings import Comparison, Finding, StoredRecords, flattened
from schemary.formats.levels import LEVELS, baselines
from schemary.formats.source import Source
from schemary.model import names
from schemary.model.contracts import property_of
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis, severities
from schemary.registry.subjects.compatibility import without_secrets
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.inheritance import common_level
from schemary.registry.subjects.proposals import find
from schemary.registry.subjects.references import reached, source_of
from schemary.registry.usage import holdings
from schemary.registry.usage.holdings import Holding
from schemary.registry.usage.rows import BY_CONTENT, BY_TOPIC, TopicUsage


def check_stored_records(tx: Transaction, new: Admission) -> Comparison | None:
    """It asks only the state, so registering never waits for Kafka."""
    if not tx.state.rows(TopicUsage) or "backward" not in LEVELS[level := common_level(new.level)].directions:
        return None
    source = new.candidate.as_written() if new.explain else new.candidate.source
    broken = {each.number: found for each in _to_compare(tx, new, level) if (found := _breaks(tx, new, source, each))}
    result = Comparison()
    said: set[tuple[str, str]] = set()
    for number, holding in _surest_holdings(tx, new.subject, broken).items():
        # Only a caller who asks for an explanation is shown warnings.
        if not new.explain and (holding.doubt or result.findings):
            break
        breaks = [each for each in broken[number] if (each.kind, each.path) not in said]
        said.update((each.kind, each.path) for each in breaks)
        (result.warnings if holding.doubt else result.findings).extend(_sited(tx, each, holding) for each in breaks)
    # Saying again what the latest version says breaks nothing that is not broken already.
    if said and find(tx, new.candidate, new.peers[-1:]):
        return None
    return result


def _to_compare(tx: Transaction, new: Admission, level: str) -> list[Version]:
    """Those that the level leaves out, and whose IDs are in some topic."""
    compared = {version.id for version in baselines(new.peers, level)}
    left_out = (version for version in tx.state.subjects.get(new.subject, ()) if version.id not in compared)
    return [each for each in left_out if _may_matter(tx, new, each) and _is_earlier_peer(tx, new, each)]


def _may_matter(tx: Transaction, new: Admission, version: Version) -> bool:
    """What a compacted topic holds is never certain, so it can give only a warning."""
    return any(new.explain or usage.compacted is False for usage in tx.state.find(BY_CONTENT, version.content_key))


def _surest_holdings(tx: Transaction, subject: str, numbers: Collection[int]) -> dict[int, Holding]:
    """Of those versions that the subject's topics hold. Certain ones come first, then newer ones."""
    if not numbers:
        return {}
    held = [(each.number, holding) for each, holding in holdings.of_subject(tx, subject) if each.number in numbers]
    held.sort(key=lambda pair: (bool(pair[1].doubt), -pair[0], not holdings.may_see(tx, pair[1].usage)))
    surest: dict[int, Holding] = {}
    for number, holding in held:
        surest.setdefault(number, holding)
    return surest


def _is_earlier_peer(tx: Transaction, new: Admission, version: Version) -> bool:
    if version.invalid or (new.stored and version.number >= new.stored.number):
        return False
    if group := new.config.compatibility_group:
        return property_of(tx.state.content(version).metadata, group) == property_of(new.candidate.metadata, group)
    return True


def _breaks(tx: Transaction, new: Admission, source: Source, version: Version) -> list[Finding]:
    state, candidate = tx.state, new.candidate
    content = state.content(version)
    result = analysis.compared(
        tx,
        source,
        [(version.number, source_of(state, content))],
        "BACKWARD",
        validate=False,
        lenient=new.config.compatibility_policy == "LENIENT",
        explain=new.explain,
        severities=severities.in_force(state, new.subject),
    )
    if result.findings and not tx.caller.unrestricted:
        involved = reached(state, names.context_of(new.subject), [*candidate.references, *content.references])
        result = without_secrets(tx, result, involved)
    return [replace(each, also=[]) for each in flattened(result.findings)]


def _sited(tx: Transaction, finding: Finding, holding: Holding) -> Finding:
    """The finding, saying where the records are to someone who may see the topic."""
    usage, version = holding.usage, f"version {finding.version}"
    holds = "may still hold" if holding.doubt else "still holds"
    if not holdings.may_see(tx, usage):
        return replace(finding, message=f"{finding.message} A topic {holds} records of {version}.")
    cluster = f" on cluster {usage.cluster}" if len(tx.state.find(BY_TOPIC, usage.topic)) > 1 else ""
    records = f"{holding.amount} of {version}, one at partition {holding.partition}, offset {holding.offset}"
    doubt = f"; {holding.doubt}" if holding.doubt else ""
    return replace(
        finding,
        message=f"{finding.message} Topic '{usage.topic}'{cluster} {holds} {records}{doubt}.",
        hint=f"{finding.hint} If those records have just gone, `schemary usage scan {usage.topic}` tells the registry.",
        stored=StoredRecords(usage.topic, usage.cluster, holding.records, holding.partition, holding.offset),
    )
