"""Whichever of Apicurio and Confluent made a subject, the other reads it and is no way round what guards it."""

import json
from itertools import product

import pytest

from tests.support.apicurio import V2, V3, Artifact, link
from tests.support.security import acl
from tests.support.server import record

ORDER = json.dumps({"type": "record", "name": "Order", "fields": [{"name": "to", "type": "Address"}]})


class Confluent:
    def write(self, http, name, text, refers_to=None):
        references = [{"name": "Address", "subject": refers_to, "version": 1}] if refers_to else []
        return http.send("POST", f"/subjects/{name}/versions", {"schema": text, "references": references})

    def read(self, http, name):
        return http.send("GET", f"/subjects/{name}/versions/latest/schema")

    def delete(self, http, name):
        return http.send("DELETE", f"/subjects/{name}")

    def set_level(self, http, name, level):
        return http.send("PUT", f"/config/{name}", {"compatibility": level})


class ApicurioV3:
    root, rule_field, latest = V3, "ruleType", "/versions/branch=latest/content"

    def write(self, http, name, text, refers_to=None):
        references = [link("Address", "default", refers_to)] if refers_to else []
        return Artifact(http, "default", name).try_create(text, "AVRO", "?ifExists=CREATE_VERSION", references)

    def read(self, http, name):
        return http.send("GET", f"{self.root}/groups/default/artifacts/{name}{self.latest}")

    def delete(self, http, name):
        return http.send("DELETE", f"{self.root}/groups/default/artifacts/{name}")

    def set_level(self, http, name, level):
        body = {self.rule_field: "COMPATIBILITY", "config": level}
        return http.send("POST", f"{self.root}/groups/default/artifacts/{name}/rules", body)


class ApicurioV2(ApicurioV3):
    root, rule_field, latest = V2, "type", ""

    def write(self, http, name, text, refers_to=None):
        body = {"content": text, "references": [link("Address", "default", refers_to)] if refers_to else []}
        headers = {
            "X-Registry-ArtifactId": name,
            "X-Registry-ArtifactType": "AVRO",
            "Content-Type": "application/create.extended+json",
        }
        return http.send("POST", f"{V2}/groups/default/artifacts?ifExists=UPDATE", body, headers)


DIALECTS = Confluent(), ApicurioV2(), ApicurioV3()
pairs = pytest.mark.parametrize(("maker", "other"), list(product(DIALECTS, repeat=2)), ids=lambda d: type(d).__name__)


@pairs
def test_a_schema_is_readable_and_its_rule_binds(api, name, maker, other):
    maker.write(api, name, record("A", "x"))
    assert other.read(api, name).json == json.loads(record("A", "x"))
    assert other.write(api, name, record("A", "x", "y")).status == 409
    maker.set_level(api, name, "FULL")
    assert other.write(api, name, record("A")).status == 409
    assert other.write(api, name, record("A", "x", optional=["y"])).status == 200


@pairs
@pytest.mark.parametrize("mode", ["READONLY", "IMPORT"])
def test_a_mode_binds(api, name, maker, other, mode):
    maker.write(api, name, record("A"))
    api.ok("PUT", f"/mode/{name}?force=true", {"mode": mode})
    refusal = 422 if isinstance(other, Confluent) else 409
    assert other.write(api, name, record("A", optional=["x"])).status == refusal
    assert Artifact(api, "default", name).set_state("1", "DISABLED").status == 409
    assert Artifact(api, "default", name).try_add(record("A"), isDraft=True).status == 409
    if mode == "READONLY":
        assert (other.delete(api, name).status, other.set_level(api, name, "NONE").status) == (refusal, refusal)


@pairs
def test_a_reference_binds(api, name, maker, other):
    maker.write(api, name, record("Address"))
    assert other.write(api, f"{name}-order", ORDER, name).status == 200
    assert {maker.delete(api, name).status, other.delete(api, name).status} <= {409, 422}
    assert Artifact(api, "default", name).set_state("1", "DISABLED").status == 409
    assert api.get(f"/subjects/{name}/versions/1/referencedby")


@pytest.fixture(scope="module")
def reader(secured):
    return secured.user("apicurio-reader", acl("apicurio-reader", "READ", "open-", pattern="PREFIXED"))


@pairs
def test_grants_bind_and_changes_are_audited(secured, reader, name, maker, other):
    admin, readable = secured.admin, f"open-{name}"
    maker.write(admin, readable, record("A"))
    maker.write(admin, name, record("A"))
    assert (other.read(reader, readable).status, other.read(reader, name).status) == (200, 403)
    refused = other.write(reader, readable, record("A", optional=["x"])), other.delete(reader, readable)
    assert {answer.status for answer in (*refused, other.set_level(reader, readable, "NONE"))} == {403}
    other.write(admin, name, record("A", optional=["x"]))
    other.set_level(admin, name, "NONE")
    other.delete(admin, name)
    entries = admin.get(f"/api/v1/audit?subject={name}")["entries"]
    assert [entry["action"] for entry in entries[:4]] == ["subject.delete", "config.set", *["version.register"] * 2]
    assert {entry["principal"] for entry in entries} == {"admin"}


def test_ids_searches_and_references_show_only_what_the_caller_may_see(secured, reader, name):
    Artifact(secured.admin, "default", f"open-{name}").create(record("Address", name))
    secret = Artifact(secured.admin, name, "order").create(
        ORDER, references=[link("Address", "default", f"open-{name}")]
    )
    for path in (f"globalIds/{secret['globalId']}", f"contentIds/{secret['contentId']}", "globalIds/999999"):
        assert reader.send("GET", f"{V3}/ids/{path}").status == 403
    assert reader.get(f"{V3}/search/versions?globalId={secret['globalId']}")["count"] == 0
    assert reader.ok("POST", f"{V3}/search/artifacts", ORDER.encode())["count"] == 0
    assert reader.get(f"{V3}/groups")["count"] == reader.get(f"{V2}/groups/{name}/artifacts")["count"] == 0
    assert reader.get(f"{V3}/groups/default/artifacts/open-{name}/versions/1/references?refType=INBOUND") == []
    assert reader.send("GET", f"{V3}/admin/export").status == reader.send("POST", f"{V3}/admin/import").status == 403


def test_a_writer_cannot_disable_a_baseline_or_drop_a_groups_rule(secured, name):
    writer = secured.user(name, acl(name, "WRITE", f"{name}:", pattern="PREFIXED"))
    artifact = Artifact(writer, name, "a")
    artifact.create(record("A"))
    assert artifact.set_state("1", "DISABLED").status == 403
    secured.admin.ok("POST", f"{V3}/groups/{name}/rules", {"ruleType": "COMPATIBILITY", "config": "FULL"})
    secured.allow(acl(name, "DELETE", f"{name}:", pattern="PREFIXED"))
    assert writer.send("DELETE", f"{V3}/groups/{name}").status == 403
    assert artifact.labels() == ["1"]


def test_enabling_a_disabled_version_runs_the_rules(api, name):
    artifact = Artifact(api, "default", name)
    artifact.create(record("A", "x"))
    api.ok("DELETE", f"/subjects/{name}")
    assert api.get(f"{artifact.path}/versions/1/state") == {"state": "DISABLED"}
    api.register(name, record("A", "y"))
    assert artifact.set_state("1", "ENABLED").status == 409
    artifact.set_state("2", "DISABLED")
    assert artifact.set_state("1", "ENABLED").status == 204
    assert artifact.set_state("2", "ENABLED").status == 409


def test_integrity_binds_confluents_api(api, name):
    api.register(name, record("Address"))
    Artifact(api, name, "order").create(ORDER, references=[link("Address", "default", name)])
    api.ok("POST", f"{V3}/groups/{name}/rules", {"ruleType": "INTEGRITY", "config": "FULL"})
    twice = {"schema": ORDER, "references": [{"name": "Address", "subject": name, "version": 1}] * 2}
    assert "INTEGRITY" in api.send("POST", f"/subjects/{name}:other/versions", twice).json["message"]


def test_the_content_id_is_confluents_schema_id_and_documents_are_hidden_there(api, name):
    version = Artifact(api, "default", name).create(record(name))
    assert api.ok("POST", f"/subjects/{name}", {"schema": record(name)})["id"] == version["contentId"]
    document = Artifact(api, "default", f"{name}-api").create(f"type Query {{ {name}: Int }}", "GRAPHQL")
    assert api.send("GET", f"/schemas/ids/{document['contentId']}").status == 404
    assert api.send("POST", f"/subjects/{name}-api/versions", {"schema": record(name)}).status == 422
