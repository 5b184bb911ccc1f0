"""The primary's side: what a standby lacks, given its cursor.

A log is compacted, so a feed does not repeat commits. It has the audit entries after the cursor, and the present value
of each row that has changed since. If no node or store remembers which rows those are, it has every row.

A cursor is first shown to be a point in this log: by its nonce while that is remembered, and later by its audit entry,
which every kind of store keeps at a fixed offset.
"""

import asyncio
import zlib
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Sequence
from contextlib import suppress
from hashlib import blake2b

import msgspec
from msgspec import Raw

from schemary.api.standby import Cursor, FeedHead, FeedPart
from schemary.registry.audit.webhooks import Delivery
from schemary.registry.engine.epochs import epoch_of
from schemary.registry.engine.recent_changes import Key
from schemary.registry.engine.replica import Replica
from schemary.registry.engine.rows import Backup, Change, Row, Tables
from schemary.registry.engine.schema_rows import Counters, Epoch
from schemary.registry.engine.state import State
from schemary.registry.errors import Conflict, NotReady
from schemary.runtime.vault import Vault, VaultError
from schemary.store.errors import PositionLost, StoreError
from schemary.store.log import START, Position, Record
from schemary.store.sql import SqlStore

POLL_SECONDS = 1.0
"""For how long a request waits for a change. So it is also the heartbeat."""
_PART_ITEMS = 200
_KEY_PURPOSE = "standby"


class Diverged(Conflict):
    """The cursor is no point in this registry's history."""


def copied_tables(tables: Tables) -> list[type[Row]]:
    """In the order to write them in: no ID is used before its counter, and no row comes before one that it needs."""
    first: list[type[Row]] = [Counters, Epoch, Delivery]
    return first + [kind for kind, how in tables.backup.items() if how is not Backup.NEVER and kind not in first]


def digest_of(entry: bytes) -> str:
    return blake2b(entry, digest_size=12).hexdigest()


def key_proof(vault: Vault) -> str:
    return vault.seal("", _KEY_PURPOSE) if vault.has_key else ""


def require_same_key(vault: Vault, proof: str) -> None:
    try:
        # Making a proof also makes a SQLite store's own key, so that there is a file to copy.
        if key_proof(vault):
            vault.open(proof, _KEY_PURPOSE)
    except VaultError:
        raise Conflict(
            "The standby needs the primary's key. Start it with --secret-key-file and a copy of the primary's file. "
            "A SQLite store's own key is the file beside it that ends in .key."
        ) from None


async def wait_for_news(replica: Replica, cursor: Cursor) -> None:
    if replica.position == (cursor.offset, cursor.nonce):
        with suppress(TimeoutError):
            await asyncio.wait_for(replica.advanced.wait(), POLL_SECONDS)


async def changed_since(replica: Replica, cursor: Cursor, *, strict: bool) -> tuple[list[Key] | None, bool]:
    """The keys that changed up to the replica's position at the return, if known; and whether the cursor is proven."""
    position, state, store = Position(cursor.offset, cursor.nonce), replica.state, replica.store
    if replica.recent.has_been_at(position):
        return replica.recent.keys_after(cursor.offset), True
    stored = await _read_keys(store, position) if isinstance(store, SqlStore) and position != START else None
    verified = stored is not None or await _has_history(replica, cursor, strict=strict)
    if replica.state is not state:
        raise NotReady("The primary has just reloaded its store.")
    if stored:
        later = replica.recent.keys_after(stored[1].offset)
        return None if later is None else stored[0] + later, True
    # Kafka knows no commit by its nonce, and another node may have stopped at one that this node read past.
    if verified and not strict and position != START and not isinstance(store, SqlStore):
        return replica.recent.keys_after(cursor.offset), True
    return None, verified


async def _read_keys(store: SqlStore, after: Position) -> tuple[list[Key], Position] | None:
    keys: list[Key] = []

    def receive(records: Sequence[Record]) -> None:
        for record in records:
            table, _, key = record[0].decode().partition("/")
            keys.append((table, key))

    try:
        return keys, await store.read(after, receive)
    except PositionLost:
        return None


async def _has_history(replica: Replica, cursor: Cursor, *, strict: bool) -> bool:
    """False if the audit entry has expired, so that there is no telling."""
    if replica.position == START:
        raise Diverged("The primary is empty.")
    if epoch_of(replica.state).name != cursor.epoch:
        raise Diverged("The primary was restored, has lost writes, or is another registry.")
    found = await replica.store.journal(before=cursor.audit_offset + 1, limit=1, newest=True)
    is_same = bool(found) and (found[0].offset, digest_of(found[0].value)) == (cursor.audit_offset, cursor.audit_digest)
    if replica.position.offset < cursor.offset or (not is_same and (found or strict)):
        raise Diverged("The primary lacks changes that the standby has: it is an older copy, or another registry.")
    return is_same


def feed(
    replica: Replica, cursor: Cursor | None, keys: list[Key] | None, *, audit_after: int, verified: bool
) -> AsyncGenerator[bytes, None]:
    """As of this call, whatever is written while it is read. Without `keys` it is a snapshot."""
    state, position = replica.state, replica.position
    head = FeedHead(cursor, *position, epoch_of(state).name, snapshot=keys is None, verified=verified)
    rows, erased = _present(state, keys)

    async def lines() -> AsyncIterator[FeedHead | FeedPart]:
        yield head
        after = audit_after
        while after < position.offset:
            page = await replica.store.journal(after=after, before=position.offset, limit=_PART_ITEMS, newest=False)
            yield FeedPart(entries=[(entry.offset, Raw(entry.value)) for entry in page])
            after = page[-1].offset if page else position.offset
        for start in range(0, len(rows), _PART_ITEMS):
            yield await _part(replica, rows[start : start + _PART_ITEMS])
        yield FeedPart(erased=erased)
        if replica.state is not state:
            raise PositionLost("The audit entries may be of another history than the rows.")

    return _packed(lines())


def diverged_feed(cursor: Cursor, error: Diverged) -> bytes:
    return zlib.compress(msgspec.json.encode(FeedHead(cursor, diverged=str(error))), wbits=31)


def _present(state: State, keys: Iterable[Key] | None) -> tuple[list[Row], list[str]]:
    kinds = copied_tables(state.wiring.tables)
    if keys is None:
        return [row for kind in kinds for row in state.rows(kind).values()], []
    by_table = defaultdict(list)
    for table, key in dict.fromkeys(keys):
        by_table[table].append(key)
    now: list[Change] = [(kind.table, key, state.get(kind, key)) for kind in kinds for key in by_table[kind.table]]
    erased = [f"{table}/{key}" for table, key, row in reversed(now) if row is None]
    return [row for _, _, row in now if row is not None], erased


async def _part(replica: Replica, rows: Sequence[Row]) -> FeedPart:
    part, to_record = FeedPart(), replica.state.wiring.tables.to_record
    for row in rows:
        key, value = to_record((row.table, row.key, row))
        part.rows.append((key.decode(), Raw(value or b"")))
        if isinstance(row, Delivery):
            done = await replica.store.journal(before=row.offset + 1, limit=1, newest=True)
            part.delivered[row.name] = digest_of(done[0].value) if done else ""
    return part


async def _packed(lines: AsyncIterator[FeedHead | FeedPart]) -> AsyncGenerator[bytes, None]:
    deflater, count = zlib.compressobj(1, wbits=31), 0
    # Without gzip's trailer, the standby knows that the feed is not whole.
    with suppress(StoreError):
        async for line in lines:
            if chunk := deflater.compress(msgspec.json.encode(line) + b"\n"):
                yield chunk
            count += 1
            if count % 8 == 0:
                # A real pause: with sleep(0), reads would still wait behind a snapshot.
                await asyncio.sleep(0.001)
        yield deflater.flush()
