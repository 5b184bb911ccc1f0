"""What the SQL stores share.

A commit takes one offset for each journal entry and record, then one for itself. A record replaces the row of the same
key at once, so the table is always compact. Commits are listed for as long as the tombstones after them are kept,
which makes one look-up tell whether a position can be continued.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from schemary.runtime.yielding import job_turn
from schemary.store.errors import PositionLost
from schemary.store.log import START, Position, Record, Store
from schemary.store.storage import new_nonce

TOMBSTONE_SECONDS = 3600.0
"""A node that is away for longer reloads."""

PAGE_RECORDS = 2000


class Commit(NamedTuple):
    """An append laid out over offsets. `records` holds the last record of each key."""

    first_entry: int
    first_record: int
    records: Sequence[Record]
    end: Position


class Page(NamedTuple):
    """One consistent look at the log. `resume` is the offset to go on from, or None at the head."""

    head: Position
    records: Sequence[Record]
    resume: int | None


def lay_out(after: Position, records: Sequence[Record], journal: Sequence[bytes]) -> Commit:
    latest = dict(records)
    if len(latest) < len(records):
        records = [(key, latest[key]) for key in reversed(dict(reversed(records)))]
    first_record = after.offset + 1 + len(journal)
    return Commit(after.offset + 1, first_record, records, Position(first_record + len(records), new_nonce()))


def offset_range(after: int, before: int | None) -> tuple[int, int]:
    """Exclusive bounds that fit a 64-bit column."""
    largest = 2**63 - 1
    return max(-1, min(after, largest)), largest if before is None else max(-1, min(before, largest))


class SqlStore(Store):
    @abstractmethod
    async def _page(self, offset: int, anchors: Sequence[Position]) -> Page | None:
        """Up to `PAGE_RECORDS` records after an offset, or None unless every anchor is a listed commit."""

    async def read(self, after: Position, receive: Callable[[Sequence[Record]], None]) -> Position:
        offset, oldest, latest = after.offset, after, after
        while True:
            page = await self._page(offset, list({oldest, latest} - {START}))
            if page is None:
                raise PositionLost(f"{self.location} was restored, or has dropped deletes that this node missed.")
            if page.records:
                receive(page.records)
            if page.resume is None:
                return page.head
            # Pages are separate snapshots. Between them, no restore may happen and no tombstone that we need expire.
            offset, oldest, latest = page.resume, page.head if oldest == START else oldest, page.head
            await job_turn()
