"""Finds the values that a writer's schema allows and a reader's rejects.

The walk is sound: if it finds no break, the reader accepts every value, but for the policy's exemptions. Where
keywords interact it can suspect a break that is not there, so at such nodes the validation library gets to overrule it.

The writer's unions are split first, and each of their branches is compared on its own, keyword by keyword. `bounds`,
`members` and `branches` hold the keywords' comparisons.

A pair that is met again while it is being compared is taken to pass. If it then fails, the passes that assumed so are
forgotten.
"""

from collections.abc import Hashable, Iterator
from functools import cached_property

from schemary.formats import effort
from schemary.formats.jsonschema.compat.bounds import BOUNDS, compare_bounds
from schemary.formats.jsonschema.compat.branches import compare_union
from schemary.formats.jsonschema.compat.breaks import Break, alone, found, merged, summed
from schemary.formats.jsonschema.compat.members import compare_arrays, compare_objects
from schemary.formats.jsonschema.compat.unions import Unions, plainly_disjoint
from schemary.formats.jsonschema.syntax import engine, patterns
from schemary.formats.jsonschema.syntax.cases import Case, Choice, property_rules
from schemary.formats.jsonschema.syntax.drafts import INTRICATE
from schemary.formats.jsonschema.syntax.nodes import (
    BARE_INTEGER,
    EXTERNAL,
    NOTHING,
    NUMBERS,
    OF_TYPE,
    TYPES,
    UNIONS,
    Equality,
    Node,
    Types,
)

MAX_UNIONS_SPLIT = 6
"""With more of the writer's unions than this on one value, they are not combined. Each multiplies the work."""

_DOUBTED = INTRICATE | {"then", "else", "additionalProperties"}


class Walk:
    """The one `Comparer`. It remembers each pair's result, so it serves one pair of schemas."""

    def __init__(self, *, lenient: bool, partial: bool = False) -> None:
        self._lenient, self.partial = lenient, partial
        self.exempted = False
        """Whether a break was let through by an exemption."""
        self.equal = Equality()
        self.unions = Unions(self.equal)
        self._results: dict[Hashable, list[Break]] = {}
        self._in_progress: dict[Hashable, bool] = {}
        """The pairs being compared, and whether each has been assumed to pass."""
        self._passed: list[Hashable] = []
        self._inhabited: set[Hashable] = set()
        self._cases: dict[Node, Case] = {}

    @property
    def exact(self) -> "Walk":
        """A walk that makes no exemptions."""
        return self._strict if self._lenient or self.partial else self

    @cached_property
    def _strict(self) -> "Walk":
        return Walk(lenient=False)

    def exempts_leniently(self) -> bool:
        self.exempted |= self._lenient
        return self._lenient

    def compare(self, case: Case, reader: Node) -> list[Break]:
        effort.check()
        reader = reader.target
        if not case.types or reader.accepts_all or any(self.equal(node, reader) for node in case.nodes):
            return []
        key = (case.key, reader)
        if key in self._in_progress:
            self._in_progress[key] = True
            return []
        if key not in self._results:
            self._in_progress[key], mark = False, len(self._passed)
            compare = self._by_writer_branch if case.choices() else self._by_keyword
            breaks = compare(case, reader)
            if breaks:
                breaks = self._confirmed(case, reader, merged(breaks))
            if self._in_progress.pop(key) and breaks:
                while len(self._passed) > mark:
                    del self._results[self._passed.pop()]
            self._results[key] = breaks
            if not breaks:
                self._passed.append(key)
        return self._results[key]

    def _confirmed(self, case: Case, reader: Node, breaks: list[Break]) -> list[Break]:
        """The breaks, unless a closer look shows that no value of the case runs into them."""
        if case.members is not None:
            return breaks if case.lists_one_rejected_by(reader) else []
        if self._is_empty(case):
            return []
        # The reader's keywords cast doubt only on what they found themselves, and the writer's on everything within.
        doubted = any(each.keyword in _DOUBTED and each.reader is reader for each in breaks)
        doubted = doubted or not INTRICATE.isdisjoint(case.keywords)
        # So do unions that were too many to split.
        doubted = doubted or (bool(case.choices()) and _next_union(case, reader) is None)
        if not doubted and not self._branches_overlap(case, reader):
            return breaks
        covered = engine.covers(reader, case.as_node())
        if covered is None:
            return [each._replace(doubtful=True) for each in breaks]
        return [] if covered else breaks

    def _is_empty(self, top: Case) -> bool:
        """Whether its rules, or those of a property that it cannot do without, contradict each other."""
        reached = {top.key: top}
        pending = [top]
        while pending:
            case = pending.pop()
            if not case.types or _fits_no_branch(case) or _outgrows_its_length(case):
                return True
            for name in case.required if case.types == TYPES["object"] else ():
                child = Case(property_rules(case.objects, name))
                if child.key not in self._inhabited and reached.setdefault(child.key, child) is child:
                    pending.append(child)
        self._inhabited.update(reached)
        return False

    def _branches_overlap(self, case: Case, reader: Node) -> bool:
        """Whether branches of a union share values, so that together they may accept or reject what none does alone."""
        for keyword in reader.rules.keys() & UNIONS:
            union = self.unions[reader, keyword]
            seen: Types = frozenset()
            for branch in map(union.case_of, union.overlapping(case)):
                if seen & branch.types & case.types:
                    return True
                seen |= branch.types
        return not all(plainly_disjoint(case, self._case_of(node)) for node in case.excluded)

    def _case_of(self, node: Node) -> Case:
        return self._cases.get(node) or self._cases.setdefault(node, Case([node]))

    def _by_writer_branch(self, case: Case, reader: Node) -> list[Break]:
        """Split one of the writer's unions. The reader has to accept each of its branches."""
        choice = _next_union(case, reader)
        only_refers = reader.parts() and reader.rules.keys() <= {"$ref", "allOf"}
        if choice is None or only_refers:
            return self._by_keyword(case, reader)
        # Each further union multiplies the branches, so it is split only if the case fails as a whole.
        if (case.chosen or len(case.choices()) > 1) and not self._by_keyword(case, reader):
            return []
        return [each for branch in self.unions[choice].split(case) for each in self.compare(branch, reader)]

    def _by_keyword(self, case: Case, reader: Node) -> list[Break]:
        breaks = []
        rules, shared = reader.rules, case.types & reader.types
        if lost := case.types - shared:
            kind = "TYPE_NARROWED" if shared else "TYPE_CHANGED"
            breaks.append(found(kind, "type", case, reader, Node({}, lost), detail=lost))
        if not shared or not rules:
            return breaks
        if not BOUNDS.isdisjoint(rules):
            breaks += compare_bounds(case, reader, shared)
        if BARE_INTEGER in rules and _has_whole_fractions(case, reader) and not self.exempts_leniently():
            breaks.append(found("TYPE_NARROWED", BARE_INTEGER, case, reader, OF_TYPE["integer"]))
        if "object" in shared:
            breaks += compare_objects(self, case, reader)
        if "array" in shared:
            breaks += compare_arrays(self, case, reader)
        if lost:
            case = case.plus(Node({}, shared))
        for part in reader.parts():
            breaks += self.compare(case, part)
        for keyword in UNIONS:
            if keyword in rules:
                breaks += compare_union(self, case, reader, keyword)
        if "not" in rules and not self.disjoint(case, rules["not"]):
            breaks.append(found("NOT_TYPE_EXTENDED", "not", case, reader, rules["not"]))
        if "if" in rules:
            breaks += self._conditional(case, reader)
        if EXTERNAL in rules:
            breaks.append(found("REFERENCE_CHANGED", EXTERNAL, case, reader)._replace(doubtful=True))
        return breaks

    def _conditional(self, case: Case, reader: Node) -> Iterator[Break]:
        condition = reader.rules["if"]
        alike = [node.rules for node in case.nodes if "if" in node.rules and self.equal(node.rules["if"], condition)]
        for keyword in ("then", "else"):
            if keyword not in reader.rules:
                continue
            own = [rules[keyword] for rules in alike if keyword in rules]
            part = case.plus(condition, *own) if keyword == "then" else case.plus(*own, without=[condition])
            inner = self.compare(part, reader.rules[keyword])
            if not inner or (
                self.disjoint(case, condition) if keyword == "then" else not self.exact.compare(case, condition)
            ):
                continue
            yield from inner if own else [summed("CONDITION_ADDED", keyword, case, reader, inner)]

    def disjoint(self, case: Case, node: Node) -> bool:
        other = self._case_of(node)
        if plainly_disjoint(case, other) or not (both := case.plus(node)).types:
            return True
        # A branch that the writer ruled out may have changed in the ways that the policy allows.
        ruled_out, walk = case.ruled_out(), self.exact if self.partial else self
        if any(self.equal(each, node) for each in ruled_out) or any(
            not walk.compare(other, each) for each in ruled_out
        ):
            return True
        return bool(engine.covers(NOTHING, both.as_node()))


def _has_whole_fractions(case: Case, reader: Node) -> bool:
    """Whether it has a number like 1.0, and no other fraction that is a break already."""
    if case.types & NUMBERS != TYPES["integer"] or BARE_INTEGER in case.keywords:
        return False
    return case.members is None or case.plus(OF_TYPE["integer"]).lists_one_rejected_by(alone(reader, BARE_INTEGER))


def _fits_no_branch(case: Case) -> bool:
    unions = (node.rules[keyword] for node, keyword in case.choices())
    return any(all(case.types.isdisjoint(branch.target.types) for branch in union) for union in unions)


def _outgrows_its_length(case: Case) -> bool:
    """Whether it is of strings that are too short for their pattern. Only the library reads patterns exactly."""
    most = case.most("maxLength") if case.types == TYPES["string"] else None
    suspect = most is not None and any(patterns.shortest(pattern) > most for pattern in case.all("pattern"))
    return suspect and bool(engine.covers(NOTHING, case.as_node()))


def _next_union(case: Case, reader: Node) -> Choice | None:
    """The writer's union to take branch by branch: for preference the one that is written where the reader is."""
    choices = case.choices()
    for holder, keyword in choices:
        if not case.chosen and holder.keys == reader.keys:
            return holder, keyword
        # A union that is itself a branch adds to the branches, and does not multiply them.
        if case.chosen and holder is case.roots[-1].target and len(case.chosen) < 4 * MAX_UNIONS_SPLIT:
            return holder, keyword
    return choices[0] if len(choices) + len(case.chosen) <= MAX_UNIONS_SPLIT else None
