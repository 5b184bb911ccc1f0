"""A schema that a caller sends, and how it is found among a subject's versions."""

from collections.abc import Sequence
from itertools import compress
from operator import is_

from msgspec import Struct
from msgspec.structs import replace

from schemary.formats.errors import InvalidSchema
from schemary.formats.schema import Tagging
from schemary.formats.source import Source
from schemary.formats.table import FORMATS, RECORD_FORMATS
from schemary.model import contracts, names
from schemary.model.contracts import Metadata, Reference, RuleSet
from schemary.registry.engine.schema_rows import LATEST, OPTIONS_KEPT, Config, Content, Version
from schemary.registry.engine.state import BY_GUID, State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import SchemaNotFound
from schemary.registry.subjects import analysis, queries
from schemary.registry.subjects.inheritance import config_for
from schemary.registry.subjects.references import pinned, source_of, source_with
from schemary.runtime.cache import IDLE_SECONDS, SizedCache

LONG_HISTORY = 10
_histories: SizedCache[str, tuple[Sequence[Version], list[bytes]]] = SizedCache(500_000, seconds=IDLE_SECONDS)
"""A subject's versions as they were last seen, with the identity of each."""
_resent: SizedCache[tuple[str, str, bool], tuple[Source, analysis.Printed]] = SizedCache(
    24_000_000, seconds=IDLE_SECONDS
)


class Proposal(Struct, frozen=True):
    text: str
    """Blank to keep the latest version's."""
    format: str = "AVRO"
    references: tuple[Reference, ...] = ()
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None
    normalize: bool = False
    id: int | None = None
    """In IMPORT mode only."""
    version: int | None = None
    """The number that it must get, or `LATEST` to count as known only if it is the latest."""
    tags_to_add: Sequence[Tagging] = ()
    tags_to_remove: Sequence[Tagging] = ()
    propagate_tags: bool = False

    @property
    def is_blank(self) -> bool:
        return not self.text or self.text.isspace()


class Candidate(Struct, frozen=True):
    """A proposal as it would be stored."""

    source: Source
    text: str
    references: tuple[Reference, ...]
    metadata: Metadata | None
    rule_set: RuleSet | None
    problem: InvalidSchema | None = None
    written: str | None = None
    """The text as its author wrote it, which `source` does not have if it was normalized."""
    stripped: analysis.Stripped | None = None

    def as_written(self) -> Source:
        """Positions, patches and Protobuf's comments are of use only in the text that the author has."""
        source = self.source
        if self.written is None or self.written == source.text:
            return source
        return Source(source.format, self.written, source.references)

    @property
    def guid(self) -> str:
        return contracts.guid_of(self.text, self.references, self.metadata, self.rule_set)

    def equals(self, content: Content) -> bool:
        # A GUID leaves out the format, and runs its parts together, so equal GUIDs prove nothing.
        return (
            content.text == self.text
            and content.format == self.source.format
            and content.references == self.references
            and content.metadata == self.metadata
            and content.rule_set == self.rule_set
        )


def resolved(
    tx: Transaction, subject: str, proposal: Proposal, *, deleted: bool
) -> tuple[Source, tuple[Reference, ...]]:
    """The proposal with what it refers to. `deleted` lets it refer to soft-deleted versions."""
    if proposal.is_blank:
        raise InvalidSchema("the schema is empty")
    context = names.context_of(subject)
    references = pinned(tx, context, proposal.references, deleted=deleted) if proposal.references else ()
    return analysis.shared(tx, source_with(tx.state, context, proposal.format, proposal.text, references)), references


def prepared(tx: Transaction, subject: str, proposal: Proposal, *, normalize: bool, deleted: bool) -> Candidate:
    key = proposal.format, proposal.text, normalize
    if not proposal.references and (seen := _resent.get(key) or tx.results.get(key)):
        return _candidate(proposal, seen[0], seen[1], ())
    source, references = resolved(tx, subject, proposal, deleted=deleted)
    if source.format in FORMATS and source.format not in RECORD_FORMATS:
        # Documents are kept as given, and the VALIDITY rule says how far they are checked.
        return Candidate(source, proposal.text, references, proposal.metadata, proposal.rule_set)
    printed = analysis.printed(tx, source, normalize=normalize, earlier=_last_source(tx.state, subject))
    if normalize:
        source = analysis.shared(tx, Source(source.format, printed.text, source.references))
        references = tuple(sorted(set(references)))
    if not references:
        tx.results[key] = source, printed
        # A source that was parsed just now is new, and would keep its parsed form alive.
        if not source.is_validated:
            _resent.put(key, (source, printed), len(proposal.text) + printed.size + 200)
    return _candidate(proposal, source, printed, references)


def with_contracts(proposal: Proposal, config: Config, latest: Content | None) -> Proposal:
    """Metadata and rules as they would be stored: the latest version's if omitted, between defaults and overrides."""
    metadata = latest.metadata if latest and proposal.metadata is None else proposal.metadata
    rule_set = latest.rule_set if latest and proposal.rule_set is None else proposal.rule_set
    if metadata is None and rule_set is None and not config.adds_contracts:
        return proposal
    return replace(
        proposal,
        metadata=contracts.merged_metadata(config.default_metadata, metadata, config.override_metadata),
        rule_set=contracts.merged_rules(config.default_rule_set, rule_set, config.override_rule_set),
    )


def find(
    tx: Transaction, candidate: Candidate, versions: Sequence[Version], *, deleted: bool = False
) -> Version | None:
    """The newest version that is exactly the candidate, or else the newest that means the same."""
    state = tx.state
    if len(versions) >= LONG_HISTORY and not candidate.equals(state.content(versions[-1])):
        versions = _shortlist(tx, candidate, versions, deleted=deleted)
    similar = []
    for version in reversed(versions):
        if deleted or version.state != "DISABLED":
            content = state.content(version)
            if candidate.equals(content):
                return version
            if _same_apart_from_text(candidate, content, version.number):
                similar.append(version)
    if not similar:
        return None
    (own,) = analysis.identities(tx, [candidate.source])
    digests = analysis.version_identities(tx, similar, lambda each: source_of(state, state.content(each)))
    return next((version for version, digest in zip(similar, digests, strict=True) if digest == own), None)


def find_stripped(
    tx: Transaction, candidate: Candidate, versions: Sequence[Version], *, deleted: bool = False
) -> Version | None:
    """The version that the candidate is if its custom options were dropped on the way in. See `stripped.py`."""
    if candidate.stripped is None:
        return None
    text, source = candidate.stripped.text, candidate.source
    bare = replace(candidate, text=text, source=analysis.shared(tx, Source(source.format, text, source.references)))
    found = find(tx, bare, versions, deleted=deleted)
    return found if found and found.options != OPTIONS_KEPT else None


def find_any(
    tx: Transaction, candidate: Candidate, versions: Sequence[Version], *, deleted: bool = False
) -> Version | None:
    return find(tx, candidate, versions, deleted=deleted) or find_stripped(tx, candidate, versions, deleted=deleted)


def stored_as(state: State, context: str, candidate: Candidate, guid: str) -> list[Content]:
    """The contents that are exactly the candidate. The caller gives its `guid`, which takes a hash of the text."""
    return [c for c in state.find(BY_GUID, guid) if c.context == context and candidate.equals(c)]


def look_up(tx: Transaction, subject: str, proposal: Proposal, *, deleted: bool) -> Version:
    """The version that a proposal is. A bare subject is also tried in other contexts."""
    tx.require("read", subject)
    if found := _look_up(tx, subject, proposal, deleted=deleted):
        return found
    for other in queries.namesakes(tx, subject):
        try:
            if found := _look_up(tx, other, proposal, deleted=deleted):
                return found
        except InvalidSchema:
            # Its references need not exist in that context.
            continue
    raise queries.missing(tx, subject, SchemaNotFound(), deleted=deleted)


def _candidate(
    proposal: Proposal, source: Source, printed: analysis.Printed, references: tuple[Reference, ...]
) -> Candidate:
    text, problem, stripped = printed
    return Candidate(source, text, references, proposal.metadata, proposal.rule_set, problem, proposal.text, stripped)


def _last_source(state: State, subject: str) -> Source | None:
    versions = state.subjects.get(subject)
    try:
        return source_of(state, state.content(versions[-1])) if versions else None
    except InvalidSchema:
        # An import can leave a reference dangling.
        return None


def _shortlist(tx: Transaction, candidate: Candidate, versions: Sequence[Version], *, deleted: bool) -> list[Version]:
    """The few versions of a long history that `find` could choose."""
    state, subject = tx.state, versions[0].subject
    ids = {content.id for content in stored_as(state, names.context_of(subject), candidate, candidate.guid)}
    if ids and (exact := [v for v in versions if v.id in ids and (deleted or not v.deleted)]):
        return exact
    known, digests = _histories.get(subject) or ((), [])
    if len(known) > len(versions) or not all(map(is_, known, versions)):
        known, digests = (), []
    if added := versions[len(known) :]:
        digests = digests + analysis.version_identities(tx, added, lambda each: source_of(state, state.content(each)))
        _histories.put(subject, (tuple(versions), digests), len(versions))
    (own,) = analysis.identities(tx, [candidate.source])
    return list(compress(versions, map(own.__eq__, digests)))


def _look_up(tx: Transaction, subject: str, proposal: Proposal, *, deleted: bool) -> Version | None:
    if proposal.is_blank:
        return None
    config, versions = config_for(tx.state, subject), queries.versions_of(tx, subject)
    candidate = prepared(tx, subject, proposal, normalize=proposal.normalize or bool(config.normalize), deleted=True)
    if found := find_any(tx, candidate, versions, deleted=deleted):
        return found
    latest = queries.pick(versions, LATEST)
    merged = with_contracts(proposal, config, tx.state.content(latest)) if latest else proposal
    if merged == proposal:
        return None
    candidate = replace(candidate, metadata=merged.metadata, rule_set=merged.rule_set)
    return find_any(tx, candidate, versions, deleted=deleted)


def _same_apart_from_text(candidate: Candidate, content: Content, number: int) -> bool:
    if content.format != candidate.source.format or content.rule_set != candidate.rule_set:
        return False
    # A schema with no references may be a stored one with its references written in.
    if candidate.references and candidate.references != content.references:
        return False
    if candidate.metadata == content.metadata:
        return True
    own = contracts.property_of(candidate.metadata, contracts.VERSION_PROPERTY)
    stored = contracts.property_of(content.metadata, contracts.VERSION_PROPERTY)
    only_one_has_it = stored is not None if own is None else stored is None and own == str(number)
    return only_one_has_it and contracts.without_version(candidate.metadata) == contracts.without_version(
        content.metadata
    )
