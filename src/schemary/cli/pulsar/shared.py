"""What the `schemary pulsar` commands share: pulsarctl's connection flags, and names as Pulsar writes them."""

import re
from collections.abc import Callable
from pathlib import Path

import click

from schemary.api.pulsar import checked_namespace, parse_topic
from schemary.cli.connection import connection, connection_options, given, reason_option, shared_option
from schemary.cli.options import F, stacked
from schemary.cli.profile.keys import BadOption, Value, parse_value
from schemary.client.pulsar import PulsarClient

_TOKEN_PLUGINS = ("org.apache.pulsar.client.impl.auth.AuthenticationToken", "token")
_PARAMS = re.compile(r"(token|file):(.+)", re.DOTALL)

topic_argument = click.argument("topic", callback=lambda _ctx, _param, text: parse_topic(text))
namespace_argument = click.argument(
    "namespace", metavar="TENANT/NAMESPACE", callback=lambda _ctx, _param, text: checked_namespace(*text.split("/"))
)


def pulsar_options(*, changes: bool = False) -> Callable[[F], F]:
    """Each stands for a key of the profile, and wins over it."""
    return stacked(
        shared_option("--admin-url", "--admin-service-url", "-s", metavar="URL", help="The registry's address."),
        shared_option("--auth-plugin", metavar="CLASS", help="Only Pulsar's AuthenticationToken."),
        shared_option("--auth-params", metavar="PARAMS", help="token:TOKEN, or file:PATH to read it from a file."),
        shared_option("--token", metavar="TOKEN", help="A bearer token."),
        shared_option("--token-file", metavar="FILE", help="A file that holds a bearer token."),
        shared_option("--tls-trust-cert-path", metavar="FILE", help="CA certificates to trust."),
        shared_option("--tls-allow-insecure", is_flag=True, help="Skip verification of the server's TLS certificate."),
        connection_options,
        *([reason_option] if changes else []),
    )


def client() -> PulsarClient:
    values: dict[str, Value] = {}
    if (url := given("admin_url")) is not None:
        if not (hosts := parse_value("registry.hosts", url)):
            raise BadOption("--admin-url is empty.")
        values["registry.hosts"] = hosts
    if (token := _token()) is not None:
        values |= {"user": "", "pass": f"token:{token}", "sasl.mechanism": "OAUTHBEARER"}
    if authorities := given("tls_trust_cert_path"):
        values["registry.tls.ca"] = authorities
    if given("tls_allow_insecure"):
        values["registry.tls.insecure_skip_verify"] = True
    return PulsarClient(connection(values).registry())


def _token() -> str | None:
    token, file = given("token"), given("token_file")
    if given("auth_plugin") not in (None, *_TOKEN_PLUGINS):
        raise BadOption(f"The only --auth-plugin is {_TOKEN_PLUGINS[0]}. For a password, use -X user= -X pass=.")
    if (params := given("auth_params")) is not None:
        if not (found := _PARAMS.fullmatch(params)):
            raise BadOption("--auth-params has to be token:TOKEN or file:PATH.")
        token, file = (found[2], None) if found[1] == "token" else (None, found[2].removeprefix("//"))
    if file is not None:
        from schemary.offline.files import Tree

        token = Tree().text(Path(file))
    if token is not None and not token.strip():
        raise BadOption("The token is empty.")
    return None if token is None else str(token.strip())
