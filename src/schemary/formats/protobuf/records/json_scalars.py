"""A scalar's JSON as the value that its field stores. What the field cannot hold exactly is refused."""

import re
from base64 import b64decode, b64encode
from decimal import Decimal
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from schemary.formats import numbers
from schemary.formats.errors import InvalidValue

NON_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
"""Keyed by Python's `repr`."""

_F = FieldDescriptor
_RANGES = {
    _F.CPPTYPE_INT32: range(-(2**31), 2**31),
    _F.CPPTYPE_ENUM: range(-(2**31), 2**31),
    _F.CPPTYPE_INT64: range(-(2**63), 2**63),
    _F.CPPTYPE_UINT32: range(2**32),
    _F.CPPTYPE_UINT64: range(2**64),
}
_FLOATS = {_F.CPPTYPE_FLOAT: "float", _F.CPPTYPE_DOUBLE: "double"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_null_value(field: Any) -> bool:
    return bool(field.enum_type and field.enum_type.full_name == "google.protobuf.NullValue")


def scalar(field: Any, value: Any) -> Any:
    kind = field.cpp_type
    if kind == _F.CPPTYPE_STRING:
        return binary(value) if field.type == _F.TYPE_BYTES else text(value)
    if kind == _F.CPPTYPE_BOOL:
        if not isinstance(value, bool):
            raise InvalidValue("expected true or false, without quotes")
        return value
    if isinstance(value, bool):
        raise InvalidValue("true and false are not numbers")
    if kind in _FLOATS:
        return _floating(value, _FLOATS[kind])
    return _constant(field, value) if kind == _F.CPPTYPE_ENUM else _integer(value, _RANGES[kind])


def map_key(field: Any, key: Any) -> Any:
    if field.type == _F.TYPE_BOOL:
        if key not in ("true", "false"):
            raise InvalidValue('the key must be "true" or "false"')
        return key == "true"
    return scalar(field, key)


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise InvalidValue("expected a string")
    if not value.isascii() and _SURROGATE.search(value):
        raise InvalidValue("the string holds half of a surrogate pair")
    return value


def binary(value: Any) -> bytes:
    """Either alphabet, padded or not. Bits after the last byte would be dropped, so they have to be zeros."""
    if isinstance(value, str):
        bare = value.removesuffix("=").removesuffix("=").replace("-", "+").replace("_", "/")
        padded = bare + "=" * (-len(bare) % 4)
        try:
            data = b64decode(padded, validate=True)
        except ValueError:
            pass
        else:
            if b64encode(data).decode() == padded:
                return data
    raise InvalidValue("bytes must be given in base64")


def _integer(value: Any, allowed: range) -> int:
    if type(value) is not int:
        value = numbers.as_whole(numbers.from_text(value) if isinstance(value, str) else value)
        if value is None:
            raise InvalidValue("not an integer")
    if value not in allowed:
        raise InvalidValue(f"the number is outside {allowed[0]} to {allowed[-1]}")
    return int(value)


def _floating(value: Any, kind: str) -> float:
    if isinstance(value, str):
        value = float(value) if value in NON_FINITE.values() else numbers.from_text(value)
    if not isinstance(value, int | float | Decimal):
        raise InvalidValue('expected a number, "NaN", "Infinity" or "-Infinity"')
    return numbers.as_binary(value, kind)


def _constant(field: Any, value: Any) -> int:
    enum = field.enum_type
    if value is None and is_null_value(field):
        return 0
    if isinstance(value, str) and numbers.from_text(value) is None:
        if not value.isidentifier() or value not in enum.values_by_name:
            raise InvalidValue(f"{enum.name} has no constant {value[:60]!r}")
        return int(enum.values_by_name[value].number)
    number = _integer(value, _RANGES[_F.CPPTYPE_ENUM])
    if enum.is_closed and number not in enum.values_by_number:
        raise InvalidValue(f"{enum.name} has no constant {number}")
    return number
