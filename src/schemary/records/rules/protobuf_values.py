"""Protobuf's values for rules: the runtime's messages, and its scalars."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from functools import cache
from math import isfinite
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from schemary.contracts.walker import Leaf
from schemary.formats.errors import InvalidValue
from schemary.formats.numbers import FLOAT_MAX, shortest_float
from schemary.formats.protobuf.records.from_json import Parser
from schemary.formats.protobuf.records.json_scalars import NON_FINITE
from schemary.formats.protobuf.records.runtime import JSON_FAULTS, has_own_form, is_map, value_field
from schemary.formats.protobuf.records.to_json import Printer
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.records.rules.values import Values

_FROM_JSON: dict[str, Callable[[Any], Any]] = {"BYTES": b64decode, "LONG": int, "FLOAT": float, "DOUBLE": float}


class ProtobufValues(Values):
    def __init__(self, schema: ProtobufSchema, message: str) -> None:
        self._runtime, self._message = schema.runtime, message
        self._parser, self._printer = Parser(self._runtime), Printer(self._runtime, zero_values=False)
        self._class_of = cache(self._runtime.record_class)

    def record(self, record: Any, names: Collection[str] | None) -> Any:
        return self._filled(self._message, record, names)

    def holder(self, leaf: Leaf, holder: Any, names: Collection[str] | None) -> Any:
        name = leaf.field.full_name.rpartition(".")[0]
        descriptor = self._class_of(name).DESCRIPTOR
        # A wrapper or a map's entry is not an object of its own in JSON.
        is_implied = has_own_form(descriptor) or descriptor.GetOptions().map_entry
        return self._filled(name, {} if is_implied else holder, names)

    def field(self, leaf: Leaf, value: Any) -> Any:
        convert = _FROM_JSON.get(leaf.type)
        return convert(value) if convert else value

    def json(self, record: Any) -> Any:
        """Confluent's clients give it with JSON's names, which are in camel case, and with the zero values."""
        try:
            return json_format.MessageToDict(self.record(record, None), True, descriptor_pool=self._runtime.pool)
        except JSON_FAULTS as error:
            raise InvalidValue(f"the record has no JSON form: {error}") from None

    def canonical(self, record: Any) -> Any:
        return self._printer.message(self._filled(self._message, record, None))

    def plain_record(self, result: Any) -> Any:
        return self.canonical(self._plain(result, self._class_of(self._message).DESCRIPTOR))

    def plain_field(self, leaf: Leaf, result: Any) -> Any:
        return _scalar(result, is_single=leaf.type == "FLOAT")

    def _filled(self, message: str, value: Any, names: Collection[str] | None) -> Any:
        record = self._class_of(message)()
        if names is not None and isinstance(value, dict):
            value = {name: value[name] for name in names if name in value}
        if value != {}:
            self._parser.fill(record, value)
        return record

    def _plain(self, value: Any, message: Any, field: Any = None) -> Any:
        if isinstance(value, Message):
            return self._printer.message(value)
        if isinstance(value, list):
            return [self._plain(item, message, field) for item in value]
        if not isinstance(value, dict):
            return _scalar(value, is_single=bool(field) and field.type == FieldDescriptor.TYPE_FLOAT)
        if field and is_map(field):
            inner = value_field(field)
            return {_key(key): self._plain(item, inner.message_type, inner) for key, item in value.items()}
        members = {}
        for key, item in value.items():
            inner = message and (message.fields_by_name.get(key) or message.fields_by_camelcase_name.get(key))
            members[key] = self._plain(item, inner and inner.message_type, inner)
        return members


def _key(key: Any) -> str:
    return key if isinstance(key, str) else str(key).lower()


def _scalar(value: Any, *, is_single: bool) -> Any:
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        seconds, micros = divmod(abs(value) // timedelta(microseconds=1), 10**6)
        return f"{'-' * (value < timedelta())}{seconds}.{micros:06}s"
    if isinstance(value, float) and not isfinite(value):
        return NON_FINITE[repr(value)]
    return shortest_float(value) if is_single and isinstance(value, float) and abs(value) <= FLOAT_MAX else value
