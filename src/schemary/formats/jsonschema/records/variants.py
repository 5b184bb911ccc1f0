"""Copies of a schema that hold records to its `format`s, or that let some strings be ciphertext."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from schemary.formats.jsonschema.syntax.cases import Case
from schemary.formats.jsonschema.syntax.nodes import NODE_MAPS, TYPES, Node, reached

_INWARD = {"$ref", "allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas", "items", "prefixItems", "contains"}
"""The keywords that lead to subschemas for the same value, or for its elements."""


def format_of(node: Node) -> str | None:
    """Before draft 2019-09, nothing beside a `$ref` has any force."""
    if type(node.raw) is not dict or ("$ref" in node.raw and node.draft <= 7) or "string" not in node.types:
        return None
    return name if type(name := node.raw.get("format")) is str else None


def variant(root: Node, formats: Collection[str], excused: Iterable[Sequence[str]], pattern: str) -> Node:
    """These formats become rules. In the `excused` properties, any string that matches the pattern is valid.

    A property is given by the names that lead to it from the root, past any arrays.
    """
    copies = {node: replace(node, rules={}, compiled=None, _target=None, literal=False) for node in reached(root)}
    for node, copy in copies.items():
        copy.rules.update({keyword: _copied(keyword, rule, copies) for keyword, rule in node.rules.items()})
        if (name := format_of(node)) and name in formats:
            copy.rules["format"] = name
    matching = Node({"pattern": pattern}, TYPES["string"])

    def loosened(node: Node) -> Node:
        return Node({"if": matching, "else": copies[node]}) if "string" in Case([node]).types else copies[node]

    for *outer, name in excused:
        for holder in _declaring(subschemas_at(root, outer), name):
            own = holder.rules["properties"][name]
            copies[holder].rules["properties"][name] = loosened(own)
            for array in _inward([own]):
                if "items" in array.rules:
                    copies[array].rules["items"] = loosened(array.rules["items"])
    return copies[root]


def subschemas_at(root: Node, names: Sequence[str]) -> list[Node]:
    """All that may bear on a property, or on its elements."""
    nodes = _inward([root])
    for name in names:
        nodes = _inward(node.rules["properties"][name] for node in _declaring(nodes, name))
    return nodes


def _copied(keyword: str, rule: Any, copies: dict[Node, Node]) -> Any:
    if type(rule) is Node:
        return copies[rule]
    if type(rule) is tuple:
        return tuple(copies[child] for child in rule)
    return {name: copies[child] for name, child in rule.items()} if keyword in NODE_MAPS else rule


def _declaring(nodes: list[Node], name: str) -> list[Node]:
    return [node for node in nodes if name in node.rules.get("properties", ())]


def _inward(tops: Iterable[Node]) -> list[Node]:
    nodes = list(tops)
    seen = set(nodes)
    for node in nodes:
        fresh = {child for keyword, child in node.children() if keyword in _INWARD} - seen
        seen |= fresh
        nodes += fresh
    return nodes
