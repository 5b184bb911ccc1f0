"""KEKs and DEKs as they are stored. A DEK's material is stored only wrapped."""

from collections.abc import Mapping

from schemary.api.keys import Algorithm, Dek, Kek
from schemary.model.contracts import Metadata
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row


class KekRow(Row, frozen=True):
    table = "kek"

    name: str
    kms_type: str
    kms_key_id: str
    created_at: int
    kms_props: Metadata | None = None
    """As metadata, whose secrets are encrypted on their way to the store."""
    doc: str | None = None
    shared: bool = False
    deleted: bool = False

    @property
    def key(self) -> str:
        return self.name

    @property
    def props(self) -> Mapping[str, str]:
        return (self.kms_props and self.kms_props.properties) or {}

    def body(self, props: Mapping[str, str]) -> Kek:
        return Kek(
            self.name, self.kms_type, self.kms_key_id, self.shared, dict(props), self.doc, self.created_at, self.deleted
        )


class DekRow(Row, frozen=True):
    """It outlives its subject, as in Confluent: a schema can be registered again, and a key cannot be made again."""

    table = "dek"

    kek: str
    subject: str
    algorithm: Algorithm
    version: int
    wrapped: str
    created_at: int
    deleted: bool = False

    @property
    def key(self) -> str:
        return dek_key(self.kek, self.subject, self.algorithm, self.version)

    def body(self, material: str | None = None) -> Dek:
        return Dek(
            self.kek, self.subject, self.version, self.algorithm, self.wrapped, material, self.created_at, self.deleted
        )


def dek_key(kek: str, subject: str, algorithm: str, version: int) -> str:
    return f"{kek}/{algorithm}/{version}/{subject}"


BY_KEK = Index(DekRow, lambda dek: (dek.kek,))
BY_SUBJECT = Index(DekRow, lambda dek: (dek.subject,))
VERSIONS = Index(DekRow, lambda dek: ((dek.kek, dek.subject, dek.algorithm),))
