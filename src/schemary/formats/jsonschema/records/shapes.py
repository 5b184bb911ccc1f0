"""Subschemas as shapes. Confluent follows `properties`, `items`, `$ref` and the unions, and no other keyword."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

from schemary.formats.jsonschema.syntax import engine
from schemary.formats.jsonschema.syntax.cases import Case
from schemary.formats.jsonschema.syntax.nodes import (
    BARE_INTEGER,
    EVERY_TYPE,
    TYPES,
    UNIONS,
    Node,
    Types,
    reached,
    type_names,
    type_of,
)
from schemary.formats.jsonschema.syntax.tags import tags_in
from schemary.formats.shapes import CHECKS, Check, FieldType, Member, Shape, checks_in, shapes_of, union_type

ShapeOf = Callable[[Node], Shape]

_SCALARS: dict[str, FieldType] = {
    "string": "STRING",
    "integer": "INT",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "null": "NULL",
}
_HOLDERS = ("object", "properties"), ("array", "items")
_LEAF_KEYWORDS = frozenset({"enum", "pattern", "minLength", "maxLength", "minimum", "maximum", BARE_INTEGER})
"""Most subschemas have only these, which hold no others."""


_type_names = cache(type_names)


def shape(root: Node) -> Shape:
    return shapes_of([root], _fill)[0]


def _fill(node: Node, shape: Shape, shape_of: ShapeOf) -> None:
    shape.type, shape.tags, shape.checks = "COMBINED", tags_in(node.raw), _checks(node)
    if _LEAF_KEYWORDS.issuperset(node.rules):
        shape.parts = [("", part) for part in _own(node, shape_of)]
        return
    parts = [*_own(node, shape_of), *map(shape_of, node.parts())]
    for keyword in UNIONS:
        if branches := node.rules.get(keyword):
            kind = union_type(size=len(branches), has_null=any(one.types == TYPES["null"] for one in branches))
            chooser = _Branches(branches, first_only=keyword == "oneOf")
            parts.append(Shape(kind, parts=[("", shape_of(one)) for one in branches], branches=chooser))
    shape.parts = [("", part) for part in (*parts, *_passed_over(node, shape_of))]


def _checks(node: Node) -> list[Check]:
    return checks_in(node.raw.get(CHECKS)) if type(node.raw) is dict else []


def _own(node: Node, shape_of: ShapeOf) -> Iterator[Shape]:
    """What the subschema says by itself, if anything."""
    if "enum" in node.rules:
        yield Shape("ENUM")
        return
    names = _type_names(node.types)
    if node.types == EVERY_TYPE:
        names = [name for name, keyword in _HOLDERS if keyword in node.rules]
    parts = [("", _of_type(node, name, shape_of)) for name in names]
    if len(parts) == 1:
        yield parts[0][1]
    elif parts:
        branches = _Branches([Node({}, TYPES[name]) for name in names], first_only=True)
        yield Shape(union_type(size=len(names), has_null="null" in names), parts=parts, branches=branches)


def _of_type(node: Node, name: str, shape_of: ShapeOf) -> Shape:
    if name == "array":
        items = node.rules.get("items")
        return Shape("ARRAY", parts=[("[]", shape_of(items))] if items else [])
    if name == "object":
        properties = node.rules.get("properties", {}).items()
        members = [Member(key, shape_of(child), tags_in(child.raw), checks=_checks(child)) for key, child in properties]
        return Shape("RECORD" if members else "MAP", members)
    return Shape(_SCALARS[name])


def _passed_over(node: Node, shape_of: ShapeOf) -> Iterator[Shape]:
    rules = node.rules

    def under(*keywords: str) -> list[Node]:
        return [child for keyword, child in node.children() if keyword in keywords]

    def tagged(*keywords: str) -> list[Node]:
        """These say what a value is only if their author has tagged them."""
        return [child for child in under(*keywords) if any(tags_in(each.raw) for each in reached(child))]

    if "enum" in rules:
        kinds = (name for name, keyword in _HOLDERS if tagged(keyword))
        yield from (Shape("COMBINED", parts=[("", _of_type(node, name, shape_of))], reached=False) for name in kinds)
    groups: dict[FieldType, list[tuple[str, Node]]] = {
        "MAP": [("{}", child) for child in under("additionalProperties", "patternProperties", "unevaluatedProperties")],
        "ARRAY": [(f"[{index}]", child) for index, child in enumerate(rules.get("prefixItems", ()))]
        + [("[]", child) for child in under("contains", "unevaluatedItems")],
        "COMBINED": [
            ("", child) for child in (*under("then", "else", "dependentSchemas"), *tagged("if", "not", "propertyNames"))
        ],
    }
    for kind, children in groups.items():
        if children:
            yield Shape(kind, parts=[(marker, shape_of(child)) for marker, child in children], reached=False)


class _Branches:
    def __init__(self, branches: Sequence[Node], *, first_only: bool) -> None:
        self._branches, self._first_only = branches, first_only

    @cached_property
    def _by_type(self) -> dict[str, list[int]]:
        types: list[Types] = [Case([branch]).types for branch in self._branches]
        return {name: [index for index, each in enumerate(types) if name in each] for name in EVERY_TYPE}

    def of(self, value: Any) -> Sequence[tuple[int, Any]]:
        indexes = self._by_type[type_of(float(value) if isinstance(value, Decimal) else value)]
        if len(indexes) > 1:
            indexes = [index for index in indexes if engine.validator(self._branches[index]).is_valid(value)]
        return [(index, value) for index in (indexes[:1] if self._first_only else indexes)]

    def holding(self, index: int, value: Any, *, labelled: bool) -> Any:
        return value
