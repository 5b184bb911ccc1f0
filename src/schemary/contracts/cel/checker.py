"""What can be told of an expression before any record is seen: what it reads, what is constant, and what must fail.

Confluent's Python and JavaScript clients check no types in advance, so a part is at fault only if it can be reached
and no value that the schema allows would get through it.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from types import NoneType
from typing import Any, NamedTuple

from google.protobuf.message import Message

from schemary.contracts.cel.program import FUNCTIONS, VARIADIC, compiled, described
from schemary.contracts.cel.schema_types import ANYTHING, EVERY_KIND, AvroType, CelType, JsonType
from schemary.contracts.cel.syntax import Node
from schemary.contracts.cel.values import NUMBERS, TYPE_NAMES, Run, TypeValue
from schemary.contracts.errors import InvalidRule, RuleFailed, RuleTooCostly
from schemary.formats import effort
from schemary.formats.errors import Unsupported
from schemary.formats.jsonschema.syntax import patterns

Path = tuple[str, ...]

_VARIANTS = "parseJson tryParseJson type isNull path field elem index as tryAs toJson"
_ONLY_IN_CLIENTS = {"variant", "reduce", *(f"variants.{name}" for name in _VARIANTS.split())}
_TYPES = {name: TypeValue(name) for name in TYPE_NAMES.values()}
_FOLDING_STEPS = 50_000
_BOOL = CelType([bool])


class Known(NamedTuple):
    cel_type: CelType = ANYTHING
    path: Path | None = None
    """The variable and fields that it is, if it is nothing more."""
    truth: bool | None = None
    """Its value for every record."""
    why: InvalidRule | None = None
    """The likely mistake that makes it false."""


class Checker:
    """Goes over a tree once, and replaces its constant parts with their values."""

    def __init__(self, constant: Callable[[str], Any], *, whole_matches: bool) -> None:
        """`constant` gives the value of a name that the schema or the field defines, or None."""
        self._constant, self._whole_matches = constant, whole_matches
        self._folding = Run(_FOLDING_STEPS)
        self._faults: list[tuple[InvalidRule, bool]] = []
        self._tests_types = False
        self._absent: dict[int, str] = {}
        self._tested: set[str] = set()
        self.reads: set[Path] = set()

    @property
    def absent(self) -> dict[int, str]:
        """By position, the fields that it needs and the schema does not declare, though it may allow them."""
        return {at: name for at, name in self._absent.items() if name not in self._tested}

    def take_fault(self) -> InvalidRule | None:
        """The first that was found since the last call. An expression that asks for types may well avoid misfits."""
        faults, self._faults = self._faults, []
        return next((fault for fault, is_misfit in faults if not (is_misfit and self._tests_types)), None)

    def value(self, node: Node, scope: Mapping[str, Known]) -> Known:
        known = self._place(node, scope)
        if known.path:
            self.reads.add(known.path)
        return known._replace(path=None)

    def _place(self, node: Node, scope: Mapping[str, Known]) -> Known:
        effort.check()
        if (name := node.dotted()) and name.partition(".")[0] not in scope:
            constant = self._constant(name)
            if constant is None and (constant := _TYPES.get(name)) is None:
                fix = "Fields are read as in message.name, and strings are quoted."
                return self._fault(node, f"nothing is named '{name}'", fix)
            node.form, node.parts, node.value = "literal", [], constant
        known = self._unfolded(node, scope)
        if node.form != "literal" and _is_closed(node, frozenset()):
            with suppress(RuleFailed, RuleTooCostly, Unsupported):
                self._folding.spend(1)
                value = compiled(node, whole_matches=self._whole_matches)(self._folding)
                node.form, node.parts, node.value = "literal", [], value
                return self._unfolded(node, scope)
        return known

    def _unfolded(self, node: Node, scope: Mapping[str, Known]) -> Known:
        match node.form:
            case "literal":
                return Known(CelType([type(node.value)]), truth=node.value if type(node.value) is bool else None)
            case "name":
                return scope[node.name]
            case "select" | "has":
                return self._field(node, self._place(node.parts[0], scope))
            case "&&" | "||":
                return self._logic(node, scope)
            case "?":
                return self._choice(node, scope)
            case "loop":
                return self._loop(node, scope)
            case "call":
                return self._call(node, scope)
        for part in node.parts:
            self.value(part, scope)
        return Known() if node.form == "message" else Known(CelType([list if node.form == "list" else dict]))

    def _fault(self, node: Node, reason: str, fix: str = "", *, misfit: bool = False) -> Known:
        self._faults.append((InvalidRule(reason, node.at, fix), misfit))
        return Known()

    def _field(self, node: Node, record: Known) -> Known:
        if node.name not in record.cel_type.declared():
            node.name = _spelled_as_declared(node.name, record.cel_type)
        name, cel_type = node.name, record.cel_type.field(node.name)
        path = record.path and (*record.path, name)
        missing = None if cel_type else _missing(node.at, name, record.cel_type)
        if node.form == "has":
            self._tested.add(name)
            self.reads.update([path] if path else [])
            return Known(_BOOL, truth=False if missing else None, why=missing)
        if name not in record.cel_type.declared() and (missing or cel_type is ANYTHING):
            self._absent[node.at] = name
        if missing:
            self._faults.append((missing, record.cel_type.kinds.isdisjoint((dict, Message))))
        return Known(cel_type or ANYTHING, path)

    def _condition(self, node: Node, scope: Mapping[str, Known]) -> Known:
        known = self.value(node, scope)
        if bool not in known.cel_type.kinds:
            self._fault(node, f"a condition is {noun(known.cel_type)}, not a bool", "Compare it.", misfit=True)
        return known

    def _unreached(self, node: Node, scope: Mapping[str, Known]) -> None:
        faults, absent = len(self._faults), dict(self._absent)
        self.value(node, scope)
        self._faults[faults:], self._absent = [], absent

    def _logic(self, node: Node, scope: Mapping[str, Known]) -> Known:
        decisive, faults, absent = node.form == "||", len(self._faults), dict(self._absent)
        clauses = [self._condition(part, scope) for part in node.parts]
        if deciding := next((clause for clause in clauses if clause.truth is decisive), None):
            self._faults[faults:], self._absent = [], absent
            return deciding
        if all(clause.truth is not None for clause in clauses):
            return Known(_BOOL, truth=not decisive, why=next((clause.why for clause in clauses if clause.why), None))
        return Known(_BOOL)

    def _choice(self, node: Node, scope: Mapping[str, Known]) -> Known:
        results, settled = [], False
        for condition, result in zip([*node.parts[:-1:2], None], [*node.parts[1::2], node.parts[-1]], strict=True):
            if settled and condition:
                self._unreached(condition, scope)
            truth = False if settled else self._condition(condition, scope).truth if condition else True
            if truth is False:
                self._unreached(result, scope)
            else:
                results.append(self.value(result, scope))
            settled = settled or truth is True
        return results[0] if len(results) == 1 else Known(CelType(k for each in results for k in each.cel_type.kinds))

    def _loop(self, node: Node, scope: Mapping[str, Known]) -> Known:
        over = self.value(node.parts[0], scope).cel_type
        if over.kinds.isdisjoint((list, dict, Message)):
            self._fault(node, f"{node.name}() is applied to {noun(over)}, not to a list or a map", misfit=True)
        inner = {**scope, node.value: Known(ANYTHING if dict in over.kinds else over.item())}
        for part in node.parts[1:]:
            (self.value if node.name == "map" and part is node.parts[-1] else self._condition)(part, inner)
        if node.name == "filter" and over.kinds - {NoneType} == {list}:
            return Known(over)
        return Known(CelType([list]) if node.name in ("map", "filter") else _BOOL)

    def _call(self, node: Node, scope: Mapping[str, Known]) -> Known:
        name = node.name
        if name == "[]" and node.parts[1].form == "name":
            # It may be a constant, as in message[name].
            self._place(node.parts[1], scope)
        if name == "[]" and node.parts[1].form == "literal" and type(key := node.parts[1].value) is str:
            node.form, node.name, node.parts = "select", key, node.parts[:1]
            return self._unfolded(node, scope)
        if name == "!":
            truth = self._condition(node.parts[0], scope).truth
            return Known(_BOOL, truth=None if truth is None else not truth)
        if name == "reduce":
            # It binds variables of its own.
            return Known()
        types = [self.value(part, scope).cel_type for part in node.parts]
        match name, types:
            case (("==" | "!="), [left, right]):
                return _equality(node, left, right)
            case "in", [_, items] if not items.kinds.isdisjoint((list, dict, Message)):
                if type(key := node.parts[0].value) is str and node.parts[0].form == "literal":
                    self._tested.add(key)
                    if list not in items.kinds and not items.field(key):
                        return Known(_BOOL, truth=False, why=_missing(node.at, key, items))
                return Known(_BOOL)
            case "[]", [items, _] if not items.kinds.isdisjoint((list, dict, Message)):
                return Known(items.item())
            case "matches", [text, pattern] if str in text.kinds and str in pattern.kinds:
                written = node.parts[1]
                if written.form == "literal" and "\\Q" not in written.value and (bad := patterns.fault(written.value)):
                    self._fault(written, f"the pattern is not valid: {bad}")
                return Known(_BOOL)
            case (("dyn" | "type"), [_]):
                self._tests_types |= name == "type"
                return Known()
        return self._overloaded(node, types)

    def _overloaded(self, node: Node, types: Sequence[CelType]) -> Known:
        name = node.name
        if name in _ONLY_IN_CLIENTS or name in VARIADIC:
            return Known()
        if name not in FUNCTIONS and name not in ("in", "[]", "matches", "dyn", "type"):
            return self._fault(node, f"there is no function {name}()", _nearest(name, [*FUNCTIONS, "matches"]))
        results = {
            overload.result
            for kinds, overload in FUNCTIONS.get(name, {}).items()
            if len(kinds) == len(types)
            and all(kind in cel_type.kinds for kind, cel_type in zip(kinds, types, strict=True))
        }
        if not results:
            given = " and ".join(map(_named, node.parts, types)) or "nothing"
            fix = "Convert a value, as with int() or string(), or change the field's type."
            return self._fault(node, f"{described(name)} does not apply to {given}", fix, misfit=True)
        return Known() if None in results else Known(CelType(filter(None, results)))


def noun(cel_type: CelType) -> str:
    kinds = cel_type.kinds - {NoneType}
    if kinds and kinds.issubset(NUMBERS):
        return "a number"
    if not kinds or kinds == EVERY_KIND - {NoneType}:
        return "any value" if kinds else "null"
    names = (TYPE_NAMES.get(kind, "message").rpartition(".")[2].lower() for kind in kinds)
    return " or ".join(sorted({"bytes": "bytes", "int": "an int"}.get(name, f"a {name}") for name in names))


def _named(node: Node, cel_type: CelType) -> str:
    return f"{name} ({noun(cel_type)})" if (name := node.dotted()) else noun(cel_type)


def may_equal(left: CelType, right: CelType) -> bool:
    one, other = ({float if kind in NUMBERS else kind for kind in each.kinds} for each in (left, right))
    return not one.isdisjoint(other)


def _equality(node: Node, left: CelType, right: CelType) -> Known:
    if may_equal(left, right) or {NoneType} in (left.kinds, right.kinds) or Message in left.kinds | right.kinds:
        return Known(_BOOL)
    if node.name == "!=":
        return Known(_BOOL, truth=True)
    reason = f"{' never equals '.join(map(_named, node.parts, (left, right)))}"
    return Known(_BOOL, truth=False, why=InvalidRule(reason, node.at, "Compare values of one type."))


def _is_closed(node: Node, bound: frozenset[str]) -> bool:
    """Whether it has no variables but those of its own loops."""
    if node.form == "name":
        return node.name in bound
    if node.form == "loop":
        inner = bound | {node.value}
        return _is_closed(node.parts[0], bound) and all(_is_closed(part, inner) for part in node.parts[1:])
    return all(_is_closed(part, bound) for part in node.parts)


def _spelled_as_declared(name: str, record: CelType) -> str:
    """Confluent's Go client shows a rule the fields of the program's struct, so `user_id` is `UserID` there."""
    if not name[:1].isupper() or not isinstance(record, AvroType | JsonType):
        return name
    bare = name.replace("_", "").lower()
    return next((each for each in record.declared() if each.replace("_", "").lower() == bare), name)


def _missing(at: int, name: str, record: CelType) -> InvalidRule:
    if record.kinds.isdisjoint((dict, Message)):
        return InvalidRule(f"the field '{name}' is read from {noun(record)}, which has no fields", at)
    fix = f"{_nearest(name, list(record.declared()))} Add the field, or change the rule."
    return InvalidRule(f"the schema has no field '{name}'", at, fix.lstrip())


def _nearest(name: str, names: list[str]) -> str:
    close = get_close_matches(name[:100], names[:200], n=1)
    return f"Is '{close[0]}' meant?" if close else ""
