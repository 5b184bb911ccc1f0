"""What a migration deletes or overwrites, when the source is empty, older, partly readable or cut off."""

import pytest

from schemary.testing import RegistryProcess
from tests.support.cli import Cli
from tests.support.migrating import PLAIN, Relay, either_api, following, trail
from tests.support.moving import listed, schema, write_dump
from tests.support.security import Secured, acl, password_of
from tests.support.server import Http, record
from tests.support.services import eventually

ERASING = "--permanent-deletes"


def stock(api, *subjects):
    for subject in subjects:
        api.register(subject, record(subject.title()))
        api.ok("PUT", f"/config/{subject}", {"compatibility": "FULL"})


def held(api):
    return listed(api), [api.send("GET", f"/config/{subject}").json for subject, _ in listed(api)]


@either_api
@pytest.mark.parametrize("subjects", ["", "ab", "wxyz"], ids=["empty", "older", "another"])
def test_following_stops_when_the_source_is_replaced(tmp_path, source, target, migrate, suffix, subjects):
    stock(source, *"abc")
    with RegistryProcess() as other, Relay(source) as relay:
        stock(Http(other.url), *subjects)
        with following(tmp_path, relay.url + suffix, target.url, ERASING) as follower:
            before = held(target)
            relay.behind = Http(other.url)
            assert follower.wait(60) == 1
            assert b"empty, older or another registry" in follower.stderr.read()
        for flag in ("--follow", "--finish"):
            assert "empty, older" in migrate(relay.url + suffix, target.url, flag, ERASING, code=1).err
        assert (held(target), len(before[0])) == (before, 3)
        if subjects != "wxyz":
            migrate(relay.url + suffix, target.url)
            assert (held(target), target.get("/mode")) == (before, {"mode": "READWRITE"})


def test_a_restored_source_is_noticed_even_if_only_a_setting_was_lost(tmp_path, source, target, migrate):
    stock(source, "a")
    Cli(tmp_path, registry=source.url)("backup", "file")
    source.ok("PUT", "/config/a", {"compatibility": "FULL_TRANSITIVE"})
    with RegistryProcess() as restored, Relay(source) as relay:
        Cli(tmp_path, registry=restored.url)("restore", "file")
        with following(tmp_path, relay.url, target.url):
            pass
        relay.behind = Http(restored.url)
        assert "has been restored" in migrate(relay.url, target.url, "--finish", code=1).err
    assert target.get("/config/a") == {"compatibilityLevel": "FULL_TRANSITIVE"}


def test_a_dump_that_was_cut_short_finishes_nothing(tmp_path, target, migrate):
    records = [schema("a", 1, 1, '"int"'), schema("b", 1, 1, '"int"')]
    with following(tmp_path, write_dump(tmp_path / "dump", records), target.url):
        pass
    cut = write_dump(tmp_path / "dump", records[:1])
    assert "now ends at 0" in migrate(cut, target.url, "--finish", ERASING, code=1).err
    assert listed(target) == {("a", 1): (1, False), ("b", 1): (1, False)}


def test_a_subject_that_becomes_unreadable_is_not_taken_for_deleted(tmp_path, target, migrate):
    mover = "--from-opt", "user=mover", "--from-opt", f"pass={password_of('mover')}"
    with Secured() as old:
        stock(old.admin, "a", "b")
        old.user("mover", acl("mover", "ALL"), acl("mover", "ALL", "*"))
        with following(tmp_path, old.url, target.url, ERASING, *mover) as follower:
            before = held(target)
            old.admin.ok("POST", "/security/acls", [acl("mover", "ALL", "b") | {"permission": "DENY"}])
            assert follower.wait(60) == 1
        migrate(old.url, target.url, "--finish", ERASING, "--allow-partial", *mover)
    assert held(target) == before


@either_api
def test_a_permanent_delete_becomes_a_soft_one_unless_asked_for(tmp_path, source, target, migrate, suffix):
    stock(source, "kept", "gone")
    with following(tmp_path, source.url + suffix, target.url):
        source.purge("gone")
        eventually(lambda: listed(target)["gone", 1] == (2, True), "the soft delete")
    source.register("gone", record("Reborn"))
    assert ERASING in migrate(source.url + suffix, target.url, "--finish", code=1).err
    source.purge("gone")
    assert "only soft-deleted" in migrate(source.url + suffix, target.url, "--finish").err
    assert "Gone" in target.get("/schemas/ids/2")["schema"]
    assert target.get("/config/gone") == {"compatibilityLevel": "FULL"}


def test_a_delete_is_never_forced(tmp_path, source, target):
    stock(source, "kept", "used")
    with following(tmp_path, source.url, target.url, ERASING) as follower:
        target.ok("POST", "/api/v1/sightings", {"seen": [["orders", 2]]})
        source.purge("used")
        assert follower.wait(60) == 1
        assert b"gateway has seen" in follower.stderr.read()
    assert target.send("GET", "/schemas/ids/2").status == 200


def set_own(target):
    for scope in ("", "/s", "/:.staging:"):
        target.ok("PUT", f"/config{scope}", {"compatibility": "FULL_TRANSITIVE"})
    for scope in ("", "/s", "/:.staging:"):
        target.ok("PUT", f"/mode{scope}", {"mode": "READONLY"})


def assert_own(target):
    for scope in ("", "/s", "/:.staging:"):
        assert target.get(f"/config{scope}")["compatibilityLevel"] == "FULL_TRANSITIVE"
        assert target.get(f"/mode{scope}") == {"mode": "READONLY"}


@either_api
@pytest.mark.parametrize("followed", [False, True])
def test_what_the_source_does_not_set_stays_as_the_target_has_it(tmp_path, source, target, migrate, suffix, followed):
    set_own(target)
    for subject in ("s", ":.staging:s"):
        source.register(subject, '"int"')
    source.ok("PUT", "/config", {"normalize": True})
    if followed:
        with following(tmp_path, source.url + suffix, target.url):
            pass
    result = migrate(source.url + suffix, target.url, *(["--finish"] if followed else []))
    assert "FULL_TRANSITIVE for the default context" in result.err
    assert_own(target)
    assert target.get("/config")["normalize"]


@pytest.mark.parametrize("writes", [1, 3, 6, 8, 10])
def test_a_run_that_is_cut_off_loses_none_of_the_targets_settings(source, target, migrate, writes):
    set_own(target)
    for subject in ("s", ":.staging:s"):
        source.register(subject, '"int"')
    source.ok("PUT", "/config/s", {"normalize": True})
    with Relay(target, writes) as relay:
        migrate(source.url, relay.url, code=1)
    assert "Verified" in migrate(source.url, target.url).out
    assert_own(target)


def test_another_product_is_not_taken_out_of_read_only_mode(source, target, migrate):
    set_own(target)
    source.register("s", '"int"')
    before = trail(target)
    assert "The target is read-only" in migrate(source.url, target.url + PLAIN, code=1).err
    assert trail(target) == before
