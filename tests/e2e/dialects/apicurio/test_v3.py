"""Apicurio's v3 API: drafts, states, branches, rules, references and search."""

import hashlib
import io
import json
import zipfile
from urllib.request import urlopen

import jsonschema_rs
import pytest

from schemary.testing import RegistryProcess
from tests.support.apicurio import V3, Artifact, link
from tests.support.server import Http, record

ORDER = json.dumps({"type": "record", "name": "Order", "fields": [{"name": "to", "type": "Address"}]})


@pytest.fixture
def a(api, name):
    return Artifact(api, name, "a")


def openapi(**paths):
    return json.dumps({"openapi": "3.0.3", "info": {"title": "T", "version": "1"}, "paths": paths})


def test_content_comes_back_byte_for_byte_by_every_id(api, a, name):
    text = "\ufeff" + json.dumps(json.loads(record(name, "x")), indent=1).replace("\n", "\r\n")
    version = a.create(text)
    digest = hashlib.sha256(text.encode()).hexdigest()
    for path in (f"globalIds/{version['globalId']}", f"contentIds/{version['contentId']}", f"contentHashes/{digest}/"):
        assert api.send("GET", f"{V3}/ids/{path}").text == text
    twin = Artifact(api, name, "twin").create(text)
    assert twin["contentId"] == version["contentId"]
    assert twin["globalId"] != version["globalId"]


def test_a_dry_run_answers_and_stores_nothing(api, a):
    assert a.create(record("A"), query="?dryRun=true")["version"] == "1"
    assert api.send("GET", a.path).status == 404
    assert api.send("GET", f"{V3}/groups/{a.group}").status == 404


def test_an_artifact_needs_no_version_and_outlives_its_last(api, a):
    api.ok("POST", a.collection, {"artifactId": "a", "artifactType": "AVRO", "name": "Empty"})
    a.set_rule("COMPATIBILITY", "FULL")
    a.add(record("A"))
    api.ok("DELETE", f"{a.path}/versions/1")
    assert [one["name"] for one in api.get(a.collection)["artifacts"]] == ["Empty"]
    assert api.get(f"{a.path}/rules") == ["COMPATIBILITY"]
    api.ok("DELETE", a.path)
    a.create(record("A"))
    assert api.get(f"{a.path}/rules") == []


def test_a_draft_is_unchecked_and_unseen_until_it_is_published(api, a):
    a.create(record("A", "x"))
    draft = a.add("not yet a schema", isDraft=True, name="Next")
    api.ok("POST", f"{a.path}/versions/2/comments", {"value": "Soon"})
    assert api.send("GET", f"{V3}/ids/globalIds/{draft['globalId']}").status == 404
    assert api.get(f"/subjects/{a.group}:a/versions") == [1]
    assert a.labels("branches/drafts/versions") == ["2"]
    assert a.set_state("2", "ENABLED").status == 400

    def rewrite(text):
        return api.send("PUT", f"{a.path}/versions/2/content", {"content": text, "contentType": "application/json"})

    rewrite(record("A", "x", "y"))
    assert a.set_state("2", "ENABLED").json["name"] == "RuleViolationException"
    rewrite(record("A", "x", optional=["y"]))
    assert a.set_state("2", "ENABLED").status == 204
    latest = api.get(f"{a.path}/versions/branch%3Dlatest")
    assert (latest["globalId"], latest["name"], latest["state"]) == (draft["globalId"], "Next", "ENABLED")
    assert len(api.get(f"{a.path}/versions/2/comments")) == 1
    assert (rewrite(record("A")).status, a.set_state("2", "DRAFT").status) == (409, 400)


def test_a_drafts_label_is_kept_from_other_dialects(api, a):
    a.create(record("A"))
    a.add(record("A", optional=["y"]), isDraft=True)
    api.register(f"{a.group}:a", record("A", optional=["z"]))
    assert a.set_state("2", "ENABLED").status == 204
    assert sorted(a.labels()) == ["1", "2", "2.1"]


def test_deprecated_is_served_with_a_header_and_disabled_only_by_content_id(api, a, name):
    a.create(record(name))
    second = a.add(record(name, optional=["x"]))
    a.set_state("2", "DEPRECATED")
    by_id = api.send("GET", f"{V3}/ids/globalIds/{second['globalId']}")
    assert a.content().headers["X-Registry-Deprecated"] == by_id.headers["X-Registry-Deprecated"] == "true"
    a.set_state("2", "DISABLED")
    assert (a.content("2").status, a.content().text) == (404, record(name))
    assert api.send("GET", f"{V3}/ids/globalIds/{second['globalId']}").status == 404
    assert api.send("GET", f"{V3}/ids/contentIds/{second['contentId']}").status == 200
    a.add(record(name, optional=["x"]))
    assert a.labels() == ["1", "2", "3"]


def test_branches_are_ordered_and_forget_deleted_versions(api, a):
    a.create(record("A"), branches=["1.x"])
    a.add(record("A", optional=["x"]), branches=["1.x"])
    a.add(record("A", optional=["y"]))
    assert a.labels("branches/1.x/versions") == ["2", "1"]
    api.ok("POST", f"{a.path}/branches/1.x/versions", {"version": "3"})
    api.ok("DELETE", f"{a.path}/versions/3")
    a.add(record("A", optional=["z"]))
    assert api.get(f"{a.path}/versions/branch=1.x")["version"] == "2"
    assert api.send("DELETE", f"{a.path}/branches/latest").status == 409
    api.ok("DELETE", f"{a.path}/branches/1.x")
    assert [branch["branchId"] for branch in api.get(f"{a.path}/branches")["branches"]] == ["latest"]


def test_the_nearest_rule_applies(api, a):
    a.create(record("A"))
    api.ok("POST", f"{V3}/groups/{a.group}/rules", {"ruleType": "COMPATIBILITY", "config": "NONE"})
    a.add(record("A", "x"))
    a.set_rule("COMPATIBILITY", "BACKWARD")
    assert a.try_add(record("A", "y")).status == 409
    again = api.send("POST", f"{a.path}/rules", {"ruleType": "COMPATIBILITY", "config": "FULL"})
    assert again.json["name"] == "RuleAlreadyExistsException"
    assert api.send("PUT", f"{a.path}/rules/COMPATIBILITY", {"config": "SIDEWAYS"}).status == 400
    api.ok("DELETE", f"{a.path}/rules/COMPATIBILITY")
    assert a.try_add(record("A", "y")).status == 200


def test_validity_says_how_far_a_document_is_checked(api, a):
    unfinished = '{"openapi": "3.0.3", "paths": {}}'
    a.create("{ not: [valid", "OPENAPI")
    a.set_rule("VALIDITY", "SYNTAX_ONLY")
    assert (a.try_add("{ not: [valid").status, a.try_add(unfinished).status) == (409, 200)
    api.ok("PUT", f"{a.path}/rules/VALIDITY", {"config": "FULL"})
    assert "info" in a.try_add(unfinished).json["causes"][0]["description"]


def test_an_api_is_compared_and_a_format_with_no_comparison_says_so(api, a, name):
    a.create(openapi(**{"/orders": {"get": {"responses": {"200": {"description": "OK"}}}}}), "OPENAPI")
    a.set_rule("COMPATIBILITY", "BACKWARD")
    assert "/orders" in a.try_add(openapi()).json["causes"][0]["description"]
    xml = Artifact(api, name, "xml")
    xml.create("<a/>", "XML")
    refused = api.send("POST", f"{xml.path}/rules", {"ruleType": "COMPATIBILITY", "config": "FULL"})
    assert (refused.status, "cannot be compared" in refused.json["title"]) == (400, True)
    api.ok("POST", f"{V3}/groups/{name}/rules", {"ruleType": "COMPATIBILITY", "config": "FULL"})
    assert "cannot be compared" in xml.try_add("<b/>").json["title"]


def test_integrity_wants_each_reference_once_and_none_missing(api, a, name):
    Artifact(api, name, "id").create('{"type": "string"}', "JSON")
    body = {"200": {"description": "OK", "content": {"application/json": {"schema": {"$ref": "id.json"}}}}}
    text, reference = openapi(**{"/a": {"get": {"responses": body}}}), link("id.json", name, "id")
    a.create(text, "OPENAPI")
    assert a.try_add(text, [link("id.json", name, "id", "9")]).json["name"] == "RuleViolationException"
    a.set_rule("INTEGRITY", "ALL_REFS_MAPPED,NO_DUPLICATES")
    assert [a.try_add(text, given).status for given in ([], [reference] * 2, [reference])] == [409, 409, 200]
    assert f"/groups/{name}/artifacts/id/versions/1/content" in a.content(query="?references=REWRITE").text


def test_references_are_followed_both_ways_and_are_part_of_the_hash(api, a, name):
    address = Artifact(api, name, "address")
    address.create(record("Address", "city"), version="v1")
    a.create(ORDER, references=[link("Address", name, "address", "v1")])
    assert api.get(f"{address.path}/versions/v1/references?refType=INBOUND") == [link("Address", name, "a")]
    graph = api.get(f"{a.path}/versions/1/references/graph")
    assert [edge["targetNodeId"] for edge in graph["edges"]] == [f"{name}:address:v1"]
    suffix = f'[{{"groupId":"{name}","artifactId":"address","version":"v1","name":"Address"}}]'
    digest = hashlib.sha256((ORDER + suffix).encode()).hexdigest()
    assert api.send("GET", f"{V3}/ids/contentHashes/{digest}").text == ORDER
    assert api.send("DELETE", address.path).status == 409
    api.ok("DELETE", f"{V3}/groups/{name}?permanent=true")
    assert api.get(a.collection)["count"] == 0


def test_a_dereferenced_json_schema_stands_alone(api, a, name):
    parts = {"$id": "https://example.com/parts.json", "$defs": {"id": {"$ref": "#/$defs/n"}, "n": {"type": "integer"}}}
    Artifact(api, name, "parts").create(json.dumps(parts), "JSON")
    text = json.dumps({"type": "object", "properties": {"default": {"$ref": "parts.json#/$defs/id"}}})
    a.create(text, "JSON", references=[link("parts.json#/$defs/id", name, "parts")])
    validator = jsonschema_rs.validator_for(a.content(query="?references=DEREFERENCE").json, offline=True)
    assert (validator.is_valid({"default": 1}), validator.is_valid({"default": "1"})) == (True, False)


def test_a_ref_that_goes_through_an_id_is_dereferenced_and_rewritten(api, a, name):
    Artifact(api, name, "mass").create('{"type": "number"}', "JSON")
    text = json.dumps({"$id": "https://example.com/s/box.json", "items": {"$ref": "mass.json"}})
    a.create(text, "JSON", references=[link("https://example.com/s/mass.json", name, "mass")])
    validator = jsonschema_rs.validator_for(a.content(query="?references=DEREFERENCE").json, offline=True)
    assert (validator.is_valid([1]), validator.is_valid(["1"])) == (True, False)
    assert "/artifacts/mass/" in a.content(query="?references=REWRITE").json["items"]["$ref"]


def test_search_filters_orders_and_pages(api, name):
    made = [Artifact(api, name, id).create(record(name), labels={"Tier": id}) for id in ("b", "c", "a")]

    def ids(kind, query, body=None):
        found = api.ok("POST" if body else "GET", f"{V3}/search/{kind}?groupId={name}&{query}", body)
        return [one["artifactId"] for one in found[kind]]

    assert ids("artifacts", "orderby=artifactId&order=desc&offset=1&limit=1") == ["b"]
    assert ids("artifacts", f"contentId={made[0]['contentId']}") == ["a", "b", "c"]
    assert ids("versions", f"globalId={made[1]['globalId']}") == ids("versions", "labels=tier:c") == ["c"]
    assert ids("versions", "orderby=globalId&order=desc", record(name).encode()) == ["a", "c", "b"]
    spaced = record(name).replace(",", " , ").encode()
    assert (ids("versions", "artifactId=a", spaced), ids("versions", "artifactId=a&canonical=true", spaced)) == (
        [],
        ["a"],
    )
    assert api.get(f"{V3}/search/groups?groupId={name[:-2]}*")["count"] == 1
    assert api.send("GET", f"{V3}/search/versions?orderby=colour").status == 400


def test_a_search_keeps_an_artifacts_drafts_with_its_versions_when_the_order_ties(api, name):
    for id in "ab":
        artifact = Artifact(api, name, id)
        artifact.create(record("A"), name="same")
        artifact.add(record("B"), name="same", isDraft=True)
    found = api.get(f"{V3}/search/versions?groupId={name}&orderby=name")["versions"]
    assert [one["artifactId"] + one["version"] for one in found] == ["a1", "a2", "b1", "b2"]


def test_two_addresses_never_share_a_subject(api, name):
    Artifact(api, "default", f"{name}:a").create(record("A"))
    grouped = Artifact(api, name, "a")
    assert (api.send("GET", grouped.path).status, grouped.try_create(record("A")).status) == (404, 409)
    Artifact(api, name, "b").create(record("A"))
    assert Artifact(api, "default", f"{name}:c").try_create(record("A")).status == 409
    assert Artifact(api, "default", f":.{name}:a").try_create(record("A")).status == 400


def test_a_document_keeps_its_type(a):
    a.create("<a/>", "XML")
    assert a.try_create(record("A"), "AVRO", "?ifExists=CREATE_VERSION").status == 409


def test_a_context_is_a_registry_of_its_own(api, a, name):
    elsewhere = Artifact(api, name, "a", f"/contexts/.{name}")
    version = elsewhere.create(record("A"))
    assert (version["globalId"], version["contentId"], api.send("GET", a.path).status) == (1, 1, 404)
    assert api.get(f"/subjects/:.{name}:{name}:a/versions") == [1]
    assert api.get(f"/contexts/.{name}{V3}/search/artifacts")["count"] == 1


def test_a_protobuf_version_is_exported_with_its_imports(api, a, name):
    money, order = (
        'syntax = "proto3"; message Money {}',
        'syntax = "proto3"; import "a/m.proto"; message O { Money m = 1; }',
    )
    Artifact(api, name, "money").create(money, "PROTOBUF")
    a.create(order, "PROTOBUF", references=[link("a/m.proto", name, "money")])
    with urlopen(f"{api.url}{a.path}/versions/1/export") as reply, zipfile.ZipFile(io.BytesIO(reply.read())) as files:
        assert {file: files.read(file).decode() for file in files.namelist()} == {"a.proto": order, "a/m.proto": money}


def test_content_is_canonicalized_and_asked_what_it_needs(api):
    assert api.send("POST", f"{V3}/content/canonicalize?artifactType=AVRO", b'{ "type": "int" }').text == '"int"'
    assert api.ok("POST", f"{V3}/content/references?artifactType=AVRO", {"content": ORDER}) == [{"name": "Address"}]


def test_xml_is_served_so_that_no_browser_runs_it(a):
    a.create('<script xmlns="http://www.w3.org/1999/xhtml">alert(1)</script>', "XML")
    assert "sandbox" in a.content().headers["Content-Security-Policy"]


def test_everything_survives_a_restart():
    with RegistryProcess() as server:
        a = Artifact(api := Http(server.url), "g", "a")
        a.create(record("A"), labels={"plain": None}, branches=["stable"])
        a.add("unfinished", [link("B", "g", "b")], isDraft=True)
        api.ok("PUT", f"{V3}/groups/g", {"description": "Sales"})
        api.ok("POST", f"{a.path}/versions/1/comments", {"value": "Hello"})
        parts = "versions", "branches", "versions/1/comments", "versions/2/references"
        paths = [f"{V3}/groups", a.path, *(f"{a.path}/{part}" for part in parts)]
        before = [api.get(path) for path in paths]
        server.kill()
        server.start()
        assert [api.get(path) for path in paths] == before


def test_the_content_of_latest_is_the_newest_unless_a_version_has_that_label(api, name):
    artifact = Artifact(api, name, "a")
    created = artifact.create('"int"')
    assert artifact.content("latest").headers["X-Registry-GlobalId"] == str(created["globalId"])
    artifact.add('"long"', version="latest")
    artifact.add('"double"')
    assert artifact.content("latest").text == '"long"'


def test_rewritten_references_use_https_where_clients_do():
    with RegistryProcess("--public-url", "https://localhost") as server:
        Artifact(Http(server.url), "default", "a").create("{}", "JSON")
        referrer = Artifact(Http(server.url), "default", "b")
        referrer.create('{"$ref": "a"}', "JSON", references=[link("a", "default", "a")])
        assert referrer.content("1", "?references=REWRITE").json["$ref"].startswith("https://")
