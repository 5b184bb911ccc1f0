"""Whether a reader can be deployed: it has to read each version that its group has yet to meet."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

from schemary.api.consumers import ReaderRequest, ReaderVerdict
from schemary.registry.consumers import readers
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import queries
from schemary.registry.usage import holdings
from schemary.registry.usage.rows import TopicUsage


class Ahead(NamedTuple):
    versions: list[Version]
    basis: Literal["position", "topic", "all"]
    reason: str


def check(tx: Transaction, subject: str, request: ReaderRequest) -> ReaderVerdict:
    tx.require("read", subject)
    latest, reader = readers.latest_of(tx, subject), readers.prepared(tx, subject, request)
    versions, basis, reason = ahead(tx, subject, reader.group)
    unreadable, comparison = readers.reading(tx, reader, versions)
    places = _places(tx, subject, reader.group, unreadable)
    return ReaderVerdict(
        can_read=not (unreadable or comparison.findings),
        basis=basis,
        reason=" ".join([reason, *places]),
        versions=[version.number for version in versions],
        unreadable=unreadable,
        findings=comparison.findings,
        warnings=comparison.warnings,
        unwritten=readers.unwritten(tx, reader, latest),
    )


def ahead(tx: Transaction, subject: str, group: str | None) -> Ahead:
    """Those that it has yet to read, and each later one, since a producer may begin to write that at any time."""
    live, topics = queries.live(tx.state.subjects[subject]), holdings.topics_of(tx.state, subject)
    if not topics:
        return Ahead(live, "all", "Nothing is known of the records in its topic, so every live version counts.")
    if not all(holdings.may_see(tx, usage) for usage in topics):
        # The verdict would tell how far a group has got in a topic that is hidden from the caller.
        group = None
    unread = {version.number: version for version, _ in holdings.of_subject(tx, subject, group=group)}
    if any(holdings.is_stale(each, tx.now) for usage in topics for each in usage.partitions.values()):
        reason = f"Its topic {holdings.STALE}, so every live version counts. `schemary usage scan` looks again."
        return Ahead(_in_order(unread, live), "all", reason)
    if not all(_is_known(usage, usage.groups.get(group or "", {})) for usage in topics):
        reason = "Some of the records ahead have not been scanned, so every live version counts."
        return Ahead(_in_order(unread, live), "all", reason)
    # With nothing left to read, producers go on with the newest version that they have written.
    held = (version.number for version, _ in holdings.of_subject(tx, subject))
    first = min(unread) if unread else max(held, default=0)
    versions = _in_order(unread, [version for version in live if version.number >= first] or live[-1:])
    if any(group in usage.groups for usage in topics):
        return Ahead(versions, "position", f"The versions from the position of group '{group}' on count.")
    unknown = f"No position of group '{group}' is known" if group else "No group's position is known"
    return Ahead(versions, "topic", f"{unknown}, so the versions from the start of the topic on count.")


def _places(tx: Transaction, subject: str, group: str | None, numbers: Collection[int]) -> Iterator[str]:
    """Where the group will meet these versions, in the topics that the caller may see."""
    for version, held in holdings.of_subject(tx, subject, group=group):
        if version.number in numbers and not held.doubt and holdings.may_see(tx, held.usage):
            yield (
                f"Topic '{held.usage.topic}' has {held.amount} of version {version.number} to read, "
                f"one at partition {held.partition}, offset {held.offset}."
            )


def _is_known(usage: TopicUsage, positions: Mapping[int, int]) -> bool:
    """A scan may be behind, and a gateway tells only of the records that were written since it began to look."""
    for number, partition in usage.partitions.items():
        reported_from = min((span.first for span in partition.reported), default=partition.end)
        if max(positions.get(number, 0), partition.start, partition.scanned_to) < reported_from:
            return False
    return True


def _in_order(unread: Mapping[int, Version], others: list[Version]) -> list[Version]:
    return [version for _, version in sorted({**unread, **{each.number: each for each in others}}.items())]
