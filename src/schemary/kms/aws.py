"""`aws-kms`. A key ID is an ARN, and its region says which of AWS's endpoints is called."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from schemary.kms.errors import KmsError

_CONFIG = Config(connect_timeout=3, read_timeout=5, retries={"total_max_attempts": 2})


def encrypt(key_id: str, props: Mapping[str, str], plaintext: bytes) -> bytes:
    return bytes(_call("encrypt", key_id, props, Plaintext=plaintext)["CiphertextBlob"])


def decrypt(key_id: str, props: Mapping[str, str], ciphertext: bytes) -> bytes:
    """With the key's ID, or AWS would use whichever key made the ciphertext."""
    return bytes(_call("decrypt", key_id, props, CiphertextBlob=ciphertext)["Plaintext"])


def _call(operation: str, key_id: str, props: Mapping[str, str], **arguments: bytes) -> Any:
    parts = key_id.split(":")
    if len(parts) < 6 or not parts[3]:
        raise KmsError("A key ID in AWS has the form arn:aws:kms:REGION:ACCOUNT:key/ID.")
    identity = parts[3], props.get("access.key.id"), props.get("secret.access.key"), props.get("profile")
    try:
        kms = _in_role(_client("sts", *identity), props) if props.get("role.arn") else _client("kms", *identity)
        return getattr(kms, operation)(KeyId=key_id, **arguments)
    except (BotoCoreError, ClientError) as error:
        raise KmsError(f"AWS KMS failed: {str(error).rstrip('.')}.") from None


@lru_cache(32)
def _client(service: str, region: str, key: str | None, secret: str | None, profile: str | None) -> Any:
    """Making one takes a tenth of a second."""
    return boto3.Session(key, secret, region_name=region, profile_name=profile).client(service, config=_CONFIG)


def _in_role(sts: Any, props: Mapping[str, str]) -> Any:
    external = {"ExternalId": id} if (id := props.get("role.external.id")) else {}
    name = props.get("role.session.name", "schemary")
    given = sts.assume_role(RoleArn=props["role.arn"], RoleSessionName=name, **external)["Credentials"]
    session = boto3.Session(given["AccessKeyId"], given["SecretAccessKey"], given["SessionToken"], sts.meta.region_name)
    return session.client("kms", config=_CONFIG)
