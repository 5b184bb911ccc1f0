"""Writers of Avro's scalars, from their underlying values."""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from schemary.formats import numbers
from schemary.formats.avro.records.mismatch import mismatch
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.model import INTEGER_BITS, Enum, Fixed, Type
from schemary.formats.avro.syntax.printer import describe
from schemary.formats.avro.wire import FLOATS, NON_FINITE, write_long
from schemary.formats.errors import InvalidValue

Write = Callable[[bytearray, Any], None]


def scalar_writer(node: Type) -> Write:
    if isinstance(node, Enum):
        return _enum(node)
    if node.kind in INTEGER_BITS:
        return _integer(node.kind)
    if node.kind in FLOATS:
        return _floating(node.kind)
    if node.kind in ("bytes", "fixed"):
        return _binary(node.size if isinstance(node, Fixed) else None)
    return {"null": _write_null, "boolean": _write_boolean, "string": write_string}[node.kind]


def _write_null(out: bytearray, value: Any) -> None:
    if value is not None:
        raise mismatch("null", value)


def _write_boolean(out: bytearray, value: Any) -> None:
    if type(value) is not bool:
        raise mismatch("true or false", value)
    out.append(value)


def write_string(out: bytearray, value: Any) -> None:
    try:
        data = value.encode()
    except (AttributeError, UnicodeEncodeError):
        raise mismatch("valid Unicode" if isinstance(value, str) else "a string", value) from None
    if len(data) < 64:
        out.append(2 * len(data))
    else:
        write_long(out, len(data))
    out += data


def _integer(kind: str) -> Write:
    limit = 1 << INTEGER_BITS[kind] - 1

    def write(out: bytearray, value: Any) -> None:
        if type(value) is not int:
            if (whole := numbers.as_whole(value)) is None:
                raise mismatch("a whole number", value)
            value = whole
        if not -limit <= value < limit:
            raise InvalidValue(f"{quote(value)} does not fit in the {INTEGER_BITS[kind]} bits of an Avro {kind}")
        write_long(out, value)

    return write


def _floating(kind: str) -> Write:
    pack = FLOATS[kind].pack

    def write(out: bytearray, value: Any) -> None:
        if isinstance(value, str) and value in NON_FINITE.values():
            value = float(value)
        elif not isinstance(value, float | Decimal) and type(value) is not int:
            raise mismatch("a number", value)
        out += pack(numbers.as_binary(value, kind))

    return write


def rounding_writer(kind: str) -> Write:
    """A default is what every reader makes of it, even if the schema gives it more digits than its type has."""
    write, layout = _floating(kind), FLOATS[kind]

    def write_rounded(out: bytearray, value: Any) -> None:
        if isinstance(value, float) or type(value) is int:
            with suppress(OverflowError):
                value = layout.unpack(layout.pack(float(value)))[0]
        write(out, value)

    return write_rounded


def _binary(size: int | None) -> Write:
    def write(out: bytearray, value: Any) -> None:
        try:
            data = value.encode("latin-1")
        except (AttributeError, UnicodeEncodeError):
            raise mismatch("bytes, as a string of characters from U+0000 to U+00FF", value) from None
        if size is None:
            write_long(out, len(data))
        elif len(data) != size:
            raise InvalidValue(f"expected {size} bytes, got {len(data)}")
        out += data

    return write


def _enum(node: Enum) -> Write:
    symbols, expected = node.symbols, f"a symbol of {describe(node, contents=True)}"

    def write(out: bytearray, value: Any) -> None:
        if not isinstance(value, str) or value not in symbols:
            raise mismatch(expected, value)
        write_long(out, symbols[value])

    return write
