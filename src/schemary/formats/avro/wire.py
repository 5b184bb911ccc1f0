"""Avro's binary numbers."""

from math import isfinite
from struct import Struct

from schemary.formats.errors import InvalidValue
from schemary.formats.numbers import shortest_float

FLOATS = {"float": Struct("<f"), "double": Struct("<d")}
NON_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
"""JSON has no such numbers, so they are written as strings. Keyed by Python's `repr`."""


def write_long(out: bytearray, number: int) -> None:
    number = (number << 1) ^ (number >> 63)
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)


def read_long(data: bytes, position: int, bits: int = 64) -> tuple[int, int]:
    """The number and the position after it. Raises `IndexError` at the end of the data."""
    number = shift = 0
    while (byte := data[position]) > 127 and shift + 7 < bits:
        number |= (byte & 127) << shift
        shift += 7
        position += 1
    number |= byte << shift
    if number >> bits:
        raise InvalidValue(f"the number does not fit in {bits} bits")
    return (number >> 1) ^ -(number & 1), position + 1


def read_length(data: bytes, position: int) -> tuple[int, int]:
    """Where the bytes that follow a length start and end."""
    length, start = read_long(data, position)
    if not 0 <= length <= len(data) - start:
        raise InvalidValue(f"the length is {length}, but {len(data) - start} bytes remain")
    return start, start + length


def plain_double(number: float) -> float | str:
    return number if isfinite(number) else NON_FINITE[repr(number)]


def plain_float(number: float) -> float | str:
    return shortest_float(number) if isfinite(number) else NON_FINITE[repr(number)]
