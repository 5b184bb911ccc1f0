"""Types to JSON, with Java Avro's choice and order of attributes, and to a few words for people."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress, count, islice
from operator import not_
from typing import Any

from schemary.formats import effort
from schemary.formats.avro.syntax.defaults import DefaultChecker
from schemary.formats.avro.syntax.logical import logical
from schemary.formats.avro.syntax.model import (
    NO_DEFAULT,
    NO_PROPS,
    PRIMITIVES,
    Container,
    Enum,
    Field,
    Fixed,
    Named,
    Record,
    Type,
    Union,
    children,
)
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.numbers import FLOAT_MAX, shortest_float
from schemary.formats.text import jsontext

_KEYWORDS = {*PRIMITIVES, "record", "enum", "array", "map", "union", "fixed"}


class Printer:
    """Defines each named type where it is first met, unless it is `known`."""

    def __init__(self, known: Iterable[str] = (), earlier: "Printer | None" = None) -> None:
        """The fields that `earlier` has in its `rows` are not printed again."""
        self.rows: dict[Field, dict[str, Any]] | None = None
        """If set, each field is added as it is printed."""
        self._known = dict.fromkeys(known)
        self._defined_in: dict[Field, dict[str, None]] = {}
        """For those of the `rows` that define names, the names."""
        self._earlier = earlier
        self._checker = DefaultChecker(earlier.default_steps if earlier else 0)
        self._printed: dict[tuple[str, int], dict[Type, Any]] = {}

    @property
    def default_steps(self) -> int:
        return self._checker.steps

    def text(self, node: Type, *, sort_keys: bool = False) -> str:
        return jsontext.dumps(self.data(node), doubles=True, sort_keys=sort_keys)

    def data(self, node: Type, namespace: str = "", depth: int = 0) -> Any:
        if type(node) is Type:
            return {"type": node.kind, **self._props(node)} if node.props else node.kind
        if isinstance(node, Union):
            return [self.data(branch, namespace, depth) for branch in node.branches]
        if isinstance(node, Named) and node.name in self._known:
            return _relative(node.name, namespace)
        if depth >= MAX_NESTING:
            raise InvalidSchema(f"with its named types written out, the schema is more than {MAX_NESTING} levels deep")
        if isinstance(node, Container):
            props = self._props(node) if node.props else NO_PROPS
            return {"type": node.kind, node.key: self.data(node.element, namespace, depth + 1), **props}
        assert isinstance(node, Named)
        self._known[node.name] = None
        data: dict[str, Any] = {"type": self._kind(node), "name": node.short_name}
        if node.namespace != namespace:
            data["namespace"] = node.namespace
        if (doc := self._doc(node)) is not None:
            data["doc"] = doc
        if isinstance(node, Record):
            data["fields"] = self.fields(node.fields.values(), node.namespace, depth + 1)
        elif isinstance(node, Enum):
            data["symbols"] = list(node.symbols)
            if node.default is not None:
                data["default"] = node.default
        elif isinstance(node, Fixed):
            data["size"] = node.size
        if node.props:
            data.update(self._props(node))
        if node.aliases:
            data["aliases"] = [_relative(alias, node.namespace) for alias in self._aliases(node.aliases)]
        return data

    def fields(self, fields: Collection[Field], namespace: str, depth: int = 0) -> list[dict[str, Any]]:
        earlier = self._earlier
        if not (earlier and earlier.rows):
            rows = self._rows(fields, namespace, depth)
            if self.rows is not None:
                self.rows.update(zip(fields, rows, strict=True))
            return rows
        for field in filter(earlier._defined_in.__contains__, fields):
            self._known |= earlier._defined_in[field]
        found: list[Any] = list(map(earlier.rows.get, fields))
        lacking = list(map(not_, found))
        rows = self._rows(compress(fields, lacking), namespace, depth)
        for index, row in zip(compress(count(), lacking), rows, strict=True):
            found[index] = row
        return found

    def _rows(self, fields: Iterable[Field], namespace: str, depth: int) -> list[dict[str, Any]]:
        rows = []
        printed = self._printed.setdefault((namespace, depth), {})
        for field in fields:
            # Only a type's first use can define a name, so from the second on it prints the same.
            node = field.type
            written = printed.get(node)
            if written is None:
                known = len(self._known)
                written = self.data(node, namespace, depth)
                if known == len(self._known):
                    printed[node] = written
                elif self.rows is not None:
                    self._defined_in[field] = dict.fromkeys(islice(reversed(self._known), len(self._known) - known))
            row = {"name": field.name, "type": written}
            if field.doc is not None:
                row["doc"] = field.doc
            if field.default is not NO_DEFAULT:
                row["default"] = None if field.default is None else self._default(field)
            if field.order != "ascending":
                row["order"] = field.order
            if field.aliases:
                row["aliases"] = self._aliases(field.aliases)
            if field.props:
                row.update(self._props(field))
            rows.append(row)
        return rows

    def _kind(self, node: Named) -> str:
        return "error" if node.source["type"] == "error" else node.kind

    def _doc(self, node: Named) -> str | None:
        return node.doc

    def _aliases(self, aliases: Sequence[str]) -> Sequence[str]:
        return aliases

    def _props(self, holder: Type | Field) -> Mapping[str, Any]:
        return holder.props

    def _default(self, field: Field) -> Any:
        return field.default


class UnorderedPrinter(Printer):
    """With sorted keys, prints alike the schemas that Confluent holds to be equivalent."""

    def _kind(self, node: Named) -> str:
        return node.kind

    def _aliases(self, aliases: Sequence[str]) -> Sequence[str]:
        return sorted(aliases)


class NormalPrinter(UnorderedPrinter):
    """Confluent's normal form."""

    def _doc(self, node: Named) -> str | None:
        return node.doc or None

    def _props(self, holder: Type | Field) -> Mapping[str, Any]:
        first: dict[str, Any] = {}
        if isinstance(holder, Type) and (meaning := logical(holder)):
            attributes = zip(("logicalType", "precision", "scale"), meaning, strict=True)
            first = {key: value for key, value in attributes if value}
        rest: dict[str, Any] = self._value(None, holder.props)
        return first | rest

    def _default(self, field: Field) -> Any:
        return self._value(field.type, field.default)

    def _value(self, node: Type | None, value: Any) -> Any:
        """With keys sorted, and numbers as their type holds them."""
        if type(value) is str:
            return value
        if isinstance(node, Union):
            node = next((branch for branch in node.branches if self._checker.fits(branch, value)), None)
        element = node.element if isinstance(node, Container) else None
        if isinstance(value, list):
            return [self._value(element, item) for item in effort.checked(value)]
        if isinstance(value, dict):
            fields = node.fields if isinstance(node, Record) else {}
            return {
                key: self._value(fields[key].type if key in fields else element, value[key]) for key in sorted(value)
            }
        if node and node.kind in ("float", "double") and type(value) in (int, jsontext.Digits) and abs(value) < 1e308:
            single = node.kind == "float" and abs(value) <= FLOAT_MAX
            return jsontext.Digits(repr(shortest_float(float(value)) if single else float(value)))
        return value


def outline(node: Named) -> str:
    """What must agree between two definitions of one name. The named types within are checked on their own."""
    inner, pending = set(), list(children(node))
    for child in pending:
        if isinstance(child, Named):
            inner.add(child.name)
        else:
            pending.extend(children(child))
    data = UnorderedPrinter(inner - {node.name}).data(node)
    for part in (data, *data.get("fields", ())):
        part.pop("doc", None)
        part.pop("aliases", None)
    if isinstance(node, Enum):
        data.pop("default", None)
    return jsontext.dumps(data, doubles=True, sort_keys=True)


def describe(node: Type, *, contents: bool = False) -> str:
    """As in `string`, `array<Item>`, `null | long` or `decimal(9, 2)`. `contents` adds symbols and sizes."""
    if isinstance(node, Union):
        most = len(node.branches) if contents else 8
        shown = [describe(branch, contents=contents) for branch in node.branches[:most]]
        return " | ".join([*shown, "..."] if len(node.branches) > most else shown) or "empty union"
    if isinstance(node, Container):
        return f"{node.kind}<{describe(node.element, contents=contents)}>"
    if node.props and (meaning := logical(node)):
        return f"decimal({meaning.precision}, {meaning.scale})" if meaning.precision else meaning.name
    if contents and isinstance(node, Enum):
        more = f", and {len(node.symbols) - 50} more" if len(node.symbols) > 50 else ""
        return f"enum {node.short_name} ({', '.join(islice(node.symbols, 50))}{more})"
    if contents and isinstance(node, Fixed):
        return f"fixed {node.short_name} ({node.size} bytes)"
    return node.short_name if isinstance(node, Named) else node.name


def _relative(name: str, namespace: str) -> str:
    prefix, _, short = name.rpartition(".")
    return short if not prefix or (prefix == namespace and short not in _KEYWORDS) else name
