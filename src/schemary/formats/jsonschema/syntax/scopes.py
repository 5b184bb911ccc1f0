"""Settles `$dynamicRef` and `$recursiveRef`, whose targets depend on the way by which they are reached.

Each leads to the anchor of its name in the outermost resource on that way. So a subschema is copied once for each set
of anchors that can be in force at it, and in a copy every reference is a plain one. Nothing after this step has to know
of scopes.
"""

from collections.abc import Callable
from typing import Any
from weakref import ref

from msgspec.structs import replace

from schemary.formats import effort
from schemary.formats.errors import InvalidSchema
from schemary.formats.jsonschema.syntax.nodes import NODE_MAPS, Node

MAX_SCOPED_SUBSCHEMAS = 100_000
"""Each anchor that only some of the ways to a subschema pass can double its copies."""

_Scope = frozenset[tuple[str, Node]]


def link(referrer: Node, keyword: str, target: Node) -> None:
    """It is a plain reference unless the place that it names has a dynamic anchor to match."""
    written = target.raw if type(target.raw) is dict else {}
    name = referrer.raw[keyword].partition("#")[2]
    if keyword == "$recursiveRef":
        anchor = "" if written.get("$recursiveAnchor") is True else None
    else:
        anchor = name if name and written.get("$dynamicAnchor") == name else None
    del referrer.rules[keyword]
    if "$ref" in referrer.rules:
        referrer.rules["allOf"] = (*referrer.rules.get("allOf", ()), Node({"$ref": target}, anchor=anchor))
    else:
        referrer.rules["$ref"], referrer.anchor = target, anchor


def settled(root: Node, anchors_around: Callable[[Node], dict[str, Node]]) -> Node:
    """`anchors_around` gives the dynamic anchors of the resource that a node is written in."""
    copies: dict[tuple[Node, _Scope], Node] = {}
    pending: list[tuple[Node, dict[str, Node]]] = []

    def copy(node: Node, outer: dict[str, Node]) -> Node:
        if node.literal or not node.rules:
            return node
        anchors = anchors_around(node) | outer
        key = node, frozenset(anchors.items())
        if key not in copies:
            if len(copies) >= MAX_SCOPED_SUBSCHEMAS:
                raise InvalidSchema(f"its dynamic references lead to more than {MAX_SCOPED_SUBSCHEMAS:,} subschemas")
            copies[key] = replace(node, compiled=None, _target=None)
            pending.append((copies[key], anchors))
        return copies[key]

    def copied_rule(keyword: str, rule: Any, anchors: dict[str, Node]) -> Any:
        if type(rule) is Node:
            return copy(rule, anchors)
        if type(rule) is tuple:
            return tuple(copy(child, anchors) for child in rule)
        return {name: copy(child, anchors) for name, child in rule.items()} if keyword in NODE_MAPS else rule

    top = copy(root, {})
    while pending:
        effort.check()
        node, anchors = pending.pop()
        rules = node.rules | ({"$ref": anchors[node.anchor]} if node.anchor in anchors else {})
        node.rules = {keyword: copied_rule(keyword, rule, anchors) for keyword, rule in rules.items()}
        for _, child in node.children():
            if not child.literal and child.rules and child.parent and child.parent.raw is node.raw:
                child.holder = ref(node)
    return top
