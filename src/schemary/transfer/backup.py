"""Writing a backup file, and restoring one."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Protocol

from msgspec import Struct

from schemary.api.backup_file import BadBackup, Reader
from schemary.api.transfer import Item, RestorePart, RestoreProgress
from schemary.client.errors import Unreachable
from schemary.errors import SchemaryError
from schemary.registry.admin.backups import AUDIT, decoded
from schemary.registry.engine.epochs import SKIPPED_IDS
from schemary.transfer.batches import batches
from schemary.transfer.progress import Progress


class Registry(Protocol):
    """A running one, or a store."""

    def backup(self) -> bytes: ...

    def restore(self, part: RestorePart, *, dry_run: bool = False) -> RestoreProgress: ...


class Summary(Struct):
    created_at: int
    sha256: str
    audit_entries: int
    rows: dict[str, int]
    """By table."""
    kept: list[str] = []
    """The rows that a restore left as the registry had them."""
    skipped_ids: int = 0
    """How many IDs a restore left unused in each context."""


def write(registry: Registry, path: Path, *, replace: bool) -> Summary:
    """The file appears only once it is checked and on disk."""
    if os.path.lexists(path) and not (replace and path.is_file()):
        raise BadBackup(f"{path} exists. Give another name, or --force to replace a file.")
    with _file_errors(path), TemporaryDirectory(dir=path.parent, prefix=".schemary-") as folder:
        data = registry.backup()
        reader = Reader(BytesIO(data), "The backup that the registry sent")
        summary = _summary(reader, Counter(item.table for item in reader))
        draft = Path(folder, "backup")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        directory = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)
    return summary


class Backup:
    """A file that has been read to its end, and found whole and readable by this release."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._reader = Reader(file, name)
        self._largest: list[Item] = []
        tables: Counter[str] = Counter()
        size, invalid = 0, None
        for item in self._reader:
            tables[item.table] += 1
            if len(item.value) > size:
                size, self._largest = len(item.value), [item]
            try:
                decoded(item.table, bytes(item.value))
            except SchemaryError as error:
                # Damage is the likelier cause, and the checksum comes last.
                invalid = invalid or error
        if invalid:
            raise invalid
        self.summary = _summary(self._reader, tables)

    def restore(self, registry: Registry, progress: Progress, *, dry_run: bool, skip_ids: int | None = None) -> None:
        """Goes on from where an earlier restore of this file stopped."""
        if skip_ids is None:
            # One more for each second, so that a second restore of this file skips what the first one gave out.
            skip_ids = SKIPPED_IDS + max(0, int(time.time() - self.summary.created_at / 1000))
        self.summary.skipped_ids = skip_ids
        digest, total = self.summary.sha256, self._reader.trailer.items
        done = registry.restore(RestorePart(digest, total, 0, []), dry_run=True).done
        try:
            # The largest item meets a body limit before anything is written.
            registry.restore(RestorePart(digest, total, 0, self._largest), dry_run=True)
        except Unreachable as error:
            # A server that refuses a body may close the connection while it is still being sent.
            size = sum(len(item.value) for item in self._largest)
            raise SchemaryError(
                f"The registry did not take the backup's largest item, of {size:,} bytes. "
                "Check its --max-body-megabytes, and any proxy's limit. Nothing was written."
            ) from error
        if dry_run:
            return
        with progress("Restoring", total) as advance:
            advance(done)
            for _, items in groupby(islice(self._reader, done, None), lambda item: item.table == AUDIT):
                for batch in batches(items, lambda item: len(item.value) + len(item.table) + 8):
                    try:
                        self.summary.kept += registry.restore(RestorePart(digest, total, done, batch, skip_ids)).kept
                    except SchemaryError as error:
                        raise SchemaryError(
                            f"{error}\nThe restore stopped after {done:,} of {total:,} items. Run it again to go on."
                        ) from error
                    done += len(batch)
                    advance(len(batch))


@contextmanager
def opened(path: Path) -> Iterator[Backup]:
    with _file_errors(path), path.open("rb") as file:
        yield Backup(file, str(path))


def _summary(reader: Reader, tables: Counter[str]) -> Summary:
    entries = tables.pop(AUDIT, 0)
    return Summary(reader.header.created_at, reader.trailer.sha256, entries, dict(tables))


@contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadBackup(f"Cannot use {path}: {error.strerror or error}.") from None
