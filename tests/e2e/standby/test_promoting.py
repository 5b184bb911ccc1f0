"""Promoting a standby, and rejoining the old primary."""

import pytest

from tests.e2e.cluster.history import ABSENT, Operation, Schema
from tests.e2e.standby.check import FAULTS, check, judge
from tests.support.security import Receiver
from tests.support.server import record
from tests.support.services import eventually
from tests.support.standby import backup_items


def test_a_planned_switch_loses_nothing_and_moves_the_webhooks(sites, pair):
    primary, standby = pair
    spare = sites.add(following=primary)
    receiver = sites.enter_context(Receiver())
    primary.api.ok("POST", "/api/v1/webhooks", {"name": "hook", "url": receiver.url, "actions": ["version."]})
    primary.api.register("before", record("Before"))
    (event,) = eventually(lambda: receiver.events, "the delivery")
    eventually(lambda: primary.api.get("/api/v1/webhooks")[0]["delivered_up_to"] >= event["id"], "its record")
    spare.reaches("following")
    primary.api.ok("PUT", "/api/v1/settings/freeze_writes", {"value": True})

    assert "No write was lost" in standby.cli("promote", "--planned").out
    assert "frozen" in standby.api.send("POST", "/subjects/after/versions", {"schema": record("After")}).text
    standby.cli("cluster", "unfreeze")
    standby.api.register("after", record("After"))
    eventually(lambda: len(receiver.events) > 1, "the new primary's delivery")
    assert [event["subject"] for event in receiver.events] == ["before", "after"]
    assert "read-only standby" in primary.cli("cluster", "unfreeze", code=1).err
    assert "already handed over" in spare.cli("promote", "--planned", code=1).err

    # Its flags still say --standby-of.
    standby.kill()
    assert standby.start().status["role"] == "primary"
    assert "already a primary" in standby.cli("promote", code=1).err


def test_an_old_primary_shares_no_id_and_rejoins_after_saving_what_only_it_holds(pair, tmp_path):
    old, new = pair
    old.api.register("shared", record("Shared"))
    new.has("/subjects/shared/versions/1")
    old.link.refuse()
    assert "still a standby" in new.cli("promote", "--planned", code=1).err
    new.cli("promote")
    for context in ("", ":.fresh:"):
        lost = {old.api.register(f"{context}lost{n}", record(f"Lost{n}"))["id"] for n in range(3)}
        kept = {new.api.register(f"{context}kept{n}", record(f"Kept{n}"))["id"] for n in range(3)}
        assert max(lost) + 1_000_000 < min(kept)

    old.link.heal()
    old.reaches("demoted")
    assert "Start it with --standby-of" in old.cli("standby", "rejoin", "--dry-run", code=1).err
    old.stop()
    old.follow(new).start()
    listed = old.cli("standby", "rejoin", "--dry-run").table
    assert {"TABLE": "version", "ITEM": "lost0 version 1, ID 2", "ON-PRIMARY": "missing"} in listed
    assert not [row for row in listed if "shared" in row["ITEM"]]
    assert old.api.send("POST", "/api/v1/standby/rejoin", {"token": "unlisted"}).status == 409
    old.cli("standby", "rejoin", "--save", "no-folder/old.backup", code=1)
    assert "lost0" in old.api.get("/subjects")

    assert old.cli("standby", "rejoin", "--save", "old.backup").table == listed
    assert any("Lost0" in row for row in backup_items(tmp_path / "old.backup")[1])
    old.cli("standby", "status", "--wait", 60)
    everything = "/schemas?subjectPrefix=:*:&deleted=true"
    assert sorted(old.api.get(everything), key=str) == sorted(new.api.get(everything), key=str)
    registered = [entry["subject"] for entry in old.api.get("/api/v1/audit?action=version.register")["entries"]]
    assert [registered.count(subject) for subject in ("shared", "lost0", "kept0")] == [1, 1, 1]


def test_fencing_that_arrives_during_a_rejoin_does_not_spoil_it(pair):
    old, new = pair
    old.link.refuse()
    old.api.register("own", record("Own"))
    new.promote()
    old.kill()
    token = old.follow(new).start().api.get("/api/v1/standby/differences")["token"]
    old.link.heal()
    eventually(lambda: old.api.get("/api/v1/audit?action=standby.handover")["entries"], "the fencing")
    old.api.ok("POST", "/api/v1/standby/rejoin", {"token": token})
    old.reaches("following")


def test_only_the_primary_exports(sites, pair):
    primary, standby = pair
    target = sites.add()
    exporter = {"name": "out", "contextType": "NONE", "config": {"schema.registry.url": target.url}}
    primary.api.ok("POST", "/exporters", exporter)
    primary.api.register("before", record("Before"))
    target.has("/subjects/before/versions/1")
    standby.promote(planned=True)
    id = standby.api.register("after", record("After"))["id"]
    eventually(lambda: standby.api.get("/exporters/out/status")["state"] == "PAUSED", "the pause")
    assert target.api.get("/subjects") == ["before"]
    standby.api.ok("PUT", "/exporters/out/resume")
    assert target.has("/subjects/after/versions/1")["id"] == id


def test_the_history_holds_through_every_fault(tmp_path):
    report = check(tmp_path, [None, None], faults=len(FAULTS), operations=1500, seed=1)
    assert (report.violations, report.surprises) == ([], [])
    assert set(report.faults) == {fault.__name__ for fault in FAULTS}


@pytest.mark.parametrize(
    ("later", "finding"),
    [(("register", "t", Schema(0, 2), 1), "two schemas"), (("latest", "s", None, ABSENT), "No order")],
)
def test_the_judge_finds_a_reused_id_and_a_lost_write(later, finding):
    history = [Operation("register", "s", Schema(0, 1), 1, 0, 1), Operation(*later, 2, 3)]
    assert finding in "".join(judge([history], []))
