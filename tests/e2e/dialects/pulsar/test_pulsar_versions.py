import json
import time

import pytest

from schemary.testing import RegistryProcess
from tests.support.pulsar import Topic, avro, payload
from tests.support.server import Http, record

FIRST, SECOND, THIRD = avro("id"), avro("id", optional=["a"]), avro("id", optional=["a", "b"])


def test_replies_have_the_fields_and_types_that_pulsaradmin_reads(topic, api):
    answer = topic.post(FIRST | {"properties": None})
    assert (answer.status, answer.json) == (200, {"version": {"version": 0}})

    reply = topic.get()
    assert api.get(f"{topic.path}/schemas?authoritative=false") == {"getSchemaResponses": [reply]}
    assert type(reply["timestamp"]) is int
    assert abs(reply.pop("timestamp") / 1000 - time.time()) < 60
    assert reply == {"version": 0, "type": "AVRO", "data": FIRST["schema"], "properties": {}}
    answer = topic.post(SECOND, "compatibility")
    assert (answer.status, answer.json) == (202, {"compatibility": True, "schemaCompatibilityStrategy": "FULL"})
    assert topic.post(FIRST, "version").json == {"version": 0}


def test_a_topic_with_no_schema(topic, api):
    answer = api.send("GET", f"{topic.path}/schema")
    assert (answer.status, answer.json) == (404, {"reason": "Schema not found"})
    assert (topic.versions(), topic.find(FIRST), topic.delete().json) == ([], -1, {"version": -1})
    assert topic.post(FIRST, "compatibility").json["compatibility"] is True


def test_a_duplicate_of_any_version_gets_its_number_and_changes_nothing(topic):
    assert [topic.upload(body) for body in (FIRST, SECOND)] == [0, 1]
    documented = json.loads(FIRST["schema"]) | {"doc": "An order."}
    documented["fields"][0]["doc"] = "Its ID."
    same = payload("AVRO", json.dumps(documented, indent=2), owner="me")

    assert (topic.upload(same), topic.find(same), topic.find(THIRD)) == (0, 0, -1)
    assert (topic.stored(0), topic.stored(), topic.versions()) == (FIRST, SECOND, [0, 1])


def test_a_refusal_names_the_field_and_the_version_by_pulsars_number(topic):
    topic.upload(FIRST)
    answer = topic.post(avro("id", "total"))
    assert answer.status == 409
    assert "FULL" in answer.json["reason"]
    assert "total" in answer.json["reason"]

    verdict = topic.post(avro("id", "total"), "compatibility?explain=true").json
    assert verdict["compatibility"] is False
    assert [(f["path"], f["version"], f["example"]["outcome"]) for f in verdict["findings"]] == [("total", 0, "fails")]


def test_a_delete_takes_a_number_and_the_next_upload_meets_no_check(topic, api):
    topic.upload(FIRST), topic.upload(SECOND)
    assert topic.delete().json == {"version": 1}
    assert [api.send("GET", f"{topic.path}/schema{version}").status for version in ("", "/0", "/2")] == [404] * 3

    assert topic.upload(payload("STRING")) == 3
    assert topic.delete().json == {"version": 3}
    assert (topic.upload(FIRST), topic.versions()) == (5, [5])


def test_a_forced_delete_restarts_the_numbers_and_keeps_the_strategy(topic, api):
    topic.upload(FIRST), topic.delete(), topic.upload(SECOND)
    topic.set_strategy("ALWAYS_INCOMPATIBLE")

    assert topic.delete("force=true").json == {"version": -1}
    assert api.send("GET", f"/subjects/{topic.quoted}/versions?deleted=true").status == 404
    assert (topic.upload(FIRST), topic.post(SECOND).status) == (0, 409)


def test_force_does_not_erase_what_a_gateway_has_seen(topic, api, name):
    topic.upload(payload("AVRO", record(name, "id")))
    id = api.get(f"/subjects/{topic.quoted}/versions/1")["id"]
    api.ok("POST", "/api/v1/sightings", {"seen": [[name, id]]})

    answer = topic.delete("force=true")
    assert (answer.status, topic.versions()) == (409, [0])
    assert "evenIfSeen=true" in answer.json["reason"]
    assert (topic.delete("force=true&evenIfSeen=true").status, topic.versions()) == (200, [])


def test_partitions_share_one_history(api, name):
    Topic(api, name, name="orders-partition-3").upload(FIRST)
    assert Topic(api, name, name="orders-partition-0").stored() == Topic(api, name).stored() == FIRST


@pytest.mark.parametrize(("tenant", "namespace", "subject"), [("public", "default", "{}"), ("public", "g", "g:{}")])
def test_the_tenant_public_is_left_out_of_subjects(api, name, tenant, namespace, subject):
    Topic(api, tenant, namespace, name).upload(FIRST)
    assert api.get(f"/subjects/{subject.format(name)}/versions") == [1]


def test_one_subject_is_not_reached_through_two_namespaces(api, name):
    Topic(api, "public", name).upload(FIRST)
    for spelling in ("orders", "new"):
        other = Topic(api, "public", "default", f"{name}:{spelling}")
        assert (other.versions(), other.post(FIRST).status) == ([], 409)
        assert api.send("PUT", f"{other.policies}/schemaCompatibilityStrategy", "ALWAYS_COMPATIBLE").status == 409
        other.delete("force=true")
    assert Topic(api, "public", name).versions() == [0]


@pytest.mark.parametrize(
    "path", ["public/default/:.ctx:t", "public/:.ctx/t", ":.ctx/n/t", "a%2Fb/c/t", "a/b/t%00", "a/b/-partition-1"]
)
def test_names_that_could_mean_something_else_are_refused(api, path):
    answer = api.send("POST", f"/admin/v2/schemas/{path}/schema", FIRST)
    assert (answer.status, list(answer.json)) == (412, ["reason"])


@pytest.mark.parametrize(
    ("method", "action", "body", "status"),
    [
        ("GET", "schema/latest", None, 400),
        ("GET", "schema/-1", None, 404),
        ("GET", "metadata", None, 404),
        ("POST", "schema", b"{", 400),
        ("POST", "schema", {"schema": "x"}, 422),
        ("POST", "connect", {"role": "reader"}, 422),
    ],
)
def test_bad_requests_get_a_reason(topic, api, method, action, body, status):
    topic.upload(FIRST)
    answer = api.send(method, f"{topic.path}/{action}", body)
    assert (answer.status, list(answer.json)) == (status, ["reason"])


def test_types_numbers_and_policies_outlive_a_restart(tmp_path):
    store = f"sqlite:///{tmp_path}/registry.db"
    typed = avro("id", type="JSON") | {"properties": {"a": "b"}}
    with RegistryProcess(store=store) as server:
        topic = Topic(Http(server.url), "acme")
        topic.upload(FIRST), topic.delete(), topic.upload(typed)
        topic.set_namespace("schemaCompatibilityStrategy", "ALWAYS_INCOMPATIBLE")
    with RegistryProcess(store=store) as server:
        topic = Topic(Http(server.url), "acme")
        assert (topic.stored(2), topic.post(avro("id", optional=["a"], type="JSON")).status) == (typed, 409)


def test_a_topics_subject_has_up_to_2000_characters(api, name):
    room = 2000 - len(f"{name}/prod:")
    assert Topic(api, name, name="t" * room).upload(avro("id")) == 0
    refused = Topic(api, name, name="t" * (room + 1)).post(avro("id"))
    assert (refused.status, "2000 characters" in refused.json["reason"].replace(",", "")) == (412, True)
