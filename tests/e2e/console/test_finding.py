"""Finding subjects and fields by tag, owner and metadata, through the API, the command line and the console."""

import json

import pytest

from tests.support.cli import Cli
from tests.support.consoles import Visitor
from tests.support.security import Secured, acl, password_of

PII = {"confluent:tags": ["PII"]}
ENCRYPT = {"name": "seal", "type": "ENCRYPT", "tags": ["PII"], "params": {"encrypt.kek.name": "k"}}
CONDITION = {"kind": "CONDITION", "mode": "WRITE"}
FILLED = CONDITION | {"name": "filled", "type": "CEL", "expr": "message.note != ''"}
KNOWN = CONDITION | {"name": "known", "type": "CEL_FIELD", "expr": "name == 'note' ; value != '?'"}
CUSTOMER = {
    "type": "record",
    "name": "Customer",
    "fields": [
        {"name": "ssn", "type": "string", **PII},
        {"name": "email", "type": "string"},
        {"name": "card", "type": "Card"},
        {"name": "note", "type": "string"},
    ],
}
CARD = {"type": "record", "name": "Card", "fields": [{"name": "pan", "type": "string", **PII}]}
CONTRACT = """
metadata:
  properties: {owner: crm, vault: hush, tier: 1.10}
  sensitive: [vault]
ruleSet:
  domainRules:
    - {name: short, kind: CONDITION, mode: WRITE, type: CEL, expr: size(message.note) < 9, disabled: false}
"""


@pytest.fixture(scope="module")
def server():
    with Secured() as server:
        register = server.admin.register
        register("cards", json.dumps(CARD))
        register(
            "customers",
            json.dumps(CUSTOMER),
            references=[{"name": "Card", "subject": "cards", "version": 1}],
            metadata={
                "tags": {"**.email": ["PII", "CONTACT"]},
                "properties": {"owner": "CRM", "tier": "gold", "vault": "hush", "db.password": "hush"},
                "sensitive": ["vault"],
            },
            ruleSet={"domainRules": [FILLED, KNOWN, ENCRYPT]},
        )
        lead = 'syntax = "proto3"; message Lead { string email = 1 [(confluent.field_meta).tags = "PII"]; }'
        register("leads", lead, schemaType="PROTOBUF", metadata={"properties": {"owner": "sales"}})
        register("visits", json.dumps({"properties": {"email": {"type": "string"}}}), schemaType="JSON")
        register("gone", json.dumps(CARD))
        server.admin.ok("DELETE", "/subjects/gone")
        yield server


def fields(api, query):
    return [(row["subject"], row["field"]) for row in api.get(f"/api/v1/search/fields?{query}")["fields"]]


def subjects(api, query):
    return [row["subject"] for row in api.get(f"/api/v1/search?{query}")["subjects"]]


def test_fields_are_found_by_tag_name_and_encryption(server):
    api = server.admin
    assert fields(api, "tag=pii&encrypted=false") == [("cards", "pan"), ("leads", "Lead.email")]
    assert fields(api, "encrypted=true") == [("customers", name) for name in ("ssn", "email", "card.pan")]
    assert fields(api, "field=MAIL") == [("customers", "email"), ("leads", "Lead.email"), ("visits", "email")]
    assert fields(api, "tag=PII&owner=sales") == fields(api, "q=lead") == [("leads", "Lead.email")]
    assert fields(api, "q=gone") == fields(api, "tag=PI") == []
    assert fields(api, "q=gone&deleted=true") == [("gone", "pan")]
    page = api.get("/api/v1/search/fields?tag=PII&offset=2&limit=1")
    assert (page["total"], page["encrypted_count"]) == (5, 3)
    place = {"subject": "customers", "version": 1, "field": "email", "type": "STRING", "owner": "CRM"}
    assert page["fields"] == [place | {"tags": ["CONTACT", "PII"], "encrypted": True, "encrypted_by": "seal"}]
    assert api.send("GET", "/api/v1/search/fields?encrypted=no").status == 400


def test_subjects_are_found_by_tag_owner_and_metadata_but_never_by_a_secret(server):
    api = server.admin
    assert subjects(api, "tag=PII") == ["cards", "customers", "leads"]
    for query in ("tag=CONTACT", "owner=crm", "metadata=tier", "metadata=tier%3Dgold", "field=pan&q=cust"):
        assert subjects(api, query) == ["customers"]
    for query in ("metadata=tier%3Dgo", "metadata=vault%3Dhush", "metadata=db.password%3Dhush", "q=hush"):
        assert subjects(api, query) == []


def test_a_search_looks_only_into_what_the_caller_may_read(server):
    grants = ("DESCRIBE", "*"), ("READ", "customers"), ("READ", "visits")
    api = server.user("auditor", *(acl("auditor", *grant) for grant in grants))
    assert fields(api, "field=email") == [("visits", "email")]
    assert subjects(api, "owner=sales") == subjects(api, "tag=PII") == []
    (skipped,) = api.get("/api/v1/search/fields")["skipped"]
    assert skipped == {"subject": "customers", "reason": "it refers to a subject that you may not read"}


def test_what_schema_get_prints_schema_create_takes(server, tmp_path):
    cli = Cli(tmp_path, server.url)
    cli.env |= {"SCHEMARY_USER": "admin", "SCHEMARY_PASS": password_of("admin")}
    (tmp_path / "a.avsc").write_text(json.dumps(CUSTOMER | {"fields": CUSTOMER["fields"][1::2]}))
    (tmp_path / "a.YML").write_text("\ufeff" + CONTRACT.replace("\n", "\r\n"), newline="")
    create = "registry", "schema", "create", "--schema", "a.avsc"
    get = "registry", "schema", "get", "--schema-version", "latest"
    cli(*create, "_first", "--contract", "a.YML")
    cli(*create, "_first", "--tag", "**.email=PII", "--rule", json.dumps(ENCRYPT))
    printed = cli(*get, "_first", "--print-contract", "--format", "yaml").data
    cli(*create, "_second", "--contract", "-", input=printed)
    first, second = (server.admin.get(f"/subjects/{name}/versions/latest") for name in ("_first", "_second"))
    assert first["id"] == second["id"]
    assert first["metadata"]["properties"] == {"owner": "crm", "tier": "1.10", "vault": "hush"}
    assert [rule["name"] for rule in first["ruleSet"]["domainRules"]] == ["short", "seal"]

    shown = cli(*get, "_first").err
    assert ("Tags on **.email: PII" in shown, "Rule seal: ENCRYPT" in shown, "hush" in shown) == (True, True, False)
    for text, cause in {
        "ruleset: {}": "'ruleset'",
        '{"ruleSet": {"domainRules": [], "domainRules": []}}': "'domainRules' appears twice",
        "ruleSet:\n domainRules:\n - expr: ! message.blocked": "quote a value that starts with !",
    }.items():
        assert cause in cli(*create, "_third", "--contract", "-", input=text, code=1).err
    rows = cli("search", "--tag", "PII", "--unencrypted").table
    assert [(row["FIELD"], row["ENCRYPTED"]) for row in rows] == [("pan", "false"), ("Lead.email", "false")]


def test_the_console_finds_fields_and_shows_their_tags_and_rules(server, browse):
    browser = browse(server.url)
    browser.context.add_cookies(Visitor(server.url, "admin").session_cookies)
    browser.open("/c/local/subjects?owner=sales")
    assert [row[0] for row in browser.rows] == ["leads"]
    browser.submit("Find fields")
    browser.fill({"Tag": "PII", "Encrypted": "false"})
    browser.submit("Search")
    assert [row[2:5] for row in browser.rows] == [["pan", "PII", "No"], ["Lead.email", "PII", "No"]]
    browser.check_accessibility()
    browser.open("/c/local/subjects/customers/structure")
    marks = {row[0]: row[2:4] for row in browser.rows}
    assert (marks["email"], marks["note"]) == (["CONTACT PII", "Encrypted by seal"], ["", "filled known"])
