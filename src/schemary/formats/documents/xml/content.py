"""Content models: regular expressions over element names, and whether one takes every sequence that another does."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from schemary.formats.documents.xml.text import Node, qualified

MAX_STEPS = 300_000
"""For one pair of content models."""


class Undecided(Exception):
    pass


class Wildcard(NamedTuple):
    namespaces: frozenset[str]
    excluding: bool
    strict: bool
    """Whether what it matches must be declared somewhere."""

    def matches(self, name: str) -> bool:
        namespace = name[1 : name.find("}")] if name.startswith("{") else ""
        return (namespace in self.namespaces) != self.excluding

    def covers(self, other: "Wildcard") -> bool:
        return (other.strict or not self.strict) and all(map(self.matches, other.stand_ins(self.namespaces)))

    def stand_ins(self, also: frozenset[str] = frozenset()) -> list[str]:
        """One name from each namespace that it matches and that either side tells apart."""
        names = (qualified(namespace, "any") for namespace in sorted({*self.namespaces, *also, "urn:example"}))
        return [name for name in names if self.matches(name)]


class Element(NamedTuple):
    name: str
    node: Node
    nillable: bool = False
    fixed: str | None = None


class Particle(NamedTuple):
    term: "Element | Group | Wildcard"
    low: int = 1
    high: float = 1

    @property
    def size(self) -> int:
        return self.term.size if isinstance(self.term, Group) else 1

    @property
    def skippable(self) -> int:
        return (self.low == 0) + (self.term.skippable if isinstance(self.term, Group) else 0)

    @property
    def optional(self) -> bool:
        return self.low == 0 or (isinstance(self.term, Group) and self.term.optional)

    def leaves(self) -> Iterator[Element | Wildcard]:
        if isinstance(self.term, Group):
            for item in self.term.items:
                yield from item.leaves()
        else:
            yield self.term

    def counts(self) -> dict[str, tuple[int, float]]:
        """How few and how many times each element can occur."""
        if not isinstance(self.term, Group):
            return {self.term.name: (self.low, self.high)} if isinstance(self.term, Element) else {}
        ranges: dict[str, list[tuple[int, float]]] = {}
        for item in self.term.items:
            for name, bounds in item.counts().items():
                ranges.setdefault(name, []).append(bounds)
        counts = {}
        for name, found in ranges.items():
            lows, highs = zip(*found, strict=True)
            if self.term.kind == "choice":
                low, high = min(lows) if len(found) == len(self.term.items) else 0, max(highs)
            else:
                low, high = sum(lows), sum(highs)
            counts[name] = min(low * self.low, 2**63), float(high) * self.high
        return counts

    def shape(self) -> object:
        """Equal for two particles that are written alike, whatever the types of their elements."""
        term = self.term
        if isinstance(term, Group):
            return term.kind, [item.shape() for item in term.items], self.low, self.high
        return term.name if isinstance(term, Element) else term, self.low, self.high


@dataclass(eq=False)
class Group:
    kind: str
    items: tuple[Particle, ...]

    @classmethod
    def of(cls, kind: str, items: tuple[Particle, ...]) -> "Group":
        """With sequences inside a sequence written flat."""
        flat: list[Particle] = []
        for item in items:
            inner = item.term
            if isinstance(inner, Group) and kind == inner.kind == "sequence" and item.low == item.high == 1:
                flat += inner.items or ([] if item is EMPTY else [item])
            else:
                flat.append(item)
        return cls(kind, tuple(flat))

    @cached_property
    def size(self) -> int:
        return 1 + sum(item.size for item in self.items)

    @cached_property
    def depth(self) -> int:
        return 1 + max((item.term.depth for item in self.items if isinstance(item.term, Group)), default=0)

    @cached_property
    def repeats(self) -> int:
        inner = ((item.high > 1) + item.term.repeats for item in self.items if isinstance(item.term, Group))
        return max(inner, default=0)

    @cached_property
    def skippable(self) -> int:
        return 0 if self.kind == "all" else sum(item.skippable for item in self.items)

    @cached_property
    def optional(self) -> bool:
        return (any if self.kind == "choice" else all)(item.optional for item in self.items)


EMPTY = Particle(Group("sequence", ()))

State = tuple[Particle, ...]
"""What is still to come, in order."""


def rejected_sequence(reader: Particle, writer: Particle) -> list[str] | None:
    """The shortest run of children that `writer` allows and `reader` does not, given that the counts agree."""
    if _settled_by_counts(reader, writer):
        return None
    search = _Search(frozenset(n for leaf in reader.leaves() if isinstance(leaf, Wildcard) for n in leaf.namespaces))
    start: tuple[State, frozenset[State]] = (writer,), frozenset({(reader,)})
    seen = {start}
    queue: deque[tuple[State, frozenset[State], tuple[str, ...]]] = deque([(*start, ())])
    while queue:
        written, reading, names = queue.popleft()
        if _may_end(written) and not any(map(_may_end, reading)):
            return list(names)
        options = [step for state in reading for step in search.steps(state)]
        for leaf, rest in search.steps(written):
            for name in [leaf.name] if isinstance(leaf, Element) else leaf.stand_ins(search.namespaces):
                search.spend(len(options) // 8 + len(names) // 64)
                after = frozenset(state for taker, state in options if _takes(taker, leaf, name))
                if not after:
                    return [*names, name, *(each.name for item in rest for each in fewest(item))]
                if (rest, after) not in seen:
                    seen.add((rest, after))
                    queue.append((rest, after, (*names, name)))
    return None


def fewest(particle: Particle, wanted: str = "", times: int = 0) -> list[Element]:
    """The fewest children that satisfy the particle while holding `wanted` up to `times` times."""
    term = particle.term
    result: list[Element] = []
    rounds = 0
    while rounds < particle.high and len(result) < 2000 and rounds < 2000:
        if isinstance(term, Group):
            repetition = _one_repetition(term, wanted, times)
        else:
            repetition = [term] if isinstance(term, Element) else []
        found = _occurrences(repetition, wanted)
        if rounds >= particle.low and not (times > 0 and found):
            break
        result += repetition
        times -= found
        rounds += 1
        if not repetition:
            break
    return result


def _one_repetition(group: Group, wanted: str, times: int) -> list[Element]:
    if group.kind == "choice":
        repetitions = (fewest(item, wanted, times) for item in group.items)
        return min(
            repetitions,
            key=lambda repetition: (abs(max(times, 0) - _occurrences(repetition, wanted)), len(repetition)),
            default=[],
        )
    repetition: list[Element] = []
    for item in group.items:
        repetition += (part := fewest(item, wanted, times))
        times -= _occurrences(part, wanted)
    return repetition


def _occurrences(elements: list[Element], name: str) -> int:
    return sum(element.name == name for element in elements)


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


def _takes(taker: Element | Wildcard, leaf: Element | Wildcard, name: str) -> bool:
    if isinstance(taker, Element):
        return isinstance(leaf, Element) and taker.name == name
    return taker.matches(name) and (not taker.strict or (isinstance(leaf, Wildcard) and leaf.strict))


class _Search:
    def __init__(self, namespaces: frozenset[str]) -> None:
        self.namespaces = namespaces
        self._left = MAX_STEPS
        self._remainders: dict[State, Group] = {}

    def spend(self, steps: int) -> None:
        self._left -= steps + 1
        if self._left < 0:
            raise Undecided

    def steps(self, state: State) -> Iterator[tuple[Element | Wildcard, State]]:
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

    def _branches(self, group: Group) -> Iterator[Iterator[tuple[Element | Wildcard, State]]]:
        if group.kind == "sequence":
            yield self.steps(group.items)
            return
        for place, item in enumerate(group.items):
            rest: State = ()
            if group.kind == "all" and (others := group.items[:place] + group.items[place + 1 :]):
                self.spend(len(others) // 8)
                rest = (Particle(self._remainders.setdefault(others, Group("all", others))),)
            yield ((leaf, inner + rest) for leaf, inner in self.steps((item,)))
