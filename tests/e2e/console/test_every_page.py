"""Walks of the whole console, by its own links: as users with few grants, and on a phone."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.consoles import Visitor
from tests.support.keys import new_dek, new_kek
from tests.support.security import Secured, acl

_READ_PAGE = """async (url) => {
    const reply = await fetch(url, {headers: {"x-console": "1"}});
    const status = Number(reply.headers.get("x-console-problem") ?? reply.status);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const links = [...page.querySelectorAll("a[href]:not([download])")].map(link => link.getAttribute("href"));
    const isOffered = (form) => {
        const dialog = form.closest("dialog");
        return dialog ? page.querySelector(`[data-open="${CSS.escape(dialog.id)}"]`) : !form.closest(":disabled");
    };
    const filled = (form, button) => [...new FormData(form, button)].filter(([, value]) => typeof value === "string")
        .map(([name, value]) => [name, value || (form.elements[name].required ? "x" : "")]);
    const actionOf = (button) => button.getAttribute("formaction") ?? button.form.getAttribute("action");
    const buttons = [...page.querySelectorAll("form[method=post] button:not([type=button], [hidden], :disabled)")]
        .filter(button => isOffered(button.form))
        .map(button => [actionOf(button), filled(button.form, button)]);
    const next = reply.headers.get("x-console-location");
    return {status, buttons, links: (next ? [next] : links).map(href => new URL(href, new URL(url, location)).href)};
}"""
_PRESS = """async ([url, fields]) => {
    const reply = await fetch(url, {method: "POST", headers: {"x-console": "1"}, body: new URLSearchParams(fields)});
    return [Number(reply.headers.get("x-console-problem") ?? reply.status), (await reply.text()).slice(0, 200)];
}"""
_OFF_THE_SCREEN = """() => [...document.querySelectorAll("body *")]
    .filter(part => !part.closest("pre, .listing, .unseen, svg, .record-row > span, .trail summary"))
    .filter(part => part.checkVisibility() && part.getBoundingClientRect().right > innerWidth + 1)
    .slice(0, 2).map(part => part.outerHTML.slice(0, 120))"""

FEW_GRANTS = {
    "nothing": [],
    "describer": [("DESCRIBE", "*")],
    "reader": [("READ", "orders-value"), ("DESCRIBE", "*")],
    "writer": [("READ", "orders-value"), ("WRITE", "orders-value"), ("READ", "baskets-value")],
    "owner": [("READ", "*"), ("WRITE", "orders-value"), ("DESCRIBE_CONFIGS", "*")],
    "consumer": [("READ", "local", "CONNECTION"), ("DESCRIBE", "*")],
    "producer": [("WRITE", "local", "CONNECTION"), ("DESCRIBE_CONFIGS", "")],
    "clerk": [("READ", "users", "ADMIN"), ("READ", "audit", "ADMIN")],
}


@pytest.fixture(scope="module")
def demo():
    with Secured("--demo") as server:
        for user, grants in FEW_GRANTS.items():
            server.user(user, *[acl(user, *grant) for grant in grants])
        new_kek(server.admin, "payments", kmsKeyId="a-key-with-a-long-name" * 4, shared=True, kmsProps={"secret": "s"})
        new_dek(server.admin, "payments", "orders-value", None)
        Visitor(server.url, "admin").ok("/environments", name="staging-of-the-payments-team")
        yield server


def kind_of(url, *, subjects):
    """Pages that differ only in a number, a value in the query or (unless `subjects`) the subject are of one kind."""
    parts = urlsplit(url)
    path = parts.path if subjects else re.sub(r"/(subjects|topics)/[^/]+", r"/\1/name", parts.path)
    return re.sub(r"/\d+", "/n", path), *sorted(parse_qs(parts.query))


def crawl(browser, *, subjects=True):
    """Each kind of page that links lead to, with its status, its buttons and the page that links to it."""
    queue, seen = [(f"{browser.url}/ui", "")], set()
    for url, origin in queue:
        page = browser.page.evaluate(_READ_PAGE, url)
        yield url, origin, page
        for link in page["links"]:
            if link.startswith(f"{browser.url}/ui") and (kind := kind_of(link, subjects=subjects)) not in seen:
                seen.add(kind)
                queue.append((link.partition("#")[0], url))


@pytest.mark.parametrize("user", FEW_GRANTS)
def test_no_link_or_button_leads_to_forbidden(browse, demo, user):
    browser = browse(demo.url).sign_in(user)
    pages = list(crawl(browser))
    assert len(pages) > 5
    refused = [(url, "from", origin) for url, origin, page in pages if page["status"] == 403]
    buttons = {action: fields for _, _, page in pages for action, fields in page["buttons"]}
    for action, fields in buttons.items():
        # These two end the session, or ask for the present password.
        if not action.endswith(("/sign-out", "/password")):
            status, message = browser.page.evaluate(_PRESS, [action, fields])
            # The name that this test makes up is not one that the user would choose.
            if status == 403 and "'x" not in message:
                refused.append((action, message))
    assert refused == []


def test_a_list_that_hides_subjects_does_not_say_that_there_are_none(browse, demo):
    browser = browse(demo.url).sign_in("nothing")
    browser.sees("No subjects that you may see")
    assert browser.page.locator("a[href$='new-subject']").count() == 0


@pytest.fixture
def phone(browse, demo):
    browser = browse(demo.url).sign_in("admin")
    size = browser.page.viewport_size
    browser.page.set_viewport_size({"width": 390, "height": 844})
    yield browser
    browser.page.set_viewport_size(size)


def test_nothing_runs_off_a_phones_screen(phone):
    urls = [url for url, _, _ in crawl(phone, subjects=False) if "/export" not in url]
    urls = list({kind_of(url, subjects=False)[0]: url for url in urls}.values())
    assert len(urls) > 20
    orders = f"{phone.url}/ui/c/local/subjects/orders-value"
    faults = {}
    for url in [*urls, f"{orders}/compare", f"{orders}/references"]:
        phone.page.goto(url)
        if parts := phone.page.evaluate(_OFF_THE_SCREEN):
            faults[url] = parts
    assert faults == {}


def test_on_a_phone_cells_have_their_headings_and_the_diff_has_the_whole_width(phone):
    page = phone.open("/c/local/subjects")
    label = page.locator("tbody td").first.evaluate("cell => getComputedStyle(cell, '::before').content")
    assert label == '"Format"'
    phone.open("/c/local/subjects/orders-value/compare")
    assert page.locator(".diff td:has(ins)").first.bounding_box()["width"] > 300
