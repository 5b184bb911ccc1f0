import csv
import json
import re

from tests.support.consoles import Visitor
from tests.support.security import Receiver, acl, basic, bearer, password_of
from tests.support.server import Http, record
from tests.support.services import eventually

MARKUP = """"'></textarea><b id=injected>/.."""


def open_row(browser, section, search):
    browser.open(f"/admin/{section}?q={search}")
    assert browser.page.locator("#injected").count() == 0
    return browser.rows


def test_a_user_is_created_given_a_new_password_and_deleted(admin, console, name):
    def signs_in(password):
        return Http(console.url, basic(name + MARKUP, password)).send("GET", "/api/v1/me").status == 200

    admin.open("/admin")
    admin.click("New user")
    admin.fill({"Name": name + MARKUP, "Password": "first-Pa55word", "The same": "another"})
    admin.click("Create")
    admin.sees("The two passwords differ.")
    admin.check_accessibility()
    admin.fill({"The same": "first-Pa55word"})
    admin.submit("Create")
    assert open_row(admin, "users", name)[0][0] == name + MARKUP
    assert signs_in("first-Pa55word")
    admin.click("Set password")
    admin.fill({"Password": "second-Pa55word", "The same": "second-Pa55word"})
    admin.submit("Set password")
    assert (signs_in("first-Pa55word"), signs_in("second-Pa55word")) == (False, True)
    open_row(admin, "users", name)
    admin.click("Delete")
    admin.submit("Delete")
    assert not signs_in("second-Pa55word")


def test_a_role_and_its_acls_grant_access_until_they_are_removed(admin, console, name):
    user = console.user(name)
    console.admin.register(f"{name}-orders", record("Order"))
    admin.open("/admin/roles")
    admin.click("New role")
    admin.fill({"Name": name, "Members": f"{name}\nGroup:{MARKUP}\n"})
    admin.submit("Create")
    admin.submit("ACLs")
    admin.click("New ACL")
    admin.fill({"Principal": f"Role:{name}", "Name": f"{name}-", "Match": "PREFIXED", "READ": True, "WRITE": True})
    admin.check_accessibility()
    admin.submit("Create")
    assert user.get("/subjects") == [f"{name}-orders"]
    assert [row[2] for row in open_row(admin, "acls", name)] == ["READ", "WRITE"]
    admin.check_accessibility()
    admin.click("Delete")
    admin.submit("Delete")
    assert [row[2] for row in open_row(admin, "acls", name)] == ["WRITE"]
    admin.click("Check access")
    for operation, ruling in (("WRITE", "Allowed."), ("READ", "Denied.")):
        admin.fill({"Principal": name, "Operation": operation, "Name": f"{name}-orders"})
        admin.click("Check")
        admin.sees(ruling)
    assert MARKUP in open_row(admin, "roles", name)[0][1]
    admin.click("Edit members")
    admin.fill({"Members": "Group:others"})
    admin.submit("Save")
    assert console.admin.get(f"/api/v1/roles/{name}")["members"] == ["Group:others"]
    open_row(admin, "roles", name)
    admin.click("Delete")
    admin.submit("Delete")
    assert open_row(admin, "acls", name) == []


def test_a_form_with_blank_fields_deletes_no_acls(console, name):
    console.allow(acl(name, "READ", name))
    assert console.visitor.post("/admin/acls/delete", principal=f"User:{name}").status == 400
    assert len(console.admin.get(f"/security/acls?principal=User:{name}")) == 1


def test_a_plain_user_has_only_their_own_tokens_and_password(browse, console, name):
    console.user(name)
    browser = browse(console.url).sign_in(name)
    browser.submit("Admin")
    assert browser.page.locator(".tabs a").all_inner_texts() == ["Tokens", "Topic validation", "Encryption keys"]
    assert "needs READ" in browser.page.get_by_role("link", name="Audit").get_attribute("data-tip")
    browser.click("New token")
    browser.fill({"Purpose": MARKUP})
    browser.click("Create")
    token = browser.page.locator(".secret code").inner_text()
    assert [row[1:3] for row in browser.rows] == [[name, MARKUP]]
    browser.check_accessibility()
    assert Http(console.url, bearer(token)).get("/api/v1/me")["principal"] == name
    assert token not in browser.open("/admin/tokens").content() + console.output()
    browser.click("Revoke")
    browser.submit("Revoke")
    assert Http(console.url, bearer(token)).send("GET", "/api/v1/me").status == 401
    visitor = Visitor(console.url, name)
    for page in ("/admin/users", "/admin/roles", "/admin/acls", "/admin/webhooks", "/admin/settings", "/audit/export"):
        assert visitor.get(page).status == 403
    assert visitor.post("/admin/tokens", user="admin").status == 403
    assert visitor.post("/admin/acls", **acl(name, "ALL")).status == 403
    browser.click("Change my password")
    browser.fill({"Current": password_of(name), "Password": password_of("new"), "The same": password_of("new")})
    browser.submit("Change")
    assert "/ui/sign-in" in browser.page.url
    assert Http(console.url, basic(name, password_of("new"))).get("/api/v1/me")["principal"] == name


def test_a_webhook_delivers_and_its_url_and_secret_are_not_shown_again(admin, console, name):
    with Receiver() as receiver:
        admin.open("/admin/webhooks#new")
        admin.fill({"Name": name, "URL": f"{receiver.url}/hidden-path", "Send": "changes", "Subjects": name})
        admin.click("Create")
        secret = admin.page.locator(".secret code").inner_text()
        admin.check_accessibility()
        console.admin.register(name, record("Order"))
        assert eventually(lambda: receiver.events, "a delivery")[0]["subject"] == name
    pages = ("/admin/webhooks", "/audit", "/audit/export", "/alerts")
    everything = "".join(console.visitor.get(page).text for page in pages) + console.output()
    assert (secret[:6], secret[6:26] in everything, "hidden-path" in everything) == ("whsec_", False, False)
    open_row(admin, "webhooks", name)
    admin.click("Delete")
    admin.submit("Delete")
    assert name not in str(console.admin.get("/api/v1/webhooks"))


def test_a_topics_validation_and_a_live_setting_are_changed(admin, console, name):
    admin.open("/admin/topics")
    admin.click("Set up a topic")
    admin.fill({"Topic": name})
    admin.submit("Continue")
    admin.fill({"schemary.value.payload": "true", "schemary.validation.action": "warn"})
    admin.check_accessibility()
    admin.submit("Save")
    admin.open(f"/admin/topics/{name}")
    admin.fill({"schemary.validation.action": ""})
    admin.submit("Save")
    assert console.admin.get(f"/api/v1/topics/{name}")["settings"] == {"schemary.value.payload.validation": "true"}
    admin.submit("Live settings")
    admin.check_accessibility()
    for value in ("legacy", "iso"):
        admin.click("Change")
        admin.fill({"Value": value})
        admin.submit("Save")
        assert console.admin.get("/api/v1/settings")["apicurio_v2_date_format"] == value


def test_long_lists_are_paged(console, name):
    console.allow(*(acl(name, "READ", f"item-{number:03}") for number in range(120)))
    pages = [console.visitor.get(f"/admin/acls?q={name}&page={page}").text for page in (1, 2, 3)]
    assert re.findall(r'"mono">item-(\d+)', "".join(pages)) == [f"{number:03}" for number in range(120)]
    assert [">Next<" in page for page in pages] == [True, True, False]


def test_the_audit_trail_is_filtered_paged_and_exported_safely(admin, console, name):
    subject = f"=1+{name}"
    for number in range(55):
        reason = {"X-Schemary-Reason": f"@{number}{MARKUP}"}
        console.admin.ok("PUT", f"/config/{subject}", {"compatibility": ("FULL", "NONE")[number % 2]}, reason)
    admin.open("/audit")
    admin.fill({"Subject": subject, "Action": "config"})
    admin.page.wait_for_url(re.compile("action=config&subject="))
    assert (len(admin.rows), admin.page.locator("#injected").count()) == (50, 0)
    assert admin.rows[0][1:4] == ["admin", "config.set", f"{subject}\nReason: @54{MARKUP}"]
    admin.check_accessibility()
    with admin.page.expect_download() as download:
        admin.click("Export CSV")
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [(row["subject"], row["reason"]) for row in rows] == [(f"'{subject}", f"'@{n}{MARKUP}") for n in range(55)]
    admin.submit("Older")
    assert len(admin.rows) == 5
    lines = console.visitor.get("/audit/export?format=jsonl&action=config").text.splitlines()
    assert sum(json.loads(line).get("subject") == subject for line in lines) == 55
    assert "No entries match" in console.visitor.get("/audit?until=2001-01-01T00:00").text
    assert console.visitor.get("/audit/export?since=soon").status == 400
