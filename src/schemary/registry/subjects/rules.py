"""The admission check on a version's data-contract rules."""

import msgspec

from schemary.contracts.admission.checking import dropped_encryption, rule_findings
from schemary.contracts.admission.versions import Contracted, may_have_rules
from schemary.formats.findings import Comparison
from schemary.formats.source import is_costly
from schemary.model import refusals
from schemary.model.contracts import rules_in
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.compatibility import for_caller
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.references import source_of
from schemary.runtime.workers import TooCostly


def check_rules(tx: Transaction, new: Admission) -> Comparison | None:
    """A version that is being restored is not new, so it keeps the rules that it had."""
    own, state, config = new.candidate, tx.state, new.config
    if new.stored is not None:
        return None
    before = state.content(new.earlier[-1]).rule_set if new.explain and new.earlier else None
    warnings = dropped_encryption(own.rule_set, before) if before else []
    if not may_have_rules(own.source, own.rule_set):
        return Comparison([], warnings) if warnings else None
    version, latest = Contracted(own.source, own.metadata, own.rule_set), None
    if new.earlier:
        content = state.content(new.earlier[-1])
        latest = Contracted(source_of(state, content), content.metadata, content.rule_set)
    configured = [rule.name for each in (config.default_rule_set, config.override_rule_set) for rule in rules_in(each)]
    versions = [version, latest] if latest else [version]
    key = "rules", *configured, *((each.source.key, msgspec.json.encode(each[1:])) for each in versions)
    costly = is_costly(*(each.source for each in versions))
    try:
        findings = tx.compute(key, rule_findings, version, latest, configured, costly=costly)
    except TooCostly as error:
        findings = [refusals.rules_too_costly(error)]
    return for_caller(tx, new, Comparison(findings, warnings), new.earlier[-1:])
