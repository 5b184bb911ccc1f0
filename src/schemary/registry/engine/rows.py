"""Rows: the registry's data as it is stored.

A row's key in the log is `table/key`, and its value is the JSON `[format version, fields]`. A field can be added if
it has a default. Renaming one, or changing its meaning, needs a new format version and a migration.
"""

from collections.abc import Callable
from functools import cache
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct

from schemary.store.errors import Unusable
from schemary.store.log import Record

FORMAT_VERSION = 1
_PREFIX = b"[%d," % FORMAT_VERSION


class Row(Struct, frozen=True, gc=False, omit_defaults=True):
    table: ClassVar[str]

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

TABLES: dict[str, type[Row]] = {}


def table(name: str) -> Callable[[type[R]], type[R]]:
    """Declare a kind of row. The name is part of the stored format."""

    def declare(kind: type[R]) -> type[R]:
        kind.table, TABLES[name] = name, kind
        return kind

    return declare


def to_record(change: Change) -> Record:
    name, key, row = change
    return f"{name}/{key}".encode(), None if row is None else msgspec.json.encode((FORMAT_VERSION, row))


def from_record(record: Record) -> Change:
    name, _, key = record[0].decode().partition("/")
    value = record[1]
    if name not in TABLES or not (value is None or value.startswith(_PREFIX)):
        raise Unusable(
            f"The store holds a '{name}' record that a newer Schemary wrote. "
            f"This one reads format version {FORMAT_VERSION}: upgrade it."
        )
    return name, key, None if value is None else _decoder(name)(value)[1]


@cache
def _decoder(name: str) -> Callable[[bytes], tuple[int, Row]]:
    return msgspec.json.Decoder(tuple[int, TABLES[name]]).decode  # type: ignore[valid-type]
