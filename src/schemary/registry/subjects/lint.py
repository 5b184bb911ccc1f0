"""The admission check that lints a new version. It is off until a severity turns a rule on."""

from schemary.formats.findings import Comparison
from schemary.formats.lint.linter import linted, rules_in_force
from schemary.formats.source import is_costly
from schemary.model.contracts import has_owner
from schemary.registry.engine.schema_rows import Policy
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import severities
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.references import source_of


def check_lint(tx: Transaction, new: Admission) -> Comparison | None:
    """A version that is being restored is not new, so it is not linted."""
    state, source = tx.state, new.candidate.source
    if not state.rows(Policy) or new.stored is not None:
        return None
    own = severities.in_force(state, new.subject)
    rules = rules_in_force(own, source.format, default="off") if own else {}
    if not (rules if new.explain else "error" in rules.values()):
        return None
    source = new.candidate.as_written()
    earlier = source_of(state, state.content(new.peers[-1])) if new.peers else None
    owned = has_owner(new.candidate.metadata)
    key = "lint", source.key, earlier and earlier.key, owned, *rules.items()
    costly = is_costly(source, earlier or "")
    result: Comparison = tx.compute(key, linted, source, earlier, rules, owned, costly=costly)
    return result if new.explain else Comparison(result.findings)
