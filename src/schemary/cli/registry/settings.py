"""`schemary registry compatibility-level` and `schemary registry mode`."""

from collections.abc import Callable, Sequence

import click
from msgspec import Struct

from schemary.api.confluent import ConfigBody
from schemary.cli.connection import connection, registry_options
from schemary.cli.groups import Group
from schemary.cli.output import format_option, print_rows
from schemary.cli.subjects import note_mistyped, subject_argument
from schemary.cli.terminal import fan_out
from schemary.client.errors import NotFound, Refused
from schemary.client.registry import RegistryClient
from schemary.formats.levels import LEVELS
from schemary.model.names import in_context, is_subject

GLOBAL = "{GLOBAL}"
MODES = ("READONLY", "READWRITE", "IMPORT")

subjects_argument = subject_argument("subjects", nargs=-1)
global_option = click.option(
    "--global",
    "with_global",
    is_flag=True,
    help="Also the default for all subjects, which is implied if none is named.",
)


class Level(Struct, omit_defaults=True):
    subject: str
    level: str | None = None
    error: str | None = None


class Mode(Struct, omit_defaults=True):
    subject: str
    mode: str | None = None
    error: str | None = None


def scopes_named(subjects: Sequence[str], *, with_global: bool) -> list[tuple[str, str | None]]:
    """Each as it is shown, and as the registry knows it."""
    settings = connection()
    scopes: list[tuple[str, str | None]] = [(name, settings.subject(name)) for name in dict.fromkeys(subjects)]
    note_mistyped(name for name, scope in scopes if is_subject(scope or ""))
    if with_global or not subjects:
        scopes.insert(0, (GLOBAL, in_context(settings.context) or None))
    return scopes


def _for_each(
    shape: type[Level | Mode],
    subjects: Sequence[str],
    action: Callable[[RegistryClient, str | None], str | None],
    *,
    with_global: bool = False,
) -> None:
    client, scopes = connection().registry(), scopes_named(subjects, with_global=with_global)

    def row(scope: tuple[str, str | None]) -> Level | Mode:
        try:
            return shape(scope[0], action(client, scope[1]))
        except Refused as error:
            return shape(scope[0], error=str(error))

    print_rows(shape, fan_out("Subjects", row, scopes))


@click.group("compatibility-level", cls=Group, example="schemary registry compatibility-level get")
def compatibility_level() -> None:
    """Get and set compatibility levels."""


@compatibility_level.command("get", example="schemary registry compatibility-level get orders-value --inherited")
@subjects_argument
@global_option
@click.option("--inherited", is_flag=True, help="For a subject with no level of its own, show the inherited one.")
@format_option(Level)
@registry_options()
def get_level(subjects: tuple[str, ...], with_global: bool, inherited: bool) -> None:
    """Show compatibility levels. As in rpk, a subject with none of its own shows an error."""

    def read(client: RegistryClient, subject: str | None) -> str | None:
        is_context = subject is not None and not is_subject(subject)
        return client.level(subject, inherited=inherited or is_context)

    _for_each(Level, subjects, read, with_global=with_global)


@compatibility_level.command("set", example="schemary registry compatibility-level set orders-value --level FULL")
@subjects_argument
@global_option
@click.option("--level", required=True, type=click.Choice(list(LEVELS), case_sensitive=False), help="The new level.")
@format_option(Level)
@registry_options(changes=True)
def set_level(subjects: tuple[str, ...], with_global: bool, level: str) -> None:
    """Set compatibility levels."""

    def write(client: RegistryClient, subject: str | None) -> str:
        return client.set_config(subject, ConfigBody(compatibility=level)).compatibility or level

    _for_each(Level, subjects, write, with_global=with_global)


@click.group(cls=Group, example="schemary registry mode get")
def mode() -> None:
    """Get and set whether subjects can be written to."""


@mode.command("get", example="schemary registry mode get orders-value --global")
@subjects_argument
@global_option
@format_option(Mode)
@registry_options()
def get_mode(subjects: tuple[str, ...], with_global: bool) -> None:
    """Show the effective modes."""
    _for_each(Mode, subjects, lambda client, subject: client.mode(subject, inherited=True), with_global=with_global)


@mode.command("set", example="schemary registry mode set orders-value --mode READONLY")
@subjects_argument
@global_option
@click.option("--mode", "new", required=True, type=click.Choice(MODES, case_sensitive=False), help="The new mode.")
@click.option("--force", is_flag=True, help="Enter IMPORT even though there are schemas.")
@format_option(Mode)
@registry_options(changes=True)
def set_mode(subjects: tuple[str, ...], with_global: bool, new: str, force: bool) -> None:
    """Set modes."""

    def write(client: RegistryClient, subject: str | None) -> str:
        client.set_mode(subject, new, force=force)
        return new

    _for_each(Mode, subjects, write, with_global=with_global)


@mode.command("reset", example="schemary registry mode reset orders-value")
@subject_argument("subjects", nargs=-1, required=True)
@format_option(Mode)
@registry_options(changes=True)
def reset_mode(subjects: tuple[str, ...]) -> None:
    """Remove subjects' own modes, and show the ones that they now inherit."""

    def reset(client: RegistryClient, subject: str | None) -> str | None:
        try:
            client.delete_mode(subject)
        except NotFound as error:
            raise NotFound(error.status, error.code, "It has no mode of its own.") from None
        return client.mode(subject, inherited=True)

    _for_each(Mode, subjects, reset)
