"""Decimals between their digits and their bytes. As everywhere in a record's JSON, bytes are one character each."""

from decimal import Decimal
from functools import cached_property
from math import log2
from typing import Any

from schemary.formats import numbers
from schemary.formats.avro import wire
from schemary.formats.avro.records.mismatch import mismatch
from schemary.formats.errors import InvalidValue

MAX_DIGITS = 4000
"""Converting between digits and bytes takes quadratic time."""

_MAX_BITS = int(MAX_DIGITS * log2(10)) + 1
_MAX_FIXED = 1 << 24
_TOO_LONG = f"the decimal has more than {MAX_DIGITS:,} digits"


class FixedPoint:
    """The logical type `decimal`. `size` is 0 for bytes."""

    def __init__(self, precision: int, scale: int, size: int) -> None:
        self._precision, self._scale, self._size = precision, scale, size
        self._bits = int(precision * log2(10))
        self.harmless = self._bits // 8
        """Any value of up to this many bytes is within the precision."""

    def parse(self, value: Any) -> str:
        number = _number(value)
        digits, exponent = numbers.significant(number)
        zeros = exponent + self._scale if digits else 0
        if zeros < 0:
            raise InvalidValue(f"{number!s:.60} has more than {self._scale} digits after the point")
        if len(digits) + zeros > self._precision:
            raise InvalidValue(f"{number!s:.60} has more than {self._precision - self._scale} digits before the point")
        if len(digits) + zeros > MAX_DIGITS or self._size > _MAX_FIXED:
            raise InvalidValue(_TOO_LONG)
        unscaled = int(digits or 0) * 10**zeros
        return _to_bytes(-unscaled if number < 0 else unscaled, self._size).decode("latin-1")

    def show(self, raw: str) -> str:
        return _text(int.from_bytes(raw.encode("latin-1"), signed=True), self._scale)

    def check(self, data: bytes) -> None:
        magnitude = abs(_from_bytes(data))
        bits = magnitude.bit_length()
        if bits >= self._bits and (bits > self._bits + 2 or magnitude >= self._limit):
            raise InvalidValue(f"the decimal has more digits than its precision of {self._precision}")

    @cached_property
    def _limit(self) -> int:
        limit: int = 10**self._precision
        return limit


def parse_big(value: Any) -> str:
    """The logical type `big-decimal` holds the digits as Avro bytes, and then the scale as an Avro int."""
    sign, digits, exponent = _number(value).as_tuple()
    if len(digits) > MAX_DIGITS or not -(2**31) <= -int(exponent) < 2**31:
        raise InvalidValue(_TOO_LONG)
    out, unscaled = bytearray(), _to_bytes(int(Decimal((sign, digits, 0))), 0)
    wire.write_long(out, len(unscaled))
    out += unscaled
    wire.write_long(out, -int(exponent))
    return out.decode("latin-1")


def show_big(raw: str) -> str:
    return _text(*read_big(raw.encode("latin-1")))


def read_big(data: bytes) -> tuple[int, int]:
    """The digits and the scale."""
    try:
        start, end = wire.read_length(data, 0)
        scale, after = wire.read_long(data, end, 32)
    except (IndexError, InvalidValue):
        after = -1
    if after != len(data):
        raise InvalidValue("the bytes are not a big-decimal")
    return _from_bytes(data[start:end]), scale


def _number(value: Any) -> Decimal:
    """Never the bytes, as Avro's own JSON has them: "$5" and "12" are valid bytes too, and mean other amounts."""
    number = numbers.from_text(value) if isinstance(value, str) else numbers.as_decimal(value)
    if number is None:
        raise mismatch('a decimal such as "19.99"', value)
    return number


def _to_bytes(unscaled: int, size: int) -> bytes:
    return unscaled.to_bytes(size or (unscaled if unscaled >= 0 else ~unscaled).bit_length() // 8 + 1, signed=True)


def _from_bytes(data: bytes) -> int:
    if not data:
        raise InvalidValue("the decimal has no bytes")
    return int.from_bytes(data, signed=True)


def _text(unscaled: int, scale: int) -> str:
    if unscaled.bit_length() > _MAX_BITS or len(digits := str(abs(unscaled))) > MAX_DIGITS:
        raise InvalidValue(_TOO_LONG)
    sign = "-" if unscaled < 0 else ""
    if not 0 <= scale <= MAX_DIGITS:
        return f"{sign}{digits}e{-scale}"
    digits = digits.zfill(scale + 1)
    return f"{sign}{digits[:-scale]}.{digits[-scale:]}" if scale else sign + digits
