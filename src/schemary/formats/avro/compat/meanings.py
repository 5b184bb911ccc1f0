"""What a stored number, string or run of bytes stands for, and whether a reader takes it to stand for the same.

Avro's logical types say so, and so do the semantic types of Kafka Connect and Debezium. A type can have both, and they
can disagree, since Avro's readers go by `logicalType` and Connect goes by its own attributes first.
"""

import re
from typing import Any, NamedTuple

from schemary.formats.avro.syntax.logical import CLOCKS, logical
from schemary.formats.avro.syntax.model import INTEGER_BITS, Fixed, Type


class Meaning(NamedTuple):
    name: str
    """As the schema has it."""
    sense: str = ""
    """The same for two names that mean the same. Empty for a name that we do not know."""
    clock: str = ""
    """For a date or a time, the logical type that counts as it does."""
    scale: int = 0
    precision: int = 0
    """0 if it is not stated."""


class Difference(NamedTuple):
    kind: str
    read: Meaning | None
    written: Meaning | None


DECIMAL, BIG_DECIMAL, UUID = "a decimal", "a big-decimal", "a UUID"
TOLERATED = "LOGICAL_TYPE_CHANGED"
"""The one kind of difference that passes: the reader gets the stored value, with a meaning more or less."""

_CONNECT, _DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium."
_CONNECT_CLOCKS = {
    f"{_CONNECT}Date": "date",
    f"{_CONNECT}Time": "time-millis",
    f"{_CONNECT}Timestamp": "timestamp-millis",
    f"{_DEBEZIUM}time.Date": "date",
    f"{_DEBEZIUM}time.Time": "time-millis",
    f"{_DEBEZIUM}time.MicroTime": "time-micros",
    f"{_DEBEZIUM}time.Timestamp": "timestamp-millis",
    f"{_DEBEZIUM}time.MicroTimestamp": "timestamp-micros",
    f"{_DEBEZIUM}time.NanoTimestamp": "timestamp-nanos",
}
_CONNECT_COUNTS = {
    f"{_DEBEZIUM}time.NanoTime": ("nanoseconds since midnight", 34_200 * 10**9),
    f"{_DEBEZIUM}time.MicroDuration": ("microseconds", 90 * 10**6),
    f"{_DEBEZIUM}time.NanoDuration": ("nanoseconds", 90 * 10**9),
    f"{_DEBEZIUM}time.Year": ("years", 2025),
}
_CONNECT_TEXTS = {
    f"{_DEBEZIUM}data.Uuid": (UUID, "3f2b8c1e-7d4a-4e9b-a6c5-1b0d9e8f7a62"),
    f"{_DEBEZIUM}data.Json": ("JSON", '{"gift": true}'),
    f"{_DEBEZIUM}data.Xml": ("XML", "<gift/>"),
    f"{_DEBEZIUM}time.ZonedTimestamp": ("an ISO 8601 timestamp", "2025-03-14T09:30:00Z"),
    f"{_DEBEZIUM}time.IsoTimestamp": ("an ISO 8601 timestamp", "2025-03-14T09:30:00Z"),
    f"{_DEBEZIUM}time.ZonedTime": ("an ISO 8601 time", "09:30:00Z"),
    f"{_DEBEZIUM}time.IsoTime": ("an ISO 8601 time", "09:30:00Z"),
    f"{_DEBEZIUM}time.IsoDate": ("an ISO 8601 date", "2025-03-14Z"),
    f"{_DEBEZIUM}time.Interval": ("an ISO 8601 interval", "P0Y0M1DT2H0M0S"),
}
_CONNECT_BITS = {"int8": 8, "int16": 16}

SAMPLES: dict[str, Any] = {
    **dict(_CONNECT_COUNTS.values()),
    **dict(_CONNECT_TEXTS.values()),
}
"""A stored value for each sense, dates and times aside."""

_COUNTS = {sense for sense, _ in _CONNECT_COUNTS.values()}
_TEXTS = {sense for sense, _ in _CONNECT_TEXTS.values()}
_JAVA_UUID = re.compile(r"(?=.{9,36}\Z)[0-9a-fA-F]+(-[0-9a-fA-F]+){4}")


def difference(reader: Type, writer: Type) -> Difference | None:
    """For two types whose kinds match."""
    found = None
    for meaning in (meaning_in_avro, meaning_in_connect):
        read, written = meaning(reader), meaning(writer)
        kind = _compare(read, written, reader, writer)
        if kind and kind != TOLERATED:
            return Difference(kind, read, written)
        if kind:
            found = Difference(kind, read, written)
    if reader.kind == "int" and bits(reader) < bits(writer):
        return Difference("INTEGER_NARROWED", None, None)
    return found


def meaning_in_avro(node: Type) -> Meaning | None:
    return logical_meaning(node) or _connect_meaning(node)


def meaning_in_connect(node: Type) -> Meaning | None:
    meaning = _connect_meaning(node)
    return meaning if meaning and meaning.sense else meaning_in_avro(node)


def logical_meaning(node: Type) -> Meaning | None:
    if known := logical(node):
        if known.name == "decimal":
            name = f"decimal({known.precision}, {known.scale})"
            return Meaning(name, DECIMAL, scale=known.scale, precision=known.precision)
        return Meaning("uuid", UUID) if known.name == "uuid" else _clock(known.name, known.name)
    written = node.props.get("logicalType")
    if written == "big-decimal" and node.kind == "bytes":
        return Meaning("big-decimal", BIG_DECIMAL)
    if written == "duration" and isinstance(node, Fixed) and node.size == 12:
        return Meaning("duration", "a duration")
    return None


def bits(node: Type) -> int:
    """Of an int or a long. Connect stores its int8 and int16 as an int, and drops the bits that do not fit."""
    width = node.props.get("connect.type")
    if node.kind == "int" and isinstance(width, str) and width in _CONNECT_BITS:
        return _CONNECT_BITS[width]
    return INTEGER_BITS.get(node.kind, 64)


def unreadable(meaning: Meaning, node: Type) -> Any:
    """A stored value that `node` cannot give this meaning, or None if every one will do."""
    if isinstance(node, Fixed):
        return None
    if meaning.clock.startswith("time-"):
        return -1
    if meaning.sense in (DECIMAL, BIG_DECIMAL):
        return ""
    return "guest" if meaning.sense in _TEXTS else None


def rejects(meaning: Meaning, node: Type, stored: Any) -> bool:
    """Whether Java's conversion of a logical type fails. Bytes are a string with one character a byte."""
    if isinstance(node, Fixed):
        return False
    if meaning.clock.startswith("time-"):
        return not 0 <= stored < 86400 * 10 ** CLOCKS[meaning.clock].digits
    if meaning.sense == BIG_DECIMAL:
        # The length of the digits, doubled as in any Avro number; then the digits, and the scale.
        length, negative = divmod(ord(stored[:1] or "\0"), 2)
        return bool(negative) or not 0 < length < len(stored) - 1
    if meaning.sense == UUID:
        return not _JAVA_UUID.fullmatch(stored)
    return meaning.sense == DECIMAL and not stored


def is_text(meaning: Meaning) -> bool:
    return meaning.sense in _TEXTS


def _compare(read: Meaning | None, written: Meaning | None, reader: Type, writer: Type) -> str | None:
    if read == written:
        return None
    if read is None or not read.sense:
        if written and written.sense in (DECIMAL, BIG_DECIMAL) and reader.kind == "string":
            return "LOGICAL_TYPE_MISMATCH"
        return None if read is None and reader.kind == writer.kind == "string" else TOLERATED
    if written is None or not written.sense:
        return TOLERATED if unreadable(read, reader) is None else "LOGICAL_TYPE_ADDED"
    if read.sense != written.sense:
        counts = all(one.clock or one.sense in _COUNTS for one in (read, written))
        return "TIME_UNIT_CHANGED" if counts else "LOGICAL_TYPE_MISMATCH"
    if read.scale != written.scale:
        return "DECIMAL_SCALE_CHANGED"
    if 0 < read.precision < written.precision:
        return "DECIMAL_PRECISION_NARROWED"
    # An instant is not a time on the wall. Debezium's timestamps serve for both: their columns have no zone.
    if read.clock != written.clock and not any(one.name.startswith(_DEBEZIUM) for one in (read, written)):
        return "LOGICAL_TYPE_MISMATCH"
    return None


def _clock(name: str, like: str) -> Meaning:
    return Meaning(name, CLOCKS[like].unit, like)


def _connect_meaning(node: Type) -> Meaning | None:
    name = node.props.get("connect.name")
    if not isinstance(name, str):
        return None
    if name in _CONNECT_CLOCKS and node.kind in INTEGER_BITS:
        return _clock(name, _CONNECT_CLOCKS[name])
    if name in _CONNECT_COUNTS and node.kind in ("int", "long", "double"):
        return Meaning(name, _CONNECT_COUNTS[name][0])
    if name in _CONNECT_TEXTS and node.kind == "string":
        return Meaning(name, _CONNECT_TEXTS[name][0])
    if name == f"{_CONNECT}Decimal" and node.kind in ("bytes", "fixed"):
        declared = logical_meaning(node) or Meaning(name)
        scale = _parameter(node, "scale", declared.scale)
        precision = _parameter(node, "connect.decimal.precision", declared.precision)
        return Meaning(f"Connect's Decimal with scale {scale}", DECIMAL, scale=scale, precision=precision)
    # Connect names a fixed after itself, which says nothing of its meaning.
    return None if isinstance(node, Fixed) else Meaning(name)


def _parameter(node: Type, key: str, otherwise: int) -> int:
    parameters = node.props.get("connect.parameters")
    text = str(parameters.get(key)) if isinstance(parameters, dict) else ""
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,10}", text) else otherwise
