"""Who is signed in to the console. Sessions are rows, so every node knows them, and hold no secret."""

from hashlib import sha256
from typing import Literal

import msgspec

from schemary.registry.engine.caller import Caller
from schemary.registry.engine.rows import Row
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.security.users import Token, User

MAX_SESSIONS = 50
"""For each user. One more ends the oldest."""


class ConsoleSession(Row, frozen=True):
    table = "session"

    digest: str
    """Of the cookie."""
    principal: str
    superuser: bool
    groups: tuple[str, ...]
    signed_in_by: Literal["nothing", "password", "token", "oidc"]
    expires_at: int
    token: str
    """The ID of the API token that was given as the password, if one was."""
    stamp: str
    """Of the user and the token as they were at sign-in."""

    @property
    def key(self) -> str:
        return self.digest


def begin(tx: Transaction, digest: str, expires_at: int, proof: tuple[Row, ...]) -> None:
    """`proof` is the rows that the credentials were checked against. The session ends when one of them changes."""
    caller, others = tx.caller, sorted(tx.state.rows(ConsoleSession).values(), key=lambda other: -other.expires_at)
    own = [other for other in others if other.principal == caller.principal]
    for stale in {*own[MAX_SESSIONS - 1 :], *(other for other in others if other.expires_at <= tx.now)}:
        tx.erase(stale)
    user = next((row for row in proof if isinstance(row, User)), None)
    token = next((row for row in proof if isinstance(row, Token)), None)
    who = caller.principal, caller.unrestricted, caller.groups, caller.signed_in_by
    tx.put(ConsoleSession(digest, *who, expires_at, token.id if token else "", _stamp(user, token)))


def end(tx: Transaction, digest: str) -> None:
    if session := tx.state.get(ConsoleSession, digest):
        tx.erase(session)


def end_all(tx: Transaction, user: str) -> None:
    for session in list(tx.state.rows(ConsoleSession).values()):
        if session.principal == user and session.signed_in_by != "oidc":
            tx.erase(session)


def caller_of(state: State, digest: str, host: str, now: float) -> Caller | None:
    session = state.get(ConsoleSession, digest)
    if session is None or session.expires_at <= now * 1000:
        return None
    user = None if session.signed_in_by == "oidc" else state.get(User, session.principal)
    if session.stamp != _stamp(user, state.get(Token, session.token)):
        return None
    return Caller(session.principal, host, session.superuser, session.groups, session.signed_in_by)


def _stamp(user: User | None, token: Token | None) -> str:
    return sha256(msgspec.json.encode((user, token))).hexdigest()
