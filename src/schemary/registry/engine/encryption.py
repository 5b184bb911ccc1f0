"""Encrypting the secrets in a row's metadata and rules on their way to the store, and decrypting them on the way back.

The state in memory holds them in the clear, so reads, lookups and GUIDs know nothing of this.
"""

from functools import cache
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import fields, replace

from schemary.model.contracts import Metadata, RuleSet, merged_metadata
from schemary.model.secrets import holds_secrets, is_secret_parameter, with_values
from schemary.runtime.vault import Vault, VaultError
from schemary.store.errors import Unusable

S = TypeVar("S", bound=Struct)

_MARK = "encrypted:"
"""Begins each encrypted value, so that reading does not depend on what counted as a secret when it was written."""


class KeyNeeded(Unusable):
    """A node that went on would hand clients a wrong secret, so it stops."""


class _Ciphertext(str):
    """A value that stays encrypted in memory. Nothing that a user sends can be one."""

    __slots__ = ()


class Encryption:
    def __init__(self, vault: Vault | None = None, *, key_is_lost: bool = False) -> None:
        """Without a vault, encrypted values pass through as they are. That is for copying a store, not serving it."""
        self._vault, self._key_is_lost = vault, key_is_lost

    @property
    def has_key(self) -> bool:
        return self._vault is not None and self._vault.has_key

    def encrypted(self, row: S) -> S | None:
        """None if the row is stored as it is: it has no secret, or there is no key."""
        parts = _contracts(row)
        sensitive = {key for part in parts.values() if isinstance(part, Metadata) for key in part.sensitive or ()}
        vault, needed = self._vault, []

        def encrypt(key: str, value: str) -> str:
            if isinstance(value, _Ciphertext):
                needed.append(key)
                return str(value)
            if not (vault and vault.has_key):
                return value
            # A value that only looks encrypted is encrypted too, or it would be taken for one when it is read.
            if key in sensitive or is_secret_parameter(key) or value.startswith(_MARK):
                needed.append(key)
                return _MARK + vault.seal(value, _purpose(key))
            return value

        changed = {name: with_values(part, encrypt) for name, part in parts.items()}
        return replace(row, **changed) if needed else None

    def decrypted(self, row: S) -> S:
        return replace(row, **{name: with_values(part, self._decrypt) for name, part in _contracts(row).items()})

    def _decrypt(self, key: str, value: str) -> str:
        if not value.startswith(_MARK):
            return value
        if self._vault is None:
            return _Ciphertext(value)
        try:
            return self._vault.open(value.removeprefix(_MARK), _purpose(key))
        except VaultError as error:
            if self._key_is_lost:
                return ""
            raise KeyNeeded(
                f"Sensitive metadata or a rule's secret cannot be decrypted. {error} "
                "If the key is gone for good, start with --secret-key-lost."
            ) from None


def has_secrets(row: Struct) -> bool:
    parts = _contracts(row).values()
    # A config's default and override metadata are merged, so either can mark the other's property as sensitive.
    metadata = merged_metadata(*(part for part in parts if isinstance(part, Metadata)))
    return any(holds_secrets(part) for part in (*parts, metadata) if part is not None)


@cache
def contract_fields(kind: type[Struct]) -> tuple[str, ...]:
    """Found by their types, so that a new table cannot be forgotten."""
    return tuple(field.name for field in fields(kind) if field.type in (Metadata | None, RuleSet | None))


def has_contracts(row: Struct) -> bool:
    """Quick, since it is asked of every row that is loaded or written."""
    for name in contract_fields(type(row)):  # noqa: SIM110
        if getattr(row, name) is not None:
            return True
    return False


def _contracts(row: Struct) -> dict[str, Metadata | RuleSet]:
    return {name: part for name in contract_fields(type(row)) if (part := getattr(row, name)) is not None}


def _purpose(key: str) -> str:
    return f"data contract {key}"
