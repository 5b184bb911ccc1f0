"""Reading a batch of records with a new schema. It runs in a worker process, and no record's content leaves here."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, get_args

from msgspec import Struct

from schemary.api.confluent import SchemaReply
from schemary.api.impact import Fate
from schemary.api.usage import Label
from schemary.formats.errors import FormatError
from schemary.formats.schema import Mishap, Trial
from schemary.formats.source import Source
from schemary.model.contracts import Metadata
from schemary.model.topics import Part, part_settings
from schemary.records.framing import BadFrame, Frame, Headers, read_frame
from schemary.records.record_schema import RecordSchema
from schemary.runtime.cache import IDLE_SECONDS, SizedCache
from schemary.runtime.extras import needs_extra


class Batch(Struct):
    """The keys, or the values, of some records."""

    part: Part
    settings: Mapping[str, str]
    data: list[bytes | None] = []
    headers: list[Headers] = []
    partitions: list[int] = []
    offsets: list[int] = []
    labels: list[Label] = []

    def place(self, index: int) -> tuple[int, int]:
        return self.partitions[index], self.offsets[index]

    def frame(self, index: int) -> Frame:
        apicurio = part_settings(self.settings, self.part).id_prefix.apicurio
        return read_frame(self.data[index] or b"", self.headers[index], self.part, apicurio=apicurio)


class Writer(NamedTuple):
    """The schema that some records name."""

    source: Source
    metadata: Metadata | None
    version: int | None
    """None if it is not one of the subject's."""
    closed: str = ""
    """Why its records cannot be tried."""
    excuse: str = ""
    """Why a consumer may read a record that the new schema alone does not."""
    has_ciphertext: bool = False
    """Whether encrypted fields can keep a record from fitting this schema."""


class Counts(Struct):
    fates: Counter[str]
    """By `Fate`, and for `fine`, `null`, `unchecked` and `other`."""
    first: dict[Fate, int]
    """Indexes in the batch, of the records with the lowest partition and offset."""
    why_unchecked: str = ""


class _Foreign:
    """The trial of a record in another format."""

    def __init__(self, written: str, wanted: str) -> None:
        self._mishap = Mishap("", f"it is {written}, and the new schema is {wanted}", is_missing=True)

    def reads(self, data: bytes) -> bool:
        return False

    def failure(self, data: bytes) -> Mishap:
        return self._mishap

    def misreading(self, data: bytes) -> None:
        return None


class Pairing:
    """One writer's schema and the new one."""

    def __init__(self, reader: Source, writer: Source) -> None:
        self._reader, self.written = reader, RecordSchema(SchemaReply(), writer)
        self._trials: dict[str | None, tuple[Trial, Trial]] = {}

    def trials(self, message: str | None) -> tuple[Trial, Trial]:
        """With the new schema, and with the writer's own."""
        if message not in self._trials:
            own, reader = self.written.schema, self._reader
            with needs_extra("kafka"):
                is_alike = reader.format == own.format
                new = reader.parse().trial(own, message) if is_alike else _Foreign(own.format, reader.format)
                self._trials[message] = new, own.trial(own, message)
        return self._trials[message]

    def fate(self, frame: Frame) -> Fate | None:
        try:
            message, payload = self.written.resolve(frame)
        except BadFrame:
            return "malformed"
        new, own = self.trials(message)
        if new.reads(payload):
            return "misread" if new.misreading(payload) else None
        return "unreadable" if own.reads(payload) else "malformed"


_pairings: SizedCache[tuple[bytes, bytes], Pairing] = SizedCache(2_000_000, seconds=IDLE_SECONDS)


def pairing(reader: Source, writer: Source) -> Pairing:
    key = reader.key, writer.key
    return _pairings.get(key) or _pairings.put(key, Pairing(reader, writer), reader.size + writer.size + 5000)


def judge(reader: Source, writers: Mapping[Label, Writer], batch: Batch, is_shared: bool) -> Counts:
    """In a topic that `is_shared` with other subjects, only records of the subject's own versions count."""
    known = {(label.kind, label.value): (each, pairing(reader, each.source)) for label, each in writers.items()}
    part, apicurio = batch.part, part_settings(batch.settings, batch.part).id_prefix.apicurio
    counts, closed = Counts(Counter(), {}), {key: each.closed for key, (each, _) in known.items() if each.closed}
    fates: list[str] = []
    for data, headers in zip(batch.data, batch.headers, strict=True):
        if data is None:
            fates.append("other" if is_shared else "null")
            continue
        try:
            frame = read_frame(data, headers, part, apicurio=apicurio)
            writer, pair = known[frame.id]
        except (BadFrame, KeyError):
            fates.append("other" if is_shared else "malformed")
            continue
        if is_shared and writer.version is None:
            fates.append("other")
            continue
        fate, doubt = None, closed.get(frame.id, "")
        if not doubt:
            try:
                fate = pair.fate(frame)
            except FormatError:
                doubt = closed[frame.id] = "their schema, or the new one, cannot be loaded to read records"
        if fate and (fate != "malformed" or writer.has_ciphertext):
            doubt = writer.excuse
        counts.why_unchecked = counts.why_unchecked or doubt
        fates.append("unchecked" if doubt else fate or "fine")
    counts.fates.update(fates)
    for found in filter(counts.fates.get, get_args(Fate)):
        indexes = (index for index, each in enumerate(fates) if each == found)
        counts.first[found] = min(indexes, key=batch.place)
    return counts
