"""Whether one content model takes every run of children that another does, and which leaf of it takes each child."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import replace
from math import inf
from typing import NamedTuple

from schemary.formats.documents.xml.content import Element, Group, Leaf, Particle, Wildcard, fewest
from schemary.formats.documents.xml.text import namespace_of

MAX_STEPS = 300_000
"""For one pair of content models."""

_MAX_REJECTED = 6

State = tuple[Particle, ...]
"""What is still to come, in order."""


class Undecided(Exception):
    pass


class Match(NamedTuple):
    taker: Leaf
    leaf: Leaf
    row: tuple[Leaf, ...] = ()
    """The children up to this one, where another run could bring it to another of the reader's leaves."""
    rest: tuple[Leaf, ...] = ()


def by_name(reader: Particle, writer: Particle) -> list[Match]:
    taken = {leaf.name: leaf for leaf in reader.leaves() if isinstance(leaf, Element)}
    return [Match(taken[leaf.name], leaf) for leaf in writer.leaves() if leaf.name in taken]


def match(reader: Particle, writer: Particle, declared: Collection[str]) -> tuple[list[Match], list[list[Leaf]]]:
    """Which leaves meet, and the shortest runs that `writer` allows and `reader` does not. The counts must agree."""
    if reader.shape() == writer.shape():
        return list(map(Match, reader.leaves(), writer.leaves())), []
    if _settled_by_counts(reader, writer):
        return by_name(reader, writer), []
    taker = reader.term
    if isinstance(taker, Wildcard) and taker.excluding and not taker.namespaces and reader[1:] == (0, inf):
        return [Match(taker, leaf) for leaf in writer.leaves()], []
    return _Search(reader, declared).run(writer)


def _settled_by_counts(reader: Particle, writer: Particle) -> bool:
    """True of the usual content, a plain list of distinct elements, if it is in the reader's order."""
    group = reader.term
    if not isinstance(group, Group) or group.kind == "choice" or (reader.low, reader.high) != (1, 1):
        return False
    places = {item.term.name: place for place, item in enumerate(group.items) if isinstance(item.term, Element)}
    written = [places.get(leaf.name, -1) if isinstance(leaf, Element) else -1 for leaf in writer.leaves()]
    if len(places) < len(group.items) or -1 in written:
        return False
    return group.kind == "all" or (written == sorted(written) and _keeps_order(writer))


def _keeps_order(particle: Particle) -> bool:
    group = particle.term
    return not isinstance(group, Group) or (
        group.kind != "all" and particle.high <= 1 and all(map(_keeps_order, group.items))
    )


def _may_end(state: State) -> bool:
    return all(item.optional for item in state)


def _ending(state: State) -> tuple[Leaf, ...]:
    return tuple(leaf for item in state for leaf in fewest(item))


def _takes(taker: Leaf, name: str) -> bool:
    return taker.name == name if isinstance(taker, Element) else taker.matches(name)


class _Search:
    def __init__(self, reader: Particle, declared: Collection[str]) -> None:
        self._reader = reader
        leaves = list(reader.leaves())
        self._namespaces = frozenset(each for leaf in leaves if isinstance(leaf, Wildcard) for each in leaf.namespaces)
        one_of_each = {namespace_of(name): name for name in sorted(declared)}
        self._names = [*one_of_each.values(), *(leaf.name for leaf in leaves if leaf.name)]
        self._left = MAX_STEPS
        self._remainders: dict[State, Group] = {}

    def run(self, writer: Particle) -> tuple[list[Match], list[list[Leaf]]]:
        matches: dict[tuple[int, int], Match] = {}
        rejected: list[list[Leaf]] = []
        start: tuple[State, frozenset[State]] = (writer,), frozenset({(self._reader,)})
        seen = {start}
        queue: deque[tuple[State, frozenset[State], tuple[Leaf, ...]]] = deque([(*start, ())])
        # Once the verdict is plain, a few more runs give an example more chances.
        while queue and len(rejected) < _MAX_REJECTED and not (rejected and self._left < MAX_STEPS * 0.99):
            written, reading, row = queue.popleft()
            if _may_end(written) and not any(map(_may_end, reading)):
                rejected.append(list(row))
            options = [step for state in reading for step in self.steps(state)]
            for leaf, rest in self.steps(written):
                for child in self._children(leaf):
                    self.spend(len(options) // 8 + len(row) // 64)
                    taken = [(taker, state) for taker, state in options if _takes(taker, child.name)]
                    if not taken:
                        rejected.append([*row, child, *_ending(rest)])
                    for taker, _ in taken:
                        if (id(taker), id(leaf)) not in matches:
                            matches[id(taker), id(leaf)] = Match(taker, leaf, (*row, child), _ending(rest))
                    after = frozenset(state for _, state in taken)
                    if after and (rest, after) not in seen:
                        seen.add((rest, after))
                        queue.append((rest, after, (*row, child)))
        return list(matches.values()), rejected[:_MAX_REJECTED]

    def _children(self, leaf: Leaf) -> list[Leaf]:
        if isinstance(leaf, Element):
            return [leaf]
        names = (*leaf.stand_ins(self._namespaces), *filter(leaf.matches, self._names))
        return [replace(leaf, name=name) for name in dict.fromkeys(names)]

    def spend(self, steps: int) -> None:
        self._left -= steps + 1
        if self._left < 0:
            raise Undecided

    def steps(self, state: State) -> Iterator[tuple[Leaf, State]]:
        """Each child that may come next, with what is left after it."""
        for place, item in enumerate(state):
            self.spend(len(state) // 16)
            term, rest = item.term, state[place + 1 :]
            if item.high > 1:
                rest = (Particle(term, max(item.low - 1, 0), item.high - 1), *rest)
            if isinstance(term, Group):
                for branch in self._branches(term):
                    yield from ((leaf, inner + rest) for leaf, inner in branch)
            else:
                yield term, rest
            if not item.optional:
                return

    def _branches(self, group: Group) -> Iterator[Iterator[tuple[Leaf, State]]]:
        if group.kind == "sequence":
            yield self.steps(group.items)
            return
        for place, item in enumerate(group.items):
            rest: State = ()
            if group.kind == "all" and (others := group.items[:place] + group.items[place + 1 :]):
                self.spend(len(others) // 8)
                rest = (Particle(self._remainders.setdefault(others, Group("all", others))),)
            yield ((leaf, inner + rest) for leaf, inner in self.steps((item,)))
