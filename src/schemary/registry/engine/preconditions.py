"""Conditional writes: a check that runs in the commit queue, so that nothing can come between it and the change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from schemary.registry.engine.transaction import Transaction

T = TypeVar("T")

# A context variable follows a request through the in-process client and any API's handler, to the queue.
_check: ContextVar[Callable[[Transaction], None] | None] = ContextVar("precondition", default=None)


@contextmanager
def precondition(check: Callable[[Transaction], None]) -> Iterator[None]:
    """Each change that the body asks for is refused with whatever `check` raises."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def with_precondition(decide: Callable[[Transaction], T]) -> Callable[[Transaction], T]:
    if (check := _check.get()) is None:
        return decide

    def checked(tx: Transaction) -> T:
        check(tx)
        return decide(tx)

    return checked
