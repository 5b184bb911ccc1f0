"""Reading stored records with another schema. Protobuf seldom fails, so what counts most is whether values survive."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.message import DecodeError, Message

from schemary.formats.protobuf.records import faults
from schemary.formats.schema import Mishap

_Messages = Mapping[str, tuple[int, ...]]


def counterpart(message: str, written: _Messages, wanted: _Messages) -> str | None:
    """The message of the same name, in any package, or else the new one that has taken its place."""
    if message in wanted:
        return message
    new, short = [name for name in wanted if name not in written], message.rpartition(".")[2]
    namesakes = [name for name in new if name.rpartition(".")[2] == short]
    return next(iter(namesakes or [name for name in new if wanted[name] == written[message]]), None)


class ProtobufTrial:
    def __init__(self, reader: Any, writer: Any, *, suspect: bool) -> None:
        """Of two message classes. There is no reader if the schema lacks the message."""
        self._reader, self._writer, self._suspect = reader, writer, suspect

    def reads(self, data: bytes) -> bool:
        return self._reader is not None and _parsed(self._reader, data) is not None

    def failure(self, data: bytes) -> Mishap:
        if self._reader is None:
            return Mishap("", f"the new schema has no message {self._writer.DESCRIPTOR.name}", is_missing=True)
        # The search would stop at a field that the reader lacks, which is no failure.
        record = _parsed(self._writer, data)
        for field, _ in record.ListFields():
            alone = self._writer()
            alone.CopyFrom(record)
            for other, _ in record.ListFields():
                if other is not field and not other.is_extension:
                    alone.ClearField(other.name)
            if not self.reads(part := alone.SerializePartialToString()):
                return Mishap(field.name, faults.in_bytes(part, self._reader.DESCRIPTOR).reason)
        return Mishap("", "it does not fit the new schema")

    def misreading(self, data: bytes) -> Mishap | None:
        if not self._suspect or (written := _parsed(self._writer, data)) is None:
            return None
        read = _parsed(self._reader, data)
        if not read.IsInitialized() and written.IsInitialized():
            reason = "this required field is missing, which fails in Java"
            return Mishap(read.FindInitializationErrors()[0], reason, is_missing=True)
        return _difference(written, read, "")


def _parsed(kind: Any, data: bytes) -> Any:
    try:
        return kind.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        return None


def _difference(written: Any, read: Any, prefix: str) -> Mishap | None:
    """A field that the reader has dropped is not missed, unless it asks for that name under another number."""
    descriptor = read.DESCRIPTOR
    for field, value in written.ListFields():
        path, own = prefix + field.name, descriptor.fields_by_number.get(field.number)
        namesake = descriptor.fields_by_name.get(field.name)
        if namesake and namesake.number != field.number:
            return Mishap(path, f"it was written as field {field.number}, and is looked for as {namesake.number}")
        if own is None or field.is_extension:
            continue
        before, after = _values(field, value), _values(own, getattr(read, own.name))
        if len(before) != len(after) or (own.has_presence and not read.HasField(own.name)):
            return Mishap(path, "the value is lost")
        for old, new in zip(before, after, strict=True):
            if isinstance(old, Message) and isinstance(new, Message):
                if found := _difference(old, new, f"{path}."):
                    return found
            elif not _is_same(old, new):
                return Mishap(path, "it is read as another value")
    return None


def _values(field: Any, value: Any) -> list[Any]:
    if field.message_type and field.message_type.GetOptions().map_entry:
        return [each for key in sorted(value) for each in (key, value[key])]
    return list(value) if field.is_repeated else [value]


def _is_same(old: Any, new: Any) -> bool:
    return bool(_stored(old) == _stored(new) or (old != old and new != new))


def _stored(value: Any) -> Any:
    if isinstance(value, Message):
        return value.SerializePartialToString()
    return value.encode() if isinstance(value, str) else value
