"""Opening a socket to an origin: directly or through a proxy, with or without TLS."""

import socket
import ssl
from contextlib import ExitStack
from functools import cache
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from time import monotonic
from typing import cast

from schemary.outgoing.deadline import until
from schemary.outgoing.errors import NoReply, cause_of
from schemary.outgoing.messages import Origin
from schemary.outgoing.proxies import Proxy


def connect(origin: Origin, proxy: Proxy | None, context: ssl.SSLContext | None, timeout: float) -> socket.socket:
    """A proxy's failure is `NoReply`, and the origin's an `OSError`. With no `context`, the system's CAs are trusted.

    A proxy tunnels https, so it sees no header or body. For http the socket ends at the proxy, which forwards.
    """
    if proxy is None:
        return _open(origin, context, timeout)
    with ExitStack() as on_failure:
        try:
            sock = on_failure.enter_context(_open(proxy.origin, None, timeout))
            if origin.secure:
                _tunnel(sock, origin, proxy, timeout)
        except (OSError, HTTPException) as error:
            raise NoReply(f"{proxy}: {cause_of(error)}", sent=False) from error
        if origin.secure:
            sock = _start_tls(sock, origin, context)
        on_failure.pop_all()
        return sock


def refused_by(proxy: Proxy, status: int) -> NoReply:
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        why = "it refuses the user and password" if proxy.headers else "it needs a user and password"
        return NoReply(f"{proxy}: {why}", sent=False)
    return NoReply(f"{proxy}: it answered HTTP {status}", sent=False)


def _open(origin: Origin, context: ssl.SSLContext | None, timeout: float) -> socket.socket:
    with ExitStack() as on_failure:
        sock = on_failure.enter_context(socket.create_connection((origin.host, origin.port), timeout))
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if origin.secure:
            sock = _start_tls(sock, origin, context)
        on_failure.pop_all()
        return sock


def _tunnel(sock: socket.socket, origin: Origin, proxy: Proxy, timeout: float) -> None:
    headers = "".join(f"{name}: {value}\r\n" for name, value in {"host": origin.authority, **proxy.headers}.items())
    sock.sendall(f"CONNECT {origin.authority} HTTP/1.1\r\n{headers}\r\n".encode())
    with HTTPResponse(sock, method="CONNECT") as response:
        response.fp = until(response.fp, monotonic() + timeout)
        response.begin()
    if not 200 <= response.status < 300:
        raise refused_by(proxy, response.status)


def _start_tls(sock: socket.socket, origin: Origin, context: ssl.SSLContext | None) -> socket.socket:
    context = context or _system_context()
    if not isinstance(sock, ssl.SSLSocket):
        return context.wrap_socket(sock, server_hostname=origin.host)
    # The standard library cannot put TLS inside TLS, which a tunnel through an https proxy needs.
    from urllib3.util.ssltransport import SSLTransport

    return cast(socket.socket, SSLTransport(sock, context, origin.host))


@cache
def _system_context() -> ssl.SSLContext:
    return ssl.create_default_context()
