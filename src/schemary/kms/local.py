"""`local-kms`, which is meant for trials: the KEK is derived from a secret, and its key ID plays no part."""

import os
from collections.abc import Mapping

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from schemary.api.keys import LOCAL_SECRET
from schemary.contracts.ciphertext import ALGORITHMS, CannotDecrypt, Cipher
from schemary.kms.errors import NoCredentials, WrongKey


def encrypt(key_id: str, props: Mapping[str, str], plaintext: bytes) -> bytes:
    return _cipher(props).encrypt(plaintext)


def decrypt(key_id: str, props: Mapping[str, str], ciphertext: bytes) -> bytes:
    try:
        return _cipher(props).decrypt(ciphertext)
    except CannotDecrypt:
        raise WrongKey("The DEK was wrapped with another secret.") from None


def _cipher(props: Mapping[str, str]) -> Cipher:
    if not (secret := props.get(LOCAL_SECRET) or os.environ.get("LOCAL_SECRET")):
        raise NoCredentials(f"local-kms needs the property '{LOCAL_SECRET}', or the variable LOCAL_SECRET.")
    key = HKDF(SHA256(), length=16, salt=None, info=None).derive(secret.encode())
    return Cipher("AES128_GCM", ALGORITHMS["AES128_GCM"].key_header + key)
