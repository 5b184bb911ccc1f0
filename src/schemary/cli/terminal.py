"""What needs a person at a terminal: progress bars and questions. Both use stderr."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import Any, TypeVar

import click

from schemary.errors import SchemaryError

T = TypeVar("T")
R = TypeVar("R")

_QUIET_SECONDS = 0.4
_REQUESTS_AT_ONCE = 8

no_confirm_option = click.option("--no-confirm", is_flag=True, help="Do not ask for confirmation.")


def confirm(question: str) -> None:
    """Return only on a yes."""
    try:
        agreed = click.confirm(question, err=True)
    except click.Abort:
        raise SchemaryError("There was no answer, so nothing was changed. Use --no-confirm to go ahead.") from None
    if not agreed:
        raise SchemaryError("Nothing was changed.")


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives `advance(count)`. The bar appears only on a terminal, and only once the work has taken a while."""
    due = monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")
    done = 0
    bar: Any = None
    with ExitStack() as stack:

        def advance(count: int) -> None:
            nonlocal done, bar
            done += count
            if bar is None and monotonic() > due:
                bar = stack.enter_context(_bar())
                bar.add_task(description, total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

        yield advance


def fan_out(description: str, job: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`job` on each item, several at a time and under a progress bar. The results keep the items' order."""
    if len(items) < 4:
        return [job(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    results = []
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool, progress(description, len(items)) as advance:
        for result in pool.map(job, items):
            results.append(result)
            advance(1)
    return results


def _bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
