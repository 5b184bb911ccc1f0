"""The severities that are set for a subject, a context or all contexts. They are kept in each scope's `Policy`."""

from collections.abc import Mapping

from schemary.formats.severities import Severities, Severity, checked, checked_kind
from schemary.model import inheritance, names
from schemary.registry.engine.schema_rows import Policy
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import configuring
from schemary.registry.subjects.inheritance import chain


def by_scope(state: State, scope: str) -> dict[str, Severities]:
    """Those that bear on a scope, nearest first."""
    return {policy.scope: policy.severities for policy in chain(state, Policy, scope) if policy.severities}


def in_force(state: State, scope: str) -> Severities:
    return inheritance.merge_severities(by_scope(state, scope).values())


def own(state: State, scope: str) -> Severities:
    policy = state.get(Policy, scope)
    return (policy.severities if policy else None) or {}


def visible(tx: Transaction) -> dict[str, Severities]:
    """Of each scope that sets any, if the caller may see its settings."""
    return {
        scope: policy.severities
        for scope, policy in sorted(tx.state.rows(Policy).items())
        if policy.severities and tx.may("describe_configs", scope if names.is_subject(scope) else None)
    }


def update(tx: Transaction, scope: str, changes: Mapping[str, str | None]) -> None:
    """None makes a kind inherit its severity again."""
    configuring.require(tx, "alter_configs", scope)
    severities: dict[str, Severity] = dict(own(tx.state, scope))
    for kind, severity in changes.items():
        if severity is not None:
            severities |= checked({kind: severity})
        else:
            # A stored kind can be reset even if this release does not know it.
            severities.pop(kind if kind in severities else checked_kind(kind), None)
    configuring.update_policy(tx, scope, {"severities": dict(sorted(severities.items())) or None})


def reset(tx: Transaction, scope: str) -> None:
    configuring.update_policy(tx, scope, {"severities": None})
