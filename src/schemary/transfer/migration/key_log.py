"""The keys that the topic of Confluent's DEK registry holds. No I/O."""

from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from schemary.api.keys import DEFAULT_ALGORITHM, Algorithm, Dek, Kek
from schemary.errors import SchemaryError
from schemary.model import names
from schemary.transfer.migration.keys import DekId, Keys

DEFAULT_TOPIC = "_dek_registry_keys"


class _Key(Struct, rename="camel"):
    type: Literal["KEK", "DEK"]
    tenant: Literal["default"] = "default"
    name: str = ""
    kek_name: str = ""
    subject: str = ""
    algorithm: Algorithm = DEFAULT_ALGORITHM
    version: int = 1


class KeyLog:
    def __init__(self, name: str) -> None:
        self._name = name
        self.keys = Keys()
        self.unreadable: list[str] = []

    def take(self, offset: int, key: bytes | None, value: bytes | None, time: int | None = None) -> None:
        with suppress(ValueError, RecursionError, SchemaryError):
            self._apply(msgspec.json.decode(key or b"", type=_Key), value, time)
            self.keys.dek_registry = "read"
            return
        # The reason could quote a secret.
        self.unreadable.append(f"the record at offset {offset} of {self._name}, which is no key of the default tenant")

    def _apply(self, key: _Key, value: bytes | None, time: int | None) -> None:
        """A key keeps the time of its first record, which tells serializers when to rotate it."""
        keks, deks = self.keys.keks, self.keys.deks
        if key.type == "KEK":
            old_kek = keks.pop(key.name, None)
            if value:
                kek = msgspec.json.decode(value, type=Kek)
                keks[key.name] = replace(kek, ts=old_kek.ts if old_kek else kek.ts or time)
        else:
            id = DekId(key.kek_name, names.canonical(key.subject), key.version, key.algorithm)
            old_dek = deks.pop(id, None)
            if value:
                dek = msgspec.json.decode(value, type=Dek)
                made = old_dek.ts if old_dek else dek.ts or time
                deks[id] = replace(dek, subject=id.subject, key_material=None, ts=made)
