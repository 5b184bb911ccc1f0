"""What the log and the caller are told when the store or a worker process fails."""

import asyncio
import logging

import pytest

from schemary.registry.errors import NotReady
from schemary.registry.subjects import admission
from schemary.registry.subjects.proposals import Proposal
from schemary.runtime.isolation import ChildLost
from schemary.runtime.workers import Busy
from schemary.store.errors import Full
from tests.support.registry import record


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "schemary")
    return lambda: [each.getMessage() for each in caplog.records]


def test_a_paused_store_is_logged_once_and_so_is_its_return(registry, logged, monkeypatch):
    registry.register("s", record())
    resumed, read = asyncio.Event(), registry.store.read

    async def paused(*arguments):
        await resumed.wait()
        return await read(*arguments)

    monkeypatch.setattr(registry.store, "read", paused)
    for _ in range(3):
        with pytest.raises(NotReady):
            registry.wait(registry.node.replica.confirm(0.01))
    resumed.set()
    registry.wait(registry.node.replica.confirm())
    assert logged() == ["Cut off from the store: The store is not answering.", "Up to date with the store"]


def test_a_disk_that_fills_again_and_again_does_not_flood_the_log(registry, logged, monkeypatch):
    async def full(*_):
        raise Full("The disk is full.")

    for number in range(3):
        with monkeypatch.context() as patch:
            patch.setattr(registry.store, "append", full)
            for _ in range(3):
                with pytest.raises(Full):
                    registry.register(f"s{number}", record())
        registry.register(f"s{number}", record())
    assert logged() == ["Writes to the store are failing: The disk is full.", "The store takes writes again"]


def test_a_lost_worker_gives_no_verdict(registry, monkeypatch):
    async def lost(*_):
        raise ChildLost

    registry.register("s", record())
    monkeypatch.setattr(registry.node.workers, "run", lost)
    with pytest.raises(Busy):
        registry.run(admission.check, "s", Proposal(record(id="int")), None, explain=True)
    with pytest.raises(Busy):
        registry.register("s", record().ljust(200_000))
