"""Probes, metrics and the OpenAPI document."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from schemary.registry.engine.standby import standby_of
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotReady
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import OPEN, SIGNED_IN, Routes

BEHIND_SECONDS = 3


def operations(metrics: Callable[[], Awaitable[bytes]], openapi: Callable[[], dict[str, Any]]) -> Routes:
    routes = Routes()

    @routes.add("GET", "/health/live", OPEN, reply=dict[str, str], freshness="none")
    def live(tx: Transaction, request: Request) -> dict[str, str]:
        """Succeed while the process answers."""
        return {"status": "live"}

    @routes.add("GET", ("/health/ready", "/status/ready"), OPEN, reply=dict[str, str], freshness="none")
    def ready(tx: Transaction, request: Request) -> dict[str, str]:
        """Succeed while this node has loaded the state and keeps up with the store."""
        replica = request.node.replica
        # Anyone may ask, so the store's own message, with its addresses, stays in the log.
        if not replica.loaded:
            raise NotReady("This node has not loaded the state yet.")
        if replica.trouble or time.monotonic() - replica.confirmed_at > BEHIND_SECONDS:
            raise NotReady("This node is cut off from the store, or behind it.")
        if replica.state.restoring and standby_of(replica.state):
            raise NotReady("This standby has not finished copying its primary.")
        return {"status": "ready"}

    @routes.add("GET", "/metrics", OPEN, reply=bytes, freshness="none")
    async def get_metrics(tx: Transaction, request: Request) -> Reply:
        """Get metrics for Prometheus. They name no subject and no user."""
        return Reply(await metrics(), "text/plain; version=0.0.4; charset=utf-8")

    @routes.add("GET", "/openapi.json", SIGNED_IN, reply=dict[str, Any])
    def get_openapi(tx: Transaction, request: Request) -> dict[str, Any]:
        """Get this document."""
        return openapi()

    return routes
