"""Requests over HTTP/1.1, with keep-alive and failover.

Redirects are never followed and proxies are never used, so credentials go only to the hosts that were named.
"""

import re
import select
import ssl
from base64 import b64encode
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, IncompleteRead
from urllib.parse import quote, unquote, urlsplit

from schemary.client.deadline import response_within
from schemary.client.errors import BadReply, BadSettings, Unreachable
from schemary.client.tls import Tls
from schemary.client.transport import Reply, Request

DEFAULT_PORT = 8081
CONNECT_TIMEOUT = 3.0
MAX_REPLY = 512 << 20
_TIMEOUTS_PER_REPLY = 4
_TRY_ANOTHER_HOST = (502, 503, 504)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_OWN_HEADERS = ("connection", "content-length", "transfer-encoding")


def basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


class Host:
    """One address, `[scheme://][user:password@]host[:port][/prefix]`, and its idle connections."""

    def __init__(self, address: str, *, secure: bool) -> None:
        address = address.strip()
        bare = "://" not in address
        try:
            parts = urlsplit(f"{'https' if secure else 'http'}://{address}" if bare else address)
            if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"\s", parts.hostname):
                raise ValueError
            self.name = parts.hostname.encode("idna").decode()
            self.port = parts.port or (DEFAULT_PORT if bare else {"http": 80, "https": 443}[parts.scheme])
        except ValueError:
            shown = address.rpartition("@")[2]
            raise BadSettings(f"{shown!r} is not a registry's address; write HOST:PORT or an http(s) URL.") from None
        self.secure = parts.scheme == "https"
        self.prefix = quote(parts.path.rstrip("/"), safe="/%:")
        self.url = f"{parts.scheme}://{f'[{self.name}]' if ':' in self.name else self.name}:{self.port}{self.prefix}"
        self.headers: dict[str, str] = {}
        if parts.username:
            self.headers["authorization"] = basic(unquote(parts.username), unquote(parts.password or ""))
        self.idle: deque[HTTPConnection] = deque()

    def reuse(self) -> HTTPConnection | None:
        while True:
            try:
                connection = self.idle.pop()
            except IndexError:
                return None
            # An idle socket has something to read only if the server has closed it.
            poll = select.poll()
            poll.register(connection.sock, select.POLLIN)
            if not poll.poll(0):
                return connection
            connection.close()


class HttpTransport:
    def __init__(
        self,
        hosts: str | Sequence[str],
        *,
        user: str | None = None,
        password: str | None = None,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        tls: Tls | None = None,
        timeout: float = 30.0,
        max_reply: int = MAX_REPLY,
    ) -> None:
        """`hosts` is a list or a comma-separated text. With `tls`, an address with no scheme means https."""
        addresses = hosts.split(",") if isinstance(hosts, str) else hosts
        self.hosts = [Host(address, secure=tls is not None) for address in addresses if address.strip()]
        if not self.hosts:
            raise BadSettings("No registry address was given.")
        self._headers = {name.lower(): value for name, value in (headers or {}).items()}
        if token:
            self._headers["authorization"] = f"Bearer {token}"
        elif user:
            self._headers["authorization"] = basic(user, password or "")
        for name, value in self._headers.items():
            if not _HEADER_NAME.fullmatch(name) or name in _OWN_HEADERS:
                raise BadSettings(f"{name!r} cannot be the name of a custom header.")
            if not _HEADER_VALUE.fullmatch(value):
                raise BadSettings(f"The {name} header may hold only printable ASCII.")
        self._context = (tls or Tls()).context() if any(host.secure for host in self.hosts) else None
        self._timeout, self._max_reply = timeout, max_reply
        self._preferred = 0

    def send(self, request: Request) -> Reply:
        """Try each host in turn, starting with the one that last answered."""
        failures: list[str] = []
        unavailable = None
        first = self._preferred
        for index in (*range(first, len(self.hosts)), *range(first)):
            host = self.hosts[index]
            try:
                reply = self._send_to(host, request)
            except (OSError, HTTPException) as error:
                failures.append(f"{host.url} ({_cause(error)})")
                continue
            if not (request.repeatable and reply.status in _TRY_ANOTHER_HOST):
                self._preferred = index
                return reply
            unavailable = reply
        if unavailable:
            return unavailable
        raise Unreachable(f"Cannot reach the registry at {' or '.join(failures)}.")

    def close(self) -> None:
        for host in self.hosts:
            while connection := host.reuse():
                connection.close()

    def _send_to(self, host: Host, request: Request) -> Reply:
        if connection := host.reuse():
            try:
                return self._exchange(host, connection, request)
            except (ConnectionError, ssl.SSLEOFError):
                pass  # The server closed it just as the request left.
        return self._exchange(host, self._connect(host), request)

    def _connect(self, host: Host) -> HTTPConnection:
        timeout = min(CONNECT_TIMEOUT, self._timeout)
        connection = (
            HTTPSConnection(host.name, host.port, timeout=timeout, context=self._context)
            if host.secure
            else HTTPConnection(host.name, host.port, timeout=timeout)
        )
        connection.connect()
        connection.sock.settimeout(self._timeout)
        return connection

    def _exchange(self, host: Host, connection: HTTPConnection, request: Request) -> Reply:
        headers = {**host.headers, **request.headers, **self._headers}
        try:
            # A server that refuses a body as too large hangs up while it is still being sent, and has said why.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(request.method, host.prefix + request.target, request.body, headers)
            with response_within(connection, _TIMEOUTS_PER_REPLY * self._timeout) as response:
                body = self._read(response)
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError | HTTPException) and not request.repeatable:
                raise Unreachable(
                    f"{host.url} gave no answer ({_cause(error)}), so the change may or may not have been made."
                ) from error
            raise
        if not response.will_close:
            host.idle.append(connection)
        return Reply(response.status, {name.lower(): value for name, value in response.getheaders()}, body)

    def _read(self, response: HTTPResponse) -> bytes:
        body = bytearray()
        while chunk := response.read1(1 << 18):
            body += chunk
            if len(body) > self._max_reply:
                raise BadReply(f"The registry's reply is larger than {self._max_reply:,} bytes.")
        if response.length:
            raise IncompleteRead(b"")
        return bytes(body)


def _cause(error: Exception) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {str(getattr(error, 'reason', None) or error).lower().replace('_', ' ')}"
        case TimeoutError():
            return "timed out"
        case ConnectionResetError() | IncompleteRead():
            return "it closed the connection"
        case OSError():
            return (error.strerror or str(error)).lower()
    return "its answer is not HTTP; does it expect TLS?"
