"""A record's JSON text to data and back, with every digit kept and no key dropped. See `formats.numbers`."""

import json
from collections import Counter
from decimal import Decimal
from typing import Any

import msgspec

from schemary.formats.errors import InvalidValue

_LONGEST_INT = 4000
"""Python refuses to read or print an `int` that is much longer."""


def _fraction(literal: str) -> float | Decimal:
    number = float(literal)
    return number if repr(number) == literal else Decimal(literal)


def _integer(literal: str) -> int | Decimal:
    return Decimal(literal) if literal == "-0" or len(literal) > _LONGEST_INT else int(literal)


def _constant(literal: str) -> None:
    raise InvalidValue(f'not JSON ({literal} needs quotes: "{literal}")')


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((repeated, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidValue(f"the key {json.dumps(repeated[:100])} is given more than once")
    return members


_DECODER = json.JSONDecoder(
    parse_float=_fraction, parse_int=_integer, parse_constant=_constant, object_pairs_hook=_object
)
dumps = msgspec.json.Encoder(decimal_format="number").encode


def loads(text: bytes | str) -> Any:
    """Raises `InvalidValue`."""
    try:
        return _DECODER.decode(text if isinstance(text, str) else str(text, "utf-8"))
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at")
        raise InvalidValue(f"not JSON ({reason[0].lower()}{reason[1:]} at character {error.pos + 1})") from None
    except UnicodeDecodeError:
        raise InvalidValue("not JSON (the text is not UTF-8)") from None
    except RecursionError:
        raise InvalidValue("not JSON (it is nested too deeply)") from None
    except ArithmeticError:
        raise InvalidValue("a number's exponent is out of range") from None
