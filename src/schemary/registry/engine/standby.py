"""Whether this registry is a standby. The store says so, which makes it hold for every node and through restarts."""

from collections.abc import Callable
from typing import Literal, TypeVar

from schemary.api.standby import Cursor
from schemary.registry.engine.rows import Backup, Row
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotPermitted

T = TypeVar("T")

FIRST_COPY = "standby"
"""The digest of the `Restoring` row that a standby has until it holds a whole copy."""


class IsStandby(NotPermitted):
    pass


class Standby(Row, frozen=True):
    """A registry that has only ever been a primary has no such row."""

    table = "standby"

    phase: Literal["following", "stopped", "demoted", "promoted"]
    """`stopped`: the primary lacks what was copied from it. `demoted`: it has data of its own, and has to rejoin."""
    name: str
    """Random, and new each time that the registry becomes a standby."""
    primary: str = ""
    cursor: Cursor | None = None
    at: int = 0
    """When it last held all that the primary did, as far as the store knows."""
    partial: str = ""
    """Random between the commits of a large copy, and empty after the last."""
    problem: str = ""
    successor: str = ""
    """The name of the standby that it handed over to."""
    fencing: bool = False
    """It was promoted, and has yet to demote the old primary."""

    @property
    def key(self) -> str:
        return ""


def standby_of(state: State) -> Standby | None:
    """None for a primary."""
    row = state.get(Standby, "")
    return row if row and row.phase != "promoted" else None


def unless_standby(decide: Callable[[Transaction], T], tx: Transaction) -> T:
    """Make the decision in the commit queue. A standby takes only its own rows, and its promotion."""
    standby = standby_of(tx.state)
    result = decide(tx)
    if standby and (changed := {table for table, _, _ in tx.changes}) and Standby.table not in changed:
        own = {kind.table for kind, how in tx.state.wiring.tables.backup.items() if how is Backup.NEVER}
        if not changed <= own:
            raise refusal(standby)
    return result


def refusal(standby: Standby) -> IsStandby:
    where = f"the primary, {standby.primary}" if standby.primary else "the primary that took over from it"
    return IsStandby(f"This registry is a read-only standby. Send changes to {where}.")
