"""A primary with a synchronous standby."""

import asyncio
from contextlib import ExitStack, suppress

import pytest

from schemary.store.errors import Unavailable
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import Postgres
from tests.support.services import eventually

WAITING = "FROM pg_stat_activity WHERE application_name = 'schemary' AND wait_event"


@pytest.fixture
def pair(postgres):
    with Postgres() as primary, Postgres(standby_of=primary) as standby:
        primary.configure(synchronous_standby_names="*")
        state = "SELECT sync_state FROM pg_stat_replication"
        eventually(lambda: primary.sql(primary.url("postgres"), state) == "sync", "the standby")
        yield primary, standby


def once_available(action):
    def attempt():
        with suppress(Unavailable):
            return action()

    return eventually(attempt, "the store")


def test_with_the_standby_away_failed_writes_leave_one_backend_and_show_nothing(open_node, pair):
    primary, standby = pair
    url = primary.new_database()
    with ExitStack() as stack:
        pooled_url = stack.enter_context(pgbouncer(primary, url))
        first, *others = nodes = [open_node(each) for each in (url, url, url, pooled_url, pooled_url)]
        first.append({b"a": b"1"})
        for node in others:
            node.catch_up()
        standby.stop()

        async def write_everywhere():
            appends = [node.store.append(node.position, [(b"b", b"2")]) for node in nodes]
            return await asyncio.gather(*appends, return_exceptions=True)

        assert {type(result) for result in first.run(write_everywhere())} == {Unavailable}
        waits = f"SELECT wait_event {WAITING}_type IN ('Lock', 'IPC')"
        eventually(lambda: primary.sql(url, waits) == "SyncRep", "the other backends to end", seconds=30)
        assert [node.catch_up() for node in nodes] == [{b"a": b"1"}] * 5
        standby.start()
        eventually(lambda: b"b" in first.catch_up(), "the waiting commit")
        first.append({b"c": b"3"})


@pytest.mark.parametrize("event", ["node stops", "backend is ended"])
def test_a_write_that_no_standby_has_is_never_acknowledged(open_node, pair, event):
    primary, standby = pair
    url = primary.new_database()
    writer, reader = open_node(url), open_node(url)
    standby.stop()

    async def write():
        writing = asyncio.ensure_future(writer.store.append(writer.position, [(b"a", b"1")]))
        waiting = f"{WAITING} = 'SyncRep'"
        await asyncio.to_thread(eventually, lambda: primary.sql(url, f"SELECT pid {waiting}"), "the commit to wait")
        if event == "node stops":
            await writer.store.close()
        else:
            primary.sql(url, f"SELECT pg_terminate_backend(pid) {waiting}")
        await writing

    with pytest.raises(Unavailable):
        writer.run(write())
    if event == "node stops":
        assert reader.catch_up() == {}


def test_a_failover_loses_no_acknowledged_write(open_node, pair):
    primary, standby = pair
    url = primary.new_database().replace(f":{primary.port}/", f":{primary.port},127.0.0.1:{standby.port}/")
    writer, reader = open_node(url), open_node(url)
    for number in range(50):
        writer.append({b"%d" % number: b"before"})
    primary.stop()
    with pytest.raises(Unavailable):
        reader.catch_up()
    assert standby.sql(standby.url("postgres"), "SELECT pg_promote()") == "t"
    assert len(once_available(reader.catch_up)) == 50
    writer.append({b"after": b"1"})
    assert reader.catch_up() == writer.state
