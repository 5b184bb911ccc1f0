"""The validation library, `jsonschema-rs`: validating a value, and deciding whether one schema covers another.

It is imported on first use, is only given self-contained schemas, and is told never to fetch.
"""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from math import prod
from typing import Any

import msgspec

from schemary.formats import effort
from schemary.formats.errors import Unsupported
from schemary.formats.jsonschema.syntax import drafts, patterns
from schemary.formats.jsonschema.syntax.nodes import (
    EVERY_TYPE,
    EXTERNAL,
    NODE_MAPS,
    Node,
    type_names,
    type_of,
    value_key,
)

BACKTRACK_LIMIT = 100_000
"""Steps that a pattern with lookaround or backreferences may take on one string. Other patterns run in linear time."""

MAX_COMBINATIONS = 2_000
"""Ways to choose among the unions that bear on one value. Past it, the library can take minutes to decide."""

MAX_EVALUATIONS = 100_000
"""Subschemas that one value is checked against. References that fan out can double this at each step."""

_QUICK_NODES_WITH_REFERENCES, _QUICK_PATTERNS = 200, 20

_CANNOT = "values cannot be validated against this schema"
_SAME_VALUE = drafts.IN_PLACE | {"then", "else", "not"}

# The library reads `1e23` in a record exactly, but takes a float in the schema for its nearest binary number.
_AS_WRITTEN = msgspec.json.Decoder(
    float_hook=lambda text: int(Decimal(text)) if abs(float(text)) > 2**53 else float(text)
)


def exported(node: Node, *, terse: bool = False) -> dict[str, Any]:
    """The node as a schema of draft 2020-12, with everything that it refers to.

    With `terse`, a union is the condition of an `if`, so that its error does not hold those of its branches.
    """
    names: dict[Node, str] = {}
    pending: list[Node] = []

    def refer(target: Node) -> str:
        if target not in names:
            names[target] = f"n{len(names)}"
            pending.append(target)
        return f"#/$defs/{names[target]}"

    def write(node: Node) -> Any:
        if not node.types or node.accepts_all:
            return bool(node.types)
        schema: dict[str, Any] = {}
        for keyword, rule in node.rules.items():
            if keyword == "$ref":
                rule = refer(rule.target)
            elif keyword == EXTERNAL:
                keyword, rule = "$ref", _bundled(rule)
            elif type(rule) is Node:
                rule = write(rule)
            elif type(rule) is tuple:
                # A dynamic reference is a member of `allOf` that was written elsewhere, and can lead back here.
                rule = [{"$ref": refer(n)} if node.raw and n.parent is not node else write(n) for n in rule]
            elif keyword in NODE_MAPS:
                spell = patterns.portable if keyword == "patternProperties" else str
                rule = {spell(name): write(child) for name, child in rule.items()}
            elif keyword == "enum":
                rule = list(rule.values())
            elif keyword == "pattern":
                rule = patterns.portable(rule)
            schema[keyword] = rule
        for keyword in ("anyOf", "oneOf") if terse else ():
            if keyword in schema:
                schema.setdefault("allOf", []).append({"if": {keyword: schema.pop(keyword)}, "else": False})
        if node.types != EVERY_TYPE:
            schema["type"] = type_names(node.types)
        if "fraction" in node.types and "integer" not in node.types:
            return {"allOf": [schema], "not": {"type": "integer"}}
        return schema

    top = write(node)
    definitions = {}
    while pending:
        target = pending.pop()
        definitions[names[target]] = write(target)
    return {**(top if type(top) is dict else {"allOf": [top]}), "$defs": definitions}


def validator(node: Node) -> Any:
    return _compile("Draft202012Validator", node)


def text_validator(node: Node, *, terse: bool = False) -> Any:
    """One that reads JSON text."""
    return _compile("JsonTextValidator", node, terse=terse)


def is_quick_to_compile(top: Node) -> bool:
    nodes = _reached(top)
    keywords = {keyword for node in nodes for keyword in node.rules}
    written = {node.rules["pattern"] for node in nodes if "pattern" in node.rules}
    return (
        keywords.isdisjoint({*drafts.INTRICATE, "allOf", EXTERNAL})
        and ("$ref" not in keywords or len(nodes) <= _QUICK_NODES_WITH_REFERENCES)
        and len(written) <= _QUICK_PATTERNS
        and all(map(patterns.is_cheap, written))
    )


def applications(top: Node, levels: int) -> list[int]:
    """For each depth in a record, the most subschemas that one value down to there can be checked against."""
    nodes = _reached(top)
    above: dict[Node, int] = {}
    counts: dict[Node, int] = {}

    def count(node: Node) -> int:
        node = node.target
        if node not in counts:
            counts[node] = most = 1
            together = 0
            for keyword, child in node.children():
                if keyword in _SAME_VALUE:
                    together += count(child)
                elif keyword in ("patternProperties", "contains"):
                    together += above.get(child, 0)
                else:
                    most = max(most, above.get(child, 0))
            counts[node] = min(most + together, MAX_EVALUATIONS)
        return counts[node]

    found: list[int] = []
    with suppress(RecursionError):
        while len(found) < levels and (level := {node: count(node) for node in nodes}) != above:
            found.append(level[top])
            above, counts = level, {}
        return found + found[-1:] * (levels - len(found))
    return found


def accepts(node: Node, value: Any) -> bool:
    """Raises `Unsupported` if the library cannot compile the node."""
    node = node.target
    if type_of(value) not in node.types:
        return False
    if node.rules.keys() <= {"enum"}:
        return not node.rules or value_key(value) in node.rules["enum"]
    return bool(validator(node).is_valid(value))


def matches(pattern: str, text: str) -> bool:
    return accepts(_pattern_node(pattern), text)


def covers(reader: Node, writer: Node) -> bool | None:
    """Whether `reader` accepts every value that `writer` does; None if the library cannot tell."""
    effort.unbounded()
    import jsonschema_rs

    if _explosive(reader) or _explosive(writer):
        return None
    try:
        answer = _compile("canonicalize", reader).covers(_compile("canonicalize", writer))
    except (Unsupported, ValueError):
        return None
    return answer.value == "yes" if isinstance(answer, jsonschema_rs.canonical.Containment) else None


def difference(writer: Node, reader: Node) -> Any:
    """A schema for what `writer` accepts and `reader` does not, or None."""
    if _explosive(reader) or _explosive(writer):
        return None
    try:
        return _compile("canonicalize", writer).subtract(_compile("canonicalize", reader)).to_json_schema()
    except (Unsupported, ValueError):
        return None


def _compile(factory: str, node: Node, *, terse: bool = False) -> Any:
    effort.unbounded()
    key = f"terse {factory}" if terse else factory
    node.compiled = node.compiled or {}
    if key not in node.compiled:
        import jsonschema_rs

        if _exceeds(node, MAX_EVALUATIONS, _evaluations):
            raise Unsupported(f"{_CANNOT}: its references apply more than {MAX_EVALUATIONS:,} subschemas to one value")
        options = jsonschema_rs.FancyRegexOptions(backtrack_limit=BACKTRACK_LIMIT)
        build = getattr(jsonschema_rs, factory)
        try:
            schema = exported(node, terse=terse)
            if factory == "JsonTextValidator":
                schema = _AS_WRITTEN.decode(msgspec.json.encode(schema))
            node.compiled[key] = build(schema, validate_formats=False, offline=True, pattern_options=options)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reason = str(error).partition("\n")[0]
            reason = reason if len(reason) < 160 else f"{reason[:60]}...{reason[-60:]}"
            raise Unsupported(f"{_CANNOT}: {reason}") from None
    return node.compiled[key]


@lru_cache(maxsize=256)
def _pattern_node(pattern: str) -> Node:
    return Node({"pattern": pattern})


def _bundled(uri: str) -> str:
    """A meta-schema's address, under the scheme by which the library knows it."""
    draft = drafts.named_draft(uri.partition("#")[0])
    return f"{'http' if draft <= 7 else 'https'}://{uri.partition('://')[2]}" if draft else uri


def _explosive(node: Node) -> bool:
    node.compiled = node.compiled or {}
    if "explosive" not in node.compiled:
        node.compiled["explosive"] = _exceeds(node, MAX_COMBINATIONS, _combinations)
    return bool(node.compiled["explosive"])


def _combinations(node: Node, count: Callable[[Node], int]) -> int:
    rules = node.rules
    factors = [sum(map(count, rules[keyword])) for keyword in ("anyOf", "oneOf") if keyword in rules]
    factors += (count(rules[keyword]) + (keyword != "not") for keyword in ("then", "else", "not") if keyword in rules)
    factors += (2 ** min(len(rules.get(keyword, ())), 20) for keyword in ("dependentSchemas", "dependentRequired"))
    return prod([*factors, *map(count, node.parts())])


def _evaluations(node: Node, count: Callable[[Node], int]) -> int:
    return 1 + sum(count(child) for keyword, child in node.children() if keyword in _SAME_VALUE)


def _exceeds(top: Node, limit: int, measure: Callable[[Node, Callable[[Node], int]], int]) -> bool:
    """Whether a node within reach measures more than `limit`. A node's measure builds on those of others."""
    measures: dict[Node, int] = {}

    def count(node: Node) -> int:
        node = node.target
        if node not in measures:
            measures[node] = 1
            measures[node] = min(measure(node, count), limit + 1)
        return measures[node]

    try:
        return any(count(node) > limit for node in _reached(top))
    except RecursionError:
        return True


def _reached(top: Node) -> list[Node]:
    reached, seen = [top], {top}
    for node in reached:
        for _, child in node.children() if node.rules else ():
            if child not in seen:
                seen.add(child)
                reached.append(child)
    return reached
