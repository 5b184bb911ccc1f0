"""This registry, reached as any other is: through a client, as the signed-in user."""

import asyncio

from schemary.outgoing.messages import Reply, Request
from schemary.registry.engine.caller import Caller
from schemary.web.app import App


class LocalTransport:
    def __init__(self, app: App, loop: asyncio.AbstractEventLoop, caller: Caller) -> None:
        self._app, self._loop, self._caller = app, loop, caller

    def send(self, request: Request) -> Reply:
        return asyncio.run_coroutine_threadsafe(self._answer(request), self._loop).result()

    def close(self) -> None:
        pass

    async def _answer(self, request: Request) -> Reply:
        reply = await self._app.call(self._caller, request.method, request.target, request.headers, request.body or b"")
        body = b"".join([chunk async for chunk in reply.chunks]) if reply.chunks else reply.body
        return Reply(reply.status, reply.all_headers, body)
