"""Declared consumers through the APIs, the commands, a manifest and the console."""

import json
from urllib.parse import unquote

import pytest
from click.testing import CliRunner

from schemary.cli.main import schemary
from tests.support.apicurio import V3
from tests.support.offline import write
from tests.support.pulsar import Topic
from tests.support.registry import record
from tests.support.security import acl, password_of


def proto(**fields):
    numbers = {"id": 1, "total": 2, "city": 3, "note": 4}
    return f'syntax = "proto3";\nmessage Order {{ {" ".join(f"string {name} = {numbers[name]};" for name in fields)} }}'


def avro(**fields):
    return record(**dict.fromkeys(fields, ("string", "")))


def json_schema(**fields):
    return json.dumps({"type": "object", "properties": {name: {"type": "string"} for name in fields}})


SCHEMAS = {"AVRO": avro, "PROTOBUF": proto, "JSON": json_schema}


def having(*fields, format="AVRO"):
    return {"schema": SCHEMAS[format](**dict.fromkeys(fields)), "schemaType": format}


def route(subject, name="billing"):
    return f"/api/v1/subjects/{subject}/consumers/{name}"


@pytest.fixture(scope="module")
def people(console):
    """Two who may only read, and a producer."""
    reads = {name: acl(name, "READ", "used-", pattern="PREFIXED") for name in ("reads", "reads-too")}
    return {name: console.user(name, rule) for name, rule in reads.items()} | {
        "writes": console.user("writes", acl("writes", "WRITE", "used-", pattern="PREFIXED"))
    }


@pytest.fixture
def admin_api(console):
    return console.admin


@pytest.fixture
def subject(admin_api, name):
    admin_api.ok("POST", f"/subjects/used-{name}/versions", having("id", "total", "city"))
    return f"used-{name}"


@pytest.fixture
def cli(console, people):
    def command(*arguments, user="reads", code=0):
        options = f"registry.hosts={console.url}", f"user={user}", f"pass={password_of(user)}"
        connecting = "--ignore-profile", *(part for each in options for part in ("-X", each))
        result = CliRunner().invoke(schemary, [*map(str, arguments), *connecting])
        said = result.output + ("" if isinstance(result.exception, SystemExit | None) else str(result.exception))
        assert result.exit_code == code, said
        return said

    return command


@pytest.mark.parametrize("format", SCHEMAS)
def test_dropping_a_field_that_one_of_three_consumers_needs_names_that_one_alone(admin_api, name, format):
    versions = f"/subjects/{name}/versions"
    admin_api.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    admin_api.ok("POST", versions, having("id", "total", "city", "note", format=format))
    for consumer, field in (("billing", "total"), ("shipping", "city"), ("search", "id")):
        admin_api.ok("PUT", route(name, consumer), having("id", field, format=format) | {"owner": f"team-{field}"})
    admin_api.ok("POST", versions, having("id", "total", "city", format=format))

    without = having("id", "city", format=format)
    refusal = admin_api.send("POST", versions, without)
    assert (refusal.status, refusal.code) == (409, 40901)
    assert "Consumer 'billing' (owner: team-total) would break. It reads" in refusal.json["message"]
    assert "total', which this version drops" in refusal.json["message"]
    assert "shipping" not in refusal.json["message"]
    assert "search" not in refusal.json["message"]
    assert not admin_api.ok("POST", f"/compatibility{versions}/latest", without)["is_compatible"]
    (finding,) = admin_api.ok("POST", f"/compatibility{versions}?explain=true", without)["findings"]
    assert (finding["consumer"], finding["example"]["outcome"]) == ("billing", "changes")
    assert set(finding["example"]["json"]) <= {"id", "city"}

    admin_api.ok("POST", f"{versions}?force=true", without)
    actions = [entry["action"] for entry in admin_api.get(f"/api/v1/audit?subject={name}")["entries"]]
    assert (actions.count("compatibility.skip"), actions.count("consumer.declare")) == (1, 3)


def test_the_other_dialects_refuse_too(admin_api, subject, name):
    admin_api.ok("PUT", route(subject), having("total"))
    content = {"content": {"content": avro(id=1), "contentType": "application/json"}}
    refusal = admin_api.send("POST", f"{V3}/groups/default/artifacts/{subject}/versions", content)
    assert (refusal.status, "billing" in refusal.json["causes"][0]["description"]) == (409, True)
    topic = Topic(admin_api, "public", name)
    topic.upload({"type": "AVRO", "schema": avro(id=1, total=1)})
    admin_api.ok("PUT", route(topic.subject.replace("/", "%2F")), having("total"))
    with pytest.raises(AssertionError, match="Consumer 'billing' would break"):
        topic.upload({"type": "AVRO", "schema": avro(id=1)})


def test_a_declaration_binds_only_as_it_was_confirmed(admin_api, people, subject):
    own, other, path = people["reads"], people["reads-too"], route(subject)

    def verdict(*fields):
        reply = own.ok("POST", f"/compatibility/subjects/{subject}/versions?explain=true", having(*fields))
        return [len(reply[kind]) for kind in ("findings", "warnings")]

    first = own.ok("PUT", path, having("total"))["consumer"]["pending"]["digest"]
    assert verdict("id") == [0, 1]
    assert own.send("POST", f"{path}/confirm", {"digest": first}).status == 403
    second = own.ok("PUT", path, having("total", "city"))["consumer"]["pending"]["digest"]
    assert admin_api.send("POST", f"{path}/confirm", {"digest": first}).status == 409
    assert admin_api.ok("POST", f"{path}/confirm", {"digest": second})["confirmedBy"] == "admin"
    assert people["writes"].send("POST", f"/subjects/{subject}/versions", having("id")).status == 409
    assert people["writes"].send("POST", f"/subjects/{subject}/versions?force=true", having("id")).status == 403

    assert own.ok("PUT", path, having("id"))["consumer"]["binding"]["digest"] == second
    assert (verdict("id", "total"), verdict("total", "city")) == ([1, 0], [0, 1])
    before = own.get(path)
    assert other.ok("PUT", path, having("total", "city"))["change"] == "none"
    for method, query in (("PUT", ""), ("PUT", "?force=true"), ("DELETE", ""), ("DELETE", "?pending=true")):
        assert other.send(method, path + query, having("city") if method == "PUT" else None).status == 403
    assert admin_api.send("PUT", path, having("city")).status == 409
    assert own.get(path) == before

    admin_api.ok("DELETE", f"{path}?pending=true")
    assert (verdict("total", "city"), people["writes"].get("/api/v1/consumers")) == ([0, 0], [])
    assert admin_api.ok("PUT", f"{path}?force=true", having("city"))["consumer"]["declaredBy"] == "admin"
    assert own.send("DELETE", path).status == 403


def test_what_a_consumer_refers_to_stays_hidden(admin_api, people, name):
    admin_api.register(name, record("Money", classified=("string", "x")))
    admin_api.register(
        f"used-{name}",
        json.dumps(json.loads(record()) | {"fields": [{"name": "m", "type": json.loads(record("Money"))}]}),
    )
    reader = {"schema": record(m="Money"), "references": [{"name": "Money", "subject": name, "version": 1}]}
    assert people["reads"].send("PUT", route(f"used-{name}"), reader).status == 403
    admin_api.ok("PUT", route(f"used-{name}"), reader)
    new = {
        "schema": json.dumps(
            json.loads(record()) | {"fields": [{"name": "m", "type": json.loads(record("Money", classified="int"))}]}
        )
    }
    verdict = people["reads"].ok("POST", f"/compatibility/subjects/used-{name}/versions?explain=true", new)
    assert "billing" in json.dumps(verdict)
    own = [finding for finding in verdict["findings"] if "consumer" in finding]
    assert "classified" not in json.dumps([own, people["reads"].get(route(f"used-{name}"))])


def test_deleting_or_deprecating_names_the_users(admin_api, subject, cli):
    admin_api.ok("PUT", route(subject), having("total") | {"owner": "Zoë"})
    told = f"Version 1 of subject '{subject}' is in use by: declared consumer billing (owner: Zoë)."
    state = f"{V3}/groups/default/artifacts/{subject}/versions/1/state"
    reply = admin_api.send("PUT", state, {"state": "DEPRECATED"})
    assert (reply.status, unquote(reply.headers["x-schemary-warning"])) == (204, told)
    assert "x-schemary-warning" not in admin_api.send("PUT", state, {"state": "ENABLED"}).headers
    assert f"Warning: {told}" in cli("registry", "subject", "delete", subject, user="admin")
    assert admin_api.get(f"/api/v1/audit?subject={subject}&limit=1")["entries"][0]["after"]["users"] == told
    assert "would be erased" in cli("registry", "subject", "delete", subject, "--permanent", user="admin", code=1)
    admin_api.ok("POST", f"/api/v1/subjects/{subject}/undelete")
    assert cli("registry", "subject", "delete", subject, "--permanent", "--force", user="admin").count(told) == 1


def test_the_commands(admin_api, cli, subject, name, tmp_path):
    admin_api.ok("POST", f"/subjects/{subject}/versions", having("id", "total", "city", "note"))
    reader = write(tmp_path / "reader.avdl", "schema Order;\nrecord Order {\n  string note;\n}\n")
    add = "consumer", "add", name, "--subject", subject, "--schema"
    wrong = write(tmp_path / "wrong.avsc", record(note="int"))
    assert "wrong.avsc:1:" in cli(*add, wrong, code=1)
    assert "only warns" in cli(*add, reader, "--group", "g", "--owner", "finance")
    assert '"note"' in cli("consumer", "confirm", name, "--no-confirm", user="admin")
    (row,) = json.loads(cli("consumer", "list", "--subject", subject, "--format", "json"))
    assert (row["status"], row["group"], row["declared_by"]) == ("binding", "g", "reads")
    assert row["digest"] in cli("consumer", "get", name)

    said = cli("consumer", "check", name, "--schema", reader, code=1)
    assert all(part in said for part in ("cannot read version 1", "Nothing is known", "reader.avdl:3:", "Record"))
    misspelt = write(tmp_path / "new.avsc", avro(id=1, totl=1))
    verdict = json.loads(cli("consumer", "check", name, "--schema", misspelt, "--format", "json"))
    assert (verdict["canRead"], verdict["versions"], verdict["unwritten"]) == (True, [1, 2], ["totl"])
    cli("consumer", "check", name, "--schema", misspelt, "--fail-on-warning", code=1)
    create = "registry", "schema", "create", subject, "--schema", misspelt
    assert "was not registered" in cli(*create, user="admin", code=1)
    assert f"Consumer '{name}'" in cli(*create, "--force", user="admin")
    assert admin_api.get(f"/subjects/{subject}/versions") == [1, 2, 3]
    cli("consumer", "delete", name)
    assert "No consumer" in cli("consumer", "check", name, "--schema", reader, code=2)


def test_a_repository_that_owns_no_subject(admin_api, cli, subject, name, tmp_path):
    money, order = (
        'syntax = "proto3";\nmessage Money { %s }\n',
        'syntax = "proto3";\n%s\nmessage Order { Money total = 2; }\n',
    )
    other = f"{subject}-proto"
    admin_api.register(other, order % "message Money { int64 cents = 1; string currency = 2; }", schemaType="PROTOBUF")
    folder, copy = tmp_path / "app", tmp_path / "copy"
    write(folder / "order.avsc", avro(total=1))
    write(folder / "order.proto", order % 'import "common/money.proto";')
    write(folder / "common/money.proto", money % "int64 cents = 1;")
    subjects = {subject: "order.avsc", other: "order.proto"}
    write(folder / "schemary.yaml", {"consumers": {name: {"owner": "finance", "subjects": subjects}}})
    assert "only warns until it is confirmed" in cli("plan", folder, "--detailed-exitcode", code=2)
    cli("apply", folder, "--prune")
    assert "No changes" in cli("plan", folder, "--prune")
    assert "2 declarations" in (said := cli("pull", folder))
    assert "0 files written" in said

    cli("pull", copy, "--consumer", name)
    assert "No changes" in cli("plan", copy)
    assert "0 files written" in cli("pull", copy)
    write(folder / "order.avsc", avro(id=1))
    assert "pull with --force" in cli("pull", folder, code=1)
    cli("pull", folder, "--force")
    assert "total" in (folder / "order.avsc").read_text()

    write(folder / "schemary.yaml", {"consumers": {name: {"owner": "finance", "subjects": {other: "order.proto"}}}})
    assert "stays without --prune" in cli("apply", folder)
    assert "stays, since reads declared it" in cli("apply", folder, "--prune", user="admin")
    cli("apply", folder, "--prune")
    assert [each["subject"] for each in admin_api.get(f"/api/v1/consumers?name={name}")] == [other]
    assert admin_api.get(f"/subjects/{subject}/versions") == [1]


def test_a_manifest_refers_to_registered_versions_and_to_no_file_outside(admin_api, cli, name, tmp_path):
    money, subject, folder = f"used-{name}-money", f"used-{name}", tmp_path / "app"
    admin_api.register(money, '{"type": "integer"}', schemaType="JSON")
    admin_api.register(subject, '{"type": "integer"}', schemaType="JSON")
    write(tmp_path / "money.json", {"type": "integer"})
    write(folder / "order.json", {"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "../money.json"})
    write(folder / "schemary.yaml", {"consumers": {name: {"subjects": {subject: "order.json"}}}})
    assert "is not inside" in cli("plan", folder, code=1)
    read = {"file": "order.json", "references": [{"name": "../money.json", "subject": money, "version": -1}]}
    write(folder / "schemary.yaml", {"consumers": {name: {"subjects": {subject: read}}}})
    cli("apply", folder)
    assert "0 files written" in cli("pull", folder)
    cli("pull", tmp_path / "copy", "--consumer", name)
    assert "No changes" in cli("plan", tmp_path / "copy")


def test_a_plan_is_judged_by_the_consumers_as_they_will_be(admin_api, cli, subject, tmp_path):
    def manifest(fields, reads):
        write(tmp_path / "order.avsc", having(*fields)["schema"])
        write(tmp_path / "reader.avsc", record(**dict.fromkeys(reads, "string")))
        consumers = {"own": {"subjects": {subject: "reader.avsc"}}}
        write(tmp_path / "schemary.yaml", {"subjects": {subject: "order.avsc"}, "consumers": consumers})

    admin_api.ok("PUT", route(subject), having("total"))
    manifest(["id", "city"], reads=["city"])
    assert "breaks billing" in cli("plan", tmp_path, user="admin", code=1)
    manifest(["id", "total", "city", "note"], reads=["note", "city"])
    cli("apply", tmp_path, user="admin")
    manifest(["id", "total", "note"], reads=["note", "city"])
    assert "breaks own" in cli("apply", tmp_path, user="admin", code=1)
    manifest(["id", "total", "note"], reads=["note"])
    cli("apply", tmp_path, user="admin")
    assert admin_api.get(f"/subjects/{subject}/versions") == [1, 2, 3]


def test_the_console(admin, browse, console, people, subject):
    page = f"/c/local/subjects/{subject}"
    reader = browse(console.url).sign_in("reads")
    reader.open(f"{page}/consumers")
    reader.fill({"Name": "billing", "Owner": "<b>finance</b>", "Schema": record(total="int")})
    reader.click("Declare consumer")
    reader.sees("TYPE_MISMATCH")
    reader.fill({"Schema": avro(total=1)})
    reader.submit("Declare consumer")
    assert all(part in reader.text for part in ("Unconfirmed", "<b>finance</b>", "total"))

    admin.open(f"{page}/consumers/billing")
    admin.check_accessibility()
    admin.click("Confirm")
    admin.submit("Make it bind")
    admin.sees("billing binds the subject")
    admin.check_accessibility()
    admin.open(f"{page}/structure")
    assert ["billing" in row for row in admin.page.locator("tbody tr").all_inner_texts()] == [False, True, False]
    admin.click("Delete version")
    admin.sees("In use by: declared consumer billing")
    admin.open(f"{page}/consumers/billing")
    admin.click("Remove consumer")
    admin.submit("Remove")
    admin.sees("No consumer is declared")
