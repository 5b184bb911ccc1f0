"""One attempt at one request: what it reads, what it would change, and the costly results that it needs.

A decision is a plain function of a transaction. It never waits, and it may be run several times: first on the
current state, then again after each job that had to go to a worker process, and again in the commit queue if it
changes anything. So it must have no effect outside the transaction.
"""

import time
from collections.abc import Callable, Container, Hashable, Sequence
from typing import Any, TypeVar

from msgspec import Struct

from schemary.errors import SchemaryError
from schemary.formats.effort import NotQuick, TimeBudget
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.caller import Action, AdminArea, Caller
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Change, R, Row
from schemary.registry.engine.state import State

T = TypeVar("T")


class NeedsQueue(Exception):
    """The decision changes something, so it has to be made in the commit queue."""


class NeedsWorker(Exception):
    """The decision needs the result of a job that is too costly for the event loop."""

    def __init__(self, key: Hashable, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.key, self.function, self.arguments = key, function, arguments


class NeedsIndex(NeedsWorker):
    """The decision needs an index that would take long to build at once. That job stays in this process."""

    def __init__(self, index: Index[Any]) -> None:
        self.key = self.index = index


class Transaction(Struct, eq=False):
    state: State
    caller: Caller
    formats: Container[str] | None = None
    """The formats that the caller's dialect can show, which include the record formats. Others are hidden."""
    reason: str | None = None
    results: dict[Hashable, Any] = {}
    aliases: dict[str | None, str] = {}
    """For each subject that the caller reached by an alias, that alias."""
    queued: bool = False
    warnings: tuple[str, ...] = ()
    changes: list[Change] = []
    undo: list[Change] = []
    entries: list[AuditEntry] = []

    @property
    def now(self) -> int:
        return time.time_ns() // 1_000_000

    def may(self, action: Action, subject: str | None = None) -> bool:
        return self.caller.unrestricted or self.state.wiring.authorizer.allows(self.state, self.caller, action, subject)

    def require(self, action: Action, subject: str | None = None) -> None:
        if not self.caller.unrestricted:
            self.state.wiring.authorizer.require(self.state, self.caller, action, subject, self.aliases.get(subject))

    def may_admin(self, action: Action, area: AdminArea) -> bool:
        return self.state.wiring.authorizer.has_grant(self.state, self.caller, action, "ADMIN", area)

    def require_admin(self, action: Action, area: AdminArea) -> None:
        self.state.wiring.authorizer.require_grant(self.state, self.caller, action, "ADMIN", area)

    def compute(self, key: Hashable, function: Callable[..., T], *arguments: Any, costly: bool) -> T:
        """The function's result, worked out once a request. `key` must cover all that the result depends on."""
        if key not in self.results:
            if costly:
                raise NeedsWorker(key, function, arguments)
            try:
                with TimeBudget():
                    self.results[key] = function(*arguments)
            except NotQuick:
                raise NeedsWorker(key, function, arguments) from None
        result: T = self.results[key]
        if isinstance(result, SchemaryError):
            raise result
        return result

    def find(self, index: Index[R], key: Hashable) -> Sequence[R]:
        """Like `State.find`, for an index of a large table that only some registries use."""
        if self.state.is_slow_to_find(index):
            raise NeedsIndex(index)
        return self.state.find(index, key)

    def require_queue(self) -> None:
        """For a decision that is about to change something, to spare it work that it would have to repeat."""
        if not self.queued:
            raise NeedsQueue

    def put(self, row: Row) -> None:
        """Later reads in this transaction see the row. Order changes so that each prefix is a valid state."""
        self._change((row.table, row.key, row))

    def erase(self, row: Row) -> None:
        self._change((row.table, row.key, None))

    def audit(
        self,
        action: str,
        subject: str | None = None,
        *,
        target: str | None = None,
        before: Any = None,
        after: Any = None,
    ) -> None:
        self.require_queue()
        caller = self.caller
        self.entries.append(
            AuditEntry(self.now, caller.principal, caller.host, action, subject, target, before, after, self.reason)
        )

    def warn(self, sentence: str) -> None:
        """Tell the caller something about a change that is made all the same."""
        self.require_queue()
        self.warnings += (sentence,)

    def mark(self) -> tuple[int, int]:
        """A point to roll back to, for a dry run or for one part of a batch."""
        self.require_queue()
        return len(self.changes), len(self.entries)

    def roll_back(self, mark: tuple[int, int] = (0, 0)) -> None:
        while len(self.undo) > mark[0]:
            self.state.apply(self.undo.pop())
        self.changes, self.entries = self.changes[: mark[0]], self.entries[: mark[1]]

    def enter_queue(self, state: State) -> None:
        self.state, self.queued = state, True
        self.changes, self.undo, self.entries, self.warnings = [], [], [], ()

    def _change(self, change: Change) -> None:
        self.require_queue()
        self.undo.append((change[0], change[1], self.state.apply(change)))
        self.changes.append(change)
