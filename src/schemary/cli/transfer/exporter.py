"""`schemary exporter`: keeping chosen subjects in another registry. The flags are those of Confluent's CLI."""

from typing import Any, TextIO

import click

from schemary.api.exporters import CONTEXT_TYPES, PERMANENT_DELETES, URL, ExporterBody, ExporterStatus
from schemary.cli.connection import connection, connection_options, reason_option
from schemary.cli.groups import Group
from schemary.cli.options import list_option, properties_in, stacked
from schemary.cli.output import format_option, print_data, print_table, printable
from schemary.cli.security.shared import shown_time
from schemary.client.exporters import ExportersClient

_definition_options = stacked(
    click.option("--to", metavar="URL,...", help="The target registry."),
    click.option(
        "--config-file",
        type=click.File(encoding="utf-8-sig"),
        help="KEY=VALUE lines, such as basic.auth.user.info=USER:PASSWORD; - reads stdin.",
    ),
    list_option("--subjects", help="Names or patterns with *. By default, all of the default context."),
    click.option(
        "--context-type",
        type=click.Choice(CONTEXT_TYPES, case_sensitive=False),
        help="Which context the copies go to. By default AUTO; NONE keeps their own.",
    ),
    click.option("--context-name", help="The context, for CUSTOM."),
    click.option("--subject-format", help="A copy's name, in which ${subject} stands for the original's."),
    click.option(
        "--permanent-deletes/--no-permanent-deletes",
        default=None,
        help="Repeat permanent deletes. By default they become soft deletes.",
    ),
)


def _client() -> ExportersClient:
    return ExportersClient(connection().registry())


def _body(
    name: str,
    *,
    to: str | None,
    config_file: TextIO | None,
    subjects: list[str],
    context_type: str | None,
    context_name: str | None,
    subject_format: str | None,
    permanent_deletes: bool | None,
) -> ExporterBody:
    config = properties_in(config_file.read(), "--config-file") if config_file else {}
    if to is not None:
        config[URL] = to
    if permanent_deletes is not None:
        config[PERMANENT_DELETES] = str(permanent_deletes).lower()
    context_type = context_type or ("CUSTOM" if context_name else None)
    return ExporterBody(name, subjects or None, context_type, context_name, subject_format, config)


@click.group(cls=Group, example="schemary exporter list")
def exporter() -> None:
    """Keep chosen subjects, with their references and IDs, in another registry."""


@exporter.command(example="schemary exporter create dr --to https://dr.example.com --subjects 'orders-*'")
@click.argument("name")
@_definition_options
@reason_option
@connection_options
def create(name: str, **definition: Any) -> None:
    """Create an exporter, which starts at once."""
    _client().create(_body(name, **definition))
    _say("Created", name)


@exporter.command(example="schemary exporter update dr --subjects 'orders-*,payments-*'")
@click.argument("name")
@_definition_options
@reason_option
@connection_options
def update(name: str, **definition: Any) -> None:
    """Change a paused exporter. What is not given stays."""
    _client().update(name, _body(name, **definition))
    _say("Updated", name)


@exporter.command("list", example="schemary exporter list")
@format_option(ExporterStatus)
@connection_options
def list_exporters() -> None:
    """List exporters, with their state and lag."""
    client = _client()
    statuses = [client.status(name) for name in client.names()]
    if not print_data(statuses):
        rows = [
            [s.name, s.state, f"{s.lag_seconds:.0f}s", shown_time(s.ts), " ".join(s.trace.split())] for s in statuses
        ]
        print_table(["NAME", "STATE", "LAG", "LAST-ROUND", "TRACE"], rows)


@exporter.command(example="schemary exporter describe dr")
@click.argument("name")
@format_option(ExporterBody)
@connection_options
def describe(name: str) -> None:
    """Show what an exporter copies, and its config without the secrets."""
    body = _client().get(name)
    if not print_data(body):
        rows = [
            ("subjects", body.subjects),
            ("context type", body.context_type),
            ("context", body.context),
            ("subject format", body.subject_rename_format),
        ]
        print_table(["SETTING", "VALUE"], [*rows, *(body.config or {}).items()])


@exporter.command(example="schemary exporter status dr")
@click.argument("name")
@format_option(ExporterStatus)
@connection_options
def status(name: str) -> None:
    """Show an exporter's state and lag, and why it is paused or failing."""
    found = _client().status(name)
    if not print_data(found):
        click.echo(f"{found.state}, " + (f"{found.lag_seconds:.0f} s behind" if found.lag_seconds else "up to date"))
        for line in found.trace.splitlines():
            click.echo(printable(line))


@exporter.command(example="schemary exporter pause dr")
@click.argument("name")
@reason_option
@connection_options
def pause(name: str) -> None:
    """Pause an exporter."""
    _client().command(name, "pause")
    _say("Paused", name)


@exporter.command(example="schemary exporter resume dr")
@click.argument("name")
@reason_option
@connection_options
def resume(name: str) -> None:
    """Let a paused exporter go on."""
    _client().command(name, "resume")
    _say("Resumed", name)


@exporter.command(example="schemary exporter reset dr")
@click.argument("name")
@reason_option
@connection_options
def reset(name: str) -> None:
    """Make a paused exporter compare every subject again when it is resumed."""
    _client().command(name, "reset")
    _say("Reset", name)


@exporter.command(example="schemary exporter delete dr")
@click.argument("name")
@reason_option
@connection_options
def delete(name: str) -> None:
    """Delete an exporter. Its target keeps what it has."""
    _client().delete(name)
    _say("Deleted", name)


def _say(done: str, name: str) -> None:
    click.echo(f'{done} exporter "{printable(name)}".')
