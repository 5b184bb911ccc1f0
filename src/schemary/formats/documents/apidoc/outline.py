"""Rows for the schemas in a document. A `$ref` shows as a name, and what it names is listed once, by itself."""

from collections.abc import Iterator

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.limits import MAX_NESTING
from schemary.formats.schema import Field
from schemary.formats.text import jsontext

_COMBINERS = {"allOf": " & ", "anyOf": " | ", "oneOf": " | "}


def unique(rows: Iterator[Field]) -> list[Field]:
    found: dict[str, Field] = {}
    for row in rows:
        found.setdefault(row.path, row)
    return list(found.values())


def schema_rows(
    schema: Cursor, path: str, depth: int, *, required: bool | None = None, doc: str = ""
) -> Iterator[Field]:
    given = schema.raw("default")
    default = jsontext.dumps(given.value) if given.present else None
    yield Field(path, _label(schema), depth, default, required, doc=doc or schema.text("description") or None)
    if depth < MAX_NESTING:
        yield from _members(schema, path, depth + 1)


def _members(schema: Cursor, path: str, depth: int) -> Iterator[Field]:
    if not isinstance(schema.value, dict):
        return
    required, properties = set(schema.raw("required").words()), schema.raw("properties")
    for name in properties.value if isinstance(properties.value, dict) else ():
        yield from schema_rows(properties.raw(name), f"{path}.{name}", depth, required=name in required)
    for part in (schema.raw("items"), *(part for key in _COMBINERS for part in _parts(schema, key))):
        yield from _members(part, path, depth)


def _parts(schema: Cursor, key: str) -> list[Cursor]:
    parts = schema.raw(key)
    return [parts._replace(value=part) for part in parts.value] if isinstance(parts.value, list) else []


def _label(schema: Cursor) -> str:
    if address := schema.reference:
        return address.rpartition("/")[2]
    for key, joint in _COMBINERS.items():
        if parts := _parts(schema, key):
            return joint.join([_label(part) for part in parts])
    label = schema.text("type") or " | ".join(schema.raw("type").words())
    label = label or ("object" if schema.raw("properties").present else "any")
    if label == "array":
        label = f"array<{_label(schema.raw('items'))}>"
    if isinstance(values := schema.raw("enum").value, list):
        label = f"enum({', '.join(map(str, values))})"
    elif schema.text("format"):
        label += f" ({schema.text('format')})"
    return label + " | null" * schema.flag("nullable")
