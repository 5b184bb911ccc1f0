"""The image's health check. It reads the command line of the container's first process, or of the one named."""

import http.client
import socket
import ssl
import sys
from pathlib import Path

from schemary.cli.gateway import gateway
from schemary.cli.serve import serve
from schemary.gateway.settings import Address
from schemary.runtime.server_settings import load

_SECONDS = 5
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def is_ready(host: str, port: int, *, tls: bool = False) -> bool:
    # Not urllib, which would go through a proxy if http_proxy is set.
    host = _LOOPBACK.get(host, host)
    connection = http.client.HTTPConnection(host, port, _SECONDS)
    if tls:
        # The certificate is for the name that clients use, and nothing secret is sent.
        unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(host, port, timeout=_SECONDS, context=unverified)
    connection.request("GET", "/health/ready")
    return connection.getresponse().status == 200


def is_listening(host: str, port: int) -> bool:
    with socket.create_connection((_LOOPBACK.get(host, host), port), _SECONDS):
        return True


def is_healthy(words: list[str]) -> bool:
    name = next((word for word in words if word in ("serve", "gateway")), "serve")
    arguments = words[words.index(name) + 1 :] if name in words else []
    if name == "gateway":
        options = gateway.make_context(name, arguments).params
        if options["metrics_listen"]:
            return is_ready(*Address.parse(options["metrics_listen"]))
        return is_listening(*Address.parse(options["listen"]))
    options = serve.make_context(name, arguments).params
    settings = load(options.pop("config"), {name: value for name, value in options.items() if value is not None})
    if settings.tls_client_ca:
        # There is no client certificate to ask with.
        return is_listening(settings.host, settings.port)
    return is_ready(settings.host, settings.port, tls=bool(settings.tls_cert))


if __name__ == "__main__":
    process = sys.argv[1] if sys.argv[1:] else "1"
    sys.exit(not is_healthy(Path(f"/proc/{process}/cmdline").read_text().removesuffix("\0").split("\0")))
