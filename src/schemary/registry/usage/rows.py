"""The rows of usage. A topic has one for each cluster that it is on, and every list in it is bounded."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from schemary.model.names import DEFAULT_CONTEXT
from schemary.model.topics import Part
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.pace import Pace
from schemary.registry.engine.rows import Row
from schemary.registry.engine.schema_rows import content_key

UNKNOWN = 0
"""In place of a schema ID, for records that carry none, or one that the registry does not have."""


class Written(NamedTuple):
    """Keys or values of one schema."""

    part: Part
    context: str
    id: int

    @property
    def content_key(self) -> str:
        return content_key(self.context, self.id)


class Span(Struct, frozen=True, array_like=True):
    """Records of one schema in a range of offsets, where there may be others too."""

    written: Written
    first: int
    last: int
    """Such a record was really seen at this offset. Retention takes it last, so the span counts until it is gone."""
    records: int
    estimated: bool = False
    transactional: bool = False
    """A gateway saw them in a transaction, and cannot tell whether it was committed."""


class Partition(Struct, frozen=True, array_like=True):
    start: int = 0
    end: int = 0
    checked_at: int = 0
    """When Kafka last gave `start`."""
    scanned_to: int = 0
    """A scan has read every record before this offset. Gateways' reports count only from here on."""
    scanned: tuple[Span, ...] = ()
    reported: tuple[Span, ...] = ()

    @property
    def spans(self) -> tuple[Span, ...]:
        return self.scanned + self.reported


class Bucket(Struct, frozen=True, array_like=True):
    """How many records were written in an hour or a day. Both sources count the same ones, so the higher is right."""

    start: int
    written: Written
    scanned: int
    reported: int


class Writer(Struct, frozen=True, array_like=True):
    written: Written
    client: str
    principal: str
    last_seen: int


class TopicUsage(Row, frozen=True):
    table = "usage"

    cluster: str
    """Kafka's ID for it."""
    topic: str
    topic_id: str = ""
    former_topic_id: str = ""
    """That of a deleted topic of this name, about which a report may still be on its way."""
    context: str = DEFAULT_CONTEXT
    compacted: bool | None = None
    partitions: dict[int, Partition] = {}
    history: tuple[Bucket, ...] = ()
    writers: tuple[Writer, ...] = ()
    groups: dict[str, dict[int, int]] = {}
    """Each consumer group's committed offsets, by partition."""
    groups_at: int = 0
    scan_began_at: int = 0
    """When a scan last began at the topic's start."""
    scan_context: str = DEFAULT_CONTEXT
    updated_at: int = 0
    pace: Pace = Pace()

    @property
    def key(self) -> str:
        return usage_key(self.cluster, self.topic)

    def spans(self) -> Iterator[Span]:
        return (span for partition in self.partitions.values() for span in partition.spans)

    def held(self) -> set[Written]:
        return {span.written for span in self.spans() if span.written.id != UNKNOWN}


def usage_key(cluster: str, topic: str) -> str:
    return f"{topic}/{cluster}"


class Fetcher(Row, frozen=True):
    """The schemas that one principal has lately fetched by ID."""

    table = "fetcher"

    principal: str
    fetched: dict[str, int] = {}
    """When, by content key."""
    pace: Pace = Pace()

    @property
    def key(self) -> str:
        return self.principal


class TopicWatch(Row, frozen=True):
    """A topic that the server keeps scanning."""

    table = "usage-watch"

    connection: str
    topic: str
    bytes_per_minute: int
    context: str = DEFAULT_CONTEXT
    problem: str = ""
    """Why the last round failed."""

    @property
    def key(self) -> str:
        return f"{self.topic}/{self.connection}"


class ScanLease(Row, frozen=True):
    """Which process scans the watched topics."""

    table = "usage-lease"

    holder: str
    until: int

    @property
    def key(self) -> str:
        return ""


BY_TOPIC = Index(TopicUsage, lambda usage: (usage.topic,))
BY_CONTENT = Index(TopicUsage, lambda usage: {written.content_key for written in usage.held()})
FETCHERS = Index(Fetcher, lambda fetcher: fetcher.fetched)
