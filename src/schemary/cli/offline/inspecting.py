"""`diff` and `sample`, which read files, and ask a registry only for a SUBJECT@VERSION."""

import os
import sys
from pathlib import Path

import click

from schemary.cli import report
from schemary.cli.connection import registry_options
from schemary.cli.differences import as_data, as_lines
from schemary.cli.groups import Command
from schemary.cli.offline.shared import include_option, type_option, unusable_input
from schemary.cli.subjects import complete_file_or_version, fetch_source, split_version
from schemary.formats import diff as differences
from schemary.formats.source import ConvertedSource, Source
from schemary.offline import checking
from schemary.offline.loader import Loader


def read_version(given: str) -> Source | None:
    """For SUBJECT@VERSION. A file of that name comes first."""
    version = split_version(given)
    return fetch_source(*version) if version and not os.path.lexists(given) else None


def _read(loader: Loader, given: str, *, validate: bool) -> Source:
    return read_version(given) or checking.read(loader, Path(given), validate=validate).source


def changes_between(before: Source, after: Source) -> tuple[list[differences.Change], list[str]]:
    if isinstance(before, ConvertedSource) or isinstance(after, ConvertedSource):
        from schemary.offline import idl_versions

        return idl_versions.differences(before, after)
    return checking.within_limits([before, after], differences.of_sources, before, after)


def sample_of(source: Source, message: str | None) -> object:
    if isinstance(source, ConvertedSource):
        source, message = source.one(message, how="--message"), None
    return checking.within_limits([source], _sample, source, message)


@click.command(
    cls=Command, example="schemary diff order-v1.avsc order-v2.avsc\nschemary diff orders-value@latest order.avsc"
)
@click.argument("old", type=click.Path(), shell_complete=complete_file_or_version)
@click.argument("new", type=click.Path(), shell_complete=complete_file_or_version)
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--exit-code", is_flag=True, help="Exit 1 if the schemas differ.")
@type_option
@include_option
@registry_options()
def diff(old: str, new: str, format: str, exit_code: bool, type: str | None, include: tuple[Path, ...]) -> None:
    """Show what changed between two schemas, field by field.

    Each is a file, or a registry's SUBJECT@VERSION, where the version is a number or `latest`.
    """
    with unusable_input():
        loader = Loader(type=type, include=include)
        changes, lines = changes_between(_read(loader, old, validate=False), _read(loader, new, validate=False))
    if format == "json":
        report.echo_json({"changes": list(map(as_data, changes)), "lines": lines})
    elif changes or lines:
        if not changes:
            report.echo("No field changed, but the schemas differ:", err=True)
        report.echo("\n".join(as_lines(changes, lines)))
    else:
        report.echo("No changes.", err=True)
    raise SystemExit(bool(exit_code and (changes or lines)))


@click.command(
    cls=Command,
    example="schemary sample order.avsc | schemary topic produce orders --schema-id topic\n"
    "schemary sample orders-value@latest",
)
@click.argument("schema", type=click.Path(), shell_complete=complete_file_or_version)
@click.option(
    "--message",
    metavar="NAME",
    help="Which Protobuf message, or which type of an Avro IDL file. [default: the first, or the main one]",
)
@type_option
@include_option
@registry_options()
def sample(schema: str, message: str | None, type: str | None, include: tuple[Path, ...]) -> None:
    """Print a valid record, as one line of JSON unless on a terminal.

    SCHEMA is a file, or a registry's SUBJECT@VERSION, where the version is a number or `latest`.
    """
    with unusable_input():
        record = sample_of(_read(Loader(type=type, include=include), schema, validate=True), message)
    report.echo_json(record, indent=2 if sys.stdout.isatty() else 0)


def _sample(source: Source, message: str | None) -> object:
    return source.parse().sample(message)
