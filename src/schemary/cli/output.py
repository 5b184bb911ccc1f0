"""Results on stdout, as a table, JSON or YAML. A result's shape is a msgspec Struct, whose fields are the columns."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO

import click
import msgspec

from schemary.cli.options import F

FORMATS = ("text", "json", "yaml", "wide", "help")
_GAP = "  "
# Control characters, line separators, surrogates, and the marks that reorder text on screen.
_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def format_option(shape: type[msgspec.Struct]) -> Callable[[F], F]:
    """`--format`, whose `help` lists the fields of `shape`."""

    def keep(ctx: click.Context, param: click.Parameter, value: str) -> None:
        if value == "help" and not ctx.resilient_parsing:
            for field in msgspec.structs.fields(shape):
                kind = field.type.__name__ if isinstance(field.type, type) else str(field.type)
                click.echo(f"{field.encode_name}: {re.sub(r'(?:[a-z_]+[.])+| [|] None', '', kind)}")
            ctx.exit()
        ctx.meta["schemary.format"] = value

    return click.option(
        "--format",
        type=click.Choice(FORMATS, case_sensitive=False),
        default="text",
        is_eager=True,
        expose_value=False,
        callback=keep,
        help="How to print the result; help lists its fields.",
    )


def chosen_format() -> str:
    return str(click.get_current_context().meta.get("schemary.format", "text"))


def print_data(data: Any) -> bool:
    """Print `data` if JSON or YAML was asked for, and say whether it was."""
    if chosen_format() == "json":
        click.echo(msgspec.json.encode(data))
    elif chosen_format() == "yaml":
        import yaml

        plain = msgspec.json.decode(msgspec.json.encode(data))
        click.echo(yaml.dump(plain, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True), nl=False)
    else:
        return False
    return True


def print_result(data: Any, text: str) -> None:
    if not print_data(data):
        click.echo(text)


def print_text(text: str) -> None:
    """Lines that someone else wrote: exactly as they are for a file or a pipe, and harmless for a terminal."""
    if sys.stdout.isatty():
        text = "\n".join(printable(line.expandtabs(4)) for line in text.splitlines())
    click.echo(text.encode(errors="backslashreplace"))


def print_rows(
    shape: type[msgspec.Struct], rows: Sequence[Any], *, wide: Sequence[str] = (), headers: Mapping[str, str] = {}
) -> None:
    """The fields named in `wide` are columns only in that format. Exits 1 afterwards if any row has an `error`."""
    if not print_data(rows):
        names = zip(shape.__struct_fields__, shape.__struct_encode_fields__, strict=True)
        columns = {field: name for field, name in names if field not in wide or chosen_format() == "wide"}
        titles = [headers.get(field, name.upper().replace("_", "-")) for field, name in columns.items()]
        print_table(titles, [[getattr(row, field) for field in columns] for row in rows])
    if any(getattr(row, "error", None) for row in rows):
        sys.exit(1)


def print_table(headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    lines = [list(headers), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    texts = [_GAP.join(map(str.ljust, line, widths)).rstrip() for line in lines]
    click.secho(texts[0], bold=True)
    if rows:
        click.echo("\n".join(texts[1:]))


def binary_stdout() -> BinaryIO:
    """Buffered even under PYTHONUNBUFFERED, whose raw writes cost a system call each and may be partial."""
    return open(sys.stdout.fileno(), "wb", buffering=1 << 16, closefd=False)


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return text if text.isprintable() else _HIDDEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def note(text: str) -> None:
    """Anything that is not the result goes to stderr."""
    click.echo(text, err=True)


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{' '.join(map(_cell, value))}]"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else printable(str(value))
