"""Reading, uploading and deleting a topic's schemas, by Pulsar's numbers and its idea of a duplicate."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

from msgspec.structs import replace

from schemary.formats.findings import Comparison, Finding
from schemary.formats.pulsar.from_pulsar import Translated, duplicate_form, translate
from schemary.formats.pulsar.info import PULSAR_ONLY, SchemaInfo
from schemary.formats.source import Source, is_costly
from schemary.model.contracts import Reference
from schemary.model.errors import Invalid
from schemary.registry.apicurio.addresses import Address
from schemary.registry.engine.schema_rows import LATEST, Config, Placement, Policy, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Incompatible, SchemaNotFound
from schemary.registry.pulsar import policies, topics
from schemary.registry.pulsar.declarations import Declaration, declared
from schemary.registry.subjects import admission, analysis, deleting, queries, registering
from schemary.registry.subjects.allocation import Details
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.inheritance import config_for, require_writable
from schemary.registry.subjects.proposals import Candidate, Proposal, with_contracts
from schemary.registry.subjects.references import referrers, source_of

_IMPORTS = "/imports/"
_by_pulsar_version = attrgetter("pulsar_version")


class MeansNoSchema(Invalid):
    pass


class Refused(Incompatible):
    """With the findings' versions as Pulsar numbers them."""


def latest(tx: Transaction, topic: Address) -> Version:
    tx.require("read", topic.subject)
    if (found := queries.pick(topics.history(tx, topic), LATEST)) is None:
        raise SchemaNotFound
    return found


def numbered(tx: Transaction, topic: Address, number: int) -> Version:
    tx.require("read", topic.subject)
    versions = topics.history(tx, topic)
    place = bisect_left(versions, number, key=_by_pulsar_version)
    # That is only a first guess, since an import can write versions out of order.
    for version in chain(versions[place : place + 1], versions):
        if version.pulsar_version == number and not version.deleted:
            return version
    raise SchemaNotFound


def every(tx: Transaction, topic: Address) -> list[Version]:
    tx.require("read", topic.subject)
    return sorted(live(tx, topic), key=_by_pulsar_version)


def live(tx: Transaction, topic: Address) -> list[Version]:
    """Checks no permission."""
    return queries.live(topics.history(tx, topic))


def find(tx: Transaction, topic: Address, info: SchemaInfo) -> Version | None:
    tx.require("read", topic.subject)
    return duplicate(tx, topic, info)


def duplicate(tx: Transaction, topic: Address, info: SchemaInfo) -> Version | None:
    """The live version that means the same. Checks no permission."""
    versions = live(tx, topic)[::-1]
    for version in versions:
        if (row := tx.state.get(Declaration, version.key)) and row.info == info:
            return version
    own, source = _translated(tx, topic, info)
    state = tx.state
    alike = [version for version in versions if state.content(version).format == source.format]
    if not alike:
        return None
    (wanted,) = analysis.identities(tx, [source], duplicate_form)
    digests = analysis.version_identities(tx, alike, lambda each: source_of(state, state.content(each)), duplicate_form)
    same = [version for version, digest in zip(alike, digests, strict=True) if digest == wanted]
    same.sort(key=lambda version: state.content(version).text != source.text)
    return next((version for version in same if declared(tx, version).kind == own.kind), None)


def upload(tx: Transaction, topic: Address, info: SchemaInfo) -> Version:
    tx.require("write", topic.subject)
    topics.require_own(tx, topic)
    if known := duplicate(tx, topic, info):
        return known
    own, source = _translated(tx, topic, info)
    proposal = Proposal(source.text, source.format, _references(tx, topic, source, {}))
    details = Details(topic.group, policies.DEFAULT_LEVEL, declared=own)
    try:
        return registering.register(tx, topic.subject, proposal, details=details, upload=True, repeat=True)
    except Incompatible as error:
        if error.subject != topic.subject:
            raise
        raise Refused(topic.subject, error.level, _for_pulsar(tx, topic, info, error.findings)) from None


def check(tx: Transaction, topic: Address, info: SchemaInfo, *, explain: bool) -> Comparison:
    """Why `upload` would refuse the schema and, with `explain`, what it would let pass. Changes nothing."""
    known = find(tx, topic, info)
    topics.require_own(tx, topic)
    if known:
        return Comparison()
    with admission.placed(tx, topic.subject, topic.group):
        new = _admission(tx, topic, info, None, explain=explain)
        result = admission.assess(tx, new)
        warnings = result.warnings if explain else []
        return Comparison(_for_pulsar(tx, topic, info, result.findings), _for_pulsar(tx, topic, info, warnings))


def compare(tx: Transaction, topic: Address, info: SchemaInfo, level: str) -> list[Finding]:
    """Why the schema is not compatible with the topic's versions under `level`. Checks no permission."""
    new = _admission(tx, topic, info, level, explain=False)
    return _for_pulsar(tx, topic, info, admission.compare(tx, new).findings)


def delete(tx: Transaction, topic: Address) -> int:
    """Hide every version, and return the one that was current, or -1. As in Pulsar, the delete takes a number."""
    tx.require("delete", topic.subject)
    require_writable(tx.state, topic.subject)
    versions = topics.history(tx, topic)
    if (current := queries.pick(versions, LATEST)) is None:
        return -1
    following = max(map(_by_pulsar_version, versions)) + 2
    deleting.delete_subject(tx, topic.subject, permanent=False)
    placement = tx.state.get(Placement, topic.subject) or Placement(topic.subject, 0, topic.group)
    tx.put(replace(placement, next_pulsar_version=following))
    return current.pulsar_version


def erase(tx: Transaction, topic: Address, *, even_if_seen: bool) -> None:
    """Erase the history and the imports that nothing else uses. As in Pulsar, the topic's policies stay."""
    tx.require("delete", topic.subject)
    require_writable(tx.state, topic.subject)
    if not (versions := topics.history(tx, topic)):
        return
    settings = [row for kind in (Config, Policy) if (row := tx.state.get(kind, topic.subject))]
    deleting.purge(tx, {topic.subject: list(versions)}, whole=True, force=even_if_seen)
    for row in settings:
        tx.put(row)
    imports = [name for name in queries.names_with(tx.state, topic.subject + _IMPORTS) if _is_import(tx, name)]
    while unused := {
        name: list(files)
        for name in imports
        if (files := tx.state.subjects.get(name)) and not any(referrers(tx.state, v, deleted=True) for v in files)
    }:
        deleting.purge(tx, unused, whole=True, force=even_if_seen)


def _admission(tx: Transaction, topic: Address, info: SchemaInfo, level: str | None, *, explain: bool) -> Admission:
    own, source = _translated(tx, topic, info)
    earlier = live(tx, topic)
    last = tx.state.content(earlier[-1]) if earlier else None
    sent = with_contracts(Proposal(source.text), config_for(tx.state, topic.subject), last)
    # Its imports are not subjects until it is uploaded, so it has no references yet.
    candidate = Candidate(source, source.text, (), sent.metadata, sent.rule_set)
    return admission.request(tx, topic.subject, candidate, earlier, level=level, declared=own, explain=explain)


def _translated(tx: Transaction, topic: Address, info: SchemaInfo) -> Translated:
    if info.type == "BYTES":
        raise MeansNoSchema("BYTES means that a topic has no schema, so there is nothing to upload")
    last = queries.pick(topics.history(tx, topic), LATEST)
    unmapped = last is not None and tx.state.content(last).format == PULSAR_ONLY
    key = "translate", info.type, info.schema, tuple(info.properties.items()), unmapped
    costly = is_costly(info.schema, *info.properties.values())
    result = tx.compute(key, translate, info, unmapped, costly=costly)
    # The core then finds it already parsed.
    analysis.shared(tx, result.source)
    return result


def _references(tx: Transaction, topic: Address, source: Source, done: dict[str, Reference]) -> tuple[Reference, ...]:
    """Each import becomes a subject named after the topic, its path and its content.

    So it never has a second version, and is judged only as part of the topic's schema.
    """
    for path, imported in source.references.items():
        if path not in done:
            subject = f"{topic.subject}{_IMPORTS}{path}@{_tag(imported)}"
            proposal = Proposal(imported.text, imported.format, _references(tx, topic, imported, done))
            version = registering.register(tx, subject, proposal, details=Details(topic.group), upload=True)
            done[path] = Reference(path, subject, version.number)
    return tuple(done[path] for path in source.references)


def _tag(source: Source) -> str:
    return source.key.hex()[:12]


def _is_import(tx: Transaction, subject: str) -> bool:
    """As opposed to someone's subject whose name merely begins like one."""
    versions = tx.state.subjects[subject]
    return len(versions) == 1 and subject.endswith(f"@{_tag(source_of(tx.state, tx.state.content(versions[0])))}")


def _for_pulsar(tx: Transaction, topic: Address, info: SchemaInfo, findings: Sequence[Finding]) -> list[Finding]:
    """With Pulsar's version numbers, and with no position in a text that was only made from the upload."""
    if not findings:
        return []
    numbers: dict[int | None, int] = {v.number: v.pulsar_version for v in tx.state.subjects.get(topic.subject, ())}
    as_written = _translated(tx, topic, info)[1].text == info.schema

    def adapted(finding: Finding) -> Finding:
        position, also = finding.position if as_written else None, list(map(adapted, finding.also))
        return replace(finding, version=numbers.get(finding.version), position=position, also=also)

    return list(map(adapted, findings))
