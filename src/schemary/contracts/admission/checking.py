"""The refusals that a version's rules earn. The engines are imported only for a version that has rules for them."""

from collections.abc import Collection, Iterator

from schemary.contracts.admission.versions import Contracted, expression_rules, type_of
from schemary.contracts.errors import InvalidRule
from schemary.contracts.fields import encryption_rules, may_have_inline_rules
from schemary.formats import effort
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Finding
from schemary.formats.table import RECORD_FORMATS
from schemary.model import refusals
from schemary.model.contracts import RuleSet, rules_in

_MOST_FINDINGS = 20


def unparsable(rule_set: RuleSet | None) -> list[Finding]:
    """All that can be said of a config's rules, which have no schema yet."""
    findings = []
    for rule in expression_rules(rule_set):
        effort.unbounded()
        try:
            if type_of(rule) == "JSONATA":
                from schemary.contracts.jsonata import JsonataRule

                JsonataRule(rule)
            else:
                from schemary.contracts.cel.rule import parsed

                parsed(rule)
        except InvalidRule as fault:
            message = f"Rule '{rule.name}' does not parse: {fault}."
            findings.append(refusals.of_rule(refusals.RULE_INVALID, "", message, fault.fix or "Correct it."))
    return findings[:_MOST_FINDINGS]


def rule_findings(new: Contracted, latest: Contracted | None, configured: Collection[str | None]) -> list[Finding]:
    """`latest` is the version that it would follow. `configured` names the rules that come from a config."""
    if (findings := unparsable(new.rule_set)) or not _describes_records(new):
        return findings
    earlier = latest if latest and _describes_records(latest) else None
    return list(_tried(new, earlier, configured))[:_MOST_FINDINGS]


def dropped_encryption(new: RuleSet | None, latest: RuleSet | None) -> list[Finding]:
    """Warnings. A rule set that is sent to add one rule replaces all the others, which its author may not expect."""
    kept, warnings = {rule.name for rule in rules_in(new)}, []
    if encryption_rules(new, "ENCRYPT_PAYLOAD"):
        return []
    renamed = {frozenset(rule.tags or ()) for rule in encryption_rules(new)}
    of_fields = (rule for rule in encryption_rules(latest) if frozenset(rule.tags or ()) not in renamed)
    for rule in (*of_fields, *encryption_rules(latest, "ENCRYPT_PAYLOAD")):
        if rule.name not in kept:
            message = f"Rule '{rule.name}' is not in the new rule set, so what it encrypts may be written in the clear."
            fix = "A rule set replaces the one before it: repeat the rule, or disable it to stop on purpose."
            warnings.append(refusals.of_rule(refusals.ENCRYPTION_RULE_REMOVED, "", message, fix))
    return warnings[:_MOST_FINDINGS]


def _tried(new: Contracted, latest: Contracted | None, configured: Collection[str | None]) -> Iterator[Finding]:
    if latest:
        from schemary.contracts.admission.encryption import unencrypted_fields

        yield from unencrypted_fields(new, latest)
    types = set(map(type_of, expression_rules(new.rule_set)))
    if types - {"JSONATA"}:
        from schemary.contracts.admission.expressions import failing_rules

        yield from failing_rules(new, latest, configured)
    if may_have_inline_rules(new.source):
        from schemary.contracts.admission.expressions import failing_inline_rules

        effort.unbounded()
        yield from failing_inline_rules(new)
    if latest and "JSONATA" in types:
        from schemary.contracts.admission.migrations import failing_migrations

        yield from failing_migrations(new, latest)


def _describes_records(version: Contracted) -> bool:
    """An imported version need not parse, and a new one that does not is for another check to refuse."""
    try:
        return version.source.format in RECORD_FORMATS and bool(version.source.parse())
    except InvalidSchema:
        return False
