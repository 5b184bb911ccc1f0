"""The validation library, `jsonschema-rs`: validating a value, and deciding whether one schema covers another.

It is imported on first use, is only given self-contained schemas, and is told never to fetch.
"""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache, partial
from math import prod
from typing import Any
from weakref import proxy

import msgspec

from schemary.formats import effort
from schemary.formats.errors import Unsupported
from schemary.formats.jsonschema.syntax import drafts, integers, patterns
from schemary.formats.jsonschema.syntax.document import Document
from schemary.formats.jsonschema.syntax.export import Style, exported, is_disputed
from schemary.formats.jsonschema.syntax.nodes import (
    BARE_INTEGER,
    EXTERNAL,
    Node,
    reached,
    type_of,
    value_key,
)
from schemary.formats.text.jsontext import plain

BACKTRACK_LIMIT = 100_000
"""Steps that a pattern with lookaround or backreferences may take on one string. Other patterns run in linear time."""

MAX_COMBINATIONS = 2_000
"""Ways to choose among the unions that bear on one value. Past it, the library can take minutes to decide."""

MAX_EVALUATIONS = 100_000
"""Subschemas that one value is checked against. References that fan out can double this at each step."""

_QUICK_NODES_WITH_REFERENCES, _QUICK_PATTERNS = 200, 20

_QUICK_RECORD_BYTES, _QUICK_LEVELS = 4096, 16
"""The dearest bytes are numbers such as `1e9999`, which are compared exactly, at some 30 µs a byte."""

_CANNOT = "values cannot be validated against this schema"
_CANONICAL = (Style.LATER_INTEGERS, Style.LATER_INTEGERS | Style.LATER_CONTAINS)
"""The library compares only schemas that are all in one draft."""
_SAME_VALUE = drafts.IN_PLACE | {"then", "else", "not"}
_COMBINING = _SAME_VALUE | {"dependentRequired"}

# The library reads `1e23` in a record exactly, but takes a float in the schema for its nearest binary number.
_AS_WRITTEN = msgspec.json.Decoder(
    float_hook=lambda text: int(Decimal(text)) if abs(float(text)) > 2**53 else float(text)
)


def validator(node: Node, style: Style = Style.PLAIN) -> Any:
    return _compile("Draft202012Validator", node, style)


def text_validator(node: Node, style: Style = Style.PLAIN) -> Any:
    """One that reads JSON text."""
    return _compile("JsonTextValidator", node, style)


def as_written(document: Document) -> Callable[[Any], bool] | None:
    """A validator made from the user's own text, with none of our restating. None if the library refuses that text.

    It does where Confluent is looser than the drafts. Ask only once `validator` has shown the cost to be bounded.
    """
    effort.unbounded()
    root = document.root
    root.compiled = root.compiled or {}
    if "as written" not in root.compiled:
        # Weakly, since the cycle collector cannot see through the library's objects.
        root.compiled["as written"] = _compile_as_written(proxy(document))
    accepts: Callable[[Any], bool] | None = root.compiled["as written"]
    return accepts


def _compile_as_written(document: Document) -> Callable[[Any], bool] | None:
    import jsonschema_rs

    def text_of(each: Document) -> Any:
        data = plain(each.data)
        return data | {"$schema": drafts.META_SCHEMAS[each.draft]} if type(data) is dict else data

    def retrieve(uri: str) -> Any:
        return text_of(document.visible[uri.removeprefix("json-schema:///")])

    options = jsonschema_rs.FancyRegexOptions(backtrack_limit=BACKTRACK_LIMIT)
    try:
        return jsonschema_rs.validator_for(
            text_of(document), validate_formats=False, retriever=retrieve, pattern_options=options
        ).is_valid
    except (ValueError, jsonschema_rs.ReferencingError):
        return None


def is_quick_to_compile(top: Node) -> bool:
    nodes = reached(top)
    keywords = {keyword for node in nodes for keyword in node.rules}
    written = {node.rules["pattern"] for node in nodes if "pattern" in node.rules}
    return (
        keywords.isdisjoint({*drafts.INTRICATE, "allOf", EXTERNAL})
        and ("$ref" not in keywords or len(nodes) <= _QUICK_NODES_WITH_REFERENCES)
        and len(written) <= _QUICK_PATTERNS
        and all(map(patterns.is_cheap, written))
    )


def quick_record_bytes(top: Node) -> int:
    """Zero if even a small record can take long: by backtracking, by exact division, or by unions that recur."""
    for node in reached(top):
        rules = node.rules
        written = [*rules.get("patternProperties", ()), *([rules["pattern"]] if "pattern" in rules else ())]
        if any(patterns.may_backtrack(pattern) or not patterns.is_cheap(pattern) for pattern in written):
            return 0
        if not rules.keys().isdisjoint(("multipleOf", "unevaluatedItems", "unevaluatedProperties", EXTERNAL)):
            return 0
    counts = applications(top, _QUICK_LEVELS)
    if len(counts) < _QUICK_LEVELS or counts[-1] > counts[_QUICK_LEVELS // 2]:
        return 0
    return _QUICK_RECORD_BYTES // counts[-1]


def applications(top: Node, levels: int) -> list[int]:
    """For each depth in a record, the most subschemas that one value down to there can be checked against."""
    nodes = reached(top)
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
    if BARE_INTEGER in node.rules and type(value) is float:
        return False
    if node.rules.keys() <= {"enum", BARE_INTEGER}:
        return "enum" not in node.rules or value_key(value) in node.rules["enum"]
    return bool(validator(node).is_valid(value))


def matches(pattern: str, text: str) -> bool:
    return accepts(_pattern_node(pattern), text)


def covers(reader: Node, writer: Node) -> bool | None:
    """Whether `reader` accepts every value that `writer` does; None if the library cannot tell."""
    effort.unbounded()
    import jsonschema_rs

    if _explosive(reader) or _explosive(writer):
        return None
    for style in _CANONICAL[: 2 if is_disputed(reader) or is_disputed(writer) else 1]:
        try:
            answer = _compile("canonicalize", reader, style).covers(_compile("canonicalize", writer, style))
        except (Unsupported, ValueError):
            return None
        if not isinstance(answer, jsonschema_rs.canonical.Containment):
            return None
        if answer.value != "yes":
            return False
    return None if integers.spelling_matters(reader, writer) else True


def difference(writer: Node, reader: Node) -> Any:
    """A schema for what `writer` accepts and `reader` does not, or None."""
    if _explosive(reader) or _explosive(writer):
        return None
    try:
        written, read = (_compile("canonicalize", node, Style.LATER_INTEGERS) for node in (writer, reader))
        return written.subtract(read).to_json_schema()
    except (Unsupported, ValueError):
        return None


def _compile(factory: str, node: Node, style: Style) -> Any:
    effort.unbounded()
    key = factory, style
    node.compiled = node.compiled or {}
    if key not in node.compiled:
        import jsonschema_rs

        if _exceeds(node, MAX_EVALUATIONS, _evaluations):
            raise Unsupported(f"{_CANNOT}: its references apply more than {MAX_EVALUATIONS:,} subschemas to one value")
        options = jsonschema_rs.FancyRegexOptions(backtrack_limit=BACKTRACK_LIMIT)
        build = getattr(jsonschema_rs, factory)
        try:
            schema = exported(node, style)
            if factory == "JsonTextValidator":
                schema = _AS_WRITTEN.decode(msgspec.json.encode(schema))
            if Style.MASKED in style:
                build = partial(build, mask="the value")
            formats = Style.FORMATS in style
            node.compiled[key] = build(schema, validate_formats=formats, offline=True, pattern_options=options)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reason = str(error).partition("\n")[0]
            reason = reason if len(reason) < 160 else f"{reason[:60]}...{reason[-60:]}"
            raise Unsupported(f"{_CANNOT}: {reason}") from None
    return node.compiled[key]


@lru_cache(maxsize=256)
def _pattern_node(pattern: str) -> Node:
    return Node({"pattern": pattern})


def _explosive(node: Node) -> bool:
    node.compiled = node.compiled or {}
    if "explosive" not in node.compiled:
        node.compiled["explosive"] = _exceeds(node, MAX_COMBINATIONS, _combinations)
    return bool(node.compiled["explosive"])


def _combinations(node: Node, count: Callable[[Node], int]) -> int:
    rules = node.rules
    if rules.keys().isdisjoint(_COMBINING):
        return 1
    factors = [sum(map(count, rules[keyword])) for keyword in ("anyOf", "oneOf") if keyword in rules]
    factors += (count(rules[keyword]) + (keyword != "not") for keyword in ("then", "else", "not") if keyword in rules)
    factors += (2 ** min(len(rules.get(keyword, ())), 20) for keyword in ("dependentSchemas", "dependentRequired"))
    return prod([*factors, *map(count, node.parts())])


def _evaluations(node: Node, count: Callable[[Node], int]) -> int:
    if node.rules.keys().isdisjoint(_SAME_VALUE):
        return 1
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
        return any(count(node) > limit for node in reached(top))
    except RecursionError:
        return True
