"""What the commands for security, the audit log and settings share."""

from collections.abc import Callable
from functools import partial

from schemary.cli.connection import connection, connection_options, given, reason_option, shared_option
from schemary.cli.options import F, stacked
from schemary.client.security import SecurityClient

ROLE = "RedpandaRole"
_RPK_ADMIN_PORT = ":9644"
_RPK_DEFAULTS = {f"{host}{_RPK_ADMIN_PORT}" for host in ("localhost", "127.0.0.1")}


def admin_options(*, changes: bool = False, password_flag: bool = True) -> Callable[[F], F]:
    """The shared options of a command that rpk sends to its admin API."""
    text = "The registry's addresses. rpk's admin port, 9644, stands for the registry's."
    return stacked(
        *([reason_option] if changes else []),
        shared_option("--api-urls", multiple=True, metavar="URL,...", help=text),
        partial(connection_options, password_flag=password_flag),
    )


def client() -> SecurityClient:
    urls = [url.strip() for listed in given("api_urls") or () for url in listed.split(",")]
    hosts = [url.replace(_RPK_ADMIN_PORT, ":8081") for url in urls if url.rpartition("/")[2] not in _RPK_DEFAULTS]
    return SecurityClient(connection({"registry.hosts": hosts} if hosts else None).registry())


def as_principal(text: str) -> str:
    return text if ":" in text else f"User:{text}"


def shown_time(milliseconds: int | None) -> str:
    from datetime import UTC, datetime

    return f"{datetime.fromtimestamp(milliseconds / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}" if milliseconds else ""
