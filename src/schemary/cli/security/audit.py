"""`schemary audit`: who changed what."""

import time
from contextlib import suppress
from itertools import islice

import click
import msgspec

from schemary.api.security import Event
from schemary.cli.connection import connection_options
from schemary.cli.groups import Command
from schemary.cli.options import BadDuration, parse_seconds
from schemary.cli.output import chosen_format, format_option, print_data, print_table
from schemary.cli.security.shared import client, shown_time
from schemary.cli.subjects import complete_subject, note_mistyped
from schemary.model.contracts import MAX_NUMBER


@click.command(cls=Command, example="schemary audit --subject orders-value --since 7d\nschemary audit --export csv")
@click.option("--principal", help="Only this user's changes.")
@click.option("--subject", shell_complete=complete_subject, help="Only changes to this subject.")
@click.option("--action", help="Only actions that begin with this, such as version or acl.create.")
@click.option("--since", metavar="TIME", help="An ISO 8601 time, or an age such as 7d.")
@click.option("--until", metavar="TIME", help="The same format as --since.")
@click.option("-n", "--limit", type=click.IntRange(0, MAX_NUMBER), default=100, show_default=True, help="0 for all.")
@click.option("--export", type=click.Choice(["jsonl", "csv"]), help="Write every match instead, oldest first.")
@format_option(Event)
@connection_options
def audit(limit: int, export: str | None, **criteria: str | None) -> None:
    """Show the audit log, newest first."""
    for bound in ("since", "until"):
        with suppress(BadDuration):
            criteria[bound] = str(max(0, int((time.time() - abs(parse_seconds(criteria[bound] or ""))) * 1000)))
    if export:
        click.echo(client().export_audit(criteria, export), nl=False)
        return
    entries = list(islice(client().audit(criteria, limit or 1000), limit or None))
    if criteria["subject"] and not entries:
        note_mistyped([criteria["subject"]])
    if not print_data(entries):
        headers = ["TIME", "PRINCIPAL", "HOST", "ACTION", "ON", "REASON", "BEFORE", "AFTER"]
        width = len(headers) if chosen_format() == "wide" else -2
        print_table(headers[:width], [_cells(entry)[:width] for entry in entries])


def _cells(entry: Event) -> list[str | None]:
    change = [None if side is None else msgspec.json.encode(side).decode() for side in (entry.before, entry.after)]
    on = entry.subject or entry.target
    return [shown_time(entry.at), entry.principal, entry.host, entry.action, on, entry.reason, *change]
