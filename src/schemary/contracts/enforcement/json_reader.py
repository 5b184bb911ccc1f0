"""Validates a JSON record with its `format`s, and finds the values that rules look at."""

import json
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import msgspec

from schemary.contracts.enforcement.plan import FieldChecks, Plan
from schemary.contracts.enforcement.reading import Violation, Visit
from schemary.contracts.walker import FieldWalker, Leaf
from schemary.formats.errors import InvalidValue
from schemary.formats.jsonschema.records.codec import JsonCodec, WrongFormat
from schemary.formats.jsonschema.records.variants import format_of, subschemas_at, variant
from schemary.formats.jsonschema.schema import JsonSchema
from schemary.formats.jsonschema.syntax.export import Style
from schemary.formats.jsonschema.syntax.nodes import reached
from schemary.formats.shapes import Shape
from schemary.model.enforcement import RuleStatus

_BASE64_OF_16_BYTES = "^[A-Za-z0-9+/]{22,}={0,2}$"
_decode = msgspec.json.Decoder().decode


class JsonReader:
    is_quick = True

    def __init__(self, plan: Plan, schema: JsonSchema, *, has_tags: bool) -> None:
        named = {name for node in reached(schema.root) if (name := format_of(node))} if plan.enforced else set()
        formats = named & _known_formats() if named else named
        secret = [place for place in plan.layout.places if plan.secret_of(place.field)]
        self.statuses = [
            RuleStatus(name, "format", name in formats, reason=None if name in formats else "it is not a known format")
            for name in sorted(named)
        ] + [
            RuleStatus("format", "format", False, place.field.path, "the field is encrypted")
            for place in secret
            if formats and _has_format(schema, place.inside.names)
        ]
        root = schema.root
        if formats or secret:
            root = variant(root, formats, [place.inside.names for place in secret], _BASE64_OF_16_BYTES)
        style = (Style.FORMATS if formats else Style.PLAIN) | (Style.MASKED if has_tags else Style.PLAIN)
        self._validate = JsonCodec(root, style).validate
        rules = plan.field_rules if plan.enforced else []
        tags = {tag for rule in rules for tag in rule.tags or ()} if all(rule.tags for rule in rules) else None
        self._walk = FieldWalker(schema, plan.metadata, tags) if rules else None
        self._checks_of = lru_cache(10_000)(plan.checks_of)
        self._root = plan.layout.roots[0].shape
        self._inline: dict[Shape, dict[tuple[str, str | None], FieldChecks]] = {}
        for inline, checks in plan.inline:
            self._inline.setdefault(inline.holder.shape, {}).setdefault((inline.field.name, inline.rule.expr), checks)
        self._loads = bool(self._walk or plan.conditions or plan.inline)

    def read(self, payload: bytes, visits: list[Visit]) -> Any:
        try:
            self._validate(payload)
        except InvalidValue as error:
            with suppress(InvalidValue):
                self._visit(_loaded(payload), visits)
            if isinstance(error, WrongFormat):
                raise Violation("format", error.format, f"breaks the format {error.format}: {error}") from None
            raise
        if not self._loads:
            return None
        record = _loaded(payload)
        if self._walk:
            self._visit(record, visits)
        if self._inline:
            self._visit_inline(record, visits)
        return record

    def _visit_inline(self, record: Any, visits: list[Visit]) -> None:
        pending, seen = [(self._root, record)], set()
        for shape, value in pending:
            # Only objects hold rules, and subschemas can form a loop.
            if type(value) not in (dict, list) or not shape.reached or (shape, id(value)) in seen:
                continue
            seen.add((shape, id(value)))
            if shape.branches:
                pending += [(shape.parts[index][1], value) for index, _ in shape.branches.of(value)]
            elif shape.is_union:
                pending += [(part, value) for _, part in shape.parts]
            elif shape.type == "ARRAY" and type(value) is list:
                pending += [(part, item) for _, part in shape.parts for item in value]
            if type(value) is dict:
                visits += [(checks, None, value, False) for checks in self._inline.get(shape, {}).values()]
                pending += [(member.shape, value[member.name]) for member in shape.members if member.name in value]

    def _visit(self, record: Any, visits: list[Visit]) -> None:
        def note(leaf: Leaf, value: Any, holder: Any) -> Any:
            # Confluent's Python client runs no rule on a null, though its Java client does.
            if value is not None and (checks := self._checks_of(leaf.field, leaf.type)):
                visits.append((checks, value, holder, leaf.element))
            return value

        if self._walk:
            self._walk(record, note)


def _loaded(payload: bytes) -> Any:
    try:
        try:
            return _decode(payload)
        except msgspec.DecodeError:
            # It refuses numbers beyond a double's range, which are valid JSON.
            return json.loads(payload)
    except (ValueError, RecursionError):
        raise InvalidValue("it cannot be read as JSON") from None


def _has_format(schema: JsonSchema, names: tuple[str, ...]) -> bool:
    return any(map(format_of, subschemas_at(schema.root, names)))


@cache
def _known_formats() -> frozenset[str]:
    import jsonschema_rs

    return frozenset(jsonschema_rs.known_formats(jsonschema_rs.Draft202012))
