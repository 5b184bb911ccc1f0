"""Kinds of option that several commands take, read as rpk reads them."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from schemary.errors import SchemaryError
from schemary.formats.severities import Severity, checked

F = TypeVar("F", bound=Callable[..., Any])

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"([0-9]{1,12}(?:\.[0-9]+)?)(ms|s|m|h|d)"

force_option = click.option(
    "--force", is_flag=True, help="Delete permanently even if records or declared consumers use it."
)

fail_on_warning_option = click.option("--fail-on-warning", is_flag=True, help="Treat a warning as a failure: exit 1.")

allow_weakening_option = click.option(
    "--allow-weakening", is_flag=True, help="Allow lowering a level, policy or severity, or dropping a rule or tag."
)


class BadDuration(SchemaryError):
    pass


def parse_seconds(text: str) -> float:
    """From a duration such as `1h30m` or `-250ms`."""
    if not re.fullmatch(rf"[-+]?(?:{_SPAN})+|0", text):
        raise BadDuration(f"{text!r} is not a duration, such as 500ms, 10s, 1h30m or 7d.")
    seconds: float = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_SPAN, text))
    return -seconds if text.startswith("-") else seconds


def properties_in(text: str, option: str) -> dict[str, str]:
    """KEY=VALUE lines. A backslash at a line's end continues the value on a new line, as PEM text needs."""
    config = {}
    for line in text.replace("\r\n", "\n").replace("\\\n", "\0").split("\n"):
        key, sign, value = line.strip().partition("=")
        if line.strip() and not key.startswith(("#", "!")):
            if not sign:
                # The line may be a secret, so it is not shown.
                raise click.BadParameter("each line has to be KEY=VALUE", param_hint=option)
            config[key.strip()] = "\n".join(part.strip() for part in value.split("\0")).strip()
    return config


def stacked(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator for several, which are given in the order of the help."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def list_option(*names: str, help: str, metavar: str = "NAME") -> Callable[[F], F]:
    """Repeatable and comma-separated."""

    def split(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[str]:
        parts = [part.strip() for value in values for part in value.split(",")]
        # An unset shell variable must not turn a filter into one that matches everything.
        if "" in parts:
            raise click.BadParameter("a value is empty")
        return parts

    return click.option(*names, multiple=True, callback=split, metavar=f"{metavar},...", help=help)


def severity_option(*, required: bool = False) -> Callable[[F], F]:
    def parse(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, Severity]:
        pairs = [part.partition("=") for value in values for part in value.split(",")]
        if wrong := [kind for kind, sign, _ in pairs if not sign]:
            raise click.BadParameter(f"write KIND=error, KIND=warning or KIND=off, not {wrong[0]!r}")
        try:
            return checked({kind.strip(): severity.strip() for kind, _, severity in pairs})
        except SchemaryError as error:
            raise click.BadParameter(str(error)) from None

    return click.option(
        "--severity",
        "severities",
        multiple=True,
        required=required,
        callback=parse,
        metavar="KIND=SEVERITY,...",
        help="Make a kind of finding an error, a warning, or off. Repeatable.",
    )
