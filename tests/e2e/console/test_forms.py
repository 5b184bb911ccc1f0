"""A form saves what it shows, changes nothing else, and keeps what was typed."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemary.model import secrets
from tests.support.consoles import Visitor
from tests.support.server import record

METADATA = {
    "tags": {"R.a": ["PII", "a, b"]},
    "properties": {"notes": "\none\r\ntwo\n", "pager": "hush-hush"},
    "sensitive": ["later", "pager"],
}
RULE = {
    "name": "seal",
    "doc": "Two\nlines",
    "kind": "TRANSFORM",
    "mode": "WRITEREAD",
    "type": "ENCRYPT",
    "tags": ["PII"],
    "params": {"client.secret": "hush-hush", "kek": "k"},
    "onFailure": "ERROR,NONE",
    "disabled": False,
}
CONTRACT = {"metadata": METADATA, "ruleSet": {"domainRules": [RULE]}}


def contract_of(target, subject):
    latest = target.get(f"/subjects/{subject}/versions/latest")
    return {part: latest.get(part) for part in CONTRACT}


def test_two_forms_that_edit_different_settings_both_count(admin, target, name):
    target.register(name, record(name))
    admin.open(f"{target.page}/subjects/{name}/settings")
    target.ok("PUT", f"/config/{name}", {"normalize": True, "defaultMetadata": METADATA})
    admin.fill({"Compatibility group": "major"})
    admin.submit("Save settings")
    config = target.get(f"/config/{name}")
    assert (config["normalize"], config["defaultMetadata"], config["compatibilityGroup"]) == (True, METADATA, "major")


def test_two_forms_that_edit_different_settings_of_a_topic_both_count(admin, console, name):
    key, value = (f"redpanda.{part}.schema.id.validation" for part in ("key", "value"))
    admin.open(f"/admin/topics/{name}")
    console.admin.ok("PATCH", f"/api/v1/topics/{name}", {"settings": {key: "true"}})
    admin.fill({value: "true"})
    admin.submit("Save")
    assert console.admin.get(f"/api/v1/topics/{name}")["settings"] == {key: "true", value: "true"}


def test_a_topics_page_shows_its_violations_as_text_and_resets_them(admin, console, name):
    console.admin.ok("PATCH", f"/api/v1/topics/{name}", {"settings": {"schemary.validation.action": "warn"}})
    count = {"clientId": "<b>shop</b>", "principal": "ann", "reason": "rule", "rule": "adult", "example": "too young"}
    count |= {"records": 1500, "refused": 300, "batches": 2, "firstSeen": 2**41, "lastSeen": 2**41}
    others = count | {"clientId": None, "records": 300, "deadLetterFailures": 7, "deadLetterError": "dead: It is down."}
    report = {"stamp": {"reporter": "one", "sequence": 1}, "violations": [[name, count], [name, others]]}
    console.admin.ok("POST", "/api/v1/violations", report)

    admin.open(f"/admin/topics/{name}")
    assert [row[:5] for row in admin.rows] == [
        ["<b>shop</b>\nas ann", "rule adult\ntoo young", "300", "1,200", "0"],
        ["Other clients\nas ann", "rule adult\ntoo young", "300", "0", "0\n7 not copied"],
    ]
    admin.sees("did not reach the dead-letter topic dead: It is down.")
    admin.check_accessibility()
    admin.click("Reset")
    admin.submit("Reset")
    admin.sees("No gateway has reported a bad record")


def test_of_updates_that_are_sent_at_once_from_one_version_only_one_is_registered(console, name):
    console.admin.register(name, record(name))
    path = f"/c/local/subjects/{name}/update"
    shown = {"shown.latest": re.search(r'name="shown.latest" value="(\w+)"', console.visitor.get(path).text)[1]}

    def update(field):
        return console.visitor.post(path, schema=record(name, optional=[field]), **shown).status

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(update, "abcd")) == [200, 409, 409, 409]
    assert console.admin.get(f"/subjects/{name}/versions") == [1, 2]


def test_an_old_update_or_delete_names_the_version_that_came_between(admin, target, name):
    target.register(name, record(name))
    admin.open(f"{target.page}/subjects/{name}/update")
    target.register(name, record(name, optional=["a"]))
    admin.fill({"Schema": record(name, optional=["b"])})
    admin.click("Register version")
    admin.sees("Version 2 has become the latest")
    admin.check_accessibility()
    admin.open(f"{target.page}/subjects/{name}")
    target.register(name, record(name, optional=["a", "c"]))
    admin.click("Delete subject")
    admin.fill({"Reason": "tidying"})
    admin.click("Soft-delete")
    admin.sees("Version 3 has become the latest")
    assert target.get(f"/subjects/{name}/versions") == [1, 2, 3]


def test_an_old_connection_form_does_not_delete_a_newer_header(admin, console, second, name):
    console.visitor.connect(name, second.url, **second.fields)
    admin.open(f"/connections/{name}/edit")
    console.visitor.connect(name, second.url, edit=True, header_name="X-Key", header_value="new", **second.fields)
    admin.click("Save connection")
    admin.sees("The connection has been changed")
    assert "header X-Key" in console.admin.get(f"/api/v1/connections/{name}")["registry"]["secrets"]


def test_new_environment_does_not_replace_production(console):
    assert "already exists" in console.visitor.post("/environments", name="production", insecure_tls=1).text
    assert console.admin.get("/api/v1/environments")["environments"][0]["insecure_tls"] is False


def test_after_back_each_picker_says_what_the_page_shows(admin, console, name):
    for more in ((), ["a"], ["a", "b"]):
        console.admin.register(f":.{name}:s", record(name, optional=more))
    subject = f"/c/local/subjects/:.{name}:s"
    for path, choice in (("/c/local/settings", f":.{name}:"), (subject, "1"), (f"{subject}/compare", "1")):
        page = admin.open(path)
        picker = page.locator("form[data-submit] select").first
        shown = picker.input_value()
        with page.expect_event("load"):
            picker.select_option(choice)
        page.go_back()
        assert picker.input_value() == shown != choice


def test_a_draft_that_back_restores_is_still_an_old_form(admin, console, name):
    console.admin.register(name, record(name))
    page = admin.open(f"/c/local/subjects/{name}/update")
    admin.fill({"Schema": record(name, optional=["b"])})
    admin.open("/connections")
    console.admin.register(name, record(name, optional=["a"]))
    page.go_back()
    admin.click("Register version")
    admin.sees("Version 2 has become the latest")


@pytest.mark.parametrize("deleted", [False, True])
def test_an_update_keeps_the_metadata_and_rules_that_it_shows(admin, target, name, deleted):
    target.register(name, record("R", optional=["a"]), **CONTRACT)
    if deleted:
        target.ok("DELETE", f"/subjects/{name}")
    page = admin.open(f"{target.page}/subjects/{name}/update")
    assert "hush-hush" not in page.content()
    admin.fill({"Schema": record("R", optional=["a", "b"])})
    admin.submit("Register version")
    assert contract_of(target, name) == CONTRACT


def test_an_untouched_update_of_any_version_registers_nothing(admin, target, name):
    target.register(name, record("R"))
    target.register(name, record("R", optional=["a"]), **CONTRACT)
    target.register(name, record("R", optional=["a", "b"]), version=3)
    for version in (1, 2, 3):
        admin.open(f"{target.page}/subjects/{name}/update?version={version}")
        admin.submit("Register version")
        admin.sees(f"already version {version}")
    assert target.get(f"/subjects/{name}/versions") == [1, 2, 3]


def test_renaming_keeps_a_secret_and_two_equal_keys_are_refused(admin, console, name):
    console.admin.register(name, record("R", optional=["a"]), **CONTRACT)
    page = admin.open(f"/c/local/subjects/{name}/update")
    admin.check_accessibility()
    pager = page.get_by_label("Property key").nth(1)
    pager.fill("notes")
    admin.click("Register version")
    admin.sees("'notes' is there twice")
    pager.fill("phone")
    admin.fill({"Rule name": "wrap"})
    admin.submit("Register version")
    saved = contract_of(console.admin, name)
    assert (saved["metadata"]["properties"]["phone"], saved["metadata"]["sensitive"]) == (
        "hush-hush",
        ["later", "phone"],
    )
    assert saved["ruleSet"] == {"domainRules": [RULE | {"name": "wrap"}]}


def test_emptied_editors_remove_metadata_and_rules(admin, target, name):
    target.register(name, record("R", optional=["a"]), **CONTRACT)
    page = admin.open(f"{target.page}/subjects/{name}/update")
    while (buttons := page.get_by_label("Remove this row")).count():
        buttons.last.click()
    admin.click("Register version")
    admin.sees("ENCRYPTION_RULE_REMOVED")
    assert not any(contract_of(target, name).values())


def test_removing_only_a_reference_makes_a_version(admin, target, name):
    target.register(f"{name}-money", record("Money"))
    target.register(name, record("R"), references=[{"name": "Money", "subject": f"{name}-money", "version": 1}])
    admin.open(f"{target.page}/subjects/{name}/update")
    admin.click("Remove this row")
    admin.submit("Register version")
    assert "references" not in target.get(f"/subjects/{name}/versions/2")


def test_a_new_subject_takes_rules_with_parameters_and_survives_back(admin, console, name):
    page = admin.open("/c/local/new-subject")
    page.locator("#rules summary").click()
    admin.click("Add a rule")
    admin.click("Add a parameter")
    admin.fill({"Topic": name, "Schema": record("R", "a"), "Rule name": "positive", "Expression": "int(message.a) > 0"})
    admin.fill({"Parameter name": "limit", "Parameter value": "1"})
    admin.submit("Cancel")
    page.go_back()
    admin.submit("Create subject")
    (rule,) = contract_of(console.admin, f"{name}-value")["ruleSet"]["domainRules"]
    assert (rule["name"], rule["expr"], rule["params"]) == ("positive", "int(message.a) > 0", {"limit": "1"})
    page.go_back()
    assert page.locator("textarea[name=schema]").input_value() == ""


def test_default_metadata_is_saved_as_its_rows_show_it(admin, target, name):
    target.register(name, record(name))
    target.ok("PUT", f"/config/{name}", {"overrideRuleSet": CONTRACT["ruleSet"]})
    page = admin.open(f"{target.page}/subjects/{name}/settings")
    assert "hush-hush" not in page.content()
    page.locator("#default_metadata summary").click()
    admin.click("Add a property")
    admin.fill({"Property key": "owner", "Property value": "team-a", "Description": "Edited"})
    admin.check_accessibility()
    admin.submit("Save settings")
    config = target.get(f"/config/{name}")
    assert config["defaultMetadata"] == {"properties": {"owner": "team-a"}}
    assert config["overrideRuleSet"] == {"domainRules": [RULE | {"doc": "Edited"}]}


@pytest.mark.parametrize("same_user", [True, False])
def test_a_form_is_sent_after_signing_in_again_but_not_unawares_as_another_user(browse, console, name, same_user):
    console.admin.ok("POST", "/api/v1/users", {"name": name, "password": f"{name}-Pa55word", "superuser": True})
    browser = browse(console.url).sign_in(name)
    browser.open("/c/local/new-subject")
    browser.fill({"Topic": name, "Schema": record("R")})
    browser.context.clear_cookies()
    browser.click("Create subject")
    with browser.context.expect_page() as opened:
        browser.click("Sign in")
    form, browser.page = browser.page, opened.value
    browser.sign_in(name if same_user else "admin")
    browser.page.close()
    browser.page = form
    if not same_user:
        form.evaluate("() => document.querySelector('main form').requestSubmit()")
        browser.sees("You are now signed in as admin")
        assert f"{name}-value" not in console.admin.get("/subjects")
    browser.submit("Create subject")
    assert json.loads(console.admin.get(f"/subjects/{name}-value/versions/1")["schema"])["name"] == "R"


def test_a_refused_new_token_leaves_the_list_and_the_last_secret(admin):
    page = admin.open("/admin/tokens")
    admin.click("New token")
    admin.click("Create")
    admin.sees("It cannot be shown again")
    listing = page.locator("#listing").inner_text()
    admin.click("New token")
    admin.fill({"User": "nobody-at-all"})
    admin.click("Create")
    page.get_by_role("alert").wait_for()
    assert page.locator("#listing").inner_text() == listing


def test_a_refused_delete_names_no_parameter_of_the_api(empty_api):
    id = empty_api.register("seen", record("R"))["id"]
    empty_api.ok("POST", "/api/v1/sightings", {"seen": [["orders", id]]})
    empty_api.ok("DELETE", "/subjects/seen")
    text = Visitor(empty_api.url).post("/c/local/subjects/seen/delete", permanent=1, reason="tidying").text
    assert "force the delete." in text
    assert "force=true" not in text


@pytest.mark.parametrize(
    ("setting", "value", "path", "words"),
    [
        ("schema_registry_enable_authorization", "false", "/admin/acls", "Authorization is off"),
        ("enable_schema_id_validation", "none", "/admin/topics/orders", "Validation is off"),
        ("freeze_writes", "true", "/c/local/subjects", "This registry is frozen"),
    ],
)
def test_a_page_says_when_a_live_setting_overrules_it(empty_api, setting, value, path, words):
    visitor = Visitor(empty_api.url)
    assert words not in visitor.get(path).text
    visitor.ok(f"/admin/settings/{setting}", value=value)
    assert words in visitor.get(path).text


def test_a_draft_holds_no_sensitive_value_and_no_secret_of_a_rule(admin):
    page = admin.open("/c/local/new-subject")
    for editor, button in (("#metadata", "Add a property"), ("#rules", "Add a rule")):
        page.locator(f"{editor} summary").click()
        admin.click(button)
    admin.fill({"Property key": "pager", "Property value": "hush-hush", "Property visibility": "sensitive"})
    names = [*secrets._SECRET_WORDS, *secrets._SECRET_ENDINGS, "USER_INFO", "limit"]
    for name in names:
        admin.click("Add a parameter")
        page.get_by_label("Parameter name").last.fill(name)
        page.get_by_label("Parameter value").last.fill("hush-hush" if name != "limit" else "seventeen")
    admin.submit("Cancel")
    stored = page.evaluate("JSON.stringify(sessionStorage)")
    assert "seventeen" in stored
    assert "hush-hush" not in stored
    page.go_back()
    admin.sees("Secrets were not kept")
