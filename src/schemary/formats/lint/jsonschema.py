"""The lint rules of JSON Schema."""

from collections.abc import Iterator

from schemary.formats.findings import Finding, Position
from schemary.formats.jsonschema.schema import JsonSchema
from schemary.formats.jsonschema.syntax.nodes import UNIONS, Node
from schemary.formats.lint import style
from schemary.formats.lint.rules import found
from schemary.formats.lint.style import Declared, has_text

_CONDITIONS = frozenset({"if", "then", "else", "not", "contains", "dependentSchemas", "dependencies"})
"""What is written under these restates part of a value that is declared elsewhere."""


def hazards(schema: JsonSchema, earlier: JsonSchema | None) -> Iterator[Finding]:
    nodes = _declaring(schema)
    fragments = {fragment for node in nodes for fragment in _fragments(node)}
    for node in nodes:
        if "object" in node.types and node not in fragments and node.rules.keys() != {"$ref"}:
            parts = [node, *node.parts(), *(part.target for part in node.parts())]
            if any("properties" in part.rules for part in parts) and not any(map(_is_closed, parts)):
                yield _open_object(node)


def style_faults(schema: JsonSchema) -> Iterator[Finding]:
    nodes = _declaring(schema)
    declared = []
    for node in nodes:
        if node is nodes[0] or (len(node.keys) == 2 and node.keys[0] in ("properties", "$defs", "definitions")):
            is_field, pointer = node.keys[:1] == ("properties",), node.pointer
            name = str(node.keys[-1]) if node.keys else schema.name or "#"
            # What refers to another schema is documented there.
            documented = type(node.raw) is not dict or "$ref" in node.raw or has_text(node.raw.get("description"))
            position = Position(pointer=pointer)
            declared.append(Declared("field" if is_field else "type", name, f"#{pointer}", position, documented))
    yield from style.misnamed([each for each in declared if each.role == "field" and not each.name.startswith("$")])
    yield from style.undocumented(declared, 'Give it a "description".')
    if not any(has_text(nodes[0].annotation(keyword)) for keyword in ("owner", "x-owner")):
        yield style.unowned(Position(pointer=""), 'Add "x-owner" at the top')


def _declaring(schema: JsonSchema) -> list[Node]:
    """The root first."""
    return [node for node in schema.own_subschemas() if not _is_in_condition(node)]


def _is_in_condition(node: Node | None) -> bool:
    while node:
        if node.parent and node.keys[0] in _CONDITIONS:
            return True
        node = node.parent
    return False


def _fragments(node: Node) -> Iterator[Node]:
    """Subschemas that hold only some of an object's properties. Closing one would refuse the others."""
    fragments = list(node.parts()) if node.rules.keys() - {"$ref"} else []
    if not node.rules.keys().isdisjoint(("properties", "allOf", "$ref", "unevaluatedProperties")):
        fragments += [branch for keyword in UNIONS for branch in node.rules.get(keyword, ())]
    for fragment in fragments:
        yield from (fragment, fragment.target)


def _is_closed(node: Node) -> bool:
    """Or partly so: its author has said what other properties may be."""
    others = (node.rules.get(keyword) for keyword in ("additionalProperties", "unevaluatedProperties"))
    return any(each is not None and not each.accepts_all for each in others)


def _open_object(node: Node) -> Finding:
    message = (
        "This object allows any undeclared property, so declaring one later will be a breaking change: "
        "old records may hold anything under that name."
    )
    is_composed = node.parts() or any(keyword in node.rules for keyword in UNIONS)
    keyword = "unevaluatedProperties" if is_composed else "additionalProperties"
    draft = ", which needs draft 2019-09 or later" if is_composed and node.draft < 2019 else ""
    hint = f'Set "{keyword}": false{draft}. Do so before the first version is registered, or it is itself a break.'
    return found("OPEN_OBJECT", f"#{node.pointer}", Position(pointer=node.pointer), message, hint)
