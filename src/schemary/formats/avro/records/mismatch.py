"""The error for a value of the wrong kind."""

from decimal import Decimal
from typing import Any

from schemary.formats.avro.syntax.document import quote
from schemary.formats.errors import InvalidValue


def mismatch(expected: str, value: Any) -> InvalidValue:
    if isinstance(value, dict | list):
        got = "an object" if isinstance(value, dict) else "an array"
    else:
        got = f"{value!s:.60}" if isinstance(value, Decimal) else quote(value)
    return InvalidValue(f"expected {expected}, got {got}")
