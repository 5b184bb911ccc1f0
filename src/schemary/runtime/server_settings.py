"""The server's settings. Each is a flag, a `SCHEMARY_*` variable and a key in the TOML file, in that precedence."""

import os
import tomllib
from collections.abc import Mapping
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from schemary.errors import SchemaryError
from schemary.runtime.loopback import is_loopback


class BadSetting(SchemaryError):
    pass


def _about(text: str, **limits: Any) -> Meta:
    return Meta(description=text, **limits)


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: Annotated[str, _about("The address to listen on.")] = "127.0.0.1"
    port: Annotated[int, _about("The port to listen on.", ge=1, le=65535)] = 8081
    store: Annotated[
        str,
        _about(
            "Where the data is: sqlite:///PATH, postgresql://... or kafka://HOST:PORT/TOPIC. "
            "By default, schemary/registry.db in the user's data folder."
        ),
    ] = ""
    workers: Annotated[int, _about("Server processes. Each holds the whole registry in memory.", ge=1)] = 1
    demo: Annotated[bool, _about("Start with sample data, in a temporary store. Ignores --store.")] = False
    auth: Annotated[
        tuple[Literal["basic", "oidc"], ...],
        _about("Turn on authentication and ACLs: basic (users and API tokens), oidc, or basic,oidc."),
    ] = ()
    reset_admin_password: Annotated[
        bool, _about("At start, reset admin to a superuser with the password in SCHEMARY_ADMIN_PASSWORD.")
    ] = False
    oidc_issuer: Annotated[str, _about("The issuer's URL, exactly as its tokens give it.")] = ""
    oidc_audience: Annotated[str, _about("The audience that a token has to name.")] = ""
    oidc_principal_claim: Annotated[str, _about("The claim that names the user.")] = "sub"
    oidc_roles_claim: Annotated[str, _about("The claim that lists roles. Use dots for a nested one.")] = "groups"
    oidc_superuser_role: Annotated[str, _about("The role in that claim that makes a superuser.")] = ""
    oidc_client_id: Annotated[str, _about("The console's client ID at the issuer. Turns on single sign-on there.")] = ""
    oidc_client_secret: Annotated[
        str, _about("That client's secret, if it has one. Give it as a variable or in the file.")
    ] = ""
    oidc_scopes: Annotated[str, _about("The scopes that the console asks the issuer for.")] = "openid profile email"
    session_hours: Annotated[float, _about("How long a console session lasts.", gt=0, le=8760)] = 12
    tls_cert: Annotated[str, _about("A PEM file of the server's certificate chain. Turns on TLS.")] = ""
    tls_key: Annotated[str, _about("A PEM file of its private key.")] = ""
    tls_client_ca: Annotated[str, _about("A PEM file of the CAs that must have signed each client's certificate.")] = ""
    secret_key_file: Annotated[
        str,
        _about(
            "A file with the key that encrypts stored secrets, the same on every node. "
            "With SQLite, by default one is made beside the store."
        ),
    ] = ""
    secret_key_lost: Annotated[
        bool, _about("Start although that key is lost. Metadata and rules that it encrypted get empty values.")
    ] = False
    standby_of: Annotated[
        str, _about("Keep a read-only copy of the Schemary at this URL, or at several with commas between.")
    ] = ""
    standby_token: Annotated[str, _about("An API token of that primary. Give it as a variable or in the file.")] = ""
    standby_tls_ca: Annotated[str, _about("A PEM file of the CAs that may have signed the primary's certificate.")] = ""
    standby_tls_cert: Annotated[str, _about("A PEM file of a client certificate to show the primary.")] = ""
    standby_tls_key: Annotated[str, _about("A PEM file of that certificate's private key.")] = ""
    allow_anonymous: Annotated[bool, _about("Allow a non-loopback --host without authentication.")] = False
    allowed_hosts: Annotated[
        tuple[str, ...],
        _about("Host headers to accept, besides localhost and IP addresses. Default: any, unless on loopback."),
    ] = ()
    public_url: Annotated[str, _about("The URL at which browsers reach the registry, if there is a proxy.")] = ""
    trusted_proxies: Annotated[
        tuple[str, ...],
        _about("The addresses or CIDR ranges of reverse proxies whose X-Forwarded-For header gives the client."),
    ] = ()
    max_body_megabytes: Annotated[int, _about("The largest request body.", ge=1)] = 16
    body_seconds: Annotated[float, _about("The timeout for receiving a request's body.", gt=0)] = 30
    analysis_seconds: Annotated[float, _about("The CPU time to parse or compare schemas.", gt=0, le=3600)] = 10
    audit_days: Annotated[float, _about("The retention of the audit log.", gt=0)] = 365
    alert_seconds: Annotated[float, _about("How often registries that have alert rules are measured.", ge=0.1)] = 30
    maintenance_seconds: Annotated[
        float, _about("How often old audit log entries and permanently deleted schemas are purged.", gt=0)
    ] = 60
    log_format: Annotated[Literal["plain", "json"], _about("The format of log lines, which go to stderr.")] = "plain"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _about("The lowest level to log.")] = "info"
    log_requests: Annotated[bool, _about("Log each request, without its query or body.")] = False

    def __post_init__(self) -> None:
        if "oidc" in self.auth and not (is_safe_url(self.oidc_issuer) and self.oidc_audience):
            raise BadSetting("--auth oidc needs --oidc-issuer, as an https URL, and --oidc-audience")
        if self.oidc_issuer and "oidc" not in self.auth:
            raise BadSetting("--oidc-issuer does nothing without --auth oidc")
        if self.public_url and not _is_web_url(self.public_url):
            raise BadSetting(
                f"--public-url has to be a whole URL, such as https://schemas.example, not {self.public_url}"
            )
        if bool(self.tls_cert) != bool(self.tls_key) or (self.tls_client_ca and not self.tls_cert):
            raise BadSetting("TLS needs both --tls-cert and --tls-key")
        if self.standby_of and self.demo:
            raise BadSetting("--demo has data of its own, so it cannot go with --standby-of")
        for proxy in self.trusted_proxies:
            try:
                ip_network(proxy)
            except ValueError as error:
                raise BadSetting(f"--trusted-proxies takes IP addresses and CIDR ranges: {error}") from None

    @property
    def store_url(self) -> str:
        folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        return self.store or f"sqlite:///{folder / 'schemary' / 'registry.db'}"


def is_safe_url(url: str) -> bool:
    """Whether nobody on the network can alter what it answers."""
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))


def _is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def load(file: Path | None, given: Mapping[str, Any]) -> Settings:
    """`given` holds what flags and variables set."""
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise BadSetting(f"{file} cannot be read as TOML: {error}") from None
    values = {key.replace("-", "_"): value for key, value in values.items()} | dict(given)
    for field in msgspec.structs.fields(Settings):
        if field.default == () and isinstance(text := values.get(field.name), str):
            values[field.name] = [part.strip() for part in text.split(",") if part.strip()]
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise BadSetting(f"A setting is not valid: {error}".replace("`$.", "`")) from None
