"""The root command. It imports only the module of the command in hand."""

import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import TYPE_CHECKING, NoReturn

import click

from schemary.cli.groups import Group
from schemary.errors import SchemaryError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Each command's module, in which it is the attribute of its name, and its line in the root's help.
COMMANDS = {
    "alert": ("monitoring.alert", "Manage alert rules, and list incidents."),
    "apply": ("transfer.git", "Make the changes that plan shows."),
    "artifact": ("artifact", "Manage artifacts of every type, through Apicurio's API."),
    "audit": ("security.audit", "Show the audit log."),
    "backup": ("transfer.backup", "Back up a whole registry to a file."),
    "check": ("offline.commands", "Check a schema against earlier versions, with no server."),
    "cluster": ("security.cluster", "Read and change live settings."),
    "connection": ("monitoring.connection", "Manage connections to other registries and Kafka clusters."),
    "consumer": ("consumer", "Declare what consumers read, and ask if one can be deployed."),
    "dek": ("keys", "Manage the data encryption keys of subjects."),
    "diff": ("offline.inspecting", "Show what changed between two schemas."),
    "export": ("transfer.export", "Write a schema with all its imports, for code generators."),
    "exporter": ("transfer.exporter", "Keep chosen subjects in another registry."),
    "gateway": ("gateway", "Run a Kafka proxy that refuses bad records."),
    "generate": ("generate", "Set up shell completion."),
    "kek": ("keys", "Manage key encryption keys, which wrap DEKs."),
    "lint": ("offline.lint", "Find what would make a later change break."),
    "impact": ("impact", "Show which consumers and stored records a change would break."),
    "init": ("transfer.init", "Write a manifest for the schemas in a repository."),
    "mcp": ("mcp.command", "Serve tools for a coding agent."),
    "migrate": ("transfer.migrate", "Copy a registry into another, with its IDs."),
    "plan": ("transfer.git", "Compare a folder of schemas with a registry."),
    "profile": ("profile.commands", "Manage named profiles of connection settings."),
    "promote": ("standby", "Make a standby the primary."),
    "pull": ("transfer.git", "Write a registry as a folder of schemas."),
    "pulsar": ("pulsar.commands", "Manage schemas through Pulsar's API."),
    "registry": ("registry.commands", "Manage schemas, subjects, levels and modes (alias: sr)."),
    "restore": ("transfer.backup", "Restore a backup into an empty registry."),
    "sample": ("offline.inspecting", "Print a valid record of a schema."),
    "search": ("search", "Find subjects by name, schema ID or field."),
    "security": ("security.commands", "Manage ACLs, roles, users and tokens."),
    "serve": ("serve", "Run a registry."),
    "standby": ("standby", "Show a standby's state, and make an old primary a standby."),
    "topic": ("topic.commands", "Create topics, and produce and consume through schemas."),
    "usage": ("usage", "Find out which schemas topics hold, and who uses them."),
    "webhook": ("security.webhook", "Manage webhooks, which send changes to other systems."),
}


class Root(Group):
    """Its `commands` are stand-ins, which are enough for its help, for suggestions and for completing a name."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        stand_in = super().get_command(ctx, cmd_name)
        name = stand_in and stand_in.name
        return getattr(import_module(f"schemary.cli.{COMMANDS[name][0]}"), name) if name else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        click.Group(commands=self.commands).format_commands(ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        names = click.Group(commands=self.commands, params=self.params)
        return names.shell_complete(click.Context(names), incomplete)


@click.group(
    cls=Root,
    commands=[click.Command(name, short_help=summary) for name, (_, summary) in COMMANDS.items()],
    aliases={"sr": "registry"},
    example="schemary serve\nschemary check order-v1.avsc order-v2.avsc",
)
@click.version_option(package_name="schemary")
def schemary() -> None:
    """A schema registry that proves each refusal with a record that breaks."""


def main() -> None:
    _fill_closed_streams()
    # A name that the locale cannot spell is escaped, as it already is on stderr.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        schemary(prog_name="schemary")
    except (SchemaryError, OSError) as error:
        _fail(str(error))
    except UnicodeError:
        # Its own message could show part of a password.
        _fail("A variable, a file's name or a line on stdin is not UTF-8 text.")


def _fail(message: str) -> NoReturn:
    from schemary.cli.output import printable

    # Another registry's message can hold anything.
    click.echo("\n".join(map(printable, f"Error: {message}".split("\n"))), err=True)
    sys.exit(1)


def _fill_closed_streams() -> None:
    """After `>&-` Python has no such stream, and the next file or socket to be opened would get its output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # It gets the lowest free descriptor, which is the one that was closed.
            stream = open(os.devnull, mode, errors="backslashreplace")  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)
