"""Strict readers of Avro's binary encoding, generated as Python for each type when it is first met.

One generator serves decoding, validating, which is decoding without building the value, and picking, which builds only
some fields. Only numbers and names made here reach the source: field names and the like are passed to it as constants.

In the generated code `b` is the data, `n` its length, `p` the position, `d` the depth, and `s` a list that
holds how many more values may take up no bytes, and then the records that were picked.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from schemary.formats.avro import wire
from schemary.formats.avro.records.encoder import Encoder
from schemary.formats.avro.records.forms import UUID_PATTERN, Form, form_of
from schemary.formats.avro.syntax.model import INTEGER_BITS, Container, Enum, Fixed, Record, Type, Union
from schemary.formats.errors import InvalidValue

MAX_DEPTH = 250
"""Records, arrays and maps within each other, in one value."""

MAX_EMPTY_VALUES = 100_000
"""Five bytes can claim a billion nulls."""

_INLINE_BRANCHES = 8
_FREE_HOLLOW_FIELDS = 8
_TOO_DEEP = f"the value is nested more than {MAX_DEPTH} deep"
_REASONS = {IndexError: "the data ends too early", UnicodeDecodeError: "the string is not UTF-8"}

Function = Callable[..., Any]


class Picking(NamedTuple):
    """Values are then built as stored: bytes as bytes, unions bare, and logical types as what they annotate."""

    fields: Mapping[Record, Collection[str]]
    """Every record of these types is picked, with at least these fields."""
    excused: Mapping[Type, Callable[[Any], bool]]
    """Tells the values that need not be of the type's logical type."""


class Decoder:
    def __init__(
        self, root: Type, encoder: Encoder, *, build: bool, numeric_times: bool = False, picking: Picking | None = None
    ) -> None:
        self.encoder, self._build, self.numeric_times, self.picking = encoder, build, numeric_times, picking
        self._scope: dict[str, Any] = {**_HELPERS, "__builtins__": {"range": range, "IndexError": IndexError}}
        self._fields: dict[str, list[str]] = {}
        """For each function, the field that each of its lines reads."""
        self._root = self.function(root, build=build)

    def read(self, data: bytes, picked: list[Any] | None = None) -> Any:
        """`picked` gets each picked record's type and fields, those within it first."""
        if type(data) is not bytes:
            data = bytes(data)
        value, size, state = None, len(data), [MAX_EMPTY_VALUES]
        try:
            end = self._scope[self._root](data, size, 0, 0, state)
        except (InvalidValue, IndexError, UnicodeDecodeError, RecursionError) as error:
            reason = error.reason if isinstance(error, InvalidValue) else _REASONS.get(type(error), _TOO_DEEP)
            raise InvalidValue(reason, self._path(error)) from None
        finally:
            if self._build:
                self.encoder.unions.forget()
        if self._build:
            value, end = end
        if end != size:
            raise InvalidValue(f"the value ends after {end} bytes, but there are {size}")
        if picked is not None:
            picked += state[1:]
        return value

    def constant(self, value: object) -> str:
        name = f"c{id(value)}"
        self._scope[name] = value
        return name

    def function(self, node: Type, *, build: bool) -> str:
        """The name of the function that reads `node`."""
        name = f"f{id(node)}_{build:d}"
        self._scope.setdefault(name, partial(self._compile, name, node, build))
        return name

    def dispatch(self, union: Union, *, build: bool) -> str:
        """The name of a function that takes a branch's index, and gives the function that reads it."""
        names = [self.function(branch, build=build) for branch in union.branches]
        return self.constant(lambda index: self._scope[names[index]])

    def _compile(self, name: str, node: Type, build: bool, *arguments: Any) -> Any:
        body = _Body(self, name, node, build=build)
        self._fields[name] = body.fields
        exec(compile("\n".join(body.lines), "<avro>", "exec"), self._scope)
        return self._scope[name](*arguments)

    def _path(self, error: Exception) -> str:
        """Read from the traceback, so that valid data pays nothing for it."""
        path, step = "", error.__traceback__
        while step:
            frame = step.tb_frame
            if frame.f_globals is self._scope:
                path += self._fields[frame.f_code.co_name][step.tb_lineno - 1]
            step = step.tb_next
        path = path.removeprefix(".")
        return path if len(path) <= 200 else f"{path[:100]}...{path[-100:]}"


class _Body:
    """The source of one function."""

    def __init__(self, decoder: Decoder, name: str, node: Type, *, build: bool) -> None:
        self._decoder, self._build, self._constant = decoder, build, decoder.constant
        self._picking = decoder.picking
        self._as_text = "" if decoder.picking else ".decode('latin-1')"
        self.lines, self.fields = [f"def {name}(b, n, p, d, s):"], [""]
        self._indent, self._field = " ", ""
        if isinstance(node, Record | Container):
            self._emit(f"if d >= {MAX_DEPTH}: too_deep()", "d += 1")
        if isinstance(node, Record):
            self._record(node)
        elif isinstance(node, Container):
            self._container(node)
        else:
            self._value(node, "r")
        self._emit("return r, p" if self._build else "return p")

    def _emit(self, *lines: str) -> None:
        self.lines += [self._indent + line for line in lines]
        self.fields += [self._field] * len(lines)

    def _keep(self, line: str) -> None:
        if self._build:
            self._emit(line)

    @contextmanager
    def _block(self, opening: str) -> Iterator[None]:
        self._emit(opening)
        self._indent += " "
        yield
        self._indent = self._indent[1:]

    def _record(self, record: Record) -> None:
        types = [field.type for field in record.fields.values()]
        hollow = sum(map(_is_hollow, types))
        may_be_empty = hollow + sum(isinstance(node, Record) for node in types) == len(types)
        if hollow > _FREE_HOLLOW_FIELDS:
            self._emit(f"spend(s, {hollow})")
        if may_be_empty:
            self._emit("start = p")
        whole, picked = self._build, self._picking.fields.get(record) if self._picking else None
        if whole or picked is not None:
            self._emit("r = {}")
        for name, field in record.fields.items():
            self._field, self._build = f".{name}", whole or name in (picked or ())
            self._value(field.type, "v")
            self._keep(f"r[{self._constant(name)}] = v")
        self._field, self._build = "", whole
        if picked is not None:
            self._emit(f"s.append(({self._constant(record)}, r))")
        if may_be_empty:
            self._emit("if p == start: spend(s, 1)")

    def _container(self, node: Container) -> None:
        element = node.element
        self._keep("r = []" if node.kind == "array" else "r = {}")
        with self._block("while True:"):
            self._emit("count = b[p]", "if not count: p += 1; break", "end = -1")
            self._emit("if count & 129: count, p, end = block(b, p)", "else: count >>= 1; p += 1")
            self._emit("if not count: break")
            if node.kind == "array" and _is_hollow(element):
                self._emit("spend(s, count)")
            self._field = node.marker
            with self._block("for _ in range(count):"):
                if node.kind == "map":
                    self._sized("key", ".decode()")
                self._value(element, "v")
                self._keep("r.append(v)" if node.kind == "array" else "r[key] = v")
            self._field = ""
            self._emit("if 0 <= end != p: bad_block()")

    def _value(self, node: Type, target: str) -> None:
        form = form_of(node) if node.props else None
        checked = bool(form and form.check)
        if isinstance(node, Record | Container):
            self._call(self._decoder.function(node, build=self._build), target)
        elif isinstance(node, Union):
            self._union(node, target)
        elif isinstance(node, Enum):
            self._index(len(node.symbols), "symbol")
            self._keep(f"{target} = {self._constant(tuple(node.symbols))}[k]")
        elif isinstance(node, Fixed):
            self._emit(f"p += {node.size:d}", "if p > n: raise IndexError")
            self._keep(f"{target} = b[p - {node.size:d}:p]{self._as_text}")
        elif node.kind == "string":
            self._sized(target, ".decode()" if self._build or not checked else None)
        elif node.kind == "bytes":
            self._sized(target, self._as_text if self._build else None)
        elif node.kind in INTEGER_BITS:
            self._integer(INTEGER_BITS[node.kind], target, build=self._build or checked)
        elif node.kind in wire.FLOATS:
            layout, plain = wire.FLOATS[node.kind], wire.plain_float if node.kind == "float" else wire.plain_double
            self._emit(f"p += {layout.size}", "if p > n: raise IndexError")
            number = f"{self._constant(layout.unpack_from)}(b, p - {layout.size})[0]"
            self._keep(f"{target} = {number}" if self._picking else f"{target} = {self._constant(plain)}({number})")
        elif node.kind == "boolean":
            self._emit("k = b[p]; p += 1", "if k > 1: bad_boolean(k)")
            self._keep(f"{target} = k == 1")
        else:
            self._emit(f"{target} = None")
        if form and checked:
            self._check(node, form, target)
        as_stored = self._picking or (self._decoder.numeric_times and node.kind in INTEGER_BITS)
        if self._build and form and not as_stored:
            self._emit(f"{target} = {self._constant(form.show)}({target})")

    def _check(self, node: Type, form: Form, target: str) -> None:
        """Of the logical type. Usual values pass without a call to Python code."""
        strict, excused = form.check, self._picking.excused.get(node) if self._picking else None
        check = self._constant((lambda value: excused(value) or strict(value)) if excused and strict else strict)
        if node.kind in INTEGER_BITS:
            self._emit(f"{check}({target})")
        elif node.kind == "string":
            self._emit(f"if not is_uuid(b, q, p): {check}(b[q:p].decode())")
        elif not isinstance(node, Fixed):
            self._emit(f"if not 0 < p - q <= {form.harmless:d}: {check}(b[q:p])")
        elif node.size > form.harmless:
            self._emit(f"{check}(b[p - {node.size:d}:p])")

    def _call(self, function: str, target: str) -> None:
        self._emit(f"{f'{target}, p' if self._build else 'p'} = {function}(b, n, p, d, s)")

    def _sized(self, target: str, suffix: str | None) -> None:
        self._emit("k = b[p]; q = p + 1; p = q + (k >> 1)", "if k & 129 or p > n: q, p = read_length(b, q - 1)")
        if suffix is not None:
            self._emit(f"{target} = b[q:p]{suffix}")

    def _integer(self, bits: int, target: str, *, build: bool) -> None:
        if build:
            self._emit("k = b[p]", f"if k > 127: {target}, p = read_long(b, p, {bits})")
            self._emit(f"else: {target} = (k >> 1) ^ -(k & 1); p += 1")
        else:
            # Only a number of the greatest length can be out of range.
            self._emit(
                "q = p", "while b[p] > 127: p += 1", "p += 1", f"if p - q > {bits // 7}: read_long(b, q, {bits})"
            )

    def _index(self, count: int, role: str) -> None:
        self._emit("k = b[p]", "if k & 129: k, p = read_long(b, p, 32)", "else: k >>= 1; p += 1")
        self._emit(f"if not 0 <= k < {count}: bad_index(k, {count}, {self._constant(role)})")

    def _union(self, union: Union, target: str) -> None:
        self._index(len(union.branches), "branch")
        chooser = self._decoder.encoder.unions.chooser(union)
        labelled = self._build and not self._picking and not chooser.evident
        if labelled:
            self._emit("branch = k")
        if not 0 < len(union.branches) <= _INLINE_BRANCHES:
            self._call(f"{self._decoder.dispatch(union, build=self._build)}(k)", target)
        else:
            for index, branch in enumerate(union.branches):
                last = index == len(union.branches) - 1
                with self._block("else:" if index and last else f"{'elif' if index else 'if'} k == {index}:"):
                    self._value(branch, target)
        if labelled:
            self._emit(f"{target} = {self._constant(chooser.present)}(branch, {target})")


def _is_hollow(node: Type) -> bool:
    """Whether it is a scalar that takes up no bytes."""
    return node.kind == "null" or (isinstance(node, Fixed) and not node.size)


def _block(data: bytes, position: int) -> tuple[int, int, int]:
    """A block's count, its start, and its end if it states one."""
    count, position = wire.read_long(data, position)
    if count >= 0:
        return count, position, -1
    return -count, *wire.read_length(data, position)


def _spend(budget: list[int], count: int) -> None:
    budget[0] -= count
    if budget[0] < 0:
        raise InvalidValue(f"more than {MAX_EMPTY_VALUES:,} values take up no bytes")


def _refusal(reason: str) -> Function:
    def refuse(*details: object) -> None:
        raise InvalidValue(reason.format(*details))

    return refuse


_HELPERS: dict[str, Function] = {
    "read_long": wire.read_long,
    "read_length": wire.read_length,
    "is_uuid": re.compile(UUID_PATTERN.encode()).fullmatch,
    "block": _block,
    "spend": _spend,
    "too_deep": _refusal(_TOO_DEEP),
    "bad_block": _refusal("a block's size does not match its contents"),
    "bad_boolean": _refusal("a boolean is 0 or 1, not {}"),
    "bad_index": _refusal("there is no {2} at index {0}; the schema has {1}"),
}
