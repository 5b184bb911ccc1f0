"""Field defaults: which are valid, and which to suggest."""

from typing import Any

from schemary.formats import effort
from schemary.formats.avro.syntax.model import NO_DEFAULT, Container, Enum, Fixed, Record, Type, Union, in_range
from schemary.formats.errors import InvalidSchema

MAX_STEPS = 500_000
"""Values looked at, and branches tried beyond a union's second, for all the defaults of a schema."""

# Java does not look inside a string: any will do for an enum or a fixed.
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "boolean": (bool,),
    "float": (int, float),
    "double": (int, float),
    "string": (str,),
    "bytes": (str,),
    "enum": (str,),
    "fixed": (str,),
}

_EMPTY = {"null": None, "boolean": False, "int": 0, "long": 0, "float": 0.0, "double": 0.0, "string": "", "bytes": ""}

_NEUTRAL_SYMBOLS = ("UNKNOWN", "UNSPECIFIED", "UNDEFINED", "UNRECOGNIZED", "UNSET", "NOT_SET", "NONE", "OTHER")


class DefaultChecker:
    def __init__(self, steps: int = 0) -> None:
        self._verdicts: dict[tuple[Type, int], bool] = {}
        self._required: dict[Record, list[str]] = {}
        self.steps = steps

    def fits(self, node: Type, value: Any) -> bool:
        if node.kind in _JSON_TYPES:
            return isinstance(value, _JSON_TYPES[node.kind]) and (node.kind == "boolean") == (type(value) is bool)
        if isinstance(node, Union):
            effort.check()
            self.steps += max(len(node.branches) - 2, 0)
            if self.steps > MAX_STEPS:
                raise InvalidSchema("the defaults are too large to check against unions with this many branches")
            for branch in node.branches:  # noqa: SIM110 (a generator would double the stack that deep defaults need)
                if self.fits(branch, value):
                    return True
            return False
        if not isinstance(node, Container | Record):
            return type(value) is int and in_range(node.kind, value)
        if not isinstance(value, list if node.kind == "array" else dict):
            return False
        # Without this, nested unions of records would try each value once for every route to it.
        key = node, id(value)
        if key not in self._verdicts:
            self._verdicts[key] = self._complete(node, value)
            for part, item in self._parts(node, value) if self._verdicts[key] else ():
                if not self.fits(part, item):
                    self._verdicts[key] = False
                    break
        return self._verdicts[key]

    def _complete(self, node: Container | Record, value: Any) -> bool:
        if isinstance(node, Container):
            return True
        if node not in self._required:
            self._required[node] = [name for name, field in node.fields.items() if field.default is NO_DEFAULT]
        return all(name in value for name in self._required[node])

    def _parts(self, node: Container | Record, value: Any) -> list[tuple[Type, Any]]:
        self.steps += len(value)
        if isinstance(node, Record):
            return [(node.fields[name].type, item) for name, item in value.items() if name in node.fields]
        return [(node.element, item) for item in (value if node.kind == "array" else value.values())]


def suggested_default(node: Type) -> Any:
    """The blandest value of a type, or `NO_DEFAULT` if it has none that is short to write."""
    if isinstance(node, Union):
        # Before Avro 1.12, a default had to be of the first branch.
        return suggested_default(node.branches[0]) if node.branches else NO_DEFAULT
    if isinstance(node, Container):
        return [] if node.kind == "array" else {}
    if isinstance(node, Enum):
        return _neutral_symbol(node) or node.default or next(iter(node.symbols), NO_DEFAULT)
    if isinstance(node, Fixed) or "logicalType" in node.props or "connect.name" in node.props:
        # Zero would pass for a real date or amount.
        return NO_DEFAULT
    return _EMPTY.get(node.kind, NO_DEFAULT)


def _neutral_symbol(node: Enum) -> str | None:
    """One that claims nothing about old records, such as UNKNOWN or STATUS_UNSPECIFIED."""
    for word in _NEUTRAL_SYMBOLS:
        found = [symbol for symbol in node.symbols if f"_{word}_" in f"_{symbol.upper()}_"]
        if found:
            return min(found, key=len)
    return None
