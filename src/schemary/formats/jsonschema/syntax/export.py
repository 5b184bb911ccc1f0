"""Writes nodes back as one self-contained schema of draft 2020-12."""

from enum import IntFlag, auto
from typing import Any

from schemary.formats.jsonschema.syntax import drafts, patterns
from schemary.formats.jsonschema.syntax.addresses import IDENTIFIERS
from schemary.formats.jsonschema.syntax.nodes import (
    BARE_INTEGER,
    EVERY_TYPE,
    EXTERNAL,
    NODE_MAPS,
    Node,
    reached,
    type_names,
)

_RESTATED = {"type", "definitions", "$defs", *IDENTIFIERS}.union(*drafts.KEYWORDS.values())
_RESTATED -= {"title", "description", "format"}


class Style(IntFlag):
    PLAIN = 0
    TERSE = auto()
    """A union is the condition of an `if`, so that its error does not hold those of its branches."""
    ANNOTATED = auto()
    """With titles, defaults and unknown keywords."""
    LATER_INTEGERS = auto()
    """Draft 4's integers become those of later drafts."""
    LATER_CONTAINS = auto()
    """See `is_disputed`."""
    FORMATS = auto()
    """The validator asserts `format`, which only the nodes of `records.variants` have as a rule."""
    MASKED = auto()
    """The validator's errors quote no value."""


def is_disputed(top: Node) -> bool:
    """Whether validators differ on it.

    In draft 2019-09, `unevaluatedItems` takes no notice of `contains`. Some validators exempt the items that match it
    anyway, as 2020-12 does. Records are held to the draft, and a verdict or an example has to be right both ways.
    """
    top.compiled = top.compiled or {}
    if "disputed" not in top.compiled:
        nodes = reached(top)
        closed = any("unevaluatedItems" in node.rules for node in nodes)
        top.compiled["disputed"] = closed and any(node.draft == 2019 and "contains" in node.rules for node in nodes)
    return bool(top.compiled["disputed"])


def exported(node: Node, style: Style = Style.PLAIN) -> dict[str, Any]:
    """The node with everything that it refers to."""
    terse, annotated = Style.TERSE in style, Style.ANNOTATED in style
    hides_contains = Style.LATER_CONTAINS not in style and is_disputed(node)
    names: dict[Node, str] = {}
    pending: list[Node] = []

    def refer(target: Node) -> str:
        if target not in names:
            names[target] = f"n{len(names)}"
            pending.append(target)
        return f"#/$defs/{names[target]}"

    def write(node: Node) -> Any:
        schema = _annotations(node) if annotated else {}
        if not node.types or (node.accepts_all and not schema):
            return bool(node.types)
        for keyword, rule in node.rules.items():
            if keyword == "$ref":
                rule = refer(rule if annotated else rule.target)
            elif keyword == EXTERNAL:
                keyword, rule = "$ref", _built_in(rule)
            elif type(rule) is Node:
                rule = write(rule)
            elif type(rule) is tuple:
                rule = [write(child) for child in rule]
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
        if hides_contains and node.draft == 2019 and "contains" in schema:
            moved = {keyword: schema.pop(keyword) for keyword in drafts.CONTAINS if keyword in schema}
            schema.setdefault("allOf", []).append({"not": {"not": moved}})
        if schema.pop(BARE_INTEGER, False) and Style.LATER_INTEGERS not in style:
            schema.setdefault("allOf", []).append({"$schema": drafts.META_SCHEMAS[4], "type": type_names(node.types)})
        elif node.types != EVERY_TYPE:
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


def _annotations(node: Node) -> dict[str, Any]:
    written = node.raw if type(node.raw) is dict else {}
    return {keyword: value for keyword, value in written.items() if keyword not in _RESTATED}


def _built_in(uri: str) -> str:
    """A meta-schema's address, under the scheme by which validators know it."""
    draft = drafts.named_draft(uri.partition("#")[0])
    return f"{'http' if draft <= 7 else 'https'}://{uri.partition('://')[2]}" if draft else uri
