"""From a request's credentials to its caller: HTTP Basic, an API token, or an OIDC token."""

import asyncio
import base64
import hmac
import logging
import secrets
import time
from collections.abc import Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Literal, NamedTuple

from prometheus_client import Counter

from schemary.registry.engine.caller import Caller
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.rows import Row
from schemary.registry.engine.standby import standby_of
from schemary.registry.security import accounts, users
from schemary.registry.security.users import Token, User
from schemary.runtime.cache import SizedCache
from schemary.runtime.server_settings import BadSetting, Settings
from schemary.web.auth.passwords import Passwords
from schemary.web.auth.proxies import FORWARDED_FOR, Client
from schemary.web.auth.tries import Tries
from schemary.web.errors import Throttled, Unauthorized

if TYPE_CHECKING:
    from schemary.web.auth.oidc import Identity, Issuer

log = logging.getLogger(__name__)

TOKEN_PREFIX = "schemary_"
FAILURES = Counter("schemary_sign_in_failures", "Credentials that were refused.", ["kind"])


class Session(NamedTuple):
    """Credentials that were checked. They hold until they expire or one of the rows behind them changes."""

    caller: Caller
    rows: tuple[Row, ...] = ()
    expires: float | None = None
    tries: Tries | None = None
    """For a password, which unlike a token can be guessed."""


class Authenticator:
    def __init__(self, node: Node, settings: Settings) -> None:
        self.methods, self.superuser_role = settings.auth, settings.oidc_superuser_role
        self.passwords = Passwords()
        self.issuer: Issuer | None = None
        if "oidc" in self.methods:
            from schemary.web.auth import oidc

            self.issuer = oidc.Issuer(settings)
        self._node = node
        self._challenge = 'Basic realm="Schemary", charset="UTF-8"' if "basic" in self.methods else "Bearer"
        self._sessions: SizedCache[tuple[bytes | None, str, bytes], Session] = SizedCache(16_000_000)
        self._has_admin = asyncio.Event()

    def recognize(self, headers: Mapping[bytes, bytes], host: str, port: int) -> Caller | None:
        """The caller, if it can be told without waiting. This runs for every request."""
        if not self.methods:
            return Caller("anonymous", host, True)
        session = self._sessions.get((headers.get(b"authorization"), host, headers.get(FORWARDED_FOR, b"")))
        if session and self.holds(session) and (session.tries is None or session.tries.admits(port)):
            return session.caller
        return None

    async def identify(self, headers: Mapping[bytes, bytes], host: str, port: int) -> Caller:
        if caller := self.recognize(headers, host, port):
            return caller
        header, forwarded_for = headers.get(b"authorization", b""), headers.get(FORWARDED_FOR, b"")
        session = await self._verify(header, Client(host, port, forwarded_for.decode("latin-1")))
        return self._sessions.put((header, host, forwarded_for), session, len(header + forwarded_for) + 500).caller

    def holds(self, session: Session) -> bool:
        state = self._node.replica.state
        for row in session.rows:
            current = state.get(type(row), row.key)
            if current is not row and current != row:
                return False
        return session.expires is None or time.time() < session.expires

    async def _verify(self, header: bytes, client: Client) -> Session:
        host = client.host
        scheme, _, value = header.decode(errors="replace").strip().partition(" ")
        scheme, value = scheme.lower(), value.strip()
        if scheme == "basic" and "basic" in self.methods:
            try:
                name, _, password = base64.b64decode(value).decode().partition(":")
            except ValueError:
                raise self._failed("password", host, "The Basic credentials are not base64 of UTF-8") from None
            session = await self.sign_in(name, password, client)
        elif scheme == "bearer" and value.startswith(TOKEN_PREFIX) and "basic" in self.methods:
            session = self._by_token(value, host)
        elif scheme == "bearer" and self.issuer:
            session = await self._by_issuer(self.issuer, value, host)
        else:
            ways = {"basic": "a user's name and password, an API token", "oidc": "an OIDC bearer token"}
            message = f"This registry needs credentials: {', or '.join(ways[method] for method in self.methods)}"
            raise self._failed("other", host, message) if header else self._unauthorized(message)
        return session

    async def sign_in(self, name: str, password: str, client: Client) -> Session:
        """An API token also serves as its user's password, for clients that can send only Basic."""
        host = client.host
        if (session := self._token_session(password, host)) and session.caller.principal == name:
            return session
        await self._has_admin.wait()
        user = self._node.replica.state.get(User, name)
        try:
            right = await self.passwords.match(name, password, user.password_hash if user else None, client)
        except Throttled:
            FAILURES.labels("throttled").inc()
            raise
        if not (user and right):
            # What was typed as an unknown name may well be a password.
            who = f"user '{name}'" if user else "an unknown user"
            raise self._failed("password", host, "The user name or password is wrong", who)
        caller = Caller(name, host, user.superuser, signed_in_by="password")
        return Session(caller, (user,), tries=self.passwords.tries_of(name, client))

    @property
    def why_no_passwords(self) -> str:
        """Why a stored user or an API token could never sign in, if so. With sign-in off, they are made for later."""
        if self.methods and "basic" not in self.methods:
            return "This registry accepts only single sign-on. Users and API tokens need --auth basic,oidc."
        return ""

    async def set_up_admin(self, password: str | None, *, reset: bool) -> None:
        """See that there is a superuser before any password is checked. A standby has its primary's."""
        is_standby = await self._node.retry(SERVER, lambda tx: standby_of(tx.state))
        if not is_standby and (reset or not await self._node.retry(SERVER, users.has_superuser)):
            if not password:
                raise BadSetting(
                    f"Set SCHEMARY_ADMIN_PASSWORD to the password that the superuser '{users.FIRST_USER}' is to have. "
                    "There is no default."
                )
            password_hash = await self.passwords.hash(password)
            await self._node.retry(SERVER, lambda tx: accounts.set_up_admin(tx, password_hash, reset=reset))
        self._has_admin.set()

    def _by_token(self, text: str, host: str) -> Session:
        if session := self._token_session(text, host):
            return session
        raise self._failed("token", host, "The API token is unknown, revoked or expired")

    def _token_session(self, text: str, host: str) -> Session | None:
        state = self._node.replica.state
        token = state.get(Token, text.removeprefix(TOKEN_PREFIX).partition("_")[0])
        user = state.get(User, token.user) if token else None
        if not (token and user and hmac.compare_digest(token.digest, token_digest(text))):
            return None
        caller = Caller(user.name, host, user.superuser, signed_in_by="token")
        session = Session(caller, (token, user), token.expires_at and token.expires_at / 1000)
        return session if self.holds(session) else None

    async def _by_issuer(self, issuer: "Issuer", token: str, host: str) -> Session:
        from schemary.web.auth.oidc import KEY_SECONDS, BadToken

        try:
            identity = await issuer.identify(token)
        except BadToken as error:
            raise self._failed("oidc", host, f"The bearer token is refused: {error}") from None
        return Session(oidc_caller(identity, host), expires=min(identity.expires, time.time() + KEY_SECONDS))

    def _failed(
        self, kind: Literal["password", "token", "oidc", "other"], host: str, message: str, who: str = "someone"
    ) -> Unauthorized:
        FAILURES.labels(kind).inc()
        log.warning("Authentication failed for %s at %s: %s", who, host, message)
        return self._unauthorized(message)

    def _unauthorized(self, message: str) -> Unauthorized:
        return Unauthorized(message, {"WWW-Authenticate": self._challenge})


def oidc_caller(identity: "Identity", host: str) -> Caller:
    return Caller(identity.name, host, identity.superuser, identity.groups, "oidc")


def new_token() -> tuple[str, str]:
    """A token's ID, and its whole text, which is shown once."""
    id = secrets.token_hex(6)
    return id, f"{TOKEN_PREFIX}{id}_{secrets.token_hex(24)}"


def token_digest(text: str) -> str:
    # A token is random enough that a quick hash is safe.
    return sha256(text.encode()).hexdigest()
