"""Avro's resolution rules: where a reader's schema cannot take what a writer's schema allows.

The walk pairs types as the specification does. Where names or aliases leave room for doubt, it asks whether real
libraries pair them alike. Each pair of named types is visited once, breadth first, so a fault is reported at the
shortest route to it.
"""

from functools import cached_property

from schemary.formats import effort
from schemary.formats.avro.compat.agreement import Agreement
from schemary.formats.avro.compat.faults import REFUSED_BY_CONFLUENT, Fault, Pair, Place
from schemary.formats.avro.compat.java_defaults import Defaults
from schemary.formats.avro.compat.libraries import Java, converts_twice
from schemary.formats.avro.compat.matching import BranchIndexes, kinds_match, names_match, written_as
from schemary.formats.avro.compat.meanings import TOLERATED, bits, difference
from schemary.formats.avro.compat.unchanged import Unchanged
from schemary.formats.avro.syntax.logical import logical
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

_LOSSY = {
    ("int", "float"): "PRECISION_LOST",
    ("long", "float"): "PRECISION_LOST",
    ("long", "double"): "PRECISION_LOST",
    ("bytes", "string"): "BYTES_READ_AS_STRING",
}


class Resolution:
    def __init__(
        self,
        reader: Type,
        writer: Type,
        *,
        tangled: bool,
        lenient: bool,
        warn: bool,
        unchanged: Unchanged | None = None,
    ) -> None:
        """`tangled`: the reader has an alias for something that the writer has, or two types with one short name."""
        self.faults: list[Fault] = []
        self.hazards: list[Fault] = []
        """What passes, but can lose data. Without `warn`, only what `lenient` lets pass."""
        self._roots, self._tangled, self._warn = Place(reader, writer), tangled, warn
        self._unchanged = None if tangled else unchanged
        self._rejected: set[Pair] = set()
        self.indexes = BranchIndexes()
        self._round()
        if self._tangled or self._rival_records:
            self._check_whole()
        if lenient and self.faults:
            self._relax()

    @cached_property
    def java(self) -> Java:
        return Java(self._roots.reader, self._roots.writer, self.indexes, self._defaults)

    @cached_property
    def agreement(self) -> Agreement:
        return Agreement(self.java)

    @cached_property
    def _defaults(self) -> Defaults:
        return Defaults()

    def _check_whole(self) -> None:
        """What stops Java before it reads a byte, unless it was found on the way."""
        if self._tangled and not any(fault.kind == "AMBIGUOUS_FIELD_ALIAS" for fault in self.faults):
            self.faults += self.agreement.whole(self._roots)
        field = self.java.failing_default if self._rival_records else None
        if field and not any(fault.field is field for fault in self.faults):
            self.faults.append(Fault("UNUSABLE_DEFAULT", self._roots, field, (self._defaults.trouble(field),)))

    def _relax(self) -> None:
        """Keep as faults only what Confluent refuses."""
        strict, hazards = self.faults, self.hazards
        # Of several branches that answer to one name, Confluent lets any serve. Each round rules out those that led
        # to a fault; nearly every schema needs none.
        while True:
            refused = [fault for fault in self.faults if fault.kind in REFUSED_BY_CONFLUENT]
            failed = {fault.place.choice for fault in refused if fault.place.choice}
            if not failed:
                break
            self._rejected |= failed
            self._round()
        kept = {_identity(fault) for fault in refused}
        self.faults, self.hazards = refused, [fault for fault in strict if _identity(fault) not in kept] + hazards

    def _branch(self, reader: Type, writer: Type) -> tuple[Type | None, bool]:
        """The branch of `reader` that takes `writer`, and whether Confluent has another to try."""
        matches = self.indexes[reader].matches(writer)
        best = next(matches, None)
        if best is not None and (best, writer) not in self._rejected:
            return best, next(matches, None) is not None
        other = next((match for match in matches if (match, writer) not in self._rejected), None)
        return other or best, other is not None

    def _round(self) -> None:
        self.faults, self.hazards = [], []
        self._seen: set[Pair] = set()
        self._harmless: set[Pair] = set()
        """Fields' types that were met before, and gave nothing to report."""
        self._renamed: set[Type] = set()
        self._records: list[Place] = []
        self._rival_records = False
        """Whether a record met a union of several, which Java tries one by one."""
        self._visit(self._roots)
        for place in self._records:
            self._record(place)

    def _visit(self, place: Place) -> None:
        reader, writer = place.reader, place.writer
        if reader is writer and not self._tangled:
            return
        if reader.kind == "union" or writer.kind == "union":
            if not self._tangled and (inner := _optional_pair(reader, writer)):
                self._visit(Place(*inner, place, None, place.choice))
            else:
                self._unions(place)
        elif not kinds_match(reader, writer):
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
        counterparts = self._unchanged.counterparts if self._unchanged else {}
        has_rivals = isinstance(place.reader, Union) and place.reader.records > 1
        for written in branches(place.writer):
            if (same := counterparts.get(written)) and same in spare:
                del spare[same]
                self._rival_records |= has_rivals and written.kind == "record"
                continue
            match, guess = self._branch(place.reader, written)
            if match is None:
                missing.append(written)
            else:
                spare.pop(match, None)
                choice = (match, written) if guess else place.choice
                inner = Place(match, written, place, None, choice)
                self._rival_records |= has_rivals and written.kind == "record"
                doubtful = self._tangled or match.name != written.name
                if doubtful and isinstance(written, Named) and isinstance(place.reader, Union):
                    self.faults += self.agreement.branch(inner, place.reader, place.writer)
                self._visit(inner)
        if not missing:
            if converts_twice(place.reader, place.writer):
                self.faults.append(Fault("UNION_READ_AS_LOGICAL_TYPE", place))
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
        elif self._tangled:
            self.faults += self.agreement.name(place)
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
        if self._tangled and names_match(reader, writer):
            self.faults += self.agreement.fields(place, reader, writer)
        # An alias can break a type that is the very same on both sides, as one from a reference is.
        thorough = self._tangled
        for field in self._unchanged.others(reader, writer) if self._unchanged else reader.fields.values():
            source = written.get(field.name)
            if field.aliases and (sources := written_as(field, writer)):
                source = sources[0]
                if len(sources) > 1:
                    self.faults.append(Fault("AMBIGUOUS_FIELD_ALIAS", place, field, sources))
            if source is None:
                if field.default is NO_DEFAULT or self._warn:
                    unmatched.append(field)
                if field.default is not NO_DEFAULT:
                    self._check_default(place, field)
            elif (field.type is not source.type or thorough) and (field.type, source.type) not in self._harmless:
                pair = field.type, source.type
                reported = len(self.faults) + len(self.hazards)
                if not _same_scalars(field, source):
                    self._visit(Place(*pair, place, (field, source), place.choice))
                if reported == len(self.faults) + len(self.hazards):
                    self._harmless.add(pair)
        if unmatched:
            self._unmatched(place, reader, writer, unmatched)

    def _check_default(self, place: Place, field: Field) -> None:
        node = field.type
        if field.default is None and isinstance(node, Union) and node.branches and node.branches[0] is NULL:
            return
        if trouble := self._defaults.when_read(field):
            self.faults.append(Fault("UNUSABLE_DEFAULT", place, field, (trouble,)))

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
        found = difference(reader, writer) if reader.props or writer.props else None
        if found and found.kind != TOLERATED:
            self.faults.append(Fault(found.kind, place, None, (found,)))
        elif self._warn and (writer.kind, reader.kind) in _LOSSY and bits(writer) > 16:
            self.hazards.append(Fault(_LOSSY[writer.kind, reader.kind], place))
        elif self._warn and found:
            self.hazards.append(Fault(found.kind, place, None, (found,)))


def _identity(fault: Fault) -> tuple[object, ...]:
    """The same for one fault in two rounds."""
    return fault.kind, fault.place.reader, fault.place.writer, fault.place.fields, fault.field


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
