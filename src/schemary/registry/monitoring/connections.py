"""Connections to Kafka clusters and other registries, and the environments that they are in."""

import re
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from schemary.model.connections import LOCAL, PARTS, PRODUCTION, Grant, Part
from schemary.model.errors import Invalid
from schemary.registry.engine.caller import Action
from schemary.registry.engine.rows import Row
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, NotFound
from schemary.registry.security import access
from schemary.registry.security.acls import BY_PRINCIPAL
from schemary.registry.security.roles import principals_of

MAX_CONNECTIONS = 200

ACTIONS: dict[Grant, Action] = {"view": "describe", "manage": "alter", "read": "read", "produce": "write"}

_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,62}", re.ASCII)


class Endpoint(Struct, frozen=True, omit_defaults=True):
    """How to reach a registry or a cluster."""

    address: str
    """A URL, or brokers separated by commas."""
    tls: bool = False
    verify: bool = True
    ca: str = ""
    auth: str = "none"
    """For a registry basic, bearer or certificate. For a cluster a SASL mechanism, or certificate."""
    user: str = ""
    cert: str = ""
    secrets: dict[str, str] = {}
    """Sealed values by kind: password, token, key, passphrase, or `header NAME`."""


class Connection(Row, frozen=True):
    table = "connection"

    name: str
    environment: str = PRODUCTION
    own_registry: bool = False
    """Whether its registry is this one, in which case `registry` is None."""
    registry: Endpoint | None = None
    cluster: Endpoint | None = None

    @property
    def key(self) -> str:
        return self.name

    @property
    def has_registry(self) -> bool:
        return self.own_registry or self.registry is not None

    def part(self, part: Part) -> Endpoint | None:
        return self.registry if part == "registry" else self.cluster


class Environment(Row, frozen=True):
    table = "environment"

    name: str
    insecure_tls: bool = False

    @property
    def key(self) -> str:
        return self.name


class Granted(NamedTuple):
    connection: Connection
    grants: frozenset[Grant]


def every(state: State) -> dict[str, Connection]:
    """By name, with the local one first."""
    return {LOCAL: Connection(LOCAL, own_registry=True)} | dict(sorted(state.rows(Connection).items()))


def environments(state: State) -> dict[str, Environment]:
    return {PRODUCTION: Environment(PRODUCTION)} | dict(sorted(state.rows(Environment).items()))


def may(tx: Transaction, grant: Grant, name: str) -> bool:
    # The ACLs on subjects already decide what anyone sees of this registry.
    return (grant, name) == ("view", LOCAL) or access.has_grant(tx.state, tx.caller, ACTIONS[grant], "CONNECTION", name)


def grants_on(tx: Transaction, name: str) -> list[Grant]:
    return [grant for grant in ACTIONS if may(tx, grant, name)]


def may_add(tx: Transaction) -> bool:
    """Whether there is any name under which the caller might manage a connection."""
    principals = principals_of(tx.state, f"User:{tx.caller.principal}", tx.caller.groups)
    acls = (acl for principal in principals for acl in tx.state.find(BY_PRINCIPAL, principal))
    return tx.caller.unrestricted or any(
        acl.resource_type == "CONNECTION" and acl.permission == "ALLOW" and acl.concerns("alter") for acl in acls
    )


def require(tx: Transaction, grant: Grant, name: str) -> None:
    if not may(tx, grant, name):
        access.require_grant(tx.state, tx.caller, ACTIONS[grant], "CONNECTION", name)


def named(tx: Transaction, name: str, grant: Grant = "view") -> Connection:
    require(tx, "view", name)
    require(tx, grant, name)
    if connection := every(tx.state).get(name):
        return connection
    raise NotFound(f"There is no connection '{name}'")


def visible(tx: Transaction) -> dict[str, Granted]:
    return {
        name: Granted(connection, frozenset(grants_on(tx, name)))
        for name, connection in every(tx.state).items()
        if may(tx, "view", name)
    }


def check(tx: Transaction, connection: Connection) -> None:
    """What has to hold before a connection is saved, or tried."""
    require(tx, "manage", _checked_name("A connection", connection.name))
    if (environment := environments(tx.state).get(connection.environment)) is None:
        raise Invalid(f"There is no environment '{connection.environment}'")
    if not (connection.has_registry or connection.cluster):
        raise Invalid("A connection needs a registry, a Kafka cluster, or both")
    if connection.name == LOCAL and not connection.own_registry:
        raise Invalid(f"The connection '{LOCAL}' always has this registry")
    if not environment.insecure_tls and _with_checks(connection) != connection:
        raise Invalid(f"TLS checks cannot be skipped in '{environment.name}'. Upload the CA certificate instead.")


def save(tx: Transaction, connection: Connection, *, replacing: Connection | None) -> None:
    """`replacing` is the row whose secrets were carried over, or None for a new connection."""
    check(tx, connection)
    if every(tx.state).get(name := connection.name) != replacing:
        raise Conflict(
            f"The connection '{name}' " + ("has just been changed. Reload it." if replacing else "already exists")
        )
    if not replacing and len(tx.state.rows(Connection)) >= MAX_CONNECTIONS:
        raise Conflict(f"There are {MAX_CONNECTIONS} connections, which is the limit")
    tx.put(connection)
    action = "connection.update" if replacing else "connection.create"
    tx.audit(action, target=name, before=replacing and _summary(replacing), after=_summary(connection))


def remove(tx: Transaction, name: str) -> None:
    connection = named(tx, name, "manage")
    if name == LOCAL:
        raise Conflict("The connection to this registry cannot be removed")
    tx.erase(connection)
    tx.audit("connection.delete", target=name, before=_summary(connection))


def save_environment(tx: Transaction, environment: Environment) -> None:
    """Where insecure TLS stops being allowed, the connections that used it check certificates from then on."""
    tx.require_admin("alter", "settings")
    before = environments(tx.state).get(_checked_name("An environment", environment.name))
    for connection in _members(tx.state, environment.name):
        if not environment.insecure_tls and (checked := _with_checks(connection)) != connection:
            tx.put(checked)
    tx.put(environment)
    tx.audit(
        "environment.update" if before else "environment.create",
        target=environment.name,
        before=before,
        after=environment,
    )


def remove_environment(tx: Transaction, name: str) -> None:
    tx.require_admin("alter", "settings")
    if name == PRODUCTION or _members(tx.state, name):
        raise Conflict(
            f"The environment '{name}' " + ("is built in" if name == PRODUCTION else "still has connections")
        )
    if (environment := tx.state.get(Environment, name)) is None:
        raise NotFound(f"There is no environment '{name}'")
    tx.erase(environment)
    tx.audit("environment.delete", target=name, before=environment)


def _members(state: State, environment: str) -> list[Connection]:
    return [connection for connection in every(state).values() if connection.environment == environment]


def _checked_name(noun: str, name: str) -> str:
    if not _NAME.fullmatch(name):
        raise Invalid(f"{noun}'s name is a letter or digit and up to 62 more, or dots, dashes and underscores")
    return name


def _with_checks(connection: Connection) -> Connection:
    return replace(connection, **{part: replace(end, verify=True) for part in PARTS if (end := connection.part(part))})


def _summary(connection: Connection) -> dict[str, object]:
    summary: dict[str, object] = {"environment": connection.environment}
    for part in PARTS:
        if end := connection.part(part):
            summary[part] = {
                "address": end.address,
                "auth": end.auth,
                "verify": end.verify,
                "secrets": sorted(end.secrets),
            }
    return summary
