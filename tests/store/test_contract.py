"""What every store promises."""

import asyncio
import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemary.store.errors import Conflict, PositionLost, Unavailable
from schemary.store.log import START, Position
from schemary.store.urls import store_at
from tests.support.properties import examples


def test_a_new_store_is_empty(open_node, store_url):
    node = open_node(store_url)
    assert (node.catch_up(), node.position, node.journal()) == ({}, START, [])


def test_records_outlive_the_node_that_wrote_them(open_node, store_url):
    records = {b"empty": b"", b"": b"no key", b"\0\xff": bytes(range(256)), random.Random(1).randbytes(9000): b"long"}
    writer = open_node(store_url)
    writer.append(records)
    writer.close()
    reader = open_node(store_url)
    assert reader.catch_up() == records
    assert reader.position == writer.position


def test_the_last_record_of_a_key_stands_even_within_one_commit(open_node, store_url):
    writer, reader = open_node(store_url), open_node(store_url)
    writer.append({b"a": b"1", b"b": b"1", b"c": b"1"})
    reader.catch_up()
    writer.append([(b"a", b"2"), (b"b", None), (b"a", b"3"), (b"c", None), (b"c", b"2"), (b"unknown", None)])
    assert reader.catch_up() == reader.reload() == {b"a": b"3", b"c": b"2"}


def test_a_writer_that_is_behind_writes_nothing(open_node, store_url):
    winner, loser = open_node(store_url), open_node(store_url)
    loser.catch_up()
    winner.append({b"id": b"winner"}, [b"won"])
    with pytest.raises(Conflict):
        loser.append({b"id": b"loser", b"more": b"loser"}, [b"lost"])
    assert loser.catch_up() == {b"id": b"winner"}
    loser.append({b"next": b"loser"})
    assert winner.catch_up() == {b"id": b"winner", b"next": b"loser"}
    assert [entry.value for entry in winner.journal()] == [b"won"]


def test_a_position_with_another_nonce_is_not_in_the_log(open_node, store_url):
    node = open_node(store_url)
    node.append({b"a": b"1"})
    node.position = Position(node.position.offset, node.position.nonce + 1)
    assert not node.store.surely_ends_at(node.position)
    with pytest.raises(Conflict):
        node.append({b"a": b"2"})
    with pytest.raises(PositionLost):
        node.catch_up()
    assert node.reload() == {b"a": b"1"}


def test_a_read_can_be_repeated_from_a_recent_position(open_node, store_url):
    node = open_node(store_url)
    node.append({b"a": b"1"})
    earlier = node.position
    node.append({b"b": b"2"})
    for _ in range(2):
        node.position, node.state = earlier, {}
        assert node.catch_up() == {b"b": b"2"}


def test_an_empty_commit_moves_the_end(open_node, store_url):
    node = open_node(store_url)
    node.append({})
    assert node.position.offset > START.offset
    other = open_node(store_url)
    assert (other.catch_up(), other.position) == ({}, node.position)


def test_no_node_is_sure_of_an_end_that_another_has_passed(open_node, store_url):
    one, other = open_node(store_url), open_node(store_url)
    one.append({b"a": b"1"})
    other.catch_up()
    other.append({b"a": b"2"})
    assert not one.store.surely_ends_at(one.position)


def test_racing_writers_never_count_the_same_number(open_node, store_url):
    async def count(store, times):
        position, state, won = START, {b"count": b"0"}, []
        while len(won) < times:
            position = await store.read(position, state.update)
            number = int(state[b"count"]) + 1
            try:
                position = await store.append(position, [(b"count", b"%d" % number)], [b"%d" % number])
            except Conflict:
                continue
            state[b"count"] = b"%d" % number
            won.append(number)
            await store.maintain(journal_seconds=3600)
        return won

    async def race():
        stores = [store_at(store_url) for _ in range(3)]
        await asyncio.gather(*(store.open() for store in stores))
        won = await asyncio.gather(*(count(store, 20) for store in stores))
        await asyncio.gather(*(store.close() for store in stores))
        return sorted(number for numbers in won for number in numbers)

    assert asyncio.run(race()) == list(range(1, 61))
    assert [int(entry.value) for entry in open_node(store_url).journal()] == list(range(1, 61))


def test_random_writes_and_maintenance_leave_every_reader_the_same_state(open_node, store_url):
    nodes, expected = [open_node(store_url) for _ in range(2)], {}
    keys = st.sampled_from([b"%d" % number for number in range(12)])
    records = st.lists(st.tuples(keys, st.none() | st.binary(max_size=5)), min_size=4, max_size=4)

    # Each example is one more step in the same store's history.
    @examples(60)
    @given(st.sampled_from([0, 1]), records, st.sampled_from([None, None, None, None, 0, 1]))
    def step(writer, records, maintainer):
        assert nodes[writer].catch_up() == expected
        nodes[writer].append(records)
        for key, value in records:
            expected[key] = value
            if value is None:
                del expected[key]
        if maintainer is not None:
            nodes[maintainer].maintain()

    step()
    assert open_node(store_url).catch_up() == expected


def test_a_long_log_arrives_in_order_and_whole(open_node, store_url):
    writer = open_node(store_url)
    records = [(b"%d" % number, b"x" * (600_000 if number % 400 == 0 else 9)) for number in range(7000)]
    writer.append(records[:10])
    writer.append(records[10:])
    received = []
    assert writer.run(open_node(store_url).store.read(START, received.extend)) == writer.position
    assert received == records


def test_waiting_ends_when_another_node_writes(open_node, store_url):
    waiter, writer = open_node(store_url), open_node(store_url)
    waiter.catch_up()

    async def wait_through_a_write():
        waiting = asyncio.ensure_future(waiter.store.wait(START, 600))
        await asyncio.sleep(0.2)
        assert not waiting.done()
        await writer.store.append(START, [(b"a", b"1")])
        await asyncio.wait_for(waiting, 30)

    waiter.run(wait_through_a_write())
    waiter.catch_up()
    began = time.monotonic()
    waiter.run(waiter.store.wait(waiter.position, 0.2))
    assert time.monotonic() - began > 0.15


def test_the_journal_is_paged_in_both_directions_and_never_replayed(open_node, store_url):
    node = open_node(store_url)
    node.append({b"a": b"1"}, [b"0", b"1"])
    node.append({}, [b"2"])
    node.append({b"a": None}, [b"3", b"4"])
    entries = node.journal()
    assert [entry.value for entry in entries] == [b"0", b"1", b"2", b"3", b"4"]
    assert node.journal(after=entries[0].offset, limit=2) == entries[1:3]
    assert node.journal(before=entries[4].offset, limit=2, newest=True) == [entries[3], entries[2]]
    assert node.journal(after=entries[1].offset, before=entries[3].offset) == [entries[2]]
    assert node.journal(after=10**30) == node.journal(before=-(10**30)) == node.journal(limit=0) == []
    assert open_node(store_url).catch_up() == {}


def test_maintenance_drops_old_journal_entries_and_keeps_the_position(open_node, store_url):
    node = open_node(store_url)
    node.append({b"a": b"1"}, [b"old"])
    node.maintain()
    assert len(node.journal()) == 1
    time.sleep(0.01)
    node.maintain(journal_seconds=0)
    node.append({b"b": b"2"}, [b"new"])
    assert [entry.value for entry in open_node(store_url).journal()] == [b"new"]
    assert node.catch_up() == node.reload() == {b"a": b"1", b"b": b"2"}


def test_a_node_that_was_cut_off_reconnects(open_node, remote_url, relay):
    node, other = open_node(relay.url_for(remote_url)), open_node(remote_url)
    node.append({b"a": b"1"})
    relay.refuse()
    with pytest.raises(Unavailable):
        node.catch_up()
    other.catch_up()
    other.append({b"b": b"2"})
    relay.heal()
    assert node.catch_up() == {b"a": b"1", b"b": b"2"}
    node.append({b"c": b"3"})
    assert other.catch_up() == node.state


def test_a_write_whose_reply_was_lost_is_acknowledged_once(open_node, remote_url, relay):
    node, other = open_node(relay.url_for(remote_url)), open_node(remote_url)
    node.append({b"a": b"1"})
    relay.hold_replies()

    async def lose_the_reply():
        appending = asyncio.ensure_future(node.store.append(node.position, [(b"a", b"2")], [b"once"]))
        while not await other.store.journal(limit=9, newest=False):
            await asyncio.sleep(0.02)
        relay.reset()
        return await appending

    position = node.run(lose_the_reply())
    assert (other.catch_up(), other.position) == ({b"a": b"2"}, position)
    assert len(other.journal()) == 1


def test_asking_whether_a_store_exists_does_not_create_it(open_node, store_url):
    assert [asyncio.run(store_at(store_url).exists()) for _ in range(2)] == [False, False]
    open_node(store_url)
    assert asyncio.run(store_at(store_url).exists())
