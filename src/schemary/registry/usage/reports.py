"""Taking in what gateways and scans report. Not audited: this is telemetry. The caller checks the permission.

A scan is the authority on the offsets that it has read, and gateways on those after them, so nothing counts twice.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial

from msgspec.structs import replace

from schemary.api.telemetry import Receipt, Stamp
from schemary.api.topics import check_topic_name
from schemary.api.usage import MAX_WRITERS, Label, PartitionReport, Progress, TopicReport, UsageReport
from schemary.model import names
from schemary.model.errors import Invalid
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.topics.settings import Topic
from schemary.registry.usage import history, holdings, spans
from schemary.registry.usage.labels import resolve
from schemary.registry.usage.rows import BY_TOPIC, UNKNOWN, Partition, Span, TopicUsage, Writer, Written, usage_key

MAX_TOPICS = 20_000
_SPANS_PER_TOPIC, _SPANS_PER_SCHEMA, _SCHEMAS_PER_PARTITION = 1000, 8, 100
_POSITIONS_PER_TOPIC = 10_000
_PARTITIONS_AT_ONCE = 300
_CONFIRM_MILLISECONDS = holdings.FRESH_MILLISECONDS // 2
"""A look that found no change is written this seldom."""
_LATE_MILLISECONDS = 300_000
"""How long a gateway may go on reporting a topic that was deleted."""

Resolve = Callable[[Label], Written | None]


class ScanOvertaken(Conflict):
    """Another scan has reported the same offsets first."""


def record(tx: Transaction, report: UsageReport) -> Receipt:
    _refuse_repeats(report)
    taken = [_take(tx, topic, report.stamp, at_once=report.at_once) for topic in report.topics]
    return Receipt([index for index, is_taken in enumerate(taken) if not is_taken])


def parts(report: UsageReport) -> list[UsageReport]:
    """Its topics in order, in reports that are each quick to take in. Most reports are one part."""
    _refuse_repeats(report)
    result, room = [replace(report, topics=[])], _PARTITIONS_AT_ONCE
    for topic in report.topics:
        if len(topic.partitions) > room and result[-1].topics:
            result.append(replace(report, topics=[]))
            room = _PARTITIONS_AT_ONCE
        result[-1].topics.append(topic)
        room -= len(topic.partitions)
    return result


def progress(state: State, cluster: str, topic: str) -> Progress:
    usage = state.get(TopicUsage, usage_key(cluster, topic)) or TopicUsage(cluster, topic)
    scanned_to = {number: partition.scanned_to for number, partition in usage.partitions.items()}
    settings = row.settings if (row := state.get(Topic, topic)) else {}
    return Progress(usage.topic_id, scanned_to, usage.scan_began_at, settings, usage.scan_context)


def topics_on(state: State, cluster: str) -> list[str]:
    return sorted(row.topic for row in state.rows(TopicUsage).values() if row.cluster == cluster and row.partitions)


def forget(tx: Transaction, topic: str, cluster: str | None) -> None:
    """It lifts refusals, so it takes the grant that forcing them would."""
    rows = [row for row in tx.state.find(BY_TOPIC, topic) if cluster in (None, row.cluster)]
    for context in {row.context for row in rows} or {names.DEFAULT_CONTEXT}:
        tx.require("alter_configs", holdings.stand_in(topic, context))
    for row in rows:
        tx.erase(row)
        ids = sorted({written.id for written in row.held()})
        tx.audit("usage.forget", target=f"topic {topic}", before={"cluster": row.cluster, "ids": ids})


def _refuse_repeats(report: UsageReport) -> None:
    if len({(topic.cluster, topic.topic) for topic in report.topics}) < len(report.topics):
        raise Invalid("A report of usage names a topic twice")


def _take(tx: Transaction, report: TopicReport, stamp: Stamp, *, at_once: bool) -> bool:
    """False if it has to be sent again later."""
    now, blank = tx.now, TopicUsage(report.cluster, check_topic_name(report.topic))
    old = tx.state.get(TopicUsage, blank.key) or blank
    if old.pace.has_taken(stamp) or _is_outdated(old, report, now):
        return True
    new = _merged(tx.state, old, report, now)
    if old is blank and not (_is_scan(report) or new.held()):
        return True
    if old is blank and len(tx.state.rows(TopicUsage)) >= MAX_TOPICS:
        if _is_scan(report):
            raise Conflict(f"Usage is kept for {MAX_TOPICS:,} topics, which is the limit")
        return True
    is_due = any(
        old.partitions.get(number, Partition()).checked_at + _CONFIRM_MILLISECONDS < partition.checked_at
        for number, partition in new.partitions.items()
    )
    if not (is_due or at_once) and _facts(new) == _facts(old):
        return True
    # A schema that has gone must not go on refusing versions. It can go only as often as it came.
    if not (at_once or old.held() - new.held() or old.pace.allows(now, urgent=is_due or _news(new) != _news(old))):
        return False
    tx.put(replace(new, updated_at=now, pace=old.pace.after_write(now, stamp)))
    return True


def _is_scan(report: TopicReport) -> bool:
    return any(partition.scanned for partition in report.partitions)


def _is_outdated(old: TopicUsage, report: TopicReport, now: int) -> bool:
    """Whether it is about an earlier topic of that name."""
    if report.deleted and not report.partitions:
        return bool(report.topic_id and old.topic_id) and report.topic_id != old.topic_id
    if not report.topic_id or report.topic_id != old.former_topic_id or _is_scan(report):
        return False
    return bool(old.topic_id) or now < old.updated_at + _LATE_MILLISECONDS


def _facts(usage: TopicUsage) -> object:
    """All but when it was found out."""
    partitions = {number: replace(partition, checked_at=0) for number, partition in usage.partitions.items()}
    return replace(usage, partitions=partitions, groups_at=bool(usage.groups_at))


def _news(usage: TopicUsage) -> object:
    """What is worth more than a higher count."""
    places = {(number, span.written) for number, partition in usage.partitions.items() for span in partition.spans}
    writers = {(writer.written, writer.principal) for writer in usage.writers}
    return usage.topic_id, usage.compacted, places, writers, usage.groups.keys()


def _merged(state: State, old: TopicUsage, report: TopicReport, now: int) -> TopicUsage:
    if report.deleted or (old.topic_id and report.topic_id not in ("", old.topic_id)):
        former = old.topic_id or old.former_topic_id
        old = TopicUsage(old.cluster, old.topic, "", former, old.context, updated_at=old.updated_at, pace=old.pace)
        if not report.partitions:
            return old
    context = names.context_named(report.context)
    written: Resolve = cache(partial(resolve, state, report.topic, context))
    partitions = dict(old.partitions)
    if report.again:
        partitions = {number: _unscanned(partition) for number, partition in partitions.items()}
    room = _SPANS_PER_TOPIC // max(len(partitions), len(report.partitions), 1)
    for each in report.partitions:
        partitions[each.partition] = _partition(partitions.get(each.partition, Partition()), each, written, room, now)
    hours = [(hour, found, records) for hour, label, records in report.hours if (found := written(label))]
    seen = [Writer(found, client, user, now) for label, client, user in report.writers if (found := written(label))]
    return replace(
        old,
        topic_id=report.topic_id or old.topic_id,
        former_topic_id="" if report.topic_id == old.former_topic_id else old.former_topic_id,
        # A gateway of another context also looks at this topic's offsets.
        context=context if hours or _is_scan(report) else old.context,
        compacted=old.compacted if report.compacted is None else report.compacted,
        partitions=partitions,
        history=history.added(old.history, hours, now, scanned=_is_scan(report), again=report.again),
        writers=_latest([*old.writers, *seen]),
        groups=old.groups if report.groups is None else _bounded(report.groups),
        groups_at=old.groups_at if report.groups is None else now,
        scan_context=context if _is_scan(report) else old.scan_context,
        scan_began_at=now if report.again else old.scan_began_at,
    )


def _unscanned(partition: Partition) -> Partition:
    """What an earlier scan found stands until the new one gets there."""
    return replace(partition, scanned_to=0, scanned=(), reported=partition.spans)


def _partition(old: Partition, report: PartitionReport, written: Resolve, room: int, now: int) -> Partition:
    found = []
    for run in report.runs:
        if run.last < run.first:
            raise Invalid("In a report of usage, a run ends before it begins")
        if schema := written(run.label):
            found.append(Span(schema, run.first, run.last, run.records, run.estimated, run.transactional))
    start = max(old.start, report.start or 0)
    scanned, reported, scanned_to = [*old.scanned], [*old.reported], old.scanned_to
    if report.scanned:
        if max(report.scanned[0], start) != max(scanned_to, start):
            raise ScanOvertaken("Another scan of this topic has reported these records first")
        scanned, scanned_to = scanned + found, report.scanned[1]
    else:
        reported += found
    kept = {span.written for span in scanned + reported if span.last >= start}
    if len(kept) > _SCHEMAS_PER_PARTITION:
        # The oldest versions are those that a verdict may need.
        kept = set(sorted(kept, key=lambda schema: (schema.id, schema))[:_SCHEMAS_PER_PARTITION])
    most = min(max(room // max(len(kept), 1), 1), _SPANS_PER_SCHEMA)

    def tidy(given: list[Span], offset: int) -> tuple[Span, ...]:
        return (
            spans.joined(spans.since([span for span in given if span.written in kept], offset), most) if given else ()
        )

    return Partition(
        start,
        max(old.end, report.end, start),
        old.checked_at if report.start is None else max(old.checked_at, now - report.age),
        scanned_to,
        tidy(scanned, start),
        tidy(reported, max(start, scanned_to)),
    )


def _latest(writers: Iterable[Writer]) -> tuple[Writer, ...]:
    by_name = {(each.written, each.client, each.principal): each for each in writers}
    # Made-up IDs must not crowd out the writers of real ones.
    ordered = sorted(by_name.values(), key=lambda each: (each.written.id != UNKNOWN, each.last_seen))
    return tuple(ordered[-MAX_WRITERS:])


def _bounded(groups: dict[str, dict[int, int]]) -> dict[str, dict[int, int]]:
    most = _POSITIONS_PER_TOPIC // max([1, *map(len, groups.values())])
    return dict(sorted(groups.items())[:most])
