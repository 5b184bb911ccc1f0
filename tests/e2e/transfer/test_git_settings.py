"""The level that `plan` judges by, where Confluent's API does not show where it comes from."""

import json

import pytest

from tests.support.apicurio import V3, Artifact
from tests.support.cli import Cli
from tests.support.offline import run, write
from tests.support.pulsar import Topic, avro
from tests.support.security import Secured, acl
from tests.support.server import record
from tests.support.stub import Stub

V1, BREAKING = record("Order", "id"), record("Order", "id", "added")


@pytest.fixture
def plan(tmp_path):
    def planned(url, subject, schema, command="plan", own=None, **manifest):
        write(tmp_path / "order.avsc", schema)
        subjects = {subject: {"config": own or {}, "versions": ["order.avsc"]}}
        write(tmp_path / "schemary.yaml", {"subjects": subjects, **manifest})
        result = run(
            command,
            tmp_path,
            "--format",
            "json",
            "--allow-weakening",
            "--ignore-profile",
            "-X",
            f"registry.hosts={url}",
        )
        return [
            (step["level"], bool(step.get("findings"))) if step["action"] == "register" else step["after"]
            for step in json.loads(result.stdout)["steps"]
        ]

    return planned


def test_a_groups_level_applies(api, name, plan):
    Artifact(api, name, "orders").create(V1)
    api.ok("POST", f"{V3}/groups/{name}/rules", {"ruleType": "COMPATIBILITY", "config": "NONE"})
    assert plan(api.url, f"{name}:orders", BREAKING, "apply") == [("NONE", False)]
    assert api.get(f"/subjects/{name}:orders/versions") == [1, 2]


def test_a_pulsar_topics_default_level_applies(api, name, plan):
    topic = Topic(api, "public", name)
    topic.upload(avro("id", "removed"))
    assert plan(api.url, topic.subject, V1) == [("FULL", True)]
    assert api.send("POST", f"/subjects/{topic.subject}/versions", {"schema": V1}).status == 409


def test_a_level_that_was_only_inherited_is_set_before_the_contexts_changes(api, name, plan):
    subject = f":.{name}:orders"
    api.register(subject, V1)
    api.ok("PUT", f"/config/{subject}", {"normalize": True})
    manifest = {"own": {"compatibility": "BACKWARD"}, "contexts": {f".{name}": {"compatibility": "NONE"}}}
    assert plan(api.url, subject, V1, "apply", **manifest) == [{"compatibility": "BACKWARD"}, {"compatibility": "NONE"}]
    assert plan(api.url, subject, V1, **manifest) == []


def test_default_metadata_decides_the_compatibility_group(api, name, plan):
    api.register(name, V1)
    own = {"compatibilityGroup": "major", "overrideMetadata": {"properties": {"major": "2"}}}
    assert plan(api.url, name, BREAKING, "apply", own)[-1] == ("BACKWARD", False)
    assert api.get(f"/subjects/{name}/versions") == [1, 2]


def test_in_another_product_a_new_config_with_no_level_gets_the_default(api, name, plan):
    def confluents_api_alone(request):
        if request.path.startswith("/api/"):
            return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        answer = api.send(request.command, request.path, request.body or None)
        return answer.status, answer.text.encode()

    subject = f":.{name}:orders"
    api.register(subject, V1)
    api.ok("PUT", f"/config/:.{name}:", {"compatibility": "NONE"})
    with Stub(confluents_api_alone) as other:
        assert plan(other.url, subject, BREAKING) == [("NONE", False)]
        assert plan(other.url, subject, BREAKING, own={"normalize": True})[-1] == ("BACKWARD", True)
    assert plan(api.url, subject, BREAKING, own={"normalize": True})[-1] == ("NONE", False)


def test_a_subjects_grant_does_not_show_metadata_that_it_does_not_inherit():
    with Secured() as server:
        server.admin.ok("PUT", "/config", {"compatibility": "FULL", "defaultMetadata": {"properties": {"a": "b"}}})
        server.admin.ok("PUT", "/config/mine", {"normalize": True})
        reader = server.user("reader", acl("reader", "DESCRIBE_CONFIGS", "mine"))
        seen = reader.get("/api/v1/inheritance/mine")["configs"]
        assert seen == {"mine": {"normalize": True}, "": {"compatibilityLevel": "FULL"}}
        assert "defaultMetadata" in server.admin.get("/api/v1/inheritance/mine")["configs"][""]


def refusals(url, folder):
    """The exit code of `plan`, and what it says against each step."""
    result = run("plan", folder, "--format", "json", "--ignore-profile", "-X", f"registry.hosts={url}")
    steps = json.loads(result.stdout)["steps"]
    said = [step.get("refusal") or " ".join(each["message"] for each in step.get("findings") or ()) for step in steps]
    return result.exit_code, said


def test_plan_foresees_a_freeze(empty_api, tmp_path):
    write(tmp_path / "orders.avsc", V1)
    assert refusals(empty_api.url, tmp_path) == (0, [""])
    empty_api.ok("PUT", "/api/v1/settings/freeze_writes", {"value": True})
    assert refusals(empty_api.url, tmp_path) == (1, ["the registry is frozen"])


def test_plan_foresees_a_frozen_association(empty_api, tmp_path):
    topic = {"resourceName": "logs", "resourceNamespace": "cluster", "resourceId": "topic-1"}
    made = empty_api.ok("POST", "/associations", topic | {"associations": [{"schema": {"schema": V1}}]})
    write(tmp_path / "log.avsc", record("Order", "id", optional=["a"]))
    write(tmp_path / "schemary.yaml", {"subjects": {made["associations"][0]["subject"]: {"versions": ["log.avsc"]}}})
    code, (said,) = refusals(empty_api.url, tmp_path)
    assert (code, "frozen" in said) == (1, True)


def test_plan_fails_on_what_a_validity_rule_would_refuse(empty_api, tmp_path):
    empty_api.ok("POST", f"{V3}/admin/rules", {"ruleType": "VALIDITY", "config": "FULL"})
    write(tmp_path / "api.yaml", "openapi: 3.0.3\ninfo: {title: Shop}\npaths: {}\n")
    write(tmp_path / "schemary.yaml", {"subjects": {"api": {"versions": ["api.yaml"]}}})
    result = Cli(tmp_path, empty_api.url)("plan", ".", code=None)
    assert result.code != 0
    assert "'version' is required" in result.err


@pytest.mark.parametrize("config", [{}, {"compatibilityPolicy": "LENIENT"}])
def test_plan_knows_the_numbers_of_soft_deleted_versions(api, name, tmp_path, config):
    text = 'syntax = "proto3"; message Order {{ string id = 1; {} }}'.format
    for body in ("", "string email = 2;"):
        api.register(name, text(body), schemaType="PROTOBUF")
    api.ok("DELETE", f"/subjects/{name}/versions/2")
    if config:
        api.ok("PUT", f"/config/{name}", config)
    write(tmp_path / "order.proto", text("string city = 2;"))
    write(tmp_path / "schemary.yaml", {"subjects": {name: {"config": config, "versions": ["order.proto"]}}})
    code, said = refusals(api.url, tmp_path)
    assert (code, "email" in said[-1]) == ((0, False) if config else (1, True))
