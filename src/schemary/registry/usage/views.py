"""Usage as it is shown. Whatever is returned, the caller may see."""

from schemary.api.usage import (
    Fetch,
    GroupPosition,
    HeldSchema,
    OffsetRange,
    Period,
    SubjectUsage,
    TopicHoldings,
    TopicSummary,
    TopicWriter,
)
from schemary.model import names
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import queries
from schemary.registry.usage import history, holdings
from schemary.registry.usage.rows import BY_TOPIC, UNKNOWN, Span, TopicUsage, Written


def listed(tx: Transaction) -> list[TopicSummary]:
    rows = (row for row in tx.state.rows(TopicUsage).values() if row.partitions and holdings.may_see(tx, row))
    found = [TopicSummary(row.topic, row.cluster, sorted({w.id for w in row.held()}), row.updated_at) for row in rows]
    return sorted(found, key=lambda summary: (summary.topic, summary.cluster))


def of_topic(tx: Transaction, topic: str, cluster: str | None) -> list[TopicHoldings]:
    """One for each cluster that has a topic of this name."""
    rows = [row for row in tx.state.find(BY_TOPIC, topic) if row.partitions and holdings.may_see(tx, row)]
    if not rows:
        tx.require("describe", holdings.stand_in(topic, names.DEFAULT_CONTEXT))
    return [_shown(tx, row) for row in sorted(rows, key=lambda row: row.cluster) if cluster in (None, row.cluster)]


def of_subject(tx: Transaction, subject: str) -> SubjectUsage:
    versions = queries.history(tx, subject, deleted=True)
    rows = {holding.usage.key: holding.usage for _, holding in holdings.of_subject(tx, subject)}
    fetches = [
        Fetch(principal, version.number, version.id, at)
        for version in versions
        for principal, at in sorted(holdings.fetchers(tx.state, version.content_key).items())
    ]
    return SubjectUsage(subject, [_shown(tx, row) for row in rows.values() if holdings.may_see(tx, row)], fetches)


def _shown(tx: Transaction, usage: TopicUsage) -> TopicHoldings:
    periods = [
        Period(
            bucket.start,
            history.hours_in(bucket.start, usage.updated_at),
            bucket.written.part,
            bucket.written.context,
            bucket.written.id or None,
            history.records_in(bucket),
        )
        for bucket in usage.history
    ]
    return TopicHoldings(
        usage.topic,
        usage.cluster,
        usage.compacted,
        usage.updated_at,
        sum(max(each.end - max(each.start, each.scanned_to), 0) for each in usage.partitions.values()),
        [_schema(tx, usage, *each) for each in sorted(holdings.by_schema(usage, {}).items())],
        periods,
        [_group(usage, name, offsets) for name, offsets in usage.groups.items()],
        usage.groups_at or None,
    )


def _schema(tx: Transaction, usage: TopicUsage, written: Written, placed: list[tuple[int, Span]]) -> HeldSchema:
    holding = holdings.holding_of(usage, written, placed, tx.now)
    versions, _ = holdings.versions_meant(tx.state, usage.topic, written)
    ranges: dict[int, OffsetRange] = {}
    for number, span in placed:
        if known := ranges.get(number):
            known.first, known.last = min(known.first, span.first), max(known.last, span.last)
            known.records += span.records
        else:
            ranges[number] = OffsetRange(number, span.first, span.last, span.records)
    return HeldSchema(
        written.part,
        written.context,
        written.id or None,
        sorted((version.subject, version.number) for version in versions if tx.may("describe", version.subject)),
        holding.records,
        holding.estimated,
        holding.partition,
        holding.offset,
        holding.doubt or None,
        list(ranges.values()),
        [TopicWriter(w.client, w.principal or None, w.last_seen) for w in usage.writers if w.written == written],
    )


def _group(usage: TopicUsage, name: str, offsets: dict[int, int]) -> GroupPosition:
    partitions = [(each, max(each.start, offsets.get(number, 0))) for number, each in usage.partitions.items()]
    ahead = {span.written.id for partition, at in partitions for span in partition.spans if span.last >= at}
    lag = sum(max(partition.end - at, 0) for partition, at in partitions)
    return GroupPosition(name, offsets, lag, sorted(ahead - {UNKNOWN}))
