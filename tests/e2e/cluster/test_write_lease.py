"""Nodes that race for the log's end."""

import asyncio
import itertools
import time

from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.schema_rows import Config
from schemary.registry.engine.write_lease import Lease
from schemary.registry.wiring import WIRING
from schemary.runtime.workers import Workers
from schemary.store.urls import store_at


def configure(node, subject):
    return node.run(SERVER, lambda tx: tx.put(Config(subject, compatibility_level="NONE")))


def slow_to_decide(store):
    append = store.append

    async def append_late(after, records, journal=()):
        if any(key.endswith(b"slow") for key, _ in records):
            await asyncio.sleep(0.04)
        return await append(after, records, journal)

    store.append = append_late
    return store


def test_a_node_that_is_slow_to_decide_is_not_starved_by_a_quick_one(sqlite_url):
    async def race():
        slow, quick = (
            Node(slow_to_decide(store_at(sqlite_url)), Workers(10), WIRING),
            Node(store_at(sqlite_url), Workers(10), WIRING),
        )
        await asyncio.gather(slow.replica.confirm(), quick.replica.confirm())
        writing = asyncio.ensure_future(configure(slow, "slow"))
        for number in itertools.takewhile(lambda _: not writing.done(), itertools.count()):
            await configure(quick, f"quick-{number}")
            await asyncio.sleep(0.002)
        await asyncio.gather(writing, quick.replica.confirm())
        await asyncio.gather(slow.close(), quick.close())
        return quick.replica.state.get(Config, "slow"), slow.queue.conflicts

    config, conflicts = asyncio.run(race())
    assert config.compatibility_level == "NONE"
    assert conflicts > 0


def test_the_lease_of_a_node_that_died_runs_out(sqlite_url):
    async def write_after_a_claim():
        node = Node(store_at(sqlite_url), Workers(10), WIRING)
        await node.run(SERVER, lambda tx: tx.put(Lease("a node that is gone", 0.2)))
        began = time.monotonic()
        await configure(node, "orders")
        await node.close()
        return time.monotonic() - began, node.replica.state.get(Lease, "")

    waited, lease = asyncio.run(write_after_a_claim())
    assert waited >= 0.2
    assert lease == Lease()
