"""The log in one SQLite file, which several processes on one machine may share.

Whatever can wait for a lock or a sync runs on one thread. Reads of records do neither in WAL mode, so they run on the
event loop a page at a time: a thread would have to win the GIL back for every row.
"""

import asyncio
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, suppress
from errno import EDQUOT, ENOSPC
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeVar

from schemary.store.errors import Conflict, Full, StoreError, TooLarge, Unavailable, Unusable
from schemary.store.file_turns import FileTurns
from schemary.store.log import START, Entry, Position, Record
from schemary.store.shared_head import LATEST, NOTHING, STEP, UNSEEN, dark_beacon, open_beacon
from schemary.store.sql import PAGE_RECORDS, TOMBSTONE_SECONDS, Commit, Page, SqlStore, lay_out, offset_range
from schemary.store.storage import FORMAT, check_format
from schemary.store.threaded import ThreadedStore

T = TypeVar("T")

_APPLICATION_ID = int.from_bytes(b"Schm")
_LOCK_SECONDS = 10
_POLL_SECONDS = 0.05
_HEAD_START_SECONDS = 0.001
_ROWS_PER_STATEMENT = 100
_SMALL_FILE_BYTES = 16 << 20
_SCRUB_SECONDS = 3600

_SCHEMA = (
    "CREATE TABLE commits (seq INTEGER PRIMARY KEY, nonce INTEGER NOT NULL, at REAL NOT NULL)",
    "CREATE TABLE records (seq INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, value BLOB)",
    "CREATE INDEX tombstones ON records (seq) WHERE value IS NULL",
    "CREATE TABLE journal (seq INTEGER PRIMARY KEY, at REAL NOT NULL, value BLOB NOT NULL)",
    "CREATE TABLE unscrubbed (seq INTEGER PRIMARY KEY)",
    "INSERT INTO commits VALUES (0, 0, 0)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_PRAGMAS = ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "temp_store = MEMORY", "cache_size = -2000")

_ERRORS: dict[int, type[StoreError]] = {
    sqlite3.SQLITE_FULL: Full,
    # A quota or a limit on file size. The commit's last frame was not written, so none of it counts.
    sqlite3.SQLITE_IOERR_WRITE: Full,
    sqlite3.SQLITE_IOERR_SHMSIZE: Full,
    sqlite3.SQLITE_TOOBIG: TooLarge,
    sqlite3.SQLITE_NOTADB: Unusable,
    sqlite3.SQLITE_CORRUPT: Unusable,
    sqlite3.SQLITE_READONLY: Unusable,
    sqlite3.SQLITE_CANTOPEN: Unusable,
}


class SqliteStore(ThreadedStore, SqlStore):
    def __init__(self, path: Path, *, tombstone_seconds: float = TOMBSTONE_SECONDS) -> None:
        self._path = Path(os.path.realpath(path))
        self.location = str(self._path)
        self._tombstone_seconds = tombstone_seconds
        self._beacon = dark_beacon()
        self._syncing = False
        self._turns: FileTurns | None = None
        self._connections = ExitStack()
        self._next_scrub = 0.0

    async def exists(self) -> bool:
        return self._path.exists() and self._path.stat().st_size > 0

    async def append(self, after: Position, records: Sequence[Record], journal: Sequence[bytes] = ()) -> Position:
        commit = lay_out(after, records, journal)
        self._syncing, beacon, laid_down = True, self._beacon, threading.Event()
        try:
            with self._translated():
                synced = self._start(lambda: self._append(after, commit, journal, laid_down))
                # Each statement has to win the GIL back from a busy loop, which would put off the sync until the loop
                # is idle. So the loop stands aside for the statements, and then works during the sync.
                laid_down.wait(_HEAD_START_SECONDS)
                await synced
        finally:
            self._syncing, beacon[UNSEEN] = False, NOTHING
        return commit.end

    def turn(self) -> AbstractAsyncContextManager[bool]:
        return self._turns.take() if self._turns else super().turn()

    def surely_ends_at(self, position: Position) -> bool:
        beacon, nonce = self._beacon, position[1]
        return beacon[LATEST] == nonce or ((unseen := beacon[UNSEEN]) != NOTHING and unseen ^ beacon[STEP] == nonce)

    async def wait(self, after: Position, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            await asyncio.sleep(min(left, _POLL_SECONDS))
            # Another writer may have died before it could acknowledge its commit.
            if self._beacon[LATEST] == after.nonce or (self._syncing and self.surely_ends_at(after)):
                continue
            with self._translated():
                if _head(self._reader) != after:
                    return
            if not self._syncing:
                await self._run(self._try_to_relight)

    async def journal(self, *, after: int = -1, before: int | None = None, limit: int, newest: bool) -> list[Entry]:
        query = f"SELECT seq, value FROM journal WHERE seq > ? AND seq < ? ORDER BY seq {'DESC' * newest} LIMIT ?"
        with self._translated():
            rows = self._reader.execute(query, (*offset_range(after, before), limit))
            entries = [Entry(*row) for row in rows]
        if entries:
            self._beacon[UNSEEN] = NOTHING
        return entries

    async def maintain(self, *, journal_seconds: float) -> None:
        await self._run(lambda: self._maintain(journal_seconds))

    async def _page(self, offset: int, anchors: Sequence[Position]) -> Page | None:
        with self._translated(), self._reader as db:
            db.execute("BEGIN")
            head = _head(db)
            listed = "SELECT 1 FROM commits WHERE seq = ? AND nonce = ?"
            if not all(anchor == head or db.execute(listed, anchor).fetchone() for anchor in anchors):
                self._beacon[LATEST] = self._beacon[UNSEEN] = NOTHING
                return None
            if head.offset == offset:
                return Page(head, (), None)
            self._beacon[UNSEEN] = NOTHING
            # A page spans offsets, not rows, which spares fetching each row's offset.
            first = db.execute("SELECT min(seq) FROM records WHERE seq > ?", (offset,)).fetchone()[0] or head.offset
            last = first + PAGE_RECORDS
            rows = db.execute("SELECT key, value FROM records WHERE seq BETWEEN ? AND ? ORDER BY seq", (first, last))
            return Page(head, rows.fetchall(), last if last < head.offset else None)

    async def _run(self, work: Callable[[], T]) -> T:
        with self._translated():
            return await super()._run(work)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        self._require_open()
        try:
            yield
        except sqlite3.Error as error:
            kind = _ERRORS.get(getattr(error, "sqlite_errorcode", 0), Unavailable)
            cause = "there is no room on its disk" if kind is Full else error
            raise kind(f"Cannot use {self.location}: {cause}.") from error
        except OSError as error:
            kind = Full if error.errno in (ENOSPC, EDQUOT) else Unusable
            raise kind(f"Cannot use {self.location}: {error.strerror}.") from error

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            self._path, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=256
        )
        self._connections.callback(db.close)
        return db

    def _open(self) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its side files the mode of this one. Closing an existing file would drop this process's locks.
        with suppress(FileExistsError):
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
        self._identity = self._path.stat()
        self._writer = db = self._connect()
        for pragma in _PRAGMAS:
            db.execute(f"PRAGMA {pragma}")
        with self._locked():
            if db.execute("SELECT 1 FROM sqlite_master").fetchone() is None:
                self._path.chmod(0o600)
                for statement in _SCHEMA:
                    db.execute(statement)
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise Unusable(f"{self.location} is another program's database. Choose another path.")
            check_format(db.execute("PRAGMA user_version").fetchone()[0], self.location)
            self._beacon = open_beacon(f"{self._path}-head")
            self._beacon[LATEST] = _head(db).nonce
        self._turns = FileTurns(self._side_file("head"), self._side_file("turn"))
        self._enter_wal_mode()
        self._reader = self._connect()

    def _side_file(self, suffix: str) -> BinaryIO:
        descriptor = os.open(f"{self._path}-{suffix}", os.O_RDWR | os.O_CREAT, 0o600)
        return self._connections.enter_context(os.fdopen(descriptor, "r+b", buffering=0))

    def _close(self) -> None:
        self._beacon, self._turns = dark_beacon(), None
        self._connections.close()

    def _enter_wal_mode(self) -> None:
        # When processes start together, this statement reports a lock at once instead of waiting for it.
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                self._writer.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        with self._writer as db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _impatient(self, milliseconds: int) -> Iterator[None]:
        self._writer.execute(f"PRAGMA busy_timeout = {milliseconds}")
        try:
            yield
        finally:
            self._writer.execute(f"PRAGMA busy_timeout = {_LOCK_SECONDS * 1000}")

    def _try_to_relight(self) -> None:
        """Mend the beacon after a restore, or a writer that set it and never committed."""
        with self._impatient(0), suppress(sqlite3.OperationalError), self._locked() as db:
            self._beacon[LATEST] = _head(db).nonce

    def _append(self, after: Position, commit: Commit, journal: Sequence[bytes], laid_down: threading.Event) -> None:
        if not self._path.exists() or not os.path.samestat(self._path.stat(), self._identity):
            raise Unavailable(f"{self.location} was removed or replaced while in use. Restart the server.")
        now = time.time()
        with self._locked() as db:
            if _head(db) != after:
                raise Conflict("Another writer came first.")
            _insert(db, "journal", [(seq, now, value) for seq, value in enumerate(journal, commit.first_entry)])
            _insert(db, "records", [(seq, *record) for seq, record in enumerate(commit.records, commit.first_record)])
            db.execute("INSERT INTO commits VALUES (?, ?, ?)", (*commit.end, now))
            if any(value is None for _, value in commit.records):
                db.execute("INSERT INTO unscrubbed VALUES (?)", (commit.end.offset,))
            self._beacon[STEP] = after.nonce ^ commit.end.nonce
            self._beacon[UNSEEN] = self._beacon[LATEST] = commit.end.nonce
            laid_down.set()

    def _maintain(self, journal_seconds: float) -> None:
        now = time.time()
        with self._locked() as db:
            head = _head(db)
            for table, seconds in (("journal", journal_seconds), ("commits", self._tombstone_seconds)):
                first_kept = f"SELECT seq FROM {table} WHERE at > ? ORDER BY seq LIMIT 1"
                db.execute(f"DELETE FROM {table} WHERE seq < coalesce(({first_kept}), ?)", (now - seconds, head.offset))
            db.execute("DELETE FROM records WHERE value IS NULL AND seq < (SELECT min(seq) FROM commits)")
        try:
            if time.monotonic() >= self._next_scrub and db.execute("SELECT 1 FROM unscrubbed LIMIT 1").fetchall():
                self._scrub(head)
        finally:
            # Old pages live on in the WAL until it is cut. Writers wait meanwhile, so a long reader defers this.
            with self._impatient(200):
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def _scrub(self, head: Position) -> None:
        """`secure_delete` clears a row where it lies, but not the copies left when it moved between pages."""
        db, began = self._writer, time.monotonic()
        small = self._path.stat().st_size < _SMALL_FILE_BYTES
        db.execute(f"PRAGMA temp_store = {'MEMORY' if small else 'FILE'}")
        try:
            db.execute("VACUUM")
            db.execute("DELETE FROM unscrubbed WHERE seq <= ?", (head.offset,))
        finally:
            db.execute("PRAGMA temp_store = MEMORY")
            # Writers wait for the rewrite, so a large file gives it a thousandth of its time.
            self._next_scrub = 0.0 if small else began + min(1000 * (time.monotonic() - began), _SCRUB_SECONDS)


def _head(db: sqlite3.Connection) -> Position:
    rows = db.execute("SELECT seq, nonce FROM commits ORDER BY seq DESC LIMIT 1").fetchall()
    return Position(*rows[0]) if rows else START


def _insert(db: sqlite3.Connection, table: str, rows: Sequence[tuple[object, object, object]]) -> None:
    """Many rows to a statement, since each statement gives up the GIL and must wait to get it back."""
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        chunk = rows[start : start + _ROWS_PER_STATEMENT]
        places = ",".join(["(?,?,?)"] * len(chunk))
        db.execute(f"INSERT OR REPLACE INTO {table} VALUES {places}", list(chain.from_iterable(chunk)))
