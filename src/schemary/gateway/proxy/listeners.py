"""Accept clients, up to a limit that leaves the process enough files to go on working."""

import asyncio
import logging
import resource
import socket
import ssl
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, closing
from time import monotonic
from typing import Any

from schemary.gateway import metrics
from schemary.gateway.proxy.streams import Stream
from schemary.gateway.settings import Address, GatewaySettings

log = logging.getLogger(__name__)

Serve = Callable[[Stream], Coroutine[Any, Any, None]]

_UNREAD_SECONDS = 60
_HANDSHAKE_SECONDS = 10
_RESERVED_FILES = 256
"""For the listeners, the probes, the registry and the child processes."""
_LOG_SECONDS = 10
_PAUSE_SECONDS = 0.1


def connection_limit(wanted: int) -> int:
    """Each client takes two files: its own socket, and its twin to a broker."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return wanted
    return min(wanted, (files - min(_RESERVED_FILES, files // 2)) // 2)


class Listeners:
    """The ports of one process. It accepts by itself, since asyncio's server does not count TLS handshakes."""

    def __init__(self, settings: GatewaySettings) -> None:
        self._tls: ssl.SSLContext | None = settings.tls.context() if settings.tls else None
        self._shared = settings.workers > 1
        self._limit = connection_limit(settings.max_connections)
        self._accepting: list[asyncio.Task[None]] = []
        self._clients: set[asyncio.Task[None]] = set()
        self._quiet_until = 0.0
        metrics.CONNECTION_LIMIT.set(self._limit)
        if self._limit < settings.max_connections:
            log.info("The limit of open files leaves room for %d connections in this process", self._limit)

    async def open(self, address: Address, serve: Serve) -> None:
        """Raises `OSError`. Workers share each port, and the kernel spreads the clients among them."""
        found = await asyncio.get_running_loop().getaddrinfo(*address, type=socket.SOCK_STREAM)
        with ExitStack() as opened:
            listeners = [
                opened.enter_context(socket.create_server(where, family=family, backlog=1024, reuse_port=self._shared))
                for family, where in {(each[0], each[4]) for each in found}
            ]
            opened.pop_all()
        self._accepting += [asyncio.create_task(self._accept(listener, serve)) for listener in listeners]

    def close(self) -> None:
        for task in self._accepting:
            task.cancel()

    async def _accept(self, listener: socket.socket, serve: Serve) -> None:
        with listener:
            listener.setblocking(False)
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if hasattr(socket, "TCP_USER_TIMEOUT"):
                # Linux then drops a client that has stopped reading. Closing would wait for the last write.
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(_UNREAD_SECONDS * 1000))
            while True:
                try:
                    client, _ = await asyncio.get_running_loop().sock_accept(listener)
                except OSError as error:
                    self._warn(f"Cannot accept a connection: {error.strerror}")
                    await asyncio.sleep(_PAUSE_SECONDS)
                else:
                    self._admit(client, serve)

    def _admit(self, client: socket.socket, serve: Serve) -> None:
        if len(self._clients) >= self._limit:
            client.close()
            metrics.CONNECTIONS_REFUSED.inc()
            self._warn(f"Refusing connections: this process has {self._limit:,}, which is its limit")
            return
        task = asyncio.create_task(self._serve(client, serve))
        self._clients.add(task)
        task.add_done_callback(self._clients.discard)

    async def _serve(self, client: socket.socket, serve: Serve) -> None:
        seconds = _HANDSHAKE_SECONDS if self._tls else None
        stream = Stream()  # With TLS, uvloop returns a protocol of its own.
        try:
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: stream, client, ssl=self._tls, ssl_handshake_timeout=seconds
            )
        except OSError as error:
            client.close()
            log.debug("A client's TLS handshake failed: %s", error)
            return
        with closing(stream):
            await serve(stream)
        # Until its last reply has left, the socket still takes a file.
        await stream.closed.wait()

    def _warn(self, message: str) -> None:
        if monotonic() > self._quiet_until:
            self._quiet_until = monotonic() + _LOG_SECONDS
            log.warning("%s", message)
