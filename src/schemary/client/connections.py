"""Connections and environments, in Schemary's own API. Other registries answer `NotFound`."""

from msgspec.structs import asdict

from schemary.api.connections import (
    ConnectionBody,
    ConnectionList,
    ConnectionSettings,
    ConnectionTest,
    ConnectionTestResult,
    EnvironmentBody,
    EnvironmentList,
    EnvironmentSettings,
    NewConnection,
    TlsTest,
)
from schemary.client.base import ApiClient, path
from schemary.model.connections import Part

_ROOT = "/api/v1"


class ConnectionsClient:
    def __init__(self, api: ApiClient) -> None:
        self._call, self._send = api.call, api.send

    def connections(self) -> ConnectionList:
        return self._call("GET", f"{_ROOT}/connections", ConnectionList)

    def connection(self, name: str) -> ConnectionBody:
        return self._call("GET", _ROOT + path("connections", name), ConnectionBody)

    def create(self, name: str, settings: ConnectionSettings) -> ConnectionBody:
        body = NewConnection(name=name, **asdict(settings))
        return self._call("POST", f"{_ROOT}/connections", ConnectionBody, body=body)

    def update(self, name: str, settings: ConnectionSettings) -> ConnectionBody:
        """Replaces every setting, except the secrets that are left empty."""
        return self._call("PUT", _ROOT + path("connections", name), ConnectionBody, body=settings)

    def delete(self, name: str) -> None:
        self._send("DELETE", _ROOT + path("connections", name))

    def test_saved(self, name: str, part: Part) -> ConnectionTestResult:
        return self._call("POST", _ROOT + path("connections", name, "test"), ConnectionTestResult, query={"part": part})

    def test_unsaved(self, test: ConnectionTest) -> ConnectionTestResult:
        return self._call("POST", f"{_ROOT}/connection-tests", ConnectionTestResult, body=test)

    def test_tls(self, test: TlsTest) -> ConnectionTestResult:
        return self._call("POST", f"{_ROOT}/connection-tests/tls", ConnectionTestResult, body=test)

    def environments(self) -> EnvironmentList:
        return self._call("GET", f"{_ROOT}/environments", EnvironmentList)

    def set_environment(self, name: str, *, insecure_tls: bool) -> EnvironmentBody:
        body = EnvironmentSettings(insecure_tls)
        return self._call("PUT", _ROOT + path("environments", name), EnvironmentBody, body=body)

    def delete_environment(self, name: str) -> None:
        self._send("DELETE", _ROOT + path("environments", name))
