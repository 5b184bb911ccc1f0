"""A command's outcome in the terms that every CI format shares."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from schemary.cli.output import printable


class Problem(NamedTuple):
    severity: Literal["error", "warning"]
    kind: str
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    path: str = ""
    """Where in the schema."""
    details: Sequence[tuple[str, str]] = ()
    """Labels with their text, such as the record that breaks."""

    @property
    def lines(self) -> list[str]:
        return [printable(self.message), *(printable(f"{label}: {text}") for label, text in self.details)]

    @property
    def place(self) -> str:
        file = printable(from_root(self.file)) if self.file else ""
        return f"{file}:{self.line}:{self.column or 1}" if file and self.line else file


class Case(NamedTuple):
    """One file or subject that was checked."""

    name: str
    problems: Sequence[Problem] = ()
    description: Sequence[str] = ()
    """What a plan will do to it."""


def from_root(file: str) -> str:
    """CI systems want paths from the repository's root, whatever the step's working directory."""
    return Path(os.path.relpath(file, os.environ.get("GITHUB_WORKSPACE") or None)).as_posix()
