"""Protobuf's JSON mapping to records.

The runtime's own parser takes numbers through a double, rounds times, drops one of two spellings of a field, and
often does not say which field is at fault.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from google.protobuf.message import EncodeError

from schemary.formats import numbers
from schemary.formats.errors import InvalidValue
from schemary.formats.limits import MAX_NESTING
from schemary.formats.protobuf.records import json_scalars
from schemary.formats.protobuf.records.faults import TOO_DEEP, incomplete, within
from schemary.formats.protobuf.records.runtime import (
    ANY,
    AS_TEXT,
    LIST,
    PACKED_BYTES,
    STRUCT,
    VALUE,
    Runtime,
    has_own_form,
    is_map,
    is_wrapper,
    value_field,
)

_NANOS = r"(\.[0-9]{1,9})?"
_TEXTS = {
    "google.protobuf.Timestamp": (
        re.compile(rf"[0-9]{{4}}-[0-9-]{{5}}T[0-9:]{{8}}{_NANOS}(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])"),
        'a time such as "2025-03-14T09:30:00Z", to nine decimal places at most',
    ),
    "google.protobuf.Duration": (
        re.compile(rf"-?[0-9]{{1,12}}{_NANOS}s"),
        'a duration such as "1.5s", to nine decimal places at most',
    ),
    "google.protobuf.FieldMask": (re.compile(r"[^_]*+"), 'paths such as "name,shipTo.city"'),
}


class Parser:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._names: dict[Any, dict[str, Any]] = {}

    def fill(self, record: Any, value: Any, depth: int = 0) -> None:
        if depth > MAX_NESTING:
            raise InvalidValue(TOO_DEEP)
        descriptor = record.DESCRIPTOR
        record.SetInParent()
        if has_own_form(descriptor):
            self._well_known(record, value, depth)
            return
        if not isinstance(value, dict):
            raise InvalidValue(f"a {descriptor.name} must be a JSON object")
        given = set()
        for name, held in value.items():
            field = self._fields(descriptor).get(name)
            if field is None:
                raise within(str(name)[:100], InvalidValue("the schema has no such field"))
            if field in given:
                raise within(name, InvalidValue("the field is given twice, under two of its names"))
            given.add(field)
            if held is None and not _holds_null(field):
                continue
            if field.containing_oneof and (other := record.WhichOneof(field.containing_oneof.name)):
                raise InvalidValue(f"{other} and {field.name} are in one oneof, so only one of them can be given")
            try:
                self._set(record, field, held, depth)
            except InvalidValue as error:
                raise within(name, error) from None

    def _fields(self, descriptor: Any) -> dict[str, Any]:
        """By every name that they go by. The schema's own names win, since decoding gives those."""
        if descriptor not in self._names:
            extensions = descriptor.file.pool.FindAllExtensions(descriptor)
            names = {f"[{field.full_name}]": field for field in extensions}
            names |= {field.json_name: field for field in descriptor.fields}
            self._names[descriptor] = names | {field.name: field for field in descriptor.fields}
        return self._names[descriptor]

    def _set(self, record: Any, field: Any, value: Any, depth: int) -> None:
        if not (field.is_repeated or field.message_type):
            if field.is_extension:
                record.Extensions[field] = json_scalars.scalar(field, value)
            else:
                setattr(record, field.name, json_scalars.scalar(field, value))
            return
        held = record.Extensions[field] if field.is_extension else getattr(record, field.name)
        if not field.is_repeated:
            self.fill(held, value, depth + 1)
        elif is_map(field):
            self._map(held, field, value, depth)
        else:
            self._list(held, field, value, depth)

    def _list(self, held: Any, field: Any, value: Any, depth: int) -> None:
        if not isinstance(value, list):
            raise InvalidValue("expected an array")
        for index, item in enumerate(value):
            try:
                if field.message_type:
                    self.fill(held.add(), item, depth + 1)
                else:
                    held.append(json_scalars.scalar(field, item))
            except InvalidValue as error:
                raise within(f"[{index}]", error) from None

    def _map(self, held: Any, field: Any, value: Any, depth: int) -> None:
        if not isinstance(value, dict):
            raise InvalidValue("expected an object")
        keys, values = field.message_type.fields_by_number[1], value_field(field)
        for name, item in value.items():
            try:
                key = json_scalars.map_key(keys, name)
                if key in held:
                    raise InvalidValue("the key is given twice, in two spellings")
                if values.message_type:
                    # On the wire, the entry is a message too.
                    self.fill(held[key], item, depth + 2)
                else:
                    held[key] = json_scalars.scalar(values, item)
            except InvalidValue as error:
                raise within(f"[{name!s:.100}]", error) from None

    def _well_known(self, record: Any, value: Any, depth: int) -> None:
        descriptor = record.DESCRIPTOR
        name = descriptor.full_name
        if is_wrapper(descriptor) or name in (STRUCT, LIST):
            self._set(record, descriptor.fields[0], value, depth)
        elif name == VALUE:
            kind, value = _kind_of(value)
            self._set(record, descriptor.fields_by_name[kind], value, depth)
        elif name in AS_TEXT:
            _from_text(record.FromJsonString, value, *_TEXTS[name])
        elif name == ANY and value != {}:
            self._any(record, value, depth)

    def _any(self, record: Any, value: Any, depth: int) -> None:
        if not (isinstance(value, dict) and isinstance(value.get("@type"), str)):
            raise InvalidValue('an Any must be an object with an "@type"')
        record.type_url = json_scalars.text(value["@type"])
        rest = {name: held for name, held in value.items() if name != "@type"}
        if rest.keys() == {PACKED_BYTES}:
            record.value = json_scalars.binary(rest[PACKED_BYTES])
            return
        packed = self._runtime.packed_record(record.type_url)
        if packed is None:
            raise InvalidValue(f'the schema has no {record.type_url:.200}; give it as base64 in "{PACKED_BYTES}"')
        if not has_own_form(packed.DESCRIPTOR):
            self.fill(packed, rest, depth + 1)
        elif rest.keys() == {"value"}:
            self.fill(packed, rest["value"], depth + 1)
        else:
            raise InvalidValue(f'an Any that holds a {packed.DESCRIPTOR.name} has just "@type" and "value"')
        record.value = serialized(packed)


def serialized(record: Any) -> bytes:
    try:
        return bytes(record.SerializeToString(deterministic=True))
    except EncodeError:
        raise incomplete(record) from None


def _holds_null(field: Any) -> bool:
    """For any other field, null means that it is not set."""
    is_value = field.message_type and field.message_type.full_name == VALUE
    return not field.is_repeated and bool(is_value or json_scalars.is_null_value(field))


def _kind_of(value: Any) -> tuple[str, Any]:
    """The field of a `Value` that takes it."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return "number_value", numbers.as_decimal(value)
    kinds = {dict: "struct_value", list: "list_value", str: "string_value", bool: "bool_value"}
    return kinds.get(type(value), "null_value"), value


def _from_text(read: Callable[[str], None], value: Any, shape: re.Pattern[str], expected: str) -> None:
    try:
        if isinstance(value, str) and shape.fullmatch(value):
            return read(value)
    except ValueError:
        pass
    raise InvalidValue(f"expected {expected}")
