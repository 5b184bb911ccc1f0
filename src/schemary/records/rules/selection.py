"""Which of a rule set's rules a client runs, in what order, and what follows when one succeeds or fails."""

from collections.abc import Sequence
from typing import Literal

from schemary.model.contracts import Rule, RuleSet

Mode = Literal["WRITE", "READ", "UPGRADE", "DOWNGRADE"]
Phase = Literal["domain_rules", "encoding_rules", "migration_rules"]

_FORWARD = ("WRITE", "UPGRADE")
_FIELD_RULES = ("ENCRYPT", "CEL_FIELD")


def rules_for(rule_set: RuleSet | None, phase: Phase, mode: Mode) -> list[Rule]:
    """Reading and downgrading undo what writing and upgrading did, so they run backwards."""
    if rule_set is None or (rule_set.enable_at or "ALL") not in ("ALL", "CLIENT"):
        return []
    listed: Sequence[Rule] = getattr(rule_set, phase) or ()
    modes = mode, "WRITEREAD" if mode in ("WRITE", "READ") else "UPDOWN"
    rules, seen = [], set()
    for rule in listed:
        # Of the field transforms that are alike but for their parameters, the first counts, even if it is disabled.
        likeness = rule.type, rule.mode, frozenset(rule.tags or ())
        if rule.type in _FIELD_RULES and rule.tags and not is_condition(rule):
            if likeness in seen:
                continue
            seen.add(likeness)
        if not rule.disabled and (rule.mode or "WRITEREAD") in modes:
            rules.append(rule)
    return rules if mode in _FORWARD else rules[::-1]


def is_condition(rule: Rule) -> bool:
    return rule.kind == "CONDITION"


def on_success(rule: Rule, mode: Mode) -> str:
    return _action(rule.on_success, mode) or "NONE"


def on_failure(rule: Rule, mode: Mode) -> str:
    return _action(rule.on_failure, mode) or "ERROR"


def named(rule: Rule) -> str:
    return f"the rule {rule.name} ({rule.type})"


def _action(actions: str | None, mode: Mode) -> str:
    """A rule with two modes may have an action for each, as in `ERROR,NONE`."""
    both = (actions or "").split(",")
    return both[0 if mode in _FORWARD else -1].strip().upper()
