"""What a new version would do to a subject's consumers and to its stored records, and the words for it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from schemary.api.confluent import SchemaRequest
from schemary.api.usage import Count, PartitionNumber
from schemary.formats.findings import Finding
from schemary.model.topics import Part
from schemary.runtime.wording import counted

DEFAULT_SAMPLE = 10_000
MAX_SAMPLE = 1_000_000
MAX_TOPICS = 100

Extent = Literal["sample", "all", "none"]
Fate = Literal["unreadable", "misread", "malformed"]
Outcome = Literal["safe", "breaks", "incomplete", "refused"]


class Stretch(Struct, array_like=True):
    """Offsets of a partition that are still to be read."""

    partition: PartitionNumber
    start: Count
    stop: Count
    most: Count | None = None
    """For a sample: how many of its first records."""


class StoredRecord(Struct, rename="camel"):
    fate: Fate
    partition: int
    offset: int
    version: int | None = None
    """The subject's version that wrote it."""
    reason: str | None = None
    record: Any = None
    """With tagged fields masked. Null if it is not shown."""

    @property
    def place(self) -> str:
        written = f", written with version {self.version}" if self.version else ""
        return f"partition {self.partition}, offset {self.offset}{written}"


class TopicImpact(Struct, rename="camel"):
    """Of the keys, or the values, of one topic on one cluster."""

    topic: str
    part: Part
    connection: str | None = None
    cluster: str | None = None
    offsets: Count = 0
    """From the topic's start to its end, which is the most records that it can hold."""
    sampled: bool = False
    """Whether a sample has left records out."""
    read: Count = 0
    """Nulls too, which any schema reads."""
    nulls: Count = 0
    unreadable: Count = 0
    """Those that a deserializer with the new schema rejects."""
    malformed: Count = 0
    """Those of `unreadable` that have no known schema, or do not fit their own."""
    misread: Count = 0
    """Those that are read, but with a value lost or changed, or not by every library."""
    unchecked: Count = 0
    """Those that could not be judged."""
    why_unchecked: str | None = None
    others: Count = 0
    """Those of other subjects, which are not counted as read."""
    examples: Annotated[list[StoredRecord], Meta(max_length=3)] = []
    """One for each fate."""
    groups: list[str] | None = None
    """The consumer groups that have a position in it. Null if that is not known."""
    problem: str | None = None
    """Why the reading did not get to its end."""
    remaining: Annotated[list[Stretch], Meta(max_length=100_000)] = []

    @property
    def broken(self) -> int:
        """By the new schema's own doing."""
        return self.unreadable - self.malformed + self.misread

    @property
    def is_unreachable(self) -> bool:
        """Whether its connection did not get as far as a cluster."""
        return self.connection is not None and self.cluster is None

    @property
    def title(self) -> str:
        where = f" on connection {self.connection}" if self.connection else ""
        return f"{'Keys of topic' if self.part == 'key' else 'Topic'} {self.topic}{where}"

    @property
    def extent(self) -> str:
        """How much of the topic was read."""
        records = counted(self.read, "record")
        if self.problem or self.remaining:
            text = f"only {records} read" if self.read else "no record read"
        elif self.sampled:
            text = f"a sample of {records} read, from {self.offsets:,} offsets"
        else:
            text = f"all {records} read" if self.read > 1 else "its only record read" if self.read else "no records"
        return text + (f", leaving out {self.others:,} of other subjects" if self.others else "")

    def gaps(self) -> list[str]:
        """Why the counts are not whole."""
        gaps = [self.problem] if self.problem else []
        if self.unchecked:
            gaps.append(f"{counted(self.unchecked, 'record')} could not be checked, since {self.why_unchecked}.")
        if self.malformed == self.read - self.nulls > 0:
            gaps.append("No record fits a schema of this registry. Its producers may use another one.")
        if self.sampled and not (self.read or self.problem or self.remaining):
            gaps.append("The sample met no record of this subject. Read all records, or scan the topic first.")
        return gaps

    def counts(self) -> list[tuple[str, StoredRecord]]:
        """For each fate that some records have, a sentence and one of them."""
        sentences = {
            "unreadable": f"{counted(self.unreadable - self.malformed, 'record')} cannot be read with the new schema.",
            "misread": f"{counted(self.misread, 'record')} would be misread.",
            "malformed": f"{counted(self.malformed, 'malformed record')} cannot be read, with or without this change.",
        }
        return [(text, each) for fate, text in sentences.items() for each in self.examples if each.fate == fate]


class ImpactRequest(SchemaRequest, forbid_unknown_fields=True):
    records: Extent = "sample"
    sample_size: Annotated[int, Meta(ge=1, le=MAX_SAMPLE)] = DEFAULT_SAMPLE
    """About how many records of each topic."""
    topic: str | None = None
    connection: str | None = None
    show_records: bool = True
    """Without it, an example has only its place."""
    resume: Annotated[list[TopicImpact], Meta(max_length=10 * MAX_TOPICS)] = []
    """The `topics` of a reply that had `more`."""


class ConsumerImpact(Struct, rename="camel"):
    name: str
    owner: str | None
    group: str | None
    binding: bool
    findings: list[Finding]
    warnings: list[Finding]

    @property
    def title(self) -> str:
        notes = [*([f"owner: {self.owner}"] if self.owner else []), *([] if self.binding else ["unconfirmed"])]
        return self.name + (f" ({', '.join(notes)})" if notes else "")


class Impact(Struct, rename="camel"):
    subject: str
    outcome: Outcome
    summary: str
    compatible: bool
    """Whether the registry would take the schema."""
    level: str
    findings: list[Finding]
    warnings: list[Finding]
    """These two leave out what is about consumers."""
    breaking: list[ConsumerImpact]
    safe: list[ConsumerImpact]
    unknown_groups: list[str]
    unknown_principals: list[str]
    """Those that read a topic, or fetch a version, and have declared no schema."""
    records: Extent
    """What was asked for. Each topic says what was read."""
    topics: list[TopicImpact]
    problems: list[str]
    """Why records that may be there were not read, apart from each topic's own `problem`."""
    more: bool
    """Whether time ran out. Send `topics` back as `resume` to go on."""

    def concluded(self) -> "Impact":
        """With the `outcome`, `summary` and `more` that follow from the rest."""
        self.more = any(each.remaining for each in self.topics)
        is_whole = not (self.more or self.problems or any(each.gaps() for each in self.topics))
        broken, names = sum(each.broken for each in self.topics), {each.name for each in self.breaking}
        is_sample = any(each.sampled for each in self.topics)
        if broken or names:
            least = "at least " if is_sample or not is_whole else ""
            victims = [counted(len(names), "consumer")] if names else []
            victims += [least + counted(broken, "stored record")] if broken else []
            self.outcome, self.summary = "breaks", f"This change breaks {' and '.join(victims)}."
        elif not is_whole:
            self.outcome = "incomplete"
            self.summary = "No declared consumer breaks, but the stored records could not all be checked."
        else:
            self.outcome, self.summary = "safe" if self.compatible else "refused", self._harmless(is_sample)
        return self

    def _harmless(self, is_sample: bool) -> str:
        read = sum(each.read for each in self.topics)
        malformed = sum(each.malformed for each in self.topics)
        if self.records == "none":
            records = "no record was read"
        elif not read:
            records = f"no records {'of it ' if any(each.others for each in self.topics) else ''}are stored"
        elif read == 1:
            records = f"no {'sampled' if is_sample else 'stored'} record"
        else:
            records = f"none of the {counted(read, 'record')} {'sampled' if is_sample else 'stored'}"
        found = f"breaks no declared consumer, and {records}"
        if malformed:
            found += f" ({malformed:,} cannot be read as it is)"
        return f"This change {found}." if self.compatible else f"The registry would refuse this change, but it {found}."
