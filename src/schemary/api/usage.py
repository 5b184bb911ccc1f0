"""Messages about what Kafka topics hold, who writes it and who reads it. Times are in epoch milliseconds."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from schemary.api.telemetry import Stamp
from schemary.model.names import DEFAULT_CONTEXT
from schemary.model.topics import Part

HOUR = 3_600_000
MAX_PARTITIONS = 10_000
MAX_HOURS = 20_000
MAX_WRITERS = 100
MAX_GROUPS = 200
DEFAULT_BYTES_PER_MINUTE = 64 << 20

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
PartitionNumber = Annotated[int, Meta(ge=0, lt=MAX_PARTITIONS)]
Name = Annotated[str, Meta(max_length=255)]


class Label(NamedTuple):
    """The schema ID on a key or a value, as the record has it."""

    part: Part
    kind: Literal["id", "guid", "globalId", "contentId", "none"]
    value: int | str = 0


class Run(Struct, array_like=True):
    """Records with one label. There is one at each of the two offsets."""

    label: Label
    first: Count
    last: Count
    records: Count
    estimated: bool = False
    transactional: bool = False


class PartitionReport(Struct, rename="camel", omit_defaults=True):
    partition: PartitionNumber
    start: Count | None = None
    """The log start offset."""
    age: Count = 0
    """Milliseconds since Kafka gave `start`."""
    end: Count = 0
    scanned: tuple[Count, Count] | None = None
    """From a scan: the offsets of which `runs` has every record, without the second."""
    runs: Annotated[list[Run], Meta(max_length=1000)] = []


class TopicReport(Struct, rename="camel", omit_defaults=True):
    cluster: Name
    topic: str
    topic_id: Name = ""
    context: str = DEFAULT_CONTEXT
    compacted: bool | None = None
    deleted: bool = False
    """All that was reported before is gone. Any partitions here are those of a new topic of that name."""
    again: bool = False
    """A scan has begun at the topic's start."""
    partitions: Annotated[list[PartitionReport], Meta(max_length=MAX_PARTITIONS)] = []
    hours: Annotated[list[tuple[Count, Label, Count]], Meta(max_length=MAX_HOURS)] = []
    """When the hour began, and how many records were written in it."""
    writers: Annotated[list[tuple[Label, Name, Name]], Meta(max_length=MAX_WRITERS)] = []
    """With the client ID and the principal."""
    groups: Annotated[dict[Name, dict[PartitionNumber, Count]], Meta(max_length=MAX_GROUPS)] | None = None
    """Committed offsets, if they were read."""


class UsageReport(Struct, rename="camel", omit_defaults=True):
    stamp: Stamp
    topics: Annotated[list[TopicReport], Meta(max_length=20)]
    at_once: bool = False
    """Someone is waiting for it, or the reporter is stopping, so it is not put off."""


class Progress(Struct, rename="camel", omit_defaults=True):
    """Where the next scan of a topic goes on."""

    topic_id: str = ""
    scanned_to: dict[int, int] = {}
    began_at: int = 0
    settings: dict[str, str] = {}
    """The topic's, which say how its records carry their IDs."""
    context: str = DEFAULT_CONTEXT
    """In which the last scan looked them up."""


class OffsetRange(Struct):
    partition: int
    first: int
    last: int
    """A record of the schema was seen here. Those before it may be of other schemas too."""
    records: int


class TopicWriter(Struct, rename="camel"):
    client_id: str
    principal: str | None
    last_seen: int


class HeldSchema(Struct, rename="camel"):
    part: Part
    context: str
    id: int | None
    """Null for values that carry no ID, or one that the registry does not have."""
    versions: list[tuple[str, int]]
    """The subjects that the records belong to, each with its version."""
    records: int
    estimated: bool
    partition: int
    offset: int
    doubt: str | None
    """Why the record at that offset may not be there. Null if it is certain."""
    ranges: list[OffsetRange]
    writers: list[TopicWriter]


class Period(Struct):
    """How many records of a schema were written in an hour, or in a day."""

    start: int
    hours: int
    part: Part
    context: str
    id: int | None
    records: int


class GroupPosition(Struct):
    group: str
    offsets: dict[int, int]
    lag: int
    ahead: list[int]
    """The schema IDs that it has yet to read."""


class TopicSummary(Struct, rename="camel"):
    topic: str
    cluster: str
    ids: list[int]
    updated_at: int


class TopicHoldings(Struct, rename="camel"):
    topic: str
    cluster: str
    compacted: bool | None
    updated_at: int
    unscanned: int
    """How many offsets no scan has read. Of those, only what passed a gateway is known."""
    schemas: list[HeldSchema]
    history: list[Period]
    groups: list[GroupPosition]
    groups_at: int | None


class Fetch(Struct, rename="camel"):
    principal: str
    version: int
    id: int
    last_fetched: int


class SubjectUsage(Struct):
    subject: str
    topics: list[TopicHoldings]
    fetches: list[Fetch]


class NewWatch(Struct, rename="camel", forbid_unknown_fields=True):
    bytes_per_minute: Annotated[int, Meta(ge=1024, le=2**40)] = DEFAULT_BYTES_PER_MINUTE
    context: str = DEFAULT_CONTEXT


class WatchedTopic(Struct, rename="camel"):
    connection: str
    topic: str
    bytes_per_minute: int
    context: str
    problem: str
    """Why the last round failed. Empty if it did not."""
