"""Stored values with their meanings: one to write for each meaning, and what a reader with another makes of it."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from schemary.formats import natural
from schemary.formats.avro import wire
from schemary.formats.avro.compat import meanings
from schemary.formats.avro.compat.java_defaults import Trouble
from schemary.formats.avro.compat.meanings import Difference, Meaning, bits
from schemary.formats.avro.records.forms import MAX_DIGITS, form_of
from schemary.formats.avro.records.samples import Sampler
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.logical import CLOCKS
from schemary.formats.avro.syntax.model import Container, Enum, Field, Fixed, Type, Union, branches


class MeaningfulSampler(Sampler):
    """Its values suit Kafka Connect's semantic types too, so that an example is one that could have been written."""

    def value(self, node: Type, name: str) -> Any:
        sample = super().value(node, name)
        if not node.props or form_of(node) or not (type(node) is Type or isinstance(node, Fixed)):
            return sample
        meaning = meanings.meaning_in_avro(node)
        if meaning is None or not meaning.sense:
            return sample % 100 if bits(node) < 32 else sample
        if meaning.clock:
            days, seconds = divmod(natural.INSTANT_SECONDS, 86400)
            whole = seconds if meaning.clock.startswith("time-") else natural.INSTANT_SECONDS
            sample = days if meaning.clock == "date" else whole * 10 ** CLOCKS[meaning.clock].digits
        elif meaning.sense == meanings.DECIMAL:
            digits = "\x07" if 0 < meaning.precision < 4 else "\x07\xcf"
            sample = digits.rjust(node.size, "\0")[: node.size] if isinstance(node, Fixed) else digits
        else:
            sample = meanings.SAMPLES.get(meaning.sense, sample)
        return sample % 2 ** (bits(node) - 1) if node.kind == "int" else sample

    def other_than(self, field: Field, reader: Field) -> tuple[Any, bool]:
        """A value for `field`, and whether one was found that `reader` would not read as its default anyway."""
        enums = [one for one in branches(reader.type) if isinstance(one, Enum) and one.default == reader.default]
        for branch in filter(self.possible, branches(field.type)):
            for value in self._variety(branch, field.name):
                defaulted = isinstance(branch, Enum) and any(value not in one.symbols for one in enums)
                if not defaulted and not _resembles(value, reader.default):
                    return self.branch(field.type, branch, value) if isinstance(field.type, Union) else value, True
        return self.value(field.type, field.name), False

    def _variety(self, node: Type, name: str) -> Iterator[Any]:
        sample = self.value(node, name)
        yield sample
        if isinstance(node, Enum):
            yield from node.symbols
        elif isinstance(node, Container) and self.possible(node.element):
            yield self.holding(node, self.value(node.element, name))
        elif isinstance(sample, bool):
            yield not sample
        elif isinstance(sample, int | float):
            yield sample - 1
        elif isinstance(sample, str) and not node.props:
            yield sample[::-1]


def reinterpret(raw: Any, reader: Type, writer: Type, found: Difference | None) -> Trouble | None:
    """What goes wrong when a value that `writer` stored is given the meaning that `reader` has."""
    written, read = (found.written, found.read) if found else (None, None)
    before = _shown(_stored(raw, writer), written)
    stored = _stored(raw, reader)
    if found and found.kind == "INTEGER_NARROWED":
        half = 2 ** (bits(reader) - 1)
        stored = (stored + half) % (2 * half) - half
    elif found is None and reader.kind not in wire.FLOATS:
        return None
    elif read and found and _rejected(read, reader, stored, found):
        return Trouble("fails", f"{quote(before)} is not a valid {read.name}")
    after = _shown(stored, read)
    if before == after or (found and found.kind == "DECIMAL_PRECISION_NARROWED"):
        return None
    return Trouble("changes", f"{quote(before)} is read as {quote(after)}")


def _rejected(read: Meaning, reader: Type, stored: Any, found: Difference) -> bool:
    if reader.kind == "string" and meanings.is_text(read) and read.sense != meanings.UUID:
        # Of the strings that examples hold, only those written for this sense have its form.
        return found.kind == "LOGICAL_TYPE_MISMATCH" or stored == meanings.unreadable(read, reader)
    return meanings.rejects(read, reader, stored)


def _stored(raw: Any, node: Type) -> Any:
    """As `node` holds it, with bytes as a string of one character a byte."""
    if node.kind in wire.FLOATS:
        layout = wire.FLOATS[node.kind]
        return layout.unpack(layout.pack(raw))[0]
    return raw.decode("utf-8" if node.kind == "string" else "latin-1", "replace") if isinstance(raw, bytes) else raw


def _shown(stored: Any, meaning: Meaning | None) -> Any:
    if meaning is None or not meaning.sense:
        return stored
    if meaning.sense == meanings.DECIMAL and len(stored) + abs(meaning.scale) < MAX_DIGITS // 4:
        unscaled = int.from_bytes(stored.encode("latin-1"), signed=True)
        return f"{Decimal(f'{unscaled}e{-meaning.scale}'):f}"
    if meaning.clock and (form := form_of(Type(CLOCKS[meaning.clock].kind, "", {"logicalType": meaning.clock}))):
        shown = form.show(stored)
        return shown if isinstance(shown, str) else f"{stored} {meaning.sense}"
    if not isinstance(stored, str):
        return f"{stored} {meaning.sense}"
    return stored if meanings.is_text(meaning) and stored.isprintable() else f"{meaning.name} of {len(stored)} bytes"


def _resembles(value: Any, default: Any) -> bool:
    """Whether they could be one value. A record's default may leave fields out."""
    if isinstance(value, dict) and isinstance(default, dict) and bool(value) == bool(default):
        return all(key in value and _resembles(value[key], item) for key, item in default.items())
    return bool(value == default)
