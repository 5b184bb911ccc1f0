"""The freeze: a live setting under which nobody can change anything, in any context and whatever the modes say."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from schemary.registry.engine.rows import Backup, Change
from schemary.registry.engine.schema_rows import Restoring, Setting
from schemary.registry.engine.standby import Standby
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotPermitted

T = TypeVar("T")

FREEZE = "freeze_writes"


def is_frozen(state: State) -> bool:
    setting = state.get(Setting, FREEZE)
    return setting is not None and setting.value is True


def unless_frozen(decide: Callable[[Transaction], T], tx: Transaction) -> T:
    """Make the decision in the commit queue. What it changes tells whether a freeze forbids it."""
    frozen = is_frozen(tx.state)
    result = decide(tx)
    if frozen:
        _require_exempt(tx.state, tx.changes)
    return result


def _require_exempt(state: State, changes: Sequence[Change]) -> None:
    """What a frozen registry still takes: its unfreezing, a sign-in, telemetry, a restore, and a promotion."""
    transient = {kind.table for kind, how in state.wiring.tables.backup.items() if how is Backup.NEVER}
    if any(table in (Restoring.table, Standby.table) for table, _, _ in changes):
        return
    for table, key, row in changes:
        is_bookkeeping = table in transient or type(row) in state.wiring.telemetry
        if not is_bookkeeping and (table, key) != (Setting.table, FREEZE):
            raise NotPermitted("Nothing can be changed: the registry is frozen. `schemary cluster unfreeze` ends that.")
