"""Makes small, natural values of a case: guess from its rules, then check with a real validator.

A value that a schema must reject, as a `oneOf` or an example needs, is found by comparing the two.
"""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from math import inf
from time import thread_time
from typing import Any

from schemary.formats import natural
from schemary.formats.jsonschema.compat.breaks import Lead, Step
from schemary.formats.jsonschema.compat.walk import Walk
from schemary.formats.jsonschema.records import scalars
from schemary.formats.jsonschema.syntax.cases import Case, Choice, property_rules
from schemary.formats.jsonschema.syntax.drafts import constrained_types
from schemary.formats.jsonschema.syntax.nodes import (
    ANYTHING,
    BARE_INTEGER,
    EVERY_TYPE,
    OF_TYPE,
    TYPE_ORDER,
    TYPES,
    Node,
    enum_of,
    value_key,
)
from schemary.formats.limits import MAX_NESTING
from schemary.formats.text import jsontext

_UNTYPED_ORDER = ("string", "integer", "boolean", "fraction", "object", "array", "null")
_TRIES = 3
"""Values taken from one line of search before the next is tried."""
_FULL_DEPTH, _FULL_MEMBERS = 5, 300
_MAX_ESCAPES = 2
_NUMERIC = TYPES["number"] | TYPES["null"]
_SPARE_NAME = Node({}, raw={"examples": ["extra", "note"]})


class GaveUp(Exception):
    """The search used all of its effort."""


class ValueGenerator:
    """With `full`, objects get their optional properties too."""

    def __init__(self, *, effort: int, full: bool = False) -> None:
        self.effort = effort
        self.until = inf
        """In the thread's processor time. Effort counts steps, and a step that compares unions can be a long one."""
        self._optional_left = _FULL_MEMBERS if full else 0
        self._walk = Walk(lenient=False)
        self._firsts: dict[Hashable, tuple[list[Any], int]] = {}
        self._filling: list[Node] = []
        self._spread = 20
        """How many variations of a scalar are on offer: enough for the longest array of unique items."""

    def values(self, case: Case, name: str = "", depth: int = 0, escapes: int = 0) -> Iterator[Any]:
        """Distinct values of the case, for a property of that name."""
        if depth > MAX_NESTING or not case.types:
            return
        seen = set()
        for value in self._guesses(case, name, depth, escapes):
            self._spend(1 + len(case.roots) // 4)
            key = value_key(value)
            if key not in seen and (case.members is not None or type(value) is int):
                yield from case.accepted_spelling(value)
            elif key not in seen and case.accepts(value):
                yield value
            seen.add(key)

    def follow(self, lead: Lead, name: str = "", depth: int = 0, escapes: int = 0) -> Iterator[tuple[Any, list[Any]]]:
        """Values at the start of a lead that hold what it looks for, each with the keys that lead there."""
        if not lead.steps:
            found = self.values(lead.case.plus(without=[lead.reader]), name, depth, escapes)
            yield from ((value, []) for value in found)
            return
        step, rest = lead.steps[0], lead._replace(steps=lead.steps[1:])
        for key in self._keys(step, depth):
            if isinstance(step.key, Case) and not rest.steps:
                rest = rest._replace(among=lead.among.plus(*property_rules(step.case.objects, key)))
            if not rest.steps and (implied := [each[key] for each in step.case.all("dependentSchemas") if key in each]):
                rest = rest._replace(among=rest.among.plus(*property_rules(Case(implied).objects, key)))
            inner = self.follow(rest, key if type(key) is str else name, depth + 1, escapes)
            for member, keys in islice(inner, 2 * _TRIES):
                outer = self.values(step.case.plus(_holding(key, member)), name, depth, escapes)
                yield from ((value, [key, *keys]) for value in islice(outer, 1))

    def _keys(self, step: Step, depth: int) -> Iterable[Any]:
        if isinstance(step.key, Case):
            return islice(self.values(step.key.plus(_SPARE_NAME), "", depth + 1), _TRIES)
        return [step.key]

    def _spend(self, effort: int) -> None:
        self.effort -= effort
        if self.effort < 0 or thread_time() > self.until:
            raise GaveUp

    def _first(self, case: Case, name: str, depth: int) -> list[Any]:
        """A list of one value, or of none. Using a value again costs what it holds, which bounds a record's size."""
        key = (case.key, name)
        if key in self._firsts:
            self._spend(self._firsts[key][1])
            return self._firsts[key][0]
        # While it is being made, a value cannot contain itself.
        self._firsts[key] = ([], 1)
        try:
            first = list(islice(self.values(case, name, depth), 1))
        finally:
            del self._firsts[key]
        if first:
            self._firsts[key] = (first, 1 + len(jsontext.dumps(first)) // 40)
        return first

    def _guesses(self, case: Case, name: str, depth: int, escapes: int) -> Iterator[Any]:
        self._spend(1 + (len(case.nodes) + len(case.excluded)) // 4)
        if (members := case.members) is not None:
            yield from sorted(islice(members.values(), 1000), key=lambda member: member is None)
            return
        yield from _suggested(case)
        if choices := case.choices():
            branches = sorted(self._walk.unions[choices[0]].split(case), key=lambda branch: branch.types == {"null"})
            yield from _round_robin(self.values(branch, name, depth, escapes) for branch in branches)
            return
        kinds = (self._of_type(case, kind, name, depth) for kind in _type_order(case))
        guesses = _round_robin(kinds)
        yield from islice(guesses, _TRIES)
        if any(not self._walk.compare(Case(case.roots, chosen=case.chosen), excluded) for excluded in case.ruled_out()):
            return
        yield from islice(guesses, 3 * _TRIES)
        if conditional := _open_conditional(case):
            yield from _round_robin(self.values(arm, name, depth, escapes) for arm in _arms(case, conditional))
        elif escapes < _MAX_ESCAPES and case.types & {"object", "array"}:
            yield from self._escaping(case, name, depth, escapes + 1)
        yield from guesses

    def _escaping(self, case: Case, name: str, depth: int, escapes: int) -> Iterator[Any]:
        """To miss a schema that the case rules out, aim at a place where the two differ."""
        for excluded in reversed(case.ruled_out()):
            for each in self._walk.compare(case, excluded)[: 2 * _TRIES]:
                if each.lead.steps or each.lead.wanted:
                    yield from (value for value, _ in islice(self.follow(each.lead, name, depth, escapes), _TRIES))

    def _of_type(self, case: Case, kind: str, name: str, depth: int) -> Iterator[Any]:
        match kind:
            case "string":
                yield from scalars.strings(case, name, self._spread)
            case "integer" | "fraction":
                yield from scalars.numbers(case, name, self._spread, whole=kind == "integer")
            case "boolean":
                yield from (natural.boolean(name), not natural.boolean(name))
            case "null":
                yield None
            case "object":
                yield from self._objects(case, depth + 1)
            case "array":
                yield from self._arrays(case, name, depth + 1)

    def _objects(self, case: Case, depth: int) -> Iterator[dict[str, Any]]:
        required = case.required
        implied = [rules[name] for rules in case.all("dependentSchemas") for name in rules if name in required]
        if not set(implied) <= set(case.nodes):
            yield from self.values(case.plus(OF_TYPE["object"], *implied), "", depth - 1)
            return
        nodes, declared = case.objects, case.declared
        order = {name: index for index, name in enumerate(_written_order(case))}

        def member(name: str) -> list[Any]:
            return self._first(Case(property_rules(nodes, name)), name, depth)

        def ordered(members: dict[str, Any]) -> dict[str, Any]:
            return dict(sorted(members.items(), key=lambda item: order.get(item[0], len(order))))

        base = {}
        for name in required:
            if not (first := member(name)):
                return
            base[name] = first[0]
        optional = [name for name in declared if name not in base]
        further = [name for name in case.named if name not in declared and name not in base]
        if (lacking := case.least("minProperties") - len(base)) > 0:
            self._spend(lacking)
            extras = ({name: value} for name in self._names(case, optional + further, depth) for value in member(name))
            for extra in islice((extra for extra in extras if extra.keys().isdisjoint(base)), lacking):
                base |= extra
        if self._optional_left > 0 and depth <= _FULL_DEPTH:
            yield ordered(base | self._optionals(optional, nodes, depth))
        elif not base and depth == 1:
            # An empty record proves as much, but does not look like one of the user's.
            simple = (name for name in optional if not declared[name].target.types & {"object", "array"})
            yield from islice(({name: value} for name in simple for value in member(name)), 1)
        yield ordered(base)
        for name in islice(self._names(case, optional + further, depth), 30):
            yield from (ordered(base | {name: value}) for value in member(name))
        for name in islice(required, 30):
            others = islice(self.values(Case(property_rules(nodes, name)), name, depth), 1, 1 + _TRIES)
            yield from (ordered(base | {name: value}) for value in others)

    def _optionals(self, names: list[str], nodes: list[Node], depth: int) -> dict[str, Any]:
        members = {}
        self._optional_left -= len(names)
        for name in names:
            case = Case(property_rules(nodes, name))
            home = case.home or ANYTHING
            if home not in self._filling:
                self._filling.append(home)
                if first := self._first(case, name, depth):
                    members[name] = first[0]
                self._filling.pop()
        return members

    def _names(self, case: Case, optional: list[str], depth: int) -> Iterator[str]:
        """Names for further properties: declared, then matching a pattern, then any."""
        yield from optional
        names = Case([OF_TYPE["string"], *case.all("propertyNames")])
        for pattern in (pattern for by_pattern in case.all("patternProperties") for pattern in by_pattern):
            yield from islice(self.values(names.plus(Node({"pattern": pattern})), "", depth), 4 * _TRIES)
        numbered = (f"extra{number or ''}" for number in range(max(case.least("minProperties"), 1)))
        yield from filter(names.accepts, numbered)
        yield from self.values(names.plus(_SPARE_NAME), "", depth)

    def _arrays(self, case: Case, name: str, depth: int) -> Iterator[list[Any]]:
        least, most = case.least("minItems"), case.most("maxItems")
        contained = [node.rules for node in case.nodes if "contains" in node.rules]
        self._spend(least + sum(rules.get("minContains", 1) for rules in contained))
        wanted = [rules["contains"] for rules in contained for _ in range(rules.get("minContains", 1))]
        capped = [rules["contains"] for rules in contained if "maxContains" in rules]
        prefix = case.prefix_length()
        shortest = max(least, len(wanted))
        lengths = (max(shortest, prefix, 1), shortest, shortest + 1, prefix + max(len(wanted), 1), shortest + 2)
        for length in dict.fromkeys(lengths):
            if most is not None and length > most:
                continue
            cases = [case.item(index) for index in range(min(length, prefix + 1))]
            cases += cases[-1:] * (length - len(cases))
            fillers = length - len(wanted)
            if contained:
                cases = [
                    item.plus(wanted[index - fillers]) if index >= fillers else item.plus(without=capped)
                    for index, item in enumerate(cases)
                ]
            if 1 < length <= _TRIES or case.all("uniqueItems"):
                varied = self._distinct(cases, name, depth)
                if len(varied) == length:
                    yield varied
            if len(alike := [value for item in cases for value in self._first(item, name, depth)]) == length:
                yield alike
                yield from (
                    [*alike[:-1], other]
                    for item in cases[-1:]
                    for other in islice(self.values(item, name, depth), 1, 4)
                )
                yield alike[:1] * length

    def _distinct(self, cases: list[Case], name: str, depth: int) -> list[Any]:
        sources: dict[Hashable, Iterator[Any]] = {}
        items: dict[Hashable, Any] = {}
        self._spread = max(self._spread, len(cases))
        for case in cases:
            if not self._first(case, name, depth):
                break
            source = sources.setdefault(case.key, self.values(case, name, depth))
            items.update(islice(((key, value) for value in source if (key := value_key(value)) not in items), 1))
        return list(items.values())


def _holding(key: str | int, member: Any) -> Node:
    only = Node({"enum": enum_of(member)})
    if type(member) is float and member.is_integer():
        only.rules["not"] = Node({BARE_INTEGER: True}, TYPES["integer"])
    if isinstance(key, str):
        return Node({"required": [key], "properties": {key: only}}, TYPES["object"])
    return Node({"minItems": key + 1, "prefixItems": (*[ANYTHING] * key, only)}, TYPES["array"])


def _written_order(case: Case) -> Iterator[str]:
    return (name for node in case.nodes if node.raw for name in node.rules.get("properties", ()))


def _suggested(case: Case) -> Iterator[Any]:
    """The schema's own examples of a scalar."""
    for node in case.nodes:
        examples = node.raw.get("examples") if type(node.raw) is dict else None
        if type(examples) is list:
            yield from (value for value in jsontext.plain(examples[:2]) if type(value) in (str, int))


def _type_order(case: Case) -> list[str]:
    """The types that the case has rules for come first. A number is more natural with a fraction."""
    if len(case.types) == 1:
        return list(case.types)
    constrained = (constrained_types(keyword) for node in case.nodes for keyword in node.rules)
    ruled = {kind for types in constrained if types != EVERY_TYPE for kind in types}
    order = (
        _UNTYPED_ORDER if len(case.types) > 4 else ("fraction", *TYPE_ORDER) if case.types <= _NUMERIC else TYPE_ORDER
    )
    return sorted((kind for kind in dict.fromkeys(order) if kind in case.types), key=lambda kind: kind not in ruled)


def _open_conditional(case: Case) -> Choice | None:
    return next(((node, "if") for node in case.nodes if "if" in node.rules and (node, "if") not in case.chosen), None)


def _arms(case: Case, choice: Choice) -> list[Case]:
    rules, chosen = choice[0].rules, case.chosen | {choice}
    return [
        Case((*case.roots, rules["if"], rules.get("then", ANYTHING)), case.excluded, chosen),
        Case((*case.roots, rules.get("else", ANYTHING)), (*case.excluded, rules["if"]), chosen),
    ]


def _round_robin(sources: Iterable[Iterator[Any]]) -> Iterator[Any]:
    """A few from each source, round after round."""
    while sources:
        unfinished = []
        for source in sources:
            taken = 0
            for value in islice(source, _TRIES):
                taken += 1
                yield value
            if taken == _TRIES:
                unfinished.append(source)
        sources = unfinished
