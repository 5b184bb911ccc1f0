"""The ciphertext that Confluent's serializers write for ENCRYPT and ENCRYPT_PAYLOAD rules.

The ciphers are Tink's, with no key prefix and empty associated data:

    AES128_GCM, AES256_GCM   12-byte nonce | encrypted bytes | 16-byte tag
    AES256_SIV               16-byte SIV | encrypted bytes

A rule whose DEKs expire puts a zero byte and the DEK's version (4 bytes, big-endian) in front. A string field holds the
whole in base64. A DEK's key material is Tink's `AesGcmKey` or `AesSivKey` message.
"""

import os
from binascii import a2b_base64
from typing import Any, NamedTuple

from schemary.errors import SchemaryError
from schemary.model.contracts import Metadata, Rule, parameter_of

FIELD_RULE = "ENCRYPT"
PAYLOAD_RULE = "ENCRYPT_PAYLOAD"

_NONCE_SIZE = 12
_VERSION_PREFIX_SIZE = 5


class CannotEncrypt(SchemaryError):
    """A rule's parameters, or a DEK's key material, are not valid."""


class CannotDecrypt(SchemaryError):
    """The value is no ciphertext, or not one of this key."""


class _Algorithm(NamedTuple):
    key_header: bytes
    """The tag and length of the key's field in Tink's message."""
    key_size: int
    overhead: int


ALGORITHMS = {
    "AES128_GCM": _Algorithm(b"\x1a\x10", 16, 28),
    "AES256_GCM": _Algorithm(b"\x1a\x20", 32, 28),
    "AES256_SIV": _Algorithm(b"\x12\x40", 64, 16),
}


class Encryption(NamedTuple):
    """What an encryption rule's parameters ask for."""

    kek: str
    algorithm: str = "AES256_GCM"
    expiry_days: int = 0
    kms_type: str | None = None
    kms_key_id: str | None = None

    @property
    def rotated(self) -> bool:
        return self.expiry_days > 0

    def may_be_ciphertext(self, value: str | bytes) -> bool:
        """Without the key. False means that no serializer wrote this under the rule; True proves nothing."""
        try:
            self.split(value)
        except CannotDecrypt:
            return False
        return True

    def split(self, value: str | bytes) -> tuple[int, bytes]:
        """The DEK's version, and what its `Cipher` decrypts."""
        try:
            data = a2b_base64(_padded(value), strict_mode=True) if isinstance(value, str) else value
        except ValueError:
            raise CannotDecrypt("it is not base64") from None
        version = 1
        if self.rotated:
            version = int.from_bytes(data[1:_VERSION_PREFIX_SIZE], signed=True)
            if data[:1] != b"\0" or version < 1:
                raise CannotDecrypt("it does not begin with a DEK's version")
            data = data[_VERSION_PREFIX_SIZE:]
        if len(data) < ALGORITHMS[self.algorithm].overhead:
            raise CannotDecrypt(f"it is too short for {self.algorithm}")
        return version, data

    def join(self, version: int, ciphertext: bytes) -> bytes:
        """A string field holds this in base64."""
        return b"\0" + version.to_bytes(4) + ciphertext if self.rotated else ciphertext


def encryption_of(rule: Rule, metadata: Metadata | None) -> Encryption:
    """Raises `CannotEncrypt` where Confluent's serializers would fail on every record."""

    def parameter(name: str) -> str | None:
        return parameter_of(rule, metadata, f"encrypt.{name}") or None

    if (kek := parameter("kek.name")) is None:
        raise CannotEncrypt("it has no encrypt.kek.name")
    algorithm = parameter("dek.algorithm") or "AES256_GCM"
    if algorithm not in ALGORITHMS:
        raise CannotEncrypt(f"its encrypt.dek.algorithm is {algorithm!r}, and not one of {', '.join(ALGORITHMS)}")
    days = (parameter("dek.expiry.days") or "0").strip().removeprefix("+")
    if not (days.isdecimal() and len(days) < 11):
        raise CannotEncrypt(f"its encrypt.dek.expiry.days is {days!r}, and not a number of days")
    return Encryption(kek, algorithm, int(days), parameter("kms.type"), parameter("kms.key.id"))


def new_key_material(algorithm: str) -> bytes:
    """A new DEK, as a KMS wraps it."""
    header, size, _ = ALGORITHMS[algorithm]
    return header + os.urandom(size)


class Cipher:
    """One DEK, unwrapped."""

    def __init__(self, algorithm: str, key_material: bytes) -> None:
        # The library takes a tenth of a second to load, and most users of this module only look at ciphertext.
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM, AESSIV

        header, size, _ = ALGORITHMS[algorithm]
        # Some Protobuf libraries write the key's version, though it is always 0.
        key_material = key_material.removeprefix(b"\x08\x00")
        if key_material[:2] != header or len(key_material) != size + 2:
            raise CannotEncrypt(f"the DEK is not a key for {algorithm}")
        self._invalid, self._deterministic = InvalidTag, algorithm == "AES256_SIV"
        self._aead: Any = (AESSIV if self._deterministic else AESGCM)(key_material[2:])

    def encrypt(self, plaintext: bytes) -> bytes:
        if self._deterministic:
            return bytes(self._aead.encrypt(plaintext, [b""]))
        nonce = os.urandom(_NONCE_SIZE)
        return nonce + bytes(self._aead.encrypt(nonce, plaintext, None))

    def decrypt(self, ciphertext: bytes) -> bytes:
        try:
            if self._deterministic:
                return bytes(self._aead.decrypt(ciphertext, [b""]))
            return bytes(self._aead.decrypt(ciphertext[:_NONCE_SIZE], ciphertext[_NONCE_SIZE:], None))
        except (self._invalid, ValueError):
            raise CannotDecrypt("it was not encrypted with this DEK, or has been changed") from None


def _padded(text: str) -> str:
    """Java's decoder does without the padding."""
    return text + "=" * (-len(text) % 4)
