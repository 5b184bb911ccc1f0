"""Which versions a topic holds, and how sure that is. Verdicts, guards and pages all ask here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from schemary.model import names
from schemary.model.topics import PARTS
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import associations
from schemary.registry.usage import spans
from schemary.registry.usage.rows import BY_CONTENT, FETCHERS, Partition, Span, TopicUsage, Written
from schemary.runtime.wording import counted

FRESH_MILLISECONDS = 1_800_000
"""Retention may take a record at any time, so an older look at a partition proves nothing."""
STALE = f"was last looked at over {FRESH_MILLISECONDS // 60_000} minutes ago"

_TOPIC_SUFFIXES = tuple(f"-{part}" for part in PARTS)


class Holding(NamedTuple):
    """The records of one schema in one topic."""

    usage: TopicUsage
    written: Written
    records: int
    estimated: bool
    partition: int
    offset: int
    """Where one of them was seen."""
    doubt: str
    """Why that record may not be there to be read. Empty if it is certain."""

    @property
    def amount(self) -> str:
        return ("about " if self.estimated else "") + counted(self.records, "record")


def in_topic(usage: TopicUsage, now: int, positions: Mapping[int, int] | None = None) -> list[Holding]:
    """With `positions`, only from those offsets on. A partition that has none counts whole."""
    found = by_schema(usage, positions or {})
    return [holding_of(usage, written, found[written], now) for written in sorted(found)]


def by_schema(usage: TopicUsage, positions: Mapping[int, int]) -> dict[Written, list[tuple[int, Span]]]:
    """Each span with its partition, in the order of those."""
    found: defaultdict[Written, list[tuple[int, Span]]] = defaultdict(list)
    for number, partition in sorted(usage.partitions.items()):
        for span in spans.since(partition.spans, positions[number]) if number in positions else partition.spans:
            found[span.written].append((number, span))
    return found


def topics_of(state: State, subject: str) -> list[TopicUsage]:
    """The topics that hold a schema ID of the subject, unless it is plainly another's. Checks no permission."""
    found = {row.key: row for v in state.subjects.get(subject, ()) for row in state.find(BY_CONTENT, v.content_key)}
    return [row for _, row in sorted(found.items()) if not _has_another(state, row.topic, subject)]


def of_subject(tx: Transaction, subject: str, *, group: str | None = None) -> Iterator[tuple[Version, Holding]]:
    """Soft-deleted versions too. With `group`, only what it has yet to read. Ask `may_see` before naming a topic."""
    for usage in topics_of(tx.state, subject):
        for holding in in_topic(usage, tx.now, usage.groups.get(group) if group else None):
            versions, sure = versions_meant(tx.state, usage.topic, holding.written)
            if own := [version for version in versions if version.subject == subject]:
                doubt = holding.doubt or ("" if sure else "the topic may not belong to this subject")
                yield max(own, key=lambda version: version.number), holding._replace(doubt=doubt)


def versions_meant(state: State, topic: str, written: Written) -> tuple[list[Version], bool]:
    """Subjects share the ID of equal schemas, so names tell which a record belongs to. True if they do tell."""
    holders = state.holders(written.content_key)
    if own := [version for version in holders if is_own(state, version.subject, topic, written.part)]:
        return own, True
    unclaimed = [version for version in holders if not version.subject.endswith(_TOPIC_SUFFIXES)]
    by_topic_and_record = [version for version in unclaimed if bare(version.subject).startswith(f"{topic}-")]
    by_record = [version for version in unclaimed if "-" not in bare(version.subject)]
    # A plain binary key, such as a long, can look like the start of a framed one.
    if written.part == "value" and (named := by_topic_and_record or by_record):
        return named, len({version.subject for version in named}) == 1
    return unclaimed or list(holders), False


def is_stale(partition: Partition, now: int) -> bool:
    return partition.checked_at + FRESH_MILLISECONDS < now


def may_see(tx: Transaction, usage: TopicUsage) -> bool:
    """As for a topic's settings, grants on the subject `<topic>-value` stand for grants on the topic."""
    return tx.may("describe", stand_in(usage.topic, usage.context))


def stand_in(topic: str, context: str) -> str:
    return names.qualify(context, f"{topic}-value")


def fetchers(state: State, content_key: str) -> dict[str, int]:
    """When each principal last fetched the schema by ID. Checks no permission."""
    return {row.principal: row.fetched[content_key] for row in state.find(FETCHERS, content_key)}


def _has_another(state: State, topic: str, subject: str) -> bool:
    """A key's schema can be that of thousands of topics, each with a subject of its own."""
    part = subject.rpartition("-")[2]
    if part not in PARTS or is_own(state, subject, topic, part):
        return False
    return names.qualify(names.context_of(subject), f"{topic}-{part}") in state.subjects


def is_own(state: State, subject: str, topic: str, part: str) -> bool:
    if bare(subject) == f"{topic}-{part}":
        return True
    rows = state.find(associations.BY_SUBJECT, subject)
    return any((row.resource_name, row.association_type) == (topic, part) for row in rows)


def bare(subject: str) -> str:
    """Without its context, or Apicurio's group."""
    return subject.rpartition(":")[2]


def holding_of(usage: TopicUsage, written: Written, placed: list[tuple[int, Span]], now: int) -> Holding:
    certain = (each for each in placed if not _doubt(usage, usage.partitions[each[0]], each[1], now))
    number, seen = next(certain, placed[0])
    records, estimated = sum(span.records for _, span in placed), any(span.estimated for _, span in placed)
    doubt = _doubt(usage, usage.partitions[number], seen, now)
    return Holding(usage, written, records, estimated, number, seen.last, doubt)


def _doubt(usage: TopicUsage, partition: Partition, span: Span, now: int) -> str:
    if usage.compacted:
        return "the topic is compacted"
    if usage.compacted is None:
        return "it is not known whether the topic is compacted"
    if span.transactional:
        return "their transactions may have been aborted"
    if is_stale(partition, now):
        return f"the topic {STALE}"
    return ""
