"""`azure-kms`. A key ID is `https://VAULT.vault.azure.net/keys/NAME`, with or without `/VERSION`.

Azure's ciphertext does not say which version made it. So Confluent's clients can put that in front of it.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache

from azure.core.credentials import TokenCredential
from azure.core.exceptions import AzureError
from azure.identity import ClientSecretCredential, DefaultAzureCredential
from azure.keyvault.keys import KeyClient
from azure.keyvault.keys.crypto import EncryptionAlgorithm

from schemary.kms.errors import KmsError, NoCredentials

_KEY_ID = re.compile(r"(https://[\w.:-]+)/keys/([\w-]+)(?:/(\w+))?/?", re.ASCII)
_IN_AZURE = re.compile(r"https://[\w.-]+\.(vault|managedhsm)\.(azure\.net|azure\.cn|usgovcloudapi\.net)(:443)?")
_VERSIONED = re.compile(rb"azure:v1:([0-9a-fA-F]{32}):(.*)", re.DOTALL)
_SAVE_VERSION = "encrypt.azure.key.version.save"
_ALGORITHM = EncryptionAlgorithm.rsa_oaep_256


def encrypt(key_id: str, props: Mapping[str, str], plaintext: bytes) -> bytes:
    with _key(key_id, props) as (vault, name, version):
        prefix = ""
        if props.get(_SAVE_VERSION, "").lower() == "true":
            version = version or vault.get_key(name).properties.version
            prefix = f"azure:v1:{version}:"
        key = vault.get_cryptography_client(name, key_version=version)
        return prefix.encode() + key.encrypt(_ALGORITHM, plaintext).ciphertext


def decrypt(key_id: str, props: Mapping[str, str], ciphertext: bytes) -> bytes:
    with _key(key_id, props) as (vault, name, version):
        if saved := _VERSIONED.fullmatch(ciphertext):
            version, ciphertext = saved[1].decode(), saved[2]
        return vault.get_cryptography_client(name, key_version=version).decrypt(_ALGORITHM, ciphertext).plaintext


@contextmanager
def _key(key_id: str, props: Mapping[str, str]) -> Iterator[tuple[KeyClient, str, str | None]]:
    if not (parts := _KEY_ID.fullmatch(key_id)):
        raise KmsError("A key ID in Azure has the form https://VAULT.vault.azure.net/keys/NAME/VERSION.")
    try:
        vault = _vault(parts[1], props.get("tenant.id"), props.get("client.id"), props.get("client.secret"))
        yield vault, parts[2], parts[3]
    except (AzureError, ValueError) as error:
        raise KmsError(f"Azure Key Vault failed: {' '.join(str(error).split()).rstrip('.')}.") from None


@lru_cache(32)
def _vault(url: str, tenant: str | None, client: str | None, secret: str | None) -> KeyClient:
    """Its credential keeps a token."""
    credential: TokenCredential
    if tenant and client and secret:
        credential = ClientSecretCredential(tenant, client, secret)
    elif _IN_AZURE.fullmatch(url):
        credential = DefaultAzureCredential()
    else:
        raise NoCredentials(f"{url} is not Azure's, so it needs the properties tenant.id, client.id and client.secret.")
    return KeyClient(url, credential, connection_timeout=3, read_timeout=5, retry_total=1)
