"""Linting one schema. The command, `plan` and the server all get their findings here.

Only what a text itself declares is linted, so a schema is reported once however many others import it.
"""

from contextlib import suppress
from importlib import import_module

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Finding, Position
from schemary.formats.lint.rules import LINT, RULES
from schemary.formats.reporting import locate
from schemary.formats.schema import Schema
from schemary.formats.severities import Severities, Severity
from schemary.formats.source import Source

_MODULES = {"AVRO": "avro", "JSON": "jsonschema", "PROTOBUF": "protobuf"}
"""Each has `hazards(schema, earlier)` for the default rules and `style_faults(schema)` for the others."""


def rules_in_force(severities: Severities, format: str, *, default: Severity) -> dict[str, Severity]:
    """The severity of each rule that is on. `default` stands in for `LINT` where that is not set."""
    groups: dict[str, Severity] = {"default": severities.get(LINT, default), "style": "off"}
    own = {kind: severities.get(kind, groups[rule.group]) for kind, rule in RULES.items() if format in rule.formats}
    return {kind: severity for kind, severity in own.items() if severity != "off"}


def linted(candidate: Source, earlier: Source | None, rules: Severities, owned: bool) -> Comparison:
    """`rules` is from `rules_in_force`. `owned` says that the candidate's metadata names an owner."""
    former = None
    if earlier is not None and earlier.format == candidate.format:
        # An import can bring text that only another product's parser took.
        with suppress(InvalidSchema):
            former = earlier.parse()
    if owned:
        rules = {kind: severity for kind, severity in rules.items() if kind != "OWNER_MISSING"}
    findings = _found(candidate.parse(), former, rules)
    if not findings:
        return Comparison()
    locate(findings, candidate)
    findings.sort(key=lambda each: _order(each.position or Position()))
    old = _found(former, None, rules) if former else []
    excused = {(each.kind, each.path) for each in old if RULES[each.kind].excuses_old}
    result = Comparison()
    for finding in findings:
        refuses = rules[finding.kind] == "error" and (finding.kind, finding.path) not in excused
        (result.findings if refuses else result.warnings).append(finding)
    return result


def _found(schema: Schema, earlier: Schema | None, rules: Severities) -> list[Finding]:
    if not rules:
        return []
    module = import_module(f"schemary.formats.lint.{_MODULES[schema.format]}")
    findings = list(module.hazards(schema, earlier))
    if any(RULES[kind].group == "style" for kind in rules):
        findings += module.style_faults(schema)
    return [finding for finding in findings if finding.kind in rules]


def _order(position: Position) -> tuple[int, int]:
    return position.line or 0, position.column or 0
