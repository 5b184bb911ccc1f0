"""The sentence for each break: what changed, and whose records it turns away."""

from collections.abc import Callable, Iterable
from typing import Any

from schemary.formats.jsonschema.compat.bounds import RANGES
from schemary.formats.jsonschema.compat.breaks import Break
from schemary.formats.jsonschema.records.codec import dotted
from schemary.formats.jsonschema.syntax.drafts import constrained_types
from schemary.formats.jsonschema.syntax.nodes import (
    BARE_INTEGER,
    EVERY_TYPE,
    EXTERNAL,
    NUMBERS,
    TYPES,
    Types,
    type_names,
)
from schemary.formats.text.jsontext import excerpt

Clauses = tuple[str, str]
"""What changed, and which records that concerns."""

_VALUES = {"object": "an object", "array": "an array", "integer": "an integer", "null": "null"}
LIMITS = {
    "maxLength": "is longer than {:character}",
    "minLength": "is shorter than {:character}",
    "maxItems": "has more than {:item}",
    "minItems": "has fewer than {:item}",
    "maxProperties": "has more than {:property}",
    "minProperties": "has fewer than {:property}",
    "maxContains": "has more than {:matching item}",
    "minContains": "has fewer than {:matching item}",
    "maximum": "is above {}",
    "minimum": "is below {}",
    "exclusiveMaximum": "is {} or more",
    "exclusiveMinimum": "is {} or less",
    "multipleOf": "is not a multiple of {}",
    "pattern": "does not match {}",
}


class _Quantity:
    """Formats as its value, followed by the noun in the format spec."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __format__(self, noun: str) -> str:
        if not noun:
            return excerpt(self.value)
        plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
        return f"{self.value:,} {noun if self.value == 1 else plural}"


def sentence(broken: Break, *, backward: bool, certain: bool) -> str:
    change, records = _CLAUSES.get(broken.keyword, _limit)(broken, backward)
    who, age = ("upgraded consumers", "older") if backward else ("consumers that have not upgraded", "new")
    text = f"{change}, so {who} {'will' if certain else 'may'} reject {age} records {records}"
    return text[0].upper() + text[1:] + ("." if certain else "; nothing could show the change to be safe.")


def subject(broken: Break, *keys: str | int) -> str:
    where = dotted([*broken.where, *keys])
    noun = {TYPES["object"]: "object", TYPES["array"]: "array"}.get(constrained_types(broken.keyword), "value")
    return f"`{where}`" if where else f"the top-level {noun}"


def listed(words: Iterable[str], conjunction: str = "or") -> str:
    *first, last = words
    if len(first) > 5:
        first, last = first[:5], f"{len(first) - 4} more"
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def own_limit(broken: Break) -> tuple[str, Any] | None:
    """The writer's rule that answers to the reader's limit, as a keyword and its value."""
    keyword, case = broken.keyword, broken.case
    if keyword in RANGES:
        sign = RANGES[keyword][1]
        if (bound := case.bound(sign, as_written=True)) is None:
            return None
        name = "maximum" if sign > 0 else "minimum"
        return f"exclusive{name.title()}" if bound.exclusive else name, bound.value
    values = case.all(keyword)
    return (keyword, (min if keyword.startswith("max") else max)(values)) if values else None


def _values(types: Types) -> str:
    if types & NUMBERS == {"fraction"}:
        return listed(
            [*(_values(frozenset({name})) for name in type_names(types - NUMBERS)), "a number with a fraction"]
        )
    return listed(_VALUES.get(name, f"a {name}") for name in type_names(types))


def _type_list(types: Types) -> str:
    return "any type" if types == EVERY_TYPE else listed(type_names(types))


def _type(broken: Break, backward: bool) -> Clauses:
    if not broken.reader.types:
        change = "may no longer have any value" if backward else "may now have a value, where none was allowed"
        return f"{subject(broken)} {change}", "that have it" if broken.where else "of every kind"
    writer = broken.case.types
    for node, keyword in broken.case.chosen:
        if keyword != "if":
            writer = writer.union(*(branch.target.types for branch in node.rules[keyword]))
    old, new = (writer, broken.reader.types) if backward else (broken.reader.types, writer)
    lost = f"is not {_values(broken.reader.types)}" if len(broken.detail) > 3 else f"is {_values(broken.detail)}"
    return f"{subject(broken)} changed from {_type_list(old)} to {_type_list(new)}", f"where it {lost}"


def _limit(broken: Break, backward: bool) -> Clauses:
    keyword, own = broken.keyword, own_limit(broken)
    limit = broken.reader.rules.get(keyword, 1)
    theirs = f"{keyword} {excerpt(limit)}"
    if own is None:
        change = f"{subject(broken)} {'now has' if backward else 'no longer has'} {theirs}"
    elif own[0] == keyword:
        old, new = (own[1], limit) if backward else (limit, own[1])
        change = f"the {keyword} of {subject(broken)} went from {excerpt(old)} to {excerpt(new)}"
    else:
        mine = f"{own[0]} {excerpt(own[1])}"
        change = f"{subject(broken)} went from {mine if backward else theirs} to {theirs if backward else mine}"
    return change, "where it " + LIMITS[keyword].format(_Quantity(limit))


def _enum(broken: Break, backward: bool) -> Clauses:
    if broken.detail:
        values = listed(map(excerpt, broken.detail), "or" if backward else "and")
        change = f"{subject(broken)} {'no longer' if backward else 'now'} allows {values}"
        return change, f"that use {'that value' if len(broken.detail) == 1 else 'those values'}"
    allowed = listed(list(map(excerpt, broken.reader.rules["enum"].values())) or ["nothing"])
    return f"{subject(broken)} is {'now' if backward else 'no longer'} limited to {allowed}", "with any other value"


def _required(broken: Break, backward: bool) -> Clauses:
    name, known = subject(broken, broken.detail), broken.kind == "REQUIRED_ATTRIBUTE_ADDED"
    if backward:
        return f"{name} is {'now' if known else 'new and'} required", "that lack it"
    return f"{name} {'is no longer required' if known else 'was required and is now gone'}", "that lack it"


_PROPERTY_CHANGES = {
    "added to open": (
        "{} is new in an object that allowed any value under that name",
        "{} was dropped from an open object and can now hold any value",
    ),
    "added": (
        "{} is new, and stricter than the rule that used to cover that name",
        "{} was dropped, and a looser rule now covers that name",
    ),
    "removed": (
        "{} was dropped, and a stricter rule now covers that name",
        "{} is new, and looser than the rule that used to cover that name",
    ),
    "removed from closed": (
        "{} was dropped from an object that allows no other properties",
        "{} is new in an object that allowed no other properties",
    ),
}


def membership(kind: str) -> str:
    """What became of a property or a tuple's item, as the reader sees it."""
    if "REMOVED" in kind:
        return "removed from closed" if "CLOSED" in kind else "removed"
    return "added to open" if "TO_OPEN" in kind else "added"


def _property(broken: Break, backward: bool) -> Clauses:
    change = membership(broken.kind)
    records = "that have it" if change == "removed from closed" else "where it holds something that does not fit"
    if (
        change == "added to open"
        and (types := broken.reader.rules["properties"][broken.detail].target.types) != EVERY_TYPE
    ):
        records = f"where it is not {_values(types)}" if types else "that have it"
    return _PROPERTY_CHANGES[change][not backward].format(subject(broken, broken.detail)), records


def _position(broken: Break, backward: bool) -> Clauses:
    change = membership(broken.kind)
    happened = "is new" if change.startswith("added") == backward else "was dropped"
    records = "that have an item there" + ("" if change == "removed from closed" else " which does not fit")
    return f"the rule for {subject(broken, broken.detail)} {happened}", records


def _undeclared(broken: Break, backward: bool) -> Clauses:
    if broken.kind.endswith("REMOVED"):
        change = "no longer allows" if backward else "now allows"
        return f"{subject(broken)} {change} properties that it does not declare", "that have one"
    change = "now restricts" if backward else "no longer restricts"
    return f"{subject(broken)} {change} the properties that it does not declare", "with one that does not fit"


def _items(broken: Break, backward: bool) -> Clauses:
    which = f"items past position {broken.detail - 1}" if broken.detail else "items"
    if broken.kind.endswith("REMOVED"):
        return f"{subject(broken)} {'no longer' if backward else 'now'} allows {which}", "that have any"
    return f"{subject(broken)} {'now' if backward else 'no longer'} restricts its {which}", "with one that does not fit"


def _by_pattern(broken: Break, backward: bool) -> Clauses:
    change = f"the properties of {subject(broken)} whose names match {excerpt(broken.detail)} follow a"
    return f"{change} {'stricter' if backward else 'looser'} rule now", "with one that does not fit"


def _dependency(broken: Break, backward: bool) -> Clauses:
    name, *needed = broken.detail
    names = listed((f"`{each}`" for each in needed), "and")
    change = f"{subject(broken, name)} {'now' if backward else 'no longer'} requires {names} beside it"
    return change, "that have the one without the other"


def _union(broken: Break, backward: bool) -> Clauses:
    if broken.kind != "SUM_TYPE_NARROWED":
        one, other = (branch.keys[-1] for branch in broken.detail)
        change = f"{subject(broken)} can now match both branch {one} and branch {other} of"
        return f"{change} {'its' if backward else 'the earlier'} oneOf", "that match both"
    if backward:
        return f"the {broken.keyword} of {subject(broken)} has no branch for {_variant(broken)} now", "that hold one"
    change = f"{subject(broken)} can now be {_variant(broken)}, for which the earlier {broken.keyword} has no branch"
    return change, "that hold one"


def _variant(broken: Break) -> str:
    """The writer's values, told from those of its other branches as a person would."""
    case, what = broken.case, _values(broken.detail)
    if members := case.members:
        return "the value " + listed(map(excerpt, members.values()))
    for name in case.required:
        if name in case.declared and (members := case.child(name).members):
            return f"{what} whose `{name}` is {listed(map(excerpt, members.values()))}"
    if case.branch is None or not case.has_sibling_of_same_type:
        return what
    title = case.branch.annotation("title")
    return f"{what} like {excerpt(title) if title else f'those of branch {case.branch.keys[-1]}'}"


def _fixed(backward_change: str, forward_change: str, records: str) -> Callable[[Break, bool], Clauses]:
    def clauses(broken: Break, backward: bool) -> Clauses:
        change = backward_change if backward else forward_change
        return f"{subject(broken)} {change.format(detail=broken.detail, keyword=broken.keyword)}", records

    return clauses


_CONDITION = _fixed("has a new `{keyword}` rule", "lost a `{keyword}` rule", "that fall under it and do not meet it")
_CLAUSES: dict[str, Callable[[Break, bool], Clauses]] = {
    "type": _type,
    "enum": _enum,
    "required": _required,
    "properties": _property,
    "additionalProperties": _undeclared,
    "unevaluatedProperties": _undeclared,
    "patternProperties": _by_pattern,
    "prefixItems": _position,
    "items": _items,
    "dependentRequired": _dependency,
    "anyOf": _union,
    "oneOf": _union,
    "then": _CONDITION,
    "else": _CONDITION,
    BARE_INTEGER: _fixed(
        "is now an integer of draft 4", "is no longer an integer of draft 4", "that write it with a fraction, like 1.0"
    ),
    "uniqueItems": _fixed("must now have unique items", "may now repeat an item", "with a repeat"),
    "not": _fixed("rules out more with `not`", "rules out less with `not`", "that hold such a value"),
    "propertyNames": _fixed("allows fewer property names", "allows more property names", "that use the others"),
    "unevaluatedItems": _fixed("allows less in its other items", "allows more in its other items", "that have them"),
    "contains": _fixed(
        "must now contain a certain kind of item", "need not contain the same kind of item now", "that have none"
    ),
    "dependentSchemas": _fixed(
        "must meet a new schema when it has `{detail}`",
        "no longer has to meet a further schema when it has `{detail}`",
        "that have that property and do not meet it",
    ),
    EXTERNAL: _fixed(
        "now refers to a schema that is not at hand", "no longer refers to the same schema", "that differ"
    ),
}
