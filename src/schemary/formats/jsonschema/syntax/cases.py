"""A case: the values that satisfy several nodes at once, with some of their unions narrowed to one branch.

What a case reports about itself errs on the wide side, so whatever accepts that much accepts the case.
"""

from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice, repeat
from math import ceil, floor
from operator import attrgetter
from typing import Any, NamedTuple

from schemary.formats import effort
from schemary.formats.jsonschema.syntax import engine, integers
from schemary.formats.jsonschema.syntax.drafts import constrained_types
from schemary.formats.jsonschema.syntax.nodes import (
    ANYTHING,
    BARE_INTEGER,
    EVERY_TYPE,
    EXTERNAL,
    NOTHING,
    NUMBERS,
    UNIONS,
    Node,
    Types,
    type_of,
)

Choice = tuple[Node, str]
"""A node and the keyword of its union."""

SIZES = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
_CAPS = frozenset({"maxLength", "maxItems", "maxProperties", "items"})
_ONLY_BARE = frozenset({BARE_INTEGER})


class Bound(NamedTuple):
    value: int | float
    exclusive: bool


def exact(number: int | float) -> Fraction:
    """The decimal that was written, not its nearest binary fraction."""
    return Fraction(repr(number))


class Case:
    def __init__(
        self, roots: Iterable[Node], excluded: tuple[Node, ...] = (), chosen: frozenset[Choice] = frozenset()
    ) -> None:
        effort.check()
        self.roots = tuple(dict.fromkeys(roots))
        self.excluded = excluded
        """Nodes that no value of the case satisfies, apart from those under `not`."""
        self.chosen = chosen
        self.nodes = nodes = list(self.roots)
        seen = set(nodes)
        types = EVERY_TYPE
        self.keywords: set[str] = set()
        """Those that any of its nodes has."""
        for node in nodes:
            types &= node.types
            self.keywords.update(node.rules)
            for part in node.parts():
                if part not in seen:
                    seen.add(part)
                    nodes.append(part)
        self.types = types
        self.members = _common_members(self.all("enum")) if "enum" in self.keywords else None
        """The values that its enums list, if it has any."""
        self._node: Node | None = None
        self._children: dict[str, Case] = {}
        if self.keywords and self.keywords != _ONLY_BARE:
            self._narrow_types()

    def _narrow_types(self) -> None:
        """Drop the types of which its rules leave no value."""
        keywords = self.keywords
        if self.members is not None:
            self.types &= set(map(type_of, self.members.values()))
        if "multipleOf" in keywords and any(step == int(step) for step in self.all("multipleOf")):
            self.types -= {"fraction"}
        if self.excluded or "not" in keywords:
            self.types = self.types.difference(*map(_unconditional_types, self.ruled_out()))
        for name, (least, most) in () if keywords.isdisjoint(_CAPS) else SIZES.items():
            if name in self.types and (limit := self.most(most)) is not None and self.least(least) > limit:
                self.types -= {name}
        if "required" in keywords and any(_forbids(node, self.required) for node in self.nodes):
            self.types -= {"object"}
        if not self.types.isdisjoint(NUMBERS) and (low := self.bound(-1)) and (high := self.bound(1)):
            empty = low.value > high.value or (low.value == high.value and (low.exclusive or high.exclusive))
            self.types -= NUMBERS if empty else set()

    @property
    def key(self) -> Hashable:
        return self.roots, self.excluded, self.chosen

    @property
    def home(self) -> Node | None:
        """The written subschema that says most about these values, where an edit would go."""
        return next((node.target for node in reversed(self.roots) if node.raw is not None), None)

    @property
    def branch(self) -> Node | None:
        """The branch of a union that these values come from, if the union has others."""
        unions = [node.rules[keyword] for node, keyword in self.chosen if keyword != "if" and node.rules[keyword][1:]]
        return next((root for root in reversed(self.roots) if any(root in union for union in unions)), None)

    @property
    def has_sibling_of_same_type(self) -> bool:
        """Whether another branch of that union is for values of the same type."""
        branch = self.branch
        union = branch.parent.rules[str(branch.keys[0])] if branch and branch.parent else ()
        return any(other is not branch and other.target.types & self.types for other in union)

    def holder(self, *keywords: str) -> Node | None:
        """The written subschema that has one of the keywords, or else `home`."""
        having = (node for node in self.nodes if node.raw and any(keyword in node.rules for keyword in keywords))
        return next(having, self.home)

    def plus(self, *nodes: Node, without: Iterable[Node] = ()) -> "Case":
        return Case((*self.roots, *nodes), (*self.excluded, *without), self.chosen)

    def all(self, keyword: str) -> list[Any]:
        if keyword not in self.keywords:
            return []
        return [node.rules[keyword] for node in self.nodes if keyword in node.rules]

    def ruled_out(self) -> list[Node]:
        return [*self.excluded, *self.all("not")]

    def choices(self) -> list[Choice]:
        """The unions that are still open."""
        if self.keywords.isdisjoint(UNIONS):
            return []
        unions = [(node, keyword) for node in self.nodes for keyword in UNIONS if keyword in node.rules]
        return [choice for choice in unions if choice not in self.chosen]

    def as_node(self) -> Node:
        if len(self.roots) == 1 and not self.excluded:
            return self.roots[0]
        # Kept, since what the library makes of a node is kept with it.
        if self._node is None:
            self._node = Node({"allOf": self.roots or (ANYTHING,)})
            if self.excluded:
                self._node.rules["not"] = Node({"anyOf": self.excluded})
        return self._node

    def accepts(self, value: Any) -> bool:
        return all(engine.accepts(node, value) for node in self.roots) and not any(
            engine.accepts(node, value) for node in self.excluded
        )

    def tells_spellings_apart(self, *others: Node) -> bool:
        """Whether `1` and `1.0` can differ for it, or for one of the other nodes."""
        return any(map(integers.has_bare, (*others, *self.roots, *self.excluded)))

    def accepted_spelling(self, value: Any) -> list[Any]:
        """A list of the value as the case accepts it, `1.0` for `1` if need be, or an empty one."""
        spellings = integers.spellings(value) if self.tells_spellings_apart() else [value]
        return list(islice(filter(self.accepts, spellings), 1))

    def lists_one_rejected_by(self, reader: Node) -> bool:
        values: Iterable[Any] = (self.members or {}).values()
        if self.tells_spellings_apart(reader):
            values = chain.from_iterable(map(integers.spellings, values))
        return any(not engine.accepts(reader, value) and self.accepts(value) for value in values)

    def least(self, keyword: str) -> int:
        """The tightest `minLength`, `minItems` or `minProperties`."""
        least: int = max(self.all(keyword), default=0)
        return max(least, len(self.required)) if keyword == "minProperties" else least

    def most(self, keyword: str) -> int | None:
        """The tightest `maxLength`, `maxItems` or `maxProperties`."""
        limits = self.all(keyword)
        if keyword == "maxItems" and "items" in self.keywords:
            closed = (node for node in self.nodes if not node.rules.get("items", ANYTHING).types)
            limits += (len(node.rules.get("prefixItems", ())) for node in closed)
        return min(limits) if limits else None

    def bound(self, sign: int, *, as_written: bool = False) -> Bound | None:
        """The tightest upper bound for a sign of 1, and lower bound for -1. Integers get an inclusive one."""
        inclusive, exclusive = ("maximum", "exclusiveMaximum") if sign > 0 else ("minimum", "exclusiveMinimum")
        if inclusive not in self.keywords and exclusive not in self.keywords:
            return None
        bounds = [
            Bound(value, keyword == exclusive) for keyword in (inclusive, exclusive) for value in self.all(keyword)
        ]
        tightest = min(bounds, key=lambda bound: (sign * bound.value, not bound.exclusive))
        if as_written or self.types & NUMBERS != {"integer"}:
            return tightest
        value = sign * tightest.value
        return Bound(sign * (ceil(value) - 1 if tightest.exclusive else floor(value)), exclusive=False)

    @cached_property
    def required(self) -> dict[str, None]:
        names = dict.fromkeys(chain.from_iterable(self.all("required")))
        dependencies = self.all("dependentRequired")
        pending = list(names) if dependencies else []
        for name in pending:
            for needed in (needed for needs in dependencies for needed in needs.get(name, ())):
                if needed not in names:
                    names[needed] = None
                    pending.append(needed)
        return names

    @cached_property
    def declared(self) -> dict[str, Node]:
        declared: dict[str, Node] = {}
        for children in self.all("properties"):
            declared |= children
        return declared

    @cached_property
    def named(self) -> dict[str, Node]:
        """`declared`, and the properties that only a condition or a branch exempts from `unevaluatedProperties`."""
        closing = (node for node in self.nodes if "unevaluatedProperties" in node.rules)
        declarations = (node.rules.get("properties", {}) for node in in_place(*closing, surely=False))
        return {name: child for children in declarations for name, child in children.items()} | self.declared

    def child(self, name: str) -> "Case":
        """The case of a property that it declares."""
        return self._children.get(name) or self._children.setdefault(name, Case([self.declared[name]]))

    @cached_property
    def objects(self) -> list[Node]:
        """Its nodes, and what `unevaluatedProperties` and `not` say of properties, in the keywords that mean that."""
        closing = (closure(node, surely=False) for node in self.nodes if "unevaluatedProperties" in node.rules)
        absent = dict.fromkeys(filter(None, map(_only_required, self.ruled_out())), NOTHING)
        return [*filter(None, closing), *self.nodes, *([Node({"properties": absent})] if absent else ())]

    def item(self, index: int) -> "Case":
        return Case(child for node in self.nodes if (child := item_rule(node, index)))

    def prefix_length(self) -> int:
        return max(map(len, self.all("prefixItems")), default=0)


def _common_members(enums: list[dict[Hashable, Any]]) -> dict[Hashable, Any]:
    first, *others = enums
    return {key: value for key, value in first.items() if all(key in other for other in others)} if others else first


def _unconditional_types(node: Node) -> Types:
    """The types of which a node accepts every value."""
    node = node.target
    return node.types.difference(*map(constrained_types, node.rules))


def _only_required(node: Node) -> str | None:
    """The property for which a node accepts every object that has it."""
    node = node.target
    names: list[str] = node.rules.get("required", [])
    return names[0] if len(names) == len(node.rules) == 1 and "object" in node.types else None


def _forbids(node: Node, names: Iterable[str]) -> bool:
    declared = node.rules.get("properties", {})
    others = ANYTHING if "patternProperties" in node.rules else node.rules.get("additionalProperties", ANYTHING)
    return not all(map(attrgetter("types"), map(declared.get, names, repeat(others))))


def property_rules(nodes: Iterable[Node], name: str) -> list[Node]:
    """The subschemas that the value of a property must satisfy."""
    found = []
    for node in nodes:
        rules = node.rules
        own = [child for key, child in rules.get("patternProperties", {}).items() if engine.matches(key, name)]
        if name in rules.get("properties", ()):
            own.append(rules["properties"][name])
        found += own or ([rules["additionalProperties"]] if "additionalProperties" in rules else [])
    return found


def item_rule(node: Node, index: int) -> Node | None:
    prefix = node.rules.get("prefixItems", ())
    rule: Node | None = prefix[index] if index < len(prefix) else node.rules.get("items")
    return rule


def closure(top: Node, *, surely: bool, also: Iterable[Node] = ()) -> Node | None:
    """A node that holds unevaluated properties to `top`'s rule for them, or None if there are none.

    Which properties are evaluated can depend on the value: count those that `surely` are, or all that may be.
    """
    rules = {"additionalProperties": top.rules["unevaluatedProperties"]}
    for node in in_place(top, *also, surely=surely):
        if "additionalProperties" in node.rules or (node is not top and "unevaluatedProperties" in node.rules):
            return None
        if EXTERNAL in node.rules and not surely:
            return None
        for keyword in ("properties", "patternProperties"):
            rules.setdefault(keyword, {}).update(dict.fromkeys(node.rules.get(keyword, ()), ANYTHING))
    return Node(rules)


def in_place(*tops: Node, surely: bool) -> list[Node]:
    """The nodes and the subschemas that see the same value: those that `surely` apply, or all that may."""
    nodes = list(dict.fromkeys(tops))
    seen = set(nodes)
    for node in nodes:
        inner = list(node.parts())
        if not surely:
            inner += (*node.rules.get("anyOf", ()), *node.rules.get("oneOf", ()))
            inner += (node.rules[keyword] for keyword in ("if", "then", "else") if keyword in node.rules)
            inner += node.rules.get("dependentSchemas", {}).values()
        nodes += (part for part in inner if part not in seen)
        seen.update(inner)
    return nodes
