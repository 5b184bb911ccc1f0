import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import msgspec

from schemary.registry.audit import audit_log
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.runtime import yielding
from schemary.store.log import START
from schemary.store.sqlite import SqliteStore
from schemary.testing import RegistryProcess

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def entry(subject, principal="bob", days=0):
    at = int((NOON + timedelta(days=days)).timestamp() * 1000)
    return msgspec.json.encode(AuditEntry(at, principal, "", "config.set", subject))


def with_log(path, entries, then=None):
    async def fill():
        store = SqliteStore(path)
        await store.open()
        try:
            await store.append(START, [], entries)
            return then and await then(store)
        finally:
            await store.close()

    # In a thread, since the browser's event loop has this one.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, fill()).result()


def test_filters_find_old_entries_and_whole_days_in_the_list_and_the_export(tmp_path, browse):
    old = [entry("before", "alice", -1), entry("wanted", "alice"), entry("after", "alice", 1)]
    with_log(tmp_path / "db", old + [entry("noise", days=2)] * 21_000)
    with RegistryProcess(store=f"sqlite:///{tmp_path / 'db'}") as server:
        browser = browse(server.url)
        browser.open("/audit?subject=wanted")
        assert [row[3] for row in browser.rows] == ["wanted"]
        browser.open("/audit?principal=User:alice")
        assert [row[3] for row in browser.rows] == ["after", "wanted", "before"]
        browser.fill({"From day": "2026-03-10", "Until day": "2026-03-10"})
        with browser.page.expect_download() as download:
            browser.click("Export JSON Lines")
        assert download.value.path().read_bytes().count(b"\n") == 1
        browser.sees("1 entry,")
        assert [row[3] for row in browser.rows] == ["wanted"]
        browser.fill({"Until time": "11:00"})
        browser.sees("No entries match")
        browser.open("/audit?until=2026-03-10T13:30")
        assert browser.page.get_by_label("Until time").input_value() == "13:30"


def test_other_work_gets_turns_while_the_log_is_read(tmp_path, monkeypatch):
    # So that the outcome does not depend on how fast the machine is.
    monkeypatch.setattr(yielding, "_TURN_SECONDS", -1)

    async def longest_run(store):
        seen, runs = [], []

        async def read():
            async for offset, _ in audit_log.entries(store, newest=False):
                seen.append(offset)

        reading = asyncio.create_task(read())
        while not reading.done():
            await asyncio.sleep(0)
            runs.append(len(seen) - sum(runs))
        return sum(runs), max(runs)

    total, longest = with_log(tmp_path / "db", [entry("a")] * 5000, longest_run)
    assert total == 5000
    assert longest <= 500
