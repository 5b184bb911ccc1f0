"""A request as a handler sees it."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qs, unquote

import msgspec

from schemary.model import names
from schemary.registry.consumers.impact import ImpactService
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.node import Node
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.keys.sharing import SharedKeks
from schemary.registry.monitoring.watches import Watches
from schemary.registry.standby.control import StandbyControl
from schemary.registry.usage.fetches import MAX_UNSTORED, Fetched
from schemary.runtime.vault import Vault
from schemary.web.auth.authenticator import Authenticator
from schemary.web.errors import BadRequest, WrongShape

T = TypeVar("T")

MAX_REASON = 10_000
_NOTHING: Mapping[str, list[str]] = {}
_BOM = b"\xef\xbb\xbf"


class Services(NamedTuple):
    node: Node
    authenticator: Authenticator
    vault: Vault
    watches: Watches
    """What this process has measured for each alert rule."""
    standby: StandbyControl
    fetched: set[Fetched]
    """Who has fetched which schemas by ID from this process, since that was last stored."""
    shared_keks: SharedKeks
    impact: ImpactService
    tls: bool = False
    """Whether clients reach the registry by HTTPS."""


class Request:
    __slots__ = ("_decoded", "body", "every_format", "headers", "host", "params", "port", "query", "services")

    def __init__(
        self,
        services: Services,
        params: Mapping[str, str],
        query: bytes,
        headers: Mapping[bytes, bytes],
        host: str,
        port: int = 0,
    ) -> None:
        self.services = services
        self.params = params
        """The path's parameters, decoded."""
        self.query = (_parse_short if len(query) < 200 else _parse)(query) if query else _NOTHING
        self.headers = headers
        """By lower-case name."""
        self.every_format = b"x-schemary-formats" in headers
        self.host, self.port = host, port
        """The client's address."""
        self.body = b""
        """Decompressed. It is read only for routes that declare one."""
        self._decoded: Any = None

    @property
    def node(self) -> Node:
        return self.services.node

    @property
    def context(self) -> str:
        """The context of a `/contexts/{context}` prefix, or the default one."""
        return names.context_named(self.params["context"]) if "context" in self.params else names.DEFAULT_CONTEXT

    @property
    def reason(self) -> str | None:
        return (
            checked_reason(unquote(self.header("x-schemary-reason"))) if b"x-schemary-reason" in self.headers else None
        )

    @property
    def upload(self) -> bool:
        return self.headers.get(b"x-schemary-upload") in (b"true", b"True")

    async def authenticate(self) -> Caller:
        """Whose the credentials are now, which may have changed since the request began. Raises `Unauthorized`."""
        return await self.services.authenticator.identify(self.headers, self.host, self.port)

    async def decide(self, tx: Transaction, decision: Callable[[Transaction], T]) -> T:
        """For a handler that is a coroutine: make a decision as the caller of its transaction."""
        return await self.node.run(tx.caller, decision, reason=tx.reason)

    def note_fetch(self, caller: Caller, version: Version) -> Version:
        """Only a client that has signed in counts. The console, which asks from inside this process, has no port."""
        if caller.signed_in_by != "nothing" and self.port and len(fetched := self.services.fetched) < MAX_UNSTORED:
            fetched.add((caller.principal, version.subject, version.id))
        return version

    def header(self, name: str) -> str:
        return self.headers.get(name.encode(), b"").decode(errors="replace")

    def text(self, name: str, default: str = "") -> str:
        return self.query[name][0] if name in self.query else default

    def texts(self, name: str) -> list[str]:
        return self.query.get(name, [])

    def flag(self, name: str) -> bool:
        return name in self.query and self.query[name][0].lower() == "true"

    def integer(self, name: str, default: int) -> int:
        text = self.text(name)
        if (value := as_integer(text) if text else default) is None:
            raise BadRequest(f"The parameter '{name}' must be a whole number, not '{text}'")
        return value

    def json(self, kind: type[T], *, coerce: bool = False) -> T:
        """The body, decoded once however often the handler is run. `coerce` takes 1 for "1", as Java's servers do."""
        if self._decoded is None:
            if not self.body:
                raise WrongShape("The request needs a JSON body")
            try:
                self._decoded = _decode(self.body.removeprefix(_BOM), kind, coerce=coerce)
            except msgspec.ValidationError as error:
                raise WrongShape(f"The request's body is not valid: {error}") from None
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise BadRequest(f"The request's body cannot be read as JSON: {error}") from None
        decoded: T = self._decoded
        return decoded


def checked_reason(text: str) -> str:
    if len(text) > MAX_REASON:
        raise BadRequest(f"A reason has at most {MAX_REASON:,} characters")
    return text


def as_integer(text: str) -> int | None:
    """Plain digits that fit in 64 bits, with a sign or without."""
    digits = text.removeprefix("-")
    return int(text) if digits.isascii() and digits.isdigit() and len(digits) < 19 else None


def _parse(query: bytes) -> Mapping[str, list[str]]:
    return parse_qs(query.decode(errors="replace"), keep_blank_values=True)


_parse_short = lru_cache(4096)(_parse)


def _decode(body: bytes, kind: Any, *, coerce: bool) -> Any:
    try:
        # Not strict, since Java's clients and servers take "1" for 1.
        return msgspec.json.decode(body, type=kind, strict=False)
    except msgspec.ValidationError as error:
        if not (coerce and str(error).startswith("Expected `str")):
            raise
    return msgspec.convert(_scalars_as_text(msgspec.json.Decoder(float_hook=str).decode(body)), kind, strict=False)


def _scalars_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _scalars_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_scalars_as_text(item) for item in value]
    return str(value).lower() if isinstance(value, int) else value
