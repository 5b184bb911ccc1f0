"""Small records with natural values."""

from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from schemary.formats import natural
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.protobuf.records.runtime import JSON_FAULTS, Runtime, is_map, is_wrapper, value_field

_F = FieldDescriptor
_OPTIONAL_DEPTH = 3
_OPTIONAL_VALUES = 200
_MAX_VALUES = 20_000

# The JSON mapping gives these a form of their own, which not every combination of fields has.
WELL_KNOWN: dict[str, dict[str, Any]] = {
    "google.protobuf.Timestamp": {"seconds": natural.INSTANT_SECONDS},
    "google.protobuf.Duration": {"seconds": 900},
    "google.protobuf.FieldMask": {"paths": ["name"]},
    "google.protobuf.Value": {"string_value": "example"},
    "google.protobuf.Any": {},
}


def sample(runtime: Runtime, message: str) -> Any:
    try:
        return runtime.to_json(Filler().fill(runtime.record_class(message)()))
    except JSON_FAULTS as error:  # A schema may declare a well-known type anew, with other fields.
        raise InvalidSchema(f"{message} has no JSON form: {error}") from None


def scalar(field: Any, name: str) -> Any:
    """Never the zero value where there is another, since that would leave no trace in the bytes."""
    if field.enum_type:
        return next((value.number for value in field.enum_type.values if value.number), 0)
    if field.type == _F.TYPE_STRING:
        return natural.string(name)
    if field.type == _F.TYPE_BYTES:
        return natural.binary(name)
    if field.type in (_F.TYPE_FLOAT, _F.TYPE_DOUBLE):
        return natural.number(name)
    return True if field.type == _F.TYPE_BOOL else natural.integer(name)


def put(record: Any, field: Any, value: Any = None, *, key: Any = None) -> Any:
    """Set the field or add to it. For a message, return the one to fill in."""
    held = getattr(record, field.name)
    if is_map(field):
        key = scalar(field.message_type.fields_by_number[1], "label") if key is None else key
        if value_field(field).message_type:
            return held[key]
        held[key] = value
    elif field.message_type:
        if field.is_repeated:
            return held.add()
        held.SetInParent()
        return held
    elif field.is_repeated:
        held.append(value)
    else:
        setattr(record, field.name, value)
    return None


class Filler:
    """Fills one record. It counts the values, so that a wide or recursive schema still gives a small record."""

    def __init__(self) -> None:
        self._values = 0
        self._path: list[str] = []

    def fill(self, record: Any, *, required_only: bool = False, name: str = "") -> Any:
        descriptor = record.DESCRIPTOR
        if descriptor.full_name in WELL_KNOWN:
            record.MergeFrom(type(record)(**WELL_KNOWN[descriptor.full_name]))
            return record
        wrapper = is_wrapper(descriptor)
        self._path.append(descriptor.full_name)
        if len(self._path) > MAX_NESTING or self._values > _MAX_VALUES:
            raise InvalidSchema(f"the required fields of {self._path[0]} nest without end, or too far for a sample")
        for field in descriptor.fields:
            if field.is_required or (not required_only and self._has_room(record, field)):
                self.add(record, field, required_only=required_only, name=name if wrapper else "")
        self._path.pop()
        return record

    def add(self, record: Any, field: Any, *, required_only: bool = False, name: str = "") -> None:
        self._values += 1
        held, name = value_field(field), name or field.name
        if held.message_type:
            self.fill(put(record, field), required_only=required_only, name=name)
        else:
            put(record, field, scalar(held, name))

    def _has_room(self, record: Any, field: Any) -> bool:
        if self._values > _OPTIONAL_VALUES and len(self._path) > 1:
            return False
        if field.containing_oneof and record.WhichOneof(field.containing_oneof.name):
            return False
        message = value_field(field).message_type
        return not message or (message.full_name not in self._path and len(self._path) <= _OPTIONAL_DEPTH)
