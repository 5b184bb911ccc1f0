"""Clients that stop reading a reply. Left to itself, Granian holds a whole copy for each, for as long as they stay."""

import asyncio
import socket
import sys
from collections.abc import AsyncGenerator
from contextlib import suppress

from schemary.web.limits.connections import borrowed
from schemary.web.limits.memory_budget import MemoryBudget
from schemary.web.replies import Reply

LARGE_REPLY = 512 << 10
_PIECE = 128 << 10
_EARLY_DESCRIPTORS = range(1024)
"""The listener is among these. Listing the open ones would itself take a descriptor, and none may be free."""


def in_chunks(reply: Reply, budget: MemoryBudget) -> Reply:
    """The reply in pieces, so that its request counts in the budget until the client has taken nearly all of it."""
    budget.hold(len(reply.body))

    async def pieces() -> AsyncGenerator[bytes, None]:
        for start in range(0, len(reply.body), _PIECE):
            yield reply.body[start : start + _PIECE]

    streamed = Reply(b"", reply.media_type, reply.status, reply.headers, pieces())
    return streamed.with_headers({"Content-Length": str(len(reply.body))})


async def drop_stalled_clients(port: int, seconds: float) -> None:
    """Linux does it for every connection that is accepted once the listener has this option."""
    if sys.platform != "linux":
        return
    # Granian opens its listener after the application has started, and does not hand it out.
    while not any(_limit(descriptor, port, seconds) for descriptor in _EARLY_DESCRIPTORS):
        await asyncio.sleep(0.05)


def _limit(descriptor: int, port: int, seconds: float) -> bool:
    """False unless it is the listener."""
    with suppress(OSError), borrowed(descriptor) as found:
        if found.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN) and found.getsockname()[1:2] == (port,):
            found.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, min(int(seconds * 1000), 2**31 - 1))
            return True
    return False
