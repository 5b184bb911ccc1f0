"""Plain JSON data to Avro's binary encoding."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

from schemary.formats.avro.records.forms import form_of
from schemary.formats.avro.syntax.defaults import DefaultChecker
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.model import (
    INTEGER_BITS,
    NO_DEFAULT,
    Container,
    Enum,
    Field,
    Fixed,
    Named,
    Record,
    Type,
    Union,
    branches,
)
from schemary.formats.avro.syntax.printer import describe
from schemary.formats.avro.wire import FLOATS, NON_FINITE, write_long
from schemary.formats.errors import InvalidValue

Write = Callable[[bytearray, Any], None]

_MAX_DEFAULT_BYTES = 1 << 24

# Where several branches of a union take a value, it goes to the one that keeps it best.
_PREFERENCE = ("enum", "int", "long", "string", "double", "float", "fixed", "bytes", "record", "map")


class Encoder:
    def __init__(self) -> None:
        self._writers: dict[Type, Write] = {}
        self._choosers: dict[Union, Chooser] = {}
        self._defaults: dict[Field, bytearray] = {}

    def encode(self, node: Type, value: Any) -> bytes:
        out = bytearray()
        try:
            self.writer(node)(out, value)
        except InvalidValue as error:
            raise InvalidValue(error.reason, error.path.removeprefix(".")) from None
        except RecursionError:
            raise InvalidValue("the value is nested too deeply") from None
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

    def chooser(self, union: Union) -> "Chooser":
        if union not in self._choosers:
            self._choosers[union] = Chooser(union, self)
        return self._choosers[union]

    def _scalar(self, node: Type) -> Write:
        write, form = _scalar(node), form_of(node)
        if form is None:
            return write
        parse = form.parse
        return lambda out, value: write(out, parse(value))

    def _record(self, record: Record) -> Write:
        # Filled on first use, since records can refer to each other in circles and in very long chains.
        plan: list[tuple[str, Write]] = []

        def write(out: bytearray, value: Any) -> None:
            if not isinstance(value, dict):
                raise _mismatch(f"an object for the record {record.short_name}", value)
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
                raise _mismatch("an object" if is_map else "an array", value)
            if value:
                write_long(out, len(value))
                try:
                    for key, element in value.items() if isinstance(value, dict) else enumerate(value):
                        if is_map:
                            _write_string(out, key)
                        write_element(out, element)
                except InvalidValue as error:
                    raise InvalidValue(error.reason, f"[{quote(key)}]{error.path}") from None
            out.append(0)

        return write

    def _union(self, union: Union) -> Write:
        writers, choose = [self.writer(branch) for branch in union.branches], self.chooser(union).choose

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
        return _scalar(node)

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


class Chooser:
    """Which branch of a union a value is. It looks one level into records, so that no value is tried twice."""

    def __init__(self, union: Union, encoder: Encoder) -> None:
        self._union, self._encoder = union, encoder
        numbered = list(enumerate(union.branches))
        self._labels = {branch.short_name: index for index, branch in numbered if isinstance(branch, Named)}
        self._labels |= {branch.name: index for index, branch in numbered}
        numbered.sort(key=lambda pair: _PREFERENCE.index(pair[1].kind) if pair[1].kind in _PREFERENCE else 0)
        self._objects = [pair for pair in numbered if pair[1].kind in ("record", "map")]
        self._others = [pair for pair in numbered if pair[1].kind not in ("record", "map")]

    @property
    def evident(self) -> bool:
        """Whether every value shows its branch without a label."""
        others = [branch for branch in self._union.branches if branch.kind != "null"]
        if len(others) != 1:
            return not others
        if isinstance(others[0], Record):
            return len(others[0].fields) != 1
        return others[0].kind != "map"

    def choose(self, value: Any) -> tuple[int, Any]:
        """The branch, and the value without the label that Avro's own JSON gives it."""
        labelled = None
        if isinstance(value, dict) and len(value) == 1:
            ((label, inner),) = value.items()
            if label in self._labels:
                labelled = self._labels[label], inner
                if self._takes(self._union.branches[labelled[0]], inner, deep=False):
                    return labelled
        options = self._objects if isinstance(value, dict) else self._others
        if len(options) == 1 and not labelled:
            return options[0][0], value
        for index, branch in options:
            if self._takes(branch, value, deep=True):
                return index, value
        # Let the likeliest branch say what is wrong.
        if labelled:
            return labelled
        if isinstance(value, dict) and options:
            return max(options, key=lambda pair: len(value.keys() & getattr(pair[1], "fields", ())))[0], value
        raise _mismatch(describe(self._union), value)

    def present(self, index: int, value: Any) -> Any:
        """A value of a branch, labelled only if it would otherwise be taken for another."""
        try:
            chosen, inner = self.choose(value)
            if chosen == index and inner is value:
                return value
        except InvalidValue:
            pass
        return {self._union.branches[index].name: value}

    def _takes(self, node: Type, value: Any, *, deep: bool) -> bool:
        if isinstance(node, Container):
            return isinstance(value, list if node.kind == "array" else dict)
        if isinstance(node, Union):
            return isinstance(value, dict) or any(self._takes(one, value, deep=False) for one in branches(node))
        if isinstance(node, Record):
            if not isinstance(value, dict) or not value.keys() <= node.fields.keys():
                return False
            return all(
                not deep or self._takes(field.type, value[name], deep=False)
                if name in value
                else field.default is not NO_DEFAULT
                for name, field in node.fields.items()
            )
        if value is None or node.kind == "null":
            return value is None and node.kind == "null"
        try:
            self._encoder.writer(node)(bytearray(), value)
        except InvalidValue:
            return False
        return True


def _mismatch(expected: str, value: Any) -> InvalidValue:
    got = "an object" if isinstance(value, dict) else "an array" if isinstance(value, list) else quote(value)
    return InvalidValue(f"expected {expected}, got {got}")


def _scalar(node: Type) -> Write:
    if isinstance(node, Enum):
        return _enum(node)
    if node.kind in INTEGER_BITS:
        return _integer(node.kind)
    if node.kind in FLOATS:
        return _floating(node.kind)
    if node.kind in ("bytes", "fixed"):
        return _binary(node.size if isinstance(node, Fixed) else None)
    return {"null": _write_null, "boolean": _write_boolean, "string": _write_string}[node.kind]


def _write_null(out: bytearray, value: Any) -> None:
    if value is not None:
        raise _mismatch("null", value)


def _write_boolean(out: bytearray, value: Any) -> None:
    if type(value) is not bool:
        raise _mismatch("true or false", value)
    out.append(value)


def _write_string(out: bytearray, value: Any) -> None:
    try:
        data = value.encode()
    except (AttributeError, UnicodeEncodeError):
        raise _mismatch("valid Unicode" if isinstance(value, str) else "a string", value) from None
    if len(data) < 64:
        out.append(2 * len(data))
    else:
        write_long(out, len(data))
    out += data


def _integer(kind: str) -> Write:
    limit = 1 << INTEGER_BITS[kind] - 1

    def write(out: bytearray, value: Any) -> None:
        if type(value) is not int:
            # JSON does not tell 3 from 3.0, but a larger float may have been rounded already.
            if not (isinstance(value, float) and value.is_integer() and abs(value) < 2**53):
                raise _mismatch("a whole number", value)
            value = int(value)
        if not -limit <= value < limit:
            raise InvalidValue(f"{quote(value)} does not fit in the {INTEGER_BITS[kind]} bits of an Avro {kind}")
        write_long(out, value)

    return write


def _floating(kind: str) -> Write:
    pack = FLOATS[kind].pack

    def write(out: bytearray, value: Any) -> None:
        if not isinstance(value, float) and type(value) is not int and value not in NON_FINITE.values():
            raise _mismatch("a number", value)
        try:
            out += pack(float(value))
        except OverflowError:
            raise InvalidValue(f"{quote(value)} is too large for a {kind}") from None

    return write


def _binary(size: int | None) -> Write:
    def write(out: bytearray, value: Any) -> None:
        try:
            data = value.encode("latin-1")
        except (AttributeError, UnicodeEncodeError):
            raise _mismatch("bytes, as a string of characters from U+0000 to U+00FF", value) from None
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
            raise _mismatch(expected, value)
        write_long(out, symbols[value])

    return write
