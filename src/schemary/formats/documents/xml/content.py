"""Content models: regular expressions over element names, and short runs of children that satisfy them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from schemary.formats.documents.xml.text import Node, namespace_of, qualified


@dataclass(frozen=True)
class Wildcard:
    namespaces: frozenset[str]
    excluding: bool
    process: str
    """Its `processContents`."""
    node: Node | None = field(default=None, compare=False)
    name: str = ""
    """In a run of children, the element that it stands for."""

    @property
    def strict(self) -> bool:
        return self.process == "strict"

    def matches(self, name: str) -> bool:
        return (namespace_of(name) in self.namespaces) != self.excluding

    def covers(self, other: "Wildcard") -> bool:
        return (other.strict or not self.strict) and all(map(self.matches, other.stand_ins(self.namespaces)))

    def stand_ins(self, also: frozenset[str] = frozenset()) -> list[str]:
        """One name from each namespace that it matches and that either side tells apart."""
        names = (qualified(namespace, "any") for namespace in sorted({*self.namespaces, *also, "urn:example"}))
        return [name for name in names if self.matches(name)]

    def joined(self, other: "Wildcard | None", *, both: bool) -> "Wildcard":
        """With the namespaces that both match, or that either does."""
        if other is None:
            return self
        combine = all if both else any
        excluding = combine((self.excluding, other.excluding))
        named = (
            namespace
            for namespace in self.namespaces | other.namespaces
            if combine(each.matches(qualified(namespace, "any")) for each in (self, other)) != excluding
        )
        return replace(self, namespaces=frozenset(named), excluding=excluding)


class Element(NamedTuple):
    name: str
    node: Node
    nillable: bool = False
    fixed: str | None = None


Leaf = Element | Wildcard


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

    def leaves(self) -> Iterator[Leaf]:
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


def fewest(particle: Particle, wanted: str = "", times: int = 0) -> list[Leaf]:
    """The fewest children that satisfy the particle while holding `wanted` up to `times` times."""
    term = particle.term
    result: list[Leaf] = []
    rounds = 0
    while rounds < particle.high and len(result) < 2000 and rounds < 2000:
        repetition = _one_repetition(term, wanted, times) if isinstance(term, Group) else [term]
        found = _occurrences(repetition, wanted)
        if rounds >= particle.low and not (times > 0 and found):
            break
        result += repetition
        times -= found
        rounds += 1
        if not repetition:
            break
    return result


def holding(particle: Particle, leaf: Leaf) -> tuple[list[Leaf], list[Leaf]] | None:
    """The fewest children that must come before a leaf and after it, if the particle has that leaf."""
    term = particle.term
    again = Particle(term, max(particle.low - 1, 0), particle.high)
    if not isinstance(term, Group):
        return ([], fewest(again)) if term is leaf else None
    for place, item in enumerate(term.items):
        if found := holding(item, leaf):
            others = () if term.kind == "choice" else term.items
            before, after = (
                [each for other in part for each in fewest(other)] for part in (others[:place], others[place + 1 :])
            )
            return before + found[0], found[1] + after + fewest(again)
    return None


def _one_repetition(group: Group, wanted: str, times: int) -> list[Leaf]:
    if group.kind == "choice":
        repetitions = (fewest(item, wanted, times) for item in group.items)
        return min(
            repetitions,
            key=lambda repetition: (abs(max(times, 0) - _occurrences(repetition, wanted)), len(repetition)),
            default=[],
        )
    repetition: list[Leaf] = []
    for item in group.items:
        repetition += (part := fewest(item, wanted, times))
        times -= _occurrences(part, wanted)
    return repetition


def _occurrences(elements: list[Leaf], name: str) -> int:
    return sum(element.name == name for element in elements) if name else 0
