"""`schemary export`."""

from pathlib import Path

import click

from schemary.cli.connection import registry_options
from schemary.cli.groups import Command
from schemary.cli.output import note, printable
from schemary.cli.subjects import complete_subject, fetch_source, split_version
from schemary.client.registry import Fetched
from schemary.offline.checking import within_limits
from schemary.transfer import schema_files


@click.command(cls=Command, example="schemary export orders-value -o proto\nschemary export orders-value@3")
@click.argument("subject", metavar="SUBJECT[@VERSION]", shell_complete=complete_subject)
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The folder to write in. [default: the current one]",
)
@click.option("--name", metavar="FILE", help="The schema's own path in that folder. [default: from the subject]")
@click.option("--deleted", is_flag=True, help="Find a soft-deleted version too.")
@click.option("--force", is_flag=True, help="Replace schema files that differ.")
@registry_options()
def export(subject: str, folder: Path, name: str | None, deleted: bool, force: bool) -> None:
    """Write a schema with all its imports, for protoc and other code generators.

    Prints the files' paths, the schema's own first.
    """
    if name is not None and not schema_files.is_plain(name):
        raise click.BadParameter("give a relative path inside the folder", param_hint="--name")
    subject, version = split_version(subject) or (subject, "latest")
    fetched: Fetched = {}
    source = fetch_source(subject, version, deleted=deleted, fetched=fetched)
    name = name or schema_files.file_name(subject, source.format)
    files = within_limits([source], schema_files.schema_files, source, name, fetched)
    replaceable = schema_files.extension_of(source.format) if force else None
    schema_files.write_files(folder, files.texts, replaceable=replaceable)
    for text in files.notes:
        note(printable(text))
    click.echo("\n".join(printable(str(folder / path)) for path in files.texts))
