"""From the connection form to a connection, and the rules for which stored secrets go with it."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from schemary.console.forms.fields import Fields
from schemary.registry.monitoring.connections import Connection, Endpoint, Part
from schemary.remotes import clients
from schemary.runtime.vault import Vault
from schemary.web.errors import BadRequest

AUTHS: dict[Part, dict[str, str]] = {
    "registry": {"none": "None", "basic": "Basic", "bearer": "Bearer token", "certificate": "Client certificate"},
    "cluster": {
        "none": "None",
        "PLAIN": "SASL/PLAIN",
        "SCRAM-SHA-256": "SASL/SCRAM-SHA-256",
        "SCRAM-SHA-512": "SASL/SCRAM-SHA-512",
        "certificate": "Client certificate",
    },
}
_SECRETS = {"none": (), "bearer": ("token",), "certificate": ("key", "passphrase")}
"""The kinds that each way of signing in has. The rest have a password."""
_REQUIRED = ("password", "token", "key")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]*+-----END CERTIFICATE-----")
_MAX_CHARACTERS = 300_000
_LONGEST_URL = 2000


class Draft(NamedTuple):
    connection: Connection
    mixed: frozenset[Part]
    """The parts that have one secret retyped and another still stored."""


def draft(form: Fields, name: str, saved: Connection | None, vault: Vault, *, only: Part | None = None) -> Draft:
    """With `only`, the other part may be unfinished, and is left out."""
    kind, ends, mixed = form.text("registry_kind"), {}, set()
    wanted: dict[Part, bool] = {"registry": kind == "remote", "cluster": form.flag("cluster")}
    for part in (part for part, on in wanted.items() if on and only in (None, part)):
        end, before = _endpoint(form, part), saved.part(part) if saved else None
        typed = _typed(form, part, end)
        kept = _kept(part, end, before, typed)
        sealed = {
            kind: vault.seal(text, clients.purpose(name, part, end, kind)) for kind, text in typed.items() if text
        }
        ends[part] = replace(end, secrets=kept | sealed)
        if kept and sealed:
            mixed.add(part)
    connection = Connection(name, form.text("environment"), kind == "own", ends.get("registry"), ends.get("cluster"))
    return Draft(connection, frozenset(mixed))


def certificates(text: str, what: str) -> str:
    """The certificates alone. They are shown and stored as they are, so a private key in the same file must not be."""
    found = "\n".join(_CERTIFICATE.findall(text))
    if len(text) > _MAX_CHARACTERS or (text and not found):
        raise BadRequest(f"The {what} has to be PEM text, from BEGIN CERTIFICATE to END CERTIFICATE, under 300 kB.")
    return found


def _endpoint(form: Fields, part: Part) -> Endpoint:
    auth = form.text(f"{part}_auth", "none")
    if auth not in AUTHS[part]:
        raise BadRequest(f"The {part}'s authentication is one of {', '.join(AUTHS[part])}.")
    if part == "registry":
        address = registry_url(form.required("registry_address", "The registry's URL"))
        tls = address.lower().startswith("https:")
    else:
        address = ",".join(form.required("cluster_address", "A broker").replace(",", " ").split())
        tls = form.flag("cluster_tls")
    if auth == "certificate" and not tls:
        raise BadRequest(f"A client certificate needs TLS, which the {part} is not set to use.")
    cert = form.required(f"{part}_cert", "The client certificate") if auth == "certificate" else ""
    return Endpoint(
        address,
        tls,
        verify=not (tls and form.flag(f"{part}_insecure")),
        ca=certificates(form.text(f"{part}_ca"), "CA certificate") if tls else "",
        auth=auth,
        user="" if auth in _SECRETS else form.required(f"{part}_user", "The user name"),
        cert=certificates(cert, "client certificate"),
    )


def registry_url(text: str) -> str:
    try:
        parts = urlsplit(text)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise BadRequest("The registry's URL has to begin with http:// or https:// and name a host.")
    if len(text) > _LONGEST_URL:
        raise BadRequest(f"The registry's URL can have {_LONGEST_URL:,} characters at most.")
    if "@" in text or parts.query or parts.fragment:
        raise BadRequest("The URL is shown to all who view the connection, so it cannot hold credentials or a query.")
    return text


def _typed(form: Fields, part: Part, end: Endpoint) -> dict[str, str]:
    """Every secret that the endpoint has a place for, blank or not."""
    typed = {kind: form.exact(f"{part}_{kind}") for kind in _SECRETS.get(end.auth, ("password",))}
    for name, value in form.rows("header_name", "header_value") if part == "registry" else ():
        typed[clients.HEADER + name.strip()] = value
    if sum(map(len, typed.values())) > _MAX_CHARACTERS:
        raise BadRequest("The secrets are longer than 300 kB together.")
    return {kind: text if kind in ("password", "passphrase") else text.strip() for kind, text in typed.items()}


def _kept(part: Part, end: Endpoint, before: Endpoint | None, typed: Mapping[str, str]) -> dict[str, str]:
    """The stored secrets that stand in for blank ones: none, if they would go somewhere else or go unchecked."""
    stored = before.secrets if before else {}
    same = (
        before and clients.destination(part, before) == clients.destination(part, end) and end.verify >= before.verify
    )
    kept = {kind: stored[kind] for kind, text in typed.items() if not text and same and kind in stored}
    for kind in (kind for kind, text in typed.items() if not text and kind not in kept):
        if kind in _REQUIRED and kind in stored:
            raise BadRequest(f"Type the {part}'s {kind} again. Changing the address or skipping TLS checks clears it.")
        if kind in _REQUIRED or (kind.startswith(clients.HEADER) and kind not in stored):
            raise BadRequest(f"The {part}'s {kind} needs a value.")
    return kept
