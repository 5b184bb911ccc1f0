"""How records lie in the topic.

A key is MAGIC, the format, the kind, the commit's nonce, the offset named, and then the record's own key. The nonce
keeps compaction from replacing a winner with a loser. A value is the previous commit's nonce, then the record's value.
A null value never erases a record: it lets compaction drop a dead message, so its own offset does not matter.
"""

import struct
from collections.abc import Sequence

from schemary.store.log import Position, Record
from schemary.store.storage import FORMAT, new_nonce

Message = tuple[bytes, bytes | None]

MAGIC = b"Schemary"
HEADER = struct.Struct(">8sBBqq")
LINK = struct.Struct(">q")

PUT = ord("P")
ERASE = ord("E")
JOURNAL = ord("J")
EMPTY = ord("B")
"""Ends a commit that has no records."""
SIGNATURE = ord("S")
"""Stays at offset 0, and says whose topic this is."""
FENCE = ord("F")
"""Takes up an offset, so that nothing still in flight can land on it."""


def header(kind: int, nonce: int, offset: int) -> bytes:
    return HEADER.pack(MAGIC, FORMAT, kind, nonce, offset)


def signature() -> Message:
    return header(SIGNATURE, new_nonce(), 0), LINK.pack(0)


def fence() -> Message:
    return header(FENCE, new_nonce(), -1), None


def commit(
    after: Position, records: Sequence[Record], journal: Sequence[bytes], *, nonce: int, offset: int
) -> list[Message]:
    parts = [(JOURNAL, b"", entry) for entry in journal]
    parts += [(ERASE, key, b"") if value is None else (PUT, key, value) for key, value in records]
    if not records:
        parts.append((EMPTY, b"", b""))
    link = LINK.pack(after.nonce)
    return [(header(kind, nonce, named) + key, link + value) for named, (kind, key, value) in enumerate(parts, offset)]
