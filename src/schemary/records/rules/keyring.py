"""DEKs from a registry, made and rotated as Confluent's serializers do it."""

from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from math import inf
from time import time
from typing import cast

from schemary.api.keys import Algorithm, Dek, DekRequest, Kek, KekRequest
from schemary.client.base import ApiClient
from schemary.client.errors import Conflict, NotFound
from schemary.client.keys import KeysClient
from schemary.client.registry import Version
from schemary.contracts.ciphertext import Cipher, Encryption, new_key_material
from schemary.errors import SchemaryError
from schemary.records.rules.keys import Key, KeyRequest, NoKey, NoSuchKey, Remembered

_DAY = 24 * 3600
_ROTATION_RETRY_SECONDS = 60


class Keyring:
    """One user's: it keeps what the registry and the KMS gave to that user's credentials.

    With `own_kms`, a DEK that the registry does not give in the clear is unwrapped with this process's credentials, so
    a server must not set it. A rule's parameters are never passed to a KMS.
    """

    def __init__(self, client: ApiClient, *, own_kms: bool, warn: Callable[[str], None] = lambda text: None) -> None:
        self._client, self._own_kms, self._warn = KeysClient(client), own_kms, warn
        self._keys = Remembered(self._fetch)

    def key(self, request: KeyRequest) -> Key:
        key = self._keys(request)
        if key.expires <= time():
            del self._keys.known[request]
            return self._keys(request)
        return key

    def _fetch(self, request: KeyRequest) -> Key:
        try:
            return self._for_writing(request) if request.version is None else self._for_reading(request)
        except NoKey:
            raise
        except SchemaryError as error:
            raise NoKey(str(error)) from None

    def _for_reading(self, request: KeyRequest) -> Key:
        """A soft-deleted key still reads."""
        encryption, subject, version = request
        try:
            kek = self._client.kek(encryption.kek, deleted=True)
        except NotFound:
            raise NoKey(f"the registry has no KEK '{encryption.kek}'") from None
        if dek := self._dek(request, version or 1, deleted=True):
            return self._unwrapped(kek, dek)
        raise NoSuchKey(f"the KEK '{kek.name}' has no DEK for {subject} with version {version}")

    def _for_writing(self, request: KeyRequest) -> Key:
        encryption = request.encryption
        kek = self._kek(encryption)
        version: Version = "latest" if encryption.rotated else 1
        dek = self._dek(request, version)
        # Before a rotation too, since with the wrong secret we would make a DEK that nobody else can unwrap.
        key = self._unwrapped(kek, dek or self._new_dek(kek, request, 1, version), encryption.expiry_days)
        if dek and key.expires <= time():
            try:
                dek = self._new_dek(kek, request, key.version + 1, version)
                key = self._unwrapped(kek, dek, encryption.expiry_days)
            except SchemaryError as error:
                self._warn(
                    f"Version {key.version} of the DEK of {request.subject} has expired, and stays in use: {error}"
                )
        return key._replace(expires=max(key.expires, time() + _ROTATION_RETRY_SECONDS))

    def _kek(self, encryption: Encryption) -> Kek:
        name, _, _, kms_type, key_id = encryption
        try:
            kek = self._client.kek(name)
        except NotFound:
            if not (kms_type and key_id):
                raise NoKey(
                    f"the registry has no KEK '{name}', and the rule lacks the encrypt.kms.type and encrypt.kms.key.id "
                    "to make one"
                ) from None
            self._require_kms(name)
            with suppress(Conflict):
                self._client.create_kek(KekRequest(name, kms_type, key_id, shared=False))
            kek = self._client.kek(name)
        if (kms_type or kek.kms_type, key_id or kek.kms_key_id) != (kek.kms_type, kek.kms_key_id):
            raise NoKey(f"the KEK '{name}' is {kek.kms_key_id} in {kek.kms_type}, and the rule names another key")
        return kek

    def _dek(self, request: KeyRequest, version: Version, *, deleted: bool = False) -> Dek | None:
        algorithm = cast(Algorithm, request.encryption.algorithm)
        with suppress(NotFound):
            return self._client.dek(request.encryption.kek, request.subject, version, algorithm, deleted=deleted)
        return None

    def _new_dek(self, kek: Kek, request: KeyRequest, number: int, version: Version) -> Dek:
        """If another producer was first, its DEK is the one, and `version` finds it."""
        algorithm, wrapped = cast(Algorithm, request.encryption.algorithm), None
        if not kek.shared:
            self._require_kms(kek.name)
            from schemary.kms.wrapping import wrap

            wrapped = wrap(kek, new_key_material(algorithm))
        with suppress(Conflict):
            return self._client.create_dek(kek.name, request.subject, DekRequest(None, number, algorithm, wrapped))
        if (dek := self._dek(request, version)) and dek.version >= number:
            return dek
        raise NoKey(f"version {number} of the DEK of {request.subject} is soft-deleted; undelete it")

    def _unwrapped(self, kek: Kek, dek: Dek, expiry_days: int = 0) -> Key:
        if dek.key_material:
            material = b64decode(dek.key_material)
        elif kek.shared and not self._own_kms:
            raise NoKey(f"you have no grant to read the KEK '{kek.name}'")
        else:
            self._require_kms(kek.name)
            material = self._by_kms(kek, dek)
        Cipher(dek.algorithm, material)
        return Key(dek.version, material, (dek.ts or 0) / 1000 + expiry_days * _DAY if expiry_days else inf)

    def _by_kms(self, kek: Kek, dek: Dek) -> bytes:
        from schemary.kms.errors import KmsError
        from schemary.kms.wrapping import unwrap

        try:
            return unwrap(kek, dek.encrypted_key_material or "")
        except KmsError as error:
            if kek.shared:
                raise NoKey(f"you have no grant to read the KEK '{kek.name}', and its KMS says: {error}") from None
            raise

    def _require_kms(self, kek: str) -> None:
        if not self._own_kms:
            raise NoKey(
                f"the KEK '{kek}' is not shared with the registry, so it takes your own credentials for its KMS"
            )
