"""The branches of an `anyOf` or `oneOf`, indexed so that comparing two large unions need not try every pair."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from schemary.formats import effort
from schemary.formats.jsonschema.syntax.cases import Case, Choice
from schemary.formats.jsonschema.syntax.nodes import TYPES, Equality, Node

_FEW = 4
"""So many branches are quicker to try than to index."""


class _Discriminator(NamedTuple):
    """The enum that best tells the branches apart."""

    name: str | None
    """Of the property that has it; None if the branches themselves do."""
    positions: dict[Hashable, list[int]]
    """For each value, the branches that list it."""
    untagged: list[int]


class Union:
    def __init__(self, choice: Choice, equal: Equality) -> None:
        holder, self.keyword = self._choice = choice
        self.branches: tuple[Node, ...] = holder.rules[self.keyword]
        self.node = Node({self.keyword: self.branches})
        """The union without the rules beside it."""
        self._equal = equal
        self._cases: dict[Node, Case] = {}
        self._equal_branches: dict[Node, list[Node]] = {}
        self._by_fingerprint: dict[int, list[Node]] = {}
        self._discriminator: _Discriminator | None = None

    def case_of(self, branch: Node) -> Case:
        return self._cases.get(branch) or self._cases.setdefault(branch, Case([branch]))

    def split(self, case: Case) -> Iterator[Case]:
        """A case that has this union, branch by branch."""
        chosen = case.chosen | {self._choice}
        for branch in self.branches:
            part = Case((*case.roots, branch), case.excluded, chosen)
            others = [each for each in self.candidates(part) if each is not branch] if self.keyword == "oneOf" else ()
            yield part.plus(without=others) if others else part

    def equal_branches(self, node: Node) -> list[Node]:
        """The branches that are equal to a node."""
        if node not in self._equal_branches:
            alike: Sequence[Node] = self.branches
            if len(alike) > _FEW:
                for branch in () if self._by_fingerprint else effort.checked(alike):
                    self._by_fingerprint.setdefault(_fingerprint(branch), []).append(branch)
                alike = self._by_fingerprint.get(_fingerprint(node), ())
            self._equal_branches[node] = [branch for branch in alike if self._equal(node, branch)]
        return self._equal_branches[node]

    def overlapping(self, case: Case) -> list[Node]:
        """The branches that may share values with a case."""
        return [branch for branch in self.candidates(case) if not plainly_disjoint(case, self.case_of(branch))]

    def candidates(self, case: Case) -> Sequence[Node]:
        """All of `overlapping`, and perhaps more, at less cost."""
        if len(self.branches) <= _FEW:
            return self.branches
        tag = self._discriminator = self._discriminator or self._best_discriminator()
        decides = tag.name is None or (case.types == TYPES["object"] and tag.name in case.required)
        if not decides or (values := _listed(case, tag.name)) is None:
            return self.branches
        positions = {*tag.untagged, *chain.from_iterable(tag.positions.get(value, ()) for value in values)}
        return [self.branches[position] for position in sorted(positions)]

    def _best_discriminator(self) -> _Discriminator:
        cases = [self.case_of(branch) for branch in self.branches]
        by_name: dict[str | None, dict[Hashable, list[int]]] = {None: {}}
        for position, case in enumerate(cases):
            for name in (None, *case.required):
                for value in _listed(case, name) or ():
                    by_name.setdefault(name, {}).setdefault(value, []).append(position)
        name, positions = max(by_name.items(), key=lambda item: len(item[1]))
        tagged = set(chain.from_iterable(positions.values()))
        return _Discriminator(name, positions, [position for position in range(len(cases)) if position not in tagged])


class Unions(dict[Choice, Union]):
    """Those that one comparison has met."""

    def __init__(self, equal: Equality) -> None:
        self._equal = equal

    def __missing__(self, choice: Choice) -> Union:
        return self.setdefault(choice, Union(choice, self._equal))


def plainly_disjoint(one: Case, other: Case, *, by_type: bool = True) -> bool:
    """By their types or enums, or by those of a required property."""
    if _apart(one, other, by_type=by_type):
        return True
    if one.types & other.types != TYPES["object"]:
        return False
    own, others = one.declared, other.declared
    return any(
        _apart(one.child(name), other.child(name), by_type=by_type)
        for name in chain(one.required, other.required)
        if name in own and name in others
    )


def _apart(one: Case, other: Case, *, by_type: bool) -> bool:
    if one.members is not None and other.members is not None and one.members.keys().isdisjoint(other.members.keys()):
        return True
    return by_type and one.types.isdisjoint(other.types)


def _listed(case: Case, name: str | None) -> dict[Hashable, object] | None:
    if name is None:
        return case.members
    return case.child(name).members if name in case.declared else None


def _fingerprint(node: Node, *, within: bool = True) -> int:
    """The same for equal nodes, and seldom for two branches of one union."""
    node = node.target
    rules = node.rules
    enum = frozenset(rules["enum"]) if "enum" in rules else None
    if not within:
        return hash((node.types, enum))
    properties = [(name, _fingerprint(child, within=False)) for name, child in rules.get("properties", {}).items()]
    return hash((node.types, enum, rules.get("pattern"), *rules.get("required", ()), frozenset(properties)))
