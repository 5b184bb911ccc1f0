"""JSON to types, accepting what Java Avro 1.12 accepts with its strict name and default checks."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeGuard

import msgspec

from schemary.formats import effort
from schemary.formats.avro.syntax.defaults import DefaultChecker
from schemary.formats.avro.syntax.document import Document, quote
from schemary.formats.avro.syntax.model import (
    NO_DEFAULT,
    NO_PROPS,
    NULL,
    PRIMITIVES,
    Container,
    Enum,
    Field,
    Fixed,
    Named,
    Record,
    Type,
    Union,
)
from schemary.formats.avro.syntax.printer import describe, outline
from schemary.formats.avro.wire import NON_FINITE
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.text.jsontext import Digits
from schemary.runtime.cache import IDLE_SECONDS, SizedCache

MAX_NAMESPACE_LENGTH = 1000
"""Each name and alias within a namespace holds a copy of it."""

_RESERVED = frozenset(("doc", "fields", "items", "name", "namespace", "size", "symbols", "values", "type", "aliases"))
_ENUM_RESERVED = _RESERVED | {"default"}
_FIELD_RESERVED = frozenset(("default", "doc", "name", "order", "type", "aliases"))
_ORDERS = ("ascending", "descending", "ignore")
_MAX_FIXED_SIZE = 2**31 - 9
_FEW_BRANCHES = 2
"""A union with no more is reused whole or not at all."""
_NAME_RULE = "must start with a letter or _, and hold only ASCII letters, digits and _"
_JAVA_DOUBLE = r"([+-]?(?:NaN|Infinity))|([+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)[dDfF]?"

# A type with no name in it, such as ["null", "string"], means the same wherever it stands. So all schemas share one
# node for it, which is built once, printed once, and seen at a glance to be compatible with itself.
_shared: SizedCache[Hashable, Type] = SizedCache(4_000_000, seconds=IDLE_SECONDS)
_NODE_BYTES = 300
_OPTIONAL = {kind: Union("union", "union", NO_PROPS, (NULL, node)) for kind, node in PRIMITIVES.items() if node != NULL}
spelling = msgspec.json.Encoder(enc_hook=float).encode


class Reading(NamedTuple):
    """How a record's fields or a union's branches were read, for a parser that meets the same ones again."""

    rows: list[Any]
    members: Mapping[str, Field | Type]
    namespace: str
    depth: int
    marks: list[tuple[int, int, int, int]]
    """A number of rows read, with the lengths of `defined`, `used` and `field_aliases` from then on."""


class Parser:
    def __init__(self, document: Document, *, validate: bool) -> None:
        self.names: dict[str, Named] = {}
        """Every named type, those of references included."""
        self.defined: list[tuple[str, Named]] = []
        self.used: list[tuple[str, Type]] = []
        """Each full name that was looked up, with what it gave."""
        self.undefined: dict[str, tuple[str, object]] = {}
        """Names used before any definition, each as it was written and with the object that holds it."""
        self.repeated: list[Named] = []
        """The definitions of names that already had one."""
        self.field_aliases: list[str] = []
        self.readings: list[Reading] = []
        self.default_steps = 0
        self.document, self._validate = document, validate
        self._records: list[Record] = []
        self._defaulted: list[Field] = []
        self._unshared = 0
        """Counts the types read that cannot be shared. Nor can any type that holds one."""

    def include(self, names: Mapping[str, Named]) -> None:
        if self.names.keys().isdisjoint(names.keys()):
            self.names |= names
        else:
            self.repeated += [node for name, node in names.items() if self.names.setdefault(name, node) is not node]

    def read(self) -> Type:
        """The root, in which names that were not yet defined are placeholders."""
        return self._type(self.document.data, "", 0, self.document.data)

    def finish(self, root: Type) -> Type:
        if self.undefined:
            for record in self._records:
                for field in record.fields.values():
                    field.type = self._link(field.type)
            root = self._link(root)
        if self._validate:
            for node in self.repeated:
                if outline(node) != outline(self.names[node.name]):
                    raise self._fault(node.source, f"{node.name} is defined twice, in different ways")
            if self._defaulted:
                self._check_defaults()
        return self.names[root.name] if isinstance(root, Named) else root

    def _type(self, data: Any, namespace: str, depth: int, holder: object) -> Type:
        if type(data) is str:
            return PRIMITIVES.get(data) or self._find(data, namespace, holder)
        if type(data) is list:
            return self._union(data, namespace, depth)
        if type(data) is not dict:
            raise self._fault(holder, f"a type is a name, an object or a list, not {quote(data)}")
        kind = data.get("type")
        if type(kind) is not str:
            raise self._fault(data, 'a type needs a "type" that is a string, such as "record"')
        if kind in PRIMITIVES:
            key = spelling(data)
            return _shared.get(key) or _shared.put(key, _primitive(kind, data), _NODE_BYTES + 4 * len(key))
        if depth >= MAX_NESTING:
            raise InvalidSchema(f"the schema is nested too deeply; the limit is {MAX_NESTING} levels")
        if kind in ("record", "error"):
            return self._record(data, namespace, depth + 1)
        if kind in ("array", "map"):
            return self._container(kind, data, namespace, depth + 1)
        if kind == "enum":
            return self._enum(data, namespace)
        if kind == "fixed":
            return self._fixed(data, namespace)
        return self._find(kind, namespace, data)

    def _find(self, name: str, namespace: str, holder: object) -> Type:
        full = f"{namespace}.{name}" if namespace and "." not in name else name
        node: Type | None = self.names.get(full) or self.names.get(name)
        if node is None:
            self.undefined.setdefault(full, (name, holder))
            node = Type("undefined", full, NO_PROPS)
        self.used.append((full, node))
        self._unshared += 1
        return node

    def _link(self, node: Type) -> Type:
        if node.kind == "undefined":
            if node.name in self.names:
                return self.names[node.name]
            from difflib import get_close_matches

            written, holder = self.undefined[node.name]
            close = get_close_matches(node.name[:200], effort.checked([*self.names][:500]), 1, 0.8)
            close += get_close_matches(written[:200].lower(), PRIMITIVES, 1)
            advice = f"did you mean {quote(close[0])}?" if close else "define it here, or add a reference to it"
            raise self._fault(holder, f"unknown type {quote(written, 200)}; {advice}")
        if isinstance(node, Container):
            node.element = self._link(node.element)
        elif isinstance(node, Union):
            node.branches = tuple(map(self._link, node.branches))
        return node

    def _container(self, kind: str, data: dict[str, Any], namespace: str, depth: int) -> Type:
        key, unshared = "items" if kind == "array" else "values", self._unshared
        if key not in data:
            raise self._fault(data, f'the {kind} needs "{key}"')
        props = _props(data, _RESERVED) if len(data) > 2 else NO_PROPS
        node = Container(kind, kind, props, self._type(data[key], namespace, depth, data))
        if props:
            self._unshared += 1
        return _share((kind, node.element), node) if unshared == self._unshared else node

    def _union(self, data: list[Any], namespace: str, depth: int) -> Type:
        members: dict[str, Type] = {}
        unshared = self._unshared
        self._branches(members, data, namespace, depth)
        node = Union("union", "union", NO_PROPS, branches := (*members.values(),))
        return _share(branches, node) if unshared == self._unshared else node

    def _branches(self, members: dict[str, Type], rows: list[Any], namespace: str, depth: int) -> None:
        marks = [self._mark(0)] if len(rows) > _FEW_BRANCHES else None
        if marks:
            self.readings.append(Reading(rows, members, namespace, depth, marks))
        for row in rows:
            if type(row) is list:
                raise self._fault(rows, "a union cannot hold another union directly")
            branch = NULL if row == "null" else self._type(row, namespace, depth, rows)
            if branch.name in members:
                raise self._fault(rows, f"the union holds {branch.name} twice")
            members[branch.name] = branch
            if marks:
                marks.append(self._mark(len(members)))

    def _mark(self, rows_read: int) -> tuple[int, int, int, int]:
        return rows_read, len(self.defined), len(self.used), len(self.field_aliases)

    def _record(self, data: dict[str, Any], namespace: str, depth: int) -> Record:
        record = Record("record", *self._heading(data, namespace, _RESERVED), {})
        self._define(record)
        self._records.append(record)
        rows = data.get("fields")
        if type(rows) is not list:
            raise self._fault(data, f'the record {record.name} needs "fields", as a list')
        self._fields(record.fields, rows, record.namespace, depth, record.name)
        return record

    def _fields(self, fields: dict[str, Field], rows: list[Any], namespace: str, depth: int, owner: str = "") -> None:
        marks = [self._mark(0)]
        self.readings.append(Reading(rows, fields, namespace, depth, marks))
        for row in rows:
            try:
                name, written = row["name"], row["type"]
                if not (name.isidentifier() and name.isascii()):
                    self._check_name(name, "field name", row)
            except (KeyError, TypeError, AttributeError):
                holder = row if type(row) is dict else rows
                raise self._fault(holder, 'a field is an object with a "name" (a string) and a "type"') from None
            if name in fields:
                raise self._fault(row, f"the record {owner} has two fields named {quote(name)}")
            # Nearly all of a large schema passes through this loop, so the commonest fields need no call.
            node: Type | None = None
            if type(written) is str:
                node = PRIMITIVES.get(written)
            elif type(written) is list and len(written) == 2 and written[0] == "null" and type(written[1]) is str:
                node = _OPTIONAL.get(written[1])
            if node is None:
                unshared = self._unshared
                node = self._type(written, namespace, depth, row)
                if unshared != self._unshared:
                    marks.append(self._mark(len(fields) + 1))
            default, doc = row.get("default", NO_DEFAULT), row.get("doc")
            field = fields[name] = Field(name, node, default, row, doc if type(doc) is str else None)
            if len(row) > 2 + (default is not NO_DEFAULT) + (doc is not None):
                self._annotate(field)
                if field.aliases:
                    marks.append(self._mark(len(fields)))
            if default is not NO_DEFAULT and not (default is None and type(written) is list and "null" in written):
                self._note_default(field)

    def _annotate(self, field: Field) -> None:
        """Take what the field has besides a name, a type, a default and a doc."""
        row = field.source
        field.props = _props(row, _FIELD_RESERVED)
        if "aliases" in row:
            field.aliases = self._aliases(row)
            self.field_aliases += field.aliases
        if "order" in row:
            field.order = (_text(row, "order") or "").lower()
            if field.order not in _ORDERS:
                raise self._fault(row, f'"order" is ascending, descending or ignore, not {quote(row["order"])}')

    def _note_default(self, field: Field) -> None:
        if type(field.default) is str and field.type.kind in ("float", "double"):
            # JSON has no NaN, so Java reads a string here as a number.
            found = re.fullmatch(_JAVA_DOUBLE, field.default.strip())
            if not found:
                raise self._bad_default(field)
            number = repr(float(found[1] or found[2]))
            field.default = NON_FINITE.get(number) or Digits(number)
        else:
            self._defaulted.append(field)

    def _check_defaults(self) -> None:
        checker = DefaultChecker(self.default_steps)
        for field in self._defaulted:
            if not checker.fits(field.type, field.default):
                raise self._bad_default(field)
        self.default_steps = checker.steps

    def _bad_default(self, field: Field) -> InvalidSchema:
        advice = '; to allow null, make the type a union with "null"' if field.default is None else ""
        reason = f"the default of {field.name} is {quote(field.default)}, which is not a valid {describe(field.type)}"
        return self._fault(field.source, reason + advice)

    def _enum(self, data: dict[str, Any], namespace: str) -> Enum:
        symbols: dict[str, int] = {}
        node = Enum("enum", *self._heading(data, namespace, _ENUM_RESERVED), symbols, _text(data, "default"))
        written = data.get("symbols")
        if not _is_strings(written):
            raise self._fault(data, f'the enum {node.name} needs "symbols", as a list of strings')
        for index, symbol in enumerate(written):
            if not (symbol.isidentifier() and symbol.isascii()):
                self._check_name(symbol, "symbol", data)
            if symbol in symbols:
                raise self._fault(data, f"the enum {node.name} has the symbol {symbol} twice")
            symbols[symbol] = index
        if node.default is not None and node.default not in symbols:
            raise self._fault(data, f"the default {quote(node.default)} is not a symbol of {node.name}")
        self._define(node)
        return node

    def _fixed(self, data: dict[str, Any], namespace: str) -> Fixed:
        size = data.get("size")
        if type(size) is not int or not 0 <= size <= _MAX_FIXED_SIZE:
            raise self._fault(data, f'a fixed needs a "size" from 0 to {_MAX_FIXED_SIZE}')
        node = Fixed("fixed", *self._heading(data, namespace, _RESERVED), size)
        self._define(node)
        return node

    def _heading(
        self, data: dict[str, Any], namespace: str, reserved: frozenset[str]
    ) -> tuple[str, Mapping[str, Any], str, str, str | None, Sequence[str], Mapping[str, Any]]:
        """The attributes of `Named`, after its kind."""
        written, own = _text(data, "name"), _text(data, "namespace")
        if written is None:
            raise self._fault(data, f'the {data["type"]} needs a "name", as a string')
        outer = namespace
        namespace, name = self._split(written, outer if own is None else own, data)
        if len(namespace) > MAX_NAMESPACE_LENGTH:
            raise self._fault(data, f"the namespace is over {MAX_NAMESPACE_LENGTH:,} characters long")
        for part in namespace.split(".") if namespace and namespace != outer else ():
            self._check_name(part, "namespace part", data)
        full = f"{namespace}.{name}" if namespace else name
        if full in PRIMITIVES:
            raise self._fault(data, f"{full} is a primitive type, so it cannot be used as a name")
        aliases: Sequence[str] = ()
        if "aliases" in data:
            # Java keeps the leading dot of an alias that leaves a namespace, so such an alias matches nothing.
            parts = (self._split(alias, namespace, data) for alias in self._aliases(data))
            aliases = tuple(dict.fromkeys(".".join(pair) if pair[0] or namespace else pair[1] for pair in parts))
        return full, _props(data, reserved), namespace, name, _text(data, "doc"), aliases, data

    def _split(self, written: str, namespace: str, holder: object) -> tuple[str, str]:
        prefix, dot, name = written.rpartition(".")
        self._check_name(name, "name", holder)
        return prefix if dot else namespace, name

    def _aliases(self, data: Mapping[str, Any]) -> Sequence[str]:
        aliases = data["aliases"]
        if not _is_strings(aliases):
            raise self._fault(data, '"aliases" must be a list of strings')
        return tuple(dict.fromkeys(aliases))

    def _define(self, node: Named) -> None:
        self._unshared += 1
        self.defined.append((node.name, node))
        if self.names.setdefault(node.name, node) is not node:
            self.repeated.append(node)
            # No name stands for null, so no other parser takes this definition as it is.
            self.used.append((node.name, NULL))

    def _check_name(self, name: str, role: str, holder: object) -> None:
        if self._validate and not (name.isidentifier() and name.isascii()):
            raise self._fault(holder, f"the {role} {quote(name)} {_NAME_RULE}")

    def _fault(self, source: object, reason: str) -> InvalidSchema:
        return InvalidSchema(reason, path=self.document.pointer(source) or "")


def mentioned(used: Iterable[tuple[str, Type]]) -> set[str]:
    """The names that are used apart from their definitions, given a parser's `used`."""
    return {node.name for _, node in set(used) if node is not NULL}


def _primitive(kind: str, data: Mapping[str, Any]) -> Type:
    props = _props(data, _RESERVED)
    return Type(kind, kind, props) if props else PRIMITIVES[kind]


def _share(parts: Hashable, node: Type) -> Type:
    return _shared.get(parts) or _shared.put(parts, node, _NODE_BYTES)


def _is_strings(data: Any) -> TypeGuard[list[str]]:
    return type(data) is list and {str}.issuperset(map(type, data))


def _text(data: Mapping[str, Any], key: str) -> str | None:
    """Java takes a value of any other type for a missing one."""
    value = data.get(key)
    return value if type(value) is str else None


def _props(data: Mapping[str, Any], reserved: frozenset[str]) -> Mapping[str, Any]:
    if reserved.issuperset(data):
        return NO_PROPS
    return {key: value for key, value in data.items() if key not in reserved}
