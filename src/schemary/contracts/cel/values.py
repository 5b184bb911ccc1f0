"""CEL's values, and the budget that an evaluation spends on them.

A value is None, a bool, an int, a float, a str, bytes, a list, a dict, a Decimal, a Protobuf message, or one of the
classes here. Functions are chosen by exact class.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any, NamedTuple

from google.protobuf.message import Message

from schemary.contracts.errors import RuleFailed, RuleTooCostly

CHARACTERS_PER_STEP = 8
NANOS = 10**9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class UInt(int):
    __slots__ = ()


@dataclass(frozen=True, order=True, slots=True)
class Duration:
    nanos: int

    def __post_init__(self) -> None:
        if abs(self.nanos) > 315_576_000_000 * NANOS:
            raise RuleFailed("a duration is out of range")


@dataclass(frozen=True, order=True, slots=True)
class Timestamp:
    nanos: int

    def __post_init__(self) -> None:
        if not -62_135_596_800 * NANOS <= self.nanos < 253_402_300_800 * NANOS:
            raise RuleFailed("a timestamp is out of range")

    @property
    def moment(self) -> datetime:
        return _EPOCH + timedelta(microseconds=self.nanos // 1000)


class TypeValue(NamedTuple):
    name: str


class Logical(NamedTuple):
    """A value of an Avro logical type. Some clients show rules what is stored, and others what it means."""

    stored: int | bytes
    meaning: Timestamp | Decimal


NUMBERS = (int, UInt, float, Decimal)
TYPE_NAMES: dict[type, str] = {
    NoneType: "null_type",
    bool: "bool",
    int: "int",
    UInt: "uint",
    float: "double",
    str: "string",
    bytes: "bytes",
    list: "list",
    dict: "map",
    Timestamp: "google.protobuf.Timestamp",
    Duration: "google.protobuf.Duration",
    Decimal: "decimal",
    TypeValue: "type",
}


class Run:
    """One rule at work on one record: its variables, the steps that it has left, and the patterns that it has built."""

    __slots__ = ("patterns", "steps", "variables")

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.variables: dict[str, Any] = {}
        self.patterns: dict[tuple[str, bool], Any] = {}

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise RuleTooCostly("it takes more steps than a record of this size is allowed")


def type_name(value: Any) -> str:
    if type(value) is Logical:
        value = value.stored
    return str(value.DESCRIPTOR.full_name) if isinstance(value, Message) else TYPE_NAMES.get(type(value), "unknown")


def equal(run: Run, one: Any, other: Any) -> bool:
    """Numbers are equal across their types. Values of any other two types never are."""
    kind = type(one)
    if kind is not type(other):
        if kind is Logical:
            return any(equal(run, each, other) for each in one)
        if type(other) is Logical:
            return equal(run, other, one)
        return kind in NUMBERS and type(other) in NUMBERS and bool(one == other)
    if kind is str or kind is bytes:
        if len(one) > 64:
            run.spend(len(one) // 64)
    elif kind is list:
        run.spend(2 * len(one))
        return len(one) == len(other) and all(equal(run, *pair) for pair in zip(one, other, strict=True))
    elif kind is dict:
        run.spend(2 * len(one))
        return one.keys() == other.keys() and all(equal(run, item, other[key]) for key, item in one.items())
    elif kind is Logical:
        return bool(one.meaning == other.meaning)
    elif kind not in TYPE_NAMES and isinstance(one, Message):
        run.spend(one.ByteSize() // CHARACTERS_PER_STEP)
    return bool(one == other)


def plain(run: Run, value: Any) -> Any:
    """A result, in Python's own types. Its parts can be shared many times over, so each use is paid for."""
    kind = type(value)
    run.spend(1 + len(value) // CHARACTERS_PER_STEP if kind is str or kind is bytes else 1)
    if kind is list:
        return [plain(run, item) for item in value]
    if kind is dict:
        return {plain(run, key): plain(run, item) for key, item in value.items()}
    if kind is Logical:
        return value.stored
    if kind is Timestamp:
        return value.moment
    if kind is Duration:
        return timedelta(microseconds=value.nanos // 1000)
    if kind is TypeValue:
        raise RuleFailed("a type cannot be part of a record")
    return int(value) if kind is UInt else value
