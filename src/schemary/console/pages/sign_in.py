"""Signing in with a password or through an OpenID Connect issuer, and signing out."""

import time

from starlette.responses import Response

from schemary.console.request import PageRequest
from schemary.console.routing import Pages, url
from schemary.registry.security import sessions
from schemary.web.auth.authenticator import Session, oidc_caller
from schemary.web.errors import BadRequest

pages = Pages()


@pages.get("/sign-in", public=True)
def ask(visit: PageRequest) -> Response:
    destination = _within_console(visit.query.text("next"))
    return visit.redirect(destination) if visit.connections else visit.render("sign_in.html", next=destination)


@pages.post("/sign-in", public=True)
def by_password(visit: PageRequest) -> Response:
    if "basic" not in visit.settings.auth:
        raise BadRequest("This registry has no passwords.")
    form = visit.form
    session = visit.wait(visit.services.authenticator.sign_in(form.text("user"), form.exact("password"), visit.host))
    return _begin(visit, session, form.text("next"))


@pages.get("/sign-in/oidc", public=True)
def to_issuer(visit: PageRequest) -> Response:
    # Imported only where it is used, since its libraries are two fifths of the time to load the console.
    from schemary.console.backends import code_flow

    return visit.redirect(code_flow.start(visit, visit.query.text("next")))


@pages.get("/sign-in/callback", public=True)
def from_issuer(visit: PageRequest) -> Response:
    from schemary.console.backends import code_flow

    identity, destination = code_flow.finish(visit)
    return _begin(visit, Session(oidc_caller(identity, visit.host)), destination)


@pages.post("/sign-out")
def sign_out(visit: PageRequest) -> Response:
    visit.decide(lambda tx: sessions.end(tx, visit.key_digest))
    visit.new_key()
    return visit.redirect(url("sign-in"), "You are signed out.")


def _begin(visit: PageRequest, session: Session, destination: str) -> Response:
    # A key that someone planted in the browser before must not become a session.
    visit.new_key()
    visit.caller, latest = session.caller, time.time() + visit.settings.session_hours * 3600
    expires_at = int(min(session.expires or latest, latest) * 1000)
    visit.decide(lambda tx: sessions.begin(tx, visit.key_digest, expires_at, session.rows))
    return visit.redirect(_within_console(destination))


def _within_console(target: str) -> str:
    return target if target.startswith(url("")) and target.isascii() and target.isprintable() else url()
