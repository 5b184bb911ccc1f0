"""Logical types: which annotations count, and what they make of the underlying value."""

from math import log10
from typing import NamedTuple

from schemary.formats.avro.syntax.model import Fixed, Type


class Logical(NamedTuple):
    name: str
    precision: int = 0
    scale: int = 0


class Clock(NamedTuple):
    kind: str
    """The type that it annotates."""
    digits: int
    """Of a second's fraction."""
    unit: str


CLOCKS = {
    "date": Clock("int", 0, "days since 1970"),
    "time-millis": Clock("int", 3, "milliseconds since midnight"),
    "time-micros": Clock("long", 6, "microseconds since midnight"),
    **{
        f"{zone}timestamp-{suffix}": Clock("long", digits, f"{unit} since 1970")
        for zone in ("", "local-")
        for suffix, digits, unit in (
            ("millis", 3, "milliseconds"),
            ("micros", 6, "microseconds"),
            ("nanos", 9, "nanoseconds"),
        )
    },
}


def logical(node: Type) -> Logical | None:
    """The specification has readers ignore an annotation that is unknown or does not suit its type."""
    name = node.props.get("logicalType")
    if not isinstance(name, str):
        return None
    if name == "decimal":
        return _decimal(node)
    if name == "uuid":
        suits = node.kind == "string" or (isinstance(node, Fixed) and node.size == 16)
    else:
        suits = name in CLOCKS and CLOCKS[name].kind == node.kind
    return Logical(name) if suits else None


def _decimal(node: Type) -> Logical | None:
    precision, scale = node.props.get("precision"), node.props.get("scale", 0)
    if type(precision) is not int or type(scale) is not int or not 0 <= scale <= precision:
        return None
    if isinstance(node, Fixed):
        most = int(log10(2) * (8 * node.size - 1))
    else:
        most = 2**31 - 1 if node.kind == "bytes" else 0
    return Logical("decimal", precision, scale) if 0 < precision <= most else None
