"""Sockets as streams, and the bound on the memory that large requests take."""

import asyncio
import ssl
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from time import monotonic
from typing import cast

from schemary.gateway.settings import Address

SMALL_FRAME = 1 << 20
_READ_AHEAD = 1 << 20
_CONNECT_SECONDS = 5
_HANG_UP_SECONDS = 5


class Stream(asyncio.Protocol):
    """For one reader and one writer. Both raise `ConnectionError` once the peer has gone.

    asyncio's own streams copy each byte through a growing buffer, which halves the throughput of large batches.
    """

    transport: asyncio.Transport

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._chunks: deque[memoryview] = deque()
        self.buffered = 0
        self._paused = self._hung_up = False
        self.closed = asyncio.Event()
        self._readable: asyncio.Future[None] | None = None
        self._writable: asyncio.Future[None] | None = None
        self.last_arrival = 0.0
        """A look-up must be more recent than this to count against anything that has been read."""

    async def read(self, size: int) -> bytes:
        """Exactly that much."""
        pieces: list[bytes | memoryview] = []
        while size > 0:
            pieces.append(piece := self._take(size) if self._chunks else await self.read_some(size))
            size -= len(piece)
            if len(piece) < 1024 < len(pieces):
                # A trickle of single bytes would otherwise take hundreds of times its size.
                return b"".join(pieces) + await self._read_trickle(size)
        return b"".join(pieces)

    async def read_some(self, most: int) -> memoryview:
        while not self._chunks:
            if self.closed.is_set():
                raise ConnectionResetError
            self._readable = self._loop.create_future()
            await self._readable
        return self._take(most)

    async def write(self, *pieces: bytes | memoryview) -> None:
        if self._hung_up:
            return
        if self.transport.is_closing():
            raise ConnectionResetError
        self.transport.writelines(pieces)
        if self._writable:
            await self._writable

    def close(self) -> None:
        self.transport.close()

    def hang_up(self) -> None:
        """The peer sees the connection close, but what it has sent by then can still be read."""
        if self._hung_up or self.transport.is_closing():
            return
        self._hung_up = True
        if self.transport.can_write_eof():
            self.transport.write_eof()
            self._loop.call_later(_HANG_UP_SECONDS, self.close)
        else:
            self.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.last_arrival = monotonic()
        self._chunks.append(memoryview(data))
        self.buffered += len(data)
        if not self._paused and (self.buffered > _READ_AHEAD or len(self._chunks) > 1024):
            self._paused = True
            self.transport.pause_reading()
        _wake(self._readable)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        _wake(self._readable)
        _wake(self._writable)

    def pause_writing(self) -> None:
        self._writable = self._loop.create_future()

    def resume_writing(self) -> None:
        _wake(self._writable)
        self._writable = None

    def _take(self, most: int) -> memoryview:
        chunk = self._chunks.popleft()
        if len(chunk) > most:
            self._chunks.appendleft(chunk[most:])
            chunk = chunk[:most]
        self.buffered -= len(chunk)
        if self._paused and not self._chunks and not self.transport.is_closing():
            self._paused = False
            self.transport.resume_reading()
        return chunk

    async def _read_trickle(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            data += await self.read_some(size - len(data))
        return data


def _wake(waiter: asyncio.Future[None] | None) -> None:
    if waiter and not waiter.done():
        waiter.set_result(None)


async def connect(addresses: Sequence[Address], tls: ssl.SSLContext | None) -> Stream:
    """To the first that answers."""
    failures = []
    for address in addresses:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                return (await asyncio.get_running_loop().create_connection(Stream, *address, ssl=tls))[1]
        except OSError as error:
            failures.append(f"{address} ({str(error) or 'timed out'})")
    raise ConnectionError(f"Cannot reach Kafka at {' or '.join(failures)}")


class MemoryBudget:
    """Bytes that the connections share. One that must wait for its part is not read meanwhile."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._queue = asyncio.Lock()
        self._returned = asyncio.Event()

    @asynccontextmanager
    async def borrow(self, size: int) -> AsyncIterator[None]:
        async with self._queue:
            while self._free < size:
                self._returned.clear()
                await self._returned.wait()
            self._free -= size
        try:
            yield
        finally:
            self._free += size
            self._returned.set()
