"""The console's ASGI application: what happens to every request before and after its page."""

import asyncio
import hmac
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from starlette.responses import Response

from schemary.client import errors as client
from schemary.console.forms.fields import Fields
from schemary.console.page_quota import THREADS, PageQuota
from schemary.console.pages import (
    admin,
    alerts,
    audit,
    changing,
    connections,
    messages,
    settings,
    sign_in,
    subject,
    subjects,
)
from schemary.console.rendering import assets
from schemary.console.request import PageRequest
from schemary.console.routing import Elsewhere, match, url
from schemary.errors import SchemaryError
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring.connections import named, visible
from schemary.registry.security import sessions
from schemary.registry.security.access import Caller
from schemary.runtime.server_settings import Settings
from schemary.server.jobs.alerts import Monitor
from schemary.web.app import App, Scope, Send
from schemary.web.errors import BodyTooLarge, ForeignRequest, Unexpected, status_of
from schemary.web.limits.bodies import BodyReader, Receive

log = logging.getLogger(__name__)

_MODULES = (sign_in, subjects, subject, changing, settings, connections, messages, alerts, audit, admin)
_PAGES = [page for module in _MODULES for page in module.pages]
_SIGN_IN_BYTES = 64_000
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
    def __init__(self, app: App, settings: Settings, bodies: BodyReader, monitor: Monitor) -> None:
        self._app, self._settings, self._bodies, self._monitor = app, settings, bodies, monitor
        self._threads, self._page_quota = ThreadPoolExecutor(THREADS, "console"), PageQuota()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = assets.response_for(scope["path"]) or await self._page(scope, receive)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        await response(scope, receive, send)

    async def _page(self, scope: Scope, receive: Receive) -> Response:
        visit = PageRequest(self._app, self._settings, self._monitor, scope)
        try:
            response = await self._answer(visit, scope, receive)
        except Elsewhere as moved:
            response = visit.redirect(moved.location)
        except Exception as error:
            response = _problem(visit, error)
        visit.send_cookies(response)
        return response

    async def _answer(self, visit: PageRequest, scope: Scope, receive: Receive) -> Response:
        visit.query = Fields(scope["query_string"])
        replica, method = self._app.node.replica, "GET" if scope["method"] == "HEAD" else scope["method"]
        if not replica.is_current():
            await replica.confirm()
        if caller := self._caller(visit):
            tx = Transaction(replica.state, caller)
            visit.caller, visit.connections, visit.may_audit = caller, visible(tx), tx.may_admin("read", "audit")
        page, visit.params = match(_PAGES, method, visit.path)
        if not (caller or page.public):
            return visit.redirect(url("sign-in", next=method == "GET" and visit.target))
        if name := visit.params.get("connection"):
            named(Transaction(replica.state, visit.caller), name)
            if visit.path.startswith(url("c", "")) and visit.cookie("connection") != name:
                visit.set_cookie("connection", name)
        body = await self._bodies.read(receive, dict(scope["headers"])) if method == "POST" else None
        if body and not caller and len(body) > _SIGN_IN_BYTES:
            raise BodyTooLarge(f"The sign-in form is larger than {_SIGN_IN_BYTES:,} bytes.")

        def run() -> Response:
            if body is not None:
                visit.form = Fields(body)
                if not hmac.compare_digest(visit.form.text("csrf").encode(), visit.csrf.encode()):
                    raise ForeignRequest("This form is out of date, or came from another site. Reload the page.")
            with visit.cleanup:
                return page.handler(visit)

        async with self._page_quota.turn(caller.principal if caller else f" {visit.host}", (name, *page.segments[:3])):
            return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    def _caller(self, visit: PageRequest) -> Caller | None:
        if not (methods := self._app.authenticator.methods):
            return Caller("anonymous", visit.host, unrestricted=True)
        caller = sessions.caller_of(self._app.node.replica.state, visit.key_digest, visit.host, time.time())
        return caller if caller and ("oidc" if caller.signed_in_by == "oidc" else "basic") in methods else None


def _problem(visit: PageRequest, error: Exception) -> Response:
    if not isinstance(error, SchemaryError):
        log.error("A page failed unexpectedly", exc_info=error)
        error = Unexpected("The page failed unexpectedly. The server's log has the cause.")
    status = _status(error)
    if visit.scripted:
        # The script shows it beside the form. A failing status would only add noise to the browser's log.
        return Response(str(error), media_type="text/plain", headers={"x-console-problem": str(status)})
    return visit.render("problem.html", status=status, heading=HTTPStatus(status).phrase, message=str(error))


def _status(error: SchemaryError) -> int:
    if isinstance(error, client.Refused) and error.status in (400, 403, 404, 409, 422):
        return error.status
    if isinstance(error, client.ClientError):
        return 400 if isinstance(error, client.BadSettings) else 502
    return 400 if (status := status_of(error)) == 500 and not isinstance(error, Unexpected) else status
