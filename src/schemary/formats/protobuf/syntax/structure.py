"""A file as rows for people, and as the message indexes that records carry."""

import json
import math
import re
from collections.abc import Iterator

from schemary.formats.protobuf.syntax import tree
from schemary.formats.protobuf.syntax.scanner import integer
from schemary.formats.protobuf.syntax.tags import meta
from schemary.formats.protobuf.syntax.tree import (
    Enum,
    File,
    Message,
    Word,
    is_required,
    key_and_value,
    option,
    type_text,
    unicode,
)
from schemary.formats.schema import Field

_TRAILING_COMMENT = re.compile(r"[^\n;{]{0,500};[ \t]*//+([^\r\n]*)")
_COMMENT_MARKS = re.compile(r"^(?://+|/\*+|\*+(?!/))|\*+/$")
_MAX_COMMENT = 4000


def rows(parent: File | Message, depth: int = 0) -> Iterator[Field]:
    """Each message and enum, followed by its members."""
    groups = [field.group for field in parent.fields if field.group] if isinstance(parent, Message) else []
    for message in (*groups, *parent.messages):
        if not message.map_entry:
            yield Field(message.local_name, "message", depth, doc=_doc(message.file, message))
            yield from (_field(message, field, depth + 1) for field in message.fields)
            yield from rows(message, depth + 1)
    for enum in parent.enums:
        yield Field(enum.local_name, "enum", depth, doc=_doc(enum.file, enum))
        for constant in enum.constants:
            path = f"{enum.local_name}.{constant.name}"
            yield Field(path, "constant", depth + 1, number=constant.number, doc=_doc(enum.file, constant))


def indexes(parent: File | Message, prefix: tuple[int, ...] = ()) -> Iterator[tuple[str, tuple[int, ...]]]:
    for index, message in enumerate(parent.messages):
        if not message.map_entry:
            yield message.full_name, (*prefix, index)
            yield from indexes(message, (*prefix, index))


def _field(message: Message, field: tree.Field, depth: int) -> Field:
    type = type_text(field)
    if field.oneof:
        type = f"{type} (oneof {field.oneof})"
    elif not key_and_value(field)[0] and (field.label == "repeated" or message.file.syntax == "proto3"):
        type = f"{field.label} {type}".lstrip()
    path = f"{message.local_name}.{field.name}"
    return Field(path, type, depth, _default(field), is_required(field), field.number, _doc(message.file, field))


def _default(field: tree.Field) -> str | None:
    value = option(field.options, "default")
    if not isinstance(value, Word):
        return None if value is None else json.dumps(value)
    if value in ("true", "false"):
        return str(value)
    if (whole := integer(value)) is not None:
        return str(whole)
    try:
        return json.dumps(float(value) if math.isfinite(float(value)) else str(value))
    except ValueError:
        return json.dumps(str(value))


def _doc(file: File, node: Message | Enum | tree.Field | tree.Constant) -> str | None:
    """Confluent's `doc` option, or else the comment above the declaration or at the end of its line."""
    if isinstance(doc := meta(node.options).get("doc"), str):
        return unicode(doc)
    source, end, lines = file.source, node.at, []
    floor = max(0, end - _MAX_COMMENT)
    end = source.rfind("\n", floor, end)
    while end > floor:
        start = source.rfind("\n", floor, end)
        line = source[max(start + 1, floor) : end].strip()
        if not line.startswith(("//", "/*", "*")):
            break
        lines.append(_COMMENT_MARKS.sub("", line).strip())
        end = start
    if not lines and (found := _TRAILING_COMMENT.match(source, node.at)):
        lines.append(found[1][:_MAX_COMMENT])
    return " ".join(reversed(lines)).strip() or None
