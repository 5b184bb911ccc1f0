"""The numbers in a record's JSON, which are stored exactly or refused.

A number is an `int`, a `Decimal`, or a `float`, which stands for the digits that `repr` gives it.
"""

import re
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from math import isfinite, isinf
from struct import Struct
from typing import Any

from schemary.formats.errors import InvalidValue

FLOAT_MAX = 3.4028234663852886e38

_SINGLE = Struct("<f")
_NUMBER = re.compile(r"[+-]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][+-]?[0-9]{1,10})?")
_WHOLE_DIGITS = 40
"""More than any integer type holds. It keeps 1e999999999 from being written out."""


def from_text(text: str) -> Decimal | None:
    """A number in quotes. Unlike `Decimal`, this takes no spaces, underscores or other scripts' digits."""
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def as_decimal(value: Any) -> Decimal | None:
    """None for what is not a finite number."""
    if isinstance(value, float):
        return Decimal(float.__repr__(value)) if isfinite(value) else None
    if type(value) is int or (isinstance(value, Decimal) and value.is_finite()):
        return Decimal(value)
    return None


def as_whole(value: Any) -> int | None:
    """JSON does not tell 3 from 3.0 or 0.3e1."""
    number = as_decimal(value)
    if number is None or (number and number.adjusted() > _WHOLE_DIGITS) or number != number.to_integral_value():
        return None
    return int(number)


def significant(number: Decimal) -> tuple[str, int]:
    """Its digits up to the last that is not zero, and that digit's power of ten."""
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    return digits, number.adjusted() - len(digits) + 1


def as_binary(value: int | float | Decimal, kind: str) -> float:
    """The nearest `float` or `double`, provided that it has every digit that was given.

    So 0.1 is taken, since a reader prints it as 0.1 again, and 9007199254740993 is not.
    """
    if isinstance(value, float) and (kind == "double" or not isfinite(value)):
        return value
    try:
        nearest = float(value)
        if kind == "float":
            nearest = _SINGLE.unpack(_SINGLE.pack(nearest))[0]
    except OverflowError:
        nearest = float("inf")
    if nearest == value:
        return nearest
    given = Decimal(float.__repr__(value) if isinstance(value, float) else value)
    if isinf(nearest):
        raise InvalidValue(f"{given:.6g} is too large for a {kind}")
    shown = shortest_float(nearest) if kind == "float" else nearest
    if given == Decimal(repr(shown)):
        return nearest
    rounding = Context(prec=len(significant(given)[0]), Emin=MIN_EMIN, Emax=MAX_EMAX)
    if rounding.create_decimal_from_float(nearest) != given:
        raise InvalidValue(f"a {kind} cannot hold {str(given)[:60]}; the nearest that it can is {shown!r}")
    return nearest


def shortest_float(number: float) -> float:
    """A short decimal that stands for the same 32-bit float: 19.99, not 19.989999771118164."""
    packed = _SINGLE.pack(number)
    exact: float = _SINGLE.unpack(packed)[0]
    for form in ("%.6g", "%.7g", "%.8g", "%.9g"):
        short = float(form % exact)
        if abs(short) <= FLOAT_MAX and _SINGLE.pack(short) == packed:
            return short
    return exact
