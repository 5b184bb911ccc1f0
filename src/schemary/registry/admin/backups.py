"""Taking every row and audit entry out of a registry, and putting them into an empty one.

A restore takes many commits. From its first to its last the registry holds a `Restoring` row, and serves nothing else.
"""

from collections.abc import AsyncIterator, Iterable, Sequence
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from schemary.model.errors import Invalid
from schemary.registry.audit import audit_log
from schemary.registry.audit.webhooks import Delivery
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.node import Node
from schemary.registry.engine.replica import Replica
from schemary.registry.engine.rows import Backup, Row, to_record
from schemary.registry.engine.schema_rows import Restoring
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, Forbidden, NotReady
from schemary.registry.tables import TABLES
from schemary.store.errors import Unusable

AUDIT = ""
"""Stands for a table's name where the item is an audit entry."""

_JOURNAL_PAGE = 5000
_decode_entry = msgspec.json.Decoder(AuditEntry).decode


def require_whole(state: State) -> None:
    if state.rows(Restoring):
        raise NotReady(
            "This registry holds only part of a backup. If no restore is running, "
            "run `schemary restore` again with the same file to complete it."
        )


def items(replica: Replica) -> AsyncIterator[tuple[str, bytes]]:
    """The audit log and then the rows, as they are at this call, whatever is written while they are read."""
    require_whole(replica.state)
    end, store = replica.position.offset, replica.store
    # Rows never change, so a list of them is a snapshot.
    kinds = sorted((kind for kind, how in TABLES.backup.items() if how is not Backup.NEVER), key=attrgetter("table"))
    rows = [row for kind in kinds for row in replica.state.rows(kind).values()]

    async def generate() -> AsyncIterator[tuple[str, bytes]]:
        after = -1
        while page := await store.journal(after=after, before=end, limit=_JOURNAL_PAGE, newest=False):
            for entry in page:
                yield AUDIT, entry.value
            after = page[-1].offset
        for row in rows:
            yield row.table, to_record((row.table, "", row))[1] or b""

    return generate()


def decoded(name: str, value: bytes) -> Row | AuditEntry:
    try:
        item = _decode_entry(value) if name == AUDIT else TABLES.from_record((name.encode(), value))[2]
    except Unusable:
        raise Invalid(
            f"The backup holds a '{name}' row that a newer Schemary wrote: restore it with that one"
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Invalid(f"The backup holds a '{name or 'audit'}' item that is not valid: {error}") from None
    if item is None or isinstance(item, Restoring) or "/" in name:
        raise Invalid(f"A backup cannot hold a '{name}' item")
    return item


def progress(tx: Transaction, digest: str) -> Restoring:
    """How far this backup has been restored. Refuses a registry that holds anything else."""
    if not tx.caller.unrestricted:
        raise Forbidden("Only a superuser can restore a backup, since it may hold superusers")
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


async def restore(
    node: Node, caller: Caller, digest: str, part: Iterable[tuple[str, bytes]], *, start: int, total: int
) -> tuple[int, list[str]]:
    """Add the items from `start` on, skipping those added before. Returns how many are done, and the rows kept.

    The audit entries have to come in earlier parts than the rows.
    """
    added = [decoded(*item) for item in part]
    hooked = any(isinstance(item, Delivery) for item in added)
    audit_end = await audit_log.last_offset(node.replica.store) if hooked else -1
    return await node.run(caller, lambda tx: _restore(tx, digest, added, start, total, audit_end))


def _restore(
    tx: Transaction, digest: str, part: Sequence[Row | AuditEntry], start: int, total: int, audit_end: int
) -> tuple[int, list[str]]:
    tx.mark()
    before = progress(tx, digest)
    if not 0 <= start <= before.done or start + len(part) > total:
        raise Conflict(f"The restore has reached item {before.done} of {total}, so this part does not follow")
    if before.done == 0:
        tx.put(before)
    kept = _add(tx, part[before.done - start :], audit_end)
    after = replace(before, done=max(before.done, start + len(part)))
    if after.done == total:
        tx.erase(before)
        tx.audit("backup.restore", after={"sha256": digest, "items": total})
    elif after != before:
        tx.put(after)
    return after.done, kept


def _add(tx: Transaction, part: Iterable[Row | AuditEntry], audit_end: int) -> list[str]:
    kept = []
    for item in part:
        if isinstance(item, AuditEntry):
            tx.entries.append(item)
        elif existing := tx.state.get(type(item), item.key):
            if existing != item:
                kept.append(f"{item.table}/{item.key}")
        elif isinstance(item, Delivery):
            # Offsets belong to one store, and the restored audit log is not news to a webhook.
            tx.put(Delivery(item.name, audit_end))
        else:
            tx.put(item)
    return kept
