"""Finding the server that takes writes, directly or through a connection pooler."""

import asyncio
import re
from typing import Any

import asyncpg
from asyncpg.connect_utils import SessionAttribute

from schemary.store.errors import Unusable
from schemary.store.postgres.parameters import URL_FORM, Parameters

FAILURES = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)

_HOSTS = re.compile(r"(.*?://(?:[^/?]*@)?)([^/?,]+),([^/?]+)")
_CACHED_STATEMENTS = 100


class Server:
    def __init__(self, url: str) -> None:
        self._address, _, query = url.partition("?")
        # Without the user, the password and the settings, even where a password holds ? or @ unencoded.
        place = self._address.partition("://")[2].rpartition("@")[2]
        self.location = "PostgreSQL" if "@" in query else f"postgresql://{place}"
        self._parameters = Parameters(query)
        self._hosts = place.partition("/")[0].count(",") + 1
        self.connect_seconds = self._parameters.connect_seconds * self._hosts
        """The time that the URL allows for connecting. 0 if it does not say."""
        self.pooled = False
        """Each statement may get another session, so settings, prepared statements and LISTEN do not last."""

    async def connect(self) -> "asyncpg.Connection[Any]":
        connection = await self._connect_to_any_host()
        try:
            self._parameters.tune(connection._transport.get_extra_info("socket"))  # type: ignore[attr-defined]
            # A pooler makes up the process ID that it greets a client with.
            same_process = f"SELECT WHERE pg_backend_pid() = {connection.get_server_pid()}"
            if self.pooled or await connection.execute(same_process) == "SELECT 1":
                return connection
        except BaseException:
            connection.terminate()
            raise
        connection.terminate()
        self.pooled = True
        return await self.connect()

    async def _connect_to_any_host(self) -> "asyncpg.Connection[Any]":
        for _ in range(self._hosts - 1):
            try:
                return await self._connect_in_order()
            except TimeoutError:
                continue
        return await self._connect_in_order()

    async def _connect_in_order(self) -> "asyncpg.Connection[Any]":
        address, pooled = self._address, self.pooled
        try:
            connection: asyncpg.Connection[Any] = await asyncpg.connect(
                f"{address}?{self._parameters.query()}",
                # A standby would serve stale reads.
                target_session_attrs=SessionAttribute.read_write,
                timeout=self._parameters.connect_seconds or 60,
                statement_cache_size=0 if pooled else _CACHED_STATEMENTS,
            )
        except (asyncio.CancelledError, ValueError, IndexError, OverflowError, *FAILURES) as error:
            if not isinstance(error, asyncio.CancelledError):
                self._explain(error)
            # Hosts are tried in order, and a silent one would use up the time of all that follow it.
            if hosts := _HOSTS.match(address):
                self._address = hosts.expand(r"\1\3,\2") + address[hosts.end() :]
            raise
        if pooled != self.pooled:
            # Another link found the pooler meanwhile.
            connection.terminate()
            return await self._connect_in_order()
        return connection

    def _explain(self, error: Exception) -> None:
        """Raises if the fault is in the URL or in its files."""
        self._parameters.check_files()
        if str(error).startswith("unsupported startup parameter"):
            raise Unusable(
                f"The connection pooler at {self.location} answers '{error}'. "
                "Remove it from the URL, and set it with ALTER ROLE ... SET."
            )
        # A certificate that fails its check is both.
        if isinstance(error, ValueError | IndexError | OverflowError) and not isinstance(error, OSError):
            # The parser's other messages can quote a piece of the password.
            names_a_parameter = re.match(r"`\w+` parameter|direct TLS|gsslib|Unsupported TLS|No such TLS", str(error))
            raise Unusable(f"Cannot use {self.location}: {error}." if names_a_parameter else URL_FORM) from None
