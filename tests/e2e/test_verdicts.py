"""Refusals, positions, warnings and severities, through each interface of a server."""

import json
from functools import partial

import pytest
import yaml
from confluent_kafka.schema_registry import SchemaRegistryClient

import schemary
from tests.support.apicurio import Artifact
from tests.support.cli import Cli
from tests.support.offline import proto, record, run, write
from tests.support.pulsar import Topic, payload
from tests.support.security import Secured, acl
from tests.support.stub import Stub

MISSING, LOST = "READER_FIELD_MISSING_DEFAULT_VALUE", "PRECISION_LOST"
OLD, BREAKING, LOSSY = (
    json.dumps(schema, indent=2) for schema in (record(id="long"), record(id="long", added="int"), record(id="float"))
)
LENIENT = "Policy LENIENT would let this pass."


def timestamp(name):
    return f'{{"type": "record", "name": "Order", "fields": [\n\n{{"name": "at", "type": {name}}}]}}'


MILLIS, MICROS = (
    timestamp(json.dumps({"type": "long", "connect.name": f"io.debezium.time.{name}"}))
    for name in ("Timestamp", "MicroTimestamp")
)


@pytest.fixture
def cli(api, tmp_path):
    return Cli(tmp_path, api.url)


def in_git(url, command, folder, *flags, code=0):
    return Cli(folder, url)(command, str(folder), *flags, code=code)


def post(api, subject, schema, query=""):
    return api.send("POST", f"/subjects/{subject}/versions{query}", {"schema": schema})


def test_a_change_that_confluent_passes_is_refused_everywhere_until_the_policy_is_lenient(api, cli, name, tmp_path):
    topic = Topic(api, "public", name)
    topic.upload(payload("AVRO", MILLIS))
    subject, file = topic.subject, write(tmp_path / "order.avsc", MICROS)
    write(tmp_path / "schemary.yaml", {"subjects": {subject: {"versions": [file.name]}}})
    route = f"/compatibility/subjects/{subject}/versions?verbose=true"
    refusals = [
        post(api, subject, MICROS),
        post(api, subject, MICROS, "?normalize=true"),
        Artifact(api, name, "orders").try_add(MICROS),
        topic.post(payload("AVRO", MICROS)),
    ]
    assert [answer.status for answer in refusals] == [409] * 4
    for text in [*(answer.text for answer in refusals), api.ok("POST", route, {"schema": MICROS})["messages"][0]]:
        assert "(line 3, column " in text
        assert LENIENT in text
    for text in (
        run("check", write(tmp_path / "old" / "order.txt", MILLIS), file).stdout,
        in_git(api.url, "plan", tmp_path, code=1).out,
        cli("registry", "schema", "check-compatibility", subject, "--schema", file.name, code=1).out,
        cli("registry", "schema", "create", subject, "--schema", file.name, code=1).err,
    ):
        assert "order.avsc:3:" in text
        assert LENIENT in " ".join(text.split())

    api.ok("PUT", f"/config/{subject}", {"compatibilityPolicy": "LENIENT"})
    assert schemary.check(MILLIS, MICROS, lenient=True)
    in_git(api.url, "plan", tmp_path)
    assert post(api, subject, MICROS).status == 200


def test_confluents_messages_keep_each_direction_of_one_edit(api, name):
    api.register(name, OLD)
    api.ok("PUT", f"/config/{name}", {"compatibility": "FULL"})
    route, body = f"/compatibility/subjects/{name}/versions?verbose=true", {"schema": json.dumps(record(id="string"))}
    plain, explained = api.ok("POST", route, body), api.ok("POST", f"{route}&explain=true", body)
    assert len(explained["findings"]) == 1
    assert plain["messages"] == explained["messages"]
    assert [text.split(",")[0] for text in plain["messages"]] == [
        *["{errorType:'TYPE_MISMATCH'"] * 2,
        "{oldSchemaVersion: 1}",
        "{compatibility: 'FULL'}",
    ]


def test_a_finding_in_a_reference_is_on_the_line_of_the_users_file(api, cli, name, tmp_path):
    def money(type):
        return proto(f"\n\n\n\n\n// Padding that a registry drops.\nmessage Money {{ {type} units = 1; }}")

    context = f".{name}"
    create = partial(cli, "registry", "--schema-context", context, "schema", "create")
    write(tmp_path / "money.proto", money("string"))
    write(tmp_path / "order.proto", proto("message Order { Money total = 1; }", "money.proto"))
    create("money.proto", "--schema", "money.proto")
    create("order", "--schema", "order.proto")
    api.ok("PUT", f"/config/:{context}:money.proto", {"compatibility": "NONE"})
    write(tmp_path / "money.proto", money("int64"))
    create("money.proto", "--schema", "money.proto")

    assert "money.proto:8:" in create("order", "--schema", "order.proto", code=1).err
    subjects = {"money.proto": {"versions": ["money.proto"]}, "order": {"versions": ["order.proto"]}}
    write(tmp_path / "schemary.yaml", {"subjects": subjects})
    assert f"{tmp_path}/money.proto:8:" in in_git(api.url, "plan", tmp_path, "--schema-context", context, code=1).out


def test_whoever_registers_sees_the_warnings_and_can_stop_on_them(api, cli, name, tmp_path):
    api.register(name, OLD)
    write(tmp_path / "order.avsc", LOSSY)
    write(tmp_path / "schemary.yaml", {"subjects": {name: {"versions": ["order.avsc"]}}})
    schema, arguments = partial(cli, "registry", "schema"), (name, "--schema", "order.avsc")
    assert LOST in schema("check-compatibility", *arguments).out
    assert LOST in schema("check-compatibility", *arguments, "--fail-on-warning", code=1).out
    assert LOST in schema("create", *arguments, "--fail-on-warning", code=1).err
    for command in ("plan", "apply"):
        assert LOST in in_git(api.url, command, tmp_path, "--fail-on-warning", code=1).out
    assert api.get(f"/subjects/{name}/versions") == [1]
    assert LOST in schema("create", *arguments).err
    assert schema("create", *arguments, "--fail-on-warning").err == ""


def test_each_kind_is_inherited_from_the_nearest_scope_that_sets_it(api, cli, name):
    severity, subject = partial(cli, "registry", "--schema-context", f".{name}", "severity"), f":.{name}:orders"
    api.register(subject, OLD)
    severity("set", "--severity", f"{MISSING}=off,{LOST}=error")
    severity("set", "orders", "--severity", f"{MISSING}=error")
    assert [tuple(row.values()) for row in severity("get", "orders", "--format", "json").json] == [
        ("orders", LOST, "error", True),
        ("orders", MISSING, "error", False),
    ]
    assert [post(api, subject, schema).status for schema in (BREAKING, LOSSY)] == [409, 409]
    severity("reset", "orders", "--kind", MISSING)
    assert post(api, subject, BREAKING).status == 200
    assert severity("reset", "--format", "json").json == []


def test_a_mistyped_kind_changes_nothing(api, name):
    answer = api.send("PUT", f"/api/v1/severities/{name}", {MISSING: "off", "PRECISON_LOST": "off"})
    assert (answer.code, f"Did you mean {LOST}?" in answer.text) == (42203, True)
    assert api.get(f"/api/v1/severities/{name}") == {"own": {}, "inForce": {}}


def test_a_downgraded_finding_does_not_hide_an_error_against_an_older_version(api, name):
    api.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    api.register(name, json.dumps(record(id="string")))
    api.register(name, OLD)
    api.ok("PUT", f"/config/{name}", {"compatibility": "BACKWARD_TRANSITIVE"})
    api.ok("PUT", f"/api/v1/severities/{name}", {MISSING: "warning"})
    answer = post(api, name, BREAKING)
    assert (answer.status, "{oldSchemaVersion: 1}" in answer.text, MISSING in answer.text) == (409, True, False)


def test_confluents_clients_neither_see_nor_wipe_severities(api, name):
    api.ok("PUT", f"/config/{name}", {"compatibility": "FULL"})
    api.ok("PUT", f"/api/v1/severities/{name}", {LOST: "error"})
    assert api.get(f"/config/{name}") == {"compatibilityLevel": "FULL"}
    with SchemaRegistryClient({"url": api.url}) as client:
        client.set_config(name, client.get_config(name))
    api.ok("DELETE", f"/config/{name}")
    assert api.get(f"/api/v1/severities/{name}")["own"] == {LOST: "error"}


def test_severities_are_pulled_applied_and_pruned(api, name, tmp_path):
    subject, flags = f":.{name}:orders", ("--schema-context", f".{name}")
    api.register(subject, OLD)
    api.ok("PUT", f"/api/v1/severities/{subject}", {LOST: "error"})
    assert "Not copied" not in in_git(api.url, "pull", tmp_path, *flags).err
    manifest = yaml.safe_load((tmp_path / "schemary.yaml").read_text())
    assert manifest["subjects"]["orders"]["config"] == {"severities": {LOST: "error"}}
    assert in_git(api.url, "plan", tmp_path, *flags, "--prune").out == "No changes.\n"

    manifest["subjects"]["orders"]["config"] = {"severities": {MISSING: "off"}}
    # Unquoted, as people write it. In YAML 1.1 that would be false.
    write(tmp_path / "schemary.yaml", yaml.safe_dump(manifest).replace("'off'", "off"))
    write(tmp_path / "schemas" / "orders.avsc", BREAKING)
    in_git(api.url, "apply", tmp_path, *flags, "--allow-weakening")
    assert api.get(f"/subjects/{subject}/versions") == [1, 2]
    assert api.get(f"/api/v1/severities/{subject}")["own"] == {LOST: "error", MISSING: "off"}
    assert f"{LOST} error → unset" in in_git(api.url, "apply", tmp_path, *flags, "--prune", "--allow-weakening").out
    assert api.get("/api/v1/severities")[subject] == {MISSING: "off"}

    write(tmp_path / "schemary.yaml", manifest | {"config": {"severities": {"PRECISON_LOST": "off"}}})
    assert f"Did you mean {LOST}?" in in_git(api.url, "plan", tmp_path, *flags, code=1).err


def test_another_registry_is_not_taken_to_have_severities_or_no_warnings(api, name, tmp_path):
    def confluents_api_alone(request):
        if request.path.startswith("/api/"):
            return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        answer = api.send(request.command, request.path.replace("explain=true", ""), request.body or None)
        return answer.status, answer.text.encode()

    api.register(name, OLD)
    write(tmp_path / "order.avsc", LOSSY)
    entry = {"config": {"severities": {LOST: "error"}}, "versions": ["order.avsc"]}
    write(tmp_path / "schemary.yaml", {"subjects": {name: entry}})
    with Stub(confluents_api_alone) as other:
        assert "keeps no severities" in in_git(other.url, "plan", tmp_path, code=1).err
        registry = partial(Cli(tmp_path, other.url), "registry", code=1)
        assert "has no severities" in registry("severity", "get").err
        assert "no warnings" in registry("schema", "create", name, "--schema", "order.avsc", "--fail-on-warning").err


def test_severities_follow_the_grants_on_configs_and_are_audited():
    with Secured() as server:
        server.admin.ok("PUT", "/api/v1/severities/theirs", {LOST: "off"})
        owner = server.user("owner", acl("owner", "ALTER_CONFIGS", "mine"))
        owner.ok("PUT", "/api/v1/severities/mine", {LOST: "error"})
        assert [owner.send("PUT", f"/api/v1/severities/{scope}", {}).status for scope in ("theirs", ":.:")] == [403] * 2
        assert owner.get("/api/v1/severities") == {"mine": {LOST: "error"}}
        entry = next(each for each in server.admin.get("/api/v1/audit")["entries"] if each.get("subject") == "mine")
        assert (entry["action"], entry["after"]) == ("policy.set", {"severities": {LOST: "error"}})
