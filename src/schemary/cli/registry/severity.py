"""`schemary registry severity`."""

from collections.abc import Callable, Sequence

import click
from msgspec import Struct

from schemary.api.severities import ScopeSeverities
from schemary.cli.connection import connection, registry_options
from schemary.cli.groups import Group
from schemary.cli.options import list_option, severity_option
from schemary.cli.output import format_option, print_rows
from schemary.cli.registry.settings import global_option, scopes_named, subjects_argument
from schemary.cli.terminal import fan_out
from schemary.client.errors import only_in_schemary
from schemary.client.severities import get_severities, reset_severities, set_severities
from schemary.formats.severities import Severities

_UNSUPPORTED = "This registry has no severities. Only Schemary has them, after release 0.2.0."


class Row(Struct):
    subject: str
    kind: str
    severity: str
    inherited: bool


@click.group(cls=Group, example="schemary registry severity get orders-value")
def severity() -> None:
    """Say which kinds of finding refuse a schema, warn, or are left out."""


@severity.command("get", example="schemary registry severity get orders-value --global")
@subjects_argument
@global_option
@format_option(Row)
@registry_options()
def get(subjects: tuple[str, ...], with_global: bool) -> None:
    """Show the severities that are set or inherited. Other kinds have their defaults."""
    client = connection().registry()
    _for_each(subjects, lambda scope: get_severities(client, scope), with_global=with_global)


@severity.command("set", example="schemary registry severity set orders-value --severity PRECISION_LOST=error")
@subjects_argument
@global_option
@severity_option(required=True)
@format_option(Row)
@registry_options(changes=True)
def set_kinds(subjects: tuple[str, ...], with_global: bool, severities: Severities) -> None:
    """Set the severities of some kinds, and leave the others as they are."""
    client = connection().registry()
    _for_each(subjects, lambda scope: set_severities(client, scope, severities), with_global=with_global)


@severity.command("reset", example="schemary registry severity reset orders-value --kind PRECISION_LOST")
@subjects_argument
@global_option
@list_option("--kind", "kinds", metavar="KIND", help="Reset only these kinds.")
@format_option(Row)
@registry_options(changes=True)
def reset(subjects: tuple[str, ...], with_global: bool, kinds: list[str]) -> None:
    """Remove subjects' own severities, and show the ones that are left."""
    client = connection().registry()

    def remove(scope: str) -> ScopeSeverities:
        return set_severities(client, scope, dict.fromkeys(kinds)) if kinds else reset_severities(client, scope)

    _for_each(subjects, remove, with_global=with_global)


def _for_each(subjects: Sequence[str], action: Callable[[str], ScopeSeverities], *, with_global: bool) -> None:
    scopes = scopes_named(subjects, with_global=with_global)
    with only_in_schemary(_UNSUPPORTED):
        replies = fan_out("Subjects", action, [scope or "" for _, scope in scopes])
    rows = [
        Row(name, kind, value, kind not in reply.own)
        for (name, _), reply in zip(scopes, replies, strict=True)
        for kind, value in reply.in_force.items()
    ]
    print_rows(Row, rows)
