"""What one pass over the topic has shown: which messages count, and which are dead. No I/O.

A replay meets the gaps that compaction left. Once it has reached the end, a gap means that compaction overtook this
node and may have taken deletes with it, so the index is lost and a new one must replay.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from confluent_kafka import Message

from schemary.store.errors import PositionLost, StoreError, Unusable
from schemary.store.kafka.messages import (
    ERASE,
    FENCE,
    HEADER,
    JOIN,
    JOURNAL,
    LINK,
    MAGIC,
    PIECE,
    PUT,
    SIGNATURE,
    SPLIT_FORMAT,
    header,
)
from schemary.store.kafka.pieces import Pieces
from schemary.store.log import START, Position, Record
from schemary.store.storage import FORMAT, check_format

_KEPT_RECORDS = 512
"""How far back a reader can go without a replay."""


class JournalIndex:
    """Where the journal's entries are. Their text stays in the topic."""

    def __init__(self) -> None:
        self._offsets, self._nonces, self._times = array("q"), array("q"), array("q")
        self._first = 0

    def add(self, offset: int, nonce: int, milliseconds: int) -> None:
        self._offsets.append(offset)
        self._nonces.append(nonce)
        self._times.append(milliseconds)

    def drop(self, offset: int, nonce: int) -> None:
        """Entries expire oldest first, so all before this one are gone too."""
        at = bisect_left(self._offsets, offset, self._first)
        if at < len(self._offsets) and (self._offsets[at], self._nonces[at]) == (offset, nonce):
            self._first = at + 1
        if self._first * 2 > len(self._offsets):
            del self._offsets[: self._first], self._nonces[: self._first], self._times[: self._first]
            self._first = 0

    def select(self, *, after: int, before: int | None, limit: int, newest: bool) -> list[int]:
        start = bisect_right(self._offsets, after, self._first)
        stop = len(self._offsets) if before is None else bisect_left(self._offsets, before, start)
        chosen = self._offsets[max(start, stop - limit) : stop] if newest else self._offsets[start:stop][:limit]
        return chosen.tolist()

    def keys_until(self, milliseconds: float) -> Iterable[bytes]:
        for index in range(self._first, len(self._offsets)):
            if self._times[index] > milliseconds:
                return
            yield header(JOURNAL, self._nonces[index], self._offsets[index])


class TopicIndex:
    def __init__(self, location: str) -> None:
        self._location = location
        self.replaying = True
        self.lost = False
        self._why_lost = "no longer holds this node's position"
        self.end = 0
        """The offset that the next message will get, as far as this index knows."""
        self.position = START
        """Just past the last message that counts."""
        self.last_message: tuple[int, bytes | None] | None = None
        self.journal = JournalIndex()
        self.tombstoned_at = self.fenced_at = 0
        """When the last tombstone and the last fence were written, in milliseconds."""
        self.pending_nonce = self.landed = 0
        """The nonce of this node's commit in flight, and how many of its messages count."""
        self._live: dict[bytes, bytes] = {}
        self._dead: dict[bytes, None] = {}
        self._pieces = Pieces()
        self._last_counted = b""
        self._early = 0
        # Records wait here for their reader. A cursor counts them from the index's beginning.
        self._tail: list[Record] = []
        self._tail_start = 0
        self._cursors = {START: 0}

    @property
    def cursor(self) -> int:
        return self._tail_start + len(self._tail)

    def cursor_at(self, position: Position) -> int | None:
        return None if self.lost else self._cursors.get(position)

    def remember(self, position: Position, cursor: int) -> Position:
        self._cursors[position] = cursor
        if len(self._cursors) > _KEPT_RECORDS:
            del self._cursors[next(iter(self._cursors))]
        self._forget(cursor)
        return position

    def records_from(self, cursor: int) -> list[Record]:
        if self.lost or cursor < self._tail_start:
            raise self.cannot_continue()
        self._forget(cursor)
        return self._tail[cursor - self._tail_start :]

    def dead_keys(self) -> list[bytes]:
        """Each value comes before the marker that erased it. The last message stays, since the next links to it."""
        return [key for key in self._dead if key != self._last_counted]

    def lose(self, why: str) -> PositionLost:
        self.lost, self._why_lost = True, why
        return self.cannot_continue()

    def cannot_continue(self) -> PositionLost:
        return PositionLost(f"{self._location} {self._why_lost}.")

    def out_of_range(self) -> StoreError:
        return self.lose(self._why_lost) if self.end else self._not_ours()

    def reach(self, offset: int) -> None:
        """Nothing more lies before this offset."""
        if offset > self.end:
            if self.end == 0:
                raise self._not_ours()
            if not self.replaying:
                raise self.lose("was compacted past this node's position")
            self.end = offset

    def finish_replay(self) -> None:
        if self.replaying and self._early > len(self._live):
            raise Unusable(
                f"{self._location} is a copy whose offsets have shifted, so its records do not count. "
                "Move a registry with `schemary backup` and `schemary restore`."
            )
        if self._pieces.incomplete:
            raise self.lose("lacks pieces of a large record")
        self.replaying = False

    def apply(self, offset: int, message: Message) -> None:
        if offset != self.end:
            self.reach(offset)
        key, value = message.key(), message.value()
        if key is not None and len(key) >= HEADER.size and key.startswith(MAGIC):
            _, version, kind, nonce, named = HEADER.unpack_from(key)
            if version != FORMAT:
                check_format(version, self._location, newest=SPLIT_FORMAT)
            if offset == 0 and kind != SIGNATURE:
                raise self._not_ours()
            if value is None:
                self._apply_tombstone(key, kind, nonce, named, message.timestamp()[1])
            elif kind == PIECE:
                self._pieces.add(nonce, key, value)
            elif named != offset:
                self._dead[key] = None
                # A loser lands late. Only a copy of a compacted topic has many messages that are early.
                self._early += named > offset
            elif kind != SIGNATURE:
                self._count(key, value, kind, nonce, offset)
                if kind == JOURNAL:
                    self.journal.add(offset, nonce, message.timestamp()[1])
        elif offset == 0:
            raise self._not_ours()
        self.end = offset + 1
        self.last_message = offset, key

    def _count(self, key: bytes, value: bytes, kind: int, nonce: int, offset: int) -> None:
        if not self.replaying and self.position.nonce not in (nonce, LINK.unpack_from(value)[0]):
            raise self.lose("has a different history from the one that this node read")
        self.position = Position(offset + 1, nonce)
        self._last_counted = key
        if nonce == self.pending_nonce:
            self.landed += 1
        if self._pieces.waiting:
            self._dead.update(dict.fromkeys(self._pieces.abandon_others(nonce)))
        if kind == JOURNAL:
            return
        name = key[HEADER.size :]
        if kind in (PUT, JOIN, ERASE):
            if replaced := self._live.pop(name, None):
                self._dead[replaced + name] = None
                self._release_pieces(name)
            content = None if kind == ERASE else value[LINK.size :]
            if kind == JOIN:
                content = self._pieces.join(name, nonce, value[LINK.size :])
                if content is None and not self.replaying:
                    raise self.lose("lacks pieces of a large record")
            self._tail.append((name, content))
        if kind in (PUT, JOIN):
            self._live[name] = key[: HEADER.size]
        else:
            self._dead[key] = None

    def _release_pieces(self, name: bytes) -> None:
        for key in self._pieces.release(name):
            self._dead[key] = None

    def _apply_tombstone(self, key: bytes, kind: int, nonce: int, named: int, milliseconds: int) -> None:
        if kind == FENCE:
            self.fenced_at = milliseconds
            return
        self.tombstoned_at = milliseconds
        self._dead.pop(key, None)
        name = key[HEADER.size :]
        if kind == JOURNAL:
            self.journal.drop(named, nonce)
        elif kind == PIECE:
            self._pieces.discard(nonce, key)
        elif self._live.get(name) == key[: HEADER.size]:
            # Compaction took what killed this record before the replay got there.
            if not self.replaying:
                raise self.lose("has dropped a record that this node holds")
            del self._live[name]
            self._release_pieces(name)
            self._tail.append((name, None))

    def _forget(self, cursor: int) -> None:
        if (spare := cursor - self._tail_start - _KEPT_RECORDS) > _KEPT_RECORDS:
            del self._tail[:spare]
            self._tail_start += spare
            self._cursors = {position: at for position, at in self._cursors.items() if at >= self._tail_start}

    def _not_ours(self) -> Unusable:
        return Unusable(
            f"{self._location} does not begin with Schemary's mark, so another product wrote it, or its first records "
            "were deleted. Give the store another topic, such as _schemary, then copy another registry's schemas "
            f"with `schemary migrate --from {self._location} --to URL`."
        )
