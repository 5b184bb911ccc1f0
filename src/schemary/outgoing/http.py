"""HTTP/1.1 to one origin, with keep-alive. A redirect is a reply like any other, so credentials never follow one."""

import select
import ssl
from collections import deque
from collections.abc import Mapping
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, IncompleteRead
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from schemary.outgoing.deadline import response_within
from schemary.outgoing.errors import NoReply, ReplyTooLarge, cause_of
from schemary.outgoing.messages import Origin, Reply, Request
from schemary.outgoing.proxies import proxy_for
from schemary.outgoing.sockets import connect, refused_by

_READ_BYTES = 1 << 18


class Limits(NamedTuple):
    connect_seconds: float
    read_seconds: float
    """Of silence."""
    reply_seconds: float
    """For a whole reply."""
    reply_bytes: int | None
    """With None, the body is left unread."""


class ConnectionPool:
    """Called from several threads at once."""

    def __init__(self, origin: Origin, limits: Limits, context: ssl.SSLContext | None = None) -> None:
        self._origin, self._limits, self._context = origin, limits, context
        self._proxy = proxy_for(origin)
        self._forwarder = None if origin.secure else self._proxy
        self._headers = {"host": origin.host_header, "user-agent": "schemary"}
        self._idle: deque[HTTPConnection] = deque()

    def send(self, request: Request) -> Reply:
        """Returns a reply of any status, or raises `NoReply` or `ReplyTooLarge`."""
        sent = False
        try:
            if connection := self._reuse():
                sent = True
                try:
                    return self._exchange(connection, request)
                except (ConnectionError, ssl.SSLEOFError):
                    # Most likely the server closed it just as the request left.
                    if not request.repeatable:
                        raise
            connection = self._connect()
            sent = True
            return self._exchange(connection, request)
        except (OSError, HTTPException) as error:
            raise NoReply(cause_of(error), sent=sent) from error

    def close(self) -> None:
        while connection := self._reuse():
            connection.close()

    def _reuse(self) -> HTTPConnection | None:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return None
            # An idle socket has something to read only if the server has closed it.
            poll = select.poll()
            poll.register(connection.sock, select.POLLIN)
            if not poll.poll(0):
                return connection
            connection.close()

    def _connect(self) -> HTTPConnection:
        connection = HTTPConnection(self._origin.host, self._origin.port)
        # Left to itself, it would open a closed socket again, with neither TLS nor the proxy.
        connection.auto_open = 0
        connection.sock = connect(self._origin, self._proxy, self._context, self._limits.connect_seconds)
        connection.sock.settimeout(self._limits.read_seconds)
        return connection

    def _exchange(self, connection: HTTPConnection, request: Request) -> Reply:
        target, headers = request.target, {**self._headers, **request.headers}
        if self._forwarder:
            target = f"http://{self._origin.host_header}{target}"
            headers.update(self._forwarder.headers)
        try:
            # A server that refuses a body as too large hangs up while it is still being sent, and has said why.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(request.method, target, request.body, headers)
            with response_within(connection, self._limits.reply_seconds) as response:
                if self._forwarder and response.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
                    raise refused_by(self._forwarder, response.status)
                body = b"" if self._limits.reply_bytes is None else _read(response, self._limits.reply_bytes)
        except BaseException:
            connection.close()
            raise
        if response.will_close or self._limits.reply_bytes is None:
            connection.close()
        else:
            self._idle.append(connection)
        return Reply(response.status, {name.lower(): value for name, value in response.getheaders()}, body)


def fetch(method: str, url: str, limits: Limits, headers: Mapping[str, str], body: bytes | None = None) -> Reply:
    """One request, on a connection of its own. Raises an `OutgoingError` unless there is a reply."""
    with closing(ConnectionPool(Origin.of(url), limits)) as pool:
        parts = urlsplit(url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        # Only what a request line cannot hold is encoded, since a signed URL has to arrive as it was written.
        return pool.send(Request(method, quote(target, safe=bytes(range(0x21, 0x7F))), headers, body))


def _read(response: HTTPResponse, limit: int) -> bytes:
    body = bytearray()
    while chunk := response.read1(_READ_BYTES):
        body += chunk
        if len(body) > limit:
            raise ReplyTooLarge(f"the reply is larger than {limit:,} bytes")
    if response.length:
        raise IncompleteRead(b"")
    return bytes(body)
