"""Behind PgBouncer in transaction mode."""

import asyncio

import pytest

from schemary.store.errors import Conflict, Unusable
from tests.support.pgbouncer import pgbouncer


@pytest.fixture
def pooled_url(postgres, postgres_url):
    with pgbouncer(postgres, postgres_url) as url:
        yield url


@pytest.mark.parametrize("isolation", ["read committed", "serializable"])
def test_of_racing_writers_one_wins_each_time(open_node, postgres, postgres_url, pooled_url, isolation):
    database = postgres_url.rpartition("/")[2]
    postgres.sql(postgres_url, f"ALTER DATABASE {database} SET default_transaction_isolation = '{isolation}'")
    nodes = [open_node(pooled_url) for _ in range(4)]

    async def race(key):
        appends = [node.store.append(node.position, [(key, b"%d" % n)], [key]) for n, node in enumerate(nodes)]
        return await asyncio.gather(*appends, return_exceptions=True)

    winners = {}
    for key in (b"%d" % number for number in range(10)):
        (winner,) = [n for n, result in enumerate(nodes[0].run(race(key))) if not isinstance(result, Conflict)]
        winners[key] = b"%d" % winner
        assert [node.catch_up() for node in nodes] == [winners] * 4
    nodes[0].maintain()
    assert [entry.value for entry in nodes[1].journal()] == list(winners)


def test_commits_are_durable_though_the_database_says_otherwise(open_node, postgres, postgres_url, pooled_url):
    database = postgres_url.rpartition("/")[2]
    postgres.sql(postgres_url, f"ALTER DATABASE {database} SET synchronous_commit = off")
    open_node(pooled_url).append({b"a": b"1"})
    postgres.stop()
    postgres.start()
    assert open_node(postgres_url).catch_up() == {b"a": b"1"}


def test_the_pools_sessions_are_left_as_they_were(open_node, postgres, postgres_url):
    left = (
        "SELECT current_setting('lock_timeout'), (SELECT count(*) FROM pg_prepared_statements),"
        " (SELECT count(*) FROM pg_listening_channels())"
    )
    with pgbouncer(postgres, postgres_url, forgetful=False) as url:
        open_node(url).append({b"a": b"1"})
        assert {postgres.sql(url, left) for _ in range(4)} == {"0|0|0"}


def test_a_setting_that_the_pooler_refuses_is_named(open_node, pooled_url):
    with pytest.raises(Unusable, match=r"work_mem.*ALTER ROLE"):
        open_node(f"{pooled_url}?work_mem=8MB")
