"""How gateways' reports of bad records add up."""

import time

import pytest

from schemary.api.telemetry import Stamp
from schemary.api.violations import Violation, ViolationReport
from schemary.registry.topics import settings, violations
from tests.support.registry import Registry

MINUTE, DAY = 60_000, 86_400_000


@pytest.fixture
def clock(monkeypatch, registry):
    """Its one item is the time, in ms."""
    now = [1000 * DAY]
    monkeypatch.setattr(time, "time_ns", lambda: now[0] * 1_000_000)
    registry.run(lambda tx: settings.change(tx, "orders", {"schemary.validation.action": "warn"}, replace=False))
    return now


def report(registry, reporter, sequence, *clients, principal=None, at=None, stopping=False):
    at = at or time.time_ns() // 1_000_000
    counts = [("orders", Violation(id, principal, "framing", None, 3, 1, 1, at, at, f"at {at}")) for id in clients]
    sent = ViolationReport(Stamp(reporter, sequence), counts, stopping)
    return registry.run(lambda tx: violations.record(tx, sent, settings.followed(tx.state))).later


def found(registry):
    return registry.run(violations.find, "orders")


def test_gateways_add_up_a_retry_counts_once_and_another_node_sees_the_same(registry, clock):
    report(registry, "one", 1, "a", at=500)
    report(registry, "two", 1, "a", "b", at=200)
    report(registry, "one", 1, "a", at=500)
    report(registry, "one", 2, "a", at=300)

    assert found(registry)[0] == Violation("a", None, "framing", None, 9, 3, 3, 200, 500, "at 500")
    with Registry(registry.store) as other:
        report(other, "two", 1, "a", "b", at=200)
        assert [each.records for each in found(other)] == [9, 3]


def test_made_up_client_ids_lose_no_record_and_do_not_hide_another_principal(registry, clock):
    report(registry, "one", 1, *map(str, range(500)), principal="flood")
    report(registry, "one", 2, "honest", principal="shop")
    assert [(each.principal, each.records) for each in found(registry) if each.client_id is None] == [
        ("flood", 1200),
        ("shop", 3),
    ]

    for number in range(150):
        report(registry, "two", number, "x", principal=f"user{number}", stopping=True)
    assert len(found(registry)) == 201
    assert sum(each.records for each in found(registry)) == 3 * 651


def test_a_count_is_rewritten_about_once_a_minute_however_many_report(registry, clock):
    commits, put_off = len(registry.store.commits), 0
    for second in range(600):
        clock[0] += 1000
        put_off += len(report(registry, f"gateway{second % 7}", second, "a"))

    written = len(registry.store.commits) - commits
    assert written <= 20 + 10
    assert found(registry)[0].batches == written == 600 - put_off
    assert report(registry, "last", 1, "a", stopping=True) == []


def test_counts_age_out_and_go_with_their_topic(registry, clock):
    report(registry, "one", 1, "old", at=clock[0] + 100 * DAY)
    clock[0] += 30 * DAY
    report(registry, "one", 2, "new")
    clock[0] += MINUTE
    registry.run(violations.erase_old)
    assert [each.client_id for each in found(registry)] == ["new"]

    registry.run(settings.forget, "orders")
    report(registry, "one", 3, "late")
    assert found(registry) == []
