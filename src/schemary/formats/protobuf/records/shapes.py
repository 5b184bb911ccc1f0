"""Protobuf's messages as shapes. A field's full name is its message's, a dot, and its own."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from schemary.formats.protobuf.syntax.behaviour import has_presence
from schemary.formats.protobuf.syntax.compiler import entry_name
from schemary.formats.protobuf.syntax.tags import meta, tags_in
from schemary.formats.protobuf.syntax.tree import Enum, Field, File, Message, Option, key_and_value, listed
from schemary.formats.shapes import Check, FieldType, Member, Shape, checks_in, shapes_of

_SCALARS: dict[str, tuple[FieldType, Any]] = {
    "string": ("STRING", ""),
    "bytes": ("BYTES", ""),
    "bool": ("BOOLEAN", False),
    "float": ("FLOAT", 0.0),
    "double": ("DOUBLE", 0.0),
    **dict.fromkeys(("int32", "uint32", "sint32", "fixed32", "sfixed32"), ("INT", 0)),
    **dict.fromkeys(("int64", "uint64", "sint64", "fixed64", "sfixed64"), ("LONG", "0")),
}
"""Each with its zero value as it is decoded."""

_WRAPPERS = {
    f"google.protobuf.{name}Value"
    for name in ("String", "Bytes", "Bool", "Float", "Double", "Int32", "UInt32", "Int64", "UInt64")
}
_OWN_FORMS = _WRAPPERS | {
    f"google.protobuf.{name}" for name in ("Timestamp", "Duration", "FieldMask", "Struct", "ListValue", "Value", "Any")
}


def shapes(file: File, messages: Iterable[str]) -> list[Shape]:
    roots = [found for name in messages if isinstance(found := file.types[name], Message)]
    return shapes_of(roots, partial(_fill, file))


def _fill(file: File, message: Message, shape: Shape, shape_of: Callable[[Message], Shape]) -> None:
    name = message.full_name
    shape.type, shape.tags, shape.checks = "RECORD", tags_in(message.options), _checks(message.options)
    shape.logical = name if name in _OWN_FORMS else ""
    if shape.logical and name not in _WRAPPERS:
        return
    scope = message.local_name if message.file is file else name
    for field in message.fields:
        member = Member(field.name, _field(field, name, shape_of), tags_in(field.options), f"{name}.{field.name}")
        member.path, member.implied = f"{scope}.{field.name}", name in _WRAPPERS
        member.checks, member.number = _checks(field.options), field.number
        if not (member.shape.parts or field.oneof or has_presence(field, message.file)):
            member.zero = _zero(field)
        shape.members.append(member)


def _checks(options: Sequence[Option]) -> list[Check]:
    return checks_in(listed(meta(options).get("rules", []))) if options else []


def _field(field: Field, scope: str, shape_of: Callable[[Message], Shape]) -> Shape:
    key, value = key_and_value(field)
    if isinstance(value.target, Message):
        shape = shape_of(value.target)
    else:
        shape = Shape(_SCALARS[value.type][0] if value.type in _SCALARS else "ENUM")
    if key:
        # To Confluent, a map is a list of entries, so the map's own tags do not reach its values.
        entry = field.target.full_name if field.target and not field.key else f"{scope}.{entry_name(field)}"
        holder = Shape("RECORD", [Member("value", shape, (), f"{entry}.value", implied=True)], logical=entry)
        return Shape("MAP", parts=[("", holder)])
    return Shape("ARRAY", parts=[("", shape)]) if field.label == "repeated" else shape


def _zero(field: Field) -> Any:
    if isinstance(field.target, Enum):
        return next((constant.name for constant in field.target.constants), None)
    return _SCALARS[field.type][1] if field.type in _SCALARS else None
