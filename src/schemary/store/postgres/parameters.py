"""libpq's connection parameters, from a URL, a service file and the environment, in that order.

asyncpg sends a parameter that it does not know to the server, and ignores such a variable. So each one that it lacks is
either carried out here or refused: none that asks for security is dropped.
"""

import configparser
import os
import socket
import ssl
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from schemary.store.errors import Unusable

URL_FORM = (
    "A PostgreSQL URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full, "
    "with any / ? # or @ in the password percent-encoded."
)

_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")

_ALREADY_MET: dict[str, tuple[str, ...]] = {
    "channel_binding": ("disable", "prefer"),
    "gssdelegation": ("0",),
    "gssencmode": ("disable", "prefer"),
    "hostaddr": (),
    # Only one of the hosts takes writes, so their order does not matter.
    "load_balance_hosts": ("disable", "random"),
    "max_protocol_version": ("3.0", "3.2", "latest"),
    "min_protocol_version": ("3.0",),
    "oauth_client_id": (),
    "oauth_client_secret": (),
    "oauth_issuer": (),
    "oauth_scope": (),
    "replication": ("0", "false", "no", "off"),
    "require_auth": (),
    "requirepeer": (),
    "scram_client_key": (),
    "scram_server_key": (),
    "sslcertmode": ("allow",),
    "sslcompression": ("0", "1"),
    "sslcrldir": (),
    "sslkeylogfile": (),
    "sslsni": ("1",),
    "target_session_attrs": ("any", "primary", "read-write", "prefer-standby"),
}
"""For each parameter that asyncpg lacks, the values that every connection meets anyway."""

_VERIFY = "To be sure of the server, give sslmode=verify-full in its place, with sslrootcert=system or the CA's file."
_INSTEAD = {
    "channel_binding": _VERIFY,
    "gssencmode": _VERIFY,
    "require_auth": _VERIFY,
    "hostaddr": "Give the address as the host.",
    "sslcrldir": "Put the lists in one file, and give it as sslcrl.",
    "sslkeylogfile": "Set SSLKEYLOGFILE.",
}

_TCP_OPTIONS = {
    "keepalives_idle": ("TCP_KEEPIDLE", "TCP_KEEPALIVE"),
    "keepalives_interval": ("TCP_KEEPINTVL",),
    "keepalives_count": ("TCP_KEEPCNT",),
    "tcp_user_timeout": ("TCP_USER_TIMEOUT",),
}
"""The second name is macOS's. As in libpq, an option that the system lacks has no effect."""

_VARIABLES = {"connect_timeout": "PGCONNECT_TIMEOUT", "application_name": "PGAPPNAME"} | {
    name: "PG" + name.replace("_", "").upper()
    for name in (*_ALREADY_MET, "options", "requiressl", "sslmode", "sslrootcert", "sslcert", "sslkey", "sslcrl")
}


class BadTlsFile(OSError):
    """Stops a start. A running node tries again, since the file may be in the middle of a renewal."""


class Parameters:
    def __init__(self, query: str) -> None:
        try:
            given = dict(parse_qsl(query, strict_parsing=True))
        except ValueError:
            raise Unusable(URL_FORM) from None
        from_environment = {name: os.environ[variable] for name, variable in _VARIABLES.items() if os.getenv(variable)}
        service = _service(given.pop("service", os.getenv("PGSERVICE", "")))
        self._values = _with_sslmode(from_environment) | _with_sslmode(service) | _with_sslmode(given)
        self._refuse_unmet()
        self._settle_tls()
        fallback_name = self._values.pop("fallback_application_name", "schemary")
        self._values.setdefault("application_name", fallback_name)
        self.connect_seconds = self._take_number("connect_timeout")
        """For each host. 0 if it was not given."""
        self._keepalives = self._take_number("keepalives", default=1)
        self._tcp_options = {name: self._take_number(name) for name in _TCP_OPTIONS}

    def query(self) -> str:
        """What is left for asyncpg and the server."""
        return urlencode(self._values)

    def tune(self, connected: socket.socket) -> None:
        if connected.family not in (socket.AF_INET, socket.AF_INET6):
            return
        connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, bool(self._keepalives))
        for name, value in self._tcp_options.items():
            options = [getattr(socket, option) for option in _TCP_OPTIONS[name] if hasattr(socket, option)]
            if value and options:
                try:
                    connected.setsockopt(socket.IPPROTO_TCP, options[0], value)
                except OSError:
                    raise Unusable(f"PostgreSQL's parameter {name} is larger than this system allows.") from None

    def check_files(self) -> None:
        """After a failure to connect: asyncpg's own errors do not say which file is at fault."""
        values, mode = self._values, self._values.get("sslmode", "prefer")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trusted = {}
        if mode.startswith("verify"):
            trusted["sslrootcert"] = os.path.expanduser("~/.postgresql/root.crt")
        if mode in ("require", "verify-ca", "verify-full"):
            trusted |= {name: values[name] for name in ("sslrootcert", "sslcrl") if name in values}
        for name, path in trusted.items():
            try:
                context.load_verify_locations(path)
            except OSError as error:
                kind = "root certificate" if name == "sslrootcert" else "revocation list"
                advice = ". Give the CA's file as sslrootcert, or sslrootcert=system" if name == "sslrootcert" else ""
                raise BadTlsFile(f"the {kind} file {path} {_fault(error)}{advice}") from None
        if mode != "disable" and "sslcert" in values:
            try:
                context.load_cert_chain(values["sslcert"], values.get("sslkey"), lambda: values.get("sslpassword", ""))
            except OSError as error:
                # Without sslkey, asyncpg also looks for the key in the home folder.
                if "sslkey" in values or not isinstance(error, ssl.SSLError):
                    raise BadTlsFile(f"the file of sslcert or sslkey {_fault(error)}") from None

    def _refuse_unmet(self) -> None:
        for name, met in _ALREADY_MET.items():
            value = self._values.pop(name, None)
            if value is not None and value not in met:
                support = f"only as {' or '.join(met)}" if met else "in no form"
                variable = f" ({_VARIABLES[name]})" if os.getenv(_VARIABLES[name]) == value else ""
                refusal = f"Schemary supports PostgreSQL's parameter {name}{variable} {support}."
                raise Unusable(f"{refusal} {_INSTEAD.get(name, 'Remove it.')}")

    def _settle_tls(self) -> None:
        if self._values.get("sslmode", "prefer") not in _SSL_MODES:
            raise Unusable(f"PostgreSQL's parameter sslmode must be one of {', '.join(_SSL_MODES)}.")
        if self._values.get("sslrootcert") == "system":
            # Anyone can get a certificate from a public CA, so only the host's name proves anything.
            if self._values.setdefault("sslmode", "verify-full") != "verify-full":
                raise Unusable("PostgreSQL's sslrootcert=system needs sslmode=verify-full.")
            paths = ssl.get_default_verify_paths()
            self._values["sslrootcert"] = paths.cafile or os.getenv(paths.openssl_cafile_env) or paths.openssl_cafile

    def _take_number(self, name: str, *, default: int = 0) -> int:
        try:
            return min(max(int(self._values.pop(name, default)), 0), 2**31 - 1)
        except ValueError:
            raise Unusable(f"PostgreSQL's parameter {name} must be a whole number.") from None


def _with_sslmode(given: Mapping[str, str]) -> dict[str, str]:
    """`ssl=true` and `requiressl=1` are older ways to write `sslmode=require`."""
    values = dict(given)
    for name, (off, on) in {"ssl": ("false", "true"), "requiressl": ("0", "1")}.items():
        value = values.pop(name, off)
        if value not in (off, on):
            raise Unusable(f"PostgreSQL's parameter {name} must be {off} or {on}.")
        if value == on:
            values.setdefault("sslmode", "require")
    return values


def _service(name: str) -> Mapping[str, str]:
    if not name:
        return {}
    path = Path(os.getenv("PGSERVICEFILE") or os.path.expanduser("~/.pg_service.conf"))
    services = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        services.read(path, encoding="utf-8-sig")
        return services[name]
    except (KeyError, configparser.Error, UnicodeError):
        raise Unusable(f"{path} is missing or malformed, or lacks the PostgreSQL service that was named.") from None


def _fault(error: OSError) -> str:
    return (
        "is not valid PEM, or not the right one"
        if isinstance(error, ssl.SSLError)
        else f"cannot be read ({error.strerror})"
    )
