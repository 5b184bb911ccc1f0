"""`schemary registry`, with its subjects and contexts."""

from collections.abc import Callable

import click
from msgspec import Struct

from schemary.cli.connection import connection, registry_options
from schemary.cli.groups import Group
from schemary.cli.options import force_option
from schemary.cli.output import format_option, print_data, print_result, print_rows, printable
from schemary.cli.registry.schema import schema
from schemary.cli.registry.settings import compatibility_level, mode
from schemary.cli.registry.severity import severity
from schemary.cli.subjects import explained, subject_argument
from schemary.cli.terminal import confirm, fan_out, no_confirm_option
from schemary.client.errors import NotFound, Refused
from schemary.errors import SchemaryError
from schemary.model.names import DEFAULT_CONTEXT, in_context


@click.group(
    cls=Group, commands=[schema, compatibility_level, severity, mode], example="schemary registry subject list"
)
def registry() -> None:
    """Manage any Confluent-compatible registry (alias: sr)."""


@registry.group(example="schemary registry subject list --deleted")
def subject() -> None:
    """List, delete and undelete subjects."""


class Name(Struct):
    name: str


@subject.command("list", example="schemary registry subject list --deleted")
@click.option("--deleted", is_flag=True, help="Include soft-deleted subjects.")
@format_option(Name)
@registry_options()
def list_subjects(deleted: bool) -> None:
    """List subjects, one a line."""
    settings = connection()
    found = settings.registry().subjects(prefix=settings.prefix, deleted=deleted)
    names = sorted(settings.shown(name) for name in found if settings.covers(name))
    if not print_data(names) and names:
        click.echo("\n".join(map(printable, names)))


class Deletion(Struct, omit_defaults=True):
    subject: str
    versions_deleted: list[int] | None = None
    error: str | None = None


@subject.command("delete", example="schemary registry subject delete orders-value --permanent")
@subject_argument("subjects", nargs=-1, required=True)
@click.option("--permanent", is_flag=True, help="Delete them permanently, whether or not they are soft-deleted yet.")
@force_option
@format_option(Deletion)
@registry_options(changes=True)
def delete_subjects(subjects: tuple[str, ...], permanent: bool, force: bool) -> None:
    """Delete subjects with all their versions. A soft delete leaves their IDs readable."""
    settings = connection()
    client = settings.registry()
    rows = []
    # One by one, so that naming a referrer before what it refers to works.
    for name, qualified in {name: settings.subject(name) for name in subjects}.items():
        try:
            versions = client.purge_subject(qualified, force=force) if permanent else client.delete_subject(qualified)
            rows.append(Deletion(name, versions))
        except Refused as error:
            rows.append(Deletion(name, error=explained(error, name)))
    print_rows(Deletion, rows)


class Undeletion(Struct, omit_defaults=True):
    subject: str
    versions_restored: list[int] | None = None
    error: str | None = None


@subject.command("undelete", example="schemary registry subject undelete orders-value")
@subject_argument("subjects", nargs=-1, required=True)
@format_option(Undeletion)
@registry_options(changes=True)
def undelete_subjects(subjects: tuple[str, ...]) -> None:
    """Undo the last soft delete of each subject. Schemary only."""
    settings = connection()
    client = settings.registry()
    rows = []
    # One by one, so that naming a subject before its referrers works.
    for name, qualified in {name: settings.subject(name) for name in subjects}.items():
        try:
            rows.append(Undeletion(name, client.undelete_subject(qualified)))
        except Refused as error:
            rows.append(Undeletion(name, error=explained(error, name)))
    print_rows(Undeletion, rows)


@registry.group(example="schemary registry context list")
def context() -> None:
    """List and delete contexts."""


class Context(Struct):
    name: str
    mode: str
    compatibility: str


@context.command("list", example="schemary registry context list")
@format_option(Context)
@registry_options()
def list_contexts() -> None:
    """List contexts, each with the mode and level set on it."""
    client = connection().registry()

    def own(read: Callable[[str | None], str | None], name: str) -> str:
        try:
            return read(in_context(name) or None) or "-"
        except NotFound:
            return "-"

    try:
        names = sorted(client.contexts())
    except NotFound:
        raise SchemaryError("This registry does not support contexts.") from None
    rows = fan_out("Contexts", lambda name: Context(name, own(client.mode, name), own(client.level, name)), names)
    print_rows(Context, rows, headers={"name": "CONTEXT"})


@context.command("delete", example="schemary registry context delete .staging --no-confirm")
@click.argument("name", metavar="CONTEXT")
@no_confirm_option
@format_option(Name)
@registry_options(changes=True)
def delete_context(name: str, no_confirm: bool) -> None:
    """Delete a context that holds no subjects, soft-deleted ones included."""
    if name in ("", DEFAULT_CONTEXT):
        raise SchemaryError("The default context cannot be deleted.")
    client = connection({"registry.context": name}).registry()
    if not no_confirm:
        confirm(f"Delete context {printable(name)}?")
    client.delete_context(name)
    print_result(Name(name), f'Successfully deleted context "{printable(name)}".')
