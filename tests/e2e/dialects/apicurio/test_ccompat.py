"""Confluent's API under /apis/ccompat, in the group that a header names."""

import json

import pytest

from tests.support.apicurio import V3, Artifact
from tests.support.security import acl
from tests.support.server import Http, record

BASE = "/apis/ccompat/v7"
ORDER = json.dumps({"type": "record", "name": "Order", "fields": [{"name": "to", "type": "Address"}]})


@pytest.fixture
def grouped(api, name):
    return Http(api.url, {"X-Registry-GroupId": name})


def register(http, subject, text, refers_to=None):
    references = [{"name": "Address", "subject": refers_to, "version": 1}] if refers_to else []
    return http.send("POST", f"{BASE}/subjects/{subject}/versions", {"schema": text, "references": references})


def test_subjects_are_the_artifacts_of_the_group(api, grouped, name):
    register(grouped, "address", record("Address"))
    id = register(grouped, "order", ORDER, "address").json["id"]
    assert api.get(f"{V3}/groups/{name}/artifacts/order/versions/1/references")[0]["groupId"] == name
    assert grouped.get(f"{BASE}/subjects") == ["address", "order"]
    latest = grouped.get(f"{BASE}/subjects/order/versions/latest")
    assert (latest["subject"], latest["references"][0]["subject"]) == ("order", "address")
    assert grouped.get(f"{BASE}/schemas/ids/{id}/versions?subject=order") == [{"subject": "order", "version": 1}]
    assert api.get(f"{BASE}/subjects/{name}:order/versions/1")["references"][0]["subject"] == f"{name}:address"


def test_a_subject_outside_the_group_is_written_with_its_context(api, grouped, name):
    api.register(name, record("Address"))
    assert register(grouped, "order", ORDER, f":.:{name}").status == 200
    assert grouped.get(f"{BASE}/subjects/order/versions/1")["references"][0]["subject"] == f":.:{name}"


def test_the_rules_of_the_group_and_the_artifact_apply(api, grouped, name):
    Artifact(api, name, "a").create(record("A", "x"))
    api.ok("POST", f"{V3}/groups/{name}/rules", {"ruleType": "COMPATIBILITY", "config": "FULL"})
    assert register(grouped, "a", record("A")).status == 409
    grouped.ok("PUT", f"{BASE}/config/a", {"compatibility": "NONE"})
    assert register(grouped, "a", record("A")).status == 200


def test_a_refused_registration_makes_no_group(api, grouped, name):
    assert register(grouped, "a", "{").status == 422
    assert api.send("GET", f"{V3}/groups/{name}").status == 404


def test_a_grant_on_the_bare_name_does_not_reach_into_a_group(secured, name):
    user = secured.user(name, acl(name, "WRITE", name))
    assert register(Http(user.url, user.headers | {"X-Registry-GroupId": "other"}), name, '"int"').status == 403
    assert register(user, name, '"int"').status == 200
