"""Alert rules with their recent values, and incidents."""

from collections import defaultdict

from starlette.responses import Response

from schemary.api.alerts import AlertCondition
from schemary.api.security import WebhookBody
from schemary.client.alerts import AlertsClient
from schemary.client.security import SecurityClient
from schemary.console.forms.fields import Fields
from schemary.console.forms.revisions import unless_changed
from schemary.console.rendering.charts import chart
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
from schemary.model.alerts import FIXED_CONDITIONS, METRICS, AlertState
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring.alerts import AlertRule
from schemary.web.errors import BadRequest

pages = Pages()

SHOWN_INCIDENTS = 50
_BADGES: dict[AlertState, tuple[str, str]] = {
    "firing": ("Firing", "bad"),
    "pending": ("Pending", "warn"),
    "ok": ("OK", "ok"),
    "not_measured": ("Not measured", ""),
    "waiting": ("Waiting", ""),
}


@pages.get("/alerts")
def overview(request: PageRequest) -> Response:
    client, only = AlertsClient(request.local_client), request.query.text("connection")
    alert_rules = defaultdict(list)
    managed = {name for name, granted in request.connections.items() if "manage" in granted.grants}
    for rule in client.alert_rules(only):
        alert_rules[rule.connection].append(rule)
        # Its connection may have been removed since.
        if rule.may_change:
            managed.add(rule.connection)
    names = [name for name in dict.fromkeys([*request.connections, *alert_rules]) if only in ("", name)]
    return request.render(
        "alerts.html",
        names=names,
        managed=[name for name in names if name in managed],
        only=only,
        alert_rules=dict(alert_rules),
        incidents=client.incidents(only),
        webhooks=_webhooks_for_incidents(request),
        metrics=METRICS,
        badges=_BADGES,
        chart_of=chart,
        shown_incidents=SHOWN_INCIDENTS,
    )


@pages.post("/alerts/{connection}/starters")
def add_starters(request: PageRequest) -> Response:
    AlertsClient(request.local_client).add_starters(request.params["connection"])
    return request.redirect(url("alerts"), "The starter rules are added.")


@pages.post("/alerts/save")
def save(request: PageRequest) -> Response:
    client, form = AlertsClient(request.local_client), request.form
    connection, name = form.text("connection"), form.required("name", "A name")

    def current(tx: Transaction) -> dict[str, object]:
        rule = tx.state.get(AlertRule, f"{connection}/{name}")
        return {"rule": rule and (rule.metric, rule.comparison, float(rule.threshold), rule.checks)}

    send = client.update if form.flag("existing") else client.create
    with unless_changed(form, "The alert rule", current):
        send(connection, name, _condition(form))
    return request.redirect(url("alerts"), f"The alert rule {name} is saved.")


@pages.post("/alerts/delete")
def delete(request: PageRequest) -> Response:
    AlertsClient(request.local_client).delete(request.form.text("connection"), request.form.exact("name"))
    return request.redirect(url("alerts"), "The alert rule is deleted.")


def _condition(form: Fields) -> AlertCondition:
    checks = form.integer("checks")
    condition = AlertCondition(form.text("metric"), checks=1 if checks is None else checks)
    if condition.metric not in FIXED_CONDITIONS:
        condition.comparison = "below" if form.text("comparison") == "below" else "above"
        try:
            condition.threshold = float(form.required("threshold", "A threshold"))
        except ValueError:
            raise BadRequest("The threshold has to be a number.") from None
    return condition


def _webhooks_for_incidents(request: PageRequest) -> list[WebhookBody] | None:
    """None if the user may not know. That is asked first, since each refusal is logged and this page refreshes."""
    if not request.decide(lambda tx: tx.may_admin("describe", "webhooks")):
        return None
    return [
        hook
        for hook in SecurityClient(request.local_client).webhooks()
        if "incident.open".startswith(tuple(hook.actions) or "") and not hook.subject_prefix
    ]
