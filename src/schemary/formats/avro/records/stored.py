"""Between decoded JSON and values as they are stored: bytes as bytes, unions bare, logical types unconverted."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any

from schemary.formats.avro import wire
from schemary.formats.avro.records.encoder import Encoder
from schemary.formats.avro.records.forms import form_of
from schemary.formats.avro.syntax.model import Container, Enum, Record, Type, Union
from schemary.formats.errors import InvalidValue

_BINARY = ("bytes", "fixed")


class Converter:
    def __init__(self) -> None:
        self._unions, self._form = Encoder().unions, cache(form_of)

    def stored(self, node: Type, value: Any, names: Collection[str] | None = None) -> Any:
        """`value` is as the codec decodes it. Of a record, `names` picks some fields."""
        try:
            if names is not None and isinstance(node, Record):
                return {name: self._stored(node.fields[name].type, value[name]) for name in names if name in value}
            return self._stored(node, value)
        finally:
            self._unions.forget()

    def plain(self, node: Type, value: Any) -> Any:
        """For the codec to encode. What is JSON already stays so, and what does not fit is left for it to refuse.

        As in schema resolution, unknown fields are dropped, and aliases, enums' defaults and promotions are followed.
        """
        try:
            return self._plain(node, value)
        finally:
            self._unions.forget()

    def _stored(self, node: Type, value: Any) -> Any:
        if value is None:
            return None
        if isinstance(node, Union):
            index, inner = self._unions.chooser(node).choose(value)
            return self._stored(node.branches[index], inner)
        if isinstance(node, Record):
            return {name: self._stored(field.type, value[name]) for name, field in node.fields.items()}
        if isinstance(node, Container):
            if isinstance(value, dict):
                return {key: self._stored(node.element, item) for key, item in value.items()}
            return [self._stored(node.element, item) for item in value]
        if node.props and (form := self._form(node)):
            value = form.parse(value)
        if layout := wire.FLOATS.get(node.kind):
            return layout.unpack(layout.pack(float(value)))[0]
        return value.encode("latin-1") if node.kind in _BINARY else value

    def _plain(self, node: Type, value: Any) -> Any:
        if isinstance(node, Union):
            return self._branch(node, value)
        if isinstance(node, Record) and isinstance(value, dict):
            found = {}
            for name, field in node.fields.items():
                if (key := next((key for key in (name, *field.aliases) if key in value), None)) is not None:
                    found[name] = self._plain(field.type, value[key])
            return found
        if isinstance(node, Container) and isinstance(value, dict):
            return {key: self._plain(node.element, item) for key, item in value.items()}
        if isinstance(node, Container) and isinstance(value, list):
            return [self._plain(node.element, item) for item in value]
        if isinstance(node, Enum) and isinstance(value, str):
            return value if value in node.symbols else node.default or value
        return self._scalar(node, value)

    def _scalar(self, node: Type, value: Any) -> Any:
        if isinstance(value, bytes):
            if node.kind == "string":
                return value.decode(errors="replace")
            form = self._form(node) if node.props else None
            return form.show(value.decode("latin-1")) if form else value.decode("latin-1")
        if node.kind in wire.FLOATS and type(value) in (int, float):
            with suppress(OverflowError):
                return (wire.plain_float if node.kind == "float" else wire.plain_double)(float(value))
        if isinstance(value, datetime):
            is_local = str(node.props.get("logicalType")).startswith("local-")
            return (value.replace(tzinfo=None) if is_local else value).isoformat()
        return format(value, "f") if isinstance(value, Decimal) and node.kind in _BINARY else value

    def _branch(self, union: Union, value: Any) -> Any:
        """The branch that the value names, or else the first that holds it unchanged, or else the first that can."""
        chooser = self._unions.chooser(union)

        def distance(reading: tuple[int, Any]) -> tuple[bool, int]:
            branch, inner = union.branches[reading[0]], reading[1]
            if isinstance(branch, Record) and isinstance(inner, dict):
                return inner is value, len(inner.keys() ^ branch.fields.keys())
            changed = isinstance(inner, bytes) != (branch.kind in _BINARY)
            changed |= type(inner) is int and branch.kind in wire.FLOATS
            changed |= isinstance(branch, Enum) and not (isinstance(inner, str) and inner in branch.symbols)
            return inner is value, changed + (branch.kind == "float")

        for index, inner in sorted(chooser.readings(value), key=distance):
            with suppress(InvalidValue):
                shown = self._plain(union.branches[index], inner)
                if self._unions.fits(union.branches[index], shown):
                    return chooser.present(index, shown)
        return value
