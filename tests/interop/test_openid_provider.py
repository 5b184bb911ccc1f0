"""The console's single sign-on against npm's oidc-provider, a certified OpenID provider."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.gateway import free_ports
from tests.support.programs import npm_modules
from tests.support.security import Secured, acl
from tests.support.services import eventually, listening

PACKAGE = "oidc-provider@9.16.1"
SECRET = "s3cret +/%:&"


@pytest.fixture(scope="module")
def modules(worker_id):
    return npm_modules(PACKAGE, worker_id)


@contextmanager
def single_sign_on(modules, *, secret=SECRET, auth="oidc"):
    """A registry, and its provider's process."""
    port = free_ports()
    issuer = "--oidc-issuer", f"http://127.0.0.1:{port}", "--oidc-audience", "schemary", "--oidc-superuser-role", "root"
    with Secured(*issuer, "--oidc-client-id", "console", "--oidc-client-secret", secret, auth=auth) as server:
        script = Path(__file__).with_name("openid_provider.mjs")
        with subprocess.Popen(["node", script, modules, str(port), f"{server.url}/ui/sign-in/callback"]) as provider:
            try:
                eventually(lambda: listening(port) or provider.poll() is not None, "the provider")
                yield server, provider
            finally:
                provider.kill()


def reach_consent(browser, user):
    page = browser.open("/admin/users")
    browser.submit("Continue with single sign-on")
    page.locator("[name=login]").fill(user)
    page.locator("[name=password]").fill("any")
    browser.submit("Sign-in")


def expect_problem(browser, text):
    browser.sees(text)
    browser.errors = [error for error in browser.errors if "the server responded with a status" not in error]


def test_a_client_secret_signs_in_and_no_credentials_are_made_that_could_not_work(browse, modules):
    with single_sign_on(modules) as (server, _):
        browser = browse(server.url)
        reach_consent(browser, "ada")
        browser.submit("Continue")
        assert browser.page.locator(".who").inner_text() == "ada"
        for section, button in (("users", "New user"), ("tokens", "New token")):
            link = browser.open(f"/admin/{section}").get_by_role("link", name=button)
            assert "only single sign-on" in link.get_attribute("data-tip")
            csrf = browser.page.locator("[name=csrf]").first.input_value()
            form = {"csrf": csrf, "name": "bob", "user": "bob", "password": "bob-Pa55word", "again": "bob-Pa55word"}
            answer = browser.context.request.post(f"{server.url}/ui/admin/{section}", form=form)
            assert (answer.status, "only single sign-on" in answer.text()) == (409, True)


def test_check_access_knows_the_groups_of_a_user_who_is_signed_in(browse, modules):
    with single_sign_on(modules, auth="basic,oidc") as (server, _):
        server.allow(acl("Group:sales", "DESCRIBE", "users", "ADMIN"))
        question = "/api/v1/access?principal=bob&operation=describe&resource_type=ADMIN&resource=users"
        assert "Give the user's groups" in server.admin.get(question)["reason"]
        browser = browse(server.url)
        reach_consent(browser, "bob")
        browser.submit("Continue")
        assert browser.rows[0][0] == "admin"
        assert server.admin.get(question)["allowed"]


def test_the_providers_own_words_say_why_it_refused(browse, modules):
    with single_sign_on(modules, secret="wrong") as (server, _):
        browser = browse(server.url)
        reach_consent(browser, "ada")
        browser.submit("Continue")
        expect_problem(browser, "client authentication failed (invalid_client)")
        browser.context.clear_cookies()
        reach_consent(browser, "ada")
        browser.submit("[ Cancel ]")
        expect_problem(browser, "End-User aborted interaction (access_denied)")


def test_an_outage_is_the_providers_both_before_and_during_sign_in(browse, modules):
    with single_sign_on(modules) as (server, provider):
        browser = browse(server.url)
        reach_consent(browser, "ada")
        # The provider's redirects are followed by hand, so that it can go down just before the last one.
        form = browser.page.locator("form").get_attribute("action")
        resume = browser.context.request.post(form, form={"prompt": "consent"}, max_redirects=0).headers["location"]
        callback = browser.context.request.get(resume, max_redirects=0).headers["location"]
        provider.kill()
        provider.wait()
        browser.page.goto(callback)
        expect_problem(browser, "Cannot reach the identity provider: connection refused")
        start = f"{server.url}/ui/sign-in/oidc"
        eventually(lambda: browser.context.request.get(start, max_redirects=0).status == 502, "the outage to be seen")
        browser.page.goto(start)
        expect_problem(browser, "Cannot reach the identity provider")
        assert "registry" not in browser.text
