"""Going on after writes were lost, by a restore or a failover, without giving a used ID to another schema."""

import secrets
import time

from schemary.model.contracts import MAX_NUMBER
from schemary.model.names import DEFAULT_CONTEXT
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.schema_rows import Counters, Epoch, Version
from schemary.registry.engine.state import State

SKIPPED_IDS = 100_000
"""Left unused in each context, for those that may have been given out and forgotten."""
_VERSIONS_NAMED = 1000


def epoch_of(state: State) -> Epoch:
    return state.get(Epoch, "") or Epoch("")


def counters_of(state: State, context: str) -> Counters:
    if stored := state.get(Counters, context):
        return stored
    floor = epoch_of(state).floor
    return Counters(context, floor, floor)


def next_epoch(state: State, known: State, skip: int) -> list[Counters | Epoch]:
    """The rows that put the counters of `state` at least `skip` past those of `known`, which may be the same state."""
    rows: list[Counters | Epoch] = []
    for context in sorted({DEFAULT_CONTEXT, *state.rows(Counters), *known.rows(Counters)}):
        now, then = counters_of(state, context), counters_of(known, context)
        id, global_id = max(now.id, _ahead(then.id, skip)), max(now.global_id, then.global_id + skip)
        rows.append(Counters(context, id, global_id))
    floor = max(epoch_of(state).floor, _ahead(epoch_of(known).floor, skip))
    return [*rows, Epoch(secrets.token_hex(8), floor)]


def has_forgotten_ids(state: State, known: State) -> bool:
    """Whether `state`, read later than `known`, lacks an ID that was given out by then."""
    for context, then in known.rows(Counters).items():
        now = counters_of(state, context)
        if now.id < then.id or now.global_id < then.global_id:
            return True
    return any(state.contents.get(key, content).guid != content.guid for key, content in known.contents.items())


def loss_entry(state: State, known: State) -> AuditEntry:
    """For the audit log, where it tells an operator what to import again."""
    lost = [version for key, version in known.rows(Version).items() if key not in state.rows(Version)]
    named = [{"subject": v.subject, "version": v.number, "id": v.id} for v in lost[-_VERSIONS_NAMED:]]
    before = {"lost": len(lost), "versions": named}
    return AuditEntry(time.time_ns() // 1_000_000, "schemary", "", "store.rollback", None, None, before, None, None)


def _ahead(id: int, skip: int) -> int:
    """Half of the IDs that are left always stay free."""
    return id + min(skip, (MAX_NUMBER - id) // 2)
