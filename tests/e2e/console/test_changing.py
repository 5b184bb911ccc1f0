import json

import pytest

from tests.support.consoles import Visitor
from tests.support.security import acl
from tests.support.server import record
from tests.support.stub import Stub


def trail(console, name):
    """The actions and reasons on a subject of any registry, oldest first."""
    entries = reversed(console.admin.get("/api/v1/audit")["entries"])
    entries = [entry for entry in entries if entry["action"] != "remote.request"]
    ours = [entry for entry in entries if name in (entry.get("subject") or entry.get("target") or "")]
    return [(entry["action"].removeprefix("remote."), entry["reason"]) for entry in ours if entry.get("reason")]


def test_a_new_subject_shows_the_name_that_each_strategy_gives_before_it_is_created(
    admin, console, target, name, tmp_path
):
    page = admin.open(f"{target.page}/new-subject")
    file = tmp_path / "ORDER.AVSC"
    file.write_text("\ufeff" + json.dumps(json.loads(record("shop.Order", "id")), indent=2), newline="\r\n")
    page.locator("input[type=file]").set_input_files(file)
    steps = [
        ({"Topic": name, "Part of the record": "key"}, f"{name}-key"),
        ({"Naming strategy": "RecordNameStrategy"}, "shop.Order"),
        ({"Naming strategy": "typed", "Subject name": "a/b", "Context": "dev"}, ":.dev:a/b"),
        ({"Naming strategy": "TopicRecordNameStrategy", "Context": ""}, f"{name}-shop.Order"),
    ]
    for fields, computed in steps:
        admin.fill(fields)
        page.locator("#computed").get_by_text(computed, exact=True).wait_for()
    admin.check_accessibility()
    admin.fill({"Reason": "first cut"})
    admin.submit("Create subject")
    assert target.get(f"/subjects/{name}-shop.Order/versions") == [1]
    assert trail(console, name) == [("version.register", "first cut")]


def test_a_schema_that_does_not_parse_is_refused_with_the_cause_and_stays_in_the_form(admin, name):
    page = admin.open("/c/local/new-subject")
    admin.fill({"Format": "GRAPHQL", "Topic": name, "Schema": "type Query {"})
    admin.click("Create subject")
    assert "line 1" in page.get_by_role("alert").inner_text()
    assert page.locator("textarea").input_value() == "type Query {"
    admin.fill({"Schema": "type Query { a: Int }"})
    admin.submit("Create subject")
    admin.sees("GraphQL")


def test_a_check_changes_nothing_and_shows_each_finding_with_its_example_and_hint(admin, target, name):
    target.register(name, record(name, "id"))
    page = admin.open(f"{target.page}/subjects/{name}/update")
    admin.fill({"Schema": record(name, "id", "total", "currency")})
    admin.click("Check compatibility")
    admin.sees("Not compatible under BACKWARD")
    assert page.locator(".finding").count() == 2
    assert "id" in json.loads(page.locator(".proof .code").first.inner_text())
    assert "default" in page.locator(".hint").first.inner_text()
    admin.check_accessibility()
    admin.click("Register version")
    admin.sees("The registry refused it")
    admin.fill({"Schema": record(name, "id", optional=["total"])})
    admin.click("Check compatibility")
    admin.sees("Nothing has been registered yet")
    assert target.get(f"/subjects/{name}/versions") == [1]
    admin.submit("Register version")
    admin.sees("Registered as version 2")


def test_a_registry_that_gives_only_a_verdict_still_gets_findings_with_examples(console, name):
    replies = {
        "/subjects/a/versions": [1],
        "/subjects/a/versions/1": {"subject": "a", "version": 1, "id": 1, "schema": record("R", "id")},
        "/compatibility/subjects/a/versions/latest": {"is_compatible": False, "messages": ["its own words"]},
        "/config": {"compatibilityLevel": "BACKWARD"},
    }
    with Stub(lambda request: replies.get(request.path.partition("?")[0], (404, {}))) as stub:
        console.visitor.connect(name, f"http://{stub.address}")
        text = console.visitor.ok(f"/c/{name}/subjects/a/check", schema=record("R", "id", "total"))
    assert all(part in text for part in ("its own words", "<code>total</code>", "A record written with version 1"))


def test_an_update_takes_references_and_metadata_and_keeps_a_sensitive_value_unseen(admin, target, name):
    target.register(f"{name}-money", record("Money", "cents"))
    target.register(name, record(name), metadata={"properties": {"pager": "hush-hush"}, "sensitive": ["pager"]})
    page = admin.open(f"{target.page}/subjects/{name}/update")
    assert "hush-hush" not in page.content()
    page.locator("summary", has_text="References").click()
    admin.click("Add a reference")
    field = {"name": "total", "type": ["null", "Money"], "default": None}
    admin.fill({"Reference name": "Money", "Reference subject": f"{name}-money", "Reference version": 1})
    admin.fill(
        {"Schema": json.dumps({"type": "record", "name": name, "fields": [field]}), "Property visibility": "Plain"}
    )
    admin.click("Add a property")
    page.get_by_label("Property key").last.fill("owner")
    page.get_by_label("Property value").last.fill("checkout")
    admin.submit("Register version")
    latest = target.get(f"/subjects/{name}/versions/2")
    assert latest["references"] == [{"name": "Money", "subject": f"{name}-money", "version": 1}]
    assert latest["metadata"] == {"properties": {"owner": "checkout", "pager": "hush-hush"}, "sensitive": ["pager"]}


def test_level_and_mode_say_where_they_come_from_and_are_changed_and_reverted(admin, console, target, name):
    subject = f":.{name}:{name}"
    target.register(subject, record(name))
    target.ok("PUT", f"/config/:.{name}:", {"compatibility": "FULL"})
    page = admin.open(f"{target.page}/subjects/{subject}/settings")
    level, mode = page.locator(".figure dd").nth(2), page.locator(".figure dd").nth(3)
    assert level.inner_text() == f"FULL\nInherited from context '.{name}'"
    admin.check_accessibility()
    admin.fill({"NONE": True, "Reason": "a rewrite"})
    admin.submit("Set level")
    assert (level.inner_text(), target.get(f"/config/{subject}")) == ("NONE\nIts own", {"compatibilityLevel": "NONE"})
    page.locator("#default_metadata summary").click()
    admin.click("Add a property")
    admin.fill({"Normalize": "true", "Property key": "k", "Property value": "hush-hush"})
    admin.fill({"Property visibility": "Sensitive"})
    admin.submit("Save settings")
    assert "hush-hush" not in page.content()
    admin.fill({"Normalize": ""})
    admin.submit("Save settings")
    admin.submit("Revert level")
    metadata = {"properties": {"k": "hush-hush"}, "sensitive": ["k"]}
    assert target.get(f"/config/{subject}") == {"compatibilityLevel": "FULL", "defaultMetadata": metadata}

    admin.fill({"IMPORT": True})
    admin.submit("Set mode")
    assert mode.inner_text() == "IMPORT\nIts own"
    admin.submit("Update schema")
    admin.fill({"Schema": record(name, "id"), "Schema ID": 9000, "Version number": 40})
    admin.submit("Register version")
    assert target.get(f"/subjects/{subject}/versions/40")["id"] == 9000
    admin.open(f"{target.page}/subjects/{subject}/settings")
    admin.submit("Revert mode")
    assert mode.inner_text().startswith("READWRITE\nInherited from")
    assert trail(console, name) == [("config.set", "a rewrite")]
    assert "hush-hush" not in console.admin.send("GET", "/api/v1/audit").text


def test_a_remote_level_that_only_comes_with_another_setting_is_not_called_the_subjects_own(console, second, name):
    second.client.send("POST", f"/subjects/{name}/versions", body={"schema": record(name)})
    for config, origin in (
        ({"normalize": True}, "Its own, or inherited from the registry"),
        ({"compatibility": "FULL"}, "Its own"),
    ):
        second.client.send("PUT", f"/config/{name}", body=config)
        assert f">{origin}<" in console.visitor.get(f"/c/second/subjects/{name}").text


def test_the_registrys_own_level_is_changed_and_reverted(admin, target):
    admin.open(f"{target.page}/settings")
    admin.fill({"FORWARD_TRANSITIVE": True})
    admin.submit("Set level")
    changed = target.get("/config")["compatibilityLevel"]
    admin.submit("Revert level")
    assert (changed, target.get("/config")["compatibilityLevel"]) == ("FORWARD_TRANSITIVE", "BACKWARD")


def test_deletes_are_soft_first_and_need_a_reason(admin, console, target, name):
    for more in ((), ("a",), ("a", "b")):
        target.register(name, record(name, optional=more))
    assert "reason is required" in console.visitor.post(f"{target.page}/subjects/{name}/delete").text
    page = admin.open(f"{target.page}/subjects/{name}?version=1")

    def delete(opener, reason, button):
        admin.click(opener)
        admin.fill({"Reason": reason})
        admin.submit(button)

    admin.click("Delete version")
    admin.sees("consumers keep working")
    admin.check_accessibility()
    admin.click("Cancel")
    delete("Delete version", "one", "Soft-delete")
    assert page.locator("select option").all_inner_texts() == ["3 (current)", "2", "1 (soft-deleted)"]
    admin.open(f"{target.page}/subjects/{name}?version=1")
    delete("Delete version permanently", "two", "Delete permanently")
    delete("Delete subject", "three", "Soft-delete")
    assert target.get(f"/subjects/{name}/versions?deleted=true") == [2, 3]
    admin.open(f"{target.page}/subjects?q={name}&deleted=1")
    admin.submit("Delete permanently")
    admin.fill({"Reason": "four"})
    admin.submit("Delete permanently")
    assert name not in target.get("/subjects?deleted=true")
    assert trail(console, name) == [
        ("version.delete", "one"),
        ("version.delete", "two"),
        ("subject.delete", "three"),
        ("subject.delete", "four"),
    ]


@pytest.mark.parametrize("connection", ["local", "second"])
def test_a_user_who_may_only_look_changes_nothing(console, second, name, connection):
    console.admin.register(name, record(name))
    second.client.send("POST", f"/subjects/{name}/versions", body={"schema": record(name)})
    console.user(
        name,
        acl(name, "READ", name),
        acl(name, "DESCRIBE_CONFIGS", name),
        acl(name, "DESCRIBE", "second", "CONNECTION"),
    )
    visitor, base = Visitor(console.url, name), f"/c/{connection}"
    fields = {"schema": record(name, optional=["a"]), "reason": "x", "scope": name, "level": "NONE", "mode": "READONLY"}
    fields |= {"normalize": "true", "name": f"{name}-new"}
    pages = [
        f"subjects/{name}/update",
        f"subjects/{name}/delete",
        "new-subject",
        "settings/level",
        "settings/mode",
        "settings/others",
    ]
    assert [visitor.post(f"{base}/{page}", **fields).status for page in pages] == [403] * len(pages)
    assert "Compatible" in visitor.ok(f"{base}/subjects/{name}/check", **fields)


def test_a_subject_and_a_version_are_undeleted(admin, console, name):
    for more in ((), ("a",)):
        console.admin.register(name, record(name, optional=more))
    for path in (f"/subjects/{name}/versions/1", f"/subjects/{name}"):
        console.admin.ok("DELETE", path)
    for query, button, live in (("", "Undelete subject", [2]), ("?version=1", "Undelete version", [1, 2])):
        admin.open(f"/c/local/subjects/{name}{query}")
        admin.click(button)
        admin.check_accessibility()
        admin.submit("Undelete")
        admin.sees("is live again")
        assert console.admin.get(f"/subjects/{name}/versions") == live


def test_a_delete_never_falls_through_an_alias_to_another_subject(console, target, name):
    for subject in (name, f"{name}-real"):
        target.register(subject, record(name))
    console.visitor.ok(f"{target.page}/settings/others", scope=name, alias=f"{name}-real")
    assert "is an alias" in console.visitor.ok(f"{target.page}/subjects/{name}/delete", reason="tidying")
    assert target.get(f"/subjects/{name}-real/versions") == [1]
    assert "Current version" in console.visitor.ok(f"{target.page}/settings/others", scope=name, alias="")


def test_a_severity_set_on_the_settings_page_turns_a_refusal_into_a_warning_that_registering_shows(
    admin, console, name
):
    kind = "READER_FIELD_MISSING_DEFAULT_VALUE"
    console.admin.register(name, record(name, "id"))
    settings = f"/c/local/subjects/{name}/settings"
    page = admin.open(settings)
    page.get_by_label("Kind of finding").fill(kind.replace("VALUE", "VALU"))
    admin.click("Set severity")
    admin.sees(f"Did you mean {kind}?")
    page.get_by_label("Kind of finding").fill(kind)
    admin.submit("Set severity")
    admin.check_accessibility()

    page = admin.open(f"/c/local/subjects/{name}/update")
    admin.fill({"Schema": record(name, "id", "total")})
    admin.click("Register version")
    admin.sees("Registered as version 2")
    assert kind in page.locator(".finding.warn").inner_text()

    admin.open(settings)
    admin.submit(f"Revert {kind}")
    assert console.admin.get(f"/api/v1/severities/{name}")["own"] == {}


def test_a_refusal_gives_its_line_and_says_that_lenient_would_pass_it(admin, console, name):
    text = 'syntax = "proto3";\n\n\n\nmessage M { TYPE a = 1; }'
    console.admin.register(name, text.replace("TYPE", "int64"), schemaType="PROTOBUF")
    admin.open(f"/c/local/subjects/{name}/update")
    admin.fill({"Schema": text.replace("TYPE", "int32")})
    admin.click("Register version")
    admin.sees("line 5, column 13")
    admin.sees("Policy LENIENT would let this pass.")


def test_lint_turned_on_in_the_settings_refuses_a_version_and_offers_the_fix(admin, console, name):
    console.admin.register(name, record(name, "id"))
    console.admin.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    page = admin.open(f"/c/local/subjects/{name}/settings")
    page.get_by_label("Kind of finding").fill("LINT")
    page.locator("select[name=severity]").select_option("error")
    admin.submit("Set severity")

    admin.open(f"/c/local/subjects/{name}/update")
    fields = '[{"name": "note", "type": ["null", "string"]}]'
    admin.fill({"Schema": f'{{"type": "record", "name": "Note", "fields": {fields}}}'})
    admin.click("Register version")
    admin.sees("Fails lint.")
    admin.sees("NULLABLE_FIELD_WITHOUT_DEFAULT")
    admin.click("Apply this fix")
    admin.sees("Nothing has been registered yet.")
