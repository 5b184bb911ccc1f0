"""What changed between two schemas, as `diff` and `plan` print it."""

from collections.abc import Sequence

import click

from schemary.cli.output import printable
from schemary.formats.diff import ASPECTS, Change
from schemary.formats.schema import Field

_MARKS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}


def as_lines(changes: Sequence[Change], lines: Sequence[str]) -> list[str]:
    """The changed fields or, with none, the lines of a unified diff. They are coloured and `printable`."""
    if changes:
        width = min(max(len(change.path) for change in changes), 48)
        return [_as_text(change, width) for change in changes]
    colours = dict(_MARKS.values())
    return [click.style(printable(line), fg=colours.get(line[:1])) for line in lines]


def as_data(change: Change) -> dict[str, object]:
    def described(field: Field | None) -> dict[str, object] | None:
        aspects = ((name, getattr(field, name, None)) for name in ASPECTS)
        return {name: value for name, value in aspects if value is not None} or None

    sides = {"before": described(change.before), "after": described(change.after)}
    return {"path": change.path, "change": change.change, **sides}


def _as_text(change: Change, width: int) -> str:
    if change.before and change.after:
        parts = [
            "doc changed" if name == "doc" else f"{_aspect(change.before, name)} → {_aspect(change.after, name)}"
            for name in change.aspects
        ]
    else:
        field = change.before or change.after
        assert field
        parts = [_aspect(field, name) for name in ("type", "number", "required", "default") if getattr(field, name)]
    mark, colour = _MARKS[change.change]
    return f"{click.style(f'{mark} {printable(change.path).ljust(width)}', fg=colour)}  {printable(', '.join(parts))}"


def _aspect(field: Field, name: str) -> str:
    value = getattr(field, name)
    if name == "type":
        return field.type
    if name == "required":
        return "required" if value else "optional"
    return f"no {name}" if value is None else f"{name} {value}"
