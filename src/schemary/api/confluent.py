"""The bodies of Confluent's REST API. Unknown fields are ignored and empty ones are left out."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from schemary.formats.findings import Finding
from schemary.model.contracts import Metadata, Reference, RuleSet

MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"

REASON_HEADER = "X-Schemary-Reason"
"""Why a change is made, percent-encoded, for the audit log."""

UPLOAD_HEADER = "X-Schemary-Upload"
"""`true` on a registration that a person or a deployment asked for, as opposed to a serializer's own."""

WARNING_HEADER = "X-Schemary-Warning"
"""On the reply to a change that was made: what the caller should know of it, percent-encoded."""

FORMATS_HEADER = "X-Schemary-Formats"
"""Its presence lets Confluent's routes show and take every format, and not only the three that Confluent has."""


class Body(Struct, omit_defaults=True, rename="camel"):
    pass


class ErrorBody(Struct):
    error_code: int
    message: str


class SchemaEntity(Body):
    entity_path: str
    entity_type: str


class SchemaTags(Body):
    schema_entity: SchemaEntity
    tags: list[str] = []


class SchemaRequest(Body):
    schema: str | None = None
    schema_type: str | None = None
    references: tuple[Reference, ...] | None = None
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None
    id: int | None = None
    version: int | None = None
    schema_tags_to_add: list[SchemaTags] | None = None
    schema_tags_to_remove: list[SchemaTags] | None = None
    propagate_schema_tags: bool | None = None


class TagRequest(Body):
    new_version: int | None = None
    tags_to_add: list[SchemaTags] | None = None
    tags_to_remove: list[SchemaTags] | None = None
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None
    rules_to_merge: RuleSet | None = None
    rules_to_remove: list[str] | None = None


class Association(Body):
    subject: str
    guid: str
    resource_name: str
    resource_namespace: str
    resource_id: str
    resource_type: str
    association_type: str
    lifecycle: Literal["STRONG", "WEAK"]
    frozen: bool


class SchemaReply(Body):
    """Each route fills its own part. Other registries leave `schema_type` out for Avro."""

    subject: str | None = None
    version: int | None = None
    id: int | None = None
    guid: str | None = None
    schema_type: str | None = None
    references: tuple[Reference, ...] = ()
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None
    schema: str | None = None
    schema_tags: list[SchemaTags] | None = None
    ts: int | None = None
    deleted: bool | None = None
    max_id: int | None = None
    aliases: list[str] | None = None
    associations: list[Association] | None = None


class SubjectVersion(Body):
    subject: str
    version: int


class ContextId(Body):
    context: str
    id: int


class Verdict(Struct, omit_defaults=True):
    is_compatible: bool
    messages: list[str] | None = None
    findings: list[Finding] | None = None
    warnings: list[Finding] | None = None


class ConfigBody(Body):
    """In a PUT, an absent field stays as it is and null clears it.

    The level is `compatibility` in a PUT and its reply, and `compatibility_level` elsewhere.
    """

    compatibility: str | UnsetType | None = UNSET
    compatibility_level: str | UnsetType | None = UNSET
    compatibility_policy: str | UnsetType | None = UNSET
    compatibility_group: str | UnsetType | None = UNSET
    alias: str | UnsetType | None = UNSET
    alias_for_deks: str | UnsetType | None = UNSET
    normalize: bool | UnsetType | None = UNSET
    validate_fields: bool | UnsetType | None = UNSET
    validate_new_schemas: bool | UnsetType | None = UNSET
    validate_rules: bool | UnsetType | None = UNSET
    default_metadata: Metadata | UnsetType | None = UNSET
    override_metadata: Metadata | UnsetType | None = UNSET
    default_rule_set: RuleSet | UnsetType | None = UNSET
    override_rule_set: RuleSet | UnsetType | None = UNSET


class ModeBody(Body):
    mode: str | None = None


class ModeChange(Body):
    """Null clears the mode. The field is required, so that a misspelling cannot lift READONLY."""

    mode: str | None
