"""A schema as a graph of nodes, each holding its rules in the keywords of draft 2020-12 with `$ref`s resolved."""

from collections.abc import Hashable, Iterator
from itertools import compress
from operator import is_not
from typing import Any
from weakref import ref

from msgspec import Struct

from schemary.formats import effort
from schemary.formats.text.jsonpointer import pointer

Types = frozenset[str]
"""Disjoint kinds of value: JSON Schema's `number` is `integer` or `fraction`."""

TYPES: dict[str, Types] = {
    **{name: frozenset({name}) for name in ("object", "array", "string", "integer", "boolean", "null")},
    "number": frozenset({"integer", "fraction"}),
}
NUMBERS = TYPES["number"]
TYPE_ORDER = ("object", "string", "integer", "fraction", "boolean", "array", "null")
"""The most telling first."""
EVERY_TYPE: Types = frozenset(TYPE_ORDER)
NO_TYPE: Types = frozenset()

UNIONS = ("anyOf", "oneOf")

EXTERNAL = "$external"
"""A rule of our own: the URI of a schema whose text is not at hand, such as a meta-schema."""

BARE_INTEGER = "$bareInteger"
"""A rule of our own: a number is written with no fraction or exponent, as draft 4 asks of an integer."""

_PYTHON_TYPES = {dict: "object", list: "array", str: "string", int: "integer", bool: "boolean", type(None): "null"}


class Node(Struct, eq=False, weakref=True):
    """One subschema. `type` is held in `types`, `const` as an `enum` of one, and annotations only in `raw`."""

    rules: dict[str, Any]
    types: Types = EVERY_TYPE
    raw: Any = None
    """The subschema as written; None for a node that a comparison made up."""
    root: Any = None
    """The whole document as written."""
    holder: "ref[Node] | None" = None
    """Its `parent`. The reference is weak, so that a document is freed without the cycle collector."""
    keys: tuple[str | int, ...] = ()
    """The way from `parent`, or from `root` if there is none."""
    draft: int = 2020
    base: str = ""
    """The URI of the resource that it is written in."""
    anchor: str | None = None
    """The dynamic anchor that its `$ref` stands for. That of `$recursiveRef` has an empty name."""
    literal: bool = False
    """Whether equal `raw` means an equal schema: no references, and no 1 that Python would take for true."""
    compiled: dict[Hashable, Any] | None = None
    """What the validation library has made of this node, and what was worked out for it."""
    _target: "Node | None" = None

    def __repr__(self) -> str:
        return f"<Node #{self.pointer}>"

    @property
    def parent(self) -> "Node | None":
        return self.holder() if self.holder else None

    @property
    def path(self) -> tuple[str | int, ...]:
        """The way from `root`."""
        return parent.path + self.keys if (parent := self.parent) else self.keys

    @property
    def pointer(self) -> str:
        return pointer(*self.path)

    def dispose(self) -> None:
        """Let go of all other nodes. Any later use of its rules raises."""
        del self.rules
        self.compiled = self._target = None

    @property
    def target(self) -> "Node":
        """The node that says something, past any that only refer."""
        if "$ref" not in self.rules:
            return self
        node, passed = self, set()
        while not node._target and node.rules.keys() == {"$ref"} and node.types == EVERY_TYPE and node not in passed:
            passed.add(node)
            node = node.rules["$ref"]
        end = node._target or node
        for each in passed:
            each._target = end
        return end

    @property
    def accepts_all(self) -> bool:
        return not self.rules and self.types == EVERY_TYPE

    def annotated(self, keyword: str) -> "Node | None":
        """This node or its target, whichever is first to have the annotation."""
        return next((node for node in (self, self.target) if type(node.raw) is dict and keyword in node.raw), None)

    def annotation(self, keyword: str) -> Any:
        holder = self.annotated(keyword)
        return holder.raw[keyword] if holder else None

    def children(self) -> Iterator[tuple[str, "Node"]]:
        """Each subschema, with its keyword."""
        for keyword, rule in self.rules.items():
            if type(rule) is Node:
                yield keyword, rule
            elif type(rule) is tuple or keyword in NODE_MAPS:
                yield from ((keyword, child) for child in (rule if type(rule) is tuple else rule.values()))

    def parts(self) -> tuple["Node", ...]:
        """The nodes that a value must satisfy along with this one."""
        parts: tuple[Node, ...] = self.rules.get("allOf", ())
        return (self.rules["$ref"], *parts) if "$ref" in self.rules else parts


ANYTHING = Node({})
NOTHING = Node({}, NO_TYPE)
OF_TYPE = {name: Node({}, frozenset({name})) for name in TYPE_ORDER}


def reached(top: Node) -> list[Node]:
    """The node and all that it leads to. Ask only once its references are linked, since the answer is kept."""
    top.compiled = top.compiled or {}
    if "reached" in top.compiled:
        return [top, *top.compiled["reached"]]
    nodes, seen = [top], {top}
    for node in nodes:
        for _, child in node.children() if node.rules else ():
            if child not in seen:
                seen.add(child)
                nodes.append(child)
    top.compiled["reached"] = nodes[1:]
    return nodes


def type_of(value: Any) -> str:
    return _PYTHON_TYPES.get(type(value)) or ("integer" if value.is_integer() else "fraction")


def type_names(types: Types) -> list[str]:
    """As the `type` keyword would list them."""
    kept = types - {"integer"} if "fraction" in types else types
    return ["number" if name == "fraction" else name for name in TYPE_ORDER if name in kept]


def value_key(value: Any) -> Hashable:
    """Equal for values that JSON Schema takes as equal: 1 and 1.0, but not 1 and true."""
    if type(value) is list:
        return ("array", *map(value_key, value))
    if type(value) is dict:
        return frozenset((name, value_key(member)) for name, member in value.items())
    key: Hashable = ("boolean", value) if type(value) is bool else value
    return key


class Equality:
    """Whether two nodes have the same rules all the way down. Remembers its answers."""

    def __init__(self) -> None:
        self._known: dict[tuple[Node, Node], bool] = {}

    def __call__(self, one: Node, other: Node) -> bool:
        if (known := self._known.get((one, other))) is not None:
            return known
        if one is other or _written_alike(one, other):
            return True
        reached_from: dict[tuple[Node, Node], tuple[Node, Node] | None] = {(one, other): None}
        pending = [(one, other)]
        while pending:
            effort.check()
            pair = pending.pop()
            known = True if pair[0] is pair[1] else self._known.get(pair)
            if known:
                continue
            children = _paired_children(*pair) if known is None else None
            if children is None:
                unequal: tuple[Node, Node] | None = pair
                while unequal:
                    self._known[unequal] = False
                    unequal = reached_from[unequal]
                return False
            for child in children:
                if not _written_alike(*child) and child not in reached_from:
                    reached_from[child] = pair
                    pending.append(child)
        self._known.update(dict.fromkeys(reached_from, True))
        return True


def unshared(nodes: dict[str, Node], others: dict[str, Node]) -> Iterator[str]:
    """The names of the nodes that are not the very same among the others."""
    return compress(nodes, map(is_not, nodes.values(), map(others.get, nodes)))


def _written_alike(one: Node, other: Node) -> bool:
    return one.literal and other.literal and one.draft == other.draft and one.raw == other.raw


def _paired_children(one: Node, other: Node) -> list[tuple[Node, Node]] | None:
    """The children that must be equal in turn, or None if the nodes differ already."""
    one, other = one.target, other.target
    if one.types != other.types or one.rules.keys() != other.rules.keys():
        return None
    if "contains" in one.rules and (one.draft == 2019) != (other.draft == 2019):
        # `unevaluatedItems` takes notice of it in one and not in the other.
        return None
    pairs: list[tuple[Node, Node]] = []
    for keyword, mine in one.rules.items():
        theirs = other.rules[keyword]
        if type(mine) is Node:
            pairs.append((mine, theirs))
        elif type(mine) is tuple and len(mine) == len(theirs):
            pairs += zip(mine, theirs, strict=True)
        elif keyword in NODE_MAPS and mine.keys() == theirs.keys():
            pairs += ((mine[name], theirs[name]) for name in unshared(mine, theirs))
        elif (mine.keys() != theirs.keys()) if keyword == "enum" else (mine != theirs):
            return None
    return pairs


NODE_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas"})
"""Rules that map names to nodes. Lists of nodes are tuples, and `enum` maps each `value_key` to its value."""


def enum_of(*values: Any) -> dict[Hashable, Any]:
    return {value_key(value): value for value in values}
