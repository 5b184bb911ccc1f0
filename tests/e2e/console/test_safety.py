import gzip
import json
from pathlib import Path
from urllib.parse import quote
from urllib.request import Request, urlopen

import pytest

from tests.support.consoles import Visitor
from tests.support.security import ADMIN_PASSWORD
from tests.support.server import record

MARKUP = """"'></textarea><b id=injected>`<b id=injected>`"""
TABS = ("", "/compare", "/structure", "/references", "/usage", "/history", "/settings", "/update")


def test_markup_in_a_subject_a_doc_metadata_or_a_reason_stays_text(admin, console, target, name):
    subject = quote(name + MARKUP, safe="")
    for doc in (MARKUP, MARKUP * 2):
        schema = {
            "type": "record",
            "name": name,
            "fields": [{"name": "a", "type": "string", "doc": doc, "default": doc}],
        }
        target.register(subject, json.dumps(schema), metadata={"properties": {MARKUP: MARKUP}})
    console.visitor.ok(f"{target.page}/settings/level", scope=name + MARKUP, level="FULL", reason=MARKUP)
    for page in (f"?q={subject}", *(f"/{subject}{tab}" for tab in TABS)):
        assert admin.open(f"{target.page}/subjects{page}").locator("#injected").count() == 0
        assert name + MARKUP in admin.text
    admin.fill(
        {
            "Schema": json.dumps(
                {"type": "record", "name": name, "fields": [{"name": "a", "type": "int", "doc": MARKUP}]}
            )
        }
    )
    admin.click("Check compatibility")
    admin.sees("Not compatible")
    assert admin.page.locator("#injected").count() == 0
    assert admin.open(f"{target.page}/subjects/x{subject}", status=404).locator("#injected").count() == 0


@pytest.mark.parametrize("subject", ["..", "a/../b;", "100%25 ü?#"])
def test_a_subject_of_any_name_has_a_page(admin, console, subject):
    console.admin.register(quote(subject, safe=""), record("R"))
    admin.open(f"/c/local/subjects?q={quote(subject, safe='')}")
    admin.submit(subject)
    admin.submit("Structure")
    assert admin.page.locator("h1").inner_text().strip() == subject


def test_the_browser_runs_no_inline_script(admin):
    page = admin.open("/connections")
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in admin.errors.pop()


def test_a_form_counts_only_with_this_browsers_token_and_from_this_origin(console, name):
    visitor, other = console.visitor, Visitor(console.url, "admin")
    forged = [{"csrf": ""}, {"csrf": "é"}, {"csrf": other.csrf}, {"headers": {"Origin": "http://127.0.0.1:1"}}]
    assert [visitor.post("/environments", name=name, **change).status for change in forged] == [403] * 4
    assert name not in visitor.get("/connections").text
    cookie = Visitor(console.url).get("/sign-in").headers["Set-Cookie"].lower()
    assert ("httponly" in cookie, "samesite=lax" in cookie) == (True, True)


def test_no_secret_or_remote_schema_is_in_a_page_the_log_the_store_or_a_backup(console, second, name):
    visitor, secrets = console.visitor, [ADMIN_PASSWORD, "header-hush", "sasl-hush", f"remote_{name}"]
    second.client.send("POST", f"/subjects/{name}/versions", body={"schema": record(name, f"remote_{name}")})
    fields = second.fields | {"header_name": "X-Key", "header_value": "header-hush", "cluster": 1}
    fields |= {
        "cluster_address": "127.0.0.1:1",
        "cluster_auth": "PLAIN",
        "cluster_user": "ann",
        "cluster_password": "sasl-hush",
    }
    texts = [visitor.connect(name, second.url, **fields).text, visitor.connect(name, "bad", **fields).text]
    texts += [visitor.ok(f"/connections/{name}/test", part=part) for part in ("registry", "cluster")]
    texts += [visitor.get(page).text for page in ("/connections", f"/connections/{name}/edit", "/audit")]
    visitor.ok(f"/c/{name}/subjects/{name}/update", schema=record(name, f"remote_{name}", optional=["a"]))
    with urlopen(Request(f"{console.url}/api/v1/backup", headers=console.admin.headers)) as reply:
        backup = gzip.decompress(reply.read()).decode()
    assert name in backup
    store = Path(console.store.removeprefix("sqlite:///"))
    texts += [backup, console.output(), *(file.read_text("latin-1") for file in store.parent.iterdir())]
    secrets += [cookie.value for cookie in visitor.cookies if "session" in cookie.name]
    assert [secret for secret in secrets if any(secret in text for text in texts)] == []


@pytest.mark.parametrize(
    ("page", "status"),
    [
        ("/nowhere", 404),
        ("/static/../app.py", 404),
        ("/c/unknown/subjects", 404),
        ("/c/local/subjects?page=x", 400),
        ("/c/local/subjects?page=-99999&q=%ff%00&context=::", 200),
        ("/c/second/subjects?page=99999&q=9999999999&context=::", 200),
        ("/c/second/subjects?group=none", 200),
        ("/c/local/subjects/%ff%00", 404),
        ("/c/local/settings?scope=:*:", 422),
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(console, page, status):
    answer = console.visitor.get(page)
    assert (answer.status, "<h1>" in answer.text) == (status, True)
