"""Taking every row and audit entry out of a registry, and putting them into an empty one.

A restore takes many commits. From its first to its last the registry holds a `Restoring` row, and serves nothing else.
"""

from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from itertools import chain
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from schemary.api.transfer import RestorePart, RestoreProgress
from schemary.model.errors import Invalid
from schemary.registry.audit import audit_log
from schemary.registry.audit.webhooks import Delivery
from schemary.registry.engine import epochs
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.encryption import KeyNeeded
from schemary.registry.engine.node import Node
from schemary.registry.engine.replica import Replica
from schemary.registry.engine.rows import Backup, Row, Tables
from schemary.registry.engine.schema_rows import Counters, Epoch, Restoring
from schemary.registry.engine.standby import Standby, refusal, standby_of
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, Forbidden, NotReady
from schemary.registry.security import users
from schemary.registry.subjects.allocation import raise_counters
from schemary.registry.tables import TABLES
from schemary.store.errors import Unusable
from schemary.store.log import Store

AUDIT = ""
"""Stands for a table's name where the item is an audit entry."""

_JOURNAL_PAGE = 500
_decode_entry = msgspec.json.Decoder(AuditEntry).decode


def require_whole(state: State) -> None:
    if state.rows(Restoring) and (standby := standby_of(state)):
        raise NotReady(f"This standby has not finished copying {standby.primary}.")
    if state.rows(Restoring):
        raise NotReady(
            "This registry holds only part of a backup. If no restore is running, "
            "run `schemary restore` again with the same file to complete it."
        )


def items(replica: Replica) -> AsyncIterator[tuple[str, bytes]]:
    """The audit log and then the rows, as they are at this call, whatever is written while they are read."""
    require_whole(replica.state)
    end, store, tables = replica.position.offset, replica.store, replica.state.wiring.tables
    # Rows never change, so a list of them is a snapshot.
    kinds = sorted((kind for kind, how in TABLES.backup.items() if how is not Backup.NEVER), key=attrgetter("table"))
    rows = [list(replica.state.rows(kind).values()) for kind in kinds]
    deliveries = list(replica.state.rows(Delivery).values())

    async def generate() -> AsyncIterator[tuple[str, bytes]]:
        after = -1
        undelivered: Counter[str] = Counter()
        while page := await store.journal(after=after, before=end, limit=_JOURNAL_PAGE, newest=False):
            for entry in page:
                yield AUDIT, entry.value
            after = page[-1].offset
            for delivery in deliveries:
                undelivered[delivery.name] += sum(entry.offset > delivery.offset for entry in page)
        for row in chain.from_iterable(rows):
            # Offsets belong to one store, so a webhook's place is counted from the log's end: -1 is the last entry.
            saved = Delivery(row.name, -1 - undelivered[row.name]) if isinstance(row, Delivery) else row
            yield row.table, tables.to_record((row.table, "", saved))[1] or b""

    return generate()


def decoded(name: str, value: bytes, tables: Tables = TABLES) -> Row | AuditEntry:
    try:
        item = _decode_entry(value) if name == AUDIT else tables.from_record((name.encode(), value))[2]
    except KeyNeeded as error:
        raise Conflict(f"{error} Then run the restore again.") from None
    except Unusable:
        raise Invalid(
            f"The backup holds a '{name}' row that a newer Schemary wrote: restore it with that one"
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Invalid(f"The backup holds a '{name or 'audit'}' item that is not valid: {error}") from None
    if item is None or isinstance(item, Restoring | Standby) or "/" in name:
        raise Invalid(f"A backup cannot hold a '{name}' item")
    return item


def progress(tx: Transaction, digest: str) -> Restoring:
    """How far this backup has been restored. Refuses a registry that holds anything else."""
    if not tx.caller.unrestricted:
        raise Forbidden("Only a superuser can restore a backup, since it may hold superusers")
    if standby := standby_of(tx.state):
        raise refusal(standby)
    if started := tx.state.get(Restoring, ""):
        if started.digest != digest:
            raise Conflict("The registry holds part of another backup. Complete that restore, or use an empty store.")
        return started
    data = [kind for kind, how in TABLES.backup.items() if how is Backup.DATA]
    held = {kind.table: len(tx.state.rows(kind)) for kind in data if tx.state.rows(kind)}
    if held:
        counts = ", ".join(f"{name}: {count}" for name, count in sorted(held.items()))
        raise Conflict(f"The registry is not empty ({counts}), and a restore never overwrites. Use an empty store.")
    return Restoring(digest)


async def restore(node: Node, caller: Caller, part: RestorePart) -> RestoreProgress:
    """Add the part's items, skipping those added before. Audit entries have to come in earlier parts than the rows."""
    added = [decoded(item.table, bytes(item.value), node.replica.state.wiring.tables) for item in part.items]
    for place, item in enumerate(added):
        if isinstance(item, Delivery):
            added[place] = await _placed(item, node.replica.store)
    return await node.run(caller, lambda tx: _restore(tx, part, added))


async def _placed(delivery: Delivery, store: Store) -> Delivery:
    """At its place in the restored audit log. A backup of release 0.2.0 does not say where that is, so: the end."""
    undelivered = max(-1 - delivery.offset, 0)
    async for offset, _ in audit_log.entries(store, newest=True):
        if undelivered == 0:
            return Delivery(delivery.name, offset)
        undelivered -= 1
    return Delivery(delivery.name, -1)


def _restore(tx: Transaction, part: RestorePart, added: Sequence[Row | AuditEntry]) -> RestoreProgress:
    tx.mark()
    before, end = progress(tx, part.digest), part.start + len(added)
    if not 0 <= part.start <= before.done or end > part.total:
        raise Conflict(f"The restore has reached item {before.done} of {part.total}, so this part does not follow")
    if before.done == 0:
        tx.put(before)
    kept = _add(tx, added[before.done - part.start :])
    after = replace(before, done=max(before.done, end))
    if after.done == part.total:
        skip = epochs.SKIPPED_IDS if part.skip_ids is None else part.skip_ids
        for row in epochs.next_epoch(tx.state, tx.state, skip):
            tx.put(row)
        tx.erase(before)
        tx.audit("backup.restore", after={"sha256": part.digest, "items": part.total, "skipped_ids": skip})
    elif after != before:
        tx.put(after)
    return RestoreProgress(after.done, kept)


def _add(tx: Transaction, part: Iterable[Row | AuditEntry]) -> list[str]:
    kept = []
    for item in part:
        if isinstance(item, AuditEntry):
            tx.entries.append(item)
        elif isinstance(item, Counters):
            raise_counters(tx, item.context, id=item.id, global_id=item.global_id)
        elif isinstance(item, Epoch):
            tx.put(replace(item, floor=max(item.floor, epochs.epoch_of(tx.state).floor)))
        elif users.is_namesakes(tx.state, item):
            continue
        elif existing := tx.state.get(type(item), item.key):
            if existing != item:
                kept.append(f"{item.table}/{item.key}")
        else:
            tx.put(item)
    return kept
