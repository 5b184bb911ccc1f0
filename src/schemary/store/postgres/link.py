"""Connections to PostgreSQL that replace themselves.

A statement is never cancelled. A commit that waits for a synchronous standby would stop waiting, and other sessions
would see it though no standby has it. So a connection that takes too long is dropped, and its backend is left to
finish. That backend keeps its locks, and `lock_timeout` ends those that would queue up behind it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import asyncpg

from schemary.store.errors import Full, StoreError, TooLarge, Unavailable
from schemary.store.postgres.server import FAILURES, Server

ANSWER_SECONDS = 5.0

_LOCK_TIMEOUT = "4s"

# In the statement and not the session, which a pooler does not keep. A stricter level, such as remote_apply, stays.
WRITE_SETTINGS = f"""(
    SELECT set_config('lock_timeout', '{_LOCK_TIMEOUT}', true) || set_config('synchronous_commit', CASE
        WHEN level IN ('off', 'local') THEN 'on' ELSE level
    END, true) FROM current_setting('synchronous_commit') AS level
) IS NOT NULL"""
"""A true condition that every write includes: it makes the commit durable, and bounds the wait for locks."""

_SESSION = f"SET default_transaction_isolation = 'read committed'; SET jit = off; SET lock_timeout = '{_LOCK_TIMEOUT}'"

_ERRORS: dict[type[Exception], type[StoreError]] = {
    asyncpg.DiskFullError: Full,
    asyncpg.ProgramLimitExceededError: TooLarge,
}
_LOCKED = "another session holds a lock, as an earlier write does while the synchronous standby is away"


class Link:
    """One connection, made when needed and dropped at any failure."""

    def __init__(
        self, server: Server, greet: Callable[["asyncpg.Connection[Any]"], Awaitable[None]] | None = None
    ) -> None:
        self._server = server
        self._greet = greet
        self._turn = asyncio.Lock()
        self._connection: asyncpg.Connection[Any] | None = None

    async def fetch(self, query: str, *arguments: object, seconds: float = ANSWER_SECONDS) -> list[Any]:
        """A connection that turns out to be dead is replaced once, so the statement must be safe to repeat."""
        if self._connection is None:
            seconds += self._server.connect_seconds
        try:
            async with asyncio.timeout(seconds), self._turn:
                while True:
                    was_connected = self._connection is not None
                    try:
                        return await self._fetch(query, arguments)
                    except asyncpg.SerializationError:
                        # Behind a pooler the database's own isolation level applies, and this is how a race is lost.
                        continue
                    except FAILURES as error:
                        if not was_connected or isinstance(error, asyncpg.LockNotAvailableError):
                            raise
        except FAILURES as error:
            cause = str(error).partition("\n")[0].rstrip(".") or "no answer in time"
            if isinstance(error, asyncpg.LockNotAvailableError):
                cause = _LOCKED
            raise _ERRORS.get(type(error), Unavailable)(f"Cannot use {self._server.location}: {cause}.") from error

    def close(self) -> None:
        # asyncpg's own `close` would cancel a statement in flight.
        if self._connection is not None:
            self._connection.terminate()
            self._connection = None

    async def _fetch(self, query: str, arguments: Sequence[object]) -> list[Any]:
        try:
            if self._connection is None:
                self._connection = await self._server.connect()
                if not self._server.pooled:
                    await self._prepare_session(self._connection)
            if self._connection is None:
                raise ConnectionAbortedError("the store was closed")
            return await self._connection.fetch(query, *arguments)
        except BaseException:
            # With no await before it, this also stops the cancel request that asyncpg has scheduled.
            self.close()
            raise

    async def _prepare_session(self, connection: "asyncpg.Connection[Any]") -> None:
        await connection.execute(_SESSION)
        if self._greet:
            await self._greet(connection)
