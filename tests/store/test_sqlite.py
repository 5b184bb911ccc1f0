import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given

from schemary.store.errors import PositionLost, Unavailable, Unusable
from schemary.store.log import START
from schemary.store.sqlite import SqliteStore
from tests.support.properties import RANDOMS, examples
from tests.support.stores import copy_database


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder" / "store.db"


def test_only_the_owner_can_read_the_files(open_node, path):
    open_node(SqliteStore(path)).append({b"a": b"1"})
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_erased_values_leave_no_trace_in_the_files(open_node, tmp_path_factory):
    @examples(4)
    @given(RANDOMS)
    def check(chance):
        assert_only_live_values_remain(open_node, tmp_path_factory.mktemp("erased") / "store.db", chance)

    check()


def assert_only_live_values_remain(open_node, path, chance):
    node, written = open_node(SqliteStore(path)), set()
    for number in range(120):
        records = {}
        for part in range(30):
            mark = b"<%04d.%02d>" % (number, part)
            written.add(mark)
            records[b"%d" % chance.randrange(1500)] = mark * chance.choice([1, 5, 40, 100, 600])
        records |= dict.fromkeys(chance.sample(sorted(node.state), min(10, len(node.state))))
        node.append(records)
    node.maintain()
    stored = b"".join(file.read_bytes() for file in path.parent.iterdir())
    assert {b"<" + piece[:8] for piece in stored.split(b"<")} & written == {value[:9] for value in node.state.values()}


def test_a_full_disk_refuses_the_write_and_loses_nothing(open_node, path):
    fill = """
import asyncio, pathlib, resource, sys
from schemary.store.errors import Full
from schemary.store.log import START
from schemary.store.sqlite import SqliteStore

async def main():
    store, position, count = SqliteStore(pathlib.Path(sys.argv[1])), START, 0
    await store.open()
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, resource.RLIM_INFINITY))
    try:
        while True:
            position = await store.append(position, [(b"%d" % count, b"x" * 9000)])
            count += 1
    except Full:
        assert await store.read(position, print) == position
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    await store.append(position, [(b"room again", b"")])
    print(count)

asyncio.run(main())
"""
    count = int(subprocess.run([sys.executable, "-c", fill, path], check=True, stdout=subprocess.PIPE).stdout)
    assert count > 0
    assert set(open_node(SqliteStore(path)).catch_up()) == {b"%d" % n for n in range(count)} | {b"room again"}


def test_processes_that_start_together_share_one_file(open_node, path):
    count = """
import asyncio, pathlib, sys
from schemary.store.errors import Conflict
from schemary.store.log import START
from schemary.store.sqlite import SqliteStore

async def main():
    store, position, state, done = SqliteStore(pathlib.Path(sys.argv[1])), START, {b"n": b"0"}, 0
    await store.open()
    while done < 50:
        position = await store.read(position, state.update)
        try:
            await store.append(position, [(b"n", b"%d" % (int(state[b"n"]) + 1))])
            done += 1
        except Conflict:
            pass

asyncio.run(main())
"""
    processes = [subprocess.Popen([sys.executable, "-c", count, path]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert open_node(SqliteStore(path)).catch_up() == {b"n": b"150"}


@pytest.mark.parametrize("look", [lambda s: s.read(START, list), lambda s: s.journal(limit=1, newest=True)])
def test_nodes_stay_sure_during_a_commit_until_one_reads_it(open_node, path, look):
    node, other = open_node(SqliteStore(path)), open_node(SqliteStore(path))

    async def look_while_committing():
        appending = asyncio.ensure_future(node.store.append(START, [(b"a", b"1")], [b"entry"]))
        await asyncio.sleep(0)
        # Without yielding, the append cannot return.
        with closing(sqlite3.connect(path)) as db:
            while not db.execute("SELECT 1 FROM records").fetchall():
                assert node.store.surely_ends_at(START)
        assert node.store.surely_ends_at(START)
        assert other.store.surely_ends_at(START)
        await look(other.store)
        assert not node.store.surely_ends_at(START)
        assert not other.store.surely_ends_at(START)
        assert node.store.surely_ends_at(await appending)

    node.run(look_while_committing())


def test_no_node_is_sure_of_an_old_position_once_a_commit_is_acknowledged(open_node, path):
    node, other = open_node(SqliteStore(path)), open_node(SqliteStore(path))
    node.append({b"a": b"1"})
    assert not other.store.surely_ends_at(START)


def test_a_restore_is_noticed_even_after_the_log_has_grown_back(open_node, path, tmp_path):
    away, busy = open_node(SqliteStore(path)), open_node(SqliteStore(path))
    away.append({b"a": b"1"})
    copy_database(path, tmp_path / "backup")
    away.append({b"b": b"lost"})
    copy_database(tmp_path / "backup", path)
    busy.catch_up()
    busy.run(busy.store.wait(busy.position, 0.1))
    assert busy.store.surely_ends_at(busy.position)
    busy.append({b"c": b"new"})
    assert busy.position.offset == away.position.offset
    with pytest.raises(PositionLost):
        away.catch_up()
    assert away.reload() == {b"a": b"1", b"c": b"new"}


def test_a_node_that_missed_expired_tombstones_must_reload(open_node, path):
    away, busy = open_node(SqliteStore(path)), open_node(SqliteStore(path, tombstone_seconds=0))
    away.append({b"a": b"1", b"b": b"1"})
    busy.catch_up()
    busy.append({b"a": None})
    busy.maintain()
    with pytest.raises(PositionLost):
        away.catch_up()
    assert away.reload() == busy.catch_up() == {b"b": b"1"}


def test_a_write_to_a_removed_file_is_not_acknowledged(open_node, path):
    node = open_node(SqliteStore(path))
    path.unlink()
    with pytest.raises(Unavailable, match="removed or replaced"):
        node.append({b"a": b"1"})


def test_a_newer_format_is_refused(open_node, path):
    open_node(SqliteStore(path)).close()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(Unusable, match="Upgrade Schemary"):
        open_node(SqliteStore(path))


def test_other_files_are_refused_and_left_alone(open_node, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    (tmp_path / "notes.txt").write_text("Not a database. " * 50)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for path in (*before, tmp_path, tmp_path / "notes.txt" / "store.db"):
        with pytest.raises(Unusable, match=path.name):
            open_node(SqliteStore(path))
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
