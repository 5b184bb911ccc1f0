"""A descriptor's custom options, read from their bytes once the files that declare them are linked.

The reverse of `option_bytes`. A number that no linked file declares has no name to be printed under, and is left out.
Confluent's own options are the decompiler's, which gives them the form that Confluent prints.
"""

import struct
from collections.abc import Iterator
from math import isfinite
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from schemary.formats import effort
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.numbers import shortest_float
from schemary.formats.protobuf import wire
from schemary.formats.protobuf.syntax.decompiler import META_OPTIONS
from schemary.formats.protobuf.syntax.option_bytes import PACKED_AS
from schemary.formats.protobuf.syntax.tree import SCALARS, Enum, Field, File, Message, Option, Value, Word, listed

_Members = dict[int, tuple[str, Field]]
"""A message's fields by number, each with the key that it is printed under."""


def read_custom_options(file: File) -> bool:
    """Adds them to a linked file that came as a descriptor. Returns whether it had any."""
    reader, found = _Reader(file), False
    for options, kind, data in file.encoded_options:
        try:
            values = reader.custom(kind, data)
        except (DecodeError, wire.Malformed, struct.error):
            raise InvalidSchema(f"a custom option in the descriptor's {kind} is malformed") from None
        options += [Option(key[1:-1], item, custom=True) for key, value in values.items() for item in listed(value)]
        found = found or bool(values)
    file.encoded_options = []
    return found


def _fields_in(data: bytes) -> Any:
    return UnknownFieldSet(Empty.FromString(data))


class _Reader:
    def __init__(self, file: File) -> None:
        self._extensions: dict[str, _Members] = {}
        for each in (*file.dependencies.values(), file):
            names = {field: name for name, field in each.extension_fields.items()}
            for extend in (*each.extends, *(extend for message in each.all_messages() for extend in message.extends)):
                members = self._extensions.setdefault(extend.target.full_name if extend.target else "", {})
                own = (field for field in extend.fields if field in names and names[field] not in META_OPTIONS.values())
                members |= {field.number: (f"[{names[field]}]", field) for field in own}
        self._members: dict[Message, _Members] = {}

    def custom(self, kind: str, data: bytes) -> dict[str, Value]:
        return self._message(self._extensions.get(f"google.protobuf.{kind}", {}), [_fields_in(data)], 0)

    def _members_of(self, message: Message) -> _Members:
        if message not in self._members:
            own = {field.number: (field.group.name if field.group else field.name, field) for field in message.fields}
            self._members[message] = self._extensions.get(message.full_name, {}) | own
        return self._members[message]

    def _message(self, members: _Members, pieces: list[Any], depth: int) -> dict[str, Value]:
        """A message can come in several pieces, which merge."""
        effort.check()
        if depth > MAX_NESTING // 2:
            raise InvalidSchema(f"a custom option is nested more than {MAX_NESTING // 2} deep")
        given: dict[int, list[Any]] = {}
        for member in (member for piece in pieces for member in piece if member.field_number in members):
            given.setdefault(member.field_number, []).append(member.data)
        values = {members[n][0]: self._field(members[n][1], given[n], depth + 1) for n in sorted(given)}
        return {key: value for key, value in values.items() if value != []}

    def _field(self, field: Field, given: list[Any], depth: int) -> Value:
        repeated = field.label == "repeated" or bool(field.key)
        if field.key:
            value = Field("", field.type, "value", 2, target=field.target)
            members = {1: ("key", Field("", field.key, "key", 1)), 2: ("value", value)}
        elif isinstance(field.target, Message):
            members = self._members_of(field.target)
        elif field.target is None and field.type not in SCALARS:
            return []
        else:
            scalars = [_scalar(field, each) for data in effort.checked(given) for each in _unpacked(field, data)]
            return scalars if repeated or not scalars else scalars[-1]
        pieces = [_fields_in(data) if isinstance(data, bytes) else data for data in given if not isinstance(data, int)]
        if repeated:
            return [self._message(members, [piece], depth) for piece in pieces]
        return self._message(members, pieces, depth)


def _unpacked(field: Field, data: Any) -> Iterator[int | bytes]:
    """Each value in one occurrence of a scalar field. As in any reader, one of the wrong wire type is passed over."""
    is_text = SCALARS.get(field.type) == "text"
    if isinstance(data, bytes if is_text else int):
        yield data
    elif isinstance(data, bytes) and field.type in PACKED_AS:
        yield from (bits for (bits,) in struct.iter_unpack(_bits_of(field.type), data))
    elif isinstance(data, bytes):
        view, at = memoryview(data), 0
        while at < len(view):
            number, at = wire.read_varint(view, at)
            yield number


def _bits_of(type: str) -> str:
    return "<I" if struct.calcsize(PACKED_AS[type]) == 4 else "<Q"


def _scalar(field: Field, data: int | bytes) -> Value:
    if isinstance(data, bytes):
        return data.decode(errors="surrogateescape")
    if field.type in PACKED_AS:
        (number,) = struct.unpack(PACKED_AS[field.type], struct.pack(_bits_of(field.type), data))
        return Word(shortest_float(number) if field.type == "float" and isfinite(number) else number)
    if field.type == "bool":
        return Word("true" if data else "false")
    if SCALARS.get(field.type) == "zigzag":
        return Word((data >> 1) ^ -(data & 1))
    signed = data - 2**64 if data >= 2**63 and not field.type.startswith("uint") else data
    constants = field.target.constants if isinstance(field.target, Enum) else ()
    return Word(next((constant.name for constant in constants if constant.number == signed), signed))
