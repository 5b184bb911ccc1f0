"""Keeps some file descriptors free, by closing the connections that have been idle longest.

Without one, a process can accept no probe, start no worker and open no file of its store. Granian has no limit on
connections and does not hand them out, so they are found among the descriptors.
"""

import asyncio
import logging
import os
import resource
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from schemary.runtime.logs import Outage

log = logging.getLogger(__name__)

SPARE_FILES = 48
_IDLE_MILLISECONDS = 500
_UNANSWERED_MILLISECONDS = 5000
_TCP_INFO = struct.Struct("44xI4xI64xQQ")
"""Of Linux's `tcp_info`: milliseconds since data was last sent and received, and bytes acknowledged and received."""


async def keep_files_spare(port: int) -> None:
    if sys.platform != "linux":
        return
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    shortage = Outage(log, began="Closing idle connections", ended="There are file descriptors to spare again")
    with open(os.devnull, "rb") as sample:
        while True:
            if _has_spare(sample.fileno()):
                shortage.succeeded()
            else:
                shortage.failed(f"the process is near its limit of {limit} open files")
                await _close_idlest(port, limit)
            await asyncio.sleep(0.2)


def _has_spare(descriptor: int) -> bool:
    copies = []
    with suppress(OSError):
        for _ in range(SPARE_FILES):
            copies.append(os.dup(descriptor))
    for copy in copies:
        os.close(copy)
    return len(copies) == SPARE_FILES


async def _close_idlest(port: int, limit: int) -> None:
    ranked = []
    for descriptor in range(limit):
        with suppress(OSError), borrowed(descriptor) as connection:
            if rank := _idleness(connection, port):
                ranked.append((rank, descriptor))
        if descriptor % 1000 == 999:
            await asyncio.sleep(0)
    for _, descriptor in sorted(ranked, reverse=True)[: limit // 2]:
        # Looked at again, since it may have been used meanwhile. Granian sees the end and closes the descriptor.
        with suppress(OSError), borrowed(descriptor) as connection:
            if _idleness(connection, port):
                connection.shutdown(socket.SHUT_RDWR)


def _idleness(connection: socket.socket, port: int) -> tuple[bool, int] | None:
    """Higher for a client that is to go sooner. One that is owed a reply, or is stuck in its request, goes last."""
    if connection.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN) or connection.getsockname()[1:2] != (port,):
        return None
    info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
    since_sent, since_received, sent, received = _TCP_INFO.unpack(info.ljust(_TCP_INFO.size, b"\0"))
    unanswered = since_received < since_sent or (received > 0 and sent <= 1)
    quiet = min(since_sent, since_received)
    return (
        (not unanswered, quiet) if quiet >= (_UNANSWERED_MILLISECONDS if unanswered else _IDLE_MILLISECONDS) else None
    )


@contextmanager
def borrowed(descriptor: int) -> Iterator[socket.socket]:
    """A socket that somebody else owns. Raises `OSError` if the descriptor is anything else."""
    found = socket.socket(fileno=descriptor)
    try:
        yield found
    finally:
        found.detach()
