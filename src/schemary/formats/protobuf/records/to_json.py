"""Records in Protobuf's JSON mapping, in a form that `from_json` turns back into the same record.

The runtime's own printer fails on an `Any` of a type that the schema lacks, and garbles a string that is not UTF-8.
"""

from base64 import b64encode
from contextlib import suppress
from math import isfinite
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError

from schemary.formats.errors import InvalidValue
from schemary.formats.limits import MAX_NESTING
from schemary.formats.numbers import shortest_float
from schemary.formats.protobuf.records.faults import TOO_DEEP, within
from schemary.formats.protobuf.records.json_scalars import NON_FINITE, is_null_value
from schemary.formats.protobuf.records.runtime import (
    ANY,
    AS_TEXT,
    PACKED_BYTES,
    VALUE,
    Runtime,
    has_own_form,
    is_map,
    value_field,
)

_F = FieldDescriptor


class Printer:
    def __init__(self, runtime: Runtime, *, zero_values: bool) -> None:
        """`zero_values` adds the fields that are not on the wire because they are 0, empty or an enum's first."""
        self._runtime, self._zero_values = runtime, zero_values

    def message(self, record: Any, depth: int = 0) -> Any:
        if depth > MAX_NESTING:
            raise InvalidValue(TOO_DEEP)
        descriptor = record.DESCRIPTOR
        if has_own_form(descriptor):
            return self._well_known(record, depth)
        fields = record.ListFields()
        if self._zero_values:
            implicit = {field: getattr(record, field.name) for field in descriptor.fields if not field.has_presence}
            fields = sorted((implicit | dict(fields)).items(), key=lambda pair: pair[0].number)
        members = {}
        for field, held in fields:
            name = f"[{field.full_name}]" if field.is_extension else field.name
            try:
                members[name] = self._field(field, held, depth)
            except InvalidValue as error:
                raise within(name, error) from None
        return members

    def _field(self, field: Any, held: Any, depth: int) -> Any:
        if not field.is_repeated:
            return self._value(field, held, depth)
        if not is_map(field):
            return [self._value(field, item, depth) for item in held]
        values = value_field(field)
        return {_key(key): self._value(values, held[key], depth + 1) for key in held}

    def _value(self, field: Any, value: Any, depth: int) -> Any:
        kind = field.cpp_type
        if kind == _F.CPPTYPE_STRING:
            return b64encode(value).decode() if field.type == _F.TYPE_BYTES else _text(value)
        if kind == _F.CPPTYPE_MESSAGE:
            return self.message(value, depth + 1)
        if kind == _F.CPPTYPE_ENUM:
            if constant := field.enum_type.values_by_number.get(value):
                return None if is_null_value(field) else constant.name
        elif kind in (_F.CPPTYPE_INT64, _F.CPPTYPE_UINT64):
            return str(value)
        elif kind in (_F.CPPTYPE_FLOAT, _F.CPPTYPE_DOUBLE):
            if not isfinite(value):
                return NON_FINITE[repr(value)]
            return shortest_float(value) if kind == _F.CPPTYPE_FLOAT else value
        return value

    def _well_known(self, record: Any, depth: int) -> Any:
        descriptor = record.DESCRIPTOR
        if descriptor.full_name == ANY:
            return self._any(record, depth)
        if descriptor.full_name in AS_TEXT:
            text, again = record.ToJsonString(), type(record)()
            again.FromJsonString(text)
            if again.ListFields() != record.ListFields():
                raise InvalidValue(f"this {descriptor.name} has no JSON form")
            return text
        field = descriptor.fields[0]
        if descriptor.full_name == VALUE:
            kind = record.WhichOneof("kind")
            if kind is None or record.null_value or not isfinite(record.number_value):
                raise InvalidValue("this Value has no JSON form")
            field = descriptor.fields_by_name[kind]
        return self._field(field, getattr(record, field.name), depth)

    def _any(self, record: Any, depth: int) -> Any:
        if not record.ListFields():
            return {}
        url = {"@type": record.type_url}
        if (packed := self._runtime.packed_record(record.type_url)) is not None:
            # The bytes are opaque to the record around them, which is valid even if they are not.
            with suppress(DecodeError, InvalidValue, ValueError):
                packed.ParseFromString(record.value)
                if packed.IsInitialized():
                    members = self.message(packed, depth + 1)
                    return url | ({"value": members} if has_own_form(packed.DESCRIPTOR) else members)
        return url | {PACKED_BYTES: b64encode(record.value).decode()}


def _key(key: Any) -> str:
    return str(key).lower() if isinstance(key, int) else _text(key)


def _text(value: str | bytes) -> str:
    """Outside proto3 a string may hold any bytes."""
    if isinstance(value, bytes):
        raise InvalidValue("the string is not UTF-8")
    return value
