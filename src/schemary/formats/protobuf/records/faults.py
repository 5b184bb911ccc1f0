"""Faults that the runtime overlooks, or reports without saying where."""

from contextlib import suppress
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from schemary.formats.errors import InvalidValue
from schemary.formats.limits import MAX_NESTING
from schemary.formats.protobuf import wire
from schemary.formats.protobuf.syntax.tree import unicode

TOO_DEEP = f"the record is nested more than {MAX_NESTING} deep"

_F = FieldDescriptor
_WIRE_TYPES = {
    **dict.fromkeys((_F.TYPE_FIXED32, _F.TYPE_SFIXED32, _F.TYPE_FLOAT), wire.FIXED32),
    **dict.fromkeys((_F.TYPE_FIXED64, _F.TYPE_SFIXED64, _F.TYPE_DOUBLE), wire.FIXED64),
    **dict.fromkeys((_F.TYPE_STRING, _F.TYPE_BYTES, _F.TYPE_MESSAGE), wire.LENGTH),
    _F.TYPE_GROUP: wire.START_GROUP,
}
_WIRE_NAMES = ("a varint", "64 bits", "length-delimited data", "a group", "the end of a group", "32 bits")
_MAX_SEARCHED = 20_000
"""Fields looked at to name a fault. The search runs in Python, so it must cost no more than a small record."""


def in_bytes(data: bytes, descriptor: Any) -> InvalidValue:
    """Why bytes that are known to be wrong are wrong."""
    found = _Search().message(memoryview(data), descriptor, ())
    return found or InvalidValue(f"the bytes are not a {descriptor.name} record")


def within(place: str, error: InvalidValue) -> InvalidValue:
    """The error of a part, as the error of what holds it at `place`: a field's name, or an index in brackets."""
    if error.reason == TOO_DEEP:
        return error
    dot = "." if error.path[:1] not in ("", "[") else ""
    return InvalidValue(unicode(error.reason), unicode(place) + dot + error.path)


def incomplete(record: Any) -> InvalidValue:
    """Why the runtime would not serialize it."""
    if missing := record.FindInitializationErrors():
        return InvalidValue("this required field is missing", missing[0])
    return InvalidValue(TOO_DEEP)


class _Search:
    def __init__(self) -> None:
        self._left = _MAX_SEARCHED

    def message(self, data: memoryview, descriptor: Any, path: tuple[str, ...]) -> InvalidValue | None:
        if len(path) > MAX_NESTING:
            return InvalidValue(TOO_DEEP)
        outer: list[tuple[Any, tuple[str, ...]]] = []
        try:
            for number, wire_type, value in wire.members(data):
                self._left -= 1
                if self._left < 0:
                    return None
                if wire_type == wire.END_GROUP and outer:
                    descriptor, path = outer.pop()
                    continue
                field = _field(descriptor, number)
                if field is None:
                    return InvalidValue(f"{descriptor.name} has no field number {number}", ".".join(path))
                if fault := self._value(value, wire_type, field, (*path, field.name)):
                    return fault
                if wire_type == wire.START_GROUP and len(path) < MAX_NESTING:
                    outer.append((descriptor, path))
                    descriptor, path = field.message_type, (*path, field.name)
        except wire.Malformed as error:
            field = _field(descriptor, error.number)
            return InvalidValue(error.reason, ".".join((*path, field.name) if field else path))
        return None

    def _value(self, value: memoryview, wire_type: int, field: Any, path: tuple[str, ...]) -> InvalidValue | None:
        expected = _WIRE_TYPES.get(field.type, wire.VARINT)
        reason = ""
        packed = wire_type == wire.LENGTH and field.is_repeated and expected != wire.START_GROUP
        if wire_type != expected and not packed:
            reason = f"expected {_WIRE_NAMES[expected]}, but found {_WIRE_NAMES[wire_type]}"
        elif field.type == _F.TYPE_MESSAGE:
            return self.message(value, field.message_type, path)
        elif field.type == _F.TYPE_STRING:
            try:
                str(value, "utf-8")
            except UnicodeDecodeError:
                reason = "the string is not UTF-8"
        elif field.enum_type and field.enum_type.is_closed:
            reason = self._constants(value, field)
        return InvalidValue(reason, ".".join(path)) if reason else None

    def _constants(self, data: memoryview, field: Any) -> str:
        """What is wrong with one value of a closed enum, or with several that are packed."""
        at = 0
        while at < len(data) and self._left >= 0:
            self._left -= 1
            unsigned, at = wire.read_varint(data, at, field.number)
            number = (unsigned + 2**31) % 2**32 - 2**31
            if number not in field.enum_type.values_by_number:
                return f"{field.enum_type.name} has no constant {number}"
        return ""


def _field(descriptor: Any, number: int) -> Any:
    if not 0 < number < 2**29:
        return None
    with suppress(KeyError):
        return descriptor.fields_by_number.get(number) or descriptor.file.pool.FindExtensionByNumber(descriptor, number)
    return None
