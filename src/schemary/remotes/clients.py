"""Clients for a connection's registry and cluster. This is the one place where its secrets are opened."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import msgspec

from schemary.client.http import Host, HttpTransport
from schemary.client.registry import RegistryClient
from schemary.client.tls import Tls
from schemary.client.transport import Transport
from schemary.kafka.settings import KafkaSettings, security_options
from schemary.model.connections import HEADER, Part
from schemary.outgoing.messages import Reply, Request, basic
from schemary.outgoing.retries import RetryPolicy
from schemary.registry.errors import Conflict
from schemary.registry.monitoring.connections import Connection, Endpoint
from schemary.runtime.vault import Vault

_MASK = b"********"
_MAX_REPLY = 64 << 20
_SHORT_SECRET = 8
"""A shorter value, such as a header's `1`, could be any part of a reply, so it is masked only as a word of its text."""
_JSON_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+(?:"\s*:?|$)', re.DOTALL)


class _MaskingTransport:
    """Some registries and proxies quote what they were sent in an error, and errors are shown and logged."""

    def __init__(self, transport: Transport, secrets: Iterable[str]) -> None:
        spellings = {spelt for secret in secrets for spelt in (secret.encode(), msgspec.json.encode(secret)[1:-1])}
        ordered = sorted(filter(None, spellings), key=len, reverse=True)
        self._transport, self._long = transport, [secret for secret in ordered if len(secret) >= _SHORT_SECRET]
        self._short = [rb"(?<![\w\\])%s(?!\w)" % re.escape(each) for each in ordered if len(each) < _SHORT_SECRET]

    def send(self, request: Request) -> Reply:
        status, headers, body = self._transport.send(request)
        return Reply(status, headers, self._masked(body) if status >= 300 else body)

    def _masked(self, body: bytes) -> bytes:
        for secret in self._long:
            body = body.replace(secret, _MASK)
        if not self._short:
            return body
        mask = partial(re.compile(b"|".join(self._short)).sub, _MASK)
        if not body.lstrip().startswith(b"{"):
            return mask(body)
        # The keys and the error's code stay, or the reply could no longer be understood.
        return _JSON_STRING.sub(lambda text: text[0] if text[0].endswith(b":") else mask(text[0]), body)

    def close(self) -> None:
        self._transport.close()


def destination(part: Part, endpoint: Endpoint) -> str:
    """Where secrets go: the scheme, hosts and ports, written one way."""
    if part == "registry":
        return str(Host(endpoint.address, secure=False).origin)
    brokers = ",".join(sorted({broker.strip().lower() for broker in endpoint.address.split(",")}))
    return f"{'tls' if endpoint.tls else 'plain'}://{brokers}"


def purpose(name: str, part: Part, endpoint: Endpoint, kind: str) -> str:
    """It names the destination, so a secret cannot even be opened for another address."""
    return f"connection {name} {destination(part, endpoint)} {kind}"


def registry_client(
    connection: Connection, vault: Vault, *, timeout: float = 15, retry: RetryPolicy | None = None
) -> RegistryClient:
    """For a connection to another registry. Close it by using it as a context manager."""
    if (endpoint := connection.registry) is None:
        raise Conflict(f"The connection '{connection.name}' has no registry")
    secrets = _opened(connection.name, "registry", endpoint, vault)
    return RegistryClient(registry_transport([endpoint.address], endpoint, secrets, timeout=timeout, retry=retry))


def registry_transport(
    urls: Sequence[str],
    endpoint: Endpoint,
    secrets: Mapping[str, str],
    *,
    timeout: float,
    retry: RetryPolicy | None = None,
) -> Transport:
    """With `secrets` that are already opened. No error that comes through it quotes one."""
    transport = HttpTransport(
        urls,
        user=endpoint.user,
        password=secrets.get("password"),
        token=secrets.get("token"),
        headers={kind.removeprefix(HEADER): value for kind, value in secrets.items() if kind.startswith(HEADER)},
        tls=_tls(endpoint, secrets),
        timeout=timeout,
        max_reply=_MAX_REPLY,
        retry=retry,
    )
    pair = basic(endpoint.user, secrets.get("password", "")).removeprefix("Basic ")
    return _MaskingTransport(transport, [*secrets.values(), pair])


def kafka_settings(connection: Connection, vault: Vault) -> KafkaSettings:
    if (endpoint := connection.cluster) is None:
        raise Conflict(f"The connection '{connection.name}' has no Kafka cluster")
    secrets = _opened(connection.name, "cluster", endpoint, vault)
    sasl = endpoint.auth not in ("none", "certificate")
    options = {
        **security_options(sasl=sasl, tls=endpoint.tls, verify=endpoint.verify),
        "sasl.mechanisms": endpoint.auth if sasl else "",
        "sasl.username": endpoint.user,
        "sasl.password": secrets.get("password", ""),
        "ssl.ca.pem": endpoint.ca,
        "ssl.certificate.pem": endpoint.cert,
        "ssl.key.pem": secrets.get("key", ""),
        "ssl.key.password": secrets.get("passphrase", ""),
    }
    return KafkaSettings(endpoint.address, {name: value for name, value in options.items() if value})


def check_usable(connection: Connection, vault: Vault) -> None:
    """Raise if an address, a header or a certificate could never work. Nothing is sent."""
    if connection.registry:
        registry_client(connection, vault)
    if cluster := connection.cluster:
        kafka_settings(connection, vault)
        if cluster.tls:
            _tls(cluster, _opened(connection.name, "cluster", cluster, vault)).context()


def _tls(endpoint: Endpoint, secrets: Mapping[str, str]) -> Tls:
    return Tls(endpoint.ca, endpoint.cert, secrets.get("key"), secrets.get("passphrase"), endpoint.verify)


def _opened(name: str, part: Part, endpoint: Endpoint, vault: Vault) -> dict[str, str]:
    return {kind: vault.open(sealed, purpose(name, part, endpoint, kind)) for kind, sealed in endpoint.secrets.items()}
