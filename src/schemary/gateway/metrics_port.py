"""The port that Prometheus scrapes. The library's own server lets a silent client keep a thread for ever."""

import socket
from contextlib import suppress
from socketserver import ThreadingTCPServer
from threading import Thread
from time import monotonic

from prometheus_client import CollectorRegistry, MetricsHandler

from schemary.gateway.settings import Address, CannotStart
from schemary.outgoing.deadline import until

_SCRAPE_SECONDS = 10


class _Handler(MetricsHandler):
    def handle(self) -> None:
        self.connection.settimeout(_SCRAPE_SECONDS)
        self.rfile = until(self.rfile, monotonic() + _SCRAPE_SECONDS)
        with suppress(ConnectionError):
            super().handle()


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, address: Address, registry: CollectorRegistry) -> None:
        self.address_family = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0][0]
        super().__init__(address, _Handler.factory(registry))


def serve_metrics(address: Address | None, registry: CollectorRegistry) -> None:
    """In the background, until the process ends."""
    if address:
        try:
            Thread(target=_Server(address, registry).serve_forever, daemon=True).start()
        except OSError as error:
            raise CannotStart(f"Cannot serve metrics on {address}: {error.strerror}.") from error
