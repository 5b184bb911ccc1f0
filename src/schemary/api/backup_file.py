"""A backup's bytes: gzip around JSON Lines.

The first line is a `Header`, each of the next an `Item`, and the last a `Trailer` with the SHA-256 of all before it.
"""

import gzip
import time
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from hashlib import sha256
from importlib.metadata import version
from typing import IO

import msgspec
from msgspec import Struct

from schemary.api.transfer import Item
from schemary.errors import SchemaryError
from schemary.runtime.yielding import job_turn

FORMAT = 1

_CHUNK_BYTES = 1 << 15
_LONGEST_HEADER = 4096


class BadBackup(SchemaryError):
    pass


class Header(Struct):
    schemary_backup: int
    """The format's version."""
    release: str = ""
    created_at: int = 0


class Trailer(Struct):
    items: int
    sha256: str


async def packed(items: AsyncIterator[tuple[str, bytes]]) -> AsyncGenerator[bytes, None]:
    """In small steps, between which a server answers other requests."""
    header = Header(FORMAT, version("schemary"), time.time_ns() // 1_000_000)
    deflater, digest, count = zlib.compressobj(3, wbits=31), sha256(), 0
    lines = bytearray(msgspec.json.encode(header) + b"\n")
    async for table, value in items:
        lines += b'["%s",%s]\n' % (table.encode(), value)
        count += 1
        if len(lines) > _CHUNK_BYTES:
            digest.update(lines)
            if chunk := deflater.compress(lines):
                yield chunk
            lines.clear()
            await job_turn()
    digest.update(lines)
    lines += msgspec.json.encode(Trailer(count, digest.hexdigest())) + b"\n"
    yield deflater.compress(lines) + deflater.flush()


class Reader:
    """Its items can be trusted only once the last has been read without an error."""

    header: Header
    trailer: Trailer

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        decode, count = msgspec.json.Decoder(Item).decode, 0
        with gzip.open(self._file) as lines:
            digest = sha256(self._first_line(lines))
            try:
                while (line := lines.readline()).startswith(b"["):
                    digest.update(line)
                    count += 1
                    yield decode(line)
                self.trailer = msgspec.json.decode(line, type=Trailer)
                whole = not lines.read(1) and self.trailer == Trailer(count, digest.hexdigest())
            except (OSError, EOFError, zlib.error, ValueError, RecursionError):
                whole = False
        if not whole:
            raise BadBackup(f"{self._name} is cut short or was altered, so it cannot be used.")

    def _first_line(self, lines: gzip.GzipFile) -> bytes:
        try:
            line = lines.readline(_LONGEST_HEADER)
            self.header = msgspec.json.decode(line, type=Header)
        except (OSError, EOFError, zlib.error, ValueError, RecursionError):
            raise BadBackup(f"{self._name} is not a Schemary backup, or was cut short or altered.") from None
        if self.header.schemary_backup != FORMAT:
            raise BadBackup(
                f"{self._name} has format version {self.header.schemary_backup}, and this Schemary reads "
                f"version {FORMAT}: upgrade it."
            )
        return line
