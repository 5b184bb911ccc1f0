"""Logical types in the forms that people write: dates and times in ISO 8601, decimals and UUIDs as strings."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.logical import CLOCKS, Logical, logical
from schemary.formats.avro.syntax.model import Fixed, Type
from schemary.formats.errors import InvalidValue

MAX_DIGITS = 2000
"""Printing a longer decimal takes quadratic time, so it stays as bytes."""

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_FRACTION = re.compile(r"[.,]([0-9]+)")
_NUMBER = re.compile(r"[+-]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][+-]?[0-9]{1,4})?")


class Form(NamedTuple):
    """Between a natural form and the underlying value, which for bytes is a string with one character a byte."""

    parse: Callable[[Any], Any]
    """Passes through what is not in the natural form, so that the underlying form is accepted too."""
    show: Callable[[Any], Any]
    """Passes through what has no natural form, such as a date after the year 9999."""


def form_of(node: Type) -> Form | None:
    meaning = logical(node)
    if meaning is None or node.kind == "string" or meaning.scale > MAX_DIGITS:
        return None
    if meaning.name == "decimal":
        size = node.size if isinstance(node, Fixed) else 0
        return _decimal(meaning, size) if size <= MAX_DIGITS else None
    if meaning.name == "uuid":
        return Form(_parse_uuid, _show_uuid)
    return Form(_parse_date, _show_date) if meaning.name == "date" else _clock(meaning.name)


def _parse_date(value: Any) -> Any:
    try:
        return date.fromisoformat(value).toordinal() - _EPOCH_DAY if isinstance(value, str) else value
    except ValueError:
        raise InvalidValue(f'expected a date such as "2025-03-14", got {quote(value)}') from None


def _show_date(days: int) -> str | int:
    try:
        return date.fromordinal(days + _EPOCH_DAY).isoformat()
    except (ValueError, OverflowError):
        return days


def _clock(name: str) -> Form:
    digits = CLOCKS[name].digits
    per_second, daily, zone = 10**digits, name.startswith("time-"), "Z" if name.startswith("timestamp") else ""
    like = "09:30:00" if daily else f"2025-03-14T09:30:00{zone}"

    def parse(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        try:
            moment = datetime.combine(_EPOCH, time.fromisoformat(value)) if daily else datetime.fromisoformat(value)
        except ValueError:
            moment = None
        # Digits alone are more likely a number in quotes than ISO 8601's basic format.
        if moment is None or value.isdigit() or (moment.tzinfo and not zone):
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

    return Form(parse, show)


def _decimal(meaning: Logical, size: int) -> Form:
    """`size` is 0 for bytes."""
    _, precision, scale = meaning

    def parse(value: Any) -> Any:
        text = repr(value) if isinstance(value, float) or (type(value) is int and value.bit_length() < 8000) else value
        if not isinstance(text, str) or not _NUMBER.fullmatch(text) or len(text) > 2 * MAX_DIGITS:
            # "19,99" and "$20" are valid bytes too, but nobody means them as such.
            mistyped = isinstance(value, str) and len(value) > 2 and value.isascii() and value.isprintable()
            if mistyped or not isinstance(value, str):
                raise InvalidValue(f'expected a decimal such as "19.99", got {quote(value)}')
            return value
        numerator, denominator = Decimal(text).as_integer_ratio()
        unscaled, rest = divmod(numerator * 10**scale, denominator)
        if rest:
            raise InvalidValue(f"{quote(value)} has more than {scale} digits after the point")
        if unscaled and Decimal(unscaled).adjusted() >= precision:
            raise InvalidValue(f"{quote(value)} has more than {precision - scale} digits before the point")
        length = size or (unscaled if unscaled >= 0 else ~unscaled).bit_length() // 8 + 1
        return unscaled.to_bytes(length, signed=True).decode("latin-1")

    def show(raw: str) -> str:
        unscaled = int.from_bytes(raw.encode("latin-1"), signed=True)
        if unscaled.bit_length() > 3 * MAX_DIGITS:
            return raw
        digits = str(abs(unscaled)).zfill(scale + 1)
        return ("-" if unscaled < 0 else "") + (f"{digits[:-scale]}.{digits[-scale:]}" if scale else digits)

    return Form(parse, show)


def _parse_uuid(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", value):
        return bytes.fromhex(value.replace("-", "")).decode("latin-1")
    return value


def _show_uuid(raw: str) -> str:
    text = raw.encode("latin-1").hex()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"
