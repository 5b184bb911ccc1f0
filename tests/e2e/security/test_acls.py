import asyncio
import json

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from schemary.runtime.server_settings import Settings
from schemary.server.wiring import build
from tests.support.security import Secured, acl, password_of
from tests.support.server import record


def readable(client, subject):
    return client.send("GET", f"/subjects/{subject}/versions/1").status != 403


def test_patterns_hosts_and_denials(secured, name):
    secured.admin.register("glob-*", record("Starred"))
    user = secured.user(
        name,
        acl(name, "READ", "literal"),
        acl(name, "READ", "team-", pattern="PREFIXED"),
        acl(name, "ALL", "team-secret", permission="DENY"),
        acl(name, "READ", "glob-*"),
        acl(name, "READ", ":.staging:", pattern="PREFIXED"),
        acl(name, "READ", "here", host="127.0.0.1"),
        acl(name, "READ", "there", host="192.0.2.1"),
    )
    subjects = (
        "literal",
        "literally",
        "team-a",
        "team-secret",
        ":.:team-secret",
        "glob-a",
        ":.staging:a",
        "here",
        "there",
    )
    assert [s for s in subjects if readable(user, s)] == ["literal", "team-a", ":.staging:a", "here"]
    assert user.send("GET", "/contexts/staging/subjects/a/versions/1").status == 404
    assert user.send("GET", "/contexts/other/subjects/literal/versions/1").status == 403


def test_a_registry_grant_covers_subjects_but_no_grant_covers_administration(secured, name):
    user = secured.user(name, acl(name, "ALL"), acl(name, "ALL", "*"))
    assert user.register(name, record(name))["version"] == 1
    for path in ("/security/acls", "/api/v1/users", "/api/v1/audit", "/api/v1/settings", "/api/v1/webhooks"):
        assert user.send("GET", path).status == 403
    secured.allow(acl(name, "READ", "audit", "ADMIN"))
    assert (user.send("GET", "/api/v1/audit").status, user.send("GET", "/api/v1/users").status) == (200, 403)


def test_a_role_gives_its_members_its_rules_until_it_is_deleted(secured, name):
    user = secured.user(name, acl(f"RedpandaRole:{name}", "READ", name))
    secured.admin.ok("POST", "/api/v1/roles", {"name": name})
    assert not readable(user, name)
    secured.admin.ok("POST", f"/api/v1/roles/{name}/members", {"add": [name]})
    assert readable(user, name)
    secured.admin.ok("DELETE", f"/api/v1/roles/{name}")
    assert not readable(user, name)
    assert secured.admin.get(f"/security/acls?principal=RedpandaRole:{name}") == []


def test_lists_and_ids_reveal_only_what_the_caller_may_see(secured, name):
    admin, user = secured.admin, secured.user(name, acl(name, "READ", f"{name}-mine"))
    shared = admin.register(f"{name}-mine", record(name))
    admin.register(f"{name}-theirs", record(name))
    private = admin.register(f"{name}-theirs", record(name, optional=["a"]))
    admin.register(f":.{name}:{name}-mine", record(name, "elsewhere"))
    assert user.get("/subjects") == user.get(f"/schemas/ids/{shared['id']}/subjects") == [f"{name}-mine"]
    assert [row["subject"] for row in user.get("/schemas?subjectPrefix=:*:")] == [f"{name}-mine"]
    assert user.get(f"/schemas/ids/{shared['id']}")["subject"] == f"{name}-mine"
    assert user.get("/contexts") == ["."]
    assert user.get(f"/schemas/guids/{private['guid']}/ids") == []
    hidden = f"/schemas/ids/{private['id']}", f"/schemas/guids/{private['guid']}", "/schemas/ids/999999"
    assert len({user.send("GET", path)[::2] for path in hidden}) == 1
    assert user.send("GET", hidden[0]).status == 403


def test_an_alias_is_no_way_round_a_rule(secured, name):
    secured.admin.register(f"{name}-theirs", record(name))
    user = secured.user(name, acl(name, "ALL", name))
    user.ok("PUT", f"/config/{name}", {"alias": f"{name}-theirs"})
    assert not readable(user, name)
    assert user.get(f"/schemas?subjectPrefix={name}&aliases=true") == []


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
def test_a_refusal_through_an_alias_does_not_name_its_subject(secured, name, method):
    secured.admin.register(f"merger-{name}", record(name))
    secured.admin.ok("PUT", f"/config/{name}", {"alias": f"merger-{name}"})
    path = f"/subjects/{name}" + "/versions" * (method != "DELETE")
    answer = secured.user(name, acl(name, "READ", name)).send(method, path, {"schema": record(name, "a")})
    assert answer.status == 403
    assert f"'{name}' stands for" in answer.text
    assert "merger" not in answer.text


@pytest.mark.parametrize("refers", ["the stored version", "the candidate"])
def test_findings_do_not_spell_out_a_referenced_schema_that_the_caller_may_not_read(secured, name, refers):
    def holding(outer, inner, **more):
        return {
            "schema": json.dumps({"type": "record", "name": outer, "fields": [{"name": "f", "type": inner}]})
        } | more

    def to(part):
        return [{"name": part, "subject": f"{name}-{part}", "version": 1}]

    secured.admin.register(f"{name}-Inner", record("Inner", "ssn"))
    secured.admin.register(f"{name}-Middle", **holding("Middle", "Inner", references=to("Inner")))
    middle = json.loads(holding("Middle", json.loads(record("Inner")))["schema"])
    pair = [holding("Outer", "Middle", references=to("Middle")), holding("Outer", middle)]
    stored, candidate = pair if refers == "the stored version" else reversed(pair)
    secured.admin.register(name, **stored)
    secured.admin.ok("PUT", f"/config/{name}", {"compatibility": "FULL"})
    user = secured.user(name, acl(name, "ALL", name), acl(name, "READ", f"{name}-Middle"))
    check = "POST", f"/compatibility/subjects/{name}/versions?explain=true", candidate
    refusal = user.send("POST", f"/subjects/{name}/versions", candidate)
    assert (refusal.status, user.ok(*check)["is_compatible"]) == (409, False)
    assert "ssn" not in refusal.text + user.send(*check).text
    secured.allow(acl(name, "READ", f"{name}-Inner"))
    assert "ssn" in user.send(*check).text


def test_referring_to_a_subject_needs_read_on_it(secured, name):
    secured.admin.register(f"{name}-part", record("Part"))
    user = secured.user(name, acl(name, "WRITE", name))
    text = json.dumps({"type": "array", "items": "Part"})
    body = {"schema": text, "references": [{"name": "Part", "subject": f"{name}-part", "version": 1}]}
    assert user.send("POST", f"/subjects/{name}/versions", body).status == 403
    secured.allow(acl(name, "READ", f"{name}-part"))
    assert user.send("POST", f"/subjects/{name}/versions", body).status == 200


def test_skipping_compatibility_needs_the_right_to_change_the_level(secured, name):
    user = secured.user(name, acl(name, "WRITE", name))
    user.register(name, record("R"))
    assert user.send("POST", f"/subjects/{name}/versions?force=true", {"schema": record("R", "a")}).status == 403
    assert secured.admin.register(name, record("R", "a"), "?force=true")["version"] == 2


def test_a_producer_with_only_its_own_subject_works_with_the_stock_serializer(secured, name):
    secured.user(name, acl(name, "READ", f"{name}-value"), acl(name, "WRITE", f"{name}-value"))
    settings = {"url": secured.url, "basic.auth.user.info": f"{name}:{password_of(name)}"}
    context = SerializationContext(name, MessageField.VALUE)
    data = AvroSerializer(SchemaRegistryClient(settings), record(name, "a"))({"a": "x"}, context)
    assert AvroDeserializer(SchemaRegistryClient(settings))(data, context) == {"a": "x"}


def test_rules_are_created_filtered_and_deleted_as_in_redpanda(secured, name):
    read, write = acl(name, "READ", "a"), acl(name, "WRITE", "a", pattern="PREFIXED")
    answer = secured.admin.send("POST", "/security/acls", [read | {"operation": "read"}, write, write])
    assert (answer.status, answer.text) == (201, "")
    assert secured.admin.get(f"/security/acls?principal=User:{name}&operation=any") == [read, write]
    assert secured.admin.get(f"/security/acls?principal=User:{name}&pattern_type=match&resource=abc") == [write]
    assert secured.admin.ok("DELETE", "/security/acls", [{"principal": f"User:{name}", "operation": "READ"}]) == [read]
    assert secured.admin.send("DELETE", "/security/acls", [{"principle": f"User:{name}"}]).status == 422
    assert secured.admin.get(f"/security/acls?principal=User:{name}") == [write]


@pytest.mark.parametrize(
    "flaw",
    [{"operation": "FLY"}, {"host": "a.example"}, {"principal": "Robot:a"}, {"resource": "a\n"}, {"resource": ""}],
)
def test_one_invalid_rule_stops_the_whole_request(secured, name, flaw):
    good = acl(name, "READ", "a")
    assert secured.admin.send("POST", "/security/acls", [good, good | flaw]).status == 400
    assert secured.admin.get(f"/security/acls?principal=User:{name}") == []


def test_it_says_by_which_rule_someone_may_or_may_not(secured, name):
    allow, deny = acl(name, "READ", "a", pattern="PREFIXED"), acl(name, "READ", "ab", permission="DENY")
    user = secured.user(name, allow, deny)
    rulings = [
        secured.admin.get(f"/api/v1/access?principal={name}&operation=read&resource={s}") for s in ("a", "ab", "c")
    ]
    assert [(r["allowed"], r["rule"]) for r in rulings] == [(True, allow), (False, deny), (False, None)]
    assert user.get("/api/v1/access?operation=describe&resource=a")["rule"] == allow
    assert user.send("GET", "/api/v1/access?principal=admin&operation=read").status == 403


def test_with_authorization_off_refusals_are_only_logged_but_administration_stays_closed():
    with Secured() as server:
        user, id = server.user("new"), server.admin.register("old", record("R"))["id"]
        server.admin.ok("PUT", "/api/v1/settings/schema_registry_enable_authorization", {"value": False})
        user.register("s", record("S"))
        user.get(f"/schemas/ids/{id}")
        assert "User:new needs write on subject 's'" in server.output()
        assert "User:new needs read on subject 'old'" in server.output()
        assert user.send("GET", "/api/v1/users").status == 403
        assert server.admin.get("/api/v1/audit?action=setting")["entries"][0]["after"] is False
        server.admin.ok("PUT", "/api/v1/settings/schema_registry_enable_authorization", {"value": "true"})
        assert user.send("GET", f"/schemas/ids/{id}").status == 403


def test_an_ipv4_client_of_a_dual_stack_server_has_its_plain_address(sqlite_url, caplog):
    async def send(_):
        pass

    scope = {"type": "http", "method": "GET", "raw_path": b"/health/live", "query_string": b"", "headers": []}
    app = build(Settings(store=sqlite_url, log_requests=True))
    with caplog.at_level("INFO", "schemary.requests"):
        asyncio.run(app(scope | {"client": ("::ffff:127.0.0.9", 1)}, None, send))
    assert caplog.messages[-1].startswith("127.0.0.9 GET")


def test_a_resolved_schema_needs_read_on_all_that_is_written_into_it(secured, name):
    secured.admin.register(f"{name}-inner", record("Inner", "ssn"))
    outer = json.dumps({"type": "record", "name": "Outer", "fields": [{"name": "inner", "type": "Inner"}]})
    references = [{"name": "Inner", "subject": f"{name}-inner", "version": 1}]
    id = secured.admin.register(name, outer, references=references)["id"]
    user = secured.user(name, acl(name, "READ", name))
    for path in (f"/schemas/ids/{id}", f"/subjects/{name}/versions/1/schema"):
        assert "ssn" in secured.admin.send("GET", f"{path}?format=resolved").text
        assert (user.send("GET", path).status, user.send("GET", f"{path}?format=RESOLVED").status) == (200, 403)


def test_a_writer_that_may_not_read_gets_no_inherited_metadata(secured, name):
    secured.admin.register(name, record(name, "a"), metadata={"properties": {"key": "hush"}, "sensitive": ["key"]})
    writer = secured.user(name, acl(name, "WRITE", name))
    assert writer.register(name, record(name)).keys() == {"version", "id"}
    client = SchemaRegistryClient({"url": secured.url, "basic.auth.user.info": f"{name}:{password_of(name)}"})
    serialize = AvroSerializer(client, record(name), conf={"subject.name.strategy": lambda *_: name})
    assert serialize({}, SerializationContext(name, MessageField.VALUE))[0] == 0


def test_a_grant_on_one_context_cannot_redirect_the_topics_of_another(secured, name):
    user = secured.user(name, acl(name, "ALL", f":.{name}:", pattern="PREFIXED"))
    user.register(f":.{name}:own", record(name))
    resource = {"resourceName": name, "resourceNamespace": name, "resourceId": name}
    for wish in ({"subject": f":.{name}:own", "associationType": "key"}, {"schema": {"schema": record(name)}}):
        assert user.send("POST", "/associations", resource | {"associations": [wish]}).status == 403
    secured.allow(acl(name, "WRITE", f"{name}-value"))
    user.ok("POST", "/associations", resource | {"associations": [wish]})


def test_an_id_that_many_subjects_share_follows_grants_and_deletes(secured, name):
    (id,) = {secured.admin.register(f"{name}-{number}", record(name))["id"] for number in range(20)}
    user = secured.user(name, *(acl(name, "READ", f"{name}-{number}") for number in (1, 2, 3)))
    assert [user.get(f"/schemas/ids/{id}")["subject"] for _ in range(2)] == [f"{name}-3"] * 2
    secured.admin.purge(f"{name}-3")
    assert user.get(f"/schemas/ids/{id}")["subject"] == f"{name}-2"
    secured.admin.ok("DELETE", "/security/acls", [acl(name, "READ", f"{name}-2")])
    assert user.get(f"/schemas/ids/{id}")["subject"] == f"{name}-1"
