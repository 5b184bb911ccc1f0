"""The rules that have an expression: CEL, CEL_FIELD and JSONATA."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from schemary.contracts.cel.rule import CelRule, FieldContext, ForEachField, run_on
from schemary.contracts.errors import RuleFailed
from schemary.contracts.walker import FieldWalker, Leaf
from schemary.formats.errors import Unsupported
from schemary.formats.schema import Schema
from schemary.model.contracts import Metadata, Rule
from schemary.records.rules.format_values import values_of
from schemary.records.rules.selection import is_condition
from schemary.records.rules.values import Values

Step = Callable[[Any, int], Any]
"""From a decoded record and its size in bytes to the record after the rule. Raises `RuleFailed` or `RuleTooCostly`."""

_PRIMITIVES = ("STRING", "BYTES", "INT", "LONG", "FLOAT", "DOUBLE", "BOOLEAN", "NULL")


def step_for(rule: Rule, schema: Schema, metadata: Metadata | None, message: str | None) -> Step:
    """Raises `InvalidRule` or `Unsupported`."""
    values = values_of(schema, message)
    match rule.type:
        case "CEL":
            return _cel(rule, schema, values)
        case "CEL_FIELD":
            return _cel_field(rule, schema, values, FieldWalker(schema, metadata, rule.tags, message))
        case "JSONATA":
            return _jsonata(rule, values)
    raise Unsupported("Schemary has no executor for its type")


def _cel(rule: Rule, schema: Schema, values: Values) -> Step:
    cel = CelRule(rule, schema)
    names = _top_level(cel)

    def check(record: Any, size: int) -> Any:
        if not cel.holds(run_on(size), values.record(record, names)):
            raise RuleFailed(f"{rule.expr} does not hold")
        return record

    def transform(record: Any, size: int) -> Any:
        given = values.record(record, None)
        result = cel.transform(run_on(size), given)
        return record if result is given else values.plain_record(result)

    return check if is_condition(rule) else transform


def _cel_field(rule: Rule, schema: Schema, values: Values, walk: FieldWalker) -> Step:
    for_field = ForEachField(CelRule, rule, schema)

    @cache
    def compiled(leaf: Leaf) -> tuple[CelRule, frozenset[str] | None]:
        field = leaf.field
        cel = for_field(FieldContext(field.full_name, field.name, leaf.type, sorted(field.tags)))
        return cel, _top_level(cel)

    def step(record: Any, size: int) -> Any:
        run = run_on(size)
        holders: dict[Hashable, tuple[Any, Any]] = {}
        """Each is converted once, not for each of its fields. It is kept, so that no other gets its ID."""

        def visit(leaf: Leaf, value: Any, holder: Any) -> Any:
            if leaf.type not in _PRIMITIVES:
                return value
            cel, names = compiled(leaf)
            if not cel.applies:
                return value
            key = id(holder), leaf.field.full_name.removesuffix(leaf.field.name), names
            if key not in holders:
                holders[key] = holder, values.holder(leaf, holder, names)
            given, around = values.field(leaf, value), holders[key][1]
            if not is_condition(rule):
                if (result := cel.transform(run, around, given)) is given:
                    return value
                if names != frozenset():
                    holders.clear()
                return values.plain_field(leaf, result)
            if not cel.holds(run, around, given) and not leaf.element:
                raise RuleFailed(f"{rule.expr} does not hold for {leaf.field.path}")
            return value

        result = walk(record, visit)
        return record if result is record else values.canonical(result)

    return step


def _jsonata(rule: Rule, values: Values) -> Step:
    from schemary.contracts.jsonata import JsonataRule

    jsonata = JsonataRule(rule)

    def step(record: Any, size: int) -> Any:
        if not is_condition(rule):
            return values.plain_record(jsonata.transform(values.json(record)))
        if not jsonata.holds(values.json(record)):
            raise RuleFailed(f"{rule.expr} does not hold")
        return record

    return step


def _top_level(cel: CelRule) -> frozenset[str] | None:
    """The fields that it reads, or None for all."""
    return None if () in cel.reads else frozenset(path[0] for path in cel.reads)
