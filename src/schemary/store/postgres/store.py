"""The tables, and the statements on them.

Each operation is one statement outside any transaction, so a node that stalls or dies holds no lock.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import asyncpg

from schemary.store.errors import Conflict, StoreError, Unavailable, Unusable
from schemary.store.log import START, Entry, Position, Record
from schemary.store.postgres.link import ANSWER_SECONDS, WRITE_SETTINGS, Link
from schemary.store.postgres.parameters import BadTlsFile
from schemary.store.postgres.server import Server
from schemary.store.sql import PAGE_RECORDS, TOMBSTONE_SECONDS, Page, SqlStore, lay_out, offset_range
from schemary.store.storage import FORMAT, check_format, new_nonce

_CHANNEL = "schemary"
_PAGE_BYTES = 8 << 20
_CHORE_SECONDS = 120.0
_SLOWEST_BYTES_PER_SECOND = 1 << 20

_EXISTS = "SELECT WHERE to_regclass('schemary_head') IS NOT NULL"

# Keys are indexed by digest, since a B-tree takes no entry over about 2.7 KB.
_CREATE = f"""
DO $$ BEGIN
    PERFORM {WRITE_SETTINGS};
    PERFORM pg_advisory_xact_lock(hashtext('schemary'));
    CREATE TABLE schemary_head (format integer NOT NULL, seq bigint NOT NULL, nonce bigint NOT NULL);
    CREATE TABLE schemary_commits (seq bigint PRIMARY KEY, nonce bigint NOT NULL, at timestamptz NOT NULL);
    CREATE TABLE schemary_journal (seq bigint PRIMARY KEY, at timestamptz NOT NULL, value bytea NOT NULL);
    CREATE TABLE schemary_records (digest bytea PRIMARY KEY, seq bigint NOT NULL, key bytea NOT NULL, value bytea);
    CREATE INDEX schemary_records_seq ON schemary_records (seq);
    CREATE INDEX schemary_tombstones ON schemary_records (seq) WHERE value IS NULL;
    ALTER TABLE schemary_head ADD PRIMARY KEY (format);
    INSERT INTO schemary_head VALUES ({FORMAT}, 0, 0);
    INSERT INTO schemary_commits VALUES (0, 0, now());
EXCEPTION WHEN duplicate_table THEN NULL;
END $$
"""

_APPEND = f"""
WITH head AS (
    UPDATE schemary_head SET seq = $3, nonce = $4
    WHERE seq = $1 AND nonce = $2 AND format = {FORMAT} AND {WRITE_SETTINGS} RETURNING seq
), listed AS (
    INSERT INTO schemary_commits SELECT $3, $4, now() FROM head
), journal AS (
    INSERT INTO schemary_journal
    SELECT $1 + n, now(), value FROM head, unnest($5::bytea[]) WITH ORDINALITY AS entry (value, n)
), records AS (
    INSERT INTO schemary_records
    SELECT sha256(key), $6::bigint + n - 1, key, value
    FROM head, unnest($7::bytea[], $8::bytea[]) WITH ORDINALITY AS record (key, value, n)
    ON CONFLICT (digest) DO UPDATE SET seq = excluded.seq, value = excluded.value
)
SELECT pg_notify('{_CHANNEL}', $9) FROM head
"""

# pg_restore fills the tables one by one and builds indexes last, so a missing index means that rows may be missing.
_PAGE = f"""
SELECT format, seq, nonce, page.*, to_regclass('schemary_records_pkey') IS NOT NULL AS whole, (
    SELECT count(*) FROM schemary_commits WHERE (seq, nonce) IN (SELECT * FROM unnest($2::bigint[], $3::bigint[]))
) AS anchors
FROM schemary_head, (
    SELECT array_agg(key) AS keys, array_agg(value) AS contents, max(seq) AS last, max(through) AS bytes
    FROM (
        SELECT seq, key, value, size, sum(size) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) AS through
        FROM schemary_records, coalesce(length(value), 0) AS size WHERE seq > $1 ORDER BY seq LIMIT {PAGE_RECORDS}
    ) AS sized WHERE through - size < {_PAGE_BYTES}
) AS page
"""

# A pooler can be pointed at a standby while its clients stay connected.
_HEAD = "SELECT format, seq, nonce, pg_is_in_recovery() FROM schemary_head"

# A write, so that it waits for the synchronous standby: a commit whose backend was ended shows before it has it.
_CONFIRM = f"UPDATE schemary_commits SET at = at WHERE seq = $1 AND nonce = $2 AND {WRITE_SETTINGS} RETURNING seq"

_EXPIRE = """
DELETE FROM {table} WHERE {settings} AND seq < coalesce(
    (SELECT seq FROM {table} WHERE extract(epoch FROM now() - at) < $1::float8 ORDER BY seq LIMIT 1),
    (SELECT seq FROM schemary_head)
)
"""

_SWEEP = f"""
DELETE FROM schemary_records WHERE {WRITE_SETTINGS} AND digest IN (
    SELECT digest FROM schemary_records WHERE value IS NULL AND seq < (SELECT min(seq) FROM schemary_commits)
    FOR UPDATE SKIP LOCKED
) RETURNING seq
"""

_ERRORS_AT_START = (
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.InvalidSchemaNameError,
    asyncpg.InsufficientPrivilegeError,
    asyncpg.UndefinedObjectError,
    BadTlsFile,
)


class PostgresStore(SqlStore):
    def __init__(self, url: str, *, tombstone_seconds: float = TOMBSTONE_SECONDS) -> None:
        server = Server(url)
        self.location = server.location
        self._tombstone_seconds = tombstone_seconds
        self._name = str(new_nonce())
        self._news = asyncio.Event()
        self._last_seen = START
        self._reader, self._writer, self._chores = Link(server, self._listen), Link(server), Link(server)

    async def exists(self) -> bool:
        try:
            return bool(await self._reader.fetch(_EXISTS))
        finally:
            await self.close()

    async def open(self) -> None:
        try:
            # Looking first lets a role that may not create tables use ones that exist.
            if not await self._reader.fetch(_EXISTS):
                await self._writer.fetch(_CREATE)
            await self._head()
        except StoreError as error:
            await self.close()
            if isinstance(error.__cause__, _ERRORS_AT_START):
                raise Unusable(str(error)) from error
            raise

    async def close(self) -> None:
        for link in (self._reader, self._writer, self._chores):
            link.close()

    async def append(self, after: Position, records: Sequence[Record], journal: Sequence[bytes] = ()) -> Position:
        commit = lay_out(after, records, journal)
        keys, values = [key for key, _ in commit.records], [value for _, value in commit.records]
        seconds = ANSWER_SECONDS + sum(map(len, filter(None, values))) / _SLOWEST_BYTES_PER_SECOND + len(keys) / 2000
        arguments = (*after, *commit.end, list(journal), commit.first_record, keys, values, self._name)
        swapped = await self._writer.fetch(_APPEND, *arguments, seconds=seconds)
        # The swap also fails when it repeats one whose reply was lost.
        if not swapped and not await self._writer.fetch(_CONFIRM, *commit.end):
            raise Conflict("Another writer came first.")
        self._last_seen = commit.end
        return commit.end

    async def read(self, after: Position, receive: Callable[[Sequence[Record]], None]) -> Position:
        return after if await self._head() == after else await super().read(after, receive)

    async def wait(self, after: Position, seconds: float) -> None:
        if self._last_seen.offset <= after.offset:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), seconds)
        self._news.clear()

    async def journal(self, *, after: int = -1, before: int | None = None, limit: int, newest: bool) -> list[Entry]:
        order = "DESC" if newest else "ASC"
        query = f"SELECT seq, value FROM schemary_journal WHERE seq > $1 AND seq < $2 ORDER BY seq {order} LIMIT $3"
        return [Entry(*row) for row in await self._chores.fetch(query, *offset_range(after, before), limit)]

    async def maintain(self, *, journal_seconds: float) -> None:
        for table, seconds in (("schemary_journal", journal_seconds), ("schemary_commits", self._tombstone_seconds)):
            expire = _EXPIRE.format(table=table, settings=WRITE_SETTINGS)
            await self._chores.fetch(expire, seconds, seconds=_CHORE_SECONDS)
        if await self._chores.fetch(_SWEEP, seconds=_CHORE_SECONDS):
            # Autovacuum waits for a fifth of the table to die, which a few erased values never reach.
            await self._chores.fetch("VACUUM (SKIP_LOCKED, TRUNCATE false) schemary_records", seconds=_CHORE_SECONDS)

    async def _head(self) -> Position:
        self._last_seen = START
        rows = await self._reader.fetch(_HEAD)
        if rows and rows[0][3]:
            raise Unavailable(f"{self.location} leads to a standby, which would serve stale reads.")
        self._last_seen = self._head_in(rows)
        return self._last_seen

    def _head_in(self, rows: Sequence[Any]) -> Position:
        if not rows or not rows[0].get("whole", True):
            raise Unavailable(f"The tables in {self.location} are incomplete. Is a restore under way?")
        check_format(rows[0][0], self.location)
        return Position(rows[0][1], rows[0][2])

    async def _page(self, offset: int, anchors: Sequence[Position]) -> Page | None:
        offsets, nonces = [anchor.offset for anchor in anchors], [anchor.nonce for anchor in anchors]
        rows = await self._reader.fetch(_PAGE, offset, offsets, nonces, seconds=2 * ANSWER_SECONDS)
        head, page = self._head_in(rows), rows[0]
        if page["anchors"] < len(anchors):
            return None
        records = list(zip(page["keys"] or (), page["contents"] or (), strict=True))
        more = len(records) == PAGE_RECORDS or (page["bytes"] or 0) >= _PAGE_BYTES
        return Page(head, records, page["last"] if more else None)

    async def _listen(self, connection: "asyncpg.Connection[Any]") -> None:
        def heard(_connection: object, _pid: int, _channel: str, writer: object) -> None:
            if writer != self._name:
                self._news.set()

        connection.add_termination_listener(lambda _: self._news.set())
        await connection.add_listener(_CHANNEL, heard)
