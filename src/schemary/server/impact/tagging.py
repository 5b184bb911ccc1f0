"""Every schema whose tags bear on a record. A field that has been tagged since it was written is no less secret."""

from collections.abc import Iterator

from schemary.api.usage import Label
from schemary.contracts.masking import as_referenced
from schemary.formats.source import Source
from schemary.model import names
from schemary.model.contracts import Metadata, merged_metadata
from schemary.records.impact.judging import Writer
from schemary.records.impact.showing import Tagged
from schemary.registry.consumers.impact import Assessment
from schemary.registry.engine.schema_rows import Content, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.inheritance import config_for
from schemary.registry.subjects.queries import BY_NAME
from schemary.registry.subjects.references import reached_versions, source_of
from schemary.registry.usage import holdings, labels


def tagged_for(tx: Transaction, new: Assessment, topic: str, label: Label, writer: Writer) -> list[Tagged]:
    """Tags only hide, so those of subjects that the caller may not read count too."""
    state, subject = tx.state, new.impact.subject
    meant = _versions_meant(state, topic, names.context_of(subject), label)
    since = {each.subject: each.number for each in meant} | {subject: writer.version or 0}
    found = [(writer.source, writer.metadata), (new.source, new.proposal.metadata)]
    found += [(writer.source, _configured(state, each)) for each in since]
    contents = [content for name, number in since.items() for content in _tagging(state, name, number)]
    found += [(source_of(state, content), content.metadata) for content in contents]
    referrers = [(each.context, each.references) for each in contents]
    referrers.append((names.context_of(subject), new.proposal.references))
    for place in dict.fromkeys(each for referrer in referrers for each in reached_versions(state, *referrer)):
        found += _by_reference(state, writer.source, *place)
    return list(
        {(source.key, repr(metadata and metadata.tags)): (source, metadata) for source, metadata in found}.values()
    )


def _versions_meant(state: State, topic: str, context: str, label: Label) -> list[Version]:
    """Whichever subject was asked about. The topic's subject may have the same ID in another context."""
    if (written := labels.resolve(state, topic, context, label)) is None:
        return []
    name = f"{topic}-{label.part}"
    namesakes = (*state.subjects.get(name, ()), *state.find(BY_NAME, name))
    meant = [*holdings.versions_meant(state, topic, written)[0], *(each for each in namesakes if each.id == written.id)]
    return sorted(meant, key=lambda each: each.number)


def _configured(state: State, subject: str) -> Metadata | None:
    config = config_for(state, subject)
    return merged_metadata(config.default_metadata, None, config.override_metadata)


def _tagging(state: State, subject: str, number: int) -> list[Content]:
    """The versions from this one on that may have tags."""
    contents = (state.content(each) for each in state.subjects.get(subject, ()) if each.number >= number)
    return [
        each for each in contents if each.references or "tags" in each.text or (each.metadata and each.metadata.tags)
    ]


def _by_reference(state: State, source: Source, subject: str, number: int) -> Iterator[Tagged]:
    """The record's schema, under the tags of a referenced version and of each later one."""
    pinned = [
        source_of(state, state.content(each)) for each in state.subjects.get(subject, ()) if each.number == number
    ]
    yield source, as_referenced(_configured(state, subject), source.format)
    for content in _tagging(state, subject, number):
        for old in pinned:
            yield _replaced(source, old, source_of(state, content), {}), as_referenced(content.metadata, source.format)


def _replaced(source: Source, old: Source, new: Source, done: dict[bytes, Source]) -> Source:
    """With `new` wherever it refers to `old`, however indirectly."""
    if old.key == new.key:
        return source
    if source.key not in done:
        references = {
            name: new if each.key == old.key else _replaced(each, old, new, done)
            for name, each in source.references.items()
        }
        done[source.key] = source if references == source.references else Source(source.format, source.text, references)
    return done[source.key]
