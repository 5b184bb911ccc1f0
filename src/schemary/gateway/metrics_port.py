"""The port for Prometheus and for probes. The library's own server lets a silent client keep a thread for ever."""

import json
import socket
from collections.abc import Sequence
from contextlib import suppress
from socketserver import ThreadingTCPServer
from threading import Thread
from time import monotonic

from prometheus_client import CollectorRegistry, MetricsHandler

from schemary.gateway.health import Pulse, why_not_live, why_not_ready
from schemary.gateway.settings import Address, CannotStart
from schemary.outgoing.deadline import until

_SCRAPE_SECONDS = 10
_PROBES = {"/health/live": ("live", why_not_live), "/health/ready": ("ready", why_not_ready)}


class _Handler(MetricsHandler):
    server: "_Server"

    def handle(self) -> None:
        self.connection.settimeout(_SCRAPE_SECONDS)
        self.rfile = until(self.rfile, monotonic() + _SCRAPE_SECONDS)
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        probe = _PROBES.get(self.path.partition("?")[0])
        if probe is None:
            super().do_GET()
            return
        status, why_not = probe
        reason = why_not(self.server.pulses)
        body = json.dumps({"message": reason} if reason else {"status": status}).encode()
        self.send_response(503 if reason else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, address: Address, registry: CollectorRegistry, pulses: Sequence[Pulse]) -> None:
        self.pulses = pulses
        self.address_family = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0][0]
        super().__init__(address, _Handler.factory(registry))


def serve_metrics(address: Address | None, registry: CollectorRegistry, pulses: Sequence[Pulse]) -> None:
    """In the background, until the process ends."""
    if address:
        try:
            Thread(target=_Server(address, registry, pulses).serve_forever, daemon=True).start()
        except OSError as error:
            raise CannotStart(f"Cannot serve metrics on {address}: {error.strerror}.") from error
