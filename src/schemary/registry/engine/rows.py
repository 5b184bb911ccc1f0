"""Rows: the registry's data as it is stored.

A row's key in the log is `table/key`, and its value is the JSON `[format version, fields]`. A field can be added if
it has a default. Renaming one, or changing its meaning, needs a new format version and a migration.

A row with encrypted values has format version 2, since a release that knows only 1 would serve their ciphertext.
"""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import cache
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct

from schemary.registry.engine.encryption import Encryption, contract_fields, has_contracts, has_secrets
from schemary.store.errors import Unusable
from schemary.store.log import Record

FORMAT_VERSION = 1
ENCRYPTED_VERSION = 2
_PREFIX = b"[%d," % FORMAT_VERSION
_ENCRYPTED_PREFIX = b"[%d," % ENCRYPTED_VERSION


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
    """It concerns running nodes or browsers, so a standby does not copy it either."""


class Tables:
    """The row types that a store may hold."""

    def __init__(self, backup: Mapping[type[Row], Backup], encryption: Encryption | None = None) -> None:
        self.backup, self.encryption = backup, encryption or Encryption()
        self.unencrypted: set[tuple[type[Row], str]] = set()
        """The rows that were read or written with a secret in the clear. `server/jobs/encryption.py` rewrites them."""
        self._with_contracts = {kind for kind in backup if contract_fields(kind)}
        self.attachments = [kind for kind in backup if issubclass(kind, Attachment)]
        self._kinds = {kind.table: kind for kind in backup}

    def from_record(self, record: Record) -> Change:
        name, _, key = record[0].decode().partition("/")
        kind, value = self._kinds.get(name), record[1]
        if kind is None or not (value is None or value.startswith(_PREFIX)):
            if kind in self._with_contracts and value and value.startswith(_ENCRYPTED_PREFIX):
                return name, key, self.encryption.decrypted(_decoder(kind)(value)[1])
            raise Unusable(
                f"The store holds a '{name}' record that a newer Schemary wrote. "
                f"This one reads format versions up to {ENCRYPTED_VERSION}: upgrade it."
            )
        if value is None:
            return name, key, None
        row = _decoder(kind)(value)[1]
        if kind in self._with_contracts and has_contracts(row):
            self._note_if_secret(row)
        return kind.table, key, row

    def to_record(self, change: Change) -> Record:
        name, key, row = change
        if row is not None and type(row) in self._with_contracts and has_contracts(row):
            if encrypted := self.encryption.encrypted(row):
                return f"{name}/{key}".encode(), msgspec.json.encode((ENCRYPTED_VERSION, encrypted))
            self._note_if_secret(row)
        return to_record(change)

    def _note_if_secret(self, row: Row) -> None:
        if has_secrets(row):
            self.unencrypted.add((type(row), row.key))


def to_record(change: Change) -> Record:
    """Encrypts nothing. A row that may hold a secret goes through `Tables.to_record`."""
    name, key, row = change
    return f"{name}/{key}".encode(), None if row is None else msgspec.json.encode((FORMAT_VERSION, row))


@cache
def _decoder(kind: type[Row]) -> Callable[[bytes], tuple[int, Row]]:
    return msgspec.json.Decoder(tuple[int, kind]).decode  # type: ignore[valid-type]
