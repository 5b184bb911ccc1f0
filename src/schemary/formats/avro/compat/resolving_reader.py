"""Reading bytes with one schema that were written with another, as one library does, to see what goes wrong.

A consumer stops at its first error. This notes it and skips on, so that one record can show any of its faults.
"""

from itertools import islice
from typing import Any, Literal, NamedTuple

from schemary.formats.avro import wire
from schemary.formats.avro.compat.java_defaults import Defaults
from schemary.formats.avro.compat.libraries import Java, Library, converts_twice
from schemary.formats.avro.compat.matching import BranchIndexes, kinds_match, source_of
from schemary.formats.avro.compat.meanings import difference
from schemary.formats.avro.compat.stored_values import reinterpret
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.model import (
    INTEGER_BITS,
    NO_DEFAULT,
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
from schemary.formats.avro.syntax.printer import describe

Path = tuple[str, ...]
"""The names of the writer's fields, from the root."""


class Event(NamedTuple):
    outcome: Literal["fails", "changes"]
    path: Path
    text: str
    field: Field | None = None
    """The reader's field, when it is not filled from the field that it asks for."""
    blocks: bool = False
    """Whether it keeps the reader from what lies further along the path."""
    asked_for: bool = False
    """Whether it is a default that the reader declares."""


class Reading:
    def __init__(self, data: bytes, reader: Type, writer: Type, library: Library, indexes: BranchIndexes) -> None:
        self.events: list[Event] = []
        self._data, self._position, self._library, self._indexes = data, 0, library, indexes
        self._java = library if isinstance(library, Java) else None
        self._read(reader, writer, ())
        if self._java and (obstacle := _obstacle(self._java)):
            self.events = [event for event in self.events if event.outcome == "fails"]
            self.events.append(Event("fails", (), obstacle, blocks=True))

    def _read(self, reader: Type | None, declared: Type, path: Path) -> None:
        """With no reader, the value is skipped."""
        writer = declared.branches[self._long()] if isinstance(declared, Union) else declared
        if reader is not None:
            reader = self._match(reader, writer, declared, path)
        if isinstance(writer, Record):
            self._record(reader if isinstance(reader, Record) else None, writer, path)
        elif isinstance(writer, Container):
            while count := self._long():
                for _ in range(count):
                    if writer.kind == "map":
                        self._take(self._long())
                    self._read(reader.element if isinstance(reader, Container) else None, writer.element, path)
        elif isinstance(writer, Enum):
            index = self._long()
            if isinstance(reader, Enum):
                self._symbol(reader, next(islice(writer.symbols, index, None)), path)
        else:
            raw = self._scalar(writer)
            if reader is not None and reader is not writer:
                self._convert(raw, reader, writer, path)

    def _match(self, reader: Type, writer: Type, declared: Type, path: Path) -> Type | None:
        match = self._branch(reader, writer, declared, path) if isinstance(reader, Union) else reader
        if match is None or not kinds_match(match, writer):
            moved = isinstance(reader, Union) and self._indexes.best(reader, writer)
            problem = f"found {describe(writer)}, expected {describe(reader)}"
            problem = f"found {writer.name}, expected {moved.name}" if moved else problem
        elif isinstance(match, Named) and isinstance(writer, Named) and not self._library.recognizes(match, writer):
            name = self._java.rewriting.name(writer) if self._java else writer.name
            problem = f"found {name}, expected {match.name}"
        elif isinstance(match, Fixed) and isinstance(writer, Fixed) and match.size != writer.size:
            problem = f"found {writer.size} bytes, expected {match.size}"
        elif self._java and converts_twice(reader, declared):
            problem = f"a union's value cannot be converted to {describe(reader)}"
        else:
            return match
        self._note("fails", path, problem, blocks=True)
        return None

    def _branch(self, reader: Union, writer: Type, declared: Type, path: Path) -> Type | None:
        meant = self._indexes.best(reader, writer)
        if not isinstance(writer, Named):
            return meant
        taken = self._library.branch(reader, writer, declared)
        if taken is not None and meant is not None and taken is not meant:
            self._note("changes", path, f"{writer.name} is read as {taken.name}, not as {meant.name}", blocks=True)
        return taken

    def _record(self, reader: Record | None, writer: Record, path: Path) -> None:
        sources = self._library.sources(reader, writer) if reader else {}
        if sources is None:
            self._note("fails", path, "two of its fields go to one of the reader's", blocks=True)
        fields = list(reader.fields.values()) if reader and sources is not None else []
        filled = {field: sources[field.name] for field in fields if sources and field.name in sources}
        for field in fields:
            if field not in filled:
                self._fill(field, path)
        targets, spans = {source: field.type for field, source in filled.items()}, {}
        for name, field in writer.fields.items():
            start = self._position
            self._read(targets.get(field), field.type, (*path, name))
            spans[field] = start, self._position
        for field, source in filled.items():
            meant = source_of(field, writer)
            if meant is None or (meant is not source and self._slice(spans[meant]) != self._slice(spans[source])):
                self._note("changes", path, f"read from the field {source.name}", field)

    def _fill(self, field: Field, path: Path) -> None:
        if field.default is NO_DEFAULT:
            self._note("fails", path, "missing from the record, and the reader has no default", field)
        elif self._java and (trouble := self._java.defaults.when_read(field)):
            self._note(trouble.outcome, path, f"missing from the record, and in its default, {trouble.reason}", field)
        elif _is_not_bytes(field):
            self._note("fails", path, "missing from the record, and its default is not bytes", field)
        else:
            self._note("changes", path, f"read as its default, {quote(field.default)}", field, asked_for=True)

    def _symbol(self, reader: Enum, symbol: str, path: Path) -> None:
        if symbol in reader.symbols:
            return
        if reader.default is None:
            self._note("fails", path, f"{symbol} is not a symbol of {reader.short_name}")
        else:
            self._note("changes", path, f"{symbol} is read as {reader.default}", asked_for=True)

    def _scalar(self, writer: Type) -> Any:
        if writer.kind in INTEGER_BITS:
            return self._long()
        if writer.kind in wire.FLOATS:
            layout = wire.FLOATS[writer.kind]
            return layout.unpack(self._take(layout.size))[0]
        if writer.kind in ("null", "boolean"):
            return None if writer.kind == "null" else self._take(1) == b"\x01"
        return self._take(writer.size if isinstance(writer, Fixed) else self._long())

    def _convert(self, raw: Any, reader: Type, writer: Type, path: Path) -> None:
        """Java gives a value the reader's meaning. fastavro keeps the writer's."""
        found = difference(reader, writer)
        if self._java:
            if misread := reinterpret(raw, reader, writer, found):
                self._note(misread.outcome, path, misread.reason)
        elif (writer.kind, reader.kind) == ("bytes", "string") and found is None:
            try:
                raw.decode()
            except UnicodeDecodeError:
                self._note("fails", path, "the bytes are not UTF-8, so they are not a string")

    def _note(
        self,
        outcome: Literal["fails", "changes"],
        path: Path,
        text: str,
        field: Field | None = None,
        *,
        blocks: bool = False,
        asked_for: bool = False,
    ) -> None:
        where = ".".join((*path, field.name) if field else path)
        self.events.append(Event(outcome, path, f"{where}: {text}" if where else text, field, blocks, asked_for))

    def _slice(self, span: tuple[int, int]) -> bytes:
        return self._data[span[0] : span[1]]

    def _long(self) -> int:
        number, self._position = wire.read_long(self._data, self._position)
        return number

    def _take(self, size: int) -> bytes:
        self._position += size
        return self._data[self._position - size : self._position]


def _is_not_bytes(field: Field) -> bool:
    trouble = Defaults().trouble(field)
    return bool(trouble and trouble.not_bytes) and all(branch.kind != "string" for branch in branches(field.type))


def _obstacle(java: Java) -> str | None:
    """Why it refuses the two schemas, whatever the record."""
    if clash := java.rewriting.clash:
        return f"aliases turn both {clash.first.name} and {clash.second.name} into {java.rewriting.name(clash.first)}"
    if (field := java.failing_default) and (trouble := java.defaults.trouble(field)):
        return f"the default of {field.name} cannot be applied: {trouble.reason}"
    return None
