from contextlib import suppress

import pytest

from schemary.store.errors import PositionLost, Unavailable, Unusable
from schemary.store.postgres.store import PostgresStore
from tests.support.relay import Relay


def test_a_restore_is_noticed_and_a_half_restored_database_is_not_read(open_node, postgres, postgres_url):
    node = open_node(postgres_url)
    node.append({b"a": b"1"})
    backup = postgres.run("pg_dump", "-Fc", postgres_url)
    node.append({b"b": b"lost"})
    postgres.sql(postgres_url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    for section in ("pre-data", "data"):
        postgres.run("pg_restore", "-d", postgres_url, "--section", section, stdin=backup)
        with pytest.raises(Unavailable, match="restore"):
            node.catch_up()
    postgres.run("pg_restore", "-d", postgres_url, "--section", "post-data", stdin=backup)
    with pytest.raises(PositionLost):
        node.catch_up()
    assert node.reload() == {b"a": b"1"}
    node.append({b"b": b"new"})


def test_expired_tombstones_go_and_a_node_that_missed_them_must_reload(open_node, postgres, postgres_url):
    away, busy = open_node(postgres_url), open_node(PostgresStore(postgres_url, tombstone_seconds=0))
    away.append({b"a": b"secret", b"b": b"1"})
    busy.catch_up()
    busy.append({b"a": None})
    busy.maintain()
    assert postgres.sql(postgres_url, "SELECT encode(key, 'escape') FROM schemary_records") == "b"
    with pytest.raises(PositionLost):
        away.catch_up()
    assert away.reload() == busy.catch_up() == {b"b": b"1"}


def test_commits_are_durable_though_the_database_says_otherwise(open_node, postgres, postgres_url):
    database = postgres_url.rpartition("/")[2]
    postgres.sql(postgres_url, f"ALTER DATABASE {database} SET synchronous_commit = off")
    node = open_node(postgres_url)
    node.append({b"a": b"1"})
    postgres.stop()
    postgres.start()
    assert node.reload() == {b"a": b"1"}


def test_registries_in_different_schemas_are_apart(open_node, postgres, postgres_url):
    postgres.sql(postgres_url, "CREATE SCHEMA staging")
    open_node(postgres_url).append({b"a": b"1"})
    assert open_node(f"{postgres_url}?search_path=staging").catch_up() == {}


def test_a_server_that_cannot_take_writes_is_not_read_either(open_node, postgres, postgres_url):
    with pytest.raises(Unavailable, match=r"read.write"):
        open_node(f"{postgres_url}?default_transaction_read_only=on")


def test_a_silent_first_host_does_not_hide_the_second(open_node, postgres, postgres_url):
    with Relay(postgres.port) as first:
        node = open_node(postgres_url.replace("@", f"@127.0.0.1:{first.port},"))
        node.append({b"a": b"1"})
        first.reset()
        first.stall()
        with suppress(Unavailable):
            node.catch_up()
        node.append({b"b": b"2"})
        assert node.reload() == {b"a": b"1", b"b": b"2"}


def test_a_newer_format_is_refused(open_node, postgres, postgres_url):
    node = open_node(postgres_url)
    postgres.sql(postgres_url, "UPDATE schemary_head SET format = 2")
    for attempt in (node.catch_up, lambda: open_node(postgres_url)):
        with pytest.raises(Unusable, match="Upgrade Schemary"):
            attempt()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://schemary:hunter2@127.0.0.1:{port}/absent", "does not exist"),
        ("postgresql://stranger@127.0.0.1:{port}/postgres?password=hunter2", "does not exist"),
        ("postgresql://127.0.0.1:hunter2/x@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://127.0.0.1:hunter2?x@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://schemary:hunter2@127.0.0.1:{port}/postgres?sslmode=maybe", "sslmode must be one of"),
    ],
)
def test_a_bad_url_names_its_fault_but_not_its_password(open_node, postgres, url, cause):
    with pytest.raises(Unusable, match=cause) as caught:
        open_node(url.format(port=postgres.port))
    assert "hunter2" not in str(caught.value)
