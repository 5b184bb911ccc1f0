"""A span for each request. The application is wrapped in this only while tracing is on."""

from collections.abc import MutableMapping
from contextlib import suppress
from http import HTTPMethod
from typing import Any

from schemary.runtime import tracing
from schemary.web.app import App, Asgi, Scope, Send
from schemary.web.errors import HttpError
from schemary.web.limits.bodies import Receive

_PROBES = {b"/health/live", b"/health/ready", b"/status/ready", b"/metrics"}


def traced(app: App) -> Asgi:
    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["raw_path"] in _PROBES:
            return await app(scope, receive, send)
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "_OTHER"
        name, attributes = method, {"http.request.method": method, "url.scheme": scope["scheme"]}
        with suppress(HttpError):
            endpoint, _ = app.router.match(scope["method"], scope["raw_path"])
            name = f"{method} {endpoint.route.path}"
            attributes |= {"http.route": endpoint.route.path, "schemary.api": endpoint.api.name}
        headers = {key.decode("latin-1"): value.decode("latin-1") for key, value in scope["headers"]}
        with tracing.server_span(name, headers, attributes) as span:

            async def note_status(message: MutableMapping[str, Any]) -> None:
                if status := message.get("status"):
                    span.set_attribute("http.response.status_code", status)
                    if status >= 500:
                        tracing.mark_failed(span, str(status))
                await send(message)

            return await app(scope, receive, note_status)

    return call
