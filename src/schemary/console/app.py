"""The console's ASGI application: what happens to every request before and after its page."""

import asyncio
import hmac
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from urllib.parse import quote

from starlette.responses import Response

from schemary.client import errors as client
from schemary.console.forms.fields import Fields
from schemary.console.forms.revisions import Outdated
from schemary.console.live_warnings import warnings_for
from schemary.console.page_quota import THREADS, PageQuota
from schemary.console.pages import (
    admin,
    alerts,
    audit,
    connections,
    consumers,
    fixes,
    messages,
    settings,
    sign_in,
    subject,
    subject_changes,
    subjects,
    usage,
)
from schemary.console.rendering import assets
from schemary.console.request import PageRequest
from schemary.console.routing import Redirect, match
from schemary.console.urls import url
from schemary.errors import SchemaryError
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring.connections import named, visible
from schemary.registry.security import sessions
from schemary.runtime.server_settings import Settings
from schemary.web.app import App, Scope, Send
from schemary.web.errors import BodyTooLarge, ForeignRequest, Unexpected, status_of
from schemary.web.limits.bodies import BodyReader, Receive

log = logging.getLogger(__name__)

_MODULES = (
    sign_in,
    subjects,
    subject,
    subject_changes,
    consumers,
    usage,
    fixes,
    settings,
    connections,
    messages,
    alerts,
    audit,
    admin,
)
PAGES = [page for module in _MODULES for page in module.pages]
_SIGN_IN_BYTES = 64_000
_API_ADVICE = (" (force=true, or --force)", "Set permanent=true to delete permanently")
"""The parts of the registry's messages that only a caller of the API or the command can follow."""
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Console:
    def __init__(self, app: App, settings: Settings, bodies: BodyReader) -> None:
        self._app, self._settings, self._bodies = app, settings, bodies
        self._threads, self._page_quota = ThreadPoolExecutor(THREADS, "console"), PageQuota()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = assets.response_for(scope["path"]) or await self._page(scope, receive)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        await response(scope, receive, send)

    async def _page(self, scope: Scope, receive: Receive) -> Response:
        request = PageRequest(self._app, self._settings, scope)
        try:
            response = await self._answer(request, scope, receive)
        except Redirect as moved:
            response = request.redirect(moved.location)
        except Exception as error:
            response = _problem(request, error)
        request.send_cookies(response)
        return response

    async def _answer(self, request: PageRequest, scope: Scope, receive: Receive) -> Response:
        request.query = Fields(scope["query_string"])
        replica, method = self._app.node.replica, "GET" if scope["method"] == "HEAD" else scope["method"]
        if not replica.is_current():
            await replica.confirm()
        if caller := self._caller(request):
            tx = Transaction(replica.state, caller)
            request.caller, request.connections, request.may_audit = caller, visible(tx), tx.may_admin("read", "audit")
            request.live_warnings = warnings_for(replica.state, request.path)
            request.standby = self._app.services.standby.status()
        page, request.params = match(PAGES, method, request.path)
        if not (caller or page.public):
            return _sign_in_first(request, method)
        if name := request.params.get("connection"):
            named(Transaction(replica.state, request.caller), name)
            if request.path.startswith(url("c", "")) and request.cookie("connection") != name:
                request.set_cookie("connection", name)
        body = await self._bodies.read(receive, dict(scope["headers"])) if method == "POST" else None
        if body and not caller and len(body) > _SIGN_IN_BYTES:
            raise BodyTooLarge(f"The sign-in form is larger than {_SIGN_IN_BYTES:,} bytes.")

        def run() -> Response:
            if body is not None:
                request.form = Fields(body)
                if not hmac.compare_digest(request.form.text("csrf").encode(), request.csrf.encode()):
                    return _wrong_token(request)
            with request.cleanup:
                return page.handler(request)

        async with self._page_quota.slot(
            caller.principal if caller else f" {request.host}", (name, *page.segments[:3])
        ):
            return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    def _caller(self, request: PageRequest) -> Caller | None:
        if not (methods := self._app.authenticator.methods):
            return Caller("anonymous", request.host, unrestricted=True)
        caller = sessions.caller_of(self._app.node.replica.state, request.key_digest, request.host, time.time())
        return caller if caller and ("oidc" if caller.signed_in_by == "oidc" else "basic") in methods else None


def _sign_in_first(request: PageRequest, method: str) -> Response:
    if request.scripted and request.path != url("sign-out"):
        # Going to the sign-in page would throw away what is typed in this one.
        message = "Your session has ended. Sign in again in a new tab, then come back: what you typed is still here."
        headers = {"x-console-problem": "401", "x-console-link": url("sign-in")}
        return Response(message, media_type="text/plain", headers=headers)
    return request.redirect(url("sign-in", next=method == "GET" and request.target))


def _wrong_token(request: PageRequest) -> Response:
    response = _problem(request, ForeignRequest("This form is out of date, or came from another site. Reload it."))
    if request.scripted:
        # Each sign-in changes the token. No other site's script can read this reply.
        response.headers.update({"x-console-csrf": request.csrf, "x-console-user": quote(request.caller.principal)})
    return response


def _problem(request: PageRequest, error: Exception) -> Response:
    if not isinstance(error, SchemaryError):
        log.error("A page failed unexpectedly", exc_info=error)
        error = Unexpected("The page failed unexpectedly. The server's log has the cause.")
    status, message = _status(error), str(error)
    for advice in _API_ADVICE:
        message = message.replace(advice, "")
    if request.scripted:
        # The script shows it beside the form. A failing status would only add noise to the browser's log.
        headers = {"x-console-problem": str(status)}
        if isinstance(error, Outdated):
            headers |= {"x-console-overwrite": error.revision, "x-console-link": error.link}
        return Response(message, media_type="text/plain", headers=headers)
    return request.render("problem.html", status=status, heading=HTTPStatus(status).phrase, message=message)


def _status(error: SchemaryError) -> int:
    if isinstance(error, client.Refused) and error.status in (400, 403, 404, 409, 422):
        return error.status
    if isinstance(error, client.ClientError):
        return 400 if isinstance(error, client.BadSettings) else 502
    return 400 if (status := status_of(error)) == 500 and not isinstance(error, Unexpected) else status
