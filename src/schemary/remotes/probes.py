"""Trying a connection: the TLS handshake alone, a registry, or a Kafka cluster."""

import ssl
from time import perf_counter
from typing import Literal, NamedTuple, cast

from schemary.client.http import CONNECT_TIMEOUT, Host
from schemary.client.registry import RegistryClient
from schemary.client.tls import Tls
from schemary.kafka.settings import KafkaSettings
from schemary.outgoing.errors import BadProxy, NoReply
from schemary.outgoing.proxies import proxy_for
from schemary.outgoing.sockets import connect
from schemary.runtime.extras import needs_extra
from schemary.runtime.wording import counted


class Outcome(NamedTuple):
    tone: Literal["ok", "warn", "bad", "info"]
    title: str
    detail: str


def handshake(url: str, ca: str) -> Outcome:
    """Sends nothing but the handshake."""
    origin, context = Host(url, secure=True).origin._replace(scheme="https"), Tls(ca).context()
    try:
        with cast(ssl.SSLSocket, connect(origin, proxy_for(origin), context, CONNECT_TIMEOUT)) as secure:
            until = (secure.getpeercert() or {}).get("notAfter")
            return Outcome("ok", "Certificate verified", f"It is valid for {origin.host} until {until}.")
    except BadProxy as error:
        return could_not_run(str(error))
    except NoReply as error:
        return could_not_run(f"It did not get past {error}.")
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
            "warn", "Host did not answer", f"{origin.host}, port {origin.port}: {error.strerror or 'timed out'}."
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

        from schemary.kafka.clients import ConnectedClient

    began = perf_counter()
    topics = ConnectedClient(Producer, settings.config()).topics
    return Outcome("ok", "The cluster answered", f"Round trip {_since(began)}. It has {counted(len(topics), 'topic')}.")


def _since(began: float) -> str:
    return f"{max(1, round((perf_counter() - began) * 1000))} ms"
