"""A schema or a protocol in JSON, which IDL imports, taken apart into the named types that it declares."""

from typing import Any

from schemary.formats.avro.syntax.document import Document
from schemary.formats.avro.syntax.idl.model import (
    Branches,
    Contents,
    File,
    InvalidIdl,
    Node,
    Part,
    Place,
    Use,
    full_name,
    namespace_of,
    primitive,
)
from schemary.formats.avro.syntax.model import PRIMITIVES

_CONTAINERS = {"array": "items", "map": "values"}


def parse(file: File, *, protocol: bool) -> Contents:
    """`Document` bounds the nesting."""
    data, reader = Document(file.text).data, _Reader(file)
    if not protocol:
        reader.type(data, "", "")
    elif isinstance(data, dict) and isinstance(data.get("protocol"), str):
        reader.type(data.get("types", []), namespace_of(_name(data, "protocol", "")), "/types")
    else:
        raise InvalidIdl('is imported as a protocol, but has no "protocol"', Place(file, ""))
    return reader.contents


class _Reader:
    def __init__(self, file: File) -> None:
        self._file, self.contents = file, Contents()

    def type(self, data: Any, namespace: str, pointer: str) -> Part:
        place = Place(self._file, pointer)
        if isinstance(data, list):
            return Branches([self.type(each, namespace, f"{pointer}/{n}") for n, each in enumerate(data)], place)
        kind = data.get("type") if isinstance(data, dict) else data
        if not isinstance(kind, str):
            raise InvalidIdl('a type is a name, a list, or an object whose "type" is a string', place)
        if kind in PRIMITIVES:
            return Node(data, place) if isinstance(data, dict) else primitive(kind, place)
        if isinstance(data, dict) and kind in _CONTAINERS:
            return self._holder(data, _CONTAINERS[kind], namespace, pointer)
        if isinstance(data, dict) and kind in ("record", "error", "enum", "fixed"):
            return Use(self._declare(data, namespace, pointer), place)
        use = Use(full_name(kind, namespace), place, fallback=kind)
        self.contents.uses.append(use)
        return use

    def _holder(self, data: Any, key: str, namespace: str, pointer: str) -> Node:
        """A field, an array or a map."""
        place = Place(self._file, pointer)
        if not isinstance(data, dict) or key not in data:
            raise InvalidIdl(f'expected an object with "{key}"', place)
        return Node({**data, key: self.type(data[key], namespace, f"{pointer}/{key}")}, place)

    def _declare(self, data: dict[str, Any], namespace: str, pointer: str) -> str:
        place = Place(self._file, pointer)
        if not (isinstance(data.get("name"), str) and data["name"].rpartition(".")[2]):
            raise InvalidIdl(f'the {data["type"]} needs a "name", as a string', place)
        name = _name(data, "name", namespace)
        attributes = {key: value for key, value in data.items() if key not in ("name", "namespace")}
        self.contents.types.append(Node(attributes, place, name=name))
        if data["type"] in ("record", "error") and isinstance(data.get("fields"), list):
            rows, inner = enumerate(data["fields"]), namespace_of(name)
            fields: list[Part] = [self._holder(row, "type", inner, f"{pointer}/fields/{n}") for n, row in rows]
            attributes["fields"] = Branches(fields, place)
        return name


def _name(data: dict[str, Any], key: str, enclosing: str) -> str:
    own = data.get("namespace")
    return full_name(data[key], own if isinstance(own, str) else enclosing)
