"""Reading bytes with one schema that were written with another, as a consumer does, to see what goes wrong.

A consumer stops at its first error. This notes it and skips on, so that one record can show any of its faults.
"""

from decimal import Context, Decimal
from itertools import islice
from typing import Any, Literal, NamedTuple

from schemary.formats.avro import wire
from schemary.formats.avro.compat.resolution import PROMOTIONS, Resolution, names_match, written_as
from schemary.formats.avro.records.forms import form_of
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.logical import logical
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
)
from schemary.formats.avro.syntax.printer import describe

Path = tuple[str, ...]
"""The names of the writer's fields, from the root."""


class Event(NamedTuple):
    outcome: Literal["fails", "changes"]
    path: Path
    text: str
    field: Field | None = None
    """The reader's field, when the writer has none for it."""


class Reading:
    def __init__(self, data: bytes, reader: Type, writer: Type, resolution: Resolution) -> None:
        self.events: list[Event] = []
        self._data, self._position, self._resolution = data, 0, resolution
        self._read(reader, writer, ())

    def _read(self, reader: Type | None, writer: Type, path: Path) -> None:
        """With no reader, the value is skipped."""
        if isinstance(writer, Union):
            writer = writer.branches[self._long()]
        if reader is not None:
            reader = self._match(reader, writer, path)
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

    def _match(self, reader: Type, writer: Type, path: Path) -> Type | None:
        match = self._resolution.branch(reader, writer)[0] if isinstance(reader, Union) else reader
        if match is None or (match.kind != writer.kind and match.kind not in PROMOTIONS.get(writer.kind, ())):
            problem = f"found {describe(writer)}, expected {describe(reader)}"
        elif isinstance(match, Named) and isinstance(writer, Named) and not names_match(match, writer):
            problem = f"found {writer.name}, expected {match.name}"
        elif isinstance(match, Fixed) and isinstance(writer, Fixed) and match.size != writer.size:
            problem = f"found {writer.size} bytes, expected {match.size}"
        else:
            return match
        self._note("fails", path, problem)
        return None

    def _record(self, reader: Record | None, writer: Record, path: Path) -> None:
        targets = {}
        for field in reader.fields.values() if reader else ():
            if sources := written_as(field, writer):
                targets[sources[0].name] = field.type
            elif field.default is NO_DEFAULT:
                self._note("fails", path, "missing from the record, and the reader has no default", field)
            else:
                self._note("changes", path, f"read as its default, {quote(field.default)}", field)
        for name, field in writer.fields.items():
            self._read(targets.get(name), field.type, (*path, name))

    def _symbol(self, reader: Enum, symbol: str, path: Path) -> None:
        if symbol in reader.symbols:
            return
        if reader.default is None:
            self._note("fails", path, f"{symbol} is not a symbol of {reader.short_name}")
        else:
            self._note("changes", path, f"{symbol} is read as {reader.default}")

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
        written = _shown(raw, writer)
        try:
            read = _shown(raw, reader)
        except UnicodeDecodeError:
            self._note("fails", path, "the bytes are not UTF-8, so they are not a string")
            return
        if written != read:
            self._note("changes", path, f"{quote(written)} is read as {quote(read)}")

    def _note(self, outcome: Literal["fails", "changes"], path: Path, text: str, field: Field | None = None) -> None:
        where = ".".join((*path, field.name) if field else path)
        self.events.append(Event(outcome, path, f"{where}: {text}" if where else text, field))

    def _long(self) -> int:
        number, self._position = wire.read_long(self._data, self._position)
        return number

    def _take(self, size: int) -> bytes:
        self._position += size
        return self._data[self._position - size : self._position]


def _shown(raw: Any, node: Type) -> Any:
    """What an underlying value means to `node`."""
    if node.kind in wire.FLOATS:
        layout = wire.FLOATS[node.kind]
        return layout.unpack(layout.pack(raw))[0]
    if isinstance(raw, bytes):
        raw = raw.decode("utf-8" if node.kind == "string" else "latin-1")
    meaning, form = logical(node), form_of(node)
    if meaning is None or form is None:
        return raw
    shown = form.show(raw)
    if meaning.precision and shown is not raw:
        # Apache's Python library and fastavro round to the precision; Java does not look.
        return f"{Context(prec=meaning.precision).create_decimal(Decimal(shown)):f}"
    return shown
