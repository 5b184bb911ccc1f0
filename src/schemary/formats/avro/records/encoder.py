"""Plain JSON data to Avro's binary encoding."""

from functools import cached_property
from typing import Any, Self

from schemary.formats.avro.records.forms import form_of
from schemary.formats.avro.records.mismatch import mismatch
from schemary.formats.avro.records.scalars import Write, rounding_writer, scalar_writer, write_string
from schemary.formats.avro.records.unions import Unions
from schemary.formats.avro.syntax.defaults import DefaultChecker
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.model import (
    NO_DEFAULT,
    Container,
    Field,
    Record,
    Type,
    Union,
)
from schemary.formats.avro.syntax.printer import describe
from schemary.formats.avro.wire import FLOATS, write_long
from schemary.formats.errors import InvalidValue

_MAX_DEFAULT_BYTES = 1 << 24


class Encoder:
    def __init__(self) -> None:
        self._writers: dict[Type, Write] = {}
        self.unions = Unions(self.writer)
        self._defaults: dict[Field, bytearray] = {}

    def encode(self, node: Type, value: Any) -> bytes:
        out = bytearray()
        try:
            self.writer(node)(out, value)
        except InvalidValue as error:
            raise InvalidValue(error.reason, error.path.removeprefix(".")) from None
        except RecursionError:
            raise InvalidValue("the value is nested too deeply") from None
        finally:
            self.unions.forget()
        return bytes(out)

    def writer(self, node: Type) -> Write:
        if node not in self._writers:
            if isinstance(node, Record):
                self._writers[node] = self._record(node)
            elif isinstance(node, Container):
                self._writers[node] = self._container(node)
            else:
                self._writers[node] = self._union(node) if isinstance(node, Union) else self._scalar(node)
        return self._writers[node]

    def _scalar(self, node: Type) -> Write:
        write, form = scalar_writer(node), form_of(node)
        if form is None:
            return write
        parse = form.parse
        return lambda out, value: write(out, parse(value))

    def _record(self, record: Record) -> Write:
        # Filled on first use, since records can refer to each other in circles and in very long chains.
        plan: list[tuple[str, Write]] = []

        def write(out: bytearray, value: Any) -> None:
            if not isinstance(value, dict):
                raise mismatch(f"an object for the record {record.short_name}", value)
            if not plan:
                plan[:] = [(name, self.writer(field.type)) for name, field in record.fields.items()]
            if not value.keys() <= record.fields.keys():
                self._unknown(record, value)
            try:
                for name, write_field in plan:
                    if name in value:
                        write_field(out, value[name])
                    else:
                        out += self._default(record.fields[name])
            except InvalidValue as error:
                raise InvalidValue(error.reason, f".{name}{error.path}") from None

        return write

    def _unknown(self, record: Record, value: dict[Any, Any]) -> None:
        from difflib import get_close_matches

        name = str(next(key for key in value if key not in record.fields))[:100]
        close = get_close_matches(name, [*record.fields][:500], 1)
        advice = f"; did you mean {quote(close[0])}?" if close else ""
        raise InvalidValue(f"the record {record.short_name} has no such field{advice}", f".{name}")

    def _default(self, field: Field) -> bytearray:
        if field.default is NO_DEFAULT:
            raise InvalidValue("the field is missing, and has no default")
        if field not in self._defaults:
            out = bytearray()
            self._for_defaults.writer(field.type)(out, field.default)
            if len(out) > _MAX_DEFAULT_BYTES:
                raise InvalidValue("the field is missing, and its default is too large to write")
            self._defaults[field] = out
        return self._defaults[field]

    @cached_property
    def _for_defaults(self) -> "Encoder":
        return _DefaultEncoder()

    def _container(self, node: Container) -> Write:
        write_element, is_map = self.writer(node.element), node.kind == "map"

        def write(out: bytearray, value: Any) -> None:
            if not isinstance(value, dict if is_map else list):
                raise mismatch("an object" if is_map else "an array", value)
            if value:
                write_long(out, len(value))
                try:
                    for key, element in value.items() if isinstance(value, dict) else enumerate(value):
                        if is_map:
                            write_string(out, key)
                        write_element(out, element)
                except InvalidValue as error:
                    raise InvalidValue(error.reason, f"[{quote(key)}]{error.path}") from None
            out.append(0)

        return write

    def _union(self, union: Union) -> Write:
        writers, choose = [self.writer(branch) for branch in union.branches], self.unions.chooser(union).choose

        def write(out: bytearray, value: Any) -> None:
            index, value = choose(value)
            write_long(out, index)
            writers[index](out, value)

        kinds = [branch.kind for branch in union.branches]
        if len(kinds) != 2 or "null" not in kinds:
            return write
        null = kinds.index("null")
        absent, present, write_present = 2 * null, 2 - 2 * null, writers[1 - null]

        def write_optional(out: bytearray, value: Any) -> None:
            if value is None:
                out.append(absent)
            elif isinstance(value, dict) and len(value) == 1:
                write(out, value)
            else:
                out.append(present)
                write_present(out, value)

        return write_optional


class _DefaultEncoder(Encoder):
    """A default is never in a natural form, never names its branch, and may have keys that mean nothing."""

    @cached_property
    def _for_defaults(self) -> Self:
        return self

    def _scalar(self, node: Type) -> Write:
        if node.kind in FLOATS:
            return rounding_writer(node.kind)
        write, form = scalar_writer(node), form_of(node)
        if form is None or form.check is None:
            return write
        check, is_binary = form.check, node.kind in ("bytes", "fixed")

        def write_checked(out: bytearray, value: Any) -> None:
            write(out, value)
            try:
                check(value.encode("latin-1") if is_binary else value)
            except InvalidValue as error:
                raise InvalidValue(f"the field is missing, and its default will not do: {error.reason}") from None

        return write_checked

    def _unknown(self, record: Record, value: dict[Any, Any]) -> None:
        pass

    def _union(self, union: Union) -> Write:
        def write(out: bytearray, value: Any) -> None:
            checker = DefaultChecker()
            for index, branch in enumerate(union.branches):
                if checker.fits(branch, value):
                    write_long(out, index)
                    return self.writer(branch)(out, value)
            raise InvalidValue(f"the field is missing, and its default is not a valid {describe(union)}")

        return write
