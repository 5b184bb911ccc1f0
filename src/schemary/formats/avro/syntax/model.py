"""A parsed schema, as a graph of types. Nodes compare by identity, and never change once parsing ends."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

NO_DEFAULT: Any = ...
NO_PROPS: Mapping[str, Any] = {}


class Type(Struct, eq=False):
    """A primitive, or the base of the other types."""

    kind: str
    name: str
    """The full name, or the kind if there is none. No two branches of a union share one."""
    props: Mapping[str, Any]
    """Attributes that the specification does not reserve, logical types among them."""


class Container(Type):
    """An array or a map."""

    element: Type

    @property
    def key(self) -> str:
        return "items" if self.kind == "array" else "values"

    @property
    def marker(self) -> str:
        """What stands for its elements in a path."""
        return "[]" if self.kind == "array" else "{}"


class Union(Type, dict=True):
    branches: Sequence[Type]

    @cached_property
    def indexes(self) -> Mapping[Type, int]:
        return {branch: index for index, branch in enumerate(self.branches)}

    def marker(self, branch: Type) -> str:
        """What stands for a branch in a path. Only records need telling apart."""
        return f"<{branch.short_name}>" if isinstance(branch, Record) and self.records > 1 else ""

    @cached_property
    def records(self) -> int:
        """How many of its branches are records."""
        return sum(isinstance(branch, Record) for branch in self.branches)


class Named(Type):
    namespace: str
    short_name: str
    doc: str | None
    aliases: Sequence[str]
    """Full names."""
    source: Mapping[str, Any]
    """The JSON object that defined it, by which errors and patches find their place in the document."""


class Field(Struct, eq=False):
    name: str
    type: Type
    default: Any
    source: Mapping[str, Any]
    doc: str | None = None
    order: str = "ascending"
    aliases: Sequence[str] = ()
    props: Mapping[str, Any] = NO_PROPS


class Record(Named):
    fields: dict[str, Field]


class Enum(Named):
    symbols: Mapping[str, int]
    default: str | None


class Fixed(Named):
    size: int


PRIMITIVES = {
    kind: Type(kind, kind, NO_PROPS)
    for kind in ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
}
NULL = PRIMITIVES["null"]
INTEGER_BITS = {"int": 32, "long": 64}
PYTHON_TYPES: dict[str, type] = {
    "null": type(None),
    "boolean": bool,
    "int": int,
    "long": int,
    "float": float,
    "double": float,
    "string": str,
    "enum": str,
    "bytes": bytes,
    "fixed": bytes,
    "array": list,
    "map": dict,
    "record": dict,
    "error": dict,
}
"""Of each kind's values, as they are stored."""


def branches(node: Type) -> Sequence[Type]:
    return node.branches if isinstance(node, Union) else (node,)


def children(node: Type) -> Sequence[Type]:
    if isinstance(node, Record):
        return [field.type for field in node.fields.values()]
    if isinstance(node, Container):
        return (node.element,)
    return node.branches if isinstance(node, Union) else ()


def reachable(root: Type) -> Iterator[Type]:
    """Every type once, in document order. A chain of named types can be far deeper than the stack."""
    seen, pending = set(), [root]
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            pending.extend(reversed(children(node)))


def in_range(kind: str, number: int) -> bool:
    return (number if number >= 0 else ~number).bit_length() < INTEGER_BITS[kind]
