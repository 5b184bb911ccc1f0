"""What a gateway or a scan has seen of one topic, and has yet to report. Its size does not grow with the records."""

from collections import Counter
from dataclasses import dataclass, field
from time import monotonic

from schemary.api.usage import MAX_HOURS, MAX_PARTITIONS, MAX_WRITERS, Label, PartitionReport, Run, TopicReport

_LABELS = 200
"""For keys, and for values. Bytes that are not framed can look like any number of IDs."""


@dataclass(slots=True)
class Tally:
    topic_id: str = ""
    compacted: bool | None = None
    deleted: bool = False
    again: bool = False
    runs: dict[tuple[int, Label, bool], Run] = field(default_factory=dict)
    starts: dict[int, tuple[int, float]] = field(default_factory=dict)
    """Each partition's log start offset, and when Kafka gave it."""
    ends: dict[int, int] = field(default_factory=dict)
    scanned: dict[int, tuple[int, int]] = field(default_factory=dict)
    hours: Counter[tuple[int, Label]] = field(default_factory=Counter)
    writers: set[tuple[Label, str, str]] = field(default_factory=set)
    groups: dict[str, dict[int, int]] | None = None
    _labels: dict[str, set[Label]] = field(default_factory=lambda: {"key": set(), "value": set()})

    def add(self, partition: int, run: Run, hour: int | None = None) -> bool:
        """True if it is the first with its label in the partition."""
        labels = self._labels[run.label.part]
        if len(labels) >= _LABELS and run.label not in labels:
            run.label = Label(run.label.part, "none")
        labels.add(run.label)
        old = self.runs.setdefault((partition, run.label, run.transactional), run)
        if old is not run:
            if old.last == run.last:
                return False  # A broker answers a batch that is sent again with the offsets that it has.
            old.first, old.last = min(old.first, run.first), max(old.last, run.last)
            old.records, old.estimated = old.records + run.records, old.estimated or run.estimated
        if hour is not None:
            self.hours[hour, run.label] += run.records
        self.ends[partition] = max(self.ends.get(partition, 0), run.last + 1)
        return old is run

    def add_writer(self, label: Label, client_id: str, principal: str | None) -> None:
        if len(self.writers) < MAX_WRITERS:
            self.writers.add((label, client_id, principal or ""))

    def note_start(self, partition: int, offset: int) -> None:
        self.starts[partition] = max(offset, self.starts.get(partition, (0, 0))[0]), monotonic()

    def start_over(self) -> None:
        """The topic was deleted, with all that was seen of it."""
        self.deleted = True
        for seen in (self.runs, self.starts, self.ends, self.scanned, self.hours, self.writers):
            seen.clear()

    def absorb(self, later: "Tally") -> None:
        """For a gateway's tallies."""
        if later.deleted or later.topic_id != self.topic_id:
            self.start_over()
            self.deleted = later.deleted
        self.topic_id, self.compacted = later.topic_id, later.compacted
        for (partition, _, _), run in later.runs.items():
            self.add(partition, run)
        self.starts |= later.starts
        self.hours += later.hours
        for writer in later.writers:
            self.add_writer(*writer)

    def report(self, cluster: str, topic: str, context: str) -> TopicReport:
        numbers = sorted(self.starts.keys() | self.ends.keys())
        partitions = {
            number: PartitionReport(number, end=self.ends.get(number, 0), scanned=self.scanned.get(number))
            for number in numbers
            if number < MAX_PARTITIONS
        }
        for number, (offset, at) in self.starts.items():
            if partition := partitions.get(number):
                partition.start, partition.age = offset, round((monotonic() - at) * 1000)
        for (number, _, _), run in self.runs.items():
            if partition := partitions.get(number):
                partition.runs.append(run)
        hours = sorted(((*key, records) for key, records in self.hours.items()), key=lambda each: each[0])
        return TopicReport(
            cluster,
            topic,
            self.topic_id,
            context,
            self.compacted,
            self.deleted,
            self.again,
            list(partitions.values()),
            hours[-MAX_HOURS:],
            list(self.writers),
            self.groups,
        )
