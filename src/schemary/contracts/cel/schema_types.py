"""What a schema says of the CEL values of its records. A type errs on the wide side, to suit every client."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from types import NoneType
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from schemary.contracts.cel.arithmetic import scaled
from schemary.contracts.cel.messages import TIMES, UNSIGNED
from schemary.contracts.cel.times import since_epoch
from schemary.contracts.cel.values import TYPE_NAMES, Duration, Logical, Run, Timestamp, TypeValue, UInt
from schemary.contracts.errors import RuleFailed
from schemary.formats.avro.records.decimals import read_big
from schemary.formats.avro.syntax import model as avro
from schemary.formats.avro.syntax.logical import CLOCKS, logical
from schemary.formats.errors import InvalidValue
from schemary.formats.jsonschema.syntax import nodes
from schemary.formats.jsonschema.syntax.cases import Case
from schemary.formats.protobuf.records.runtime import ANY, LIST, STRUCT, VALUE, is_map, is_wrapper, value_field

EVERY_KIND = frozenset({*TYPE_NAMES, Message})

_JSON_KINDS: dict[str, tuple[type, ...]] = {
    "null": (NoneType,),
    "boolean": (bool,),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
    "integer": (int, float),
    "fraction": (float,),
}
_PROTOBUF_KINDS: dict[int, type] = {
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_BYTES: bytes,
    FieldDescriptor.TYPE_FLOAT: float,
    FieldDescriptor.TYPE_DOUBLE: float,
}


class CelType:
    """Values of certain classes, of which nothing more is known."""

    def __init__(self, kinds: Iterable[type] = EVERY_KIND) -> None:
        self.kinds = frozenset(kinds)

    def declared(self) -> Iterable[str]:
        return ()

    def field(self, name: str) -> "CelType | None":
        """None if no value has it."""
        return None if self.kinds.isdisjoint((dict, Message)) else ANYTHING

    def item(self) -> "CelType":
        """Of a list's items or a map's values."""
        return ANYTHING


ANYTHING = CelType()


class AvroType(CelType):
    def __init__(self, *types: avro.Type) -> None:
        self._types = list(dict.fromkeys(branch for each in types for branch in avro.branches(each)))
        self._records = [each for each in self._types if isinstance(each, avro.Record)]
        kinds = {avro.PYTHON_TYPES[each.kind] for each in self._types}
        for name in (meaning.name for meaning in map(logical, self._types) if meaning):
            kinds |= {Timestamp, Duration} if name in CLOCKS else {Decimal} if name == "decimal" else {str}
        super().__init__(kinds | {Decimal} if any(map(_is_big_decimal, self._types)) else kinds)

    def declared(self) -> Iterable[str]:
        return self._records[0].fields if len(self._records) == 1 else [n for r in self._records for n in r.fields]

    def field(self, name: str) -> CelType | None:
        found = [record.fields[name].type for record in self._records if name in record.fields]
        found += [each.element for each in self._types if isinstance(each, avro.Container) and each.kind == "map"]
        return AvroType(*found) if found else None

    def item(self) -> CelType:
        elements = [each.element for each in self._types if isinstance(each, avro.Container)]
        return AvroType(*elements) if elements and not self._records else ANYTHING


class JsonType(CelType):
    """The values that satisfy any of the nodes."""

    def __init__(self, *any_of: nodes.Node) -> None:
        self._cases = [case for node in any_of for case in _alternatives(Case([node]))]
        super().__init__(kind for case in self._cases for name in case.types for kind in _JSON_KINDS[name])

    @cached_property
    def _objects(self) -> list[Case]:
        return [case for case in self._cases if "object" in case.types]

    def declared(self) -> Iterable[str]:
        return self._objects[0].named if len(self._objects) == 1 else [n for c in self._objects for n in c.named]

    def field(self, name: str) -> CelType | None:
        declared = [case.declared[name] for case in self._objects if name in case.declared]
        is_open = any(name not in case.declared and not _is_closed(case) for case in self._objects)
        if not declared:
            return ANYTHING if is_open else None
        return JsonType(*declared, *([nodes.ANYTHING] if is_open else []))

    def item(self) -> CelType:
        if self._objects or any(case.prefix_length() for case in self._cases):
            return ANYTHING
        items = [case.all("items") for case in self._cases if "array" in case.types]
        return JsonType(*(each[0] for each in items)) if items and all(items) else ANYTHING


def _alternatives(case: Case) -> list[Case]:
    if not (choices := case.choices()):
        return [case]
    union, keyword = choices[0]
    return [case.plus(branch) for branch in union.rules[keyword]]


def _is_closed(case: Case) -> bool:
    return not case.all("patternProperties") and any(not rule.types for rule in case.all("additionalProperties"))


class MessageType(CelType):
    def __init__(self, descriptor: Any) -> None:
        super().__init__([Message])
        self._fields: Mapping[str, Any] = descriptor.fields_by_name

    def declared(self) -> Iterable[str]:
        return self._fields

    def field(self, name: str) -> CelType | None:
        if (field := self._fields.get(name)) is None:
            return None
        return _Repeated(field) if field.is_repeated else _single(field)


class _Repeated(CelType):
    def __init__(self, field: Any) -> None:
        super().__init__([dict if is_map(field) else list])
        self._field = value_field(field)

    def field(self, name: str) -> CelType | None:
        return self.item() if dict in self.kinds else None

    def item(self) -> CelType:
        return _single(self._field)


def _single(field: Any) -> CelType:
    if not (message := field.message_type):
        return CelType([UInt, int] if field.cpp_type in UNSIGNED else [_PROTOBUF_KINDS.get(field.type, int)])
    if is_wrapper(message):
        return CelType([*_single(message.fields[0]).kinds, NoneType])
    if message.full_name in TIMES:
        return CelType([TIMES[message.full_name]])
    return ANYTHING if message.full_name in (ANY, STRUCT, LIST, VALUE) else MessageType(message)


def protobuf_constant(pool: Any, name: str) -> int | TypeValue | None:
    """What a full name stands for: an enum's constant, or a message's type."""
    enum, _, constant = name.rpartition(".")
    with suppress(KeyError):
        return int(pool.FindEnumTypeByName(enum).values_by_name[constant].number)
    with suppress(KeyError):
        return TypeValue(pool.FindMessageTypeByName(name).full_name)
    return None


def has_meanings(node: avro.Type) -> bool:
    return any(logical(each) or _is_big_decimal(each) for each in avro.reachable(node))


def _is_big_decimal(node: avro.Type) -> bool:
    return node.kind == "bytes" and node.props.get("logicalType") == "big-decimal"


def _big_decimal(data: bytes) -> Decimal:
    unscaled, scale = read_big(data)
    return scaled(unscaled.to_bytes(unscaled.bit_length() // 8 + 1, signed=True), scale)


def with_meanings(run: Run, node: avro.Type, value: Any) -> Any:
    """An Avro value, with each timestamp, date and decimal in it made a `Logical`."""
    run.spend(5)
    kind = type(value)
    fitting = [branch for branch in avro.branches(node) if avro.PYTHON_TYPES[branch.kind] is kind]
    for branch in fitting:
        if isinstance(branch, avro.Record):
            if fields := branch.fields if value.keys() <= branch.fields.keys() else None:
                return {name: with_meanings(run, fields[name].type, item) for name, item in value.items()}
        elif isinstance(branch, avro.Container):
            if kind is list:
                return [with_meanings(run, branch.element, item) for item in value]
            return {key: with_meanings(run, branch.element, item) for key, item in value.items()}
        elif len(fitting) == 1 and _is_big_decimal(branch):
            with suppress(RuleFailed, ArithmeticError, InvalidValue):
                return Logical(value, _big_decimal(value))
        elif len(fitting) == 1 and (meaning := logical(branch)):
            with suppress(RuleFailed, ArithmeticError):
                if meaning.name == "decimal":
                    return Logical(value, scaled(value, meaning.scale))
                if meaning.name == "date":
                    return Logical(value, since_epoch(value * 86_400, 0))
                if "timestamp" in meaning.name:
                    return Logical(value, since_epoch(value, CLOCKS[meaning.name].digits))
    return value
