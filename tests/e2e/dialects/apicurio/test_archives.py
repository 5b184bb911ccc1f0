"""Export and import of Apicurio's zip."""

import io
import json
import struct
import zipfile
from urllib.request import urlopen

import pytest

from tests.support.apicurio import V2, V3, Artifact, link, v2_export, zipped
from tests.support.pulsar import Topic, payload
from tests.support.security import acl
from tests.support.server import record

ORDER = json.dumps({"type": "record", "name": "Order", "fields": [{"name": "to", "type": "Address"}]})
MANIFEST = {"m.Manifest.json": {}}
SAMPLE = v2_export(
    ("sales", "order", "1.0", 70, 41, ORDER, link("Address", None, "address", "2")),
    (None, "address", "2", 50, 40, record("Address", "city")),
)


@pytest.fixture
def root(name):
    return f"/contexts/.{name}"


def load(api, root, data, query="", headers=None):
    return api.send(
        "POST", f"{root}{V3}/admin/import{query}", data, {"Content-Type": "application/zip", **(headers or {})}
    )


def export(api, path):
    with urlopen(f"{api.url}{path}/admin/export") as reply:
        return reply.read()


def test_an_import_keeps_ids_and_new_ones_follow_them(api, root):
    assert load(api, root, SAMPLE).status == 204
    assert api.send("GET", f"{root}{V2}/ids/globalIds/70").text == ORDER
    assert api.get(f"{root}/schemas/ids/41")["references"] == [{"name": "Address", "subject": "address", "version": 2}]
    order = Artifact(api, "sales", "order", root)
    assert api.get(f"{order.path}/versions/1.0")["createdOn"] == "2023-11-14T22:13:20Z"
    added = order.add(record("Breaking", "x"))
    assert (added["globalId"], added["contentId"]) == (71, 42)


@pytest.mark.parametrize("generation", [V2, V3])
def test_an_export_comes_back_the_same(api, root, generation):
    address, order = Artifact(api, "default", "a%2Fb", root), Artifact(api, "sales", "order", root)
    address.id = "a/b"
    address.create(record("Address"), version="v1", labels={"k": "v", "plain": None}, branches=["stable"])
    address.add(record("Address", optional=["zip"]))
    address.set_state("2", "DISABLED")
    address.set_rule("VALIDITY", "FULL")
    api.ok("POST", f"{address.path}/versions/v1/comments", {"value": "Hello"})
    order.create(ORDER, references=[link("Address", "default", "a/b", "v1")])
    api.ok("POST", f"{root}{V3}/groups/sales/rules", {"ruleType": "COMPATIBILITY", "config": "FULL"})
    paths = [
        f"{address.path}/versions/v1/comments",
        f"{order.path}/versions/1/references",
        f"{root}{V3}/search/versions",
    ]
    if generation == V3:
        order.add("unfinished", isDraft=True)
        paths += [f"{address.path}/branches", f"{root}{V3}/search/artifacts", f"{root}{V3}/groups"]

    copy = f"{root}-copy"
    assert load(api, copy, export(api, root + generation)).status == 204
    for path in paths:
        assert api.get(path.replace(root, copy)) == api.get(path)
    assert Artifact(api, "sales", "order", copy).try_add(record("Order")).status == 409
    assert Artifact(api, "default", "a%2Fb", copy).try_add(record("Address", "x")).status == 409


CONTRACT = {
    "metadata": {"properties": {"owner": "sales", "pin": "hunter2"}, "sensitive": ["pin"]},
    "ruleSet": {"domainRules": [{"name": "r", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "true"}]},
}


@pytest.mark.parametrize("generation", [V2, V3])
def test_an_export_keeps_metadata_rule_sets_and_settings(api, root, generation):
    api.ok("PUT", f"{root}/config", {"defaultMetadata": {"properties": {"site": "north"}}, "normalize": True})
    api.register(f":{root.rpartition('/')[2]}:orders", record("Order"), **CONTRACT)
    api.ok("PUT", f"{root}/mode/orders", {"mode": "READONLY"})
    data, copy = export(api, root + generation), f"{root}-copy"
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert archive.namelist()[-1] == "schemary-extras", "Apicurio stops reading there"
        assert b"hunter2" not in archive.read("schemary-extras")
    for _ in range(2):
        assert load(api, copy, data, "?requireEmptyRegistry=false").status == 204
    for path, fields in (
        ("/subjects/orders/versions/1", ("id", "guid", "metadata", "ruleSet")),
        ("/config/orders?defaultToGlobal=true", ("defaultMetadata", "normalize", "compatibilityLevel")),
        ("/config", ("defaultMetadata", "normalize")),
        ("/mode/orders", ("mode",)),
    ):
        original, copied = api.get(root + path), api.get(copy + path)
        assert [copied[field] for field in fields] == [original[field] for field in fields]


def test_an_archive_that_is_cut_off_damaged_or_for_another_key_imports_nothing(api, empty_api, root):
    api.register(f":{root.rpartition('/')[2]}:orders", record("Order"), **CONTRACT)
    data = export(api, root + V3)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        damaged = zipped({name: archive.read(name) for name in archive.namelist()} | {"schemary-extras": "{"})
    for given, cause in ((data[:-100], "zip"), (damaged, "schemary-extras"), (data, "--secret-key-file")):
        refused = load(empty_api, "", given)
        assert (refused.status, cause in refused.json["title"]) == (400, True)
    assert empty_api.get("/subjects?deleted=true") == []


def test_apicurios_contract_rules_are_left_behind_only_when_asked(api, root):
    data = v2_export((None, "a", "1", 1, 1, '"int"'), **{"rules/r.ContractRule.json": {"ruleName": "r"}})
    assert load(api, root, data).status == 409
    assert load(api, root, data, "?skipContractRules=true").status == 204


def test_a_clash_refuses_the_whole_import_and_a_repeat_is_harmless(api, root):
    assert load(api, root, SAMPLE).status == 204
    assert load(api, root, SAMPLE).status == 409
    assert load(api, root, SAMPLE, "?requireEmptyRegistry=false").status == 204
    for global_id, content_id in ((70, 90), (90, 40)):
        other = v2_export((None, "fine", "1", 80, 80, record("Fine")), (None, "x", "1", global_id, content_id, '"int"'))
        refused = load(api, root, other, "?requireEmptyRegistry=false")
        assert (refused.status, "another context" in refused.json["title"]) == (409, True)
    assert api.get(f"{root}{V3}/search/versions")["count"] == 2
    renumber = {"X-Registry-Preserve-GlobalId": "false", "X-Registry-Preserve-ContentId": "false"}
    assert load(api, root, other, "?requireEmptyRegistry=false", renumber).status == 204
    assert api.get(f"{root}{V3}/search/versions")["count"] == 4


def test_imported_rules_reach_only_imported_artifacts(api, root):
    own = Artifact(api, "default", "own", root)
    own.create(record("A"))
    rule = {"rules/C.GlobalRule.json": {"ruleType": "COMPATIBILITY", "configuration": "FORWARD"}}
    data = v2_export((None, "theirs", "1", 9, 9, record("A", "x")), **rule)
    assert load(api, root, data, "?requireEmptyRegistry=false").status == 204
    assert own.try_add(record("A", "x")).status == 409
    assert api.get(f"{root}/config/theirs")["compatibilityLevel"] == "FORWARD"


def test_what_could_not_be_registered_is_imported_and_flagged(api, root):
    data = v2_export((None, "bad", "1", 1, 1, "{"), (None, "lost", "1", 2, 2, ORDER, link("Address", None, "gone")))
    assert load(api, root, data).status == 204
    assert api.get(f"{root}{V3}/search/versions?labels=schemary.invalid")["count"] == 2
    assert api.send("GET", f"{root}{V3}/ids/globalIds/2").text == ORDER


def test_only_apicurio_shows_an_invalid_import(api, root):
    mixed = [(None, "mixed", str(n), n + 1, n + 1, text) for n, text in enumerate(["[", '"int"', "]"], 1)]
    assert load(api, root, v2_export((None, "bad", "1", 1, 1, "{"), *mixed)).status == 204
    assert api.get(f"{root}/subjects") == [f":{root.removeprefix('/contexts/')}:mixed"]
    assert api.get(f"{root}/subjects/mixed/versions") == [2]
    assert api.get(f"{root}/subjects/mixed/versions/latest")["id"] == 3
    assert [api.send("GET", f"{root}/schemas/ids/{id}").status for id in (1, 2, 3, 4)] == [404, 404, 200, 404]
    assert [api.send("GET", f"{root}{V3}/ids/contentIds/{id}").text for id in (1, 2, 4)] == ["{", "[", "]"]
    assert api.send("POST", f"{root}/subjects/bad/versions", {"schema": '"int"'}).status == 422
    assert api.ok("POST", f"{root}/subjects/mixed/versions", {"schema": '"long"'})["version"] == 4
    assert api.send("DELETE", f"{root}{V3}/groups/default/artifacts/bad").status == 204


def test_a_deleted_global_id_comes_back_only_for_the_same_schema(api, root):
    first = v2_export((None, "a", "1", 7, 1, '"int"'))
    assert load(api, root, first).status == 204
    api.ok("DELETE", f"{root}{V3}/groups/default/artifacts/a")
    refused = load(api, root, v2_export((None, "b", "1", 7, 2, '"long"')))
    assert (refused.status, "global ID 7" in refused.json["title"]) == (409, True)
    assert load(api, root, first).status == 204


def test_a_group_imported_alone_refers_to_what_is_already_here(api, root):
    Artifact(api, "default", "address", root).create(record("Address"))
    data = v2_export(("sales", "order", "1", 9, 9, ORDER, link("Address", None, "address")))
    assert load(api, root, data, "?requireEmptyRegistry=false").status == 204
    assert api.get(f"{root}{V3}/search/versions?labels=schemary.invalid")["count"] == 0
    assert "Address" in api.get(f"{root}/schemas/ids/9")["schema"]


def test_an_import_cannot_add_another_kind_of_version_to_an_artifact(api, root):
    Artifact(api, "default", "a", root).create("<a/>", "XML")
    refused = load(api, root, v2_export((None, "a", "2", 9, 9, '"int"')), "?requireEmptyRegistry=false")
    assert (refused.status, "it is XML here" in refused.json["title"]) == (409, True)


def test_an_export_keeps_the_type_of_each_version(api, root):
    api.ok("PUT", f"{root}/config", {"compatibility": "NONE"})
    api.ok("POST", f"{root}/subjects/a/versions", {"schema": record("A")})
    api.ok("POST", f"{root}/subjects/a/versions", {"schema": "{}", "schemaType": "JSON"})
    assert load(api, f"{root}-copy", export(api, root + V3)).status == 204
    versions = api.get(f"{root}-copy{V3}/search/versions")["versions"]
    assert [version["artifactType"] for version in versions] == ["AVRO", "JSON"]


def test_a_draft_never_takes_the_place_of_a_version_in_an_export(api, root):
    Artifact(api, "default", "a", root).create("unfinished", isDraft=True)
    assert load(api, root, v2_export((None, "b", "1", 9, 1, '"int"')), "?requireEmptyRegistry=false").status == 204
    assert load(api, f"{root}-copy", export(api, root + V3)).status == 204
    assert [Artifact(api, "default", id, f"{root}-copy").content("1").text for id in "ab"] == ["unfinished", '"int"']


def test_an_export_leaves_out_what_only_pulsar_shows(api, root, name):
    Topic(api, name).upload(payload("EXTERNAL"))
    with urlopen(f"{api.url}{V3}/admin/export?groupId={name}%2Fprod") as reply:
        assert load(api, root, reply.read()).status == 204
    assert api.get(f"{root}{V3}/search/artifacts")["count"] == 0


def test_a_version_that_only_pulsar_shows_stays_hidden_under_a_later_one(api, root, name):
    topic = Topic(api, "public", name)
    topic.upload(payload("EXTERNAL"))
    topic.delete()
    topic.upload(payload("AVRO", record("Order")))
    artifact = Artifact(api, name, "orders")
    assert artifact.labels() == artifact.labels("branches/latest/versions") == ["2"]
    assert api.send("GET", f"{artifact.path}/versions/1").status == 404
    with urlopen(f"{api.url}{V3}/admin/export?groupId={name}") as reply:
        assert load(api, root, reply.read()).status == 204


def test_a_client_that_accepts_only_json_gets_a_link_to_the_export(api, root):
    assert load(api, root, SAMPLE).status == 204
    href = api.ok("GET", f"{root}{V3}/admin/export?groupId=sales", headers={"Accept": "application/json"})["href"]
    with urlopen(api.url + href) as reply:
        assert load(api, f"{root}-copy", reply.read()).status == 204
    assert api.get(f"{root}-copy{V3}/search/artifacts")["count"] == 1


def test_a_json_schema_with_no_place_for_its_references_is_not_dereferenced(api, root):
    Artifact(api, "default", "a", root).create("{}", "JSON")
    Artifact(api, "default", "b", root).create('{"$ref": "a"}', "JSON", references=[link("a", "default", "a")])
    with zipfile.ZipFile(io.BytesIO(export(api, root + V3))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    broken = zipped({name: data.replace(b'{"$ref"', b'{"definitions": 1, "$ref"') for name, data in files.items()})
    assert load(api, f"{root}-copy", broken).status == 204
    assert Artifact(api, "default", "b", f"{root}-copy").content("1", "?references=DEREFERENCE").status == 400


def test_read_only_mode_refuses_an_import(api, root):
    api.ok("PUT", f"{root}/mode", {"mode": "READONLY"})
    assert load(api, root, SAMPLE).status == 409


def test_the_grant_on_backups_is_enough_and_the_trail_names_its_holder(secured, root, name):
    operator = secured.user(name, acl(name, "WRITE", "backups", "ADMIN"))
    assert load(operator, root, SAMPLE).status == 204
    entries = secured.admin.get(f"/api/v1/audit?principal={name}")["entries"]
    assert [entry["action"] for entry in entries] == ["archive.import", "version.import", "version.import"]


def understated():
    data = bytearray(zipped({"a": bytes(100 * 2**20), **MANIFEST}))
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, 10)
    return bytes(data)


def bzipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("m.Manifest.json", "{}")
    return buffer.getvalue()


BAD_ARCHIVES = {
    "Bad CRC": understated,
    "deflated or stored": bzipped,
    "cannot be read as a zip": lambda: SAMPLE[:200],
    "no manifest": lambda: zipped({"a.txt": "a"}),
    "is not valid": lambda: zipped({"c.Content.json": {"contentId": 2**40}, **MANIFEST}),
    "in a circle": lambda: v2_export((None, "a", "1", 1, 1, ORDER, link("Address", None, "a"))),
    "use 1 to 256": lambda: v2_export((None, "a", "1" * 5000, 1, 1, '"int"')),
    "artifact ID": lambda: v2_export((None, "a\n", "1", 1, 1, '"int"')),
}


@pytest.mark.parametrize("reason", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_with_the_reason(api, root, reason):
    answer = load(api, root, BAD_ARCHIVES[reason]())
    assert (answer.status, reason in answer.json["title"]) == (400, True), answer.text
