"""The structure of a schema's records, in the terms that data-contract rules use for every format."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from schemary.formats import effort

N = TypeVar("N", bound=Hashable)

CHECKS = "confluent:rules"

FieldType = Literal[
    "RECORD", "ENUM", "ARRAY", "MAP", "COMBINED", "NULLABLE", "FIXED",
    "STRING", "BYTES", "INT", "LONG", "FLOAT", "DOUBLE", "BOOLEAN", "NULL",
]  # fmt: skip
"""Confluent's names, which a rule sees as `typeName`."""


class Branches(Protocol):
    """Tells which parts of a union a decoded value is."""

    def of(self, value: Any) -> Sequence[tuple[int, Any]]:
        """The index of each part, with the value that the part gets. May raise `InvalidValue`."""

    def holding(self, index: int, value: Any, *, labelled: bool) -> Any:
        """The union's value for a part's new one. `labelled` says whether the old one named its part."""


class Check(NamedTuple):
    """A CEL rule that is written in the schema, on a record or a field."""

    name: str
    expr: str


def checks_in(written: Any) -> list[Check]:
    """Like the serializers, it passes over whatever is not a list of objects."""
    rules = [each for each in written if isinstance(each, dict)] if isinstance(written, list) else []
    return [Check(str(rule.get("name") or "unnamed"), str(rule.get("expr") or "")) for rule in rules]


class Member(Struct, eq=False):
    name: str
    shape: "Shape"
    tags: Sequence[str] = ()
    full_name: str = ""
    """Empty in JSON Schema, where it depends on the way from the root."""
    path: str = ""
    """As `Schema.fields` has it. Empty unless that is the same wherever the record is used, as in Protobuf."""
    zero: Any = None
    """What a Protobuf field without presence holds when the record leaves it out."""
    implied: bool = False
    """Whether the record's decoded value is this member's, as with Protobuf's wrappers and map entries."""
    checks: Sequence[Check] = ()
    number: int = 0
    """A Protobuf field's."""


class Shape(Struct, eq=False):
    """One type. Shapes form a graph, with cycles where a schema is recursive."""

    type: FieldType = "NULL"
    members: list[Member] = []
    parts: list[tuple[str, "Shape"]] = []
    """Elements, values or branches, each with what stands for it in a path."""
    branches: Branches | None = None
    """Without this, a value of a COMBINED shape is of all its parts."""
    tags: Sequence[str] = ()
    """Written on the type, where no rule sees them."""
    logical: str = ""
    """Avro's logical type, or the name of a Protobuf message that decodes to something other than its fields."""
    reached: bool = True
    """Whether Confluent's serializers look inside it."""
    checks: Sequence[Check] = ()

    @property
    def is_union(self) -> bool:
        return self.type in ("COMBINED", "NULLABLE")


def union_type(*, size: int, has_null: bool) -> FieldType:
    return "NULLABLE" if size == 2 and has_null else "COMBINED"


def shapes_of(roots: Iterable[N], fill: Callable[[N, Shape, Callable[[N], Shape]], None]) -> list[Shape]:
    """Calls `fill` once for each node. It does not recurse, since a chain of types can be deeper than the stack."""
    shapes: dict[N, Shape] = {}
    pending: list[N] = []

    def shape_of(node: N) -> Shape:
        if node not in shapes:
            shapes[node] = Shape()
            pending.append(node)
        return shapes[node]

    found = [shape_of(root) for root in roots]
    for node in effort.checked(pending):
        fill(node, shapes[node], shape_of)
    return found


def reachable(root: Shape) -> list[Shape]:
    shapes, seen = [root], {root}
    for shape in shapes:
        for child in (*(member.shape for member in shape.members), *(part for _, part in shape.parts)):
            if child not in seen:
                seen.add(child)
                shapes.append(child)
    return shapes
