"""The route table: each route's path, handler, permission and types. The OpenAPI document comes from it too."""

import inspect
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from schemary.errors import SchemaryError
from schemary.registry.admin.backups import require_whole
from schemary.registry.engine.caller import Action, AdminArea
from schemary.registry.engine.transaction import Transaction
from schemary.web.replies import JSON, Reply
from schemary.web.request import Request

Handler = Callable[[Transaction, Request], Any]
"""Returns a `Reply`, None for 204, or a value to send as JSON.

A plain function is a decision: see `registry.transaction`. A coroutine function is run once, and makes its decisions
through `request.decide`.
"""

H = TypeVar("H", bound=Handler)


class Permission(NamedTuple):
    """Needed on what? `registry` and `admin` are decided before the handler runs; the core decides the rest."""

    on: Literal["nothing", "sign-in", "registry", "admin", "subject", "kek", "results"]
    action: Action | None = None
    area: AdminArea | None = None

    def require(self, tx: Transaction) -> None:
        if self.action and self.area:
            tx.require_admin(self.action, self.area)
        elif self.action and self.on == "registry":
            tx.require(self.action)


OPEN = Permission("nothing")
SIGNED_IN = Permission("sign-in")


def on_registry(action: Action) -> Permission:
    return Permission("registry", action)


def on_admin(action: Action, area: AdminArea) -> Permission:
    return Permission("admin", action, area)


def on_subject(action: Action) -> Permission:
    """On the subject that the request turns out to mean, or on the registry if it means none."""
    return Permission("subject", action)


def on_kek(action: Action) -> Permission:
    """On the KEK that the request names. `registry/keys/grants.py` says when a grant on a subject is enough."""
    return Permission("kek", action)


def on_results(action: Action) -> Permission:
    """The reply holds only what the caller may do this to."""
    return Permission("results", action)


Freshness = Literal["confirmed", "lately", "none"]
"""`lately` is for hits by ID, which may be a second old. A miss is always confirmed."""


@dataclass(slots=True, eq=False)
class Route:
    method: str
    path: str
    handler: Handler
    permission: Permission
    query: Mapping[str, Any]
    body: Any
    """A type that msgspec knows, `bytes` for any other body, or None."""
    reply: Any
    freshness: Freshness
    waits: bool = field(init=False)

    def __post_init__(self) -> None:
        self.waits = inspect.iscoroutinefunction(self.handler)
        if not isinstance(self.permission, Permission):
            raise TypeError(f"{self.method} {self.path} declares no permission")

    def run(self, tx: Transaction, request: Request) -> Any:
        """The only way to the handler. A write runs again on a later state, and so is authorized against that state."""
        self.authorize(tx)
        return self.handler(tx, request)

    def authorize(self, tx: Transaction) -> None:
        # During a restore, the users and ACLs are as incomplete as the rest.
        if tx.state.restoring and self.freshness != "none" and self.permission.area != "backups":
            require_whole(tx.state)
        if not tx.caller.unrestricted:
            self.permission.require(tx)


class Routes(list[Route]):
    def add(
        self,
        method: str,
        paths: str | Sequence[str],
        permission: Permission,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        reply: Any = None,
        freshness: Freshness = "confirmed",
    ) -> Callable[[H], H]:
        """The handler's docstring describes the route."""

        def register(handler: H) -> H:
            for path in [paths] if isinstance(paths, str) else paths:
                self.append(Route(method, path, handler, permission, query or {}, body, reply, freshness))
            return handler

        return register


@dataclass(slots=True, eq=False)
class Api:
    name: str
    prefixes: Sequence[str]
    """Where the routes are served. The OpenAPI document shows the first."""
    routes: Iterable[Route]
    render_error: Callable[[SchemaryError], Reply]
    media_type: str = JSON
    formats: Container[str] | None = None
    """The schema formats that it can show, if not all."""
    widens: bool = False
    """Whether a request may ask to see every format all the same."""
