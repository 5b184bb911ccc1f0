"""Alert rules with their current values, and incidents."""

from schemary.api.alerts import AlertCondition, AlertRuleBody, IncidentBody, NewAlertRule
from schemary.model.alerts import FIXED_CONDITIONS, METRICS
from schemary.model.errors import Invalid
from schemary.registry.engine.standby import standby_of
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring import alerts, connections
from schemary.registry.monitoring.alerts import AlertRule
from schemary.registry.monitoring.watches import Watch
from schemary.web.request import Request
from schemary.web.routes import SIGNED_IN, Routes, on_results

routes = Routes()

ONE = "/alert-rules/{connection}/{name}"


@routes.add("GET", "/alert-rules", on_results("describe"), query={"connection": str}, reply=list[AlertRuleBody])
def list_alert_rules(tx: Transaction, request: Request) -> list[AlertRuleBody]:
    """List alert rules, with their states and the values that this process has measured."""
    return [_body(tx, request, rule) for rule in _asked_for(tx, request)]


@routes.add("POST", "/alert-rules", SIGNED_IN, body=NewAlertRule, reply=AlertRuleBody)
def create_alert_rule(tx: Transaction, request: Request) -> AlertRuleBody:
    """Create an alert rule. Needs `alter` on its connection."""
    body = request.json(NewAlertRule)
    rule = _alert_rule(body.connection, body.name, body)
    alerts.save(tx, rule, new=True)
    return _body(tx, request, rule)


@routes.add("PUT", ONE, SIGNED_IN, body=AlertCondition, reply=AlertRuleBody)
def update_alert_rule(tx: Transaction, request: Request) -> AlertRuleBody:
    """Replace an alert rule's condition, which closes its incident. Needs `alter` on its connection."""
    rule = _alert_rule(request.params["connection"], request.params["name"], request.json(AlertCondition))
    alerts.save(tx, rule, new=False)
    return _body(tx, request, rule)


@routes.add("DELETE", ONE, SIGNED_IN)
def delete_alert_rule(tx: Transaction, request: Request) -> None:
    """Delete an alert rule and its incidents. Needs `alter` on its connection."""
    alerts.remove(tx, request.params["connection"], request.params["name"])


@routes.add("POST", "/connections/{name}/starter-alert-rules", SIGNED_IN, reply=list[AlertRuleBody])
def add_starters(tx: Transaction, request: Request) -> list[AlertRuleBody]:
    """Add the alert rules Unreachable and Read-only, unless their metrics have one. Needs `alter` on the connection."""
    return [_body(tx, request, rule) for rule in alerts.add_starters(tx, request.params["name"])]


@routes.add(
    "GET", "/incidents", on_results("describe"), query={"connection": str, "open": bool}, reply=list[IncidentBody]
)
def list_incidents(tx: Transaction, request: Request) -> list[IncidentBody]:
    """List incidents: the open ones, and then the closed ones, each newest first."""
    found = [incident for rule in _asked_for(tx, request) for incident in alerts.incidents(tx.state, rule)]
    if request.flag("open"):
        found = [incident for incident in found if incident.closed_at is None]
    found.sort(key=lambda incident: (incident.closed_at is not None, -incident.opened_at))
    return [
        IncidentBody(one.rule.connection, one.rule.name, one.rule.condition, one.detail, one.opened_at, one.closed_at)
        for one in found
    ]


def _asked_for(tx: Transaction, request: Request) -> list[AlertRule]:
    connection = request.text("connection")
    return [rule for rule in alerts.visible(tx) if connection in ("", rule.connection)]


def _alert_rule(connection: str, name: str, given: AlertCondition) -> AlertRule:
    if fixed := FIXED_CONDITIONS.get(given.metric):
        comparison, threshold = fixed
        if given.comparison not in (None, comparison) or given.threshold not in (None, threshold):
            raise Invalid(f"An alert rule on {given.metric} takes no comparison or threshold")
    elif given.threshold is None and given.metric in METRICS:
        raise Invalid(f"An alert rule on {given.metric} needs a threshold")
    else:
        comparison, threshold = given.comparison or "above", given.threshold or 0
    return AlertRule(connection, name, given.metric, comparison, threshold, given.checks)


def _body(tx: Transaction, request: Request, rule: AlertRule) -> AlertRuleBody:
    watch = request.services.watches.get(rule) or Watch(rule)
    # A standby opens no incident: those that it has are the primary's.
    is_firing = watch.is_due if standby_of(tx.state) else alerts.is_firing(tx.state, rule)
    return AlertRuleBody(
        connection=rule.connection,
        name=rule.name,
        metric=rule.metric,
        comparison=rule.comparison,
        threshold=rule.threshold,
        checks=rule.checks,
        condition=rule.condition,
        state="firing" if is_firing else watch.state,
        value=watch.value,
        problem=watch.problem,
        recent_values=list(watch.values),
        may_change=connections.may(tx, "manage", rule.connection),
    )
