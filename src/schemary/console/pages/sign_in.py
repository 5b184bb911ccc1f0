"""Signing in with a password or through an OpenID Connect issuer, and signing out."""

import time

from starlette.responses import Response

from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
from schemary.registry.security import sessions
from schemary.web.auth.authenticator import Session, oidc_caller
from schemary.web.auth.proxies import Client
from schemary.web.errors import BadRequest

pages = Pages()

SHORTEST_OIDC_SECONDS = 3600
"""Some issuers' ID tokens last five minutes, which is too short to edit a schema in."""


@pages.get("/sign-in", public=True)
def ask(request: PageRequest) -> Response:
    destination = _within_console(request.query.text("next"))
    return request.redirect(destination) if request.connections else request.render("sign_in.html", next=destination)


@pages.post("/sign-in", public=True)
def by_password(request: PageRequest) -> Response:
    if "basic" not in request.settings.auth:
        raise BadRequest("This registry has no passwords.")
    form = request.form
    client = Client(request.host, forwarded_for=",".join(request.headers.getlist("x-forwarded-for")))
    session = request.wait(request.services.authenticator.sign_in(form.text("user"), form.exact("password"), client))
    return _begin(request, session, form.text("next"))


@pages.get("/sign-in/oidc", public=True)
def to_issuer(request: PageRequest) -> Response:
    # Imported only where it is used, since its libraries are two fifths of the time to load the console.
    from schemary.console.backends import code_flow

    return request.redirect(code_flow.start(request, request.query.text("next")))


@pages.get("/sign-in/callback", public=True)
def from_issuer(request: PageRequest) -> Response:
    from schemary.console.backends import code_flow

    identity, destination = code_flow.finish(request)
    # The issuer cannot tell us that a user has lost a role, so it is asked again when its word runs out.
    expires = max(identity.expires, time.time() + SHORTEST_OIDC_SECONDS)
    return _begin(request, Session(oidc_caller(identity, request.host), expires=expires), destination)


@pages.post("/sign-out")
def sign_out(request: PageRequest) -> Response:
    request.decide(lambda tx: sessions.end(tx, request.key_digest))
    request.new_key()
    return request.redirect(url("sign-in"), "You are signed out.")


def _begin(request: PageRequest, session: Session, destination: str) -> Response:
    # A key that someone planted in the browser before must not become a session.
    request.new_key()
    request.caller, latest = session.caller, time.time() + request.settings.session_hours * 3600
    expires_at = int(min(session.expires or latest, latest) * 1000)
    request.decide(lambda tx: sessions.begin(tx, request.key_digest, expires_at, session.rows))
    return request.redirect(_within_console(destination))


def _within_console(target: str) -> str:
    return target if target.startswith(url("")) and target.isascii() and target.isprintable() else url()
