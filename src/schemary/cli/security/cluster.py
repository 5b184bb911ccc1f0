"""`schemary cluster config`: the settings that can change while a registry runs."""

import click
from msgspec import Struct

from schemary.cli.groups import Group
from schemary.cli.output import format_option, print_rows, printable
from schemary.cli.profile.keys import BadOption
from schemary.cli.security.shared import admin_options, client


class Property(Struct):
    property: str
    value: object


@click.group(cls=Group, example="schemary cluster config get enable_schema_id_validation")
def cluster() -> None:
    """Read and change the registry's live settings, and freeze it."""


@cluster.command(example="schemary cluster freeze --reason 'Moving to another store'")
@admin_options(changes=True)
def freeze() -> None:
    """Refuse every change, in every context, until unfreeze."""
    client().change_setting("freeze_writes", "true")
    click.echo("The registry is frozen. It serves reads, and refuses every change.")


@cluster.command(example="schemary cluster unfreeze")
@admin_options(changes=True)
def unfreeze() -> None:
    """Take changes again."""
    client().change_setting("freeze_writes", "false")
    click.echo("The registry is no longer frozen.")


@cluster.group(example="schemary cluster config list")
def config() -> None:
    """Settings apply to every node at once, and each change is audited."""


@config.command(example="schemary cluster config get enable_schema_id_validation")
@click.argument("key")
@admin_options()
def get(key: str) -> None:
    """Print a setting."""
    settings = client().settings()
    if key not in settings:
        raise BadOption(f"There is no setting '{key}'. The settings are {', '.join(settings)}.")
    click.echo(printable(str(settings[key]).lower()))


@config.command("list", example="schemary cluster config list")
@format_option(Property)
@admin_options()
def list_settings() -> None:
    """Print every setting."""
    print_rows(Property, [Property(*setting) for setting in client().settings().items()])


@config.command("set", example="schemary cluster config set enable_schema_id_validation redpanda")
@click.argument("key")
@click.argument("value", required=False)
@click.option("--no-confirm", is_flag=True, hidden=True, expose_value=False)
@admin_options(changes=True)
def set_setting(key: str, value: str | None) -> None:
    """Change a setting, given as KEY VALUE or KEY=VALUE."""
    if value is None:
        key, equals, value = key.partition("=")
        if not equals:
            raise click.UsageError("Missing argument 'VALUE'.")
    now = client().change_setting(key, value)
    click.echo(printable(f"Successfully updated configuration: {key} is {str(now).lower()}."))
