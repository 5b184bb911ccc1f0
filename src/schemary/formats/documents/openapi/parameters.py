"""Parameters and headers, whose values are sent as text."""

import json
from typing import Any, NamedTuple

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.documents.apidoc.shapes import CONSTRAINTS
from schemary.formats.limits import MAX_NESTING

_COLLECTIONS = {"csv": "commas", "ssv": "spaceDelimited", "pipes": "pipeDelimited", "multi": "repeated"}
_SCALARS = {"string", "integer", "number", "boolean"}


class Parameter(NamedTuple):
    label: str
    cursor: Cursor
    schema: Cursor
    required: bool
    styles: dict[str, str]
    """How it is written, for each of `scalar`, `array` and `object` that it may be."""
    media_type: str

    def written_otherwise(self, other: "Parameter") -> tuple[str, str] | None:
        """How each of the two writes some value, if they differ."""
        if self.media_type != other.media_type:
            return self.media_type or "plain text", other.media_type or "plain text"
        differing = (
            shape for shape in self.styles if self.styles[shape] != other.styles.get(shape, self.styles[shape])
        )
        return next(((self.styles[shape], other.styles[shape]) for shape in differing), None)


def parameter(cursor: Cursor, label: str, place: str) -> Parameter:
    media_type, holder = next(cursor.at("content").entries(), ("", cursor))
    schema = holder.raw("schema")
    if inline := not schema.present and isinstance(cursor.value, dict):
        keys = (*CONSTRAINTS, "items", "format")
        written: dict[str, Any] = {key: cursor.value[key] for key in keys if key in cursor.value and key != "required"}
        schema = cursor._replace(value=written)
    shapes = {"scalar" if name in _SCALARS else name for name in _types(schema)} or {"scalar", "array", "object"}
    styles = {shape: style(cursor, place, shape) for shape in sorted(shapes)}
    if inline and "array" in styles:
        styles["array"] = _COLLECTIONS.get(cursor.text("collectionFormat") or "csv", "tabs")
    return Parameter(label, cursor, schema, cursor.flag("required"), {} if media_type else styles, media_type.lower())


def style(cursor: Cursor, place: str, shape: str) -> str:
    name = cursor.text("style") or ("form" if place in ("query", "cookie") else "simple")
    explode = cursor.flag("explode") if cursor.raw("explode").present else name in ("form", "cookie")
    if shape == "scalar":
        return name if name in ("label", "matrix") else "plain text"
    if name == "deepObject":
        return name
    if name in ("label", "matrix") or (name, shape) == ("simple", "object"):
        return f"{name}, exploded" if explode else name
    if explode and name != "simple":
        return "repeated"
    return "commas" if name in ("form", "simple") else name


def as_read(writer: Parameter, reader: Parameter) -> tuple[Cursor, bool]:
    """The writer's schema as the reader parses its text, and whether a value that fails is then a sure example."""
    if writer.media_type or reader.media_type:
        return writer.schema, True
    written, taken = _types(writer.schema), _types(reader.schema)
    if taken == {"array"} and written and written <= _SCALARS:
        if "string" in written and reader.styles["array"] != "repeated":  # It could hold the delimiter.
            return writer.schema, False
        if writer.styles["scalar"] == "plain text" and not reader.styles["array"].startswith(("label", "matrix")):
            item, sure = _retyped(writer.schema, reader.schema.followed().raw("items"))
            return item._replace(value={"type": "array", "items": item.value, "minItems": 1, "maxItems": 1}), sure
    return _retyped(writer.schema, reader.schema)


def _retyped(writer: Cursor, reader: Cursor, depth: int = 0) -> tuple[Cursor, bool]:
    written, taken, schema = _types(writer), _types(reader), writer.followed()
    if written == taken == {"array"} and schema.raw("items").present and not depth:
        items, sure = _retyped(schema.raw("items"), reader.followed().raw("items"), 1)
        changed = items.value is not schema.raw("items").value
        return (schema._replace(value={**schema.value, "items": items.value}) if changed else writer), sure
    if written <= taken or not taken or written | taken == {"integer", "number"}:
        return writer, True
    listed = [True, False] if written == {"boolean"} else None
    listed = [schema.value["const"]] if schema.raw("const").present else schema.raw("enum").value or listed
    if isinstance(listed, list) and taken <= _SCALARS:
        return writer._replace(value={"enum": [_parsed(each, taken) for each in listed if each is not None]}), True
    if taken == {"string"} and not _constrains(reader.followed()):
        return writer._replace(value={"type": "string"}), True
    return writer, written == {"string"} and "array" not in taken


def _parsed(value: Any, types: set[str]) -> Any:
    text = value if isinstance(value, str) else json.dumps(value)
    if "string" in types:
        return text
    try:
        return json.loads(text) if len(text) < MAX_NESTING else text
    except ValueError:
        return text


def _constrains(schema: Cursor) -> bool:
    keys = (*CONSTRAINTS, "allOf", "anyOf", "oneOf", "not", "if")
    return any(schema.raw(key).present for key in keys if key not in ("type", "default"))


def _types(schema: Cursor) -> set[str]:
    """Every type that it names, other than null, through references and combinations."""
    found, seen, queue = set(), set(), [schema.followed()]
    for each in queue:
        if each.steps not in seen:
            seen.add(each.steps)
            found |= {each.text("type"), *each.raw("type").words()}
            queue += (branch for key in ("allOf", "anyOf", "oneOf") for branch in each.raw(key).elements())
    return found - {"", "null"}
