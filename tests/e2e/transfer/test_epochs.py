"""Whoever caches schemas drops them when the registry behind an address has been restored."""

import asyncio
from time import monotonic

import pytest

from schemary.api.topics import GatewayUpdate
from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.console.rendering.record_views import _SchemaCache
from schemary.gateway.validation.catalog import Catalog
from schemary.gateway.validation.policy import Policy
from schemary.records.framing import SchemaId
from tests.support.cli import Cli
from tests.support.migrating import Relay


@pytest.fixture
def client_and_restore(tmp_path, source, target):
    """ID 2 is lost in the restore."""
    source.register("kept", '"int"')
    Cli(tmp_path, registry=source.url)("backup", "file")
    source.register("lost", '"long"')
    Cli(tmp_path, registry=target.url)("restore", "file")
    with Relay(source) as relay, RegistryClient(HttpTransport(relay.url)) as client:
        yield client, lambda: setattr(relay, "behind", target)


def test_a_gateway_forgets_a_lost_id(client_and_restore):
    client, restore = client_and_restore
    lost = SchemaId("id", 2)

    async def run():
        policy = Policy(lambda revision: client.call("GET", "/api/v1/gateway", GatewayUpdate), ".")
        catalog = Catalog(client, policy)
        await policy.load()
        await catalog.confirmed(lost, monotonic(), wait=True)
        await policy.load()
        assert catalog.cached(lost).subjects == {"lost": 2}
        restore()
        await policy.load()
        assert catalog.cached(lost) is None
        assert (await catalog.confirmed(lost, monotonic(), wait=True)).schema is None

    asyncio.run(run())


def test_a_console_forgets_a_lost_id(client_and_restore):
    client, restore = client_and_restore
    cache = _SchemaCache(None, client)
    cache.follow_epoch()
    assert [holder.subject for holder in cache.users(".", 2)] == ["lost"]
    restore()
    assert cache.users(".", 2)
    cache.follow_epoch()
    assert cache.users(".", 2) == []
