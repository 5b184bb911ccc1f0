"""Draft 4 takes `1.0` for a number that is no integer, where later drafts take it for `1`.

It equals `1` in an `enum` in every draft. So `1.0` stays among the `integer` values of a node, and a draft 4 integer
has the further rule `BARE_INTEGER`.
"""

from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from schemary.formats.jsonschema.syntax.nodes import BARE_INTEGER, NUMBERS, Node, reached, type_of

_MAX_SPELLINGS = 64
_NEGATING = ("not", "oneOf", "if", "maxContains")


def spellings(value: Any) -> Iterator[Any]:
    """The value, then others that equal it and have `1.0` for `1` or `1` for `1.0`."""
    if type(value) in (list, dict):
        members = value if type(value) is list else value.values()
        ways = [list(spellings(member)) for member in members]
        chosen = list(islice(product(*ways), _MAX_SPELLINGS))
        if len(chosen) == _MAX_SPELLINGS:
            chosen.append(tuple(each[-1] for each in ways))
        for spelled in chosen:
            yield list(spelled) if type(value) is list else dict(zip(value, spelled, strict=True))
        return
    yield value
    if type_of(value) == "integer" and abs(value) <= 2**53:
        yield float(value) if type(value) is int else int(value)


def has_bare(top: Node) -> bool:
    top.compiled = top.compiled or {}
    if BARE_INTEGER not in top.compiled:
        top.compiled[BARE_INTEGER] = any(BARE_INTEGER in node.rules for node in reached(top))
    return bool(top.compiled[BARE_INTEGER])


def spelling_matters(reader: Node, writer: Node) -> bool:
    """Whether a reader that covers a writer by the later drafts' integers might still reject one of its `1.0`s.

    It cannot if only the writer gets narrower by the rule. Nor can it if every rule treats `1.0` as it does some
    fraction next to it, since that fraction would then have been rejected too.
    """
    if not has_bare(reader) and not (has_bare(writer) and any(map(_negates_bare, reached(writer)))):
        return False
    like_above: set[float] = set()
    like_below: set[float] = set()
    for node in (*reached(reader), *reached(writer)):
        rules = node.rules
        if "uniqueItems" in rules and any(map(_negates_bare, (*reached(reader), *reached(writer)))):
            return True
        if BARE_INTEGER in rules:
            continue
        if any(len(list(islice(spellings(value), 2))) > 1 for value in rules.get("enum", {}).values()):
            return True
        if "integer" in node.types:
            if "multipleOf" in rules or (node.raw and not node.types >= NUMBERS):
                return True
            like_above.update(rules[keyword] for keyword in ("minimum", "exclusiveMaximum") if keyword in rules)
            like_below.update(rules[keyword] for keyword in ("maximum", "exclusiveMinimum") if keyword in rules)
    return not like_above.isdisjoint(like_below)


def _negates_bare(node: Node) -> bool:
    return not node.rules.keys().isdisjoint(_NEGATING) and has_bare(node)
