"""Records that prove a change harmful. Each is written with the writer's classes and read with the reader's."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterator
from itertools import islice
from time import thread_time
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, EncodeError

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Example
from schemary.formats.protobuf.compat.diff import Change
from schemary.formats.protobuf.records.runtime import JSON_FAULTS, Runtime, is_map, value_field
from schemary.formats.protobuf.records.samples import WELL_KNOWN, Filler, put, scalar

MAX_EXAMPLES = 200
MAX_SECONDS = 0.5
"""Of processor time, for one comparison's examples. An ordinary one takes a fraction of a millisecond."""

_F = FieldDescriptor
_MAX_TRIES = 300
_MAX_DEPTH = 4

# Tried after the natural value: what a narrower type with the same encoding cannot hold.
_EXTREMES: dict[int, list[Any]] = {
    _F.CPPTYPE_INT32: [-1],
    _F.CPPTYPE_INT64: [5_000_000_000, -1],
    _F.CPPTYPE_UINT32: [3_000_000_000],
    _F.CPPTYPE_UINT64: [5_000_000_000, 10**19],
}
_NOT_TEXT = b"\x89PNG"

# For these the harm is in what the values are called, so records are compared as JSON and not by number.
_BY_NAME = ("FIELD_NUMBER_CHANGED", "FIELD_NUMBER_REUSED", "ENUM_CONST_REMOVED")
_BY_ABSENCE = ("REQUIRED_FIELD_ADDED", "FIELD_MADE_REQUIRED")

_NO_EXAMPLE = {
    "PACKAGE_CHANGED": "No record breaks: the package is not part of a record's bytes.",
    "FIELD_DEFAULT_CHANGED": "Defaults are not part of a record's bytes: any record without the field is affected.",
    "RESERVED_NUMBER_USED": "The earlier version does not say what the number used to hold.",
}
_NONE_FOUND = "No record that was tried loses a value: here the rule is stricter than the encoding."
_STOPPED = f"The search for examples stops after {MAX_EXAMPLES} findings or {MAX_SECONDS} seconds."

Edit = Callable[[Any], None]


def examples(changes: list[Change], writer: Runtime, reader: Runtime) -> list[Example | str]:
    """For each change an example, or the reason why there is none."""
    deadline = thread_time() + MAX_SECONDS
    return [
        _search(change, writer, reader, deadline if index < MAX_EXAMPLES else 0) for index, change in enumerate(changes)
    ]


def _search(change: Change, writer: Runtime, reader: Runtime, deadline: float) -> Example | str:
    if change.writer is None or change.kind in _NO_EXAMPLE:
        return _NO_EXAMPLE[change.kind]
    if thread_time() > deadline:
        return _STOPPED
    try:
        blank = writer.record_class(change.writer.full_name)
        if change.reader is None:
            result = f"The reader has no message {change.writer.local_name}."
            return _example(writer, Filler().fill(blank()), result, fails=True)
        trial = _Trial(change, writer, reader, blank, reader.record_class(change.reader.full_name))
        for edit in islice(trial.edits(), _MAX_TRIES):
            if found := trial.run(edit):
                return found
            if thread_time() > deadline:
                return _STOPPED
        return _NONE_FOUND
    except (InvalidSchema, EncodeError, *JSON_FAULTS) as error:
        return f"No record could be built: {error}."


def _example(writer: Runtime, record: Any, result: str, *, fails: bool) -> Example:
    return Example(
        json=writer.to_json(record),
        outcome="fails" if fails else "changes",
        result=result,
        base64=b64encode(record.SerializeToString(deterministic=True)).decode(),
        message=record.DESCRIPTOR.full_name,
    )


class _Trial:
    def __init__(self, change: Change, writer: Runtime, reader: Runtime, blank: Any, target: Any) -> None:
        self.change, self.writer, self.reader, self.blank, self.target = change, writer, reader, blank, target
        involved = change.rivals[:2] or [field for field in (change.written or change.read,) if field]
        self.numbers = [field.number for field in involved]

    def edits(self) -> Iterator[Edit]:
        """Ways to set the fields in question, the most natural first."""
        if self.change.kind in _BY_ABSENCE:
            yield lambda record: None
            return
        fields = [self.blank.DESCRIPTOR.fields_by_number[number] for number in self.numbers]
        if self.change.rivals:

            def set_all(record: Any) -> None:
                for field in fields:
                    _natural(field, 1)(record)

            yield set_all
        else:
            yield from _edits(fields[0], 0)

    def run(self, edit: Edit) -> Example | None:
        record = Filler().fill(self.blank(), required_only=True)
        edit(record)
        if not self._breaks(record):
            return None
        self._add_context(record)
        target = self.target
        if self.change.route:
            record, target = self._wrapped(record)
        try:
            read = target.FromString(record.SerializeToString())
        except DecodeError:
            return _example(self.writer, record, "The reader rejects the bytes as malformed.", fails=True)
        if missing := read.FindInitializationErrors():
            result = f"The reader rejects it: required field {missing[0]} is missing."
            return _example(self.writer, record, result, fails=True)
        try:
            result = f"The reader sees {json.dumps(self.reader.to_json(read), ensure_ascii=False)}."
        except JSON_FAULTS as error:
            result = f"The reader sees a value that is not valid for its type: {error}"
        return _example(self.writer, record, result, fails=False)

    def _breaks(self, record: Any) -> bool:
        """Whether the fields in question come to harm, whatever other changes do to the rest."""
        try:
            read = self.target.FromString(record.SerializeToString())
        except DecodeError:
            return True
        if self.change.kind in _BY_ABSENCE:
            return not read.HasField(read.DESCRIPTOR.fields_by_number[self.numbers[0]].name)
        if not all(_survives(record, read, number) for number in self.numbers):
            return True
        if self.change.kind not in _BY_NAME or not self.change.written or not self.change.read:
            return False
        before: Any = self.writer.to_json(record)
        after: Any = self.reader.to_json(read)
        name = self.change.read.name if self.change.kind == "ENUM_CONST_REMOVED" else self.change.written.name
        return bool(before.get(self.change.written.name) != after.get(name))

    def _add_context(self, record: Any) -> None:
        """One field that both sides agree on, so that the record looks like a record and the damage stands out."""
        assert self.change.writer
        assert self.change.reader
        for written in self.change.writer.fields[:5]:
            read = self.change.reader.by_number.get(written.number)
            if not read or written.target or written.key or written.oneof or read.oneof or read.key:
                continue
            unchanged = (written.name, written.type, written.label) == (read.name, read.type, read.label)
            if unchanged and written.number not in self.numbers:
                Filler().add(record, record.DESCRIPTOR.fields_by_number[written.number])
                return

    def _wrapped(self, record: Any) -> tuple[Any, Any]:
        """An imported message inside the schema's own message that holds it, and the reader's class for that."""
        first = self.change.route[0]
        outer = inner = self.writer.record_class(first.writer.full_name)()
        for step in self.change.route:
            Filler().fill(inner, required_only=True)
            inner = put(inner, inner.DESCRIPTOR.fields_by_number[step.number])
        inner.CopyFrom(record)
        return outer, self.reader.record_class(first.reader.full_name)


def _natural(field: Any, count: int) -> Edit:
    """A short value: a message gets its first fields alone."""

    def edit(record: Any) -> None:
        message = value_field(field).message_type
        for _ in range(count):
            if not message or message.full_name in WELL_KNOWN:
                Filler().add(record, field)
                continue
            inner = Filler().fill(put(record, field), required_only=True)
            for member in islice((f for f in message.fields if not f.message_type and not f.is_required), 2):
                Filler().add(inner, member)

    return edit


def _edits(field: Any, depth: int) -> Iterator[Edit]:
    yield _natural(field, 1)
    held = value_field(field)
    if field.is_repeated and not is_map(field):
        yield _natural(field, 2)
    if is_map(field):
        for key in _EXTREMES.get(field.message_type.fields_by_number[1].cpp_type, []):
            yield _setting(field, None if held.message_type else scalar(held, field.name), key)
    if held.message_type:
        if depth < _MAX_DEPTH and held.message_type.full_name not in WELL_KNOWN:
            for member in held.message_type.fields:
                yield from (_within(field, edit) for edit in _edits(member, depth + 1))
    elif held.enum_type:
        yield from (_setting(field, value.number) for value in held.enum_type.values)
    else:
        extremes = [_NOT_TEXT] if held.type == _F.TYPE_BYTES else _EXTREMES.get(held.cpp_type, [])
        yield from (_setting(field, value) for value in extremes)


def _setting(field: Any, value: Any, key: Any = None) -> Edit:
    def edit(record: Any) -> None:
        if (inner := put(record, field, value, key=key)) is not None:
            Filler().fill(inner, required_only=True)

    return edit


def _within(field: Any, edit: Edit) -> Edit:
    return lambda record: edit(Filler().fill(put(record, field), required_only=True))


def _values(record: Any, number: int) -> list[Any]:
    """A field's values as they stand on the wire, where a map is a list of entries and text is bytes."""
    field = record.DESCRIPTOR.fields_by_number.get(number)
    if field is None or (field.has_presence and not record.HasField(field.name)):
        return []
    held = getattr(record, field.name)
    if is_map(field):
        return [held.GetEntryClass()(key=key, value=held[key]) for key in held]
    return [value.encode() if isinstance(value, str) else value for value in (held if field.is_repeated else [held])]


def _survives(written: Any, read: Any, number: int) -> bool:
    before, after = _values(written, number), _values(read, number)
    return len(before) == len(after) and all(map(_equal, before, after))


def _equal(written: Any, read: Any) -> bool:
    if not hasattr(written, "DESCRIPTOR") or not hasattr(read, "DESCRIPTOR"):
        return bool(written == read)
    return read.IsInitialized() and all(_survives(written, read, field.number) for field, _ in written.ListFields())
