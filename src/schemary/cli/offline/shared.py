"""What the commands that need no server share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from schemary.cli import report
from schemary.cli.output import printable
from schemary.errors import SchemaryError
from schemary.formats.findings import Finding
from schemary.offline.files import BadFile

FAILED, UNUSABLE = 1, 2

type_option = click.option(
    "--type", metavar="TYPE", help="avro, protobuf, json, ... [default: from the extension, then the content]"
)
include_option = click.option(
    "-I",
    "--include",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder in which to find imports and references. Repeatable.",
)
fix_option = click.option("--fix", is_flag=True, help="Make the definite edits in the files, then report what is left.")


@contextmanager
def unusable_input(format: str = "text") -> Iterator[None]:
    try:
        yield
    except SchemaryError as error:
        report.complain(error, format)
        if isinstance(error, BadFile):
            report.show([], format, unusable=[error])
        raise SystemExit(UNUSABLE) from None


def tell_fixed(path: Path, findings: Sequence[Finding]) -> None:
    """On stderr, so that stdout stays one document in any format."""
    for finding in findings:
        report.echo(printable(f"Fixed {path}: {finding.kind} at {finding.path or 'the top'}"), err=True)
