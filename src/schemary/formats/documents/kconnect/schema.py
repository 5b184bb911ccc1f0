"""The schema half of what Kafka Connect's JSON converter writes."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.schema import Field, Schema
from schemary.formats.text import jsontext

_SCALARS = ("boolean", "int8", "int16", "int32", "int64", "float", "double", "bytes", "string")
_CONTAINERS = {"array": ("items",), "map": ("keys", "values"), "struct": ()}
_SETTINGS = {
    "optional": (bool, "true or false"),
    "name": (str, "a string"),
    "doc": (str, "a string"),
    "version": (int, "a whole number"),
    "parameters": (dict, "an object"),
}


class ConnectSchema(Schema):
    """Never detected, as in Apicurio: a Connect schema such as `{"type": "string"}` is also an Avro one."""

    format = "KCONNECT"
    comparable = False

    def __init__(self, text: str, tree: dict[str, Any]) -> None:
        self.text, self._tree = text, tree
        self.name = tree["name"] if isinstance(tree.get("name"), str) else None

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        tree = jsontext.loads(text)
        _check(tree, "", 0, validate=validate)
        return cls(text, tree)

    def normalized(self) -> str:
        return jsontext.dumps(self._tree, sort_keys=True)

    def fields(self) -> list[Field]:
        return list(_rows(self._tree, "", 0))


def _check(node: Any, path: str, depth: int, *, validate: bool) -> None:
    def invalid(reason: str) -> InvalidSchema:
        return InvalidSchema(reason, path=path)

    if depth > MAX_NESTING:
        raise InvalidSchema(f"the schema is nested too deeply; the limit is {MAX_NESTING} levels")
    if not isinstance(node, dict) or not isinstance(kind := node.get("type"), str):
        raise invalid('a Connect schema is an object with a "type"')
    if kind not in _SCALARS and kind not in _CONTAINERS:
        raise invalid(f"unknown type {kind!r}; the types are {', '.join((*_SCALARS, *_CONTAINERS))}")
    for key, (expected, wording) in _SETTINGS.items() if validate else ():
        if node.get(key) is not None and type(node[key]) is not expected:
            raise invalid(f'"{key}" must be {wording}')
    for key in _CONTAINERS.get(kind, ()):
        if key not in node:
            raise invalid(f'the {kind} needs "{key}"')
        _check(node[key], f"{path}/{key}", depth + 1, validate=validate)
    if kind != "struct":
        return
    if not isinstance(node.get("fields"), list):
        raise invalid('the struct needs a list of "fields"')
    names = set()
    for index, field in enumerate(node["fields"]):
        _check(field, f"{path}/fields/{index}", depth + 1, validate=validate)
        if not isinstance(name := field.get("field"), str):
            raise InvalidSchema('a struct\'s field needs its name in "field"', path=f"{path}/fields/{index}")
        if name in names:
            raise invalid(f"there are two fields named {name!r}")
        names.add(name)


def _label(node: dict[str, Any]) -> str:
    kind: str = node["type"]
    if inner := _CONTAINERS.get(kind):
        return f"{kind}<{', '.join(_label(node[key]) for key in inner)}>"
    return f"{kind} ({node['name']})" if node.get("name") else kind


def _rows(node: dict[str, Any], prefix: str, depth: int) -> Iterator[Field]:
    for key in _CONTAINERS.get(node["type"], ()):
        yield from _rows(node[key], f"{prefix}key." if key == "keys" else prefix, depth)
    for field in node["fields"] if node["type"] == "struct" else ():
        path, doc = prefix + field["field"], field.get("doc")
        default = jsontext.dumps(field["default"]) if "default" in field else None
        required = not field.get("optional")
        yield Field(path, _label(field), depth, default, required, doc=doc if isinstance(doc, str) else None)
        yield from _rows(field, f"{path}.", depth + 1)
