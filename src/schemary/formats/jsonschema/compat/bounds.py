"""Compares the rules that have no subschemas: enums, sizes, ranges, patterns."""

from collections.abc import Iterator
from itertools import chain

from schemary.formats.jsonschema.compat.breaks import Break, found
from schemary.formats.jsonschema.syntax import engine
from schemary.formats.jsonschema.syntax.cases import SIZES, Case, exact
from schemary.formats.jsonschema.syntax.nodes import (
    BARE_INTEGER,
    NUMBERS,
    OF_TYPE,
    TYPES,
    Node,
    Types,
    enum_of,
    type_of,
)

_SIZE_KINDS = {"string": "LENGTH", "array": "ITEMS", "object": "PROPERTIES"}

RANGES = {
    "maximum": ("MAXIMUM", 1, "exclusiveMinimum"),
    "exclusiveMaximum": ("EXCLUSIVE_MAXIMUM", 1, "minimum"),
    "minimum": ("MINIMUM", -1, "exclusiveMaximum"),
    "exclusiveMinimum": ("EXCLUSIVE_MINIMUM", -1, "maximum"),
}
"""Each bound's kind, its sign, and the keyword for the numbers that it rejects."""

_LIMITS = frozenset({*chain(*SIZES.values()), *RANGES, "multipleOf", "pattern", "uniqueItems"})
BOUNDS = _LIMITS | {"enum"}


def compare_bounds(case: Case, reader: Node, types: Types) -> Iterator[Break]:
    """`types` are those that both sides allow."""
    if "enum" in reader.rules:
        yield from _enum(case, reader, types)
    if _LIMITS.isdisjoint(reader.rules):
        return
    for suspect in (*_sizes(case, reader, types), *_numbers(case, reader, types), *_others(case, reader, types)):
        if case.members is None:
            if not (_entangled(case, suspect.keyword) and engine.covers(suspect.lead.reader, case.as_node())):
                yield suspect
        elif case.lists_one_rejected_by(suspect.lead.reader):
            yield suspect


def _entangled(case: Case, keyword: str) -> bool:
    """Whether the writer's other rules might imply the one that it lacks."""
    if keyword in ("minItems", "maxItems", "uniqueItems"):
        return not case.keywords.isdisjoint(("contains", "uniqueItems", "prefixItems"))
    return keyword == "pattern" or not case.keywords <= {keyword, "$ref", BARE_INTEGER}


def _enum(case: Case, reader: Node, types: Types) -> Iterator[Break]:
    known, members = reader.rules["enum"], case.members
    if members is None:
        suspect = found("ENUM_ARRAY_NARROWED", "enum", case, reader, Node({}, types))
        if _has_more_integers(suspect.lead.case, len(known)) or not engine.covers(
            suspect.lead.reader, suspect.lead.case.as_node()
        ):
            yield suspect
        return
    lost = [value for key, value in members.items() if key not in known and type_of(value) in types]
    if lost := [value for value in lost if case.accepted_spelling(value)]:
        kind = "ENUM_ARRAY_NARROWED" if known.keys() <= members.keys() else "ENUM_ARRAY_CHANGED"
        yield found(kind, "enum", case, reader, Node({"enum": enum_of(*lost)}), detail=lost)


def _has_more_integers(case: Case, count: int) -> bool:
    """The library takes seconds to see that a range does not fit into a few thousand listed numbers."""
    if "integer" not in case.types or case.excluded or not case.keywords <= {"$ref", BARE_INTEGER, *RANGES}:
        return False
    low, high = case.bound(-1), case.bound(1)
    return not (low and high) or high.value > exact(low.value) + count + 2


def _sizes(case: Case, reader: Node, types: Types) -> Iterator[Break]:
    for name, (least, most) in SIZES.items():
        if name not in types:
            continue
        if least in reader.rules and case.least(least) < reader.rules[least]:
            kind = f"MIN_{_SIZE_KINDS[name]}_{'INCREASED' if case.all(least) else 'ADDED'}"
            yield found(kind, least, case, reader, Node({most: reader.rules[least] - 1}, TYPES[name]))
        if most in reader.rules and ((limit := case.most(most)) is None or limit > reader.rules[most]):
            kind = f"MAX_{_SIZE_KINDS[name]}_{'DECREASED' if case.all(most) else 'ADDED'}"
            yield found(kind, most, case, reader, Node({least: reader.rules[most] + 1}, TYPES[name]))


def _numbers(case: Case, reader: Node, types: Types) -> Iterator[Break]:
    if not types & NUMBERS:
        return
    for keyword, (kind, sign, opposite) in RANGES.items():
        if keyword not in reader.rules:
            continue
        limit, bound = reader.rules[keyword], case.bound(sign)
        if bound is None or (sign * bound.value, not bound.exclusive) > (sign * limit, "exclusive" not in keyword):
            change = "ADDED" if not case.all(keyword) else "DECREASED" if sign > 0 else "INCREASED"
            yield found(f"{kind}_{change}", keyword, case, reader, Node({opposite: limit}, types & NUMBERS))
    if "multipleOf" in reader.rules:
        step, steps = exact(reader.rules["multipleOf"]), [exact(step) for step in case.all("multipleOf")]
        if all(own % step for own in (steps if "fraction" in case.types else [*steps, exact(1)])):
            change = "ADDED" if not steps else "CHANGED" if step % steps[0] else "EXPANDED"
            yield found(f"MULTIPLE_OF_{change}", "multipleOf", case, reader, Node({}, types & NUMBERS))


def _others(case: Case, reader: Node, types: Types) -> Iterator[Break]:
    if "string" in types and "pattern" in reader.rules and reader.rules["pattern"] not in case.all("pattern"):
        kind = "PATTERN_CHANGED" if case.all("pattern") else "PATTERN_ADDED"
        yield found(kind, "pattern", case, reader, OF_TYPE["string"])
    repeats = "array" in types and not case.all("uniqueItems") and case.most("maxItems") not in (0, 1)
    if repeats and "uniqueItems" in reader.rules:
        yield found("UNIQUE_ITEMS_ADDED", "uniqueItems", case, reader, Node({"minItems": 2}, TYPES["array"]))
