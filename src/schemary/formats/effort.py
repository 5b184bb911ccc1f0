"""Lets a caller try work in its own process, and learn early that it belongs in a worker.

No measure of a schema's text foretells every slow case. So loops whose cost can outgrow the text call `check`, at
points where nothing shared is half changed. Outside a `TimeBudget`, nothing here has any effect.
"""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class NotQuick(Exception):
    """The work was dropped, and has to be done again where it can be stopped."""


class TimeBudget:
    def __init__(self, seconds: float = 0.05) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        self._token = _deadline.set(monotonic() + self._seconds)

    def __exit__(self, *_: object) -> None:
        _deadline.reset(self._token)


def check() -> None:
    if (deadline := _deadline.get()) is not None and monotonic() > deadline:
        raise NotQuick


def unbounded() -> None:
    """Call before work that cannot be interrupted, such as native code whose cost a schema decides."""
    if _deadline.get() is not None:
        raise NotQuick


def checked(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        check()
        yield item
