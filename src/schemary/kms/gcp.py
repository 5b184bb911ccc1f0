"""`gcp-kms`. A key ID is `projects/PROJECT/locations/LOCATION/keyRings/RING/cryptoKeys/NAME`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache

from google.api_core.exceptions import GoogleAPIError
from google.auth.exceptions import GoogleAuthError
from google.cloud.kms_v1 import KeyManagementServiceClient

from schemary.kms.errors import KmsError

_SECONDS = 5
_ACCOUNT = ("client.id", "client.email", "private.key.id", "private.key")
_TOKEN_URI = "https://oauth2.googleapis.com/token"


def encrypt(key_id: str, props: Mapping[str, str], plaintext: bytes) -> bytes:
    with _kms(props) as kms:
        return kms.encrypt(name=key_id, plaintext=plaintext, retry=None, timeout=_SECONDS).ciphertext


def decrypt(key_id: str, props: Mapping[str, str], ciphertext: bytes) -> bytes:
    with _kms(props) as kms:
        return kms.decrypt(name=key_id, ciphertext=ciphertext, retry=None, timeout=_SECONDS).plaintext


@contextmanager
def _kms(props: Mapping[str, str]) -> Iterator[KeyManagementServiceClient]:
    try:
        yield _client(tuple(props.get(name, "") for name in _ACCOUNT), props.get("token.uri", _TOKEN_URI))
    except (GoogleAPIError, GoogleAuthError, OSError) as error:
        raise KmsError(f"Google Cloud KMS failed: {str(error).rstrip('.')}.") from None


@lru_cache(32)
def _client(account: tuple[str, ...], token_uri: str) -> KeyManagementServiceClient:
    """Its credentials keep a token. Over REST, which needs no threads or channel of its own."""
    if not all(account):
        return KeyManagementServiceClient(transport="rest")
    info = {name.replace(".", "_"): value for name, value in zip(_ACCOUNT, account, strict=True)}
    try:
        client: KeyManagementServiceClient = KeyManagementServiceClient.from_service_account_info(
            info | {"token_uri": token_uri}, transport="rest"
        )
    except ValueError:
        # The library's message can quote the key.
        raise KmsError("The property private.key is not a private key in PEM.") from None
    return client
