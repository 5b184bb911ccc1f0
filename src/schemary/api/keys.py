"""The bodies of Confluent's DEK registry, `/dek-registry/v1`. Key material is in base64."""

from hashlib import sha256
from typing import Literal, get_args

from msgspec import UNSET, Struct, UnsetType

from schemary.api.confluent import Body
from schemary.model.secrets import is_secret_parameter

Algorithm = Literal["AES128_GCM", "AES256_GCM", "AES256_SIV"]
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
DEFAULT_ALGORITHM: Algorithm = "AES256_GCM"

KMS_TYPES = ("hcvault", "aws-kms", "azure-kms", "gcp-kms", "local-kms")
"""Those that Schemary can call. A KEK that is not shared may have any."""
ALTERNATE_KEY_IDS = "encrypt.alternate.kms.key.ids"
"""Among a KEK's properties: the KMS keys to try after its own, with commas between."""
LOCAL_SECRET = "secret"
"""Among the properties of a `local-kms` KEK: the key itself, where other KMSs have credentials."""


class Kek(Body):
    """A key encryption key. It stays in its KMS, and the registry knows only where that is."""

    name: str
    kms_type: str
    kms_key_id: str
    shared: bool
    """Whether the registry calls the KMS for its clients."""
    kms_props: dict[str, str] | None = None
    doc: str | None = None
    ts: int | None = None
    deleted: bool = False

    @property
    def secrets(self) -> list[str]:
        """The names of its secret properties."""
        return [name for name in self.kms_props or () if is_secret_parameter(name)]


class Dek(Body):
    """A data encryption key of one subject."""

    kek_name: str
    subject: str
    version: int
    algorithm: Algorithm
    encrypted_key_material: str | None = None
    key_material: str | None = None
    """Only under a shared KEK, and only for a caller who may read that."""
    ts: int | None = None
    """When it was made, from which serializers tell when to rotate it."""
    deleted: bool = False


class KekRequest(Body):
    name: str | None = None
    kms_type: str | None = None
    kms_key_id: str | None = None
    kms_props: dict[str, str] | None = None
    doc: str | None = None
    shared: bool | None = None
    deleted: bool | None = None
    ts: int | None = None
    """Schemary's own, for a copy."""


class KekChange(Body):
    """An absent field stays as it is."""

    kms_props: dict[str, str] | UnsetType | None = UNSET
    doc: str | UnsetType | None = UNSET
    shared: bool | UnsetType | None = UNSET


class DekRequest(Body):
    subject: str | None = None
    version: int | None = None
    algorithm: Algorithm | None = None
    encrypted_key_material: str | None = None
    """Left out under a shared KEK, where the registry makes the key."""
    deleted: bool | None = None
    ts: int | None = None
    """Schemary's own, for a copy in IMPORT mode."""


class KeyListing(Struct):
    """Schemary's own: many keys at once, soft-deleted ones too, and none of them unwrapped."""

    keks: list[Kek]
    deks: list[Dek]
    hidden_keks: int = 0
    """How many of those asked for the caller may not read in full. A stranger to the KEK is not told."""
    hidden_deks: int = 0


def fingerprint(encrypted_key_material: str) -> str:
    """Tells one wrapped key from another, where the key itself must not be kept."""
    return sha256(encrypted_key_material.encode()).hexdigest()[:16]
