"""A schema's properties as rows."""

from collections.abc import Iterator
from typing import NamedTuple

from schemary.formats.jsonschema.syntax.cases import Case
from schemary.formats.jsonschema.syntax.nodes import EVERY_TYPE, EXTERNAL, Node, type_names
from schemary.formats.limits import MAX_NESTING
from schemary.formats.schema import Field
from schemary.formats.text import jsontext

# Definitions that share definitions can have exponentially many paths. Past this, each is listed only once.
_MAX_ROWS_WITH_REPEATS = 5000
_LIMITS = (
    *("minLength", "maxLength", "pattern", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"),
    *("multipleOf", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
)


class Row(NamedTuple):
    path: str
    node: Node
    depth: int
    required: bool


def outline(root: Node) -> list[Row]:
    rows: dict[str, Row] = {}
    enclosing: set[Node] = set()
    listed: set[Node] = set()
    visits = 0

    def add(node: Node, path: str, depth: int) -> None:
        nonlocal visits
        node, visits = node.target, visits + 1
        repeated = node in listed and visits > _MAX_ROWS_WITH_REPEATS
        if not node.rules or repeated or node in enclosing or len(enclosing) > MAX_NESTING:
            return
        enclosing.add(node)
        listed.add(node)
        case = Case([node])
        required = case.required
        for name, child in case.declared.items():
            inner = f"{path}.{name}" if path else name
            rows.setdefault(inner, Row(inner, child, depth, name in required))
            add(child, inner, depth + 1)
        for suffix, child in _contents(case):
            add(child, path + suffix, depth)
        enclosing.remove(node)

    add(root, "", 0)
    return list(rows.values())


def _contents(case: Case) -> Iterator[tuple[str, Node]]:
    for keyword, suffix in (("items", "[]"), ("additionalProperties", "{}"), ("then", ""), ("else", "")):
        yield from ((suffix, child) for child in case.all(keyword))
    for by_pattern in case.all("patternProperties"):
        yield from (("{}", child) for child in by_pattern.values())
    for prefix in case.all("prefixItems"):
        yield from ((f"[{index}]", child) for index, child in enumerate(prefix))
    for branches in (*case.all("anyOf"), *case.all("oneOf")):
        yield from (("", branch) for branch in branches)


def fields(root: Node) -> list[Field]:
    return [
        Field(
            row.path,
            _described(row.node),
            row.depth,
            jsontext.dumps(row.node.annotation("default")) if row.node.annotated("default") else None,
            row.required,
            doc=doc if type(doc := row.node.annotation("description")) is str else None,
        )
        for row in outline(root)
    ]


def _described(node: Node, depth: int = 0) -> str:
    """`array<string(uuid)> | null`, with the limits that a reader of a diff would want to see change."""
    if depth > 3:
        return "..."
    case = Case([node])
    if (members := case.members) is not None:
        return f"enum({', '.join(map(jsontext.dumps, members.values()))})"
    if choices := case.choices():
        union, keyword = choices[0]
        if not case.declared:
            branches = union.rules[keyword][: 20 if depth < 2 else 3]
            return " | ".join(dict.fromkeys(_described(branch, depth + 1) for branch in branches))
    if case.types == EVERY_TYPE:
        return "object" if case.declared else next(iter(case.all(EXTERNAL)), "any")
    names = type_names(case.types) or ["nothing"]
    if "array" in names and (items := case.all("items")):
        names[names.index("array")] = f"array<{_described(items[0], depth + 1)}>"
    notes = [f"{keyword} {jsontext.dumps(value)}" for keyword in _LIMITS for value in case.all(keyword)]
    if type(format := node.annotation("format")) is str:
        notes.insert(0, format)
    if any(not rule.types for rule in case.all("additionalProperties")):
        notes.append("closed")
    return " | ".join([f"{names[0]}({', '.join(notes)})" if notes else names[0], *names[1:]])
