"""Changes that Avro's rules allow, but that break Pulsar's JSON and PROTOBUF messages.

Both types are written in Avro's notation, yet no Avro reader resolves their messages. A JSON reader goes by a field's
name alone, and holds bytes as base64. A Protobuf reader goes by the numbers in the property `__PARSING_INFO__`.
"""

from collections.abc import Iterator
from typing import cast

import msgspec
from msgspec import Struct

from schemary.formats import effort
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax import model
from schemary.formats.findings import Direction, Finding
from schemary.formats.pulsar.from_pulsar import translate
from schemary.formats.pulsar.info import SIDES, SchemaInfo, sides_of

_WIDER = {"INT32": "INT64", "UINT32": "UINT64", "SINT32": "SINT64", "STRING": "BYTES"}

_Break = tuple[str, str, str]
"""A path, what happens there, and the edit that avoids it."""


class _NumberedField(Struct):
    number: int
    name: str
    type: str = ""
    label: str = ""


def misread(candidate: SchemaInfo, earlier: SchemaInfo, direction: Direction) -> list[Finding]:
    """The two have the same type."""
    writer, reader = (earlier, candidate) if direction == "backward" else (candidate, earlier)
    return [
        Finding(
            kind="PULSAR_MESSAGE_MISREAD",
            path=path,
            direction=direction,
            message=message,
            hint=hint,
            no_example="The messages of this type are not Avro.",
        )
        for path, message, hint in _breaks(writer, reader)
    ]


def _breaks(writer: SchemaInfo, reader: SchemaInfo) -> Iterator[_Break]:
    if writer.type == "KEY_VALUE":
        for name, written, read in zip(SIDES, sides_of(writer), sides_of(reader), strict=True):
            for path, message, hint in _breaks(written, read):
                yield f"{name}.{path}", message, hint
    elif writer.type == "PROTOBUF":
        yield from _protobuf_breaks(_numbered_fields(writer), _numbered_fields(reader))
    elif writer.type == "JSON":
        sources = translate(writer).source, translate(reader).source
        # Pulsar's legacy form is JSON Schema, whose own rules suffice.
        if all(source.format == "AVRO" for source in sources):
            yield from _json_breaks(*(cast(AvroSchema, source.parse()).root for source in sources))


def _json_breaks(writer: model.Type, reader: model.Type) -> Iterator[_Break]:
    seen, pending = set(), [("", writer, reader)]
    while pending:
        effort.check()
        path, written, read = pending.pop()
        if (written, read) in seen and isinstance(written, model.Record):
            continue
        seen.add((written, read))
        if isinstance(written, model.Union) or isinstance(read, model.Union):
            for branch in model.branches(written):
                same = [each for each in model.branches(read) if each.name == branch.name]
                pending += [(path, branch, each) for each in same or model.branches(read)]
        elif {written.kind, read.kind} == {"string", "bytes"}:
            message = f"'{path}' is written as {written.kind} and read as {read.kind}, but JSON holds bytes as base64."
            yield path, message, "Keep its type, and add a new field."
        elif isinstance(written, model.Container) and isinstance(read, model.Container):
            pending.append((path + written.marker, written.element, read.element))
        elif isinstance(written, model.Record) and isinstance(read, model.Record):
            for field in read.fields.values():
                inner = f"{path}.{field.name}".lstrip(".")
                if field.name in written.fields:
                    pending.append((inner, written.fields[field.name].type, field.type))
                elif alias := next((name for name in field.aliases if name in written.fields), None):
                    message = f"JSON readers know no aliases, so '{inner}' does not get what was written as '{alias}'."
                    yield inner, message, "Keep the field's name."


def _numbered_fields(info: SchemaInfo) -> list[_NumberedField]:
    """Properties are free text to Pulsar, so one that cannot be read gives no numbers."""
    try:
        return msgspec.json.decode(info.properties.get("__PARSING_INFO__", "[]"), type=list[_NumberedField])
    except (msgspec.DecodeError, RecursionError):
        return []


def _protobuf_breaks(written: list[_NumberedField], read: list[_NumberedField]) -> Iterator[_Break]:
    by_number, by_name = {field.number: field for field in read}, {field.name: field for field in read}
    for field in written:
        namesake, holder = by_name.get(field.name), by_number.get(field.number)
        if namesake and namesake.number != field.number:
            message = f"'{field.name}' is written as number {field.number} and read as number {namesake.number}."
            yield field.name, message, "Keep the field's number."
        elif holder and holder.type not in (field.type, _WIDER.get(field.type)):
            message = f"Number {field.number} is written as {field.type} and read as {holder.type}."
            yield field.name, message, "Keep its type, and add a field with a new number."
        elif holder and field.label == "LABEL_REPEATED" and holder.label != field.label:
            message = f"Number {field.number} is written as a list and read as one value."
            yield field.name, message, "Keep it repeated, and add a field with a new number."
