"""Schemary's API for the severity of each kind of finding. The empty scope is the default context."""

from collections.abc import Mapping

from schemary.api.severities import ScopeSeverities
from schemary.client.base import ApiClient, path
from schemary.formats.severities import Severity
from schemary.model import names

_BASE = "/api/v1/severities"


def list_severities(client: ApiClient) -> dict[str, dict[str, Severity]]:
    return client.call("GET", _BASE, dict[str, dict[str, Severity]])


def get_severities(client: ApiClient, scope: str) -> ScopeSeverities:
    return client.call("GET", _route(scope), ScopeSeverities)


def set_severities(client: ApiClient, scope: str, changes: Mapping[str, str | None]) -> ScopeSeverities:
    """None resets a kind."""
    return client.call("PUT", _route(scope), ScopeSeverities, body=changes)


def reset_severities(client: ApiClient, scope: str) -> ScopeSeverities:
    return client.call("DELETE", _route(scope), ScopeSeverities)


def _route(scope: str) -> str:
    return _BASE + path(scope or names.absolute(names.DEFAULT_CONTEXT))
