"""`schemary consumer`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import Struct

from schemary.api.consumers import Consumer, ReaderVerdict
from schemary.cli import report
from schemary.cli.connection import connection, registry_options
from schemary.cli.edits import Report, edits_in
from schemary.cli.groups import Group
from schemary.cli.options import F, fail_on_warning_option, stacked
from schemary.cli.output import format_option, note, print_data, print_result, print_rows, print_text, printable
from schemary.cli.registry.inputs import parse_references
from schemary.cli.subjects import complete_subject
from schemary.cli.terminal import confirm as ask
from schemary.cli.terminal import no_confirm_option
from schemary.client import consumers
from schemary.client.errors import only_in_schemary
from schemary.errors import SchemaryError
from schemary.formats.reporting import all_references
from schemary.model.consumers import Reader, unwritten_note

if TYPE_CHECKING:
    from schemary.transfer.reader_files import ReaderFile

NO_VERDICT = 2
"""As `schemary check` exits for unusable input."""


def _subject_option(*, required: bool = False) -> Callable[[F], F]:
    help = "The subject that it reads." + ("" if required else " [default: its only one]")
    return click.option("--subject", required=required, metavar="SUBJECT", shell_complete=complete_subject, help=help)


def _file_options() -> Callable[[F], F]:
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    return stacked(
        click.option("--schema", "file", metavar="FILE", required=True, help="The schema it reads with; - is stdin."),
        click.option("--type", metavar="TYPE", help="avro, avdl, protobuf or json, if the extension does not say."),
        click.option("--name", "type_name", metavar="NAME", help="Which type of an Avro IDL file."),
        click.option("-I", "--include", multiple=True, type=folder, metavar="DIR", help="Find imports here too."),
        click.option("--references", metavar="LIST", help="Import registered versions: name:subject:version,..."),
    )


class Row(Struct):
    name: str
    subject: str
    status: str
    owner: str | None
    group: str | None
    declared_by: str
    digest: str


def _print(found: Sequence[Consumer]) -> None:
    shown = connection().shown
    rows = [
        Row(c.name, shown(c.subject), c.status, c.newest.owner, c.newest.group, c.declared_by, c.newest.digest)
        for c in found
    ]
    print_rows(Row, rows, wide=["digest"])


@click.group(cls=Group, example="schemary consumer add billing --subject orders-value --schema reader.avsc")
def consumer() -> None:
    """Declare what consumers read, so that no new version breaks them."""


@consumer.command(example="schemary consumer add billing --subject orders-value --schema reader.avsc --owner finance")
@click.argument("name")
@_subject_option(required=True)
@_file_options()
@click.option("--group", metavar="GROUP", help="Its consumer group in Kafka.")
@click.option("--owner", metavar="TEXT", help="Whom to ask. A refusal names them.")
@click.option("--force", is_flag=True, help="Take over a consumer that someone else declared.")
@format_option(Row)
@registry_options(changes=True)
def add(name: str, subject: str, group: str | None, owner: str | None, force: bool, **file: Any) -> None:
    """Declare the schema that a consumer reads a subject with, or replace its declaration."""
    client, subject = connection().registry(), connection().subject(subject)
    local = _read(subject, **file)
    request = local.request(group=group, owner=owner)
    with only_in_schemary(consumers.UNSUPPORTED):
        declared = consumers.declare_consumer(client, subject, name, request, dry_run=True, force=force)
    if declared.findings:
        local.place(declared.findings)
        own = Report(str(local.path), declared.findings, file=str(local.path))
        report.show_edits(edits_in([own]), "text", err=True)
        raise SchemaryError(f"{local.path} cannot read the latest version of {subject}, so nothing was changed.")
    declared = consumers.declare_consumer(client, subject, name, request, force=force)
    _print([declared.consumer])
    if declared.unwritten:
        note(printable(unwritten_note(declared.unwritten)))
    if declared.consumer.pending:
        note("It only warns until someone who may alter the subject's config runs `schemary consumer confirm`.")


@consumer.command("list", example="schemary consumer list --subject orders-value")
@click.option("--subject", metavar="SUBJECT", shell_complete=complete_subject, help="Only this subject's.")
@format_option(Row)
@registry_options()
def list_consumers(subject: str | None) -> None:
    """List declared consumers."""
    _print(_listed(subject, None))


@consumer.command(example="schemary consumer get billing --print-schema")
@click.argument("name")
@_subject_option()
@click.option("--print-schema", is_flag=True, help="Print only the schema that was declared last.")
@format_option(Consumer)
@registry_options()
def get(name: str, subject: str | None, print_schema: bool) -> None:
    """Show a consumer, with the schema that binds and the one that awaits confirmation."""
    found = _fetched(name, subject)
    if print_schema:
        print_text(found.newest.schema.rstrip("\n"))
    elif not print_data(found):
        _print([found])
        for title, reader in (("Binding", found.binding), ("Unconfirmed", found.pending)):
            if reader:
                print_text(f"\n{_described(title, reader)}")


@consumer.command(example="schemary consumer confirm billing --subject orders-value")
@click.argument("name")
@_subject_option()
@click.option("--digest", metavar="DIGEST", help="Confirm the declaration that `get` showed with this digest.")
@no_confirm_option
@format_option(Row)
@registry_options(changes=True)
def confirm(name: str, subject: str | None, digest: str | None, no_confirm: bool) -> None:
    """Show a consumer's unconfirmed declaration, and make it bind the subject."""
    found = _fetched(name, subject)
    if found.pending and not digest:
        lines = _described(f"Declared by {found.declared_by}", found.pending).expandtabs(4).splitlines()
        note("\n".join(map(printable, lines)))
        if not no_confirm:
            ask(printable(f"Refuse every version of {found.subject} that this cannot read?"))
    _print([consumers.confirm_consumer(connection().registry(), found.subject, name, digest or found.newest.digest)])


class Deleted(Struct):
    name: str
    subject: str


@consumer.command(example="schemary consumer delete billing --subject orders-value")
@click.argument("name")
@_subject_option()
@click.option("--pending", is_flag=True, help="Delete only its unconfirmed declaration.")
@format_option(Deleted)
@registry_options(changes=True)
def delete(name: str, subject: str | None, pending: bool) -> None:
    """Delete a consumer, so that it no longer binds the subject."""
    settings, subject = connection(), _only(name, subject).subject
    consumers.delete_consumer(settings.registry(), subject, name, pending=pending)
    what = "the unconfirmed declaration of consumer" if pending else "consumer"
    print_result(Deleted(name, settings.shown(subject)), printable(f"Deleted {what} {name} of {subject}."))


@consumer.command(example="schemary consumer check billing --schema reader.avsc")
@click.argument("name")
@_subject_option()
@_file_options()
@click.option("--group", metavar="GROUP", help="Its consumer group in Kafka. [default: the declared one]")
@fail_on_warning_option
@format_option(ReaderVerdict)
@registry_options()
def check(name: str, subject: str | None, group: str | None, fail_on_warning: bool, **file: Any) -> None:
    """Ask whether a reader can be deployed: whether it reads every version from its group's position on.

    Exits 0 if it does, 1 if it does not, and 2 if there is no verdict. With --subject it need not be declared.
    """
    try:
        declared = _listed(subject, name) if subject else [_only(name, None)]
        subject = connection().subject(subject) if subject else declared[0].subject
        local = _read(subject, **file)
        request = local.request(group=group or (declared[0].newest.group if declared else None))
        verdict = consumers.check_reader(connection().registry(), subject, request)
    except (SchemaryError, OSError) as error:
        note(f"Error: {printable(str(error))}")
        sys.exit(NO_VERDICT)
    local.place([*verdict.findings, *verdict.warnings])
    if not print_data(verdict):
        _show(verdict, name, subject, str(local.path))
    if not verdict.can_read or (fail_on_warning and (verdict.warnings or verdict.unwritten)):
        sys.exit(1)


def _show(verdict: ReaderVerdict, name: str, subject: str, file: str) -> None:
    mark = click.style("✓" if verdict.can_read else "✗", fg="green" if verdict.can_read else "red", bold=True)
    outcome = f"can read {_versions(verdict.versions)}"
    if not verdict.can_read:
        outcome = f"cannot read {_versions(verdict.unreadable or verdict.versions)}"
    report.echo(f"{mark} {printable(f'{name} {outcome} of {subject}')}\n{printable(verdict.reason)}")
    report.show_edits(edits_in([Report(file, verdict.findings, verdict.warnings, file=file)]), "text")
    if verdict.unwritten:
        report.echo(printable(unwritten_note(verdict.unwritten)))


def _versions(numbers: Sequence[int]) -> str:
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"versions {numbers[0]} to {numbers[-1]}"
    return f"version{'s' if numbers[1:] else ''} {', '.join(map(str, numbers))}"


def _described(title: str, reader: Reader) -> str:
    """All that its digest stands for."""
    labels = [f"{label} {value}" for label, value in (("owner", reader.owner), ("group", reader.group)) if value]
    parts = [f"{', '.join([title, *labels])}, digest {reader.digest}:", reader.schema]
    parts += [f"It refers to version {each.version} of {each.subject}." for each in reader.references]
    parts += [f"\nIt imports {name}:\n{source.text}" for name, source in all_references(reader.source())]
    return "\n".join(part.rstrip("\n") for part in parts)


def _read(
    subject: str, *, file: str, type: str | None, type_name: str | None, include: Sequence[Path], references: str | None
) -> "ReaderFile":
    from schemary.offline.loader import Loader
    from schemary.transfer.reader_files import read_reader

    given, loader = parse_references(references) if references else (), Loader(type=type, include=include)
    return read_reader(loader, Path(file), subject, type=type, name=type_name, references=given)


def _listed(subject: str | None, name: str | None) -> list[Consumer]:
    settings = connection()
    full = None if subject is None else settings.subject(subject)
    with only_in_schemary(consumers.UNSUPPORTED):
        found = consumers.list_consumers(settings.registry(), subject=full, name=name)
    return [each for each in found if full or settings.covers(each.subject)]


def _only(name: str, subject: str | None) -> Consumer:
    found = [each for each in _listed(subject, name) if each.name == name]
    if not found:
        raise SchemaryError(f"No consumer {name!r} is declared{f' for {subject}' if subject else ''}.")
    if found[1:]:
        subjects = ", ".join(each.subject for each in found)
        raise SchemaryError(f"Consumer {name!r} reads {subjects}. Choose one with --subject.")
    return found[0]


def _fetched(name: str, subject: str | None) -> Consumer:
    return consumers.get_consumer(connection().registry(), _only(name, subject).subject, name)
