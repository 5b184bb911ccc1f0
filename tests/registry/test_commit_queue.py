"""Decisions that wait together, and nodes that race."""

import asyncio

from schemary.registry.engine.node import SERVER
from schemary.registry.errors import Incompatible
from schemary.registry.subjects.proposals import Proposal
from schemary.registry.subjects.registering import register
from tests.support.registry import Registry, record


def at_once(registry, *attempts):
    """Each attempt is a node, a subject and a text."""

    def start(node, subject, text):
        return node.run(SERVER, lambda tx: register(tx, subject, Proposal(text)))

    async def gather():
        for node, _, _ in attempts:
            await node.replica.confirm()
        return await asyncio.gather(*(start(*attempt) for attempt in attempts), return_exceptions=True)

    return registry.wait(gather())


def test_decisions_share_a_commit_and_each_sees_those_ahead_of_it(registry):
    first, refused, other = at_once(
        registry,
        (registry.node, "a", record(id="int")),
        (registry.node, "a", record(id="string")),
        (registry.node, "b", record(id="long")),
    )
    assert isinstance(refused, Incompatible)
    assert (first.id, other.id, len(registry.store.commits)) == (1, 2, 1)


def test_a_node_that_loses_a_race_decides_again(registry):
    append = registry.store.append

    async def append_late(*arguments):
        await asyncio.sleep(0)
        return await append(*arguments)

    registry.store.append = append_late
    with Registry(registry.store) as rival:
        won, lost = at_once(registry, (registry.node, "a", record(id="int")), (rival.node, "b", record(id="long")))
        assert (won.id, lost.id, rival.node.queue.conflicts) == (1, 2, 1)


def test_no_reader_sees_a_change_before_it_is_durable(registry):
    append, visible = registry.store.append, []

    async def look_then_append(*arguments):
        visible.append(registry.numbers("a"))
        return await append(*arguments)

    registry.store.append = look_then_append
    registry.register("a", record())
    assert (visible, registry.numbers("a")) == ([[]], [1])
