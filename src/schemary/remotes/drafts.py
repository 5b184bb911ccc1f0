"""From the settings that a user sends to a connection with sealed secrets, and which stored secrets go with it."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from schemary.api.connections import ConnectionSettings, EndpointSettings
from schemary.client.errors import BadSettings
from schemary.model.connections import AUTHS, CREDENTIALS, HEADER, PARTS, SECRETS, Part, credentials_for, is_https
from schemary.registry.monitoring.connections import Connection, Endpoint
from schemary.remotes import clients
from schemary.runtime.vault import Vault

_REQUIRED = ("password", "token", "key")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]*+-----END CERTIFICATE-----")
_MAX_CHARACTERS = 300_000
_LONGEST_URL = 2000
_MAX_HEADERS = 2500


class Draft(NamedTuple):
    connection: Connection
    mixes_secrets: bool
    """Whether a part has one secret retyped and another still stored."""


def draft(name: str, settings: ConnectionSettings, saved: Connection | None, vault: Vault) -> Draft:
    if settings.own_registry and settings.registry:
        raise BadSettings("A connection has this registry or another, not both.")
    endpoints, mixes_secrets = {}, False
    for part in PARTS:
        if (given := settings.part(part)) is None:
            continue
        endpoint = _endpoint(part, given)
        secrets = _secrets(given)
        kept = _kept(part, endpoint, saved.part(part) if saved else None, secrets)
        sealed = {
            kind: vault.seal(text, clients.purpose(name, part, endpoint, kind))
            for kind, text in secrets.items()
            if text
        }
        endpoints[part] = replace(endpoint, secrets=kept | sealed)
        mixes_secrets |= bool(kept and sealed)
    connection = Connection(
        name, settings.environment, settings.own_registry, endpoints.get("registry"), endpoints.get("cluster")
    )
    return Draft(connection, mixes_secrets)


def certificates(text: str, what: str) -> str:
    """The certificates alone. They are shown and stored as they are, so a private key in the same file must not be."""
    found = "\n".join(_CERTIFICATE.findall(text))
    if len(text) > _MAX_CHARACTERS or (text and not found):
        raise BadSettings(f"The {what} has to be PEM text, from BEGIN CERTIFICATE to END CERTIFICATE, under 300 kB.")
    return found


def registry_url(text: str) -> str:
    try:
        parts = urlsplit(text)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise BadSettings("The registry's URL has to begin with http:// or https:// and name a host.")
    if len(text) > _LONGEST_URL:
        raise BadSettings(f"The registry's URL can have {_LONGEST_URL:,} characters at most.")
    if "@" in text or parts.query or parts.fragment:
        raise BadSettings("The URL is shown to all who view the connection, so it cannot hold credentials or a query.")
    return text


def _endpoint(part: Part, given: EndpointSettings) -> Endpoint:
    """Without its secrets. A setting that would have no effect is refused, since its sender expects one."""
    if given.auth not in AUTHS[part]:
        raise BadSettings(f"The {part}'s authentication is one of {', '.join(AUTHS[part])}.")
    used = credentials_for(given.auth)
    if unused := [name for name in CREDENTIALS if getattr(given, name) and name not in used]:
        raise BadSettings(f"The {part}'s authentication is {given.auth}, which takes no {unused[0]}.")
    if part == "registry":
        address = registry_url(_required(given.address, "The registry's URL"))
        tls = is_https(address)
        if given.tls and not tls:
            raise BadSettings("For TLS, the registry's URL has to begin with https://.")
    else:
        address = _required(",".join(given.address.replace(",", " ").split()), "A broker")
        tls = given.tls
        if given.headers:
            raise BadSettings("A cluster takes no headers.")
    if not tls and (given.ca or "cert" in used):
        raise BadSettings(
            f"A {'CA' if given.ca else 'client'} certificate needs TLS, which the {part} is not set to use."
        )
    cert = _required(given.cert, "The client certificate") if "cert" in used else ""
    return Endpoint(
        address,
        tls,
        verify=given.verify or not tls,
        ca=certificates(given.ca.strip(), "CA certificate"),
        auth=given.auth,
        user=_required(given.user, "The user name") if "user" in used else "",
        cert=certificates(cert, "client certificate"),
    )


def _required(text: str, what: str) -> str:
    if not text.strip():
        raise BadSettings(f"{what} is required.")
    return text.strip()


def _secrets(given: EndpointSettings) -> dict[str, str]:
    """Every secret that the endpoint has a place for, empty or not."""
    secrets = {kind: getattr(given, kind) for kind in credentials_for(given.auth) if kind in SECRETS}
    secrets |= {HEADER + name.strip(): value for name, value in given.headers.items()}
    if len(given.headers) > _MAX_HEADERS:
        raise BadSettings(f"A registry can have {_MAX_HEADERS:,} custom headers at most.")
    if sum(map(len, secrets.values())) > _MAX_CHARACTERS:
        raise BadSettings("The secrets are longer than 300 kB together.")
    return {kind: text if kind in ("password", "passphrase") else text.strip() for kind, text in secrets.items()}


def _kept(part: Part, endpoint: Endpoint, before: Endpoint | None, given: Mapping[str, str]) -> dict[str, str]:
    """The stored secrets that stand in for empty ones: none, if they would go somewhere else or go unchecked."""
    stored = before.secrets if before else {}
    may_keep = (
        before is not None
        and clients.destination(part, before) == clients.destination(part, endpoint)
        and endpoint.verify >= before.verify
    )
    kept = {}
    for kind in (kind for kind, text in given.items() if not text):
        if may_keep and kind in stored:
            kept[kind] = stored[kind]
        elif kind in _REQUIRED and kind in stored:
            raise BadSettings(f"Type the {part}'s {kind} again. Changing the address or skipping TLS checks clears it.")
        elif kind in _REQUIRED or (kind.startswith(HEADER) and kind not in stored):
            raise BadSettings(f"The {part}'s {kind} needs a value.")
    return kept
