"""Logical types in the forms that people write: dates and times in ISO 8601, decimals and UUIDs as strings."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

from schemary.formats import numbers
from schemary.formats.avro.records import decimals
from schemary.formats.avro.records.mismatch import mismatch
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.logical import CLOCKS, logical
from schemary.formats.avro.syntax.model import Fixed, Type
from schemary.formats.errors import InvalidValue

MAX_DIGITS = decimals.MAX_DIGITS
UUID_PATTERN = r"[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}"

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_FRACTION = re.compile(r"[.,]([0-9]+)")
_UUID = re.compile(UUID_PATTERN)
# `fromisoformat` alone would take 09:30.5 for half a second past, and the offset in 2025-03-14+01:00 for a time.
_DAY = r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}"
_TIME = r"[0-9]{2}(:?[0-9]{2}(:?[0-9]{2}([.,][0-9]++)?)?)?"
_DATE_SHAPE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TIME_SHAPE = re.compile(f"T?{_TIME}")
_MOMENT_SHAPE = re.compile(rf"{_DAY}([Tt ]{_TIME} ?(Z|[+-][0-9]{{2}}(:?[0-5][0-9]){{0,2}})?)?")


class Form(NamedTuple):
    """Between a natural form and the underlying value, which for bytes is a string with one character a byte."""

    parse: Callable[[Any], Any]
    """A date or a time may also be given as its number."""
    show: Callable[[Any], Any]
    """Passes through a number that has no natural form, such as a date after the year 9999."""
    check: Callable[[Any], object] | None = None
    """Refuses a stored number, string or `bytes` that the logical type does not have, and that readers fail on."""
    harmless: int = 0
    """Bytes need no check if there are from one to this many."""


def form_of(node: Type) -> Form | None:
    if node.kind == "bytes" and node.props.get("logicalType") == "big-decimal":
        return Form(decimals.parse_big, decimals.show_big, decimals.read_big)
    meaning = logical(node)
    if meaning is None:
        return None
    if meaning.name == "decimal":
        decimal = decimals.FixedPoint(meaning.precision, meaning.scale, node.size if isinstance(node, Fixed) else 0)
        return Form(decimal.parse, decimal.show, decimal.check, decimal.harmless)
    if meaning.name == "uuid":
        return Form(_uuid, str, _uuid) if node.kind == "string" else Form(_parse_uuid, _show_uuid)
    if meaning.name == "date":
        return Form(_parse_date, _show_date)
    return _clock(meaning.name) if meaning.name in CLOCKS else None


def _parse_date(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        if _DATE_SHAPE.fullmatch(value):
            return date.fromisoformat(value).toordinal() - _EPOCH_DAY
    raise mismatch('a date such as "2025-03-14"', value)


def _show_date(days: int) -> str | int:
    try:
        return date.fromordinal(days + _EPOCH_DAY).isoformat()
    except (ValueError, OverflowError):
        return days


def _clock(name: str) -> Form:
    digits = CLOCKS[name].digits
    per_second, daily, zone = 10**digits, name.startswith("time-"), "Z" if name.startswith("timestamp") else ""
    like = "09:30:00" if daily else f"2025-03-14T09:30:00{zone}"
    shape = _TIME_SHAPE if daily else _MOMENT_SHAPE

    def check(count: int) -> None:
        if not 0 <= count < 86400 * per_second:
            raise InvalidValue(f"{count} is not a time of day in {CLOCKS[name].unit}")

    def parse(value: Any) -> Any:
        if not isinstance(value, str):
            if daily and (count := numbers.as_whole(value)) is not None:
                check(count)
            return value
        try:
            moment = datetime.combine(_EPOCH, time.fromisoformat(value)) if daily else datetime.fromisoformat(value)
        except ValueError:
            moment = None
        # Digits alone are more likely a number in quotes than ISO 8601's basic format.
        if moment is None or value.isdigit() or not shape.fullmatch(value) or (moment.tzinfo and not zone):
            raise InvalidValue(f'expected a {name} such as "{like}", or a number, got {quote(value)}')
        elapsed = moment - (_UTC_EPOCH if moment.tzinfo else _EPOCH)
        # `datetime` stops at microseconds.
        fraction = found[1].rstrip("0") if (found := _FRACTION.search(value)) else ""
        if len(fraction) > digits:
            raise InvalidValue(f"{quote(value)} is finer than a {name} can hold")
        return (elapsed.days * 86400 + elapsed.seconds) * per_second + int(fraction.ljust(digits, "0"))

    def show(count: int) -> str | int:
        seconds, fraction = divmod(count, per_second)
        if daily and not 0 <= seconds < 86400:
            return count
        try:
            text = (_EPOCH + timedelta(0, seconds)).isoformat()[11 if daily else 0 :]
        except OverflowError:
            return count
        return f"{text}.{str(fraction).zfill(digits)}{zone}" if fraction else text + zone

    return Form(parse, show, check if daily else None)


def _uuid(value: Any) -> str:
    if not (isinstance(value, str) and _UUID.fullmatch(value)):
        raise mismatch('a UUID such as "3f2b8c1e-7d4a-4e9b-a6c5-1b0d9e8f7a62"', value)
    return value


def _parse_uuid(value: Any) -> str:
    return bytes.fromhex(_uuid(value).replace("-", "")).decode("latin-1")


def _show_uuid(raw: str) -> str:
    text = raw.encode("latin-1").hex()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"
