"""The bodies of the calls for connections and environments. Secrets are only ever sent to the registry."""

from typing import Literal

from msgspec import Struct

from schemary.api.security import Strict
from schemary.model.connections import PRODUCTION, Grant, Part


class EndpointSettings(Strict, omit_defaults=True):
    """How to reach a registry or a cluster. An empty secret keeps the stored one, if it goes to the same address."""

    address: str
    """A URL, or brokers separated by commas."""
    tls: bool = False
    """For a cluster. A registry's URL decides for itself."""
    verify: bool = True
    ca: str = ""
    auth: str = "none"
    user: str = ""
    cert: str = ""
    password: str = ""
    token: str = ""
    key: str = ""
    passphrase: str = ""
    headers: dict[str, str] = {}
    """For a registry. The values are secrets, and a header that is left out is removed."""


class ConnectionSettings(Strict):
    environment: str = PRODUCTION
    own_registry: bool = False
    """Whether its registry is this one, in place of `registry`."""
    registry: EndpointSettings | None = None
    cluster: EndpointSettings | None = None

    def part(self, part: Part) -> EndpointSettings | None:
        return self.registry if part == "registry" else self.cluster


class NewConnection(ConnectionSettings, kw_only=True):
    name: str


class EndpointBody(Struct):
    address: str
    tls: bool = False
    verify: bool = True
    has_ca: bool = False
    auth: str = "none"
    user: str = ""
    secrets: list[str] = []
    """The kinds that are stored: password, token, key, passphrase, or `header NAME`."""
    ca: str = ""
    """This and `cert` are only for those who manage the connection."""
    cert: str = ""


class ConnectionBody(Struct):
    name: str
    environment: str
    own_registry: bool
    registry: EndpointBody | None
    cluster: EndpointBody | None
    grants: list[Grant]
    """The caller's."""

    @property
    def has_registry(self) -> bool:
        return self.own_registry or self.registry is not None

    def part(self, part: Part) -> EndpointBody | None:
        return self.registry if part == "registry" else self.cluster


class ConnectionList(Struct):
    connections: list[ConnectionBody]
    may_create: bool
    """Whether there is any name under which the caller may create one."""


class ConnectionTest(Strict):
    """One part of settings that are not saved."""

    name: str
    settings: ConnectionSettings
    part: Part = "registry"
    stored_secrets: bool = False
    """Whether the saved connection of this name fills in empty secrets, as it would in an update."""


class TlsTest(Strict):
    name: str
    """The connection that it is for, which need not exist yet."""
    url: str
    ca: str = ""


class ConnectionTestResult(Struct):
    outcome: Literal["passed", "failed", "no_answer", "not_run"]
    title: str
    detail: str


class EnvironmentSettings(Strict):
    insecure_tls: bool = False


class EnvironmentBody(Struct):
    name: str
    insecure_tls: bool


class EnvironmentList(Struct):
    environments: list[EnvironmentBody]
    may_change: bool
