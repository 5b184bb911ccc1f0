"""A migration succeeds only over a whole copy."""

import gzip
import json
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.apicurio import Artifact
from tests.support.cli import Cli
from tests.support.migrating import PLAIN, following, trail
from tests.support.moving import fill, listed, other, schema, write_dump
from tests.support.pulsar import Topic, avro
from tests.support.security import Secured, acl, password_of
from tests.support.server import record
from tests.support.services import eventually
from tests.support.stub import Stub

V3 = "/apis/registry/v3"
VALIDATED = {"settings": {"redpanda.value.schema.id.validation": "true"}}
COMMENTED = 'syntax = "proto3";\n// Says who paid.\nmessage Note { string payer = 1; }\n'
SEVERITY_SCOPES = ["orders-value", "no-versions", ":.notes:", ":.:", ":.__GLOBAL:"]
ENCRYPT = {"domainRules": [{"name": "hide", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT"}]}


class Product(Stub):
    """Another product, with one version in each subject. `ids` gives each subject's ID."""

    def __init__(self, ids, *, cap=None, denied=(), keks=None, **fields):
        super().__init__()
        self.ids, self.cap, self.denied, self.keks, self.fields = ids, cap, denied, keks, fields

    def version(self, subject):
        text = json.dumps({"type": "fixed", "name": "F", "size": self.ids[subject]})
        return {"subject": subject, "version": 1, "id": self.ids[subject], "schema": text} | self.fields

    def answer(self, request):
        match urlsplit(request.path).path.strip("/").split("/"):
            case ["subjects"]:
                return [subject for subject in self.ids if subject not in self.denied][: self.cap]
            case ["subjects", subject, "versions", *number] if subject in self.ids:
                return self.version(subject) if number else [1]
            case ["schemas", "ids", id, *more] if holders := [s for s in self.ids if self.ids[s] == int(id)]:
                if holders[0] in self.denied:
                    return 403, {"error_code": 40301, "message": "Denied"}
                return [{"subject": s, "version": 1} for s in holders] if more else self.version(holders[0])
            case ["dek-registry", "v1", "keks"] if self.keks is not None:
                return self.keks
        return 404, {"error_code": 404, "message": "Not found"}


def stored_rows(tmp_path, api):
    """From a backup, less who made a version."""
    Cli(tmp_path, registry=api.url)("backup", "rows", "--force")
    items = map(json.loads, gzip.decompress((tmp_path / "rows").read_bytes()).splitlines()[1:-1])
    rows = [(table, value[1]) for table, value in items if table and not table.startswith("retired")]
    apart = {"version": {"created_by": ""}, "association": {"guid": "", "created_at": 0, "updated_at": 0}}
    return sorted(json.dumps([table, row | apart.get(table, {})], sort_keys=True) for table, row in rows)


def fill_every_dialect(api):
    fill(api)
    api.ok("PATCH", "/api/v1/topics/no-subject", VALIDATED)
    events = Topic(api, "acme", name="events")
    events.upload(avro("id", type="JSON"))
    events.set_namespace("isAllowAutoUpdateSchema", False)
    events.set_namespace("schemaCompatibilityStrategy", "ALWAYS_INCOMPATIBLE")
    Topic(api, "acme", "other", "texts").upload({"type": "STRING", "schema": "", "properties": {"a": "b"}})
    Artifact(api, "shop", "api").create("type Query { id: ID }", "GRAPHQL")
    Artifact(api, "shop", "item").create(json.dumps(json.loads(record("Item")), indent=2), version="1.0")
    api.register(":.notes:noted", COMMENTED, schemaType="PROTOBUF")
    for scope in SEVERITY_SCOPES:
        api.ok("PUT", f"/api/v1/severities/{scope}", {"PRECISION_LOST": "error"})
    item = f"{V3}/groups/shop/artifacts/item"
    api.ok("POST", f"{item}/versions/1.0/comments", {"value": "Approved"})
    api.ok("PUT", f"{item}/versions/1.0/state", {"state": "DEPRECATED"})
    api.ok("POST", f"{item}/branches", {"branchId": "stable", "versions": ["1.0"]})
    api.ok("POST", f"{item}/rules", {"ruleType": "VALIDITY", "config": "FULL"})
    draft = {"content": record("Item", optional=["a"]), "contentType": "application/json"}
    api.ok("POST", f"{item}/versions", {"version": "2.0", "isDraft": True, "content": draft})
    return item


def test_between_two_schemarys_every_row_goes_along(tmp_path, source, target, migrate):
    fill_every_dialect(source)
    assert "Verified" in migrate(source.url, target.url).out
    assert "no change" in migrate(source.url, target.url).out
    assert stored_rows(tmp_path, target) == stored_rows(tmp_path, source)


@pytest.mark.parametrize("way", ["migrate", "backup"])
def test_severities_and_protobufs_comments_go_along(tmp_path, source, target, migrate, way):
    fill_every_dialect(source)
    if way == "migrate":
        migrate(source.url, target.url)
    else:
        Cli(tmp_path, registry=source.url)("backup", "all")
        Cli(tmp_path, registry=target.url)("restore", "all")
    assert len(source.get("/api/v1/severities")) == len(SEVERITY_SCOPES)
    assert target.get("/api/v1/severities") == source.get("/api/v1/severities")
    assert "Says who paid." in target.send("GET", "/ui/c/local/subjects/:.notes:noted").text


@pytest.mark.parametrize("part", ["severities", "comments"])
def test_another_product_cannot_take_severities_or_protobufs_comments(source, target, migrate, part):
    source.register(
        "noted", COMMENTED if part == "comments" else COMMENTED.replace("// Says who paid.", ""), schemaType="PROTOBUF"
    )
    if part == "severities":
        source.ok("PUT", "/api/v1/severities/noted", {"MESSAGE_MOVED": "error"})
    assert "noted" in migrate(source.url, target.url + PLAIN, code=1).err


def test_following_mirrors_those_rows_too(tmp_path, source, target, migrate):
    item = fill_every_dialect(source)
    with following(tmp_path, source.url, target.url):
        source.ok("PUT", f"{item}/versions/2.0/state", {"state": "ENABLED"})
        source.ok("PUT", f"{item}/versions/1.0/state", {"state": "ENABLED"})
        source.ok("DELETE", f"{item}/branches/stable")
        eventually(lambda: target.send("GET", f"{item}/branches/stable").status == 404, "the branch to go")
    source.ok("DELETE", f"{item}/rules/VALIDITY")
    migrate(source.url, target.url, "--finish")
    assert stored_rows(tmp_path, target) == stored_rows(tmp_path, source)


@pytest.mark.parametrize("copied_before", [False, True])
def test_an_undelete_at_the_target_brings_back_what_it_would_at_the_source(source, target, migrate, copied_before):
    for fields in ((), ("a",), ("a", "b")):
        source.register("s", record("S", optional=fields))
    if copied_before:
        migrate(source.url, target.url)
    source.ok("DELETE", "/subjects/s/versions/2")
    source.ok("DELETE", "/subjects/s")
    migrate(source.url, target.url)
    target.ok("POST", "/api/v1/subjects/s/undelete")
    assert target.get("/subjects/s/versions") == [1, 3]


def test_a_global_id_that_the_target_has_used_is_not_given_twice(source, target, migrate):
    target.ok("PUT", "/mode/own", {"mode": "IMPORT"})
    target.register("own", '"long"', id=500)
    source.register("s", '"int"')
    assert "global IDs of s" in migrate(source.url, target.url, code=1).err
    migrate(source.url, target.url, "--allow-partial")
    assert sorted(version["globalId"] for version in target.get(f"{V3}/search/versions")["versions"]) == [1, 2]


def test_other_formats_are_missed_through_confluents_api_too(source, target, migrate):
    Artifact(source, "default", "api").create("type Query { id: ID }", "GRAPHQL")
    assert "other formats (api)" in migrate(source.url + PLAIN, target.url, code=1).err


@pytest.mark.parametrize("operation", ["ALL", "READ"])
def test_a_subject_that_cannot_be_read_fails_the_run(target, migrate, operation):
    with Secured() as old:
        for subject in ("hidden", "open"):
            old.admin.register(subject, '"int"')
        old.user("mover", acl("mover", "ALL"), acl("mover", "ALL", "*"), deny("mover", operation, "hidden"))
        mover = "--from-opt", "user=mover", "--from-opt", f"pass={password_of('mover')}"
        for flags in ([], ["--dry-run"], ["--follow"]):
            assert "1 subject that this user may not read" in migrate(old.url, target.url, *mover, *flags, code=1).err
        assert trail(target) == []
        outcome = migrate(old.url, target.url, *mover, "--allow-partial", "--format", "json").json
    assert (outcome["verified"], bool(outcome["left_behind"])) == (False, True)
    assert list(listed(target)) == [("open", 1)]


def deny(user, operation, subject):
    return acl(user, operation, subject) | {"permission": "DENY"}


def test_subjects_past_a_capped_listing_are_found_by_their_ids(target, migrate):
    ids = {f"s{n}": 100_001 + n for n in range(60)} | {"after-a-gap": 100_075, "sharing": 100_001}
    with Product(ids, cap=7) as product:
        assert "Verified" in migrate(product.url, target.url).out
        assert len(product.requests) < 10_000, "the gap below 100,001 is probed only at its ends"
    assert listed(target) == {(subject, 1): (id, False) for subject, id in ids.items()}


@pytest.mark.parametrize("hidden", ["a", "b", "c"])
def test_an_id_that_another_product_denies_fails_the_run(target, migrate, hidden):
    with Product({"a": 1, "b": 2, "c": 3}, denied=[hidden]) as product:
        assert f"may not read: {product.ids[hidden]}" in migrate(product.url, target.url, code=1).err


def test_encryption_keys_are_not_left_behind_in_silence(tmp_path, target, migrate):
    with Product({"a": 1}, keks=["payments"]) as product:
        assert "the KEK 'payments'" in migrate(product.url, target.url, code=1).err
    dump = write_dump(tmp_path / "dump", [schema("people", 1, 1, '"int"', ruleSet=ENCRYPT)])
    assert "encryption keys for the rules of people" in migrate(dump, target.url, code=1).err


def test_a_skipped_record_of_a_topic_fails_the_run(tmp_path, target, migrate):
    dump = write_dump(tmp_path / "dump", [schema("a", 1, 1, '"int"'), ("junk", "junk")])
    assert "offset 1" in migrate(dump, target.url, code=1).err
    assert "partial" in migrate(dump, target.url, "--allow-partial").out


def test_ids_that_compaction_may_have_hidden_stay_unused(tmp_path, target, migrate):
    migrate(write_dump(tmp_path / "dump", [schema("a", 1, 1, '"int"'), other("NOOP", None, None)], start=4), target.url)
    assert target.register("new", '"long"')["id"] == 6


def test_nulls_and_a_lasting_rate_limit_stop_nothing(target, migrate):
    requests = count(1)

    class Limited(Product):
        def answer(self, request):
            if "deleted" in parse_qs(urlsplit(request.path).query) and next(requests) < 12:
                return 429, {"error_code": 429, "message": "Too many requests"}, {"Retry-After": 0}
            return super().answer(request)

    with Limited({"a": 1, "b": 2}, references=None, schemaType=None) as product:
        assert migrate(product.url, target.url).err.count("429") == 1
    assert len(listed(target)) == 2
