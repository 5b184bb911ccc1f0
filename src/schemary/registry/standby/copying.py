"""The standby's side: writing a feed to its own store, as it is.

The cursor is a row, committed with what it covers, and each commit is made only if that row is still the one that the
feed was asked for with. So any number of nodes may race, and a promotion ends the copying at once.

A large feed takes several commits, and Kafka can keep only the beginning of one. Both are safe to do again: the cursor
moves last, rows are whole values, and audit entries that are already here are left out.
"""

import asyncio
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from schemary.api.standby import Cursor, FeedHead, FeedPart
from schemary.registry.audit.webhooks import Delivery
from schemary.registry.engine.epochs import has_forgotten_ids
from schemary.registry.engine.replica import Replica
from schemary.registry.engine.rows import Change, Row, to_record
from schemary.registry.engine.schema_rows import Restoring
from schemary.registry.engine.standby import FIRST_COPY, Standby
from schemary.registry.engine.state import State
from schemary.registry.standby import checking
from schemary.registry.standby.feed import Diverged, copied_tables, digest_of
from schemary.store.errors import Conflict, PositionLost
from schemary.store.log import Entry, Record, Store

T = TypeVar("T")

_COMMIT_ITEMS = 2000
_COMMIT_BYTES = 2 << 20


class Overtaken(Exception):
    """Another node has copied this already, or the registry has changed its role."""


class _Write(NamedTuple):
    change: Change
    record: Record


def state_in(parts: Sequence[FeedPart], like: State) -> State:
    """What a snapshot holds."""
    state = State(like.wiring)
    for write in _received(like, parts):
        state.apply(write.change)
    return state


async def copy(replica: Replica, row: Standby, head: FeedHead, parts: Sequence[FeedPart], done: Standby) -> None:
    """`row` is what the feed was asked for with. `done` takes its place in the end, with the feed's cursor."""
    # Against what another node has copied since, a sound feed could look damaged.
    if replica.state.get(Standby, "") != row:
        raise Overtaken
    entries = [Entry(offset, bytes(value)) for part in parts for offset, value in part.entries]
    if head.snapshot or len(entries) + sum(len(part.rows) for part in parts) > _COMMIT_ITEMS:
        writes = await asyncio.to_thread(_needed, replica.state.copy(), head, parts)
    else:
        writes = _needed(replica.state, head, parts)
    cursor = replace(_past(row.cursor or Cursor(), entries), offset=head.offset, nonce=head.nonce, epoch=head.epoch)
    delivered = {name: digest for part in parts for name, digest in part.delivered.items()}
    entry_batches = list(_batches(entries, lambda entry: len(entry.value)))
    write_batches = list(_batches(writes, lambda write: len(write.record[1] or b"")))
    copier = _Copier(replica, row)
    # A webhook's place is an offset in this store, so its audit entry has to be here first.
    if len(entry_batches) > 1 or len(write_batches) > 1 or delivered or row.cursor is None:
        if row.cursor is None:
            await copier.commit([], [_write(Restoring(FIRST_COPY))])
        for batch in entry_batches:
            await copier.commit(batch, [])
        for some in write_batches:
            await copier.commit([], [await _placed(replica.store, write, delivered) for write in some])
        entries, writes = [], []
    if replica.state.restoring:
        writes.append(_erasure(Restoring.table, ""))
    await copier.commit(entries, writes, replace(done, cursor=cursor, partial=""))


class _Copier:
    def __init__(self, replica: Replica, row: Standby) -> None:
        self._replica, self._row = replica, row
        self._here: Counter[str] | None = None
        """The digests of the audit entries that this store has beyond the cursor."""

    async def commit(self, entries: Sequence[Entry], writes: Sequence[_Write], last: Standby | None = None) -> None:
        replica, cursor = self._replica, self._row.cursor
        row = last or replace(self._row, cursor=cursor and _past(cursor, entries), partial=secrets.token_hex(8))
        writes = [*writes, _write(row)]
        while True:
            base = replica.position
            if replica.state.get(Standby, "") != self._row:
                raise Overtaken
            journal = await self._not_here(entries)
            with suppress(Conflict, PositionLost):
                position = await replica.store.append(base, [write.record for write in writes], journal)
                break
            self._here = None
            await replica.confirm()
        if replica.position == base:
            replica.advance([write.change for write in writes], position)
        else:
            await replica.confirm()
        self._row = row

    async def _not_here(self, entries: Sequence[Entry]) -> list[bytes]:
        """Without a cursor the whole log counts, since a registry that rejoins shares its beginning."""
        if not entries:
            return []
        if self._here is None:
            self._here, cursor = Counter(), self._row.cursor
            async for _, digest in _newest_first(self._replica.store):
                if cursor and digest == cursor.audit_digest:
                    break
                self._here[digest] += 1
        new = []
        for entry in entries:
            digest = digest_of(entry.value)
            if self._here[digest]:
                self._here[digest] -= 1
            else:
                new.append(entry.value)
        return new


def _needed(state: State, head: FeedHead, parts: Sequence[FeedPart]) -> list[_Write]:
    """The feed's rows that this state does not have yet, and then its erasures. Refuses a damaged feed."""
    checking.check_entries(head, parts)
    kinds = {kind.table: kind for kind in copied_tables(state.wiring.tables)}
    if not head.verified and has_forgotten_ids(state_in(parts, state), state):
        raise Diverged("The primary lacks schema IDs that the standby has: it is an older copy, or another registry.")
    received = list(_received(state, parts))
    if head.snapshot:
        kept = {write.change[:2] for write in received}
        held = ((table, key) for table, kind in reversed(kinds.items()) for key in state.rows(kind))
        received += [_erasure(*key) for key in held if key not in kept]

    def is_needed(table: str, key: str, row: Row | None) -> bool:
        return table in kinds and (isinstance(row, Delivery) or state.get(kinds[table], key) != row)

    needed = [write for write in received if is_needed(*write.change)]
    checking.check_changes(state, [write.change for write in needed], parts)
    return needed


def _received(state: State, parts: Sequence[FeedPart]) -> Iterator[_Write]:
    for part in parts:
        records: list[Record] = [(key.encode(), bytes(value)) for key, value in part.rows]
        records += [(key.encode(), None) for key in part.erased]
        for record in records:
            yield _Write(checking.decoded(state.wiring.tables, record), record)


async def _placed(store: Store, write: _Write, delivered: dict[str, str]) -> _Write:
    delivery = write.change[2]
    if not isinstance(delivery, Delivery):
        return write
    if last_done := delivered[delivery.name]:
        async for offset, digest in _newest_first(store):
            if digest == last_done:
                return _write(replace(delivery, offset=offset))
    return _write(replace(delivery, offset=-1))


async def _newest_first(store: Store) -> AsyncIterator[tuple[int, str]]:
    """Offsets and digests. What is looked for is nearly always the first."""
    before, limit = None, 1
    while page := await store.journal(before=before, limit=limit, newest=True):
        for entry in page:
            yield entry.offset, digest_of(entry.value)
        before, limit = page[-1].offset, min(limit * 10, 1000)
        await asyncio.sleep(0)


def _past(cursor: Cursor, entries: Sequence[Entry]) -> Cursor:
    if not entries:
        return cursor
    return replace(cursor, audit_offset=entries[-1].offset, audit_digest=digest_of(entries[-1].value))


def _write(row: Row) -> _Write:
    change = (row.table, row.key, row)
    return _Write(change, to_record(change))


def _erasure(table: str, key: str) -> _Write:
    return _Write((table, key, None), to_record((table, key, None)))


def _batches(items: Sequence[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size(item)
        if len(batch) >= _COMMIT_ITEMS or total >= _COMMIT_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
