"""Ways to set one field of a record, and to read it back, whether it is the message's own or an extension."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from schemary.formats.protobuf.records.runtime import is_map, value_field
from schemary.formats.protobuf.records.samples import WELL_KNOWN, Filler, put, scalar

Edit = Callable[[Any], None]

_F = FieldDescriptor
_MAX_DEPTH = 4

# Tried after the natural value: what a narrower type with the same encoding cannot hold.
_EXTREMES: dict[int, list[Any]] = {
    _F.CPPTYPE_BOOL: [False],
    _F.CPPTYPE_INT32: [-1, 2**31 - 1],
    _F.CPPTYPE_INT64: [5_000_000_000, -1],
    _F.CPPTYPE_UINT32: [3_000_000_000],
    _F.CPPTYPE_UINT64: [5_000_000_000, 10**19],
}
_NOT_TEXT = b"\x89PNG"


class _Extensions:
    """A record's extension as an attribute, which is how its other fields are reached."""

    def __init__(self, record: Any, field: Any) -> None:
        vars(self).update(_held=record.Extensions, _field=field)

    def __getattr__(self, name: str) -> Any:
        return self._held[self._field]

    def __setattr__(self, name: str, value: Any) -> None:
        self._held[self._field] = value


def holder(record: Any, field: Any) -> Any:
    return _Extensions(record, field) if field.is_extension else record


def field_at(descriptor: Any, number: int) -> Any:
    with suppress(KeyError):
        return descriptor.fields_by_number.get(number) or descriptor.file.pool.FindExtensionByNumber(descriptor, number)
    return None


def values(record: Any, number: int) -> list[Any]:
    """A field's values as they stand on the wire, where a map is a list of entries and text is bytes."""
    field = field_at(record.DESCRIPTOR, number)
    if field is None:
        return []
    if field.has_presence and not (record.HasExtension(field) if field.is_extension else record.HasField(field.name)):
        return []
    held = getattr(holder(record, field), field.name)
    if is_map(field):
        return [held.GetEntryClass()(key=key, value=held[key]) for key in held]
    return [value.encode() if isinstance(value, str) else value for value in (held if field.is_repeated else [held])]


def natural(field: Any, count: int = 1) -> Edit:
    """A short value: a message gets its first fields alone."""

    def edit(record: Any) -> None:
        held = value_field(field)
        message = held.message_type
        for _ in range(count):
            if held.enum_type and not held.enum_type.is_closed:
                put(holder(record, field), field, scalar(held, field.name) or 1)
            elif not message or message.full_name in WELL_KNOWN:
                Filler().add(holder(record, field), field)
            else:
                inner = Filler().fill(put(holder(record, field), field), required_only=True)
                for member in islice((f for f in message.fields if not f.message_type and not f.is_required), 2):
                    Filler().add(inner, member)

    return edit


def edits(field: Any, depth: int = 0) -> Iterator[Edit]:
    """The most natural first."""
    yield natural(field)
    held = value_field(field)
    if field.is_repeated and not is_map(field):
        yield natural(field, 2)
    if is_map(field):
        for key in _EXTREMES.get(field.message_type.fields_by_number[1].cpp_type, []):
            yield setting(field, None, key)
    if held.message_type:
        if depth < _MAX_DEPTH and held.message_type.full_name not in WELL_KNOWN:
            yield setting(field, None)
            for member in held.message_type.fields:
                yield from (_within(field, edit) for edit in edits(member, depth + 1))
    elif held.enum_type:
        unnamed = [] if held.enum_type.is_closed else _EXTREMES[_F.CPPTYPE_INT32]
        yield from (setting(field, number) for number in [*held.enum_type.values_by_number, *unnamed])
    else:
        extremes = [_NOT_TEXT] if held.type == _F.TYPE_BYTES else _EXTREMES.get(held.cpp_type, [])
        yield from (setting(field, value) for value in extremes)


def setting(field: Any, value: Any, key: Any = None) -> Edit:
    """None stands for a natural scalar, or a message with only its required fields."""

    def edit(record: Any) -> None:
        held = value_field(field)
        chosen = scalar(held, field.name) if value is None and not held.message_type else value
        if (inner := put(holder(record, field), field, chosen, key=key)) is not None:
            Filler().fill(inner, required_only=True)

    return edit


def together(*parts: Edit) -> Edit:
    def edit(record: Any) -> None:
        for part in parts:
            part(record)

    return edit


def _within(field: Any, edit: Edit) -> Edit:
    return lambda record: edit(Filler().fill(put(holder(record, field), field), required_only=True))
