"""Values over the topic's max.message.bytes."""

import asyncio
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemary.store.errors import Conflict, PositionLost
from schemary.store.kafka import messages
from schemary.store.kafka.index import TopicIndex
from schemary.store.log import START
from tests.support.topics import Topic


@pytest.fixture
def topic(kafka_url):
    topic = Topic(kafka_url)
    topic.create({"max.message.bytes": "20000"})
    return topic


def test_a_value_of_several_megabytes_is_stored_with_the_default_settings(open_node, kafka_url):
    writer, follower = open_node(kafka_url), open_node(kafka_url)
    follower.catch_up()
    records = {b"small": b"1", b"large": Random(1).randbytes(5 << 20), b"other": Random(2).randbytes(1 << 20)}
    writer.append(records, [b"entry"])
    writer.maintain()
    assert follower.catch_up() == open_node(kafka_url).catch_up() == records
    assert [entry.value for entry in follower.journal()] == [b"entry"]


def test_only_a_split_value_takes_the_newer_format(open_node, topic):
    node = open_node(topic.url)
    node.append({b"fits": b"x" * 19_400})
    assert {messages.HEADER.unpack_from(key)[1] for key, _ in topic.messages()} == {1}
    node.append({b"split": b"x" * 19_500})
    assert {messages.HEADER.unpack_from(key)[1] for key, _ in topic.messages()} == {1, 2}


def test_a_writer_that_dies_after_its_pieces_leaves_nothing(open_node, topic):
    node = open_node(topic.url)
    topic.produce(messages.Commit(START, [(b"large", b"secret" * 9000)], [b"entry"], largest=10_000).pieces[:2])
    assert (node.catch_up(), node.journal()) == ({}, [])
    node.append({b"a": b"1"})
    node.maintain()
    assert not any(b"secret" in value for value in topic.compacted().values())


@pytest.mark.parametrize("successor", [None, b"small", b"y" * 50_000], ids=["erased", "small", "large"])
def test_the_pieces_of_a_dead_value_are_compacted_away(open_node, topic, successor):
    node = open_node(topic.url)
    node.append({b"a": b"secret" * 9000, b"kept": b"z" * 50_000})
    node.append({b"a": successor})
    node.maintain()
    left = b"".join(topic.compacted().values())
    assert (b"secret" in left, left.count(b"z") >= 50_000) == (False, True)
    assert open_node(topic.url).catch_up() == node.state


def test_of_two_racing_large_writes_one_lands_whole(open_node, topic):
    nodes = [open_node(topic.url) for _ in range(2)]
    values = [b"0" * 400_000, b"1" * 400_000]

    async def race():
        appends = [node.store.append(START, [(b"a", value)]) for node, value in zip(nodes, values, strict=True)]
        return await asyncio.gather(*appends, return_exceptions=True)

    (winner,) = [n for n, result in enumerate(nodes[0].run(race())) if not isinstance(result, Conflict)]
    assert [node.catch_up() for node in nodes] == [{b"a": values[winner]}] * 2


def feed(index, numbered):
    for offset, (key, value) in numbered:
        index.apply(offset, SimpleNamespace(key=lambda k=key: k, value=lambda v=value: v, timestamp=lambda: (0, 1)))


def replay(numbered):
    index = TopicIndex("topic")
    feed(index, numbered)
    index.finish_replay()
    return {key: value for key, value in dict(index.records_from(0)).items() if value is not None}


def log_of(writes):
    """Each write is followed by the tombstones that it allows."""
    index, log = TopicIndex("topic"), []

    def send(batch):
        feed(index, enumerate(batch, len(log)))
        log.extend(batch)

    send([messages.signature()])
    for key, value, finished in writes:
        commit = messages.Commit(index.position, [(key, value)], [], largest=100)
        send(commit.pieces)
        if finished:
            send(commit.at(len(log)))
        send([(key, None) for key in index.dead_keys()])
    return log


@given(
    st.lists(st.tuples(st.sampled_from([b"a", b"b"]), st.none() | st.integers(0, 300).map(bytes), st.booleans())),
    st.randoms(),
)
def test_a_replay_gives_the_finished_writes_whichever_dead_messages_compaction_took(writes, chance):
    log = log_of(writes)
    dead = {key for key, value in log if value is None}
    left = [(at, one) for at, one in enumerate(log) if one[1] is None or one[0] not in dead or chance.random() < 0.5]
    last = {key: value for key, value, finished in writes if finished}
    assert replay(left) == {key: value for key, value in last.items() if value is not None}


def test_a_live_value_with_a_piece_missing_is_never_passed_over():
    log = list(enumerate(log_of([(b"a", bytes(300), True)])))
    del log[2]
    with pytest.raises(PositionLost, match="lacks pieces"):
        replay(log)
