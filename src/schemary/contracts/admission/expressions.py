"""CEL rules that are sure to fail on a version's records, or that have lost a field."""

from collections.abc import Collection, Container, Iterator
from functools import cached_property
from types import NoneType

from google.protobuf.message import Message
from msgspec.structs import replace

from schemary.contracts.admission.versions import Contracted, expression_rules, type_of
from schemary.contracts.cel.checker import may_equal, noun
from schemary.contracts.cel.rule import Analysis, FieldContext, ForEachField, names_in_guard
from schemary.contracts.errors import InvalidRule
from schemary.contracts.fields import TaggedField, covers, enabled_rules, tagged_fields
from schemary.contracts.inline_rules import inline_rules
from schemary.contracts.layout import Layout
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Finding
from schemary.model import refusals
from schemary.model.contracts import Rule

_PRIMITIVES = frozenset({"STRING", "BYTES", "INT", "LONG", "FLOAT", "DOUBLE", "BOOLEAN"})

Places = dict[tuple[str, str], Analysis]
"""Wherever a rule may be applied: by the name of a field or a Protobuf message, and a field's type."""


def failing_rules(new: Contracted, latest: Contracted | None, configured: Collection[str | None]) -> Iterator[Finding]:
    now, before = _Version(new), latest and _Version(latest)
    for rule in now.rules.values():
        kept = before and before.rules.get(rule.name)
        earlier = before.places(rule) if before and kept and kept.expr == rule.expr else {}
        places = now.places(rule, also=earlier)
        is_configured = rule.name in configured
        lost: InvalidRule | str | None = _lost_field(rule, places, earlier)
        # A config's rule names fields that only some schemas have.
        if before and earlier and not (lost or is_configured) and type_of(rule) == "CEL_FIELD":
            lost = _lost_target(rule, now, before, earlier)
        if lost:
            message = f"Rule '{rule.name}' uses a field that this version drops or changes: {lost}."
            fix = "Keep the field as it was, or change or remove the rule."
            yield refusals.of_rule(refusals.RULE_FIELD_REMOVED, "", message, _hint(fix, is_configured))
        elif found := _sure_fault(rule, places, is_configured=is_configured):
            name, fault = found
            path = name if type_of(rule) == "CEL_FIELD" else ""
            message = f"Rule '{rule.name}' would fail{f' on the field {path!r}' if path else ''}: {fault}."
            fix = f"{fault.fix or 'Correct it.'}{' Tags or a guard keep a rule away from a field.' if path else ''}"
            yield refusals.of_rule(refusals.RULE_INVALID, path, message, _hint(fix, is_configured))


def failing_inline_rules(new: Contracted) -> Iterator[Finding]:
    schema = new.source.parse()
    for rule, _, field, path in inline_rules(Layout(schema, None)):
        try:
            # Some have only the SQL that they were made from.
            fault = _fault(rule, Analysis(rule, schema, field)) if rule.expr else None
        except InvalidRule as error:
            fault = error
        except InvalidSchema:
            return
        if fault:
            message = f"Rule '{rule.name}', written on {repr(path) if path else 'the record'}, would fail: {fault}."
            yield refusals.of_rule(refusals.RULE_INVALID, path, message, fault.fix or "Correct it.")


class _Version:
    def __init__(self, version: Contracted) -> None:
        self._schema, self._metadata = version.source.parse(), version.metadata
        on_records = {rule.name for rule in enabled_rules(version.rule_set)}
        rules = (rule for rule in expression_rules(version.rule_set) if type_of(rule) != "JSONATA")
        self.rules = {rule.name: rule for rule in rules if rule.name in on_records}

    def places(self, rule: Rule, *, also: Container[tuple[str, str]] = ()) -> Places:
        schema = self._schema
        try:
            if type_of(rule) == "CEL":
                return self._messages(rule, also)
            rule = replace(rule, type="CEL_FIELD")
            analysed = ForEachField(Analysis, rule, schema)
            return {
                (field.path, kind): analysed(_context(field, kind))
                for field in self.fields
                if covers(rule, field)
                for kind in sorted(field.value_types & _PRIMITIVES)
            }
        except InvalidSchema:
            # Protobuf cannot build its messages, so no client has records to fail on.
            return {}

    def _messages(self, rule: Rule, also: Container[tuple[str, str]]) -> Places:
        """Up to the first that suits the rule, since the others could change no verdict."""
        found: Places = {}
        is_suited = False
        for name in self._schema.messages() or [""]:
            if not is_suited or (name, "") in also:
                place = found[name, ""] = Analysis(rule, self._schema, message=name)
                is_suited = is_suited or (_is_run(place) and not _fault(rule, place))
        return found

    @cached_property
    def fields(self) -> list[TaggedField]:
        return tagged_fields(self._schema, self._metadata)


def _fault(rule: Rule, place: Analysis) -> InvalidRule | None:
    """Why the part after the guard fails wherever it is run."""
    if place.fault:
        return place.fault
    result, at = place.result.cel_type, place.body.at
    if rule.kind == "CONDITION":
        if bool not in result.kinds and type_of(rule) == "CEL":
            return InvalidRule(f"the condition is {noun(result)}, not a bool", at, "Compare it with something.")
        return place.result.why if place.result.truth is False else None
    takes_any = result.kinds <= {NoneType} or (dict in result.kinds and Message in place.target.kinds)
    if takes_any or may_equal(result, place.target) or {str, bytes} <= result.kinds | place.target.kinds:
        return None
    fix = "If it is a condition, set its kind to CONDITION."
    return InvalidRule(f"the transform puts {noun(result)} in place of {noun(place.target)}", at, fix)


def _is_run(place: Analysis) -> bool:
    """To Confluent's Java client, a guard that fails is false."""
    return place.passes_guard is not False and not place.guard_fault


def _sure_fault(rule: Rule, places: Places, *, is_configured: bool) -> tuple[str, InvalidRule] | None:
    run = {key: place for key, place in places.items() if _is_run(place)}
    faults = {key: fault for key, place in run.items() if (fault := _fault(rule, place))}
    everywhere = len(faults) == len(run)
    for key, fault in faults.items():
        # A config's rule is written for many schemas, and its guard may be what keeps it off this one's records.
        is_reached = run[key].passes_guard or (everywhere and not is_configured)
        # Of a Protobuf schema's messages, only one need be the one that is sent.
        if is_reached and (everywhere or type_of(rule) == "CEL_FIELD"):
            return key[0], fault
    return None


def _lost_field(rule: Rule, places: Places, earlier: Places) -> InvalidRule | None:
    """What the rule could read in the version before, and no longer can."""
    for key, before in earlier.items():
        if not _is_run(before) or _fault(rule, before):
            continue
        now = places.get(key)
        if now and now.passes_guard is not False:
            if fault := now.guard_fault or _fault(rule, now):
                return fault
            for at in sorted(now.absent.keys() - before.absent.keys()):
                return InvalidRule(f"the schema no longer declares '{now.absent[at]}'", at)
        if type_of(rule) == "CEL":
            # The first message that suits the rule is taken for the one that is sent.
            break
    return None


def _lost_target(rule: Rule, now: _Version, before: _Version, earlier: Places) -> str | None:
    """A field that the guard picks by its name. Under another, it would slip from under the rule."""
    applied = {path for (path, _), place in earlier.items() if _is_run(place)}
    names = {name for field in now.fields for name in (field.name, field.full_name)}
    named = names_in_guard(rule) - names
    lost = (field for field in before.fields if field.path in applied and named & {field.name, field.full_name})
    return next((f"its guard names the field '{field.path}'" for field in lost), None)


def _context(field: TaggedField, kind: str) -> FieldContext:
    return FieldContext(field.full_name, field.name, kind, sorted(field.tags))


def _hint(fix: str, is_configured: bool) -> str:
    if not is_configured:
        return fix
    return f"{fix} The rule comes from a config's rule set, where a guard such as `has(message.x) ;` can limit it."
