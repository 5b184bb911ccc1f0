"""Alerts, webhooks and connection tests report what is so now."""

import pytest

from schemary.testing import RegistryProcess
from tests.support.consoles import Visitor
from tests.support.security import Receiver, acl, password_of
from tests.support.server import Http
from tests.support.services import eventually
from tests.support.stub import Stub


@pytest.fixture
def server():
    with RegistryProcess("--alert-seconds", "0.1") as server:
        Visitor(server.url).ok("/alerts/local/starters")
        yield server


def redraw_until(browser, text):
    """Coming back to the tab redraws it, which spares waiting for the timer."""

    def shown():
        browser.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        browser.page.wait_for_timeout(300)
        return text in browser.text

    eventually(shown, text, 20)


def test_alerts_goes_on_after_edit_and_cancel_and_says_when_the_server_is_down(browse, server):
    browser = browse(server.url)
    page = browser.open("/alerts")
    browser.click("Edit")
    browser.click("Cancel")
    Http(server.url).ok("PUT", "/mode", {"mode": "READONLY"})
    redraw_until(browser, "Firing")
    assert page.evaluate("document.activeElement.textContent") == "Edit"
    server.stop()
    redraw_until(browser, "This page is out of date")
    assert [row[0] for row in browser.rows[:2]] == ["Unknown", "Unknown"]
    page.goto("about:blank")
    browser.errors = [error for error in browser.errors if "net::ERR_" not in error]


def test_a_failing_webhook_is_not_called_sent_and_a_delivery_is_dated(browse, server):
    browser, api = browse(server.url), Http(server.url)
    with Receiver(refusals=1000) as receiver:
        api.ok("POST", "/api/v1/webhooks", {"name": "pager", "url": receiver.url, "actions": ["incident."]})
        browser.open("/alerts")
        assert "New ones go to pager" in browser.text
        api.ok("PUT", "/mode", {"mode": "READONLY"})
        eventually(lambda: api.get("/api/v1/webhooks")[0].get("failures"), "a failure")
        browser.open("/alerts")
        assert "Incidents are not reaching pager. It answered 503." in browser.text
        assert "Sent to" not in browser.text
        browser.open("/admin/webhooks")
        assert browser.rows[0][3] == "None recorded"
        receiver.refusals = 0
        eventually(lambda: api.get("/api/v1/webhooks")[0].get("last_delivered_at"), "a delivery")
    assert browser.open("/admin/webhooks").locator("tbody time").count() == 1
    browser.open("/alerts")
    assert "Sent to pager" in browser.text


def test_a_server_that_is_no_registry_fails_the_test_and_counts_as_unreachable(browse, server):
    browser, visitor = browse(server.url), Visitor(server.url)
    with Stub(lambda _: {"status": "ok"}) as other:
        visitor.connect("other", other.url)
        visitor.ok("/alerts/other/starters")
        browser.open("/connections/other")
        browser.click("Test connection")
        browser.sees("The test failed")
        browser.open("/alerts?connection=other")
        redraw_until(browser, "Firing")


def test_a_user_who_may_only_read_subjects_passes_the_test(admin, console, name):
    console.user(name, acl(name, "READ", "*"))
    for password, verdict in ((password_of(name), "The registry answered"), ("wrong", "The test failed")):
        admin.open("/new-connection")
        for field, value in {"name": name, "registry_address": console.url}.items():
            admin.page.locator(f"form [name={field}]").first.fill(value)
        admin.page.locator("[name=registry_auth]").select_option("basic")
        admin.page.locator("[name=registry_user]").fill(name)
        admin.page.locator("[name=registry_password]").fill(password)
        admin.click("Test connection")
        admin.sees(verdict)
    assert "The registry answered" in Visitor(console.url, name).ok("/connections/local/test")
