"""`schemary impact`."""

import sys

import click

from schemary.api.confluent import SchemaRequest, Verdict
from schemary.api.impact import DEFAULT_SAMPLE, MAX_SAMPLE, Impact
from schemary.cli.connection import connection, registry_options
from schemary.cli.groups import Command
from schemary.cli.impact_report import show
from schemary.cli.output import format_option, note, print_data, printable
from schemary.cli.registry import verdicts
from schemary.cli.registry.schema import file_options, request_of
from schemary.cli.subjects import complete_subject, suggesting
from schemary.client.impact import impact_of
from schemary.client.registry import RegistryClient
from schemary.errors import SchemaryError
from schemary.runtime.wording import counted

STATUSES = {"safe": 0, "breaks": 1, "incomplete": 2, "refused": 3}


@click.command(cls=Command, example="schemary impact orders-value --schema order.avsc --all")
@click.argument("subject", shell_complete=complete_subject)
@file_options(required=True)
@click.option("--all", "whole", is_flag=True, help="Read every record, not a sample.")
@click.option(
    "--sample",
    type=click.IntRange(0, MAX_SAMPLE),
    metavar="N",
    help=f"About how many records of each topic to read. 0 reads none. [default: {DEFAULT_SAMPLE}]",
)
@click.option("--topic", metavar="TOPIC", help="Read only this topic. [default: those that hold the subject]")
@click.option("--connection", "route", metavar="NAME", help="The server's connection to Kafka. [default: it finds one]")
@click.option("--hide-records", is_flag=True, help="Give only a record's partition and offset, as for a CI log.")
@format_option(Impact)
@registry_options()
def impact(
    subject: str,
    file: str,
    type: str | None,
    references: str | None,
    whole: bool,
    sample: int | None,
    topic: str | None,
    route: str | None,
    hide_records: bool,
) -> None:
    """Show which consumers, and which of the records in Kafka, a new version would break. Changes nothing.

    Exits 0 if nothing breaks, 1 if something does, 2 if there is no whole answer, and 3 if nothing breaks but the
    registry would refuse the version all the same.
    """
    if whole and sample is not None:
        raise click.UsageError("Give either --all or --sample.")
    try:
        settings = connection()
        client, full = settings.registry(), settings.subject(subject)
        request = request_of(settings, full, file, type, references)
        with suggesting(subject):
            found = impact_of(
                client,
                full,
                request,
                on_progress=lambda so_far: note(
                    f"Read {counted(sum(t.read for t in so_far.topics), 'record')} so far."
                ),
                records="all" if whole else "none" if sample == 0 else "sample",
                sample_size=sample or DEFAULT_SAMPLE,
                topic=topic,
                connection=route,
                show_records=not hide_records,
            )
        place(client, full, request, file, type, found)
    except (SchemaryError, OSError) as error:
        note(f"Error: {printable(str(error))}")
        sys.exit(STATUSES["incomplete"])
    if not print_data(found):
        show(found, file)
    sys.exit(STATUSES[found.outcome])


def place(
    client: RegistryClient, subject: str, sent: SchemaRequest, file: str, type: str | None, found: Impact
) -> None:
    """Move the findings to where the user wrote what they are about."""
    parts = (found, *found.breaking, *found.safe)
    findings = [finding for each in parts for finding in (*each.findings, *each.warnings)]  # type: ignore[attr-defined]
    verdicts.place(client, subject, sent, file, type, Verdict(found.compatible, findings=findings))
