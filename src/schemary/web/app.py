"""The ASGI application: the steps that every request goes through, whatever its dialect."""

import asyncio
import logging
import re
from bisect import bisect_left
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, MutableMapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from functools import partial
from time import perf_counter
from typing import Any
from urllib.parse import quote

from schemary.api.confluent import WARNING_HEADER
from schemary.errors import SchemaryError
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.transaction import NeedsQueue, NeedsWorker, Transaction
from schemary.registry.errors import Forbidden, NotFound
from schemary.runtime.workers import Busy
from schemary.web.auth.authenticator import TOKEN_PREFIX
from schemary.web.auth.origins import Origins
from schemary.web.auth.proxies import TrustedProxies
from schemary.web.errors import HttpError, Unauthorized, Unexpected
from schemary.web.limits.bodies import BodyReader, Receive
from schemary.web.limits.memory_budget import MemoryBudget
from schemary.web.limits.slow_readers import LARGE_REPLY, in_chunks
from schemary.web.metrics import BUCKETS, REFUSALS
from schemary.web.replies import NO_CONTENT, Reply
from schemary.web.request import Request, Services
from schemary.web.router import Endpoint, Router
from schemary.web.routes import Api

log = logging.getLogger(__name__)
request_log = logging.getLogger("schemary.requests")

Scope = MutableMapping[str, Any]
Send = Callable[[MutableMapping[str, Any]], Awaitable[None]]
Asgi = Callable[[Scope, Receive, Send], Awaitable[None]]

_TOKEN = re.compile(TOKEN_PREFIX + "[0-9a-f]{12}_[0-9a-f]+")
_NOBODY = Caller("anonymous")
_LONGEST_WARNING = 2000
"""Proxies refuse a reply whose headers pass 4 KB."""
_MAPPED = "::ffff:"
"""How an IPv4 client appears to a server on `::`. No ACL on its address would match it."""


class App:
    def __init__(
        self,
        services: Services,
        apis: Sequence[Api],
        *,
        origins: Origins,
        proxies: TrustedProxies | None,
        bodies: BodyReader,
        lifespan: Callable[[], AbstractAsyncContextManager[None]],
        log_requests: bool,
    ) -> None:
        self.services, self.node, self.authenticator, self.router = (
            services,
            services.node,
            services.authenticator,
            Router(apis),
        )
        self.mounts: dict[bytes, Asgi] = {}
        """Other ASGI applications, by the first segment of the path. They get only the check of origins."""
        self._origins, self._bodies, self._lifespan, self._log_requests = origins, bodies, lifespan, log_requests
        self._proxies = proxies
        self._replies = MemoryBudget("replies")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._live(receive, send)
        began = perf_counter()
        headers = dict(scope["headers"])
        host, port = scope["client"]
        host = host.removeprefix(_MAPPED)
        if self._proxies:
            host = self._proxies.client_of(host, scope["headers"])
        endpoint = mounted = None
        try:
            try:
                endpoint, params = self.router.match(scope["method"], scope["raw_path"])
            except HttpError:
                if not (mounted := self.mounts.get(scope["raw_path"][1:].partition(b"/")[0])):
                    raise
            self._origins.check(headers)
            if endpoint:
                request = Request(self.services, params, scope["query_string"], headers, host, int(port))
                reply = await self._answer(endpoint, request, None, receive)
                if (size := len(reply.body)) > LARGE_REPLY:
                    if scope["method"] == "GET" and not self._replies.is_free(size):
                        # Made again afterwards, since waiting with it in hand would save no memory.
                        del reply
                        await self._replies.enter(size)
                        reply = await self._answer(endpoint, request, None, receive)
                    reply = in_chunks(reply, self._replies)
        except Exception as error:
            api = endpoint.api if endpoint else self.router.api_for(scope["raw_path"])
            reply, mounted = _refusal(api, error, host), None
        if mounted:
            scope["client"] = host, port
            return await mounted(scope, receive, send)
        await send(reply.start(headers.get(b"accept")))
        if reply.chunks:
            await _stream(reply.chunks, receive, send)
        else:
            await send({"type": "http.response.body", "body": reply.body})
        seconds = perf_counter() - began
        if endpoint:
            endpoint.statuses[reply.status] += 1
            endpoint.durations[bisect_left(BUCKETS, seconds)] += 1
            endpoint.seconds += seconds
        if self._log_requests:
            # Someone may give a whole token where its ID is meant.
            path = _TOKEN.sub("[token]", scope["raw_path"].decode("latin-1"))
            request_log.info("%s %s %s %d %.1f ms", host, scope["method"], path, reply.status, seconds * 1e3)
        return None

    async def call(self, caller: Caller, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Reply:
        """Answer a request from inside this process, for a caller who is already known."""
        raw_path, _, query = target.encode().partition(b"?")
        try:
            endpoint, params = self.router.match(method, raw_path)
            fields = {name.lower().encode(): value.encode() for name, value in headers.items()}
            request = Request(self.services, params, query, fields, caller.host)
            request.body = body
            return await self._answer(endpoint, request, caller, None)
        except Exception as error:
            return _refusal(self.router.api_for(raw_path), error, caller.host)

    def _answer(
        self, endpoint: Endpoint, request: Request, caller: Caller | None, receive: Receive | None
    ) -> Awaitable[Reply]:
        """A request from inside this process comes with its caller and its body, and any other with `receive`."""
        if endpoint.route.freshness == "none" or self.node.replica.is_current():
            return self._handle(endpoint, request, caller, receive)
        return self._catch_up_and_handle(endpoint, request, caller, receive)

    async def _catch_up_and_handle(
        self, endpoint: Endpoint, request: Request, caller: Caller | None, receive: Receive | None
    ) -> Reply:
        replica = self.node.replica
        if endpoint.route.freshness == "lately" and replica.loaded:
            await replica.confirm_lately()
            # A hit may be a second old. A refusal may not: another node may just have made the schema, grant or user.
            with suppress(NotFound, Forbidden, Unauthorized):
                return await self._handle(endpoint, request, caller, receive)
        await replica.confirm()
        return await self._handle(endpoint, request, caller, receive)

    async def _handle(
        self, endpoint: Endpoint, request: Request, caller: Caller | None, receive: Receive | None
    ) -> Reply:
        """Authenticate, read the body, and run the route, which authorizes the caller."""
        route, replica = endpoint.route, self.node.replica
        if caller is None and route.permission.on == "nothing":
            caller = _NOBODY
        elif caller is None:
            known = self.authenticator.recognize(request.headers, request.host, request.port)
            caller = known or await request.authenticate()
        formats = None if request.every_format and endpoint.api.widens else endpoint.api.formats
        tx = Transaction(replica.state, caller, formats, request.reason)
        if route.body and receive:
            # Early too, so that no body is read for a caller who will be refused.
            route.authorize(tx)
            position = replica.position
            request.body = await self._bodies.read(receive, request.headers)
            # A body can take long, and the credentials may have been revoked meanwhile.
            if replica.position is not position and caller is not _NOBODY:
                tx.caller = await request.authenticate()
            tx.state = replica.state
        try:
            result = await route.run(tx, request) if route.waits else route.run(tx, request)
        except (NeedsQueue, NeedsWorker) as need:
            result = await self.node.settle(tx, partial(route.run, request=request), need.with_traceback(None))
            if tx.warnings:
                return _with_warnings(result, endpoint.api, tx.warnings)
        if type(result) is Reply:
            return result
        return NO_CONTENT if result is None else Reply.json(result, endpoint.api.media_type)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        async with self._lifespan():
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})


def _with_warnings(result: Any, api: Api, warnings: tuple[str, ...]) -> Reply:
    """In a header, since other products' APIs leave no room for them in the body."""
    reply = result if type(result) is Reply else NO_CONTENT if result is None else Reply.json(result, api.media_type)
    text = quote(" ".join(warnings), safe=" '(),:;@/", errors="replace")
    if len(text) > _LONGEST_WARNING:
        text = text[:_LONGEST_WARNING].rpartition(" ")[0] + " ..."
    return reply.with_headers({WARNING_HEADER: text})


def _refusal(api: Api, error: Exception, host: str) -> Reply:
    if not isinstance(error, SchemaryError):
        log.error("A request failed unexpectedly", exc_info=error)
        error = Unexpected("The request failed unexpectedly. The server's log has the cause.")
    elif isinstance(error, Forbidden):
        REFUSALS.inc()
        log.warning("Refused a request from %s: %s", host, error)
    if isinstance(error, Busy):
        return api.render_error(error).with_headers({"Retry-After": "1"})
    return api.render_error(error).with_headers(error.headers if isinstance(error, HttpError) else None)


async def _stream(chunks: AsyncGenerator[bytes, None], receive: Receive, send: Send) -> None:
    async def pour() -> None:
        async with aclosing(chunks):
            async for chunk in chunks:
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body", "body": b""})

    async def notice_leaving() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    tasks = [asyncio.create_task(pour()), asyncio.create_task(notice_leaving())]
    try:
        for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
