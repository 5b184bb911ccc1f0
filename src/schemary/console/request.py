"""One request to the console, as a page sees it."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from functools import cached_property
from hashlib import sha256
from typing import Any, TypeVar, TypeVarTuple
from urllib.parse import quote, unquote

from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.responses import HTMLResponse, Response

from schemary.api.standby import StandbyStatus
from schemary.client.registry import RegistryClient
from schemary.console.backends.local_transport import LocalTransport
from schemary.console.forms.fields import Fields
from schemary.console.grants import Grants
from schemary.console.live_warnings import LiveWarning
from schemary.console.rendering.templating import TEMPLATES
from schemary.console.urls import url
from schemary.kafka.settings import KafkaSettings
from schemary.model.connections import LOCAL, Grant
from schemary.outgoing.retries import RetryPolicy
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring import connections
from schemary.registry.monitoring.connections import Connection, Granted
from schemary.remotes import clients
from schemary.runtime.server_settings import Settings
from schemary.web.app import App, Scope
from schemary.web.request import checked_reason

T = TypeVar("T")
Args = TypeVarTuple("Args")


class PageRequest:
    """Its methods block, and are for the page's thread. The state may be touched only inside `decide`."""

    def __init__(self, app: App, settings: Settings, scope: Scope) -> None:
        self.app, self.services, self.settings = app, app.services, settings
        self.headers = Headers(scope=scope)
        self.host: str = scope["client"][0]
        self.path: str = scope["raw_path"].decode("latin-1")
        self.target = self.path + ("?" + scope["query_string"].decode("latin-1") if scope["query_string"] else "")
        self.origin = settings.public_url.rstrip("/") or f"{scope['scheme']}://{self.headers.get('host')}"
        self.params: dict[str, str] = {}
        self.query = self.form = Fields(b"")
        self.caller = Caller("anonymous", self.host)
        self.connections: dict[str, Granted] = {}
        """Those that the user may view, by name. Empty until the user is known."""
        self.may_audit = False
        self.live_warnings: list[LiveWarning] = []
        self.standby = StandbyStatus("primary")
        self.scripted = "x-console" in self.headers
        """Whether the console's script is asking, and will put the reply into the page that it is on."""
        self.cleanup = ExitStack()
        self._loop = asyncio.get_running_loop()
        self._cookies = cookie_parser(self.headers.get("cookie", ""))
        self._new_cookies: dict[str, tuple[str, int | None]] = {}
        self.key = self.cookie("session") or self.new_key()
        """The browser's secret. It has one even when signed out, to tie forms to."""

    @property
    def connection(self) -> Connection:
        """The one in the path, or else the one that was last visited."""
        return self._granted.connection

    def may(self, grant: Grant) -> bool:
        return grant in self._granted.grants

    @property
    def grants(self) -> Grants:
        return Grants(self.caller, self._granted, self.decide)

    def require(self, grant: Grant) -> None:
        if not self.may(grant):
            self.decide(lambda tx: connections.require(tx, grant, self.connection.name))

    @cached_property
    def local_client(self) -> RegistryClient:
        """This registry, as the user, with the form's reason."""
        return self._for_changes(RegistryClient(LocalTransport(self.app, self._loop, self.caller)))

    @cached_property
    def registry(self) -> RegistryClient:
        """The connection's registry. Raises if it has none."""
        if self.connection.own_registry:
            return self.local_client
        client = clients.registry_client(self.connection, self.services.vault, retry=RetryPolicy(seconds=5))
        return self._for_changes(self.cleanup.enter_context(client))

    def kafka(self) -> KafkaSettings:
        """The connection's cluster. Raises if it has none. The grant is the page's to require."""
        return clients.kafka_settings(self.connection, self.services.vault)

    @property
    def reason(self) -> str | None:
        return checked_reason(self.form.text("reason")) or None

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def decide(self, decision: Callable[[Transaction], T]) -> T:
        return self.wait(self.services.node.run(self.caller, decision, reason=self.reason))

    def isolated(self, job: Callable[[*Args], T], *arguments: *Args) -> T:
        """Run one of `parsing`'s jobs in a worker process, under its limits of time and memory."""
        return self.wait(self.services.node.workers.run(job, *arguments))

    def link(self, *segments: str | int, **query: object) -> str:
        """The URL of a page of the connection."""
        return url("c", self.connection.name, *segments, **query)

    def render(self, template: str, /, *, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(TEMPLATES.get_template(template).render(values, request=self), status)

    def redirect(self, location: str, notice: str = "") -> Response:
        """The notice is shown once, on the page that is reached."""
        if notice:
            self.set_cookie("notice", notice[:300], seconds=30)
        if self.scripted:
            return Response(headers={"x-console-location": location})
        return Response(status_code=303, headers={"location": location})

    def take_notice(self) -> str:
        if notice := self.cookie("notice"):
            self.set_cookie("notice", "", seconds=0)
        return notice

    @property
    def key_digest(self) -> str:
        return sha256(f"session {self.key}".encode()).hexdigest()

    @property
    def csrf(self) -> str:
        return sha256(f"form {self.key}".encode()).hexdigest()

    def new_key(self) -> str:
        self.key = secrets.token_urlsafe(32)
        self.set_cookie("session", self.key)
        return self.key

    def cookie(self, name: str) -> str:
        return unquote(self._cookies.get(self._cookie_name(name), ""))

    def set_cookie(self, name: str, value: str, *, seconds: int | None = None) -> None:
        self._new_cookies[self._cookie_name(name)] = quote(value, safe=""), seconds

    def send_cookies(self, response: Response) -> None:
        for name, (value, seconds) in self._new_cookies.items():
            response.set_cookie(
                name, value, seconds, path=url(), secure=self.origin.startswith("https:"), httponly=True
            )

    def _cookie_name(self, name: str) -> str:
        # Browsers share cookies between the ports of a host, where there may be several registries.
        port = self.origin.rpartition(":")[2]
        return f"schemary_{name}" + (f"_{port}" if port.isdecimal() else "")

    @property
    def _granted(self) -> Granted:
        return (
            self.connections.get(self.params.get("connection") or self.cookie("connection")) or self.connections[LOCAL]
        )

    def _for_changes(self, client: RegistryClient) -> RegistryClient:
        return client.with_every_format().uploading().because(self.reason)
