"""Avro's resolution rules: where a reader's schema cannot take what a writer's schema allows.

The verdict is that of Java's `SchemaCompatibility`, with refusals added where a value would change its meaning.
Each pair of named types is visited once, breadth first, so a fault is reported at the shortest route to it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from schemary.formats import effort
from schemary.formats.avro.syntax.logical import CLOCKS, logical
from schemary.formats.avro.syntax.model import (
    NO_DEFAULT,
    NULL,
    PRIMITIVES,
    Container,
    Enum,
    Field,
    Fixed,
    Named,
    Record,
    Type,
    Union,
    branches,
)

PROMOTIONS = {
    "int": ("long", "float", "double"),
    "long": ("float", "double"),
    "float": ("double",),
    "string": ("bytes",),
    "bytes": ("string",),
}
"""For a written type, the other types that can read it."""

_LOSSY = {
    ("int", "float"): "PRECISION_LOST",
    ("long", "float"): "PRECISION_LOST",
    ("long", "double"): "PRECISION_LOST",
    ("bytes", "string"): "BYTES_READ_AS_STRING",
}

Pair = tuple[Type, Type]


class Place(Struct, eq=False):
    """Two types that meet, and the route from the roots to them."""

    reader: Type
    writer: Type
    parent: "Place | None" = None
    fields: tuple[Field, Field] | None = None
    """The reader's and the writer's, if the parent is a pair of records."""
    choice: Pair | None = None
    """The last point on the route at which another branch of the reader's union could be tried."""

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
    """The field concerned, when the place is a pair of records."""
    others: Sequence[Any] = ()
    """The writer's symbols or branches that the reader lacks, or the fields that `field` may correspond to."""


class BranchIndex:
    """The branches of a reader's union, by what they can read."""

    def __init__(self, reader: Type) -> None:
        self._exact = {branch.name: branch for branch in branches(reader)}
        self._primitives = [branch for branch in branches(reader) if type(branch) is Type]
        self._loose: dict[tuple[str, str], list[Type]] = {}
        for branch in branches(reader):
            if isinstance(branch, Named):
                self._loose.setdefault((branch.kind, branch.short_name), []).append(branch)
                for alias in branch.aliases:
                    self._loose.setdefault((branch.kind, f"={alias}"), []).append(branch)

    def matches(self, writer: Type) -> Iterator[Type]:
        """Best first."""
        exact = self._exact.get(writer.name)
        if exact is not None and exact.kind == writer.kind:
            yield exact
        elif writer.kind in PROMOTIONS:
            promoted = [branch for branch in self._primitives if branch.kind in PROMOTIONS[writer.kind]]
            yield from promoted[:1]
        if isinstance(writer, Named):
            for key in (f"={writer.name}", writer.short_name):
                yield from (branch for branch in self._loose.get((writer.kind, key), ()) if branch is not exact)


def names_match(reader: Named, writer: Named) -> bool:
    return reader.short_name == writer.short_name or writer.name in reader.aliases


def written_as(field: Field, writer: Record) -> list[Field]:
    return [writer.fields[name] for name in (field.name, *field.aliases) if name in writer.fields]


class Resolution:
    def __init__(self, reader: Type, writer: Type, *, warn: bool) -> None:
        self.faults: list[Fault] = []
        self.hazards: list[Fault] = []
        """What resolves, but can lose data. Found only with `warn`."""
        self._warn = warn
        self._rejected: set[Pair] = set()
        self._indexes: dict[Type, BranchIndex] = {}
        # A union can have several branches that answer to one name, and any of them may serve. Each round
        # rules out those that led to a fault; nearly every schema needs just one round.
        while True:
            self._round(Place(reader, writer))
            failed = self.faults and {fault.place.choice for fault in self.faults if fault.place.choice}
            if not failed:
                break
            self._rejected |= failed

    def branch(self, reader: Type, writer: Type) -> tuple[Type | None, bool]:
        """The branch of `reader` that takes `writer`, and whether that is still a guess."""
        if reader not in self._indexes:
            self._indexes[reader] = BranchIndex(reader)
        matches = self._indexes[reader].matches(writer)
        best = next(matches, None)
        if best is not None and (best, writer) not in self._rejected:
            return best, next(matches, None) is not None
        other = next((match for match in matches if (match, writer) not in self._rejected), None)
        return other or best, other is not None

    def _round(self, roots: Place) -> None:
        self.faults, self.hazards = [], []
        self._seen: set[Pair] = set()
        self._harmless: set[Pair] = set()
        """Fields' types that were met before, and gave nothing to report."""
        self._renamed: set[Type] = set()
        self._records: list[Place] = []
        self._visit(roots)
        for place in self._records:
            self._record(place)

    def _visit(self, place: Place) -> None:
        reader, writer = place.reader, place.writer
        if reader is writer:
            return
        if reader.kind == "union" or writer.kind == "union":
            if inner := _optional_pair(reader, writer):
                self._visit(Place(*inner, place, None, place.choice))
            else:
                self._unions(place)
        elif reader.kind != writer.kind and reader.kind not in PROMOTIONS.get(writer.kind, ()):
            self.faults.append(Fault("TYPE_MISMATCH", place, None, (writer,)))
        elif isinstance(reader, Named) and isinstance(writer, Named):
            if (reader, writer) not in self._seen:
                self._seen.add((reader, writer))
                self._named(place, reader, writer)
        elif isinstance(reader, Container) and isinstance(writer, Container):
            self._visit(place.inside(reader.element, writer.element))
        else:
            self._scalar(place)

    def _unions(self, place: Place) -> None:
        effort.check()
        missing, spare = [], dict.fromkeys(branches(place.reader))
        for written in branches(place.writer):
            match, guess = self.branch(place.reader, written)
            if match is None:
                missing.append(written)
            else:
                spare.pop(match, None)
                choice = (match, written) if guess else place.choice
                self._visit(Place(match, written, place, None, choice))
        if not missing:
            return
        lost, gained = ([node for node in nodes if isinstance(node, Named)] for nodes in (missing, spare))
        if len(lost) == len(gained) == 1 and _resembles(gained[0], lost[0]):
            missing.remove(lost[0])
            self._visit(place.inside(gained[0], lost[0]))
        if missing:
            kind = "MISSING_UNION_BRANCH" if isinstance(place.reader, Union) else "TYPE_MISMATCH"
            self.faults.append(Fault(kind, place, None, missing))

    def _named(self, place: Place, reader: Named, writer: Named) -> None:
        if not names_match(reader, writer):
            self.faults.append(Fault("NAME_MISMATCH", place))
            # Comparing the contents of every mismatched pair could take quadratic time, and says nothing new.
            if reader in self._renamed or writer in self._renamed:
                return
            self._renamed |= {reader, writer}
        if reader.kind == "record":
            self._records.append(place)
        elif isinstance(reader, Enum) and isinstance(writer, Enum):
            missing = [symbol for symbol in writer.symbols if symbol not in reader.symbols]
            if missing and reader.default is None:
                self.faults.append(Fault("MISSING_ENUM_SYMBOLS", place, None, missing))
            elif missing and self._warn:
                self.hazards.append(Fault("ENUM_SYMBOLS_DEFAULTED", place, None, missing))
        elif isinstance(reader, Fixed) and isinstance(writer, Fixed):
            if reader.size != writer.size:
                self.faults.append(Fault("FIXED_SIZE_MISMATCH", place))
            self._scalar(place)

    def _record(self, place: Place) -> None:
        reader, writer = place.reader, place.writer
        assert isinstance(reader, Record)
        assert isinstance(writer, Record)
        unmatched, written = [], writer.fields
        for name, field in reader.fields.items():
            source = written.get(name)
            if field.aliases and (sources := written_as(field, writer)):
                source = sources[0]
                if len(sources) > 1:
                    self.faults.append(Fault("AMBIGUOUS_FIELD_ALIAS", place, field, sources))
            if source is None:
                if field.default is NO_DEFAULT or self._warn:
                    unmatched.append(field)
            elif field.type is not source.type and (pair := (field.type, source.type)) not in self._harmless:
                reported = len(self.faults) + len(self.hazards)
                if not _same_scalars(field, source):
                    self._visit(Place(*pair, place, (field, source), place.choice))
                if reported == len(self.faults) + len(self.hazards):
                    self._harmless.add(pair)
        if unmatched:
            self._unmatched(place, reader, writer, unmatched)

    def _unmatched(self, place: Place, reader: Record, writer: Record, unmatched: list[Field]) -> None:
        """A field that stands where an unread one of the same type stood was probably renamed."""
        read = {name for field in reader.fields.values() for name in (field.name, *field.aliases)}
        twins = dict(zip(reader.fields.values(), writer.fields.values(), strict=False))
        for field in unmatched:
            twin = twins.get(field)
            renamed = [twin] if twin and twin.name not in read and _same_shape(field.type, twin.type) else []
            if field.default is NO_DEFAULT:
                self.faults.append(Fault("READER_FIELD_MISSING_DEFAULT_VALUE", place, field, renamed))
            elif renamed:
                self.hazards.append(Fault("FIELD_RENAMED_WITHOUT_ALIAS", place, field, renamed))

    def _scalar(self, place: Place) -> None:
        reader, writer = place.reader, place.writer
        read, written = logical(reader), logical(writer)
        if read and written and read.name == written.name == "decimal":
            if read.scale != written.scale:
                self.faults.append(Fault("DECIMAL_SCALE_CHANGED", place))
            elif read.precision < written.precision:
                self.faults.append(Fault("DECIMAL_PRECISION_NARROWED", place))
        elif read and written and len({CLOCKS[one.name].unit for one in (read, written) if one.name in CLOCKS}) == 2:
            self.faults.append(Fault("TIME_UNIT_CHANGED", place))
        elif self._warn and (writer.kind, reader.kind) in _LOSSY:
            self.hazards.append(Fault(_LOSSY[writer.kind, reader.kind], place))
        elif self._warn and read != written and not (reader.kind == writer.kind == "string"):
            self.hazards.append(Fault("LOGICAL_TYPE_CHANGED", place))


def _same_scalars(one: Field, other: Field) -> bool:
    """For unchanged types that share no node, as when each of thousands of columns has attributes of its own."""
    for branch in branches(one.type):
        if branch.kind not in PRIMITIVES:
            return False
    return bool(one.source["type"] == other.source["type"])


def _optional_pair(reader: Type, writer: Type) -> Pair | None:
    """If both are a union of null and then a type of one name, as most unions are: those types."""
    read, written = branches(reader), branches(writer)
    if len(read) == len(written) == 2 and read[0] is written[0] is NULL:
        one, other = read[1], written[1]
        if one.name == other.name and one.kind == other.kind:
            return one, other
    return None


def _resembles(reader: Named, writer: Named) -> bool:
    """Whether two branches with different names look like one type renamed."""
    if isinstance(reader, Record) and isinstance(writer, Record):
        return not reader.fields.keys().isdisjoint(writer.fields)
    if isinstance(reader, Enum) and isinstance(writer, Enum):
        return not reader.symbols.keys().isdisjoint(writer.symbols)
    return reader.kind == writer.kind


def _same_shape(one: Type, other: Type) -> bool:
    if isinstance(one, Container) and isinstance(other, Container):
        return one.kind == other.kind and _same_shape(one.element, other.element)
    if isinstance(one, Union) and isinstance(other, Union):
        return len(one.branches) == len(other.branches) and all(map(_same_shape, one.branches, other.branches))
    return (one.kind, one.name, logical(one)) == (other.kind, other.name, logical(other))
