"""Secrets that the registry has to use again, such as a webhook's: encrypted with a key that is not in the store."""

import base64
import os
import secrets
from contextlib import suppress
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
    def __init__(self, key_file: Path | None, *, create: bool, earlier: Path | None = None) -> None:
        """A key is read at first use. `create` makes the file at the first encryption, if it is missing.

        `earlier` may hold a key that was used before this one. It only decrypts.
        """
        self._file, self._create, self._earlier = key_file, create, earlier
        self._ciphers: dict[Path, AESGCM] = {}

    @property
    def has_key(self) -> bool:
        return self._file is not None

    def seal(self, secret: str, purpose: str) -> str:
        """It opens only for the same `purpose`, so a sealed value that is moved to another row is useless."""
        if self._file is None:
            raise VaultError(
                "Keeping a secret needs a key that every node has. "
                "Make one with `openssl rand -base64 32 > FILE`, and start each node with --secret-key-file FILE."
            )
        nonce, cipher = os.urandom(_NONCE_BYTES), self._cipher(self._file, create=self._create)
        return base64.b64encode(nonce + cipher.encrypt(nonce, secret.encode(), purpose.encode())).decode()

    def open(self, sealed: str, purpose: str) -> str:
        from cryptography.exceptions import InvalidTag

        files = [file for file in (self._file, self._earlier) if file and (file in self._ciphers or file.exists())]
        for file in files:
            with suppress(InvalidTag, ValueError):
                data, cipher = base64.b64decode(sealed), self._cipher(file, create=False)
                return cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], purpose.encode()).decode()
        cause = "another key" if files else "a key that this node does not have"
        raise VaultError(
            f"A secret was encrypted with {cause}. Give every node that key with --secret-key-file. "
            "A SQLite store's own key is the file beside it that ends in .key."
        )

    def _cipher(self, file: Path, *, create: bool) -> "AESGCM":
        if file not in self._ciphers:
            from cryptography.hazmat.primitives.ciphers.aead import AESGCM

            self._ciphers[file] = AESGCM(read_key(file, create=create))
        return self._ciphers[file]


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
    # The name has to survive a power cut, as what is encrypted next will.
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
