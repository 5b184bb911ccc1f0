"""Wrapping and unwrapping a DEK with a KEK. Both wait for the KMS, so an event loop calls them in a thread."""

import base64
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Protocol, cast

from schemary.api.keys import ALTERNATE_KEY_IDS, KMS_TYPES, Kek
from schemary.kms.errors import KmsError, WrongKey
from schemary.runtime.extras import MissingExtra, needs_extra


class _Driver(Protocol):
    def encrypt(self, key_id: str, props: Mapping[str, str], plaintext: bytes) -> bytes: ...

    def decrypt(self, key_id: str, props: Mapping[str, str], ciphertext: bytes) -> bytes: ...


def wrap(kek: Kek, material: bytes, config: Mapping[str, str] = {}) -> str:
    """A DEK's `encryptedKeyMaterial`. `config` has the caller's own settings for the KMS, which the KEK's override."""
    return base64.b64encode(_with_any_key(kek, config, _driver(kek).encrypt, material)).decode()


def wrap_checked(kek: Kek, material: bytes) -> str:
    """A KMS may allow encrypting and not decrypting, and records under such a DEK could never be read."""
    wrapped = wrap(kek, material)
    if unwrap(kek, wrapped) != material:
        raise WrongKey(f"The KMS of the KEK '{kek.name}' does not give back what it wrapped.")
    return wrapped


def unwrap(kek: Kek, encrypted_material: str, config: Mapping[str, str] = {}) -> bytes:
    try:
        ciphertext = base64.b64decode(encrypted_material, validate=True)
    except ValueError:
        raise WrongKey("The encrypted key material is not base64.") from None
    return _with_any_key(kek, config, _driver(kek).decrypt, ciphertext)


def _driver(kek: Kek) -> _Driver:
    if kek.kms_type not in KMS_TYPES:
        raise KmsError(f"The KEK '{kek.name}' has the KMS type {kek.kms_type!r}. Schemary has {', '.join(KMS_TYPES)}.")
    # A cloud's extra has the name of its module.
    module = kek.kms_type.removesuffix("-kms")
    try:
        with needs_extra(module):
            return cast(_Driver, import_module(f"schemary.kms.{module}"))
    except MissingExtra as error:
        raise KmsError(f"The KEK '{kek.name}' cannot be used. {error}") from None


def _with_any_key(
    kek: Kek, config: Mapping[str, str], call: Callable[[str, Mapping[str, str], bytes], bytes], data: bytes
) -> bytes:
    props = {**config, **(kek.kms_props or {})}
    failures = []
    for key_id in filter(None, [kek.kms_key_id, *map(str.strip, props.get(ALTERNATE_KEY_IDS, "").split(","))]):
        try:
            return call(key_id, props, data)
        except KmsError as error:
            failures.append(error)
    kind = type(failures[0]) if failures else KmsError
    raise kind(f"The KEK '{kek.name}' cannot be used. " + " ".join(dict.fromkeys(map(str, failures))))
