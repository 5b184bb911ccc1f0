"""Reading a request's body, within limits of size, time and memory."""

import asyncio
import time
import zlib
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from contextlib import suppress
from typing import Any

from schemary.runtime.workers import Busy
from schemary.runtime.yielding import request_turn
from schemary.web.errors import BadRequest, BodyTooLarge, BodyTooSlow, UnknownEncoding
from schemary.web.limits.memory_budget import MemoryBudget

Receive = Callable[[], Awaitable[MutableMapping[str, Any]]]

_SMALL = 64 << 10
"""A body up to this size is outside the budget, so large ones never crowd out the everyday requests."""
_QUICK = 4 << 10
"""A request with a longer body waits for its turn, behind the reads."""
_INFLATED_AT_ONCE = 1 << 20
"""Other requests run after each such piece."""
_DISCARDED_BODIES = 4
_SILENCE_SECONDS = 2


class BodyReader:
    def __init__(self, limit: int, seconds: float) -> None:
        self._limit, self._seconds, self._budget = limit, seconds, MemoryBudget("requests")
        # One sweep for all, because a timer for each request would cost a tenth of a lookup.
        self._began: dict[Any, float] = {}

    async def read(self, receive: Receive, headers: Mapping[bytes, bytes]) -> bytes:
        # Granian has checked that the length fits in 20 digits, but lets through more leading zeros than `int` does.
        announced = -1 if b"transfer-encoding" in headers else int(headers.get(b"content-length", b"0")[-20:])
        if announced > self._limit:
            # Asking for the body would tell a client that sent `Expect: 100-continue` to go ahead.
            if b"expect" not in headers and announced <= _DISCARDED_BODIES * self._limit:
                await self._discard(receive)
            raise self._too_large()
        encoding = headers.get(b"content-encoding")
        began = time.monotonic()
        body, ended = await self._take(receive, announced, _SMALL, began)
        if large := len(body) > _SMALL:
            spent = time.monotonic() - began
            try:
                # All that it may need at once, since requests that each held a part could wait for one another.
                await self._budget.enter(self._limit if encoding or announced < 0 else announced)
                if not ended:
                    # The wait for memory is not the client's fault, so it does not count.
                    began = time.monotonic() - spent
                    rest, ended = await self._take(receive, announced - len(body), self._limit - len(body), began)
                    body += rest
                if len(body) > self._limit:
                    raise self._too_large()
            except (Busy, BodyTooLarge):
                if not ended:
                    await self._discard(receive)
                raise
        if encoding and encoding.lower() != b"identity":
            body = await self._inflate(body, encoding, in_budget=large)
        if len(body) > _SMALL:
            self._budget.hold(len(body))
        if len(body) > _QUICK:
            await request_turn()
        return body

    async def sweep(self) -> None:
        """End the reads that take too long, until cancelled."""
        while True:
            await asyncio.sleep(min(1, self._seconds / 2))
            cutoff = time.monotonic() - self._seconds
            for task in [task for task, began in self._began.items() if began < cutoff]:
                del self._began[task]
                task.cancel()

    async def _take(self, receive: Receive, expected: int, enough: int, began: float) -> tuple[bytes, bool]:
        """Read until the end or past `enough` bytes, and say whether it was the end."""
        task = asyncio.current_task()
        self._began[task] = began
        chunks, size, ended = [], 0, False
        try:
            while not ended and size <= enough:
                message = await receive()
                if message["type"] != "http.request":
                    raise BadRequest("The connection closed before the body ended")
                chunks.append(message["body"])
                size += len(message["body"])
                # Granian marks the end with an empty message, which takes as long to wait for as the body did.
                ended = size == expected or not message.get("more_body")
        except asyncio.CancelledError:
            if task is None or task in self._began:
                raise
            task.uncancel()
            raise BodyTooSlow(f"The body did not arrive within {self._seconds:g} seconds") from None
        finally:
            self._began.pop(task, None)
        return b"".join(chunks), ended

    async def _inflate(self, body: bytes, encoding: bytes, *, in_budget: bool) -> bytes:
        if encoding.lower() != b"gzip":
            raise UnknownEncoding("The only Content-Encoding that is understood is gzip")
        inflater = zlib.decompressobj(wbits=31)
        try:
            plain = bytearray(piece := inflater.decompress(body, _SMALL + 1))
            if len(plain) > _SMALL and not in_budget:
                await self._budget.enter(self._limit)
            while piece and not inflater.eof and len(plain) <= self._limit:
                await request_turn()
                plain += (piece := inflater.decompress(inflater.unconsumed_tail, _INFLATED_AT_ONCE))
        except zlib.error as error:
            raise BadRequest(f"The body is not valid gzip: {error}") from None
        if len(plain) > self._limit:
            raise self._too_large()
        if not inflater.eof or inflater.unused_data:
            raise BadRequest("The body is not one whole gzip stream")
        return bytes(plain)

    def _too_large(self) -> BodyTooLarge:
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
