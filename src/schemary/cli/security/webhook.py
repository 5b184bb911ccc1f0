"""`schemary webhook`: who is told of changes."""

import click

from schemary.api.security import NewWebhook, WebhookBody
from schemary.cli.connection import connection_options, reason_option
from schemary.cli.groups import Group
from schemary.cli.options import list_option
from schemary.cli.output import format_option, note, print_data, print_result, print_table, printable
from schemary.cli.security.shared import client, shown_time


@click.group(cls=Group, example="schemary webhook list")
def webhook() -> None:
    """Send changes and incidents to other systems."""


@webhook.command(example="schemary webhook create deploys https://ci.example.com/hook --action version.")
@click.argument("name")
@click.argument("url")
@list_option("--action", help="Only actions that begin with one of these.", metavar="PREFIX")
@click.option("--subject-prefix", default="", help="Only changes to subjects that begin with this.")
@format_option(WebhookBody)
@reason_option
@connection_options
def create(name: str, url: str, action: list[str], subject_prefix: str) -> None:
    """Create a webhook, and print the secret that its deliveries are signed with."""
    created = client().create_webhook(NewWebhook(name, url, action, subject_prefix))
    note("Created the webhook. Its secret cannot be shown again.")
    print_result(created, printable(created.secret or ""))


@webhook.command("list", example="schemary webhook list")
@format_option(WebhookBody)
@connection_options
def list_webhooks() -> None:
    """List webhooks, with their delivery status."""
    hooks = client().webhooks()
    if not print_data(hooks):
        rows = [
            [h.name, h.origin, h.actions, h.subject_prefix, h.failures, h.last_error, _last_delivery(h)] for h in hooks
        ]
        print_table(["NAME", "ORIGIN", "ACTIONS", "SUBJECT-PREFIX", "FAILURES", "LAST-ERROR", "LAST-DELIVERY"], rows)


def _last_delivery(hook: WebhookBody) -> str | None:
    return shown_time(hook.last_delivered_at) if hook.last_delivered_at else None


@webhook.command(example="schemary webhook delete deploys")
@click.argument("name")
@reason_option
@connection_options
def delete(name: str) -> None:
    """Delete a webhook."""
    client().delete_webhook(name)
    click.echo(f'Deleted webhook "{printable(name)}".')
