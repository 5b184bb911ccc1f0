"""Every form, found from the table of pages, with an expired session, with Back, and with a second tab."""

import re
from urllib.parse import urlsplit

import pytest

from schemary.console.app import PAGES
from schemary.console.routing import match
from schemary.testing import free_port
from tests.support.consoles import Visitor
from tests.support.keys import new_dek, new_kek
from tests.support.security import Secured, acl
from tests.support.server import record
from tests.support.topics import Topic

FORMS = "form[method=post]"
VALUES = """form => [...form.querySelectorAll(":is(input, select, textarea)[name]:not([type=password])")]
    .map(field => [field.name, field.value, field.checked])"""
TYPE_EVERYWHERE = """form => {
    form.closest("dialog")?.showModal();
    form.querySelectorAll("[data-add-row]").forEach(button => button.click());
    const texts = form.querySelectorAll("input[type=text], input:not([type]), textarea:not([data-secret])");
    for (const field of texts) field.value += "x";
    for (const field of form.querySelectorAll("input[type=radio]")) field.checked = true;
    // A sensitive value is left out of drafts on purpose.
    const selects = form.querySelectorAll("select:not([name$='metadata.kind'])");
    for (const field of selects) field.selectedIndex = field.length - 1;
    form.dispatchEvent(new Event("input", {bubbles: true}));
}"""
TARGETS = """() => ["action", "formaction", "data-preview"].flatMap(name =>
    [...document.querySelectorAll(`form[method=post][${name}], form[method=post] [${name}]`)]
        .map(one => one.getAttribute(name)))"""

SUBJECT, SETTINGS = "/c/local/subjects/orders", "/c/local/settings?scope=:.walk:"
STRATEGY = "redpanda.value.subject.name.strategy"
NOWHERE = f"http://127.0.0.1:{free_port()}"
EDITS = {
    # The page, the dialog's opener, what each of two tabs enters, and the button.
    "c/{connection}/settings/level": (SETTINGS, "", {"FULL": True}, {"NONE": True}, "Set level"),
    "c/{connection}/settings/mode": (f"{SUBJECT}-2/settings", "", {"READONLY": True}, {"IMPORT": True}, "Set mode"),
    "c/{connection}/settings/others": (SETTINGS, "", {"Normalize": "true"}, {"Normalize": "false"}, "Save settings"),
    "c/{connection}/subjects/{subject}/update": (
        f"{SUBJECT}/update",
        "",
        {"Schema": record("R", optional=["a", "b"])},
        {"Schema": record("R", optional=["a", "b", "c"])},
        "Register version",
    ),
    "admin/topics/{topic}": (
        "/admin/topics/orders",
        "",
        {STRATEGY: "RecordNameStrategy"},
        {STRATEGY: "TopicNameStrategy"},
        "Save",
    ),
    "admin/settings/{name}": ("/admin/settings", "Change", {"Value": "legacy"}, {"Value": "iso"}, "Save"),
    "connections/{connection}/edit": (
        "/connections/both/edit",
        "",
        {"Environment": "lab"},
        {"Use TLS": False},
        "Save connection",
    ),
    "environments/{name}": ("/connections", "Change", {"Allow insecure": True}, {"Allow insecure": False}, "Save"),
    "admin/exporters/{exporter}": (
        "/admin/exporters/paused",
        "",
        {"Subjects": "none-1"},
        {"Subjects": "none-2"},
        "Save",
    ),
    "admin/keys/{kek}": ("/admin/keys/pay", "Change", {"Description": "One"}, {"Description": "Two"}, "Save"),
    "alerts/save": ("/alerts", "Edit", {"Checks in a row": 7}, {"Checks in a row": 9}, "Save"),
}
CREATIONS = {
    # The page, the dialog's opener, what both tabs enter, and the button.
    "c/{connection}/new-subject": ("/c/local/new-subject", "", {"Topic": "twice", "Schema": '"int"'}, "Create subject"),
    "c/{connection}/subjects/{subject}/consumers": (
        f"{SUBJECT}/consumers",
        "",
        {"Name": "twice", "Schema": record("R")},
        "Declare consumer",
    ),
    "new-connection": ("/new-connection", "", {"Name": "twice", "Registry": "own"}, "Save connection"),
    "environments": ("/connections", "New environment", {"Name": "twice"}, "Save"),
    "admin/new-exporter": ("/admin/new-exporter", "", {"Name": "twice", "Subjects": "none", "URL": NOWHERE}, "Create"),
    "admin/keys": ("/admin/keys", "New KEK", {"Name": "twice", "KMS key": f"{NOWHERE}/transit/keys/k"}, "Create"),
    "admin/roles": ("/admin/roles", "New role", {"Name": "twice"}, "Create"),
    "admin/users": (
        "/admin/users",
        "New user",
        {"Name": "twice", "Password": "a-Pa55word", "The same": "a-Pa55word"},
        "Create",
    ),
}
ONLY_WHAT_IS_ASKED = re.compile(
    # These change nothing, add or remove one thing, or set one value that the form does not begin with.
    r".*/(check|test|handshake|name|delete|undelete|remove|produce|starters|password|severity|members|pause|resume)"
    r"|.*/(confirm|impact|violations/reset|usage/(un)?watch)|admin/(acls|tokens|topics|webhooks)|sign-(in|out)|fix"
)


def route(page):
    return "/".join(page.segments)


@pytest.fixture(scope="module")
def server():
    """With one of each thing that has a form."""
    with Secured() as server:
        server.visitor = visitor = Visitor(server.url, "admin")
        for subject, more in (("orders", ()), ("orders", ["a"]), ("orders-value", ()), ("orders-2", ()), ("gone", ())):
            server.admin.register(subject, record("R", optional=more))
        server.admin.register(":.walk:other", record("R"))
        server.admin.ok("DELETE", "/subjects/gone")
        ann = server.user("ann", acl("ann", "READ", "orders"))
        ann.ok("PUT", "/api/v1/subjects/orders/consumers/billing", {"schema": record("R")})
        server.admin.ok("POST", "/api/v1/tokens", {})
        visitor.ok("/admin/roles", name="readers", members="User:ann")
        visitor.ok("/admin/webhooks", name="pager", url=f"{server.url}/nowhere", send="incidents")
        for name in ("paused", "starting"):
            visitor.ok("/admin/new-exporter", name=name, subjects="none", url=NOWHERE)
        visitor.ok("/admin/exporters/paused/pause")
        new_kek(server.admin, "gone", deleted=True)
        new_kek(server.admin, "pay", shared=True, kmsProps={"secret": "s"})
        new_dek(server.admin, "pay", "orders", None, deleted=True)
        visitor.ok("/environments", name="lab")
        visitor.ok("/alerts/local/starters")
        yield server


@pytest.fixture
def topic(server, kafka_url, kafka_brokers):
    topic = Topic(kafka_url)
    topic.create({"cleanup.policy": "delete"})
    server.visitor.connect("both", "", registry_kind="own", cluster=1, cluster_address=kafka_brokers)
    server.admin.ok("PATCH", f"/api/v1/topics/{topic.name}", {"settings": {"schemary.validation.action": "warn"}})
    count = {"clientId": "shop", "principal": None, "reason": "framing", "rule": None, "example": ""}
    count |= {"records": 1, "refused": 0, "batches": 1, "firstSeen": 2**41, "lastSeen": 2**41}
    report = {"stamp": {"reporter": "one", "sequence": 1}, "violations": [[topic.name, count]]}
    server.admin.ok("POST", "/api/v1/violations", report)
    server.admin.ok("PUT", "/api/v1/usage/watches/both/orders", {})
    return topic.name


@pytest.fixture
def signed_in(browse, server):
    def start():
        browser = browse(server.url)
        browser.context.add_cookies(server.visitor.session_cookies)
        return browser

    return start


def pages_with_forms(server, topic):
    """The paths of the pages that have a form besides Sign out, and one that no page before them has."""
    values = {"connection": "both", "subject": "orders", "topic": topic, "exporter": "paused", "consumer": "billing"}
    values["kek"] = "pay"
    paths = ["/c/both/subjects/gone", "/admin/keys/gone", "/c/both/subjects/orders-value/usage"]
    for page in PAGES:
        names = {part[1:-1] for part in page.segments if part.startswith("{")}
        if page.method == "GET" and not page.public and names <= values.keys():
            paths.append("/" + route(page).format(**values))
    seen = {"/ui/sign-out"}
    for path in paths:
        actions = set(re.findall(r'<form method="post" action="([^"]*)"', server.visitor.get(path).text))
        if actions - seen:
            seen |= actions
            yield path


def test_every_form_keeps_what_was_typed_when_the_session_has_expired(server, topic, signed_in):
    browser, reached = signed_in(), {"sign-in"}
    cookies = browser.context.cookies()
    for path in pages_with_forms(server, topic):
        browser.context.add_cookies(cookies)
        page = browser.open(path)
        reached |= {route(match(PAGES, "POST", urlsplit(target).path)[0]) for target in page.evaluate(TARGETS)}
        browser.context.clear_cookies()
        for form in page.locator(f"main {FORMS}").all():
            form.evaluate(TYPE_EVERYWHERE)
            typed = form.evaluate(VALUES)
            form.evaluate("form => { form.noValidate = true; form.requestSubmit(); }")
            form.get_by_role("alert").get_by_text("Your session has ended").wait_for()
            assert form.evaluate(VALUES) == typed, path
            form.evaluate("form => form.closest('dialog')?.close()")
    unreached = {route(page) for page in PAGES if page.method == "POST"} - reached
    # A finding's button appears only after a check.
    assert unreached <= {"fix"}


def test_back_brings_every_form_back_as_it_was_left(server, topic, signed_in):
    browser, walked = signed_in(), 0
    for path in pages_with_forms(server, topic):
        page = browser.open(path)
        if forms := page.locator(f"main {FORMS}:not(dialog *)").all():
            for form in forms:
                form.evaluate(TYPE_EVERYWHERE)
            typed = [form.evaluate(VALUES) for form in forms]
            browser.open("/admin/topics")
            page.go_back()
            browser.sees("changes that you left unsaved")
            assert [form.evaluate(VALUES) for form in forms] == typed, path
            walked += len(forms)
    assert walked >= 10


def test_every_form_is_known_to_be_safe_in_a_second_tab():
    routes = {route(page) for page in PAGES if page.method == "POST"}
    assert {name for name in routes if not ONLY_WHAT_IS_ASKED.fullmatch(name)} == EDITS.keys() | CREATIONS.keys()


@pytest.mark.parametrize("name", EDITS | CREATIONS)
def test_a_second_tab_never_overwrites_the_first_unawares(server, topic, signed_in, name):
    path, opener, *typed, button = (EDITS | CREATIONS)[name]
    first, second = signed_in(), signed_in()
    for browser, values in ((first, typed[0]), (second, typed[-1])):
        browser.open(path)
        if opener:
            browser.click(opener)
        browser.fill(values)
    first.submit(button)
    trail = server.admin.get("/api/v1/audit")["entries"]
    second.click(button)
    second.sees("since you opened this form" if name in EDITS else "already exists")
    assert server.admin.get("/api/v1/audit")["entries"] == trail
    if name in EDITS:
        second.submit(f"{button} anyway")
        assert server.admin.get("/api/v1/audit")["entries"] != trail
