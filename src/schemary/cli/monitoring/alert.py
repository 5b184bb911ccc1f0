"""`schemary alert`: alert rules, their current values, and incidents."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from schemary.api.alerts import AlertCondition, AlertRuleBody, IncidentBody
from schemary.cli.connection import connection_options, reason_option
from schemary.cli.groups import Group
from schemary.cli.monitoring.clients import alerts_client
from schemary.cli.options import F, stacked
from schemary.cli.output import format_option, print_data, print_table, printable
from schemary.cli.security.shared import shown_time
from schemary.model.alerts import METRICS
from schemary.model.connections import LOCAL

_ON = click.option("--connection", default=LOCAL, show_default=True, metavar="NAME", help="The connection to watch.")
_ONLY = click.option("--connection", metavar="NAME", help="Only those of this connection.")


def _condition_options(*, new: bool) -> Callable[[F], F]:
    return stacked(
        click.argument("name"),
        _ON,
        click.option("--metric", type=click.Choice(list(METRICS)), required=new, help="What to measure."),
        click.option("--above", type=float, help="Fire when the value is above this."),
        click.option("--below", type=float, help="Fire when the value is below this."),
        click.option("--checks", type=int, help="How many checks in a row have to meet the condition; 1 at first."),
        format_option(AlertRuleBody),
        reason_option,
        connection_options,
    )


@click.group(cls=Group, example="schemary alert list")
def alert() -> None:
    """Manage alert rules, and list incidents."""


@alert.command("list", example="schemary alert list --connection local")
@_ONLY
@format_option(AlertRuleBody)
@connection_options
def list_alert_rules(connection: str | None) -> None:
    """List alert rules, with their states and current values."""
    rules = alerts_client().alert_rules(connection)
    _print(rules, rules)


@alert.command(example="schemary alert create Slow --metric response_time --above 500 --checks 3")
@_condition_options(new=True)
def create(name: str, connection: str, metric: str, **flags: Any) -> None:
    """Create an alert rule."""
    rule = alerts_client().create(connection, name, _changed(AlertCondition(metric), **flags))
    _print(rule, [rule])


@alert.command(example="schemary alert update Slow --above 800")
@_condition_options(new=False)
def update(name: str, connection: str, metric: str | None, **flags: Any) -> None:
    """Change an alert rule, which closes its incident. What is not given is kept."""
    client = alerts_client()
    saved = next((rule for rule in client.alert_rules(connection) if rule.name == name), None)
    if saved is None:
        raise click.ClickException(printable(f"The connection '{connection}' has no alert rule '{name}'"))
    if metric in (None, saved.metric):
        condition = AlertCondition(saved.metric, saved.comparison, saved.threshold, saved.checks)
    else:
        condition = AlertCondition(str(metric), checks=saved.checks)
    rule = client.update(connection, name, _changed(condition, **flags))
    _print(rule, [rule])


@alert.command("add-starters", example="schemary alert add-starters --connection local")
@_ON
@format_option(AlertRuleBody)
@reason_option
@connection_options
def add_starters(connection: str) -> None:
    """Add the alert rules Unreachable and Read-only, unless their metrics have one."""
    rules = alerts_client().add_starters(connection)
    _print(rules, rules)


@alert.command(example="schemary alert delete Slow")
@click.argument("name")
@_ON
@reason_option
@connection_options
def delete(name: str, connection: str) -> None:
    """Delete an alert rule. Its incidents stay only in the audit log."""
    alerts_client().delete(connection, name)
    click.echo(f'Deleted alert rule "{printable(name)}".')


@alert.command(example="schemary alert incidents --open")
@_ONLY
@click.option("--open", "only_open", is_flag=True, help="Only those that are still open.")
@format_option(IncidentBody)
@connection_options
def incidents(connection: str | None, only_open: bool) -> None:
    """List incidents, open ones first."""
    found = alerts_client().incidents(connection, open=only_open)
    if not print_data(found):
        rows = [[i.connection, i.alert_rule, shown_time(i.opened_at), shown_time(i.closed_at), i.detail] for i in found]
        print_table(["CONNECTION", "ALERT-RULE", "OPENED", "CLOSED", "DETAIL"], rows)


def _changed(condition: AlertCondition, above: float | None, below: float | None, checks: int | None) -> AlertCondition:
    if above is not None and below is not None:
        raise click.UsageError("Give --above or --below, not both.")
    if above is not None:
        condition.comparison, condition.threshold = "above", above
    if below is not None:
        condition.comparison, condition.threshold = "below", below
    if checks is not None:
        condition.checks = checks
    return condition


def _print(data: object, rules: Sequence[AlertRuleBody]) -> None:
    if print_data(data):
        return
    rows = []
    for rule in rules:
        value = "" if rule.value is None else METRICS[rule.metric].words(rule.value)
        rows.append([rule.connection, rule.name, rule.state, value, rule.condition, rule.checks, rule.problem])
    print_table(["CONNECTION", "NAME", "STATE", "VALUE", "CONDITION", "CHECKS", "PROBLEM"], rows)
