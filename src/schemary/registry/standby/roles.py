"""Changing roles: becoming a standby, stopping, handing over, being promoted, and rejoining."""

import secrets
import time

from msgspec.structs import replace

from schemary.api.standby import Handover, Promotion, UsedIds
from schemary.model import names
from schemary.registry.engine import epochs
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.node import SERVER
from schemary.registry.engine.rows import Row
from schemary.registry.engine.schema_rows import Counters, Epoch, Restoring
from schemary.registry.engine.standby import FIRST_COPY, Standby, standby_of
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.standby.feed import Diverged, copied_tables
from schemary.registry.subjects.allocation import raise_counters

LEAST_SKIP = 5_000_000
MOST_SKIP = 15_000_000
"""Far beyond where a restore of the old primary goes on, and random, so that two promoted copies part ways too."""
PLANNED_SKIP = epochs.SKIPPED_IDS // 2
"""Short of where a restore of the old primary goes on."""


def first_commit(primary: str, state: State) -> tuple[list[Row], list[AuditEntry]]:
    """What a node that is told to follow `primary` writes before it serves anything."""
    if row := state.get(Standby, ""):
        return [replace(row, primary=primary)] if row.phase == "demoted" and row.primary != primary else [], []
    if any(state.rows(kind) for kind in copied_tables(state.wiring.tables) if kind not in (Counters, Epoch)):
        entry = AuditEntry(_now(), SERVER.principal, "", "standby.demote", target=primary)
        return [Standby("demoted", _new_name(), primary, at=entry.at)], [entry]
    return [Restoring(FIRST_COPY), Standby("following", _new_name(), primary, at=_now())], []


def stop(tx: Transaction, row: Standby, problem: str) -> AuditEntry | None:
    """The alert to raise, unless another node has been here first."""
    if row.phase != "following" or tx.state.get(Standby, "") != row:
        return None
    tx.put(replace(row, phase="stopped", problem=problem))
    told = {"rule": "Standby stopped", "condition": "The standby has stopped following", "primary": row.primary}
    tx.audit("incident.open", target="Standby stopped", after=told | {"detail": problem, "opened_at": tx.now})
    return tx.entries[-1]


def hand_over(tx: Transaction, request: Handover) -> None:
    """On the primary, once the cursor is known to be in its history."""
    row = standby_of(tx.state)
    if row and (row.phase != "demoted" or row.successor not in ("", request.successor)):
        raise Conflict("That registry has already handed over to another standby, or follows one.")
    if epochs.epoch_of(tx.state).name != request.cursor.epoch:
        raise Diverged("The primary was restored or promoted since the standby last copied from it.")
    if not (row and row.successor):
        # One that is demoted already keeps its name, since it may be in the middle of rejoining.
        demoted = row or Standby("demoted", _new_name(), request.url, at=tx.now)
        tx.put(replace(demoted, successor=request.successor))
        tx.audit("standby.handover", target=request.url or None)


def demote(tx: Transaction, primary: str) -> None:
    if not standby_of(tx.state):
        tx.put(Standby("demoted", _new_name(), primary, at=tx.now))
        tx.audit("standby.demote", target=primary)


def promotable(state: State, *, force: bool) -> Standby:
    row = standby_of(state)
    if row is None:
        raise Conflict("This registry is already a primary.")
    if state.restoring:
        raise Conflict("This standby has no whole copy of its primary yet, so it cannot be promoted.")
    if row.partial and not force:
        raise Conflict(
            "This standby is partway through copying a large change. Try again shortly. "
            "If the primary is gone for good, --force promotes it with the part that it has."
        )
    return row


def promote(tx: Transaction, request: Promotion, *, lag: float) -> int:
    """Returns how many IDs each context skips."""
    row, skip = promotable(tx.state, force=request.force), request.skip_ids
    if skip is None:
        skip = PLANNED_SKIP if request.planned else LEAST_SKIP + secrets.randbelow(MOST_SKIP - LEAST_SKIP)
    for each in epochs.next_epoch(tx.state, tx.state, skip):
        tx.put(each)
    fencing = request.fence and not request.planned and row.cursor is not None
    tx.put(Standby("promoted", row.name, row.primary, row.cursor, tx.now, fencing=fencing))
    told = {"planned": request.planned, "skipped_ids": skip, "lag_seconds": lag}
    tx.audit("standby.promote", target=row.primary or None, after=told)
    return skip


def end_fencing(tx: Transaction, row: Standby, outcome: str) -> None:
    if tx.state.get(Standby, "") == row:
        tx.put(replace(row, fencing=False))
        tx.audit("standby.fence", target=row.primary, after=outcome)


def rejoinable(state: State, token: str) -> Standby:
    row = standby_of(state)
    if row is None:
        raise Conflict("This registry is a primary, and may take more writes. Demote it first.")
    if row.phase == "following":
        raise Conflict("This standby is already following its primary.")
    if token != token_of(state):
        raise Conflict("The registry has changed since its differences were listed. List and save them again.")
    return row


def token_of(state: State) -> str:
    """A standby that does not follow stays as it is, so this names what it holds."""
    row = standby_of(state)
    return f"{row.name}-{row.cursor.offset if row.cursor else 0}" if row else ""


def rejoin(tx: Transaction, token: str, primary: str, *, dropped: int) -> None:
    row = rejoinable(tx.state, token)
    tx.put(Standby("following", _new_name(), primary, at=row.at))
    tx.audit("standby.rejoin", target=primary, before={"differences": dropped})


def reserve(tx: Transaction, used: UsedIds) -> None:
    """On the primary, for the IDs that only a rejoining registry has given out."""
    for context, (id, global_id) in used.contexts.items():
        raise_counters(tx, names.context_named(context), id=id, global_id=global_id)
    tx.audit("standby.reserve", after=used.contexts)


def _new_name() -> str:
    return secrets.token_hex(8)


def _now() -> int:
    return time.time_ns() // 1_000_000
