import json
import signal
from shutil import copy
from urllib.request import urlretrieve
from zipfile import ZipFile

import pytest

from schemary.testing import RegistryProcess
from tests.support.migrating import PLAIN, Relay, either_api, following, trail
from tests.support.moving import ADDRESS, ORDER, TO_ADDRESS, answers, fill, listed, schema, write_dump
from tests.support.security import ADMIN_PASSWORD, Secured, acl, password_of
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.stub import Stub


@pytest.fixture(scope="module")
def full():
    with RegistryProcess() as server:
        fill(api := Http(server.url))
        yield api


@either_api
def test_everything_arrives_and_a_second_run_writes_nothing(full, target, migrate, suffix):
    at_source = trail(full)
    assert "Verified" in migrate(full.url + suffix, target.url + suffix).out
    assert answers(target, times=not suffix) == answers(full, times=not suffix)
    assert trail(full) == at_source

    written = trail(target)
    assert "no change" in migrate(full.url + suffix, target.url + suffix).out
    assert trail(target) == written
    assert target.register("new", record("New"))["id"] == 10


def test_a_dry_run_counts_and_writes_nothing(full, target, migrate):
    outcome = migrate(full.url, target.url, "--dry-run", "--format", "json").json
    assert outcome["changes"]["versions_copied"] == outcome["versions"] == len(listed(full))
    assert not outcome["verified"]
    assert trail(target) == []


@pytest.mark.parametrize("clash", ["ID", "purged ID", "version"])
def test_a_clash_is_found_before_anything_is_written(full, target, migrate, clash):
    if clash == "version":
        target.ok("PUT", "/mode/address", {"mode": "IMPORT"})
        target.register("address", ADDRESS, id=500)
    else:
        target.register("own", record("Own"))
    if clash == "purged ID":
        target.purge("own")
    before = trail(target)
    for flags in ([], ["--dry-run"], ["--follow"]):
        assert "version 1 of 'address'" in migrate(full.url, target.url, *flags, code=1).err
    assert trail(target) == before


def test_what_the_target_gained_after_the_move_is_left_alone(source, target, migrate):
    source.register("s", record("R"))
    source.register("old", record("Old"))
    migrate(source.url, target.url)
    target.register("s", record("R", optional=["a"]))
    source.purge("old")
    for flags in ([], ["--finish"]):
        assert "version 2 of 's'" in migrate(source.url, target.url, *flags).err
    assert set(listed(target)) == {("s", 1), ("s", 2), ("old", 1)}


@either_api
def test_following_mirrors_each_kind_of_change_until_finish(source, target, migrate, tmp_path, suffix):
    fill(source)
    with following(tmp_path, source.url + suffix, target.url + suffix, "--permanent-deletes") as follower:
        for subject in ("new", ":.elsewhere:new", "users-value"):
            assert target.send("POST", f"/subjects/{subject}/versions", {"schema": '"int"'}).code == 42205
        source.ok("DELETE", "/mode/users-value")
        source.ok("DELETE", "/subjects/users-value/versions/3")
        source.ok("DELETE", "/subjects/retired?permanent=true")
        source.ok("DELETE", "/config/users-value")
        source.ok("DELETE", "/associations/resources/topic-1")
        source.ok("DELETE", "/associations/resources/topic-2?cascadeLifecycle=true")
        source.purge("caf%C3%A9")
        source.register("caf%C3%A9", record("Reborn"))
        source.register(":.late:s", record("Late"))
        eventually(lambda: listed(target) == listed(source), "the target to catch up")
        # Only the ID may be left of it by the time that the follower looks.
        follower.send_signal(signal.SIGSTOP)
        source.register("brief", record("Brief"))
        source.purge("brief")
        follower.send_signal(signal.SIGCONT)
        source.ok("PUT", "/mode", {"mode": "READONLY"})

        assert "read-only" in migrate(source.url + suffix, target.url + suffix, "--finish", "--permanent-deletes").err
        assert follower.wait(30) == 0
    assert answers(target) == answers(source)
    target.ok("PUT", "/mode", {"mode": "READWRITE"})
    assert target.register("new", record("New"))["id"] == 12


@pytest.mark.parametrize("follow", [False, True])
def test_a_schema_that_is_registered_during_a_read_keeps_its_id(source, target, migrate, tmp_path, follow):
    class Busy(Relay):
        def answer(self, request):
            if request.path == "/api/v1/migration":
                source.register("late", record("Late"))
            return super().answer(request)

    source.register("early", record("Early"))
    with Busy(source) as relay:
        if follow:
            with following(tmp_path, relay.url, target.url + PLAIN):
                eventually(lambda: len(listed(target)) == 2, "the late schema")
        else:
            migrate(relay.url, target.url + PLAIN)
    assert listed(target) == listed(source) == {("early", 1): (1, False), ("late", 1): (2, False)}


def test_finish_erases_what_the_source_erased_while_nobody_followed(source, target, migrate, tmp_path):
    target.register(":.own:s", record("Own"))
    source.register("kept", record("Kept"))
    source.register("secret", record("Secret"))
    with following(tmp_path, source.url, target.url):
        source.ok("PUT", "/config/kept", {"alias": "secret"})
        eventually(lambda: target.send("GET", "/config/kept").status == 200, "the alias")
    source.ok("DELETE", "/config/kept")
    source.register("kept", record("Kept", optional=["a"]))
    source.purge("secret")
    migrate(source.url, target.url, "--finish", "--permanent-deletes")
    assert set(listed(target)) == {("kept", 1), ("kept", 2), (":.own:s", 1)}
    assert target.get("/mode") == {"mode": "READWRITE"}


@either_api
def test_soft_deleted_versions_may_be_referenced_or_share_an_id(target, migrate, tmp_path, suffix):
    spaced = json.dumps(json.loads(ADDRESS), indent=3, sort_keys=True)
    records = [
        schema("orders", 1, 2, ORDER, references=TO_ADDRESS),
        schema("address", 1, 7, spaced, deleted=True),
        schema("address", 3, 7, spaced),
        schema("invalid", 1, 3, "not a schema"),
    ]
    migrate(write_dump(tmp_path / "dump", records), target.url + suffix)
    assert listed(target) == {
        ("orders", 1): (2, False),
        ("address", 1): (7, True),
        ("address", 3): (7, False),
        ("invalid", 1): (3, False),
    }
    assert target.get("/schemas/ids/7")["schema"] == spaced


def test_a_version_that_cannot_be_copied_is_named_and_can_be_left_out(target, migrate, tmp_path):
    records = [schema("fine", 1, 1, '"int"'), schema("orphan", 1, 8, ORDER, references=TO_ADDRESS)]
    dump = write_dump(tmp_path / "dump", records)
    assert "version 1 of 'orphan' refers to version 1 of 'address'" in migrate(dump, target.url, code=1).err
    assert trail(target) == []
    migrate(dump, target.url, "--exclude", "orphan")
    assert target.register("new", '"long"')["id"] == 9


class Narrow(Stub):
    """A product with no listing of schemas, contexts or associations, which reprints what it is given."""

    def __init__(self, behind, *, drops=()):
        super().__init__()
        self.behind, self.drops = behind, drops

    def answer(self, request):
        if request.path.startswith(("/schemas", "/contexts", "/associations", "/v1", "/api")):
            return 404, {"error_code": 404, "message": "Not found"}, {}
        body = {k: v for k, v in json.loads(request.body).items() if k not in self.drops} if request.body else None
        reply = self.behind.send(request.command, request.path.replace("verbatim", "ignored"), body)
        shown = reply.json
        if isinstance(shown, dict):
            shown = {name: value for name, value in shown.items() if name not in ("guid", "ts", "deleted")}
        return reply.status, shown, {}


def test_references_go_100_deep(tmp_path, target, migrate):
    def link(number):
        references = [{"name": f"N{number - 1}", "subject": f"s{number - 1}", "version": 1}] if number else []
        return schema(f"s{number}", 1, number + 1, record(f"N{number}"), references=references)

    dump = write_dump(tmp_path / "dump", map(link, range(102)))
    assert "'s101' has references nested more than 100 deep" in migrate(dump, target.url, code=1).err
    assert "101 versions" in migrate(dump, target.url, "--exclude", "s101").out


def test_a_product_with_few_routes_can_be_the_source(full, target, migrate):
    with Narrow(full) as narrow:
        migrate(narrow.url, target.url)
    assert answers(target)["versions"] == answers(full)["versions"]


def test_a_version_with_no_text_is_named_and_can_be_left_out(source, target, migrate):
    class Textless(Narrow):
        def answer(self, request):
            status, shown, headers = super().answer(request)
            if request.path.startswith("/subjects/hollow/versions/1"):
                del shown["schema"]
            return status, shown, headers

    source.register("hollow", '"int"')
    source.register("sound", '"long"')
    with Textless(source) as product:
        assert "version 1 of 'hollow' has no text" in migrate(product.url, target.url, code=1).err
        migrate(product.url, target.url, "--exclude", "hollow")
    assert target.get("/subjects") == ["sound"]


@either_api
def test_only_another_product_gets_inherited_settings_written_out(source, target, migrate, suffix):
    source.register(":.staging:s", '"int"')
    source.ok("PUT", "/config/:.__GLOBAL:", {"validateFields": True})
    source.ok("PUT", "/config/:.staging:", {"compatibility": "FULL"})
    source.ok("PUT", "/config/:.staging:s", {"normalize": True})
    migrate(source.url, target.url + suffix)
    target.ok("PUT", "/config/:.staging:", {"compatibility": "NONE"})
    config = target.get("/config/:.staging:s")
    assert (config["compatibilityLevel"], config.get("validateFields")) == (
        ("FULL", True) if suffix else ("NONE", None)
    )


def test_a_target_may_reprint_a_schema_but_not_lose_part_of_it(target, migrate, tmp_path):
    records = [schema("s", 1, 1, json.dumps(json.loads(ADDRESS), sort_keys=True))]
    with Narrow(target, drops=["metadata"]) as narrow:
        assert "Printed differently" in migrate(write_dump(tmp_path / "dump", records), narrow.url).err
        records.append(schema("t", 1, 2, '"int"', metadata={"properties": {"a": "b"}}))
        assert "other metadata" in migrate(write_dump(tmp_path / "dump", records), narrow.url, code=1).err
    assert target.get("/mode") == {"mode": "IMPORT"}


def test_each_side_has_its_own_credentials(migrate):
    with Secured() as old, Secured() as new:
        old.admin.register("s", record("R"))
        old.user(
            "reader", acl("reader", "READ"), acl("reader", "DESCRIBE_CONFIGS"), acl("reader", "DESCRIBE_CONFIGS", "*")
        )
        reader = "--from-opt", "user=reader", "--from-opt", f"pass={password_of('reader')}"
        migrate(old.url, new.url, *reader, env={"SCHEMARY_USER": "admin", "SCHEMARY_PASS": ADMIN_PASSWORD}, code=1)
        assert listed(new.admin) == {}
        migrate(old.url, new.url, *reader, env={"SCHEMARY_TO_USER": "admin", "SCHEMARY_TO_PASS": ADMIN_PASSWORD})
        assert listed(new.admin) == {("s", 1): (1, False)}


def test_a_registry_is_not_migrated_into_itself(full, migrate):
    assert "same registry" in migrate(full.url, full.url, "--follow", code=1).err


@pytest.mark.parametrize("form", ["url", "zip"])
def test_apicurio_moves_with_its_ids(source, target, migrate, tmp_path, form):
    v3 = "/apis/registry/v3"
    source.register("gap", record("Gap"))
    source.purge("gap")
    for name, kind, text in ("address", "AVRO", ADDRESS), ("api", "GRAPHQL", "type Query { a: Int }"):
        first = {"version": "1.0", "content": {"content": text, "contentType": "application/json"}}
        source.ok(
            "POST", f"{v3}/groups/shop/artifacts", {"artifactId": name, "artifactType": kind, "firstVersion": first}
        )
    given = source.url + v3
    if form == "zip":
        urlretrieve(f"{given}/admin/export", given := tmp_path / "EXPORT.ZIP")
        with ZipFile(ruled := copy(given, tmp_path / "rules.zip"), "a") as archive:
            archive.writestr("r.ContractRule.json", "{}")
        assert "contract rules" in migrate(ruled, target.url, code=1).err
        assert "contract rules" in migrate(ruled, f"{target.url}/contexts/.part", "--allow-partial", "--dry-run").err

    assert "2 versions copied" in migrate(given, target.url, "--dry-run").out
    assert trail(target) == []
    migrate(given, target.url)
    assert "no change" in migrate(given, target.url).out
    assert target.get(f"{v3}/search/versions") == source.get(f"{v3}/search/versions")

    target.register(":.busy:own", record("Own"))
    target.register(":.busy:own", record("Own", optional=["a"]))
    assert "global ID 2" in migrate(given, f"{target.url}/contexts/.busy", "--dry-run", code=1).err


def test_following_waits_out_a_source_that_is_down(target, tmp_path):
    with RegistryProcess() as old, following(tmp_path, old.url, target.url) as follower:
        old.stop()
        assert b"Trying again" in follower.stderr.readline()
        Http(old.start().url).register("s", record("R"))
        eventually(lambda: listed(target) == {("s", 1): (1, False)}, "the copy")
