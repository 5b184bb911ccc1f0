"""Trying a connection: the TLS handshake alone, a registry, or a Kafka cluster."""

import socket
import ssl
from time import perf_counter
from typing import Literal, NamedTuple

from schemary.client.http import CONNECT_TIMEOUT, Host
from schemary.client.registry import RegistryClient
from schemary.client.tls import Tls
from schemary.kafka.settings import KafkaSettings
from schemary.runtime.extras import needs_extra
from schemary.runtime.wording import counted


class Outcome(NamedTuple):
    tone: Literal["ok", "warn", "bad", "info"]
    title: str
    detail: str


def handshake(url: str, ca: str) -> Outcome:
    """Sends nothing but the handshake."""
    host, context = Host(url, secure=True), Tls(ca).context()
    try:
        with (
            socket.create_connection((host.name, host.port), CONNECT_TIMEOUT) as plain,
            context.wrap_socket(plain, server_hostname=host.name) as secure,
        ):
            until = (secure.getpeercert() or {}).get("notAfter")
            return Outcome("ok", "Certificate verified", f"It is valid for {host.name} until {until}.")
    except ssl.SSLCertVerificationError as error:
        return Outcome(
            "bad",
            "Certificate does not verify",
            f"{error.verify_message.rstrip('.')}. Upload its CA certificate below.",
        )
    except ssl.SSLError as error:
        return could_not_run(f"The host answered, but the handshake failed ({error.reason}). Does it speak TLS there?")
    except OSError as error:
        return Outcome(
            "warn", "Host did not answer", f"{host.name}, port {host.port}: {error.strerror or 'timed out'}."
        )


def could_not_run(why: str) -> Outcome:
    return Outcome("info", "Check could not run", why)


def try_registry(client: RegistryClient) -> Outcome:
    began = perf_counter()
    level = client.level(inherited=True)
    return Outcome("ok", "The registry answered", f"Round trip {_since(began)}. Global level {level or 'not given'}.")


def try_cluster(settings: KafkaSettings) -> Outcome:
    with needs_extra("kafka"):
        from confluent_kafka import Producer

        from schemary.kafka.clients import Kafka

    began = perf_counter()
    topics = Kafka(Producer, settings.config()).topics
    return Outcome("ok", "The cluster answered", f"Round trip {_since(began)}. It has {counted(len(topics), 'topic')}.")


def _since(began: float) -> str:
    return f"{max(1, round((perf_counter() - began) * 1000))} ms"
