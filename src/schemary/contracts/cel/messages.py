"""The fields of Protobuf messages, as CEL values."""

from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from schemary.contracts.cel.values import CHARACTERS_PER_STEP, NANOS, Duration, Run, Timestamp, UInt
from schemary.contracts.errors import RuleFailed
from schemary.formats.protobuf.records.runtime import LIST, STRUCT, VALUE, is_map, is_wrapper, value_field

UNSIGNED = (FieldDescriptor.CPPTYPE_UINT32, FieldDescriptor.CPPTYPE_UINT64)
TIMES: dict[str, type] = {"google.protobuf.Timestamp": Timestamp, "google.protobuf.Duration": Duration}

Reader = Callable[[Run, Any], Any]


def read(run: Run, message: Any, name: str) -> Any:
    return _reader(message.DESCRIPTOR, name)(run, message)


@lru_cache(maxsize=4096)
def _reader(descriptor: Any, name: str) -> Reader:
    field = _field(descriptor, name)
    get = attrgetter(name)
    if field.is_repeated:
        return lambda run, message: _repeated(run, field, get(message))
    if field.message_type and is_wrapper(field.message_type):
        return lambda run, message: _single(run, field, get(message)) if message.HasField(name) else None
    if field.message_type or field.cpp_type in UNSIGNED:
        return lambda run, message: _single(run, field, get(message))
    if field.cpp_type == field.CPPTYPE_STRING:
        return lambda run, message: _copied(run, get(message))
    return lambda run, message: get(message)


def read_if_present(run: Run, message: Any, name: str) -> Any:
    is_absent = _field(message.DESCRIPTOR, name).has_presence and not message.HasField(name)
    return None if is_absent else read(run, message, name)


def is_set(run: Run, message: Any, name: str) -> bool:
    field = _field(message.DESCRIPTOR, name)
    if field.has_presence:
        return bool(message.HasField(name))
    return bool(getattr(message, name) if field.is_repeated else read(run, message, name))


def _field(descriptor: Any, name: str) -> Any:
    if (field := descriptor.fields_by_name.get(name)) is None:
        raise RuleFailed(f"{descriptor.full_name} has no such field")
    return field


def _copied(run: Run, text: str | bytes) -> str | bytes:
    """The runtime makes a new string at each access."""
    if len(text) > 64:
        run.spend(len(text) // CHARACTERS_PER_STEP)
    return text


def _repeated(run: Run, field: Any, items: Any) -> Any:
    run.spend(2 * len(items))
    if is_map(field):
        keys, values = field.message_type.fields_by_number[1], value_field(field)
        return {_single(run, keys, key): _single(run, values, item) for key, item in items.items()}
    return [_single(run, field, item) for item in items]


def _single(run: Run, field: Any, value: Any) -> Any:
    if not (declared := field.message_type):
        if field.cpp_type == field.CPPTYPE_STRING:
            return _copied(run, value)
        return UInt(value) if field.cpp_type in UNSIGNED else value
    name = declared.full_name
    if not name.startswith("google.protobuf."):
        return value
    if name in TIMES:
        return TIMES[name](value.seconds * NANOS + value.nanos)
    if name == VALUE:
        kind = value.WhichOneof("kind")
        return None if kind in (None, "null_value") else read(run, value, kind)
    if name in (STRUCT, LIST) or is_wrapper(declared):
        return read(run, value, declared.fields[0].name)
    return value
