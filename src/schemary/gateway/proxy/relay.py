"""One client's connection and its twin to a broker.

Requests are taken one at a time, so one that waits for the registry is never overtaken. Neither direction reads more
until the other side has taken what was written.
"""

import asyncio
import struct
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from math import ceil
from typing import NamedTuple

from schemary.gateway.proxy.identity import Identity
from schemary.gateway.proxy.streams import SMALL_FRAME, MemoryBudget, Stream
from schemary.gateway.proxy.versions import API_VERSIONS, APIS
from schemary.gateway.proxy.wire import INT32, Amend, Forward, Malformed, Reader, Request, write_string

Handler = Callable[[Request], Awaitable[Forward]]

_REQUEST_START = struct.Struct(">hhi")
_REPLY_START = struct.Struct(">ii")
_REQUEST_SECONDS = 60
_LARGE_FRAME_PARTS = 6
_LARGEST_AMENDED_REPLY = 256 << 20
_LARGEST_TOKEN = 512 << 10
_REQUESTS_PER_YIELD = 64
_MAX_PENDING = 128
_SASL_HANDSHAKE = 17
_OWN_CORRELATION = 1 << 30
_OWN_CLIENT_ID = write_string("schemary", flexible=False)
_BARE_TOKENS = {"PLAIN": 1, "SCRAM-SHA-256": 2, "SCRAM-SHA-512": 2, "OAUTHBEARER": 1}
"""After SaslHandshake v0, a client sends this many frames that have no header. GSSAPI's number varies."""


class _Pending(NamedTuple):
    correlation: int | None
    """None for the answer to a bare SASL token."""
    flexible: bool = False
    amend: Amend | None = None
    asker: asyncio.Future[bytes] | None = None
    """Takes the reply in the client's place."""


class Relay:
    def __init__(
        self,
        client: Stream,
        broker: Stream,
        identity: Identity,
        handlers: Mapping[str, Handler],
        memory_budget: MemoryBudget,
        limit: int,
    ) -> None:
        self._client, self._broker, self._identity = client, broker, identity
        self._handlers, self._memory_budget, self._limit = handlers, memory_budget, limit
        self._pending: deque[_Pending] = deque()
        self._pending_slots = asyncio.Semaphore(_MAX_PENDING)

    async def run(self) -> None:
        """Until either side closes, which raises as any other failure does."""
        # Kept in a variable here, it would form a cycle with its traceback, and hold a request until a collection.
        raise await self._first_failure()

    async def _first_failure(self) -> Exception:
        directions = [asyncio.create_task(self._relay_requests()), asyncio.create_task(self._relay_replies())]
        try:
            await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for direction in directions:
                direction.cancel()
            outcomes = await asyncio.gather(*directions, return_exceptions=True)
        return next(outcome for outcome in outcomes if isinstance(outcome, Exception))

    async def _relay_requests(self) -> None:
        handled = 0
        while True:
            size = await self._next_size(self._limit)
            if (handled := handled + 1) % _REQUESTS_PER_YIELD == 0:
                await asyncio.sleep(0)  # Reading what is buffered never waits, and other clients must be served.
            if size <= SMALL_FRAME:
                await self._relay_request(await self._read(size, _REQUEST_SECONDS))
            else:
                await self._relay_large_request(size)

    async def _relay_large_request(self, size: int) -> None:
        """Others wait for its share of the memory budget, so it takes none on a mere claim, and must keep sending."""
        start = await self._read(SMALL_FRAME, _REQUEST_SECONDS)
        try:
            async with self._memory_budget.borrow(size), asyncio.timeout(_REQUEST_SECONDS):
                await self._relay_request(await self._read_rest(start, size))
        except TimeoutError:
            raise Malformed(f"a request of {size:,} bytes took over {_REQUEST_SECONDS} s") from None

    async def _read_rest(self, start: bytes, size: int) -> bytes:
        part, seconds = ceil((size - len(start)) / _LARGE_FRAME_PARTS), _REQUEST_SECONDS / _LARGE_FRAME_PARTS
        rest = [await self._read(min(part, size - at), seconds) for at in range(len(start), size, part)]
        return b"".join((start, *rest))

    async def _read(self, size: int, seconds: float) -> bytes:
        if size <= self._client.buffered:
            return await self._client.read(size)  # The usual case, which is spared the cost of a timer.
        try:
            async with asyncio.timeout(seconds):
                return await self._client.read(size)
        except TimeoutError:
            raise Malformed(f"{size:,} bytes of a request did not arrive within {seconds:g} s") from None

    async def _next_size(self, limit: int) -> int:
        start = await self._client.read(4)
        size: int = INT32.unpack(start)[0]
        if not 0 <= size <= limit:
            hint = " (it looks like TLS, and this listener is plain)" if start.startswith(b"\x16\x03") else ""
            raise Malformed(f"a request claims {size:,} bytes, and the limit is {limit:,}{hint}")
        return size

    async def _relay_request(self, frame: bytes) -> None:
        reader = Reader(frame)
        key, version, correlation = _REQUEST_START.unpack_from(frame, reader.skip(_REQUEST_START.size))
        api = APIS.get(key)
        if api is None or version < 0 or (version > api.newest and key != API_VERSIONS):
            raise Malformed(f"{api.name if api else f'API {key}'} v{version} is not among the versions offered")
        if handler := self._handlers.get(api.name):
            client_id = reader.string()
            reader.flexible = api.first_flexible is not None and version >= api.first_flexible
            reader.skip_tags()
            forward = await handler(Request(frame, version, reader.flexible, client_id, reader.position, self._ask))
            pending = _Pending(correlation, reader.flexible, forward.amend) if forward.expects_reply else None
            await self._send(forward.frame, pending)
        elif key == _SASL_HANDSHAKE:
            reader.string()
            await self._relay_handshake(frame, version, correlation, reader.string())
        else:
            await self._send(frame, _Pending(correlation))

    async def _ask(self, key: int, version: int, body: bytes, flexible: bool) -> bytes:
        asker: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        header = _REQUEST_START.pack(key, version, _OWN_CORRELATION) + _OWN_CLIENT_ID + (b"\0" if flexible else b"")
        await self._send(header + body, _Pending(_OWN_CORRELATION, flexible, asker=asker))
        return await asker

    async def _relay_handshake(self, handshake: bytes, version: int, correlation: int, mechanism: str) -> None:
        """After v0, frames pass as tokens only once the broker has agreed to take them as such."""
        if version == 0 and mechanism not in _BARE_TOKENS:
            raise Malformed(f"the SASL mechanism {mechanism[:40]!r} needs SaslHandshake v1")
        agreed: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

        async def note_outcome(body: bytes) -> bytes:
            self._identity.handshake_answered(mechanism, body)
            agreed.set_result(body[:2] == b"\0\0")
            return body

        async def note_answer(token: bytes, answer: bytes) -> bytes:
            self._identity.token_answered(token, answer)
            return answer

        await self._send(handshake, _Pending(correlation, amend=note_outcome))
        for _ in range(_BARE_TOKENS[mechanism] if version == 0 and await agreed else 0):
            token = await self._read(await self._next_size(_LARGEST_TOKEN), _REQUEST_SECONDS)
            await self._send(token, _Pending(None, amend=partial(note_answer, token)))

    async def _send(self, frame: bytes, pending: _Pending | None) -> None:
        if pending:
            await self._pending_slots.acquire()
            self._pending.append(pending)
        await self._broker.write(INT32.pack(len(frame)), frame)

    async def _relay_replies(self) -> None:
        read = self._broker.read
        while True:
            start = await read(4)
            size = int.from_bytes(start)
            if self._pending and self._pending[0].correlation is None and (note := self._answered().amend):
                await self._client.write(start, await note(await self._read_whole(size)))
                continue
            start += await read(4)
            size, correlation = _REPLY_START.unpack(start)
            if not self._pending or self._pending[0].correlation != correlation:
                # Some brokers answer acks=0 all the same. No client waits for that, and it may hold an address.
                await self._read_whole(size - 4)
                continue
            _, flexible, amend, asker = self._answered()
            if amend is None and asker is None:
                await self._stream(start, size - 4)
                continue
            reader = Reader(await self._read_whole(size - 4), flexible=flexible)
            reader.skip_tags()
            tags, body = reader.data[: reader.position], reader.data[reader.position :]
            del reader  # A large reply would stay in memory twice.
            if amend:
                body = await amend(body)
                await self._client.write(_REPLY_START.pack(4 + len(tags) + len(body), correlation), tags, body)
            elif asker and not asker.done():
                asker.set_result(body)
            del body  # An idle connection would keep it.

    def _answered(self) -> _Pending:
        self._pending_slots.release()
        return self._pending.popleft()

    async def _read_whole(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_AMENDED_REPLY:
            raise Malformed(f"the broker's reply claims {size:,} bytes; does the cluster expect TLS?")
        return await self._broker.read(size)

    async def _stream(self, start: bytes, size: int) -> None:
        """Pass a reply on as it comes, however large it is."""
        while start or size > 0:
            chunk = await self._broker.read_some(size) if size > 0 else b""
            await self._client.write(start, chunk)
            start, size = b"", size - len(chunk)
