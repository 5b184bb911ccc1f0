"""JSON text to data and back, printed as Jackson prints it, since Confluent's GUIDs are digests of that text."""

import re
from decimal import Decimal
from itertools import accumulate
from typing import Any, Self

import msgspec

from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING

MAX_JSON_DEPTH = 3 * MAX_NESTING + 10
"""Brackets within brackets. One level of a schema takes up to three: an Avro record, its `fields`, and a field."""

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_UP_TO_COMMENT = r'(?s)((?:[^"/]++|"[^"\\]*+(?:\\.[^"\\]*+)*+"?|/(?![/*]))*+)(//[^\n]*+|/\*.*?(?:\*/|\Z)|\Z)'
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


class Digits(float):
    """A number with a fraction or an exponent, which prints with the digits that it was written with."""

    __slots__ = ("literal",)
    literal: str

    def __new__(cls, literal: str) -> Self:
        number = super().__new__(cls, literal)
        if number in (float("inf"), float("-inf")) or len(literal.lower().partition("e")[2]) > 9:
            raise ValueError(f"the number {literal[:40]} is out of range")
        number.literal = literal
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.literal,)


def java_double(number: float) -> str:
    """As Java's `Double.toString`: `1.0`, `0.001`, `1.0E7`, `1.5E-4`."""
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return float.__repr__(number)
    exact = Decimal(float.__repr__(number))
    digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
    return f"{'-' if number < 0 else ''}{digits[0]}.{digits[1:] or '0'}E{exact.adjusted()}"


def _as_big_decimal(number: Digits) -> msgspec.Raw:
    # Python and Java print decimals by the same standard, except that Java has no negative zero.
    exact = Decimal(number.literal)
    return msgspec.Raw(str(exact if exact else exact.copy_abs()))


def _as_double(number: Digits) -> msgspec.Raw:
    return msgspec.Raw(java_double(number))


_PLAIN = msgspec.json.Decoder()
_WITH_DIGITS = msgspec.json.Decoder(float_hook=Digits)
_ENCODERS = {
    (doubles, sort_keys): msgspec.json.Encoder(
        enc_hook=_as_double if doubles else _as_big_decimal, order="sorted" if sort_keys else None
    )
    for doubles in (False, True)
    for sort_keys in (False, True)
}


def loads(text: str, *, digits: bool = True, deepest: int = MAX_JSON_DEPTH) -> Any:
    """The data in a schema's text, or `InvalidSchema`. With `digits`, fractions come as `Digits`, for `dumps`."""
    text = text.removeprefix("\ufeff")
    if text.count("{") + text.count("[") > deepest and depth(text.encode(errors="replace")) > deepest:
        raise InvalidSchema(f"the schema is nested too deeply; the limit is {MAX_NESTING} levels")
    try:
        return (_WITH_DIGITS if digits else _PLAIN).decode(text)
    except (msgspec.DecodeError, ValueError) as error:
        raise _located(text, error) from None


def dumps(data: Any, *, sort_keys: bool = False, doubles: bool = False) -> str:
    """Compact text. `Digits` print as Java's `BigDecimal` does, or with `doubles` as its `double` does."""
    text = _ENCODERS[doubles, sort_keys].encode(data).decode()
    if "\\u00" in text:
        return re.sub(r"\\(?:u(00..)|.)", lambda found: "\\u" + found[1].upper() if found[1] else found[0], text)
    return text


def without_comments(text: str) -> str:
    """With spaces in place of each comment, so that lines and columns stay true."""
    return "".join([json + _blanked(comment) for json, comment in re.findall(_UP_TO_COMMENT, text)])


def _blanked(text: str) -> str:
    return re.sub(r"[^\n]", " ", text) if "\n" in text else " " * len(text)


def plain(data: Any) -> Any:
    """A copy with ordinary floats, which any encoder takes."""
    return _PLAIN.decode(_ENCODERS[False, False].encode(data))


def excerpt(data: Any, limit: int = 60) -> str:
    """The start of a value, to quote in a message."""
    text = msgspec.json.format(dumps(data), indent=0)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def depth(text: bytes) -> int:
    """Brackets within brackets, without parsing."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Most strings hold no bracket and vanish here. The rest are every second piece between quotes.
    pieces = text.translate(None, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')
    brackets = b"".join(pieces[::2])
    return max(accumulate(map(_STEPS.__getitem__, brackets)), default=0)


def _located(text: str, error: Exception) -> InvalidSchema:
    """The standard library words syntax errors better than msgspec, and counts lines."""
    import json

    if not text.strip():
        return InvalidSchema("the schema is empty")
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as fault:
        reason = fault.msg.removesuffix(" at").removesuffix(" starting")
        return InvalidSchema(f"not valid JSON: {reason[0].lower()}{reason[1:]}", fault.lineno, fault.colno)
    if re.search(r"(?i)\\ud[89a-f]|[\ud800-\udfff]", text) and re.search("surrogate|truncated|escape", str(error)):
        return InvalidSchema("a string holds half of a surrogate pair, which UTF-8 cannot carry")
    reason = "not valid JSON: " + str(error).removeprefix("JSON is malformed: ")
    if found := re.search(r" \(byte (\d+)\)$", reason):
        before = text.encode()[: int(found[1])].decode(errors="ignore")
        return InvalidSchema(reason[: found.start()], before.count("\n") + 1, len(before) - before.rfind("\n"))
    return InvalidSchema(reason)
