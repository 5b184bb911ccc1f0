"""Alert rules, and the incidents that they open. Measurements are not stored: each node takes its own."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from schemary.model.alerts import FIXED_CONDITIONS, METRICS, Comparison, breaches
from schemary.model.errors import Invalid
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, NotFound
from schemary.registry.monitoring import connections
from schemary.registry.security.users import checked_name

MAX_RULES = 50
"""For each connection."""
MAX_CHECKS = 100
KEPT_INCIDENTS = 20
"""For each rule. The audit log has the older ones."""
DISAGREEMENT_MILLISECONDS = 600_000


class AlertRule(Row, frozen=True):
    table = "alert_rule"

    connection: str
    name: str
    metric: str
    comparison: Comparison
    threshold: float
    checks: int
    """How many in a row have to meet the condition."""

    @property
    def key(self) -> str:
        return f"{self.connection}/{self.name}"

    @property
    def condition(self) -> str:
        metric = METRICS[self.metric]
        if metric.states:
            return f"The registry is {metric.states[self.comparison == 'above']}"
        return f"{metric.label} is {self.comparison} {metric.words(self.threshold)}"

    def is_breached_by(self, value: float) -> bool:
        return breaches(value, self.comparison, self.threshold)


class Incident(Row, frozen=True):
    table = "incident"

    rule: AlertRule
    """As it was when the incident opened."""
    opened_at: int
    detail: str
    closed_at: int | None = None

    @property
    def key(self) -> str:
        return f"{self.opened_at}/{self.rule.key}"


class Evaluation(NamedTuple):
    """What one node has found, at each of its checks from `since` to `at`."""

    rule: AlertRule
    breached: bool
    since: int
    at: int
    detail: str


_BY_RULE = Index(Incident, lambda incident: (incident.rule.key,))


def starters(connection: str) -> list[AlertRule]:
    return [
        AlertRule(connection, name, metric, *FIXED_CONDITIONS[metric], checks)
        for name, metric, checks in (("Unreachable", "reachable", 2), ("Read-only", "read_only", 1))
    ]


def visible(tx: Transaction) -> list[AlertRule]:
    """Those that the caller may see."""
    known = connections.every(tx.state)

    def may_see(name: str) -> bool:
        # Everyone may view this registry's connection, but not everyone may count its subjects.
        is_own = name in known and known[name].own_registry
        allowed = not is_own or tx.may("describe") or connections.may(tx, "manage", name)
        return allowed and connections.may(tx, "view", name)

    return [rule for _, rule in sorted(tx.state.rows(AlertRule).items()) if may_see(rule.connection)]


def incidents(state: State, rule: AlertRule) -> list[Incident]:
    """Newest first. Only the first can be open."""
    return sorted(state.find(_BY_RULE, rule.key), key=lambda incident: -incident.opened_at)


def is_firing(state: State, rule: AlertRule) -> bool:
    return any(incident.closed_at is None for incident in state.find(_BY_RULE, rule.key))


def save(tx: Transaction, rule: AlertRule, *, new: bool) -> None:
    connections.named(tx, rule.connection, "manage")
    checked_name("rule", rule.name)
    if rule.metric not in METRICS:
        raise Invalid(f"An alert rule measures one of {', '.join(METRICS)}")
    if not (math.isfinite(rule.threshold) and 0 <= rule.threshold <= 10**12 and 1 <= rule.checks <= MAX_CHECKS):
        raise Invalid(f"An alert rule needs a threshold from 0 to 10^12, and 1 to {MAX_CHECKS} checks in a row")
    old = tx.state.get(AlertRule, rule.key) if new else _named(tx, rule.connection, rule.name)
    if new and old:
        raise Conflict(f"The connection '{rule.connection}' already has an alert rule '{rule.name}'")
    if new and sum(other.connection == rule.connection for other in tx.state.rows(AlertRule).values()) >= MAX_RULES:
        raise Conflict(f"The connection has {MAX_RULES} alert rules, which is the limit")
    if rule != old:
        tx.put(rule)
        tx.audit("alert.create" if new else "alert.update", target=_target(rule), before=old, after=rule)
        _close(tx, rule, tx.now, "The rule was changed.")


def add_starters(tx: Transaction, connection: str) -> list[AlertRule]:
    """Adds and returns those whose metric has no alert rule yet."""
    connections.named(tx, connection, "manage")
    watched = {rule.metric for rule in tx.state.rows(AlertRule).values() if rule.connection == connection}
    added = [rule for rule in starters(connection) if rule.metric not in watched]
    for rule in added:
        save(tx, rule, new=True)
    return added


def remove(tx: Transaction, connection: str, name: str) -> None:
    connections.require(tx, "manage", connection)
    _remove(tx, _named(tx, connection, name))


def remove_all(tx: Transaction, connection: str) -> None:
    """For a caller who has been found to manage the connection."""
    for rule in list(tx.state.rows(AlertRule).values()):
        if rule.connection == connection:
            _remove(tx, rule)


def _remove(tx: Transaction, rule: AlertRule) -> None:
    _close(tx, rule, tx.now, "The rule was deleted.")
    for row in (*incidents(tx.state, rule), rule):
        tx.erase(row)
    tx.audit("alert.delete", target=_target(rule), before=rule)


def record_evaluation(tx: Transaction, evaluation: Evaluation, link: str) -> None:
    """Open or close the rule's incident, unless another node already has.

    An evaluation that began before the last change is not news: its node is behind, or sees the network differently.
    It counts only after a long wait, so two nodes that disagree do not open and close an incident at every check.
    """
    rule = evaluation.rule
    history = incidents(tx.state, rule)
    is_open = is_firing(tx.state, rule)
    changed_at = (history[0].closed_at or history[0].opened_at) if history else 0
    is_news = evaluation.since > changed_at
    if tx.state.get(AlertRule, rule.key) != rule or evaluation.breached == is_open:
        return
    if not is_news and evaluation.at - changed_at < DISAGREEMENT_MILLISECONDS:
        return
    at = evaluation.since if is_news else evaluation.at
    if not evaluation.breached:
        _close(tx, rule, at, evaluation.detail, link)
        return
    for old in history[KEPT_INCIDENTS - 1 :]:
        tx.erase(old)
    _record(tx, Incident(rule, at, evaluation.detail), evaluation.detail, link)


def _close(tx: Transaction, rule: AlertRule, at: int, detail: str, link: str | None = None) -> None:
    for incident in incidents(tx.state, rule):
        if incident.closed_at is None:
            _record(tx, replace(incident, closed_at=at), detail, link)


def _record(tx: Transaction, incident: Incident, detail: str, link: str | None) -> None:
    rule = incident.rule
    tx.put(incident)
    told = {
        "connection": rule.connection,
        "rule": rule.name,
        "condition": rule.condition,
        "detail": detail,
        "opened_at": incident.opened_at,
        "closed_at": incident.closed_at,
        "link": link,
    }
    action = "incident.open" if incident.closed_at is None else "incident.close"
    tx.audit(action, target=_target(rule), after={name: value for name, value in told.items() if value is not None})


def _named(tx: Transaction, connection: str, name: str) -> AlertRule:
    if (rule := tx.state.get(AlertRule, f"{connection}/{name}")) and rule.connection == connection:
        return rule
    raise NotFound(f"The connection '{connection}' has no alert rule '{name}'")


def _target(rule: AlertRule) -> str:
    return f"{rule.name} on {rule.connection}"
