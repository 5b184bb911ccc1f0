"""Alert rules with their recent values, and incidents."""

from collections import defaultdict
from typing import NamedTuple

from starlette.responses import Response

from schemary.console.rendering.charts import Chart, chart
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
from schemary.registry.audit import webhooks
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring import alerts, connections
from schemary.registry.monitoring.alerts import FIXED_CONDITIONS, METRICS, AlertRule, Comparison, Incident
from schemary.server.jobs.alerts import KEPT_VALUES, Watch
from schemary.web.errors import BadRequest

pages = Pages()

SHOWN_INCIDENTS = 50


class Status(NamedTuple):
    rule: AlertRule
    label: str
    tone: str
    value: str
    trouble: str
    chart: Chart


class Overview(NamedTuple):
    statuses: dict[str, list[Status]]
    """By connection."""
    incidents: list[Incident]
    webhooks: list[str] | None
    """Those that are sent incidents, if the user may know."""


@pages.get("/alerts")
def overview(request: PageRequest) -> Response:
    only = request.query.text("connection")

    def look(tx: Transaction) -> Overview:
        statuses, incidents = defaultdict(list), []
        for rule in alerts.rules(tx):
            if only in ("", rule.connection):
                incidents += (history := alerts.incidents(tx.state, rule))
                watch = request.monitor.watches.get(rule) or Watch(rule)
                statuses[rule.connection].append(_status(watch, firing=bool(history) and not history[0].closed_at))
        incidents.sort(key=lambda incident: (incident.closed_at is not None, -incident.opened_at))
        told = [
            hook.name
            for hook, _ in webhooks.listed(tx)
            if "incident.open".startswith(hook.actions or "") and not hook.subject_prefix
        ]
        return Overview(dict(statuses), incidents, told if tx.may_admin("describe", "webhooks") else None)

    found = request.decide(look)
    names = [name for name in dict.fromkeys([*request.connections, *found.statuses]) if only in ("", name)]
    return request.render(
        "alerts.html",
        names=names,
        managed=request.decide(lambda tx: [name for name in names if connections.may(tx, "manage", name)]),
        only=only,
        metrics=METRICS,
        shown_incidents=SHOWN_INCIDENTS,
        **found._asdict(),
    )


@pages.post("/alerts/{connection}/starters")
def add_starters(request: PageRequest) -> Response:
    request.decide(lambda tx: alerts.add_starters(tx, request.params["connection"]))
    return request.redirect(url("alerts"), "The starter rules are added.")


@pages.post("/alerts/save")
def save(request: PageRequest) -> Response:
    form, metric = request.form, request.form.text("metric")
    comparison: Comparison = "below" if form.text("comparison") == "below" else "above"
    try:
        condition = FIXED_CONDITIONS.get(metric) or (comparison, float(form.required("threshold", "A threshold")))
    except ValueError:
        raise BadRequest("The threshold has to be a number.") from None
    checks = 1 if (given := form.integer("checks")) is None else given
    rule = AlertRule(form.text("connection"), form.required("name", "A name"), metric, *condition, checks)
    request.decide(lambda tx: alerts.save(tx, rule, new=not form.flag("existing")))
    return request.redirect(url("alerts"), f"The rule {rule.name} is saved.")


@pages.post("/alerts/delete")
def delete(request: PageRequest) -> Response:
    request.decide(lambda tx: alerts.remove(tx, request.form.text("connection"), request.form.exact("name")))
    return request.redirect(url("alerts"), "The rule is deleted.")


def _status(watch: Watch, *, firing: bool) -> Status:
    rule, value = watch.rule, watch.values[-1] if watch.values else None
    if firing:
        label, tone = "Firing", "bad"
    elif value is None:
        label, tone = "Not measured" if watch.values else "Waiting", ""
    else:
        label, tone = ("Pending", "warn") if watch.breached else ("OK", "ok")
    words = "" if value is None else METRICS[rule.metric].words(value)
    trouble = watch.trouble if value is None or (rule.metric == "reachable" and not value) else ""
    return Status(rule, label, tone, words, trouble, chart(rule, list(watch.values), KEPT_VALUES))
