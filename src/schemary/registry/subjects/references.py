"""References between schemas, followed in both directions."""

from collections.abc import Iterable, Iterator, Sequence

from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.source import Source
from schemary.model import names
from schemary.model.contracts import Reference, require_few
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.schema_rows import Content, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.queries import pick
from schemary.runtime.cache import IDLE_SECONDS, SizedCache

BY_TARGET = Index(Content, lambda row: row.references and {target(row.context, each) for each in row.references})

# By the row's identity, which is safe because the entry keeps the row alive.
_sources: SizedCache[int, tuple[Content, Source]] = SizedCache(50_000, seconds=IDLE_SECONDS)


def target(context: str, reference: Reference) -> tuple[str, int]:
    """The subject and version meant. An unqualified subject is in the referrer's context."""
    return names.within(context, reference.subject), reference.version


def pinned(tx: Transaction, context: str, references: Sequence[Reference], *, deleted: bool) -> tuple[Reference, ...]:
    """The references with `latest` made a number, once each is known to exist and to be readable by the caller."""
    require_few("references", len(references))
    result = []
    for reference in references:
        tx.require("read", target(context, reference)[0])
        found = _followed(tx.state, context, reference, deleted=deleted)
        result.append(Reference(reference.name, reference.subject, found.number))
    return tuple(result)


def source_with(
    state: State, context: str, format: str, text: str, references: Sequence[Reference], depth: int = 0
) -> Source:
    if depth > MAX_REFERENCE_DEPTH:
        raise InvalidSchema(f"references are nested more than {MAX_REFERENCE_DEPTH} deep")
    resolved: dict[str, Source] = {}
    for reference in references:
        content = state.content(_followed(state, context, reference, deleted=True))
        resolved.setdefault(reference.name, source_of(state, content, depth + 1))
    return Source(format, text, resolved)


def source_of(state: State, content: Content, depth: int = 0) -> Source:
    if entry := _sources.get(id(content)):
        return entry[1]
    source = source_with(state, content.context, content.format, content.text, content.references, depth)
    return _sources.put(id(content), (content, source), 1)[1]


def reached(state: State, context: str, references: Iterable[Reference]) -> Iterator[str]:
    """The subjects that these references lead to, however indirectly."""
    return (subject for subject, _ in reached_versions(state, context, references))


def reached_versions(state: State, context: str, references: Iterable[Reference]) -> Iterator[tuple[str, int]]:
    seen, waiting = set(), [target(context, reference) for reference in references]
    while waiting:
        subject, number = place = waiting.pop()
        if place not in seen:
            seen.add(place)
            yield place
            if found := pick(state.subjects.get(subject, ()), number, deleted=True):
                content = state.content(found)
                waiting += [target(content.context, reference) for reference in content.references]


def require_readable(tx: Transaction, content: Content) -> None:
    """For a reply that writes in what a schema refers to."""
    if not tx.caller.unrestricted:
        for subject in reached(tx.state, content.context, content.references):
            tx.require("read", subject)


def referrers(state: State, version: Version, *, deleted: bool) -> list[Version]:
    """The versions whose schemas refer to this one. Checks no permission."""
    contents = state.find(BY_TARGET, (version.subject, version.number))
    return [v for content in contents for v in state.holders(content.key) if deleted or not v.deleted]


def visible_referrers(tx: Transaction, version: Version, *, deleted: bool) -> list[Version]:
    return [v for v in referrers(tx.state, version, deleted=deleted) if tx.may("describe", v.subject)]


def _followed(state: State, context: str, reference: Reference, *, deleted: bool) -> Version:
    subject, number = target(context, reference)
    if found := pick(state.subjects.get(subject, ()), number, deleted=deleted):
        return found
    raise InvalidSchema(
        f"reference {reference.name!r} needs version {number} of subject '{subject}', which is not found"
    )
