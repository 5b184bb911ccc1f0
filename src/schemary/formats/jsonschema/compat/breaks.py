"""What a comparison finds, before it is put into words."""

from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any, NamedTuple

from schemary.formats import effort
from schemary.formats.jsonschema.syntax import patterns
from schemary.formats.jsonschema.syntax.cases import Case
from schemary.formats.jsonschema.syntax.drafts import CONTAINS
from schemary.formats.jsonschema.syntax.nodes import BARE_INTEGER, Node

MAX_LEADS = 12

_LENIENT_KEYWORDS = ("properties", "patternProperties", "additionalProperties", "unevaluatedProperties", BARE_INTEGER)


class Step(NamedTuple):
    """From an object or array of `case` to one of its members."""

    case: Case
    key: "str | int | Case"
    """A name, an index, or the names that would do."""


class Lead(NamedTuple):
    """Where to look for an example: a value of `case` that `reader` rejects, at the end of `steps`."""

    among: Case
    reader: Node
    steps: tuple[Step, ...] = ()
    wanted: tuple[Node, ...] = ()

    @property
    def case(self) -> Case:
        return self.among.plus(*self.wanted)


class Break(NamedTuple):
    """Values of the writer's `case` that the `keyword` of the `reader` node may reject."""

    kind: str
    keyword: str
    case: Case
    reader: Node
    leads: tuple[Lead, ...]
    """The first is the most direct."""
    detail: Any = None
    """The property, position, types or values concerned."""
    where: tuple[str | int | None, ...] = ()
    """The way to these values in a record: names, positions, None for any item and `*` for any property."""
    doubtful: bool = False
    """Whether it is refused only because nothing showed it to be safe."""

    @property
    def lead(self) -> Lead:
        return self.leads[0]

    @property
    def key(self) -> Hashable:
        """Equal for the same break reached by different ways."""
        detail = self.detail if type(self.detail) in (str, int, tuple, frozenset) else None
        source = self.case.branch if self.kind == "SUM_TYPE_NARROWED" else self.case.holder(self.keyword)
        return self.kind, self.keyword, self.reader, source, detail

    @property
    def vacuous(self) -> bool:
        return self.keyword == "pattern" and patterns.matches_everything(self.reader.rules["pattern"])

    @property
    def exemptible(self) -> bool:
        """Whether it is of a kind that the lenient policy can let through."""
        if self.keyword == "required":
            child = self.reader.rules.get("properties", {}).get(self.detail)
            return bool(child and child.annotated("default"))
        return self.keyword in _LENIENT_KEYWORDS

    def under(self, step: Step, label: str | int | None) -> "Break":
        effort.check()
        leads = tuple(Lead(lead.among, lead.reader, (step, *lead.steps), lead.wanted) for lead in self.leads)
        return self._replace(leads=leads, where=(label, *self.where))


def merged(breaks: Iterable[Break]) -> list[Break]:
    """Each break once, with the leads of all the ways to it."""
    by_key: dict[Hashable, list[Break]] = {}
    for each in breaks:
        by_key.setdefault(each.key, []).append(each)
    return [
        same[0]._replace(leads=leads_of(same), doubtful=all(each.doubtful for each in same)) if same[1:] else same[0]
        for same in by_key.values()
    ]


def summed(kind: str, keyword: str, case: Case, reader: Node, inner: list[Break], detail: Any = None) -> Break:
    """One break for a member that only one side describes, in place of one for each of its rules."""
    return Break(kind, keyword, case, reader, leads_of(inner), detail, doubtful=all(each.doubtful for each in inner))


def leads_of(breaks: list[Break]) -> tuple[Lead, ...]:
    return tuple(islice((lead for each in breaks for lead in each.leads), MAX_LEADS))


def found(kind: str, keyword: str, case: Case, reader: Node, *wanted: Node, detail: Any = None) -> Break:
    """A break that shows in the values of `case` that also satisfy the `wanted` nodes."""
    return Break(kind, keyword, case, reader, (Lead(case, alone(reader, keyword), (), wanted),), detail)


def alone(reader: Node, keyword: str) -> Node:
    """One rule of a node, with those that it cannot be read without."""
    if keyword == "type":
        return Node({}, reader.types)
    if keyword == BARE_INTEGER:
        return Node({keyword: True}, reader.types)
    if keyword.startswith("unevaluated"):
        return reader
    together = CONTAINS if keyword in CONTAINS else (keyword,)
    return Node({name: reader.rules[name] for name in together if name in reader.rules})
