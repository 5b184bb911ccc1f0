"""Confluent's rules: which differences between a writer's and a reader's file are refused, and which lose data.

Messages pair up by name and fields by number. Rules are independent of which side is the candidate.
"""

from collections import deque
from collections.abc import Sequence

from msgspec import Struct

from schemary.formats.protobuf.syntax.tree import (
    SCALARS,
    Constant,
    Enum,
    Field,
    File,
    Message,
    Reservations,
    features,
    is_required,
    key_and_value,
    option,
)


class Step(Struct):
    """A field that leads from a pair of messages to another."""

    writer: Message
    reader: Message
    number: int


Route = tuple[Step, ...]

_LOSSLESS = {("int32", "int64"), ("uint32", "int64"), ("uint32", "uint64"), ("sint32", "sint64"), ("string", "bytes")}
_LOSSLESS |= {("enum", "int32"), ("enum", "int64"), ("enum", "enum")}
_LOSSLESS |= {("bool", wider) for wider in ("int32", "int64", "uint32", "uint64")}
_SAME_ENCODING = {one: {other for other in SCALARS if SCALARS[other] == SCALARS[one]} for one in SCALARS}
_MAX_ROUTE = 20


class Change(Struct):
    kind: str
    writer: Message | None = None
    reader: Message | None = None
    written: Field | None = None
    read: Field | None = None
    rivals: Sequence[Field] = ()
    """Fields of the writer that can be set together, and that the reader holds in one oneof."""
    route: Route = ()
    """For an imported message, the fields that lead to it."""
    constant: Constant | None = None


def encoding(field: Field, file: File) -> str:
    """How one value of the field's type is written. For a map, pass the field that holds its values' type."""
    if field.type in SCALARS:
        return SCALARS[field.type]
    if isinstance(field.target, Enum):
        return "varint"
    if file.edition and not field.key:
        chosen = features(field.options).get("message_encoding") or file.features.get("message_encoding")
        return "group" if chosen == "DELIMITED" else "message"
    return "group" if field.group else "message"


class Diff:
    def __init__(self, writer: File, reader: File, *, hazards: bool = False) -> None:
        self.refused: list[Change] = []
        self.hazards: list[Change] = []
        """Changes that pass although they can lose data. Looked for only on request."""
        self._files = writer, reader
        self._wants_hazards = hazards
        self._seen: set[tuple[Message | Enum, Message | Enum]] = set()
        # A queue rather than recursion, as a chain of imported messages can be of any length.
        self._pending: deque[tuple[Message, Message, Route]] = deque()
        if writer.package != reader.package:
            self.refused.append(Change("PACKAGE_CHANGED"))
        self._pair_by_name(writer.messages, reader.messages)
        while self._pending:
            self._messages(*self._pending.popleft())

    def _pair(self, writer: Message, reader: Message, route: Route) -> None:
        if writer is not reader and (writer, reader) not in self._seen:
            self._seen.add((writer, reader))
            self._pending.append((writer, reader, route))

    def _pair_by_name(self, writers: list[Message], readers: list[Message]) -> None:
        by_name = {reader.name: reader for reader in readers}
        for writer in writers:
            if writer.map_entry:
                continue
            if reader := by_name.get(writer.name):
                self._pair(writer, reader, ())
            else:
                self.refused.append(Change("MESSAGE_REMOVED", writer))

    def _messages(self, writer: Message, reader: Message, route: Route) -> None:
        def note(changes: list[Change], kind: str, written: Field | None, read: Field | None) -> None:
            changes.append(Change(kind, writer, reader, written, read, (), route))

        if reader.oneofs:
            self._oneofs(writer, reader, route)
        readable, shared = reader.by_number, 0
        namesakes, surviving = _surviving_oneofs(writer, reader) if writer.oneofs else ((), ())
        for number, written in writer.by_number.items():
            read = readable.get(number)
            if read is None:
                if written.oneof in surviving:
                    note(self.refused, "ONEOF_FIELD_REMOVED", written, None)
                elif is_required(written):
                    note(self.refused, "REQUIRED_FIELD_REMOVED", written, None)
                continue
            shared += 1
            if namesakes and written.oneof != read.oneof and written.oneof in namesakes:
                note(self.refused, "ONEOF_FIELD_REMOVED", written, read)
            # Most fields are scalars that keep their encoding, which only a search for hazards looks into.
            alike = written.label == read.label and written.key == read.key and not self._wants_hazards
            if alike and read.type in _SAME_ENCODING.get(written.type, ()):
                continue
            if kind := self._fields(writer, reader, written, read, route):
                note(self.refused, kind, written, read)
            elif self._wants_hazards:
                for kind in _hazards(written, read):
                    note(self.hazards, kind, written, read)
                if lost := self._lost_constant(written, read):
                    self.hazards.append(Change("ENUM_CONST_REMOVED", writer, reader, written, read, (), route, lost))
        if shared < len(readable):
            for number in sorted(readable.keys() - writer.by_number.keys()):
                if is_required(readable[number]):
                    note(self.refused, "REQUIRED_FIELD_ADDED", None, readable[number])
        if self._wants_hazards:
            for written, read in _renumbered(writer, reader):
                note(self.hazards, "FIELD_NUMBER_CHANGED", written, read)
        if writer.messages:
            self._pair_by_name(writer.messages, reader.messages)

    def _oneofs(self, writer: Message, reader: Message, route: Route) -> None:
        for oneof in reader.oneofs:
            # Members of one of the writer's oneofs already exclude each other, so one stands for them all.
            origins: dict[str | int, Field] = {}
            for read in oneof.fields:
                if written := writer.by_number.get(read.number):
                    origins.setdefault(written.oneof or written.number, written)
            if len(origins) > 1:
                moved = sum(isinstance(origin, int) for origin in origins)
                kind = "MULTIPLE_FIELDS_MOVED_TO_ONEOF" if moved > 1 else "FIELD_MOVED_TO_EXISTING_ONEOF"
                self.refused.append(Change(kind, writer, reader, None, oneof.fields[0], [*origins.values()], route))

    def _fields(self, writer: Message, reader: Message, written: Field, read: Field, route: Route) -> str | None:
        """The kind of refusal, if there is one."""
        written_key, source = key_and_value(written)
        read_key, sink = key_and_value(read)
        if bool(written_key) != bool(read_key):
            return "FIELD_KIND_CHANGED"
        if SCALARS.get(written_key) != SCALARS.get(read_key):
            return "FIELD_SCALAR_KIND_CHANGED"
        old, new = encoding(source, writer.file), encoding(sink, reader.file)
        if written_key:
            old, new = old.replace("group", "message"), new.replace("group", "message")
        if old != new:
            return "FIELD_KIND_CHANGED" if {old, new} & {"message", "group"} else "FIELD_SCALAR_KIND_CHANGED"
        if old not in ("message", "group"):
            relabelled = written.label and read.label and written.label != read.label and not written_key
            return "FIELD_NUMERIC_LABEL_CHANGED" if relabelled and old != "text" else None
        first, second = source.target, sink.target
        if not (isinstance(first, Message) and isinstance(second, Message)):
            return None if source.type == sink.type else "FIELD_NAMED_TYPE_CHANGED"
        if first is second:
            return None
        grouped = source.group or sink.group
        if first.local_name != second.local_name and not grouped:
            return "FIELD_NAMED_TYPE_CHANGED"
        # The two files' own messages meet by name.
        if grouped or (first.file, second.file) != self._files:
            self._pair(first, second, (*route[-_MAX_ROUTE:], Step(writer, reader, written.number)))
        return None

    def _lost_constant(self, written: Field, read: Field) -> Constant | None:
        """A constant that the reader lacks or has under another number. One field stands for all of an enum's."""
        old, new = key_and_value(written)[1].target, key_and_value(read)[1].target
        if not (isinstance(old, Enum) and isinstance(new, Enum)) or (old, new) in self._seen:
            return None
        self._seen.add((old, new))
        numbers = {constant.name: constant.number for constant in new.constants}
        known = set(numbers.values())
        lost = (c for c in old.constants if c.number not in known or numbers.get(c.name, c.number) != c.number)
        return next(lost, None)


def _surviving_oneofs(writer: Message, reader: Message) -> tuple[set[str], set[str]]:
    """The writer's oneofs that the reader has under the same name, and under any name.

    Dropping or dissolving a whole oneof passes, but taking a member out of one does not.
    """
    names = {oneof.name for oneof in reader.oneofs}
    members = {field.number for field in reader.fields if field.oneof}
    return names, names | {field.oneof for field in writer.fields if field.oneof and field.number in members}


def _hazards(written: Field, read: Field) -> list[str]:
    written_key, source = key_and_value(written)
    read_key, sink = key_and_value(read)
    kinds = []
    # An open enum holds any int32.
    is_open = isinstance(sink.target, Enum) and sink.target.file.syntax == "proto3"
    if _narrows(written_key, read_key) or _narrows(_scalar(source), "int32" if is_open else _scalar(sink)):
        kinds.append("FIELD_TYPE_NARROWED")
    if not written_key and written.label == "repeated" != read.label:
        kinds.append("FIELD_NO_LONGER_REPEATED")
    if is_required(read) and not is_required(written):
        kinds.append("FIELD_MADE_REQUIRED")
    elif not is_required(written) and option(written.options, "default") != option(read.options, "default"):
        kinds.append("FIELD_DEFAULT_CHANGED")
    return kinds


def _scalar(field: Field) -> str:
    return "enum" if isinstance(field.target, Enum) else field.type if field.type in SCALARS else ""


def _narrows(written: str, read: str) -> bool:
    return written != read and (written, read) not in _LOSSLESS


def _renumbered(writer: Message, reader: Message) -> list[tuple[Field, Field]]:
    by_name = {field.name: field for field in reader.fields}
    return [(f, by_name[f.name]) for f in writer.fields if f.name in by_name and by_name[f.name].number != f.number]


def reused_numbers(older: File, candidate: File) -> list[Change]:
    """Numbers that an older version gave to a field of another name or encoding."""
    changes = []
    for writer, reader in _namesakes(older, candidate):
        for number, written in writer.by_number.items():
            read = reader.by_number.get(number)
            if read and (read.name != written.name or _form(written, older) != _form(read, candidate)):
                changes.append(Change("FIELD_NUMBER_REUSED", writer, reader, written, read))
    return changes


def _form(field: Field, file: File) -> tuple[str | None, str]:
    key, value = key_and_value(field)
    return SCALARS.get(key), encoding(value, file)


def reserved_numbers_used(earlier: File, candidate: File) -> list[Change]:
    changes = []
    for writer, reader in _namesakes(earlier, candidate):
        if writer.reserved:
            reserved = Reservations(writer.reserved)
            taken = [
                field for field in reader.fields if field.number in reserved and field.number not in writer.by_number
            ]
            changes += [Change("RESERVED_NUMBER_USED", writer, reader, None, field) for field in taken]
    return changes


def _namesakes(earlier: File, candidate: File) -> list[tuple[Message, Message]]:
    later = {message.local_name: message for message in candidate.all_messages()}
    return [(message, later[message.local_name]) for message in earlier.all_messages() if message.local_name in later]
