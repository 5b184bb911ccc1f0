"""Nodes that race for the log's end."""

import asyncio
import itertools
import time
from contextlib import nullcontext

import pytest

from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.schema_rows import Config
from schemary.registry.engine.write_lease import Lease
from schemary.registry.wiring import WIRING
from schemary.runtime.workers import Workers
from schemary.store import file_turns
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


@pytest.mark.parametrize("turns", [True, False])
def test_a_node_that_is_slow_to_decide_is_not_starved_by_a_quick_one(sqlite_url, turns):
    async def race():
        slow, quick = (
            Node(slow_to_decide(store_at(sqlite_url)), Workers(10), WIRING),
            Node(store_at(sqlite_url), Workers(10), WIRING),
        )
        if not turns:
            # As on PostgreSQL and Kafka.
            slow.replica.store.turn = lambda: nullcontext(False)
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
    assert turns or conflicts > 0


def test_busy_nodes_on_one_file_take_turns_and_never_decide_twice(sqlite_url, monkeypatch):
    monkeypatch.setattr(file_turns, "PATIENCE", 30)
    order = []

    async def write(node, name):
        for number in range(20):
            await configure(node, f"{name}-{number}")
            order.append(name[0])

    async def race():
        nodes = {name: Node(store_at(sqlite_url), Workers(10), WIRING) for name in "ab"}
        await asyncio.gather(*(node.replica.confirm() for node in nodes.values()))
        await asyncio.gather(*(write(node, f"{name}{n}") for name, node in nodes.items() for n in range(3)))
        await asyncio.gather(*(node.close() for node in nodes.values()))
        return [node.queue.conflicts for node in nodes.values()]

    assert asyncio.run(race()) == [0, 0]
    assert set(order[:30]) == {"a", "b"}


def test_a_node_that_never_ends_its_turn_holds_nobody_up(sqlite_url, monkeypatch):
    monkeypatch.setattr(file_turns, "PATIENCE", 0.02)

    async def write_meanwhile():
        stuck, node = (Node(store_at(sqlite_url), Workers(10), WIRING) for _ in range(2))
        await stuck.replica.confirm()
        async with stuck.replica.store.turn():
            await configure(node, "first")
            await configure(node, "second")
        # The turn that came too late is handed on.
        monkeypatch.setattr(file_turns, "PATIENCE", 30)
        await asyncio.wait_for(configure(stuck, "third"), 10)
        await asyncio.gather(stuck.close(), node.close())
        return set(stuck.replica.state.rows(Config))

    assert asyncio.run(write_meanwhile()) == {"first", "second", "third"}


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
