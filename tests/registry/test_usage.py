"""Reports of what topics hold: how they add up, how often they are written, and the verdicts that rest on them."""

from collections import Counter
from itertools import chain, count
from random import Random

import pytest

from schemary.api.telemetry import Receipt, Stamp
from schemary.api.usage import HOUR, Label, PartitionReport, Run, TopicReport, UsageReport
from schemary.client.errors import Unreachable
from schemary.client.outbox import Outbox
from schemary.registry.admin import migrated_rows
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Incompatible
from schemary.registry.subjects import admission, configuring, deleting
from schemary.registry.subjects.proposals import Proposal
from schemary.registry.usage import fetches, reports, views, watches
from schemary.registry.usage.rows import Fetcher, TopicUsage
from tests.support.registry import Registry, record, replayed, rows_of
from tests.support.usage import V1, V2, V3

SEQUENCES = count()
MINUTE = 60_000


@pytest.fixture
def clock(monkeypatch):
    """Its one item is the time."""
    now = [1_800_000_000_000]
    monkeypatch.setattr(Transaction, "now", property(lambda _: now[0]))
    return now


@pytest.fixture
def orders(registry):
    """Its versions have the IDs 1 and 2."""
    for schema in (V1, V2):
        registry.register("orders-value", schema)
    return registry


def run(id, first, last, records=None, part="value"):
    return Run(Label(part, "id", id), first, last, records or last - first + 1)


def tell(registry, *runs, topic="orders", cluster="a", start=0, scanned=None, stamp=None, at_once=False, **fields):
    """Whether it was taken."""
    partition = PartitionReport(0, start, scanned=scanned, runs=list(runs))
    told = TopicReport(cluster, topic, partitions=[partition], **{"compacted": False} | fields)
    return not registry.run(reports.record, UsageReport(stamp or Stamp("r", next(SEQUENCES)), [told], at_once)).later


def held(registry, topic="orders"):
    return {each.id: each for found in registry.run(views.of_topic, topic, None) for each in found.schemas}


def verdict(registry, subject="orders-value", schema=V3):
    found = registry.run(admission.check, subject, Proposal(schema), None, explain=True).comparison
    return "refused" if found.findings else found.warnings[0].message if found.warnings else "passes"


@pytest.mark.parametrize("seed", range(20))
def test_whatever_order_reports_come_in_each_record_counts_once_and_each_offset_named_is_real(orders, seed):
    random, log, start, scanned_to, delayed = Random(seed), [], 0, 0, []

    def runs_in(offsets):
        by_id = {id: [at for at in offsets if log[at] == id] for id in (1, 2)}
        return [run(id, own[0], own[-1], len(own)) for id, own in by_id.items() if own]

    for _ in range(40):
        step = random.choice(["produce", "produce", "deliver", "scan", "scan again", "delete"])
        if step == "produce":
            size = random.randint(1, 9)
            log += random.choices((1, 2), (random.random(), 0.5), k=size)
            delayed.append((runs_in(range(len(log) - size, len(log))), start))
        elif step == "deliver" and delayed:
            runs, start_then = delayed.pop(random.randrange(len(delayed)))
            tell(orders, *runs, start=start_then, at_once=True)
        elif step == "delete" and seed % 2:
            start = random.randint(start, len(log))
        elif "scan" in step:
            begin = 0 if "again" in step else scanned_to
            runs, scanned_to = runs_in(range(max(begin, start), len(log))), len(log)
            tell(orders, *runs, start=start, scanned=(begin, len(log)), again="again" in step, at_once=True)
    for runs, start_then in delayed:
        tell(orders, *runs, start=start_then, at_once=True)
    tell(orders, start=start, at_once=True)

    real, found = Counter(log[start:]), held(orders)
    assert found.keys() == real.keys()
    for id, each in found.items():
        assert each.offset >= start
        assert log[each.offset] == id
        assert each.records == real[id] or (each.estimated and start)
    assert rows_of(replayed(chain(*orders.store.commits))) == rows_of(orders.state)


def test_a_repeated_report_and_an_overtaken_scan_add_nothing(orders):
    for _ in range(2):
        tell(orders, run(1, 0, 9), stamp=Stamp("gateway", 7))
    assert held(orders)[1].records == 10
    tell(orders, run(1, 0, 11), scanned=(0, 12))
    with pytest.raises(reports.ScanOvertaken):
        tell(orders, run(1, 0, 12), scanned=(0, 13))
    assert held(orders)[1].records == 12


def test_a_day_of_reports_writes_a_small_row_once_in_five_minutes_and_news_at_once(orders, clock):
    before = len(orders.store.commits)
    for minute in range(24 * 60):
        clock[0] += MINUTE
        made_up, label = run(1000 + minute, minute * 10, minute * 10), Label("value", "id", 2)
        hours, writers = [(clock[0] // HOUR * HOUR, label, 9)], [(label, f"client-{minute}", "")]
        tell(orders, run(2, minute * 10 + 1, minute * 10 + 9), made_up, hours=hours, writers=writers)
    assert len(orders.store.commits) - before <= 24 * 12 + 21
    assert len(orders.store.commits[-1][0][1]) < 10_000
    while tell(orders, run(2, 20_000, 20_000)):
        pass
    assert tell(orders, run(1, 20_001, 20_001))
    assert verdict(orders) == "refused"
    assert tell(orders, start=20_002)
    assert verdict(orders) == "passes"


def test_looks_that_find_no_change_are_seldom_written_yet_keep_a_refusal_certain(orders, clock):
    tell(orders, run(1, 0, 0))
    before = len(orders.store.commits)
    for _ in range(120):
        clock[0] += MINUTE
        assert tell(orders)
        assert held(orders)[1].doubt is None
    assert len(orders.store.commits) - before <= 8
    clock[0] += 31 * MINUTE
    assert "may still hold 1 record of version 1" in verdict(orders)
    orders.register("orders-value", V3)


def test_a_topic_without_a_registered_schema_gets_no_row(orders):
    tell(orders, run(99, 0, 5), run(98, 0, 5, part="key"), topic="logs")
    assert not orders.state.rows(TopicUsage)


@pytest.mark.parametrize(
    ("level", "refused"), [("BACKWARD", True), ("FULL", True), ("FORWARD", False), ("NONE", False)]
)
def test_the_levels_that_promise_to_read_old_records_are_held_to_it(orders, level, refused):
    orders.configure("orders-value", compatibility_level=level)
    assert verdict(orders) == "passes"
    tell(orders, run(1, 0, 4))
    assert (verdict(orders) == "refused") is refused
    assert orders.check("orders-value", V3, number=2) == []


def test_a_soft_deleted_version_counts_even_under_a_transitive_level_until_forced(orders):
    orders.configure("orders-value", compatibility_level="BACKWARD_TRANSITIVE")
    orders.run(deleting.delete_version, "orders-value", 1, permanent=False)
    tell(orders, run(1, 0, 4))
    with pytest.raises(Incompatible, match="holds 5 records of version 1, one at partition 0, offset 4"):
        orders.register("orders-value", V3)
    orders.register("orders-value", V3, unchecked=True)
    assert verdict(orders) == "passes"


def test_records_count_for_their_own_subject_and_not_for_others_with_the_same_id(orders):
    for subject in ("returns-value", ":.staging:orders-value"):
        for schema in (V1, V2):
            orders.register(subject, schema)
    tell(orders, run(1, 0, 4))
    assert [verdict(orders, subject) for subject in ("returns-value", ":.staging:orders-value")] == ["passes"] * 2
    tell(orders, run(1, 0, 4), cluster="b", context=".staging")
    tell(orders, start=5)
    assert [verdict(orders, subject) for subject in ("orders-value", ":.staging:orders-value")] == ["passes", "refused"]
    tell(orders, run(1, 0, 4), topic="orders.retry")
    assert "may not belong to this subject" in verdict(orders)


def test_a_late_report_about_a_deleted_topic_brings_nothing_back(orders):
    tell(orders, run(1, 0, 4), topic_id="first")
    tell(orders, run(2, 0, 1), topic_id="second")
    tell(orders, run(1, 5, 9), topic_id="first")
    gone = TopicReport("a", "orders", "first", deleted=True)
    orders.run(reports.record, UsageReport(Stamp("late", 0), [gone]))
    assert {id: each.records for id, each in held(orders).items()} == {2: 2}


def test_a_principal_that_fetches_everything_has_one_bounded_row(registry, clock):
    registry.register("orders-value", record(id="int"))
    before = len(registry.store.commits)
    for _ in range(50):
        registry.run(fetches.record, [("reader", "orders-value", 1)])
    assert len(registry.store.commits) == before + 1
    for first in range(0, 30_000, 300):
        registry.run(fetches.record, [("crawler", "orders-value", id) for id in range(first, first + 300)])
    assert len(registry.store.commits) <= before + 21
    assert len(registry.state.get(Fetcher, "crawler").fetched) == 1000
    clock[0] += 61 * 24 * HOUR
    registry.run(fetches.expire)
    assert not registry.state.rows(Fetcher)


def test_one_process_at_a_time_scans_and_another_takes_over_from_a_dead_one(registry, clock):
    before = len(registry.store.commits)
    for _ in range(600):
        clock[0] += 1000
        assert [registry.run(watches.hold_lease, holder) for holder in "ab"] == [True, False]
    assert len(registry.store.commits) - before <= 10
    clock[0] += 2 * MINUTE
    assert [registry.run(watches.hold_lease, holder) for holder in "ba"] == [True, False]


def test_an_outbox_repeats_an_unanswered_report_unchanged_and_keeps_what_is_put_off(registry):
    sent, answers = [], [Unreachable(), Receipt([0]), Receipt()]

    def send(stamp, entries):
        sent.append((stamp.sequence, [(key, [*value]) for key, value in entries]))
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    outbox = Outbox("tests", send, list, list.extend)
    for value in (1, 2):
        outbox.entry("topic").append(value)
        registry.wait(outbox.report())
    assert sent == [(1, [("topic", [1])]), (1, [("topic", [1])]), (2, [("topic", [1, 2])])]


def test_a_migration_copies_what_topics_hold(orders):
    tell(orders, run(1, 0, 4), groups={"billing": {0: 2}})
    with Registry() as target:
        target.run(configuring.set_mode, "", "IMPORT", force=False)
        target.run(migrated_rows.put, [row for row in migrated_rows.every_row(orders.state) if row.table == "usage"])
        assert target.state.rows(TopicUsage) == orders.state.rows(TopicUsage)
