"""The bodies of the calls for alert rules and incidents."""

from msgspec import Struct

from schemary.api.security import Strict
from schemary.model.alerts import AlertState, Comparison


class AlertCondition(Strict):
    """`reachable` and `read_only` need no comparison or threshold. For the others, the default is `above`."""

    metric: str
    comparison: Comparison | None = None
    threshold: float | None = None
    checks: int = 1
    """How many in a row have to meet the condition."""


class NewAlertRule(AlertCondition, kw_only=True):
    connection: str
    name: str


class AlertRuleBody(Struct):
    connection: str
    name: str
    metric: str
    comparison: Comparison
    threshold: float
    checks: int
    condition: str
    """In words."""
    state: AlertState
    value: float | None
    """The latest, as the process that answers has measured it."""
    problem: str
    """Why there is no value, or why the registry is unreachable."""
    recent_values: list[float | None]
    """Oldest first, with null where nothing was measured."""
    may_change: bool


class IncidentBody(Struct):
    connection: str
    alert_rule: str
    condition: str
    """As it was when the incident opened."""
    detail: str
    opened_at: int
    closed_at: int | None
