"""Reading a request's body, within limits of size, time and memory."""

import asyncio
import time
import zlib
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from contextlib import suppress
from typing import Any

from schemary.errors import SchemaryError
from schemary.web.errors import BadRequest, BodyTooLarge, BodyTooSlow, UnknownEncoding
from schemary.web.room import Room, no_room

Receive = Callable[[], Awaitable[MutableMapping[str, Any]]]

_SMALL = 64 << 10
"""A body up to this size needs no room, so large ones never crowd out the everyday requests."""
_INFLATED_AT_ONCE = 1 << 20
"""Other requests get a turn after each such piece."""
_DISCARDED_BODIES = 4
_SILENCE_SECONDS = 2


class BodyReader:
    def __init__(self, limit: int, seconds: float) -> None:
        self._limit, self._seconds, self._room = limit, seconds, Room()
        # One sweep for all, because a timer for each request would cost a tenth of a lookup.
        self._began: dict[Any, float] = {}

    async def read(self, receive: Receive, headers: Mapping[bytes, bytes]) -> bytes:
        # Granian has checked that the length fits in 20 digits, but lets through more leading zeros than `int` does.
        announced = -1 if b"transfer-encoding" in headers else int(headers.get(b"content-length", b"0")[-20:])
        if announced > self._limit:
            # Asking for the body would tell a client that sent `Expect: 100-continue` to go ahead.
            if b"expect" not in headers and announced <= _DISCARDED_BODIES * self._limit:
                await self._discard(receive)
            raise self._refusal(announced)
        task = asyncio.current_task()
        self._began[task] = time.monotonic()
        chunks: list[bytes] = []
        size = 0
        try:
            while True:
                message = await receive()
                if message["type"] != "http.request":
                    raise BadRequest("The connection closed before the body ended")
                chunks.append(message["body"])
                size += len(message["body"])
                # Granian marks the end with an empty message, which takes as long to wait for as the body did.
                ended = size == announced or not message.get("more_body")
                if size > _SMALL and not self._fits(size):
                    chunks.clear()
                    if not ended:
                        await self._discard(receive)
                    raise self._refusal(size)
                if ended:
                    break
        except asyncio.CancelledError:
            if task is None or task in self._began:
                raise
            task.uncancel()
            raise BodyTooSlow(f"The body did not arrive within {self._seconds:g} seconds") from None
        finally:
            self._began.pop(task, None)
        body = b"".join(chunks)
        return await self._decompress(body, headers[b"content-encoding"]) if b"content-encoding" in headers else body

    async def sweep(self) -> None:
        """End the reads that take too long, until cancelled."""
        while True:
            await asyncio.sleep(min(1, self._seconds / 2))
            cutoff = time.monotonic() - self._seconds
            for task in [task for task, began in self._began.items() if began < cutoff]:
                del self._began[task]
                task.cancel()

    async def _decompress(self, body: bytes, encoding: bytes) -> bytes:
        if encoding.lower() == b"identity":
            return body
        if encoding.lower() != b"gzip":
            raise UnknownEncoding("The only Content-Encoding that is understood is gzip")
        inflater, plain = zlib.decompressobj(wbits=31), bytearray()
        while True:
            try:
                piece = inflater.decompress(body, _INFLATED_AT_ONCE)
            except zlib.error as error:
                raise BadRequest(f"The body is not valid gzip: {error}") from None
            plain += piece
            if len(plain) > _SMALL and not self._fits(len(plain)):
                raise self._refusal(len(plain))
            if inflater.eof or not piece:
                break
            body = inflater.unconsumed_tail
            await asyncio.sleep(0)
        if not inflater.eof or inflater.unused_data:
            raise BadRequest("The body is not one whole gzip stream")
        return bytes(plain)

    def _fits(self, size: int) -> bool:
        return size <= self._limit and self._room.hold(size)

    def _refusal(self, size: int) -> SchemaryError:
        if size <= self._limit:
            return no_room("requests")
        return BodyTooLarge(f"The body is larger than the limit of {self._limit:,} bytes (--max-body-megabytes)")

    async def _discard(self, receive: Receive) -> None:
        """Take the rest of a refused body, within reason.

        Most clients read no reply until they have sent everything, and would see only a broken connection.
        """
        left = _DISCARDED_BODIES * self._limit
        with suppress(TimeoutError):
            async with asyncio.timeout(self._seconds):
                while left > 0 and (message := await asyncio.wait_for(receive(), _SILENCE_SECONDS)).get("more_body"):
                    left -= len(message["body"])
