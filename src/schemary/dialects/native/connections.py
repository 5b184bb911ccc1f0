"""Connections, their environments, and testing a connection."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import TypeVar

from msgspec.structs import replace

from schemary.api.connections import (
    ConnectionBody,
    ConnectionList,
    ConnectionSettings,
    ConnectionTest,
    ConnectionTestResult,
    EndpointBody,
    EnvironmentBody,
    EnvironmentList,
    EnvironmentSettings,
    NewConnection,
    TlsTest,
)
from schemary.errors import SchemaryError
from schemary.model.connections import PARTS, Part
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Forbidden
from schemary.registry.monitoring import connections, lifecycle
from schemary.registry.monitoring.connections import Connection, Endpoint, Environment
from schemary.registry.subjects import configuring
from schemary.remotes import clients, drafts, probes
from schemary.web.errors import BadRequest, status_of
from schemary.web.request import Request
from schemary.web.routes import SIGNED_IN, Routes, on_admin

T = TypeVar("T")

routes = Routes()

ONE = "/connections/{name}"
_testing = ThreadPoolExecutor(32, "connection-tests")
"""Threads of their own, so that hosts that hang hold up nothing but other tests."""


@routes.add("GET", "/connections", SIGNED_IN, reply=ConnectionList)
def list_connections(tx: Transaction, request: Request) -> ConnectionList:
    """List the connections that the caller may view."""
    bodies = [_body(tx, granted.connection) for granted in connections.visible(tx).values()]
    return ConnectionList(bodies, may_create=connections.may_add(tx))


@routes.add("GET", ONE, SIGNED_IN, reply=ConnectionBody)
def get_connection(tx: Transaction, request: Request) -> ConnectionBody:
    """Get a connection, without its secrets. Needs `describe` on it."""
    return _body(tx, connections.named(tx, request.params["name"]))


@routes.add("POST", "/connections", SIGNED_IN, body=NewConnection, reply=ConnectionBody)
async def create_connection(tx: Transaction, request: Request) -> ConnectionBody:
    """Create a connection. Needs `alter` on a connection of that name."""
    body = request.json(NewConnection)
    return await _save(tx, request, body.name, body, None)


@routes.add("PUT", ONE, SIGNED_IN, body=ConnectionSettings, reply=ConnectionBody)
async def update_connection(tx: Transaction, request: Request) -> ConnectionBody:
    """Replace a connection's settings. Needs `alter` on it.

    A secret that is left out is kept, unless the address changes or TLS checks are switched off.
    """
    saved = connections.named(tx, request.params["name"], "manage")
    return await _save(tx, request, saved.name, request.json(ConnectionSettings), saved)


@routes.add("DELETE", ONE, SIGNED_IN)
def delete_connection(tx: Transaction, request: Request) -> None:
    """Delete a connection, with its secrets, its alert rules and the ALLOW ACLs on its name. Needs `alter` on it."""
    lifecycle.remove_connection(tx, request.params["name"])


@routes.add("POST", f"{ONE}/test", SIGNED_IN, query={"part": Part}, reply=ConnectionTestResult)
async def test_saved(tx: Transaction, request: Request) -> ConnectionTestResult:
    """Test a connection's registry, or its cluster, as it is saved. Needs `describe` on it."""
    connection = connections.named(tx, request.params["name"])
    if (part := request.text("part", "registry")) not in PARTS:
        raise BadRequest(f"The part is one of {', '.join(PARTS)}")
    return await _test(tx, request, connection, part)


@routes.add("POST", "/connection-tests", SIGNED_IN, body=ConnectionTest, reply=ConnectionTestResult)
async def test_unsaved(tx: Transaction, request: Request) -> ConnectionTestResult:
    """Test settings without saving them. Needs `alter` on a connection of that name."""
    body = request.json(ConnectionTest)
    saved = connections.named(tx, body.name, "manage") if body.stored_secrets else None
    # The other part may be unfinished.
    settings = replace(body.settings, **{part: None for part in PARTS if part != body.part})
    draft = await _draft(tx, request, body.name, settings, saved)
    if draft.mixes_secrets:
        raise BadRequest("One secret is retyped and another is still stored. Retype them all to test, or save first.")
    return await _test(tx, request, draft.connection, body.part)


@routes.add("POST", "/connection-tests/tls", SIGNED_IN, body=TlsTest, reply=ConnectionTestResult)
async def test_tls(tx: Transaction, request: Request) -> ConnectionTestResult:
    """Verify a registry's certificate, sending only the TLS handshake. Needs `alter` on a connection of that name."""
    body = request.json(TlsTest)
    connections.require(tx, "manage", body.name)
    return await asyncio.get_running_loop().run_in_executor(_testing, probes.test_tls, body.url, body.ca)


@routes.add("GET", "/environments", SIGNED_IN, reply=EnvironmentList)
def list_environments(tx: Transaction, request: Request) -> EnvironmentList:
    """List environments."""
    bodies = [EnvironmentBody(row.name, row.insecure_tls) for row in connections.environments(tx.state).values()]
    return EnvironmentList(bodies, may_change=tx.may_admin("alter", "settings"))


@routes.add(
    "PUT", "/environments/{name}", on_admin("alter", "settings"), body=EnvironmentSettings, reply=EnvironmentBody
)
def set_environment(tx: Transaction, request: Request) -> EnvironmentBody:
    """Create or change an environment. Where insecure TLS ends, connections check certificates from then on."""
    name, insecure_tls = request.params["name"], request.json(EnvironmentSettings).insecure_tls
    connections.save_environment(tx, Environment(name, insecure_tls))
    return EnvironmentBody(name, insecure_tls)


@routes.add("DELETE", "/environments/{name}", on_admin("alter", "settings"))
def delete_environment(tx: Transaction, request: Request) -> None:
    """Delete an environment that has no connections."""
    connections.remove_environment(tx, request.params["name"])


async def _save(
    tx: Transaction, request: Request, name: str, settings: ConnectionSettings, saved: Connection | None
) -> ConnectionBody:
    connection = (await _draft(tx, request, name, settings, saved)).connection
    await request.decide(tx, lambda tx: lifecycle.save_connection(tx, connection, replacing=saved))
    return _body(tx, connection)


async def _draft(
    tx: Transaction, request: Request, name: str, settings: ConnectionSettings, saved: Connection | None
) -> drafts.Draft:
    vault = request.services.vault
    connections.require(tx, "manage", name)
    draft = await _checking(lambda: drafts.draft(name, settings, saved, vault))
    await request.decide(tx, lambda tx: connections.check(tx, draft.connection))
    await _checking(lambda: clients.check_usable(draft.connection, vault))
    return draft


async def _checking(check: Callable[[], T]) -> T:
    """In a thread, since loading certificates is slow. A client's errors have no status, and here are the caller's."""
    try:
        return await asyncio.to_thread(check)
    except SchemaryError as error:
        if status_of(error) == 500:
            raise BadRequest(str(error)) from None
        raise


async def _test(tx: Transaction, request: Request, connection: Connection, part: Part) -> ConnectionTestResult:
    if part == "registry" and connection.own_registry:
        began = perf_counter()
        try:
            config = await request.decide(tx, lambda tx: configuring.get_config(tx, "", inherited=True))
        except Forbidden:
            return probes.registry_answered(began, None)
        except SchemaryError as error:
            return probes.failed(error)
        return probes.registry_answered(began, config.compatibility_level)
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_testing, probes.test_part, connection, part, request.services.vault)


def _body(tx: Transaction, connection: Connection) -> ConnectionBody:
    grants = connections.grants_on(tx, connection.name)
    registry, cluster = (_endpoint_body(connection.part(part), manages="manage" in grants) for part in PARTS)
    return ConnectionBody(connection.name, connection.environment, connection.own_registry, registry, cluster, grants)


def _endpoint_body(endpoint: Endpoint | None, *, manages: bool) -> EndpointBody | None:
    if endpoint is None:
        return None
    return EndpointBody(
        address=endpoint.address,
        tls=endpoint.tls,
        verify=endpoint.verify,
        has_ca=bool(endpoint.ca),
        auth=endpoint.auth,
        user=endpoint.user,
        secrets=list(endpoint.secrets),
        ca=endpoint.ca if manages else "",
        cert=endpoint.cert if manages else "",
    )
