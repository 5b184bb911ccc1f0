"""Testing a connection: the TLS handshake alone, a registry, or a Kafka cluster."""

import ssl
from time import perf_counter
from typing import cast

from schemary.api.connections import ConnectionTestResult
from schemary.client.errors import Denied
from schemary.client.http import CONNECT_TIMEOUT, Host
from schemary.client.registry import RegistryClient
from schemary.client.tls import Tls
from schemary.errors import SchemaryError
from schemary.kafka.settings import KafkaSettings
from schemary.model.connections import Part
from schemary.outgoing.errors import BadProxy, NoReply
from schemary.outgoing.proxies import proxy_for
from schemary.outgoing.sockets import connect
from schemary.registry.monitoring.connections import Connection
from schemary.remotes.clients import kafka_settings, registry_client
from schemary.remotes.drafts import certificates, registry_url
from schemary.runtime.extras import needs_extra
from schemary.runtime.vault import Vault
from schemary.runtime.wording import counted


def test_part(connection: Connection, part: Part, vault: Vault) -> ConnectionTestResult:
    """Another registry, or a cluster. Blocks."""
    try:
        if part == "cluster":
            return _test_cluster(kafka_settings(connection, vault))
        with registry_client(connection, vault) as client:
            began = perf_counter()
            return registry_answered(began, _level(client))
    except SchemaryError as error:
        return failed(error)


def _level(client: RegistryClient) -> str | None:
    """The global level. Where that is refused or not given, a list of subjects has to show that this is a registry."""
    try:
        if level := client.level(inherited=True):
            return level
    except Denied:
        # Some registries answer 401 for a missing grant. Wrong credentials are refused again below.
        pass
    client.call("GET", "/subjects", list[str], query={"limit": 1})
    return None


def test_tls(url: str, ca: str) -> ConnectionTestResult:
    """Blocks."""
    try:
        return _handshake(registry_url(url), certificates(ca, "CA certificate"))
    except SchemaryError as error:
        return could_not_run(str(error))


def failed(error: SchemaryError) -> ConnectionTestResult:
    return ConnectionTestResult("failed", "The test failed", str(error))


def _handshake(url: str, ca: str) -> ConnectionTestResult:
    """Sends nothing but the handshake."""
    origin, context = Host(url, secure=True).origin._replace(scheme="https"), Tls(ca).context()
    try:
        with cast(ssl.SSLSocket, connect(origin, proxy_for(origin), context, CONNECT_TIMEOUT)) as secure:
            until = (secure.getpeercert() or {}).get("notAfter")
            return ConnectionTestResult(
                "passed", "Certificate verified", f"It is valid for {origin.host} until {until}."
            )
    except BadProxy as error:
        return could_not_run(str(error))
    except NoReply as error:
        return could_not_run(f"It did not get past {error}.")
    except ssl.SSLCertVerificationError as error:
        return ConnectionTestResult(
            "failed",
            "Certificate does not verify",
            f"{error.verify_message.rstrip('.')}. Upload its CA certificate below.",
        )
    except ssl.SSLError as error:
        return could_not_run(f"The host answered, but the handshake failed ({error.reason}). Does it speak TLS there?")
    except OSError as error:
        return ConnectionTestResult(
            "no_answer", "Host did not answer", f"{origin.host}, port {origin.port}: {error.strerror or 'timed out'}."
        )


def could_not_run(why: str) -> ConnectionTestResult:
    return ConnectionTestResult("not_run", "Check could not run", why)


def registry_answered(began: float, level: str | None) -> ConnectionTestResult:
    said = f"Global level {level}." if level else "It lists subjects, but does not give this user its global level."
    return ConnectionTestResult("passed", "The registry answered", f"Round trip {_since(began)}. {said}")


def _test_cluster(settings: KafkaSettings) -> ConnectionTestResult:
    with needs_extra("kafka"):
        from confluent_kafka import Producer

        from schemary.kafka.clients import ConnectedClient

    began = perf_counter()
    topics = ConnectedClient(Producer, settings.config()).topics
    return ConnectionTestResult(
        "passed", "The cluster answered", f"Round trip {_since(began)}. It has {counted(len(topics), 'topic')}."
    )


def _since(began: float) -> str:
    return f"{max(1, round((perf_counter() - began) * 1000))} ms"
