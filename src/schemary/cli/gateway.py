"""`schemary gateway`."""

from pathlib import Path
from typing import Any

import click

from schemary.cli.groups import Command
from schemary.client.tls import Tls
from schemary.gateway.settings import (
    MAX_CONNECTIONS,
    MAX_REQUEST_BYTES,
    Address,
    CannotStart,
    GatewaySettings,
    ListenerTls,
    RegistryAccess,
)
from schemary.runtime.extras import needs_extra
from schemary.runtime.open_files import raise_open_files_limit

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(
    cls=Command,
    example="schemary gateway --upstream kafka:9092 --listen 127.0.0.1:19092 --registry http://127.0.0.1:8081",
    context_settings={"auto_envvar_prefix": "SCHEMARY_GATEWAY"},
)
@click.option("--upstream", required=True, metavar="HOST:PORT,...", help="Brokers of the Kafka cluster.")
@click.option("--listen", required=True, metavar="HOST:PORT", help="The bootstrap address for clients.")
@click.option("--registry", required=True, metavar="URL,...", help="The schema registry.")
@click.option("--advertised-host", metavar="HOST", help="The name by which clients reach this gateway.")
@click.option(
    "--broker-port",
    multiple=True,
    metavar="ID=PORT",
    help="The gateway's port for a broker, opened at start. By default it is the --listen port + 1 + the broker's ID.",
)
@click.option("--topics-file", type=_FILE, help="Take topics' settings from this YAML file, not from the registry.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, show_default=True, help="Processes to serve with.")
@click.option("--metrics-listen", metavar="HOST:PORT", help="Serve Prometheus metrics and the health probes here.")
@click.option(
    "--max-connections",
    type=click.IntRange(1),
    default=MAX_CONNECTIONS,
    show_default=True,
    help="The most client connections in each worker. The limit of open files may lower it.",
)
@click.option(
    "--log-format",
    type=click.Choice(["plain", "json"]),
    default="plain",
    show_default=True,
    help="The format of log lines, which go to stderr.",
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    show_default=True,
    help="The least severe lines to log.",
)
@click.option(
    "--max-request-bytes",
    type=click.IntRange(1024, (1 << 31) - 1),
    default=MAX_REQUEST_BYTES,
    show_default=True,
    help="The largest request, both as sent and decompressed.",
)
@click.option("--tls-cert", type=_FILE, help="Use TLS with clients, with this certificate chain.")
@click.option("--tls-key", type=_FILE, help="The key of --tls-cert.")
@click.option("--tls-client-ca", type=_FILE, help="Require client certificates from this CA (mTLS).")
@click.option("--upstream-tls", is_flag=True, help="Use TLS with the brokers. The next three imply it.")
@click.option("--upstream-ca", type=_FILE, help="The CA of the brokers' certificates.")
@click.option("--upstream-cert", type=_FILE, help="A client certificate for the brokers.")
@click.option("--upstream-key", type=_FILE, help="The key of --upstream-cert.")
@click.option("--dead-letter-user", metavar="NAME", help="The SASL user that writes dead-letter topics.")
@click.option("--dead-letter-password", metavar="TEXT", show_envvar=True, help="That user's password.")
@click.option(
    "--dead-letter-mechanism",
    type=click.Choice(["SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN"], case_sensitive=False),
    default="SCRAM-SHA-256",
    show_default=True,
    help="That user's SASL mechanism.",
)
@click.option(
    "--dead-letter-option",
    multiple=True,
    metavar="NAME=VALUE",
    help="Another of librdkafka's connection settings for writing them, such as sasl.mechanism=AWS_MSK_IAM.",
)
@click.option("--registry-user", metavar="NAME", help="The user name for the registry.")
@click.option("--registry-password", metavar="TEXT", show_envvar=True, help="That user's password.")
@click.option("--registry-token", metavar="TEXT", show_envvar=True, help="A bearer token for the registry.")
@click.option("--registry-ca", type=_FILE, help="The CA of the registry's certificate.")
@click.option("--registry-cert", type=_FILE, help="A client certificate for the registry.")
@click.option("--registry-key", type=_FILE, help="The key of --registry-cert.")
def gateway(**options: Any) -> None:
    """Run a Kafka proxy that rejects records which do not match their topic's schemas.

    Each option can also be an environment variable, such as SCHEMARY_GATEWAY_UPSTREAM.
    """
    settings = _settings(options)
    settings.own_kafka()  # A bad option stops the start, and not the first dead letter.
    with needs_extra("kafka"):
        from schemary.gateway.processes import run
    raise_open_files_limit()
    run(settings)


def _settings(options: dict[str, Any]) -> GatewaySettings:
    if not options["tls_cert"] and (options["tls_key"] or options["tls_client_ca"]):
        raise CannotStart("--tls-key and --tls-client-ca need --tls-cert.")
    upstream = tuple(Address.parse(address) for address in options["upstream"].split(","))
    listen = Address.parse(options["listen"])
    if listen in upstream:
        raise CannotStart("--listen and --upstream name the same address.")
    if host := options["advertised_host"]:
        _check_host(host)
    user, password, token = (options[f"registry_{name}"] for name in ("user", "password", "token"))
    return GatewaySettings(
        upstream=upstream,
        listen=listen,
        registry=RegistryAccess(options["registry"], user, password, token, _client_tls(options, "registry")),
        advertised_host=host,
        broker_ports=dict(map(_broker_port, options["broker_port"])),
        tls=options["tls_cert"] and ListenerTls(options["tls_cert"], options["tls_key"], options["tls_client_ca"]),
        upstream_tls=_client_tls(options, "upstream"),
        dead_letter_options=_dead_letter_options(options),
        topics_file=options["topics_file"],
        metrics=options["metrics_listen"] and Address.parse(options["metrics_listen"]),
        workers=options["workers"],
        max_request_bytes=options["max_request_bytes"],
        max_connections=options["max_connections"],
        log_format=options["log_format"],
        log_level=options["log_level"],
    )


def _check_host(host: str) -> None:
    try:
        Address.parse(str(Address(host, 1)))
    except CannotStart:
        raise CannotStart(f"--advertised-host takes a name or an IP address with no port, not {host!r}.") from None


def _client_tls(options: dict[str, Any], peer: str) -> Tls | None:
    files = [options[f"{peer}_{name}"] for name in ("ca", "cert", "key")]
    return Tls(*files) if any(files) or options.get(f"{peer}_tls") else None


def _dead_letter_options(options: dict[str, Any]) -> dict[str, str]:
    user, password, mechanism = (options[f"dead_letter_{name}"] for name in ("user", "password", "mechanism"))
    if bool(user) != bool(password):
        raise CannotStart("--dead-letter-user and --dead-letter-password need each other.")
    pairs = [text.partition("=") for text in options["dead_letter_option"]]
    if not all(equals for _, equals, _ in pairs):
        raise CannotStart("--dead-letter-option takes NAME=VALUE.")
    sasl = {"sasl.username": user, "sasl.password": password, "sasl.mechanism": mechanism} if user else {}
    return sasl | {name: value for name, _, value in pairs}


def _broker_port(text: str) -> tuple[int, int]:
    broker, _, port = text.partition("=")
    if not (broker.isdecimal() and port.isdecimal() and len(text) < 20 and 0 < int(port) < 65536):
        raise CannotStart(f"--broker-port takes a broker's ID and a port, such as 1001=9101, not {text!r}.")
    return int(broker), int(port)
