"""Subjects on a command line: SUBJECT@VERSION, completing a name, and suggesting one for a mistyped name.

The offline commands import this, so it loads the client only when a registry is asked.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

import click

from schemary.cli.connection import connection
from schemary.cli.options import F
from schemary.cli.output import note, printable
from schemary.errors import SchemaryError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from schemary.client.errors import Refused
    from schemary.client.registry import Fetched, Version
    from schemary.formats.source import Source

QUICK_SECONDS = 1
"""The timeout for a listing that is only a convenience."""

_SUBJECT_NOT_FOUND = 40401
_MOST_CHECKED = 10
_WITH_VERSION = re.compile(r"(.+)@([1-9][0-9]{0,8}|latest)", re.DOTALL)
# Bash puts a completion on the command line as it is, and anybody who can register may choose a name.
_SAFE_IN_A_SHELL = re.compile(r"[\w.:@/+][\w.:@/+=,%-]*")


def subject_argument(name: str = "subject", **attributes: Any) -> Callable[[F], F]:
    """It completes in the shell. If the command fails for want of the subject, the error suggests another."""

    def decorate(command: F) -> F:
        @wraps(command)
        def suggesting_command(**arguments: Any) -> Any:
            given = arguments[name]
            with suggesting(given if isinstance(given, str) else None):
                return command(**arguments)

        return click.argument(name, shell_complete=complete_subject, **attributes)(cast(F, suggesting_command))

    return decorate


def split_version(text: str) -> "tuple[str, Version] | None":
    """For `SUBJECT@3` or `SUBJECT@latest`."""
    found = _WITH_VERSION.fullmatch(text)
    return (found[1], "latest" if found[2] == "latest" else int(found[2])) if found else None


def fetch_source(name: str, version: "Version", *, deleted: bool = False, fetched: "Fetched | None" = None) -> "Source":
    """A version with all that it refers to."""
    settings = connection()
    client, subject = settings.registry(), settings.subject(name)
    with suggesting(name):
        reply = client.version(subject, version, deleted=deleted)
    reply.subject = reply.subject or subject
    return client.source(reply, fetched=fetched)


def explained(error: "Refused", name: str) -> str:
    """The registry's message, with a suggestion if it found nothing under a name that is close to a subject's."""
    close = _closest(name) if error.status == 404 else None
    return f"{error} Did you mean {close!r}?" if close else str(error)


def note_mistyped(names: Iterable[str]) -> None:
    """For a command that also succeeds on a subject that does not exist."""
    from schemary.client.errors import NotFound

    settings = connection()
    for name in list(names)[:_MOST_CHECKED]:
        with suppress(SchemaryError):
            try:
                settings.quick_registry(QUICK_SECONDS).versions(settings.subject(name))
            except NotFound:
                if close := _closest(name):
                    note(printable(f"There is no subject {name!r} yet. Did you mean {close!r}?"))


def complete_subject(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    with ctx.scope(cleanup=False):
        names = _names(incomplete)
    return [name for name in names if name.startswith(incomplete) and _SAFE_IN_A_SHELL.fullmatch(name)]


def complete_file_or_version(ctx: click.Context, param: click.Parameter, incomplete: str) -> "list[CompletionItem]":
    """Subjects are offered only where no file fits, so that completing a file never waits for a registry."""
    from glob import escape, iglob

    from click.shell_completion import CompletionItem

    is_file = not incomplete or next(iglob(escape(os.path.expanduser(incomplete)) + "*"), None)
    names = [] if is_file else complete_subject(ctx, param, incomplete)
    return [CompletionItem(f"{name}@latest") for name in names] or [CompletionItem(incomplete, type="file")]


@contextmanager
def suggesting(name: str | None) -> Iterator[None]:
    from schemary.client.errors import NotFound

    try:
        yield
    except NotFound as error:
        if name is None or error.code != _SUBJECT_NOT_FOUND or "Did you mean" in error.message:
            raise
        raise NotFound(error.status, error.code, explained(error, name)) from None


def _closest(name: str) -> str | None:
    from difflib import get_close_matches

    meta = click.get_current_context().meta
    if "schemary.subjects" not in meta:
        meta["schemary.subjects"] = _names("")
    names: list[str] = meta["schemary.subjects"]
    if name in names:
        return None
    # People often give the topic for its subject.
    by_lower_case = {each.lower(): each for each in names}
    likely = [each for each in (name.lower(), f"{name.lower()}-value") if each in by_lower_case]
    likely = likely or get_close_matches(name[:200].lower(), by_lower_case, 1, 0.8)
    return by_lower_case[likely[0]] if likely else None


def _names(start: str) -> list[str]:
    """As a user would type them. Empty if the registry does not say at once."""
    try:
        settings = connection()
        prefix = settings.subject(start) if start and not start.startswith(":") else settings.prefix
        found = settings.quick_registry(QUICK_SECONDS).subjects(prefix=prefix)
    except (SchemaryError, OSError):
        return []
    return sorted(settings.shown(name) for name in found if settings.covers(name))
