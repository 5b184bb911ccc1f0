"""Command groups that read a command line as rpk does: with aliases, and with flags at any depth."""

import os
import re
from collections.abc import Mapping
from typing import Any

import click

_ALIASES = {"ls": "list", "rm": "delete"}
_UNDECODED = re.compile("[\udc80-\udcff]")
_TAKE_A_VALUE = ("-X", "--config", "--config-opt", "--format", "--profile", "--reason", "--schema-context")


class OptionalValue(click.Option):
    """A long option that stands for `bare=` when it has no `=VALUE`."""

    def __init__(self, *args: Any, bare: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.bare = bare


class Command(click.Command):
    """`example=` is shown at the end of the help, line for line."""

    def __init__(self, *args: Any, example: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.example = example

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"] if any("-h" in param.opts for param in self.params) else ["-h", "--help"]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """As in rpk, `--switch=false` is allowed, and an optional value counts only after an equals sign."""
        options = {name: param for param in self.params if isinstance(param, click.Option) for name in param.opts}
        rewritten, value_is_next = [], False
        for arg in args:
            if _UNDECODED.search(arg) and not os.path.exists(arg):
                raise click.UsageError("An argument is not UTF-8 text.", ctx)
            name, equals, value = arg.partition("=")
            # What follows an option that takes a value is that value, even if it looks like an option.
            option = None if value_is_next else options.get(name)
            value_is_next = False
            if isinstance(option, OptionalValue):
                arg = arg if equals else f"{name}={option.bare}"
            elif option and option.is_flag and value in ("true", "false"):
                if value == "false":
                    continue
                arg = name
            elif option:
                value_is_next = not (option.is_flag or option.count or equals)
            rewritten.append(arg)
        return super().parse_args(ctx, rewritten)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_epilog(ctx, formatter)
        if self.example:
            with formatter.section("Example"):
                formatter.write("".join(f"  {line}\n" for line in self.example.splitlines()))


class Group(Command, click.Group):
    """Flags given before a subcommand are handed down to it, so only the last command declares them."""

    command_class = Command
    group_class = type

    def __init__(self, *args: Any, aliases: Mapping[str, str] = {}, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.aliases = {**_ALIASES, **aliases}

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(self.aliases.get(cmd_name, cmd_name))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Moves the subcommand's name to the front. With no subcommand, only the group's own flags count."""
        own = {name for param in self.get_params(ctx) for name in param.opts}
        for index, arg in enumerate(args):
            if arg in own or arg == "--":
                break
            if arg == "help" and index == 0:
                return super().parse_args(ctx, [*args[1:], "--help"])
            if arg.startswith("-") or (index and args[index - 1] in _TAKE_A_VALUE):
                continue
            # After an unknown flag, a word may be its value. Elsewhere it is the subcommand, even if mistyped.
            if index == 0 or self.get_command(ctx, arg) or not args[index - 1].startswith("-"):
                return super().parse_args(ctx, [arg, *args[:index], *args[index + 1 :]])
        if args in (["-X", "help"], ["-X", "list"]):
            from schemary.cli.profile.keys import describe_keys

            click.echo(describe_keys())
            ctx.exit()
        asked = [arg for arg in args if arg in own]
        return super().parse_args(ctx, asked or args)
