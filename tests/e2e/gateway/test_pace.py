"""What keeps a gateway's lookups and tables in bounds, however many IDs and topics it meets."""

import asyncio
import struct
from functools import partial

import pytest

from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.client.topics import TopicsClient
from schemary.gateway import metrics
from schemary.gateway.handlers.topic_configs import TopicConfigs
from schemary.gateway.handlers.write_access import WriteAccess
from schemary.gateway.proxy.wire import Request
from schemary.gateway.validation import lookup_limiter
from schemary.gateway.validation.lookup_limiter import LookupLimiter, Undecided
from schemary.gateway.validation.policy import Policy
from schemary.gateway.validation.sightings import Sightings


@pytest.fixture
def still_clock(monkeypatch):
    monkeypatch.setattr(lookup_limiter, "monotonic", lambda: 1024.0)


def test_fruitless_lookups_get_a_burst_of_40_and_then_20_a_second_for_3_seconds(still_clock):
    asked = []

    async def fruitless(number):
        asked.append(number)
        return False

    async def flood():
        limiter = LookupLimiter()
        waiting = [asyncio.create_task(limiter.run(number, partial(fruitless, number))) for number in range(200)]
        for _ in range(10):
            await asyncio.sleep(0)
        return len(asked), [str(task.exception()) for task in waiting if task.done() and task.exception()]

    at_once, refusals = asyncio.run(flood())
    assert at_once == pytest.approx(40, abs=1)
    assert 200 - len(refusals) == pytest.approx(40 + 3 * 20, abs=1)
    assert set(refusals) == {"Too many unknown schema IDs are waiting to be looked up."}


def test_lookups_that_find_something_are_not_rate_limited(still_clock):
    asked = []

    async def fruitful():
        asked.append(True)
        return True

    async def ask_many():
        limiter = LookupLimiter()
        for number in range(500):
            await limiter.run(number, fruitful, wait=False)

    asyncio.run(ask_many())
    assert len(asked) == 500


def test_a_registry_that_does_not_answer_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(lookup_limiter, "_MAX_WAIT_SECONDS", 0.05)
    with pytest.raises(Undecided, match="slow to answer"):
        asyncio.run(LookupLimiter().run("key", asyncio.Event().wait))


def test_topics_past_the_first_10_000_share_a_label(monkeypatch):
    monkeypatch.setattr(metrics, "_labelled", set())
    topics = [f"t{number}" for number in range(10_001)]
    assert [metrics.topic_label(topic) for topic in topics * 2] == [*topics[:-1], "*"] * 2


def test_sightings_that_are_refused_do_not_hold_up_later_ones(api, orders):
    async def report(client):
        sightings = Sightings(client)
        # Pulsar's policy can enforce a subject whose name no Kafka topic may have.
        for topic in ("not a topic", orders.topic):
            sightings.note(topic, orders.id)
            await sightings.report()

    with RegistryClient(HttpTransport(api.url)) as registry:
        asyncio.run(report(client := TopicsClient(registry)))
        assert [seen.topic for seen in client.sightings(id=orders.id)] == [orders.topic]


@pytest.mark.parametrize(
    ("handler", "entry"),
    [
        (TopicConfigs.create, struct.pack(">h1sihii", 1, b"t", 1, 1, 0, 0)),
        (TopicConfigs.describe, struct.pack(">bh1si", 2, 1, b"t", 0)),
        (partial(TopicConfigs.alter, replace=False), struct.pack(">bh1si", 2, 1, b"t", 0)),
    ],
    ids=["create", "describe", "alter"],
)
def test_other_connections_go_on_while_a_large_admin_request_is_read(handler, entry):
    frame = struct.pack(">i", 50_000) + entry * 50_000 + bytes(5)

    async def turns_meanwhile():
        configs = TopicConfigs(Policy(None, "."), Sightings(), None, WriteAccess({}), "peer")
        handling, turns = asyncio.create_task(handler(configs, Request(frame, 0, False, "", 0, None))), 0
        while not handling.done():
            await asyncio.sleep(0)
            turns += 1
        assert handling.result().frame == frame
        return turns

    assert asyncio.run(turns_meanwhile()) > 1
