"""What a new schema is refused for, beyond its grammar and unknown types.

Confluent accepts a good deal that protoc does not, and registries hold such schemas. So only what makes a
schema's records ambiguous, or what Confluent refuses too, is refused here.
"""

from collections.abc import Iterable
from operator import attrgetter

from schemary.formats.protobuf.syntax.tree import (
    MAP_KEYS,
    MAX_ENUM_NUMBER,
    MAX_FIELD_NUMBER,
    Constant,
    Enum,
    Field,
    File,
    Message,
    Ranges,
    spans,
)

_name = attrgetter("name")

_MAX_SHARING = 20
"""The descriptor and the normal form repeat an `extensions` statement's options for each of its ranges."""


def check(file: File) -> None:
    """What a draft shares with a stored file is known to be valid."""
    has_entries = False
    for declared in file.types.values():
        if declared.home() is not file:
            continue
        if isinstance(declared, Message):
            _message(file, declared)
            has_entries = has_entries or declared.map_entry
        else:
            _enum(file, declared)
    _fields(file, file.extension_fields.values())
    if has_entries:
        _map_entries(file)
    for service in file.services:
        for method in service.methods:
            if any(isinstance(target, Enum) for target in method.targets):
                raise file.error(f"method {method.name} must take and return messages, not enums", method.at)


def _map_entries(file: File) -> None:
    """The normal form drops a spelled-out map entry and prints its fields as maps, so it can have no other use."""
    messages = list(file.all_messages())
    extends = file.extends + [extend for message in messages for extend in message.extends]
    uses = [(extend.target, extend.at) for extend in extends]
    uses += [(field.target, field.at) for extend in extends for field in extend.fields]
    uses += [(f.target, f.at) for owner in messages for f in owner.fields if f.key or f.oneof or owner.map_entry]
    uses += [(target, m.at) for service in file.services for m in service.methods for target in m.targets]
    for target, at in uses:
        if isinstance(target, Message) and target.map_entry:
            raise file.error(f"{target.name} is a map's entry, so only a repeated field can be of that type", at)
    for entry in messages:
        if entry.map_entry and (entry.messages or entry.enums or entry.extends):
            raise file.error(f"{entry.name} is a map's entry, so nothing can be declared within it", entry.at)


def _message(file: File, message: Message) -> None:
    fields, delta = message.fields, message.delta
    parsed = delta.parsed if delta else fields
    if len(message.by_number) < len(fields):
        _refuse_repeat(file, message, fields, "number")
    names = {field.name for field in parsed}
    if len(names) < len(parsed) or (delta and (names & delta.names).difference(map(_name, delta.dropped))):
        _refuse_repeat(file, message, fields, "name")
    _fields(file, parsed)
    if message.reserved or message.extensions:
        _ranges(file, message.reserved, 0, MAX_FIELD_NUMBER)
        _ranges(file, message.extensions, 1, MAX_ENUM_NUMBER)


def _fields(file: File, fields: Iterable[Field]) -> None:
    for field in fields:
        if (field.label or field.key or not 0 <= field.number <= MAX_FIELD_NUMBER) and (fault := _fault(file, field)):
            raise file.error(f"field {field.name} {fault}", field.at)


def _fault(file: File, field: Field) -> str | None:
    # No runtime takes number 0, but Confluent does, and an existing history may have it.
    if not 0 <= field.number <= MAX_FIELD_NUMBER:
        return f"has number {field.number}, but numbers run from 1 to {MAX_FIELD_NUMBER}"
    if field.key and field.key not in MAP_KEYS:
        return f"has keys of type {field.key}, but a map's keys must be integers, bool or string"
    if field.key and field.oneof:
        return "is a map, which a oneof cannot hold"
    if field.label and (field.key or field.oneof):
        return f"is {'a map' if field.key else 'in a oneof'}, so it cannot be {field.label}"
    if field.label == "required" and file.syntax == "proto3":
        return "is required, which proto3 does not allow"
    if field.label in ("required", "optional") and file.edition:
        return f"is {field.label}, but editions say that with features.field_presence"
    return None


def _enum(file: File, enum: Enum) -> None:
    if len({constant.name for constant in enum.constants}) < len(enum.constants):
        _refuse_repeat(file, enum, enum.constants, "name")
    for constant in enum.constants:
        if not -MAX_ENUM_NUMBER - 1 <= constant.number <= MAX_ENUM_NUMBER:
            raise file.error(f"the number of {constant.name} does not fit in 32 bits", constant.at)
    _ranges(file, enum.reserved, -MAX_ENUM_NUMBER - 1, MAX_ENUM_NUMBER)


def _ranges(file: File, statements: list[Ranges], floor: int, ceiling: int) -> None:
    for statement in statements:
        if statement.options and len(statement.values) > _MAX_SHARING:
            raise file.error(f"more than {_MAX_SHARING} ranges share one list of options", statement.at)
        for first, last in spans([statement]):
            if not floor <= first <= last <= ceiling:
                raise file.error(f"{first} to {last} is not a range within {floor} to {ceiling}", statement.at)


def _refuse_repeat(file: File, parent: Message | Enum, members: Iterable[Field | Constant], what: str) -> None:
    seen: dict[object, Field | Constant] = {}
    for member in members:
        first = seen.setdefault(getattr(member, what), member)
        if first is not member:
            users = f", by {first.name} and {member.name}" if what == "number" else ""
            raise file.error(f"{what} {getattr(member, what)} is used twice in {parent.name}{users}", member.at)
