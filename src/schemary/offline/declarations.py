"""The names that a file declares, by which other schemas can refer to it whatever the file is called."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from schemary.formats.errors import InvalidSchema
from schemary.offline.files import Tree
from schemary.offline.yaml_schemas import as_json

AVRO_AT_ANY_DEPTH = "AVRO, at any depth"
"""In place of a format. It costs a whole parse of each file."""


class _Header(msgspec.Struct):
    type: object = None
    name: str = ""
    namespace: str | None = None
    id: str = ""
    dollar_id: str = msgspec.field(name="$id", default="")


_TOP_LEVEL = _Header | list[_Header | str]


def declared_names(tree: Tree, path: Path, format: str) -> list[str]:
    """Empty for a file of another kind, or one that cannot be parsed."""
    read = _READERS.get((format, tree.extension(path)))
    try:
        return read(tree.text(path)) if read else []
    except (InvalidSchema, ValueError, RecursionError):
        return []


def _avro_names(text: str) -> list[str]:
    """The full names of the types at the top level."""
    if "//" in text or "/*" in text:
        # Avro's parsers allow comments, such as a licence at the top.
        from schemary.formats.avro.syntax.document import Document

        top: Any = msgspec.convert(Document(text).data, _TOP_LEVEL)
    else:
        top = msgspec.json.decode(text, type=_TOP_LEVEL)
    return [
        f"{header.namespace}.{header.name}" if header.namespace and "." not in header.name else header.name
        for header in _headers(top)
        if header.type in ("record", "error", "enum", "fixed")
    ]


def names_defined(avro: str) -> list[str]:
    """The full names of all the types that an Avro schema defines, at any depth."""
    from schemary.formats.avro.syntax.document import Document
    from schemary.formats.avro.syntax.parser import Parser

    parser = Parser(Document(avro), validate=False)
    parser.read()
    return list(parser.names)


def _yaml_ids(text: str) -> list[str]:
    """Most YAML in a repository is no schema, and is not worth parsing."""
    return _json_ids(as_json(text)) if "$id" in text or "json-schema.org" in text else []


def _json_ids(text: str) -> list[str]:
    headers = _headers(msgspec.json.decode(text, type=_TOP_LEVEL))
    ids = [(header.dollar_id or header.id).rstrip("#") for header in headers]
    return list(filter(None, ids))


def _headers(top: Any) -> list[_Header]:
    return [header for header in (top if isinstance(top, list) else [top]) if isinstance(header, _Header)]


_READERS: dict[tuple[str, str], Callable[[str], list[str]]] = {
    ("AVRO", ".avsc"): _avro_names,
    ("AVRO", ".avro"): _avro_names,
    ("AVRO", ".json"): _avro_names,
    (AVRO_AT_ANY_DEPTH, ".avsc"): names_defined,
    ("JSON", ".json"): _json_ids,
    ("JSON", ".yaml"): _yaml_ids,
    ("JSON", ".yml"): _yaml_ids,
}
"""By the importer's format and the file's extension."""
