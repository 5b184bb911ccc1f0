import json
import sqlite3
import time
from base64 import urlsafe_b64encode
from contextlib import closing
from hashlib import sha256
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.consoles import Visitor
from tests.support.security import Issuer, Secured, basic, password_of
from tests.support.server import Http


class CodeIssuer(Issuer):
    """Signs everyone in as `ada` at once. `claims` are laid over those of the ID token."""

    def __init__(self):
        super().__init__()
        self.claims, self.asked = {}, {}

    def discovery(self):
        return super().discovery() | {
            "authorization_endpoint": f"{self.url}/auth",
            "token_endpoint": f"{self.url}/token",
        }

    def answer(self, request):
        if request.path.startswith("/auth?"):
            self.asked = dict(parse_qsl(urlsplit(request.path).query))
            return 302, {}, {"Location": f"{self.asked['redirect_uri']}?code=the-code&state={self.asked['state']}"}
        if request.path != "/token":
            return super().answer(request)
        form = dict(parse_qsl(request.body.decode()))
        if "client_id" in form and "Authorization" in request.headers:
            # As Okta does.
            return 401, {"error": "invalid_request"}, {}
        challenge = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        expected = "the-code", self.asked["code_challenge"], basic("console", "client-secret")["Authorization"]
        if (form["code"], challenge, request.headers["Authorization"]) != expected:
            return 400, {"error": "invalid_grant"}, {}
        claims = {"aud": "console", "nonce": self.asked["nonce"], "groups": ["root"]} | self.claims
        return 200, {"id_token": self.token("ada", **claims)}, {}


@pytest.fixture(scope="module")
def single_sign_on():
    with CodeIssuer() as issuer:
        client = "--oidc-client-id", "console", "--oidc-client-secret", "client-secret"
        with Secured(*issuer.arguments, *client, auth="oidc") as server:
            yield issuer, server


def signed_in(visitor):
    return "Sign out" in visitor.get("/connections").text


def test_a_browser_lands_in_the_console_and_needs_no_set_up(browse, empty_api):
    browser = browse(empty_api.url)
    browser.page.goto(empty_api.url)
    browser.sees("No subjects yet")
    browser.check_accessibility()
    assert (browser.page.url, empty_api.get("/")) == (f"{empty_api.url}/ui/c/local/subjects", {})


def test_signing_in_leads_to_the_page_that_was_asked_for(browse, console):
    browser = browse(console.url)
    page = browser.open("/c/local/subjects?q=a%26b")
    browser.fill({"User name": "admin", "Password": "wrong"})
    browser.click("Sign in")
    browser.sees("The user name or password is wrong")
    browser.check_accessibility()
    browser.fill({"Password": password_of("admin")})
    browser.submit("Sign in")
    assert page.get_by_label("Search").input_value() == "a&b"
    browser.submit("Sign out")
    assert browser.open("/connections").title() == "Sign in · Schemary"


@pytest.mark.parametrize(("token_seconds", "session_seconds"), [(300, 3600), (7200, 7200), (86400, 12 * 3600)])
def test_an_oidc_session_lasts_as_long_as_the_id_token_within_bounds(
    browse, single_sign_on, monkeypatch, token_seconds, session_seconds
):
    issuer, server = single_sign_on
    monkeypatch.setattr(issuer, "claims", {"exp": time.time() + token_seconds})
    browse(server.url).open("/sign-in/oidc")
    with closing(sqlite3.connect(server.store.removeprefix("sqlite:///"))) as db:
        records = db.execute("SELECT key, value FROM records ORDER BY seq DESC").fetchall()
    session = next(value for key, value in records if key.startswith(b"session/"))
    assert json.loads(session)[1]["expires_at"] / 1000 - time.time() == pytest.approx(session_seconds, abs=200)


def test_signing_in_never_leads_to_another_site(console):
    for elsewhere in ("//127.0.0.1:1/ui/", "http://127.0.0.1:1/ui/", "/ui/\nx"):
        fields = {"user": "admin", "password": password_of("admin"), "next": elsewhere}
        answer = Visitor(console.url).post("/sign-in", headers={"X-Console": "1"}, **fields)
        assert answer.headers["X-Console-Location"] == "/ui"


def test_a_session_holds_on_every_node_until_sign_out_or_a_new_password(console, name):
    console.user(name)
    public = "--public-url", console.url
    with Secured(*public, store=console.store) as other:

        def on_other_node(visitor):
            cookie = {"Cookie": "; ".join(f"{one.name}={one.value}" for one in visitor.cookies)}
            return lambda: Http(other.url, cookie).send("GET", "/ui/connections").status

        leaving, staying = Visitor(console.url, name), Visitor(console.url, name)
        left, stayed = on_other_node(leaving), on_other_node(staying)
        assert (left(), stayed()) == (200, 200)
        leaving.ok("/sign-out")
        assert (left(), stayed()) == (303, 200)
        console.admin.ok("PUT", f"/api/v1/users/{name}/password", {"password": "another-Pa55word"})
        assert (stayed(), signed_in(staying)) == (303, False)


def test_a_session_ends_with_the_token_that_began_it(console, name):
    token = console.user(name).ok("POST", "/api/v1/tokens", {})
    visitor = Visitor(console.url)
    visitor.ok("/sign-in", user=name, password=token["token"])
    assert signed_in(visitor)
    console.admin.ok("DELETE", f"/api/v1/tokens/{token['id']}")
    assert not signed_in(visitor)


def test_a_session_expires():
    with Secured("--session-hours", str(2 / 3600)) as server:
        visitor = Visitor(server.url, "admin")
        time.sleep(2)
        assert not signed_in(visitor)


def test_single_sign_on_names_the_user_and_brings_their_roles(browse, single_sign_on):
    browser = browse(single_sign_on[1].url)
    page = browser.open("/new-connection")
    browser.submit("Continue with single sign-on")
    assert (page.locator(".who").inner_text(), page.title()) == ("ada", "New connection · Schemary")


@pytest.mark.parametrize(
    ("claims", "cause"), [({"nonce": "old"}, "another authentication"), ({"aud": "schemary"}, "another audience")]
)
def test_single_sign_on_refuses_a_token_that_was_not_made_for_it(single_sign_on, monkeypatch, claims, cause):
    issuer, server = single_sign_on
    monkeypatch.setattr(issuer, "claims", claims)
    answer = Visitor(server.url).get("/sign-in/oidc")
    assert (answer.status, cause in answer.text) == (401, True)


def test_single_sign_on_refuses_a_code_that_another_browser_asked_for(single_sign_on):
    issuer, server = single_sign_on
    Visitor(server.url).get("/sign-in/oidc")
    assert Visitor(server.url).get(f"/sign-in/callback?code=the-code&state={issuer.asked['state']}").status == 401
