"""Options in their binary form, as they stand in a descriptor.

They are encoded from the tree because a custom option's type may be declared in the very file being compiled.
Like Confluent, we accept options that name nothing or hold a value of the wrong type; those are left out.
"""

import struct
from collections.abc import Sequence
from typing import Any
from weakref import ref

from schemary.formats import effort
from schemary.formats.protobuf.syntax import builtin
from schemary.formats.protobuf.syntax.behaviour import is_packed
from schemary.formats.protobuf.syntax.imports import Names
from schemary.formats.protobuf.syntax.scanner import integer, real
from schemary.formats.protobuf.syntax.tree import (
    SCALARS,
    Enum,
    Field,
    File,
    Message,
    Option,
    Word,
    listed,
    option,
)
from schemary.formats.protobuf.wire import (
    END_GROUP,
    FIXED32,
    FIXED64,
    LENGTH,
    START_GROUP,
    VARINT,
    delimited,
    tag,
    varint,
)

PACKED_AS = {"fixed32": "<I", "sfixed32": "<i", "float": "<f", "fixed64": "<Q", "sfixed64": "<q", "double": "<d"}
_TRUTH = {"true": 1, "True": 1, "t": 1, "1": 1, "false": 0, "False": 0, "f": 0, "0": 0}


class OptionEncoder:
    def __init__(self, file: File) -> None:
        self._names = Names(file)
        self._members: dict[Message, dict[str, Field]] = {}
        self.used: dict[File, None] = {}
        """The files that declare the custom options met so far."""

    def encode(self, options: Sequence[Option], kind: str, scope: str) -> bytes:
        """`kind` names the options' message, such as `FieldOptions`."""
        descriptor = builtin.load("google/protobuf/descriptor.proto")
        assert descriptor
        message = descriptor.types[f"google.protobuf.{kind}"]
        assert isinstance(message, Message)
        settings = []
        for found in options:
            first, *rest = [f"[{found.name}]"] if found.custom else found.name.split(".")
            settings.append({first: Option(first, found.value, path=[*rest, *found.path]).nested()})
        return self._message(message, settings, scope)

    def _message(self, message: Message, settings: list[Any], scope: str) -> bytes:
        """One message that merges several settings of it."""
        effort.check()
        if message not in self._members:
            self._members[message] = {
                field.group.name if field.group else field.name: field for field in message.fields
            }
        by_name = self._members[message]
        values: dict[Field, tuple[File, list[Any]]] = {}
        for setting in effort.checked(settings):
            for key, value in setting.items() if isinstance(setting, dict) else ():
                field, file = by_name.get(key), message.file
                if key.startswith("[") and (found := self._names.extension(key[1:-1], scope)):
                    _, field, file = found
                    self.used[file] = None
                if field and option(field.options, "retention") != "RETENTION_SOURCE":
                    values.setdefault(field, (file, []))[1].extend(listed(value))
        ordered = sorted(values, key=lambda field: field.number)
        return b"".join(self._field(field, *values[field], scope, member=field.name in by_name) for field in ordered)

    def _field(self, field: Field, file: File, values: list[Any], scope: str, *, member: bool) -> bytes:
        number, target = field.number, field.target
        if field.key:
            parts = [Field("optional", field.key, "key", 1), Field("optional", field.type, "value", 2, target=target)]
            entry = Message("", ref(file), fields=parts)
            return b"".join(delimited(number, self._message(entry, [value], scope)) for value in values)
        repeated = field.label == "repeated"
        if isinstance(target, Message):
            bodies = [
                self._message(target, group, scope) for group in ([[v] for v in values] if repeated else [values])
            ]
            if field.group:
                return b"".join(tag(number, START_GROUP) + body + tag(number, END_GROUP) for body in bodies)
            return b"".join(delimited(number, body) for body in bodies)
        try:
            scalars = [_scalar(field, value) for value in effort.checked(values if repeated else values[-1:])]
        except (ValueError, KeyError, OverflowError, struct.error):
            return b""
        if repeated and scalars and scalars[0][0] != LENGTH and is_packed(field, file):
            return delimited(number, b"".join(data for _, data in scalars))
        if member and file.syntax == "proto3" and not (field.label or field.oneof):
            scalars = [(wire_type, data) for wire_type, data in scalars if any(data)]
        return b"".join(tag(number, wire_type) + data for wire_type, data in scalars)


def _scalar(field: Field, value: Any) -> tuple[int, bytes]:
    """A value's wire type and its bytes."""
    if not isinstance(value, str) or isinstance(value, Word) == (SCALARS.get(field.type) == "text"):
        raise ValueError(value)
    if not isinstance(value, Word):
        data = value.encode(errors="surrogateescape")
        return LENGTH, varint(len(data)) + data
    number: float | None = integer(value)
    if isinstance(field.target, Enum) and number is None:
        number = {constant.name: constant.number for constant in field.target.constants}[value]
    elif field.type == "bool":
        number = _TRUTH[value]
    elif field.type in ("float", "double"):
        number = real(value)
    if field.type in PACKED_AS:
        data = struct.pack(PACKED_AS[field.type], number)
        return FIXED32 if len(data) == 4 else FIXED64, data
    if not isinstance(number, int):
        raise ValueError(value)
    return VARINT, varint((number << 1) ^ (number >> 63) if SCALARS.get(field.type) == "zigzag" else number)
