"""Apicurio's v2 API, as curl and Debezium's converter use it."""

import base64
import gzip
import hashlib
import json

import pytest

from tests.support.apicurio import V2, V3, link
from tests.support.server import record

EXTENDED = {"Content-Type": "application/create.extended+json"}


def create(api, group, artifact, text, query="", headers=None):
    headers = {"X-Registry-ArtifactId": artifact, **(headers or {})}
    return api.send("POST", f"{V2}/groups/{group}/artifacts{query}", text.encode(), headers)


def test_the_type_can_be_a_parameter_of_the_media_type(api, name):
    answer = create(
        api, "default", name, '{"type": "object"}', "", {"Content-Type": "application/json; artifactType=JSON"}
    )
    assert answer.status == 200
    assert (answer.json["id"], answer.json["type"], answer.json["version"]) == (name, "JSON", "1")
    assert api.send("GET", f"{V2}/groups/default/artifacts/{name}").text == '{"type": "object"}'


def test_debezium_registers_fetches_by_global_id_and_is_refused_a_breaking_change(api, name):
    def register(text):
        query = "?ifExists=RETURN_OR_UPDATE&canonical=false"
        return create(api, "default", f"{name}-value", text, query, {"X-Registry-ArtifactType": "AVRO"})

    first = register(record("Envelope", "op")).json
    assert register(record("Envelope", "op")).json["globalId"] == first["globalId"]
    assert api.send("GET", f"{V2}/ids/globalIds/{first['globalId']}?dereference=false").text == record("Envelope", "op")
    assert api.get(f"{V2}/ids/globalIds/{first['globalId']}/references") == []
    assert register(record("Envelope", "op", optional=["ts"])).json["version"] == "2"
    refused = register(record("Envelope", "op", "source"))
    assert (refused.status, refused.code, refused.json["name"]) == (409, 409, "RuleViolationException")
    assert refused.json["causes"][0]["context"] == "source"


def test_a_look_up_is_by_bytes_unless_canonical(api, name):
    create(api, name, "a", record("A", "x"))
    spaced, meta = json.dumps(json.loads(record("A", "x")), indent=2).encode(), f"{V2}/groups/{name}/artifacts/a/meta"
    assert api.send("POST", meta, spaced).json["name"] == "ArtifactNotFoundException"
    assert api.ok("POST", f"{meta}?canonical=true", spaced)["version"] == "1"
    extended = {"Content-Type": "application/vnd.get.extended+json"}
    assert api.ok("POST", meta, {"content": record("A", "x"), "references": []}, extended)["version"] == "1"


@pytest.mark.parametrize(
    ("if_exists", "status", "version"), [("FAIL", 409, None), ("RETURN", 200, "1"), ("UPDATE", 200, "2")]
)
def test_if_exists(api, name, if_exists, status, version):
    create(api, name, "a", record("A"))
    answer = create(api, name, "a", record("A"), f"?ifExists={if_exists}")
    assert (answer.status, answer.json.get("version")) == (status, version)


@pytest.mark.parametrize(
    ("type", "text"),
    [
        ("PROTOBUF", 'syntax = "proto3";\nmessage A { string a = 1; }'),
        ("OPENAPI", "openapi: 3.0.0\ninfo: {title: A, version: '1'}\npaths: {}"),
        ("ASYNCAPI", '{"asyncapi": "2.6.0", "info": {"title": "A", "version": "1"}, "channels": {}}'),
        ("JSON", '{"properties": {}}'),
        ("GRAPHQL", "type Query { a: Int }"),
        ("XSD", '<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"/>'),
        ("XML", "<a/>"),
    ],
)
def test_types_are_detected_and_come_back_unchanged(api, name, type, text):
    assert create(api, name, "a", text).json["type"] == type
    assert api.send("GET", f"{V2}/groups/{name}/artifacts/a/versions/latest").text == text


def test_references_go_in_an_extended_body_and_can_be_written_in(api, name):
    create(api, name, "address", record("Address", "city"))
    text = json.dumps({"type": "record", "name": "Order", "fields": [{"name": "to", "type": "Address"}]})
    body = json.dumps({"content": text, "references": [link("Address", name, "address")]})
    order = create(api, name, "order", body, "", EXTENDED | {"X-Registry-ArtifactType": "AVRO"}).json
    assert order["references"] == [link("Address", name, "address")]
    whole = api.get(f"{V2}/ids/globalIds/{order['globalId']}?dereference=true")
    assert whole["fields"][0]["type"]["fields"][0]["name"] == "city"


def test_headers_name_and_check_the_content(api, name):
    text = record("A")
    headers = {
        "X-Registry-Name-Encoded": base64.b64encode("Größe".encode()).decode(),
        "X-Registry-Version": "1.0.0",
        "X-Registry-Content-Hash": hashlib.sha256(text.encode()).hexdigest(),
    }
    assert create(api, name, "a", record("B"), "", headers).status == 400
    created = create(api, name, "a", text, "", headers).json
    assert (created["name"], created["version"]) == ("Größe", "1.0.0")


def test_labels_and_properties_are_v3s_labels(api, name):
    create(api, name, "a", record("A"))
    api.ok(
        "PUT", f"{V2}/groups/{name}/artifacts/a/meta", {"name": "Orders", "labels": [name], "properties": {"k": "v"}}
    )
    assert api.get(f"{V3}/groups/{name}/artifacts/a")["labels"] == {name: None, "k": "v"}
    assert api.get(f"{V2}/groups/{name}/artifacts/a/meta")["properties"] == {"k": "v"}
    assert api.get(f"{V2}/search/artifacts?labels={name}&properties=k:v&name=rder")["count"] == 1


def test_a_test_of_the_rules_stores_nothing(api, name):
    create(api, name, "a", record("A"))
    path = f"{V2}/groups/{name}/artifacts/a"
    assert api.send("PUT", f"{path}/test", record("A", optional=["x"]).encode()).status == 204
    assert api.send("PUT", f"{path}/test", record("A", "x").encode()).status == 409
    assert api.get(f"{path}/versions")["count"] == 1


def test_an_artifact_that_was_disabled_can_be_enabled(api, name):
    create(api, name, "a", record("A"))
    path = f"{V2}/groups/{name}/artifacts/a"
    api.ok("PUT", f"{path}/state", {"state": "DISABLED"})
    assert api.send("GET", path).status == 404
    api.ok("PUT", f"{path}/state", {"state": "ENABLED"})
    assert api.send("GET", path).status == 200


def test_a_gzipped_body_is_taken(api, name):
    headers = {"X-Registry-ArtifactId": "a", "Content-Encoding": "gzip"}
    assert (
        api.ok("POST", f"{V2}/groups/{name}/artifacts", gzip.compress(record("A").encode()), headers)["type"] == "AVRO"
    )


def test_the_form_of_dates_is_a_setting(empty_api):
    assert create(empty_api, "g", "a", record("A")).json["createdOn"].endswith("Z")
    assert empty_api.get(f"{V2}/groups/g/artifacts/a/meta")["createdOn"].endswith("Z")
    empty_api.ok("PUT", f"{V2}/admin/config/properties/apicurio_v2_date_format", {"value": "legacy"})
    assert empty_api.get(f"{V2}/groups/g/artifacts/a/meta")["createdOn"].endswith("+0000")


@pytest.mark.parametrize(
    ("artifact", "body", "headers", "error"),
    [
        ("a", b"", {}, "BadRequest"),
        ("a", b"\xff\xfe{", {}, "BadRequest"),
        ("a", b"no such thing", {}, "InvalidArtifactType"),
        ("a", b"{}", {"X-Registry-ArtifactType": "THRIFT"}, "InvalidArtifactType"),
        ("a", b"{", {"X-Registry-ArtifactType": "AVRO"}, "UnprocessableSchema"),
        ("a", b'"int"', {"X-Registry-Version": "a b"}, "BadRequest"),
        ("a", b"[]", EXTENDED, "BadRequest"),
        ("100%", b'"int"', {}, "InvalidArtifactId"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(api, name, artifact, body, headers, error):
    answer = api.send("POST", f"{V2}/groups/{name}/artifacts", body, {"X-Registry-ArtifactId": artifact, **headers})
    assert (answer.status, answer.json["name"]) == (400, f"{error}Exception")
    assert api.send("GET", f"{V2}/groups/{name}").status == 404
