"""What the checks are given."""

from typing import NamedTuple

from schemary.contracts.fields import may_have_inline_rules
from schemary.formats.source import Source
from schemary.model.contracts import Metadata, Rule, RuleSet, rules_in


class Contracted(NamedTuple):
    """A version as it is, or would be, stored."""

    source: Source
    metadata: Metadata | None
    rule_set: RuleSet | None


def may_have_rules(source: Source, rule_set: RuleSet | None) -> bool:
    return rule_set is not None or may_have_inline_rules(source)


def type_of(rule: Rule) -> str:
    """Confluent's Java client takes a type in any case."""
    return (rule.type or "").upper()


def expression_rules(rule_set: RuleSet | None) -> list[Rule]:
    """The enabled rules that have an expression in a language that is known here."""
    if rule_set is None or rule_set.enable_at == "NONE":
        return []
    rules = (rule for rule in rules_in(rule_set) if not rule.disabled and rule.expr is not None)
    return [rule for rule in rules if type_of(rule) in ("CEL", "CEL_FIELD", "JSONATA")]
