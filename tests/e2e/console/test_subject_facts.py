"""What the pages about a subject say of references, contexts, changes and comments."""

from tests.support.security import acl
from tests.support.server import record

COMMENTED = """syntax = "proto3";

// A sign of life.
message Ping {
  string sender = 1; // Who sent it
}
"""
API = """openapi: 3.0.3
info: {title: Pets, version: '1'}
paths:
  /pets:
    get:
      responses:
        '200':
          description: ok
          content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: %s}}}}}
"""


def refer(registry, subject, target):
    reference = {"name": "Part", "subject": target, "version": 1}
    registry.register(subject, '{"type": "array", "items": "Part"}', references=[reference])


def test_a_soft_deleted_referrer_is_shown(admin, target, name):
    target.register(name, record("Part", name))
    refer(target, f"{name}-user", name)
    target.ok("DELETE", f"/subjects/{name}-user")
    admin.open(f"{target.page}/subjects/{name}/references")
    assert admin.page.locator(".incoming .node").inner_text() == f"{name}-user\nVersion 1, soft-deleted"


def test_a_hidden_referrer_is_told_of_but_not_named(browse, console, name):
    console.admin.register(name, record("Part", name))
    refer(console.admin, f"{name}-secret", name)
    console.user(name, acl(name, "READ", name))
    browser = browse(console.url).sign_in(name)
    browser.open(f"/c/local/subjects/{name}/references")
    assert "hidden from you" in browser.text
    assert "No schema refers" not in browser.text
    assert "-secret" not in browser.page.content()


def test_the_list_of_a_context_has_that_contexts_level_and_mode(admin, target, name):
    target.register(f":.{name}:orders", record(name))
    target.ok("PUT", f"/config/:.{name}:", {"compatibility": "FULL"})
    target.ok("PUT", f"/mode/:.{name}:", {"mode": "READONLY"})
    admin.open(f"{target.page}/subjects?context=.{name}")
    assert admin.page.locator(".figure dd").all_inner_texts()[2:] == ["FULL", "READONLY"]


def test_compare_runs_forward_from_the_first_version_and_names_what_changed_beside_the_text(admin, target, name):
    for fields in (["a"], []):
        target.register(f"{name}-part", record("Part", *fields))
    for version, owner, expression in ((1, "ann", "true"), (2, "bob", "false")):
        rule = {"name": "check", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": expression}
        target.register(
            name,
            '{"type": "array", "items": "Part"}',
            references=[{"name": "Part", "subject": f"{name}-part", "version": version}],
            metadata={"properties": {"owner": owner, "key": f"secret-{version}"}, "sensitive": ["key"]},
            ruleSet={"domainRules": [rule]},
        )
    page = admin.open(f"{target.page}/subjects/{name}/compare?version=1")
    assert page.locator(".sides strong").all_inner_texts() == ["Version 1", "Version 2"]
    changes = page.locator(".changes li").all_inner_texts()
    assert f"Changed reference Part: {name}-part version 1 → {name}-part version 2" in changes
    assert {"Changed property owner: ann → bob", "Changed domain rule check: true → false"} <= set(changes)
    assert "secret-" not in page.content()


def test_compare_and_check_say_what_changed_in_an_api_document(admin, console, name):
    console.admin.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    for type in ("string", "integer"):
        admin.open(f"/c/local/subjects/{name}/update" if type == "integer" else "/c/local/new-subject")
        if type == "string":
            admin.fill({"Format": "OPENAPI", "Naming strategy": "typed", "Subject name": name})
        admin.fill({"Schema": API % type})
        admin.submit("Create subject" if type == "string" else "Register version")
    page = admin.open(f"/c/local/subjects/{name}/compare")
    (change,) = page.locator(".changes li").all_inner_texts()
    assert change.endswith(".id (type)")
    console.admin.ok("PUT", f"/config/{name}", {"compatibility": "BACKWARD"})
    admin.open(f"/c/local/subjects/{name}/update")
    admin.fill({"Schema": API % "boolean"})
    admin.click("Check compatibility")
    assert page.locator(".proof figcaption").first.inner_text() == "A record written with the new schema"


def test_protobuf_comments_are_shown_and_edited_while_the_api_returns_the_printed_text(admin, console, name):
    id = console.admin.register(name, COMMENTED, schemaType="PROTOBUF")["id"]
    printed = console.admin.get(f"/schemas/ids/{id}")["schema"]
    assert "//" not in printed
    page = admin.open(f"/c/local/subjects/{name}")
    assert page.locator(".listing .code").inner_text().strip() == COMMENTED.strip()
    admin.submit("As the API returns it")
    assert page.locator(".listing .code").inner_text().strip() == printed.strip()
    admin.open(f"/c/local/subjects/{name}/structure")
    assert [row[-1] for row in admin.rows] == ["A sign of life.", "Who sent it"]
    admin.open(f"/c/local/subjects/{name}/update")
    assert page.locator("textarea[name=schema]").input_value() == COMMENTED
    admin.fill({"Schema": COMMENTED.replace("Who sent it", "The host")})
    admin.submit("Register version")
    admin.sees("The comments of version 1 are saved")
    admin.sees("// The host")
    assert console.admin.get(f"/subjects/{name}/versions") == [1]
