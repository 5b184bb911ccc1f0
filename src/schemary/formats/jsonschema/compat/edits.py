"""Operations of JSON Patch on a candidate, in the keywords of its own draft."""

from typing import Any

from schemary.formats.jsonschema.syntax import drafts
from schemary.formats.jsonschema.syntax.nodes import NODE_MAPS, Node
from schemary.formats.text import jsontext
from schemary.formats.text.jsonpointer import pointer

Patch = list[dict[str, Any]]

UNKNOWN: Any = object()
"""A subschema that cannot be carried from one version to the other."""

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


class Editor:
    """Each method returns no operations if the edit is not definite, as when it belongs in a referenced schema."""

    def __init__(self, candidate: Node) -> None:
        self._candidate = candidate

    def put(self, node: Node | None, keyword: str, value: Any, *keys: str | int) -> Patch:
        """Set a keyword, or with `keys` one member of it."""
        if node is None or not self._owns(node) or value is UNKNOWN:
            return []
        name = drafts.spelling(node.raw, keyword, node.draft)
        if name != "type" and name not in drafts.KEYWORDS[node.draft]:
            return []
        if name == "const":
            return [*self.drop(node, "enum"), _operation("add", node, ("enum",), value)]
        if keyword.startswith("exclusive") and node.draft == 4:
            inclusive = keyword.removeprefix("exclusive").lower()
            return [*self.put(node, inclusive, value), _operation("add", node, (name,), True)]
        if keys and (type(node.raw) is not dict or name not in node.raw):
            value = [value] if keys[0] == "-" and keyword not in NODE_MAPS else {keys[0]: value}
            keys = ()
        if type(node.raw) is not dict:
            return self.replace(node, {name: value})
        return [_operation("add", node, (name, *keys), value)]

    def drop(self, node: Node | None, keyword: str, *keys: str | int) -> Patch:
        """Remove a keyword, or with `keys` one member of it."""
        if node is None or not self._owns(node) or type(node.raw) is not dict:
            return []
        name = drafts.spelling(node.raw, keyword, node.draft)
        if name not in node.raw:
            return []
        if keys and len(node.raw[name]) > 1:
            return [_operation("remove", node, (name, *keys))]
        is_draft_4_flag = node.raw[name] is True and name.startswith("exclusive")
        names = [name, name.removeprefix("exclusive").lower()] if is_draft_4_flag else [name]
        return [_operation("remove", node, (each,)) for each in names if each in node.raw]

    def unrequire(self, node: Node, name: str) -> Patch:
        names = node.raw["required"] if "required" in node.rules else []
        if names.count(name) > 1:
            return self.put(node, "required", [other for other in names if other != name])
        return self.drop(node, "required", names.index(name)) if name in names else []

    def replace(self, node: Node | None, value: Any) -> Patch:
        return [_operation("replace", node, (), value)] if node and self._owns(node) and value is not UNKNOWN else []

    def copy(self, node: Node | None) -> Any:
        """A subschema of the earlier version, if it would mean the same in the candidate."""
        if node is None or node.target.raw is None or node.draft != self._candidate.draft:
            return UNKNOWN
        text = jsontext.dumps(node.target.raw)
        return UNKNOWN if any(f'"{keyword}":' in text for keyword in _REFERENCES) else node.target.raw

    def _owns(self, node: Node) -> bool:
        return node.raw is not None and node.root is self._candidate.root


def _operation(name: str, node: Node, keys: tuple[str | int, ...], *value: Any) -> dict[str, Any]:
    operation = {"op": name, "path": node.pointer + pointer(*keys)}
    return operation | {"value": jsontext.plain(value[0])} if value else operation
