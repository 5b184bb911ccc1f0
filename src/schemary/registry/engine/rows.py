"""Rows: the registry's data as it is stored.

A row's key in the log is `table/key`, and its value is the JSON `[format version, fields]`. A field can be added if
it has a default. Renaming one, or changing its meaning, needs a new format version and a migration.
"""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import cache
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct

from schemary.store.errors import Unusable
from schemary.store.log import Record

FORMAT_VERSION = 1
_PREFIX = b"[%d," % FORMAT_VERSION


class Row(Struct, frozen=True, gc=False, omit_defaults=True):
    """Each type of row is listed in `registry/tables.py`."""

    table: ClassVar[str]
    """Part of the stored format."""

    @property
    def key(self) -> str:
        """Unique within the table."""
        raise TypeError(f"{type(self).__name__} has no key")


class Attachment(Row, frozen=True):
    """A row that is erased with its subject, or with one version of it if `version` is not zero."""

    subject: str
    version: int


R = TypeVar("R", bound=Row)
Change = tuple[str, str, Row | None]
"""A table, a key, and the row that is there now."""


class Backup(Enum):
    """How a table is backed up and restored."""

    DATA = auto()
    """In a backup. A registry that holds such a row is not empty, so nothing can be restored into it."""
    SETUP = auto()
    """In a backup. An empty registry may hold some, since it needs them before anyone can sign in to restore."""
    NEVER = auto()
    """It concerns running nodes or browsers."""


class Tables:
    """The row types that a store may hold."""

    def __init__(self, backup: Mapping[type[Row], Backup]) -> None:
        self.backup = backup
        self.attachments = [kind for kind in backup if issubclass(kind, Attachment)]
        self._kinds = {kind.table: kind for kind in backup}

    def from_record(self, record: Record) -> Change:
        name, _, key = record[0].decode().partition("/")
        kind, value = self._kinds.get(name), record[1]
        if kind is None or not (value is None or value.startswith(_PREFIX)):
            raise Unusable(
                f"The store holds a '{name}' record that a newer Schemary wrote. "
                f"This one reads format version {FORMAT_VERSION}: upgrade it."
            )
        return name, key, None if value is None else _decoder(kind)(value)[1]


def to_record(change: Change) -> Record:
    name, key, row = change
    return f"{name}/{key}".encode(), None if row is None else msgspec.json.encode((FORMAT_VERSION, row))


@cache
def _decoder(kind: type[Row]) -> Callable[[bytes], tuple[int, Row]]:
    return msgspec.json.Decoder(tuple[int, kind]).decode  # type: ignore[valid-type]
