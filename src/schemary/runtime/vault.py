"""Secrets that the registry has to use again, such as a webhook's: sealed under a key that is not in the store."""

import base64
import os
import secrets
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from schemary.errors import SchemaryError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12
_SHORTEST_KEY = 32


class VaultError(SchemaryError):
    pass


class Vault:
    def __init__(self, key_file: Path | None, *, create: bool) -> None:
        """The key is read at first use. `create` makes the file then, if it is missing."""
        self._file, self._create = key_file, create

    def seal(self, secret: str, purpose: str) -> str:
        """It opens only for the same `purpose`, so a sealed value that is moved to another row is useless."""
        nonce = os.urandom(_NONCE_BYTES)
        return base64.b64encode(nonce + self._cipher.encrypt(nonce, secret.encode(), purpose.encode())).decode()

    def open(self, sealed: str, purpose: str) -> str:
        from cryptography.exceptions import InvalidTag

        try:
            data = base64.b64decode(sealed)
            return self._cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], purpose.encode()).decode()
        except (InvalidTag, ValueError):
            raise VaultError(
                "A secret was sealed under another key. Give every node the same --secret-key-file, or enter it again."
            ) from None

    @cached_property
    def _cipher(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        if self._file is None:
            raise VaultError(
                "Keeping a secret needs a key that every node has. "
                "Make one with `openssl rand -base64 32 > FILE`, and start each node with --secret-key-file FILE."
            )
        return AESGCM(read_key(self._file, create=self._create))


def read_key(file: Path, *, create: bool = False) -> bytes:
    try:
        if create and not file.exists():
            _write_key(file)
        key = file.read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError) as error:
        raise VaultError(f"The secret key cannot be read: {error}") from None
    if len(key) < _SHORTEST_KEY:
        raise VaultError(f"The secret key has to be at least {_SHORTEST_KEY} random characters")
    return sha256(key.encode()).digest()


def _write_key(file: Path) -> None:
    # Linked into place whole, so that of several workers one wins and none reads half a key.
    with NamedTemporaryFile("w", dir=file.parent) as draft:
        draft.write(secrets.token_urlsafe(32))
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, file)
