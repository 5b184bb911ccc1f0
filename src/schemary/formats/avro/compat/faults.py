"""What a comparison finds, and where."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from schemary.formats.avro.syntax.model import Field, Type

Pair = tuple[Type, Type]
"""The reader's type and the writer's."""

REFUSED_BY_CONFLUENT = frozenset(
    (
        "READER_FIELD_MISSING_DEFAULT_VALUE",
        "TYPE_MISMATCH",
        "MISSING_UNION_BRANCH",
        "NAME_MISMATCH",
        "MISSING_ENUM_SYMBOLS",
        "FIXED_SIZE_MISMATCH",
        "AMBIGUOUS_FIELD_ALIAS",
    )
)
"""The kinds that Java's `SchemaCompatibility` knows. Under LENIENT the others are warnings."""


class Place(Struct, eq=False):
    """Two types that meet, and the route from the roots to them."""

    reader: Type
    writer: Type
    parent: "Place | None" = None
    fields: tuple[Field, Field] | None = None
    """The reader's and the writer's, if the parent is a pair of records."""
    choice: Pair | None = None
    """The last point on the route at which Confluent would try another branch of the reader's union."""

    def inside(self, reader: Type, writer: Type, fields: tuple[Field, Field] | None = None) -> "Place":
        return Place(reader, writer, self, fields, self.choice)

    def route(self) -> Iterator["Place"]:
        """From here up to the roots."""
        place: Place | None = self
        while place:
            yield place
            place = place.parent


class Fault(Struct, eq=False):
    kind: str
    place: Place
    field: Field | None = None
    """The reader's field concerned, when the place is a pair of records."""
    others: Sequence[Any] = ()
    """What else the kind involves, such as the writer's symbols or branches that the reader lacks."""
