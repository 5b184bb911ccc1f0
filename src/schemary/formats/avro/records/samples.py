"""Small, natural values of a type, as plain JSON data."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

from schemary.formats import natural
from schemary.formats.avro.records.decimals import MAX_DIGITS
from schemary.formats.avro.records.encoder import Encoder
from schemary.formats.avro.records.forms import form_of
from schemary.formats.avro.syntax.logical import CLOCKS, Logical, logical
from schemary.formats.avro.syntax.model import Container, Enum, Fixed, Named, Record, Type, Union, children, reachable
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.numbers import shortest_float

_MAX_VALUES = 200_000
_OPTIONAL_VALUES = 300

_NATURAL: dict[str, Callable[[str], Any]] = {
    "string": natural.string,
    "bytes": natural.string,
    "int": natural.integer,
    "long": natural.integer,
    "float": natural.number,
    "double": natural.number,
    "boolean": natural.boolean,
}


class Sampler:
    """Raises `InvalidSchema` for a type that has no value, or none of a reasonable size."""

    def __init__(self, root: Type) -> None:
        self._root, self.encoder = root, Encoder()
        self.made = 0
        """Values so far, in all samples."""
        self.spare = 0
        """While this lasts, optional fields, arrays and maps are filled."""
        self._open: list[Record] = []

    def sample(self) -> Any:
        self.spare = _OPTIONAL_VALUES
        return self.value(self._root, self._root.short_name if isinstance(self._root, Named) else "")

    def value(self, node: Type, name: str) -> Any:
        """`name` is that of the field which holds it."""
        self.spare -= 1
        self.made += 1 + (node.size // 16 if isinstance(node, Fixed) else 0)
        if self.made > _MAX_VALUES:
            raise InvalidSchema("even the smallest value of this schema is too large to show")
        if isinstance(node, Record):
            return self.record(node, {})
        if isinstance(node, Container):
            return self.holding(node, self.value(node.element, name)) if self._worth(node.element) else _empty(node)
        if isinstance(node, Union):
            branch = self._branch(node)
            return self.branch(node, branch, self.value(branch, name))
        if isinstance(node, Enum):
            if not node.symbols:
                raise InvalidSchema(f"the enum {node.name} has no symbols, so it has no values")
            return next((symbol for symbol in node.symbols if symbol != node.default), node.default)
        meaning, form = (logical(node), form_of(node)) if node.props else (None, None)
        if meaning and meaning.name == "uuid":
            return natural.UUID
        if form and node.props["logicalType"] == "big-decimal":
            return str(natural.number(name))
        if meaning and form:
            return form.show(_instant(meaning) if meaning.name in CLOCKS else form.parse(_amount(meaning, name)))
        if isinstance(node, Fixed):
            return ("0123456789abcdef" * (node.size // 16 + 1))[: node.size]
        return None if node.kind == "null" else _natural(node.kind, name)

    def record(self, record: Record, given: dict[str, Any]) -> dict[str, Any]:
        if len(self._open) > MAX_NESTING:
            endless = [one for one in self._open if one not in self._ranks]
            if endless:
                raise InvalidSchema(f"a value of the record {endless[-1].name} always holds another, without end")
            raise InvalidSchema("even the smallest value of this schema is nested too deeply to show")
        self._open.append(record)
        try:
            return {
                name: given[name] if name in given else self.value(field.type, name)
                for name, field in record.fields.items()
            }
        finally:
            self._open.pop()

    def holding(self, node: Container, element: Any) -> Any:
        return [element] if node.kind == "array" else {"main": element}

    def branch(self, union: Union, branch: Type, value: Any) -> Any:
        chooser = self.encoder.unions.chooser(union)
        return value if chooser.evident else chooser.present(union.indexes[branch], value)

    def possible(self, node: Type) -> bool:
        return type(node) is Type or node in self._ranks

    def _worth(self, node: Type) -> bool:
        return self.spare > 0 and len(self._open) < 6 and node not in self._open and self.possible(node)

    def _branch(self, union: Union) -> Type:
        null = next((branch for branch in union.branches if branch.kind == "null"), None)
        fuller = next((branch for branch in union.branches if branch is not null and self._worth(branch)), None)
        if chosen := fuller or null:
            return chosen
        if union not in self._ranks:
            raise InvalidSchema("a union has no branch that can hold a value")
        return min(filter(self.possible, union.branches), key=self._ranks.__getitem__)

    @cached_property
    def _ranks(self) -> dict[Type, int]:
        """The types that have a finite value, by how deep it must go. Choosing the lowest rank always ends."""
        ranks: dict[Type, int] = {}
        waiting: dict[Type, int] = {}
        users: dict[Type, list[Type]] = {}
        for node in reachable(self._root):
            if isinstance(node, Union) or (isinstance(node, Record) and node.fields):
                waiting[node] = len(node.fields) if isinstance(node, Record) else 1
                for child in children(node):
                    users.setdefault(child, []).append(node)
            elif not isinstance(node, Enum) or node.symbols:
                ranks[node] = 0
        ready = list(ranks)
        for node in ready:
            for user in users.get(node, ()):
                waiting[user] -= 1
                if waiting[user] == 0:
                    ranks[user] = ranks[node] + 1
                    ready.append(user)
        return ranks


@lru_cache(4096)
def _natural(kind: str, name: str) -> Any:
    value = _NATURAL[kind](name)
    return shortest_float(value) if kind == "float" else value


def _empty(node: Container) -> Any:
    return [] if node.kind == "array" else {}


def _instant(meaning: Logical) -> int:
    days, seconds = divmod(natural.INSTANT_SECONDS, 86400)
    if meaning.name == "date":
        return days
    count: int = 10 ** CLOCKS[meaning.name].digits
    return count * (seconds if meaning.name.startswith("time-") else natural.INSTANT_SECONDS)


def _amount(meaning: Logical, name: str) -> str:
    """A natural number, cut to the digits that the decimal has on each side of the point. Never zero."""
    if meaning.scale > MAX_DIGITS // 2:
        return f"1e-{meaning.scale}"
    whole, _, fraction = str(abs(natural.number(name))).partition(".")
    amount = f"{whole[: meaning.precision - meaning.scale] or 0}.{fraction[: meaning.scale]}"
    return amount if float(amount) else "1"
