"""What a gateway is started with. It pickles, since each worker process gets a copy."""

import re
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.client.tls import Tls
from schemary.errors import SchemaryError
from schemary.kafka.settings import KafkaSettings, security_options
from schemary.model.names import DEFAULT_CONTEXT, context_named

MAX_REQUEST_BYTES = 100 << 20
"""Apache Kafka's own default for `socket.request.max.bytes`."""
MAX_CONNECTIONS = 10_000

_REGISTRY_SECONDS = 5.0
_CONTEXT_ENDING = re.compile(r"(?<!/)/contexts/([^/@]+)/*$")
_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w-]{1,63}(?:\.[\w-]{1,63})*\.?)):([0-9]{1,5})", re.ASCII)


class CannotStart(SchemaryError):
    pass


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _ADDRESS.fullmatch(text.strip())
        if match is None or not 0 < int(match[3]) < 65536:
            raise CannotStart(f"{text!r} is not HOST:PORT with a port from 1 to 65535.")
        return cls(match[1] or match[2], int(match[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class ListenerTls(NamedTuple):
    cert: Path
    key: Path | None = None
    client_ca: Path | None = None

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            # Without some password, OpenSSL would prompt on the terminal for an encrypted key.
            context.load_cert_chain(self.cert, self.key, password="")
            if self.client_ca:
                context.load_verify_locations(self.client_ca)
                context.verify_mode = ssl.CERT_REQUIRED
        except OSError as error:
            files = ", ".join(str(file) for file in self if file)
            raise CannotStart(f"Cannot load the listeners' TLS files ({files}): {error}") from error
        return context


@dataclass(frozen=True)
class RegistryAccess:
    urls: str = field(repr=False)
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    tls: Tls | None = None

    def context(self) -> str:
        """The one that URLs ending in `/contexts/NAME` name, as `team`, `.team` or `:.team:`."""
        endings = (_CONTEXT_ENDING.search(url) for url in self._urls())
        contexts = {context_named(unquote(ending[1])) if ending else DEFAULT_CONTEXT for ending in endings}
        if len(contexts) > 1:
            raise CannotStart("The URLs in --registry must all name the same context.")
        return next(iter(contexts), DEFAULT_CONTEXT)

    def client(self) -> RegistryClient:
        """For the registry's root, where topics' settings are, whatever the context."""
        roots = [_CONTEXT_ENDING.sub("", url) for url in self._urls()]
        transport = HttpTransport(
            roots, user=self.user, password=self.password, token=self.token, tls=self.tls, timeout=_REGISTRY_SECONDS
        )
        return RegistryClient(transport)

    def _urls(self) -> list[str]:
        return [url.strip() for url in self.urls.split(",") if url.strip()]


@dataclass(frozen=True)
class GatewaySettings:
    upstream: tuple[Address, ...]
    listen: Address
    registry: RegistryAccess
    advertised_host: str | None = None
    broker_ports: Mapping[int, int] = field(default_factory=dict)
    """Ports by broker ID, for the brokers that do not follow the rule in `port_of`."""
    tls: ListenerTls | None = None
    upstream_tls: Tls | None = None
    dead_letter_options: Mapping[str, str] = field(default_factory=dict, repr=False)
    """librdkafka's connection settings, for the gateway's own producer."""
    topics_file: Path | None = None
    metrics: Address | None = None
    workers: int = 1
    max_request_bytes: int = MAX_REQUEST_BYTES
    max_connections: int = MAX_CONNECTIONS
    """For each worker."""
    log_format: str = "plain"
    log_level: str = "info"

    def port_of(self, broker: int) -> int:
        """It depends on the ID alone, so that it is the same after a restart and in every gateway."""
        return self.broker_ports.get(broker, self.listen.port + 1 + broker)

    def own_kafka(self) -> KafkaSettings:
        """Straight to the brokers, so that no dead letter is validated, and none leads to another."""
        tls, sasl = self.upstream_tls, any(name.startswith("sasl.") for name in self.dead_letter_options)
        options = security_options(sasl=sasl, tls=bool(tls), verify=True) | (tls.for_librdkafka() if tls else {})
        return KafkaSettings(",".join(map(str, self.upstream)), {**options, **self.dead_letter_options})

    def host_for_clients(self) -> str:
        return self.advertised_host or (socket.getfqdn() if self.listen.host in ("0.0.0.0", "::") else self.listen.host)
