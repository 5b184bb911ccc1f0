"""Records that prove a change harmful. Each is written with the writer's classes and read with the reader's."""

import json
from base64 import b64encode
from collections.abc import Iterator
from itertools import islice
from time import thread_time
from typing import Any

from google.protobuf.message import DecodeError, EncodeError

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Example
from schemary.formats.needs import NEEDED_FIELD_REMOVED
from schemary.formats.protobuf.compat.changes import Change
from schemary.formats.protobuf.compat.edits import Edit, edits, field_at, holder, natural, setting, together, values
from schemary.formats.protobuf.records.runtime import JSON_FAULTS, Runtime, is_map, value_field
from schemary.formats.protobuf.records.samples import Filler, put

MAX_EXAMPLES = 200
MAX_SECONDS = 0.5
"""Of processor time, for one comparison's examples. An ordinary one takes a fraction of a millisecond."""

_MAX_TRIES = 300

_BY_ABSENCE = ("REQUIRED_FIELD_ADDED", "FIELD_MADE_REQUIRED", "FIELD_DEFAULT_CHANGED", NEEDED_FIELD_REMOVED)
_BY_BROKEN_TEXT = ("UTF8_VALIDATION_CHANGED", "STRING_VERIFICATION_CHANGED")

# The runtime writes only UTF-8. So the text has the character that decoders show for broken bytes, and in the
# record's bytes that gives way to a character cut short, of the same length.
_BROKEN_TEXT, _BROKEN_BYTES = "caf\ufffd", b"caf\xf0\x9f\x98"

_NO_EXAMPLE = {
    "PACKAGE_CHANGED": "No record breaks: the package is not part of a record's bytes.",
    "MESSAGE_MOVED": "No record breaks if its indexes are those of the version that it names.",
    "FIELD_PRESENCE_CHANGED": "No record's value changes, only whether it counts as set.",
    "RESERVED_NUMBER_USED": "No earlier version says what the number used to hold.",
}
_NO_MESSAGE = "This version has no such message, so no record of it can be written."
_UNUSED_ENUM = "No record of this schema holds the enum, but those of a schema that imports it may."
_ONLY_ELSEWHERE = "No record breaks in Python, but Java and C++ take this field's enum for closed."
_NONE_FOUND = "No record that was tried loses a value: here the rule is stricter than the encoding."
_STOPPED = f"The search for examples stops after {MAX_EXAMPLES} findings or {MAX_SECONDS} seconds."


def examples(changes: list[Change], writer: Runtime, reader: Runtime) -> list[Example | str]:
    """For each change an example, or the reason why there is none."""
    deadline = thread_time() + MAX_SECONDS
    return [
        _search(change.cause or change, writer, reader, deadline if index < MAX_EXAMPLES else 0)
        for index, change in enumerate(changes)
    ]


def _search(change: Change, writer: Runtime, reader: Runtime, deadline: float) -> Example | str:
    if change.writer is None or change.kind in _NO_EXAMPLE:
        return _NO_EXAMPLE.get(change.kind, _NO_MESSAGE if change.reader else _UNUSED_ENUM)
    if thread_time() > deadline:
        return _STOPPED
    try:
        blank = writer.record_class(change.writer.full_name)
        if change.reader is None:
            record = Filler().fill(blank())
            result = f"The reader has no message {change.writer.local_name}."
            return _example(writer, record, record.SerializeToString(deterministic=True), result, fails=True)
        trial = _Trial(change, writer, reader, blank, reader.record_class(change.reader.full_name))
        for edit in islice(trial.edits(), _MAX_TRIES):
            if found := trial.run(edit):
                return found
            if thread_time() > deadline:
                return _STOPPED
        read = change.read and field_at(trial.target.DESCRIPTOR, change.read.number)
        about_numbers = change.kind in ("ENUM_OPENNESS_CHANGED", "FIELD_TYPE_NARROWED")
        return _ONLY_ELSEWHERE if about_numbers and read and value_field(read).enum_type else _NONE_FOUND
    except (InvalidSchema, EncodeError, *JSON_FAULTS) as error:
        return f"No record could be built: {error}."


def _example(writer: Runtime, record: Any, data: bytes, result: str, *, fails: bool) -> Example:
    return Example(
        json=writer.to_json(record),
        outcome="fails" if fails else "changes",
        result=result,
        base64=b64encode(data).decode(),
        message=record.DESCRIPTOR.full_name,
    )


class _Trial:
    def __init__(self, change: Change, writer: Runtime, reader: Runtime, blank: Any, target: Any) -> None:
        self.change, self.writer, self.reader, self.blank, self.target = change, writer, reader, blank, target
        involved = change.rivals[:2] or [field for field in (change.written or change.read,) if field]
        self.numbers = [field.number for field in involved]

    def edits(self) -> Iterator[Edit]:
        """Ways to set the fields in question, the most natural first."""
        change, descriptor = self.change, self.blank.DESCRIPTOR
        field = field_at(descriptor, self.numbers[0])
        if change.kind in _BY_ABSENCE:
            yield together()
        elif change.kind in _BY_BROKEN_TEXT:
            yield from _broken_text(field)
        elif change.rivals:
            yield together(*(natural(field_at(descriptor, number)) for number in self.numbers))
        elif change.moves:
            for old, new in change.moves:
                if displaced := field_at(descriptor, new.number):
                    yield together(natural(displaced), natural(field_at(descriptor, old.number)))
                yield from islice(edits(field_at(descriptor, old.number)), 5)
        elif change.constants:
            # Zero leaves no trace in a record, so it makes the poorest example.
            numbers = sorted((old.number for old, _ in change.constants if old), key=lambda number: number == 0)
            yield from (setting(field, number) for number in numbers)
        elif change.enums:
            named = {constant.number for enum in change.enums for constant in enum.constants}
            yield setting(field, min(set(range(1, len(named) + 2)) - named))
        else:
            yield from edits(field)
            yield together()

    def run(self, edit: Edit) -> Example | None:
        record = Filler().fill(self.blank(), required_only=True)
        edit(record)
        try:
            read = self.target.FromString(self._bytes(record))
        except DecodeError:
            unseen = ""
        else:
            if not self._is_harmed(record, read):
                return None
            unseen = self._unseen(record, read)
        self._add_context(record)
        record, target = self._wrapped(record) if self.change.route else (record, self.target)
        data = self._bytes(record)
        result, fails = self._outcome(target, data, record)
        if not (result or unseen):
            return None
        return _example(self.writer, record, data, result if fails else unseen or result, fails=fails)

    def _bytes(self, record: Any) -> bytes:
        data: bytes = record.SerializeToString(deterministic=True)
        return data.replace(_BROKEN_TEXT.encode(), _BROKEN_BYTES)

    def _outcome(self, target: Any, data: bytes, record: Any) -> tuple[str, bool]:
        """What the reader makes of the bytes, and whether it fails. Empty if it sees just what was written."""
        try:
            read = target.FromString(data)
        except DecodeError:
            return "The reader rejects the bytes as malformed.", True
        if missing := read.FindInitializationErrors():
            return f"The reader rejects it: required field {missing[0]} is missing.", True
        try:
            seen = self.reader.to_json(read)
        except JSON_FAULTS as error:
            return f"The reader sees a value that is not valid for its type: {error}", False
        if seen == self.writer.to_json(record):
            return "", False
        return f"The reader sees {json.dumps(seen, ensure_ascii=False)}.", False

    def _is_harmed(self, record: Any, read: Any) -> bool:
        """Whether the fields in question come to harm, whatever other changes do to the rest."""
        change, number = self.change, self.numbers[0]
        if change.kind in _BY_BROKEN_TEXT:
            return False
        if change.kind in ("FIELD_DEFAULT_CHANGED", NEEDED_FIELD_REMOVED):
            return True
        if _is_missing(read, number) or _is_broken_text(read, number):
            return True
        if change.moves:
            return not all(_survives(record, read, old.number, new.number) for old, new in change.moves)
        if change.kind == "FIELD_NUMBER_REUSED":
            return any(field.number == number for field, _ in record.ListFields())
        if not all(_survives(record, read, n, n) for n in self.numbers):
            return True
        # The numbers are intact, so any harm is in what they are called.
        if change.constants or change.kind in ("FIELD_NAMED_TYPE_CHANGED", "FIELD_KIND_CHANGED"):
            return _named(self.writer, record, number) != _named(self.reader, read, number)
        return False

    def _unseen(self, record: Any, read: Any) -> str:
        """What the reader sees, if JSON would not show the harm: broken text, or a value that the bytes leave out."""
        number = self.numbers[0]
        if _is_broken_text(read, number):
            return f"The reader sees a string in {field_at(read.DESCRIPTOR, number).name} that is not UTF-8."
        if self.change.kind == NEEDED_FIELD_REMOVED:
            field = field_at(read.DESCRIPTOR, number)
            seen = "nothing" if field.is_repeated or field.message_type else f"its default, {_default(read, number)},"
            return f"The reader sees {seen} in {field.name}."
        if not (self.change.constants or self.change.kind == "FIELD_DEFAULT_CHANGED"):
            return ""
        if any(field.number == number for field, _ in record.ListFields()):
            return ""
        name = field_at(read.DESCRIPTOR, number).name
        return f"The reader sees {name} = {_default(read, number)}, where the writer meant {_default(record, number)}."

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
            field = field_at(inner.DESCRIPTOR, step.number)
            inner = put(holder(inner, field), field)
        inner.CopyFrom(record)
        return outer, self.reader.record_class(first.reader.full_name)


def _broken_text(field: Any) -> Iterator[Edit]:
    if value_field(field).type == field.TYPE_STRING:
        yield setting(field, _BROKEN_TEXT)
    if is_map(field) and field.message_type.fields_by_number[1].type == field.TYPE_STRING:
        yield setting(field, None, _BROKEN_TEXT)


def _default(record: Any, number: int) -> str:
    field = field_at(record.DESCRIPTOR, number)
    value = field.default_value
    if field.enum_type and not field.is_repeated:
        return str(field.enum_type.values_by_number[value].name)
    if isinstance(value, float):
        return f"{value:.7g}" if field.type == field.TYPE_FLOAT else repr(value)
    return json.dumps(
        value.decode(errors="backslashreplace") if isinstance(value, bytes) else value, ensure_ascii=False
    )


def _named(runtime: Runtime, record: Any, number: int) -> list[object]:
    """A field's values as JSON has them, with the names of constants and of a message's fields."""
    field = field_at(record.DESCRIPTOR, number)
    enum = value_field(field).enum_type
    if enum is None:
        return [runtime.to_json(each) if hasattr(each, "DESCRIPTOR") else each for each in values(record, number)]
    return [
        enum.values_by_number[each].name if each in enum.values_by_number else each for each in _held(record, number)
    ]


def _held(record: Any, number: int) -> list[Any]:
    """A field's values, without a map's keys."""
    found = values(record, number)
    return [entry.value for entry in found] if is_map(field_at(record.DESCRIPTOR, number)) else found


def _is_missing(record: Any, number: int) -> bool:
    field = field_at(record.DESCRIPTOR, number)
    return bool(field and field.is_required and not values(record, number))


def _is_broken_text(record: Any, number: int) -> bool:
    field = field_at(record.DESCRIPTOR, number)
    if field is None or value_field(field).type != field.TYPE_STRING:
        return False
    try:
        for each in _held(record, number):
            if isinstance(each, bytes):
                each.decode()
    except UnicodeDecodeError:
        return True
    return False


def _survives(written: Any, read: Any, number: int, new_number: int) -> bool:
    before, after = values(written, number), values(read, new_number)
    if not before or not after:
        # Without presence a zero is not written, and it is what an absent field holds.
        field = field_at(written.DESCRIPTOR, number)
        return not any(before + after) and not (before and (field.has_presence or field.is_repeated))
    return len(before) == len(after) and all(map(_equal, before, after))


def _equal(written: Any, read: Any) -> bool:
    if not hasattr(written, "DESCRIPTOR") or not hasattr(read, "DESCRIPTOR"):
        return bool(written == read)
    numbers = [field.number for field, _ in written.ListFields()]
    return read.IsInitialized() and all(_survives(written, read, number, number) for number in numbers)
