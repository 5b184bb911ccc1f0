"""How records lie in the topic.

A key is MAGIC, the format, the kind, the commit's nonce, the offset named, and then the record's own key. The nonce
keeps compaction from replacing a winner with a loser. A value is the previous commit's nonce, then the record's value.
A null value never erases a record: it lets compaction drop a dead message, so its own offset does not matter.

A value that is too large for a message goes first, in pieces, which count for nothing by themselves. The commit then
has a small message that joins them, so the record is there whole or not at all.
"""

import struct
from collections.abc import Sequence

from schemary.store.log import Position, Record
from schemary.store.storage import FORMAT, new_nonce

Message = tuple[bytes, bytes | None]

MAGIC = b"Schemary"
HEADER = struct.Struct(">8sBBqq")
LINK = struct.Struct(">q")
SPAN = struct.Struct(">qq")
"""The number of a value's first piece, and of the one after its last."""

SPLIT_FORMAT = 2
"""Only on the messages of a split value, so a topic with none still opens in releases that read format 1."""

PUT = ord("P")
ERASE = ord("E")
JOURNAL = ord("J")
EMPTY = ord("B")
"""Ends a commit that has no records."""
SIGNATURE = ord("S")
"""Stays at offset 0, and says whose topic this is."""
FENCE = ord("F")
"""Takes up an offset, so that nothing still in flight can land on it."""
PIECE = ord("C")
"""A piece of a value. In place of an offset it names its number within the commit, and may land anywhere."""
JOIN = ord("L")
"""A put whose value is a span of its commit's pieces."""


def header(kind: int, nonce: int, offset: int) -> bytes:
    return HEADER.pack(MAGIC, SPLIT_FORMAT if kind in (PIECE, JOIN) else FORMAT, kind, nonce, offset)


def signature() -> Message:
    return header(SIGNATURE, new_nonce(), 0), LINK.pack(0)


def fence() -> Message:
    return header(FENCE, new_nonce(), -1), None


class Commit:
    """One append, as messages of up to `largest` bytes, unless a key or a journal entry is itself too large."""

    def __init__(self, after: Position, records: Sequence[Record], journal: Sequence[bytes], *, largest: int) -> None:
        self.nonce = new_nonce()
        self.pieces: list[Message] = []
        self._link = LINK.pack(after.nonce)
        self._room = max(largest - HEADER.size - LINK.size, 1)
        self._parts = [(JOURNAL, b"", entry) for entry in journal]
        for key, value in records:
            if value is None:
                self._parts.append((ERASE, key, b""))
            elif len(key) + len(value) <= self._room:
                self._parts.append((PUT, key, value))
            else:
                self._parts.append((JOIN, key, self._split(value)))
        if not records:
            self._parts.append((EMPTY, b"", b""))

    def at(self, offset: int) -> list[Message]:
        """All but the pieces, to land from this offset on."""
        numbered = enumerate(self._parts, offset)
        return [(header(kind, self.nonce, named) + key, self._link + value) for named, (kind, key, value) in numbered]

    def _split(self, value: bytes) -> bytes:
        first = len(self.pieces)
        for start in range(0, len(value), self._room):
            self.pieces.append((header(PIECE, self.nonce, len(self.pieces)), value[start : start + self._room]))
        return SPAN.pack(first, len(self.pieces))
