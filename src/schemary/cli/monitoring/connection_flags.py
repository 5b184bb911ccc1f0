"""The flags that describe a connection. Secrets come from files, since other users can read a command line."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import click
from msgspec.structs import replace

from schemary.api.connections import ConnectionBody, ConnectionSettings, EndpointBody, EndpointSettings
from schemary.cli.options import F, stacked
from schemary.model.connections import AUTHS, HEADER, PARTS, Part, credentials_for, is_https

_ADDRESSES = {"registry": ("URL", "Another registry."), "cluster": ("HOST:PORT,...", "A Kafka cluster's brokers.")}
_FILES = {
    "ca": "CA certificate",
    "cert": "client certificate",
    "key": "private key",
    "passphrase": "key's passphrase",
    "password": "password",
    "token": "bearer token",
}


class _FileText(click.ParamType[str]):
    """A file's text without the line breaks and blank lines at its end. Spaces may be part of a password."""

    name = "file"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        file = click.File(encoding="utf-8-sig").convert(value, param, ctx)
        text = re.sub(r"\n\s*\Z", "", file.read())
        if not text:
            self.fail(f"{value} is empty", param, ctx)
        return text


def _headers(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str] | None:
    headers = {}
    for pair in pairs:
        name, equals, file = pair.partition("=")
        if not equals:
            raise click.BadParameter("expected NAME=FILE")
        headers[name] = _FileText().convert(file, param, ctx)
    return headers or None


def _endpoint_options(part: Part) -> list[Callable[[Any], Any]]:
    metavar, about = _ADDRESSES[part]
    files = {name: what for name, what in _FILES.items() if name != "token" or part == "registry"}
    return [
        click.option(f"--{part}", f"{part}_address", metavar=metavar, help=about),
        click.option(f"--{part}-auth", type=click.Choice(list(AUTHS[part])), help=f"The {part}'s authentication."),
        click.option(f"--{part}-user", metavar="NAME", help=f"The user name for the {part}."),
        *(
            click.option(f"--{part}-{name}-file", f"{part}_{name}", type=_FileText(), help=f"Holds the {what}.")
            for name, what in files.items()
        ),
        click.option(f"--{part}-verify/--no-{part}-verify", default=None, help="Whether to check its certificate."),
    ]


def settings_options(command: F) -> F:
    options: Callable[[F], F] = stacked(
        click.option("--environment", metavar="NAME", help="The environment; production at first."),
        click.option("--this-registry", is_flag=True, help="Use this registry, in place of another."),
        *_endpoint_options("registry"),
        click.option(
            "--registry-header",
            "registry_headers",
            multiple=True,
            callback=_headers,
            metavar="NAME=FILE",
            help="A custom header, and the file that holds its value.",
        ),
        click.option("--remove-header", multiple=True, metavar="NAME", help="Stop sending this custom header."),
        *_endpoint_options("cluster"),
        click.option("--cluster-tls/--no-cluster-tls", default=None, help="Whether to reach the brokers by TLS."),
        click.option("--remove", type=click.Choice(PARTS), help="Leave the connection without this part."),
    )
    return options(command)


def any_given(flags: Mapping[str, Any]) -> bool:
    return flags["this_registry"] or any(flags[name] not in (None, ()) for name in flags if name != "this_registry")


def settings_from(flags: Mapping[str, Any], saved: ConnectionBody | None) -> ConnectionSettings:
    """The saved settings, if there are any, with the flags laid over them."""
    settings = ConnectionSettings()
    if saved:
        settings = ConnectionSettings(
            saved.environment, saved.own_registry, _kept(saved.registry), _kept(saved.cluster)
        )
    settings.environment = flags["environment"] or settings.environment
    if flags["this_registry"] or flags["registry_address"] or flags["remove"] == "registry":
        settings.own_registry = flags["this_registry"]
    if flags["this_registry"] or flags["remove"] == "registry":
        settings.registry = None
    if flags["remove"] == "cluster":
        settings.cluster = None
    settings.registry = _changed("registry", settings.registry, flags)
    settings.cluster = _changed("cluster", settings.cluster, flags)
    for name in flags["remove_header"]:
        if settings.registry is None or settings.registry.headers.pop(name, None) is None:
            raise click.UsageError(f"The connection has no header {name!r}.")
    return settings


def _kept(saved: EndpointBody | None) -> EndpointSettings | None:
    """With every secret empty, which keeps it."""
    if saved is None:
        return None
    headers = {kind.removeprefix(HEADER): "" for kind in saved.secrets if kind.startswith(HEADER)}
    return EndpointSettings(
        saved.address, saved.tls, saved.verify, saved.ca, saved.auth, saved.user, saved.cert, headers=headers
    )


def _changed(part: Part, endpoint: EndpointSettings | None, flags: Mapping[str, Any]) -> EndpointSettings | None:
    prefix = f"{part}_"
    given = {name.removeprefix(prefix): v for name, v in flags.items() if name.startswith(prefix) and v is not None}
    if not given:
        return endpoint
    if endpoint is None and "address" not in given:
        raise click.UsageError(f"The connection has no {part} to change. Give its address with --{part}.")
    endpoint = endpoint or EndpointSettings("")
    given["headers"] = endpoint.headers | given.get("headers", {})
    if part == "registry":
        given["tls"] = False  # Its URL decides.
    changed = replace(endpoint, **given)
    # What was saved and no longer applies is dropped. The registry refuses what was given and does not apply.
    used = (*credentials_for(changed.auth), *(("ca",) if changed.tls or is_https(changed.address) else ()))
    return replace(changed, **{name: "" for name in ("user", "cert", "ca") if name not in used and name not in given})
