"""A forward proxy on loopback. Only it knows where names that end in `.test` are, so they stand for remote hosts."""

import os
import select
import socket
import threading
from base64 import b64encode
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


def pytest_configure():
    """The proxy of whoever runs the tests must reach neither them nor the programs that they start."""
    for name in list(os.environ):
        if name.lower() in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            del os.environ[name]


def remote(url):
    """A loopback URL, under a name that only the proxy resolves."""
    return url.replace("127.0.0.1", "remote.test")


class Proxy:
    """`heads` has the first request's line and headers for each connection. `credentials` are USER:PASSWORD."""

    def __init__(self, credentials=None, tls=None):
        self.heads = []
        self._credentials, self._tls = credentials, tls
        serve = self._serve

        class Handler(BaseRequestHandler):
            def handle(self):
                with suppress(OSError):
                    serve(self.request)

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"

    @property
    def lines(self):
        return [head.partition(" HTTP/")[0] for head in self.heads]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, client):
        with self._tls.wrap_socket(client, server_side=True) if self._tls else client as client:
            head = b""
            while not head.endswith(b"\r\n\r\n"):
                if not (byte := client.recv(1)):
                    return
                head += byte
            self.heads.append(head.decode())
            line, *headers = head.decode().strip().split("\r\n")
            method, target, version = line.split()
            url = urlsplit(f"//{target}" if method == "CONNECT" else target)
            if self._credentials and f"Basic {b64encode(self._credentials.encode()).decode()}" not in head.decode():
                client.sendall(b"HTTP/1.1 407 Sign in\r\ncontent-length: 0\r\n\r\n")
                return
            if not (url.hostname or "").endswith(".test"):
                client.sendall(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n")
                return
            with socket.create_connection(("127.0.0.1", url.port)) as server:
                if method == "CONNECT":
                    client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
                    _relay(client, server)
                    return
                kept = [header for header in headers if not header.lower().startswith("proxy-")]
                start = f"{method} {target.removeprefix(f'http://{url.netloc}')} {version}"
                server.sendall("\r\n".join([start, *kept, "connection: close", "", ""]).encode())
                _relay(client, server)


def _relay(client, server):
    while True:
        # TLS may hold bytes that it has already taken from the socket.
        pending = getattr(client, "pending", int)()
        for side in [client] if pending else select.select([client, server], [], [])[0]:
            if not (data := side.recv(1 << 16)):
                return
            (server if side is client else client).sendall(data)
