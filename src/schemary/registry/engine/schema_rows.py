"""The rows that every dialect shares."""

from sys import intern
from typing import Literal

from msgspec.structs import force_setattr

from schemary.formats.severities import Severity
from schemary.model.contracts import Metadata, Reference, RuleSet
from schemary.model.names import context_of
from schemary.registry.engine.rows import Attachment, Row
from schemary.registry.engine.version_summary import Summary

LATEST = -1

INVALID = "invalid"
"""Among a dialect's formats, if it shows the versions that are `invalid`."""

OPTIONS_KEPT = "kept"

VersionState = Literal["ENABLED", "DEPRECATED", "DISABLED"]
ModeName = Literal["READWRITE", "READONLY", "READONLY_OVERRIDE", "IMPORT", "FORWARD"]


def content_key(context: str, id: int) -> str:
    return f"{id}{context}"


def group_key(context: str, name: str) -> str:
    return f"{context}:{name}"


class Content(Row, frozen=True):
    """What a schema ID means. It never changes, and it is erased with the last version that uses it."""

    table = "content"

    context: str
    id: int
    guid: str
    format: str
    text: str
    references: tuple[Reference, ...] = ()
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None
    original: str | None = None
    """The text as it was sent, if it differs and came through a dialect that returns what it was given."""

    def __post_init__(self) -> None:
        force_setattr(self, "context", intern(self.context))
        force_setattr(self, "format", intern(self.format))

    @property
    def key(self) -> str:
        return content_key(self.context, self.id)


class Version(Row, frozen=True):
    table = "version"

    subject: str
    number: int
    id: int
    global_id: int
    label: str
    pulsar_version: int
    created_at: int
    """Milliseconds since 1970, like every time here."""
    created_by: str
    state: VersionState = "ENABLED"
    invalid: bool = False
    """Imported from Apicurio, which takes schemas that cannot be read. Only its dialect shows such a version."""
    deletion: int = 0
    """Which soft delete of the whole subject took it, counted from 1, so that an undelete brings back only those."""
    summary: Summary | None = None
    options: str | None = None
    """Protobuf's custom options: `OPTIONS_KEPT`, or the digest of the descriptor whose options its text lacks.
    None if that is not known, as after an import."""

    def __post_init__(self) -> None:
        # Decoding gives each row copies of its own, which would be a tenth of the registry's memory.
        force_setattr(self, "subject", intern(self.subject))
        force_setattr(self, "label", intern(self.label))
        force_setattr(self, "created_by", intern(self.created_by))
        if self.options:
            force_setattr(self, "options", intern(self.options))

    @property
    def key(self) -> str:
        return f"{self.number}/{self.subject}"

    @property
    def content_key(self) -> str:
        return content_key(context_of(self.subject), self.id)

    @property
    def deleted(self) -> bool:
        """Soft-deleted."""
        return self.state == "DISABLED"


class RetiredId(Row, frozen=True):
    """An ID whose content is erased. Old records may still carry it, so it can never mean anything else."""

    table = "retired"

    context: str
    id: int
    guid: str

    @property
    def key(self) -> str:
        return content_key(self.context, self.id)


class RetiredGlobalId(Row, frozen=True):
    """The global ID of an erased version. Apicurio's serializers put it in records, so the same holds for it."""

    table = "retired-global"

    context: str
    global_id: int
    guid: str
    erasures: int = 1
    """An import can bring the version back, and gateways have to notice each delete."""

    @property
    def key(self) -> str:
        return content_key(self.context, self.global_id)


class Counters(Row, frozen=True):
    """The highest IDs ever used in a context. They outlive it."""

    table = "counter"

    context: str
    id: int = 0
    global_id: int = 0

    @property
    def key(self) -> str:
        return self.context


class Epoch(Row, frozen=True):
    """Replaced whenever the registry may have lost writes. One that never did has no such row."""

    table = "epoch"

    name: str
    """Random. Whoever caches what the registry said drops it when this changes."""
    floor: int = 0
    """Where the counters of a new context begin, since that context may have been among what was lost."""

    @property
    def key(self) -> str:
        return ""


class Context(Row, frozen=True):
    table = "context"

    name: str

    @property
    def key(self) -> str:
        return self.name


class Group(Row, frozen=True):
    table = "group"

    context: str
    name: str
    created_at: int
    created_by: str

    @property
    def key(self) -> str:
        return group_key(self.context, self.name)


class Placement(Attachment, frozen=True):
    """A subject's group and default level. Without one, it is in the default group and has its format's default."""

    table = "placement"

    group: str
    default_level: str | None = None
    next_pulsar_version: int = 0
    """A floor, for Pulsar's deletes, which take a number."""

    @property
    def key(self) -> str:
        return self.subject


class Scoped(Row, frozen=True):
    scope: str

    @property
    def key(self) -> str:
        return self.scope


class Config(Scoped, frozen=True):
    table = "config"

    compatibility_level: str | None = None
    compatibility_policy: str | None = None
    compatibility_group: str | None = None
    alias: str | None = None
    alias_for_deks: str | None = None
    normalize: bool | None = None
    validate_fields: bool | None = None
    validate_new_schemas: bool | None = None
    validate_rules: bool | None = None
    default_metadata: Metadata | None = None
    override_metadata: Metadata | None = None
    default_rule_set: RuleSet | None = None
    override_rule_set: RuleSet | None = None

    @property
    def adds_contracts(self) -> bool:
        """Whether a new schema is given metadata or data-contract rules."""
        return bool(self.default_metadata or self.override_metadata or self.default_rule_set or self.override_rule_set)


class Mode(Scoped, frozen=True):
    table = "mode"

    mode: ModeName


class Policy(Scoped, frozen=True):
    """The settings that Confluent lacks, which its clients can neither see nor delete. They bind every dialect."""

    table = "policy"

    validity: str | None = None
    integrity: str | None = None
    auto_update: bool | None = None
    validation_enforced: bool | None = None
    severities: dict[str, Severity] | None = None


class Setting(Row, frozen=True):
    """One of the settings in `live_settings`."""

    table = "setting"

    name: str
    value: bool | str

    @property
    def key(self) -> str:
        return self.name


class Restoring(Row, frozen=True):
    """Marks a registry that holds only part of a backup."""

    table = "restoring"

    digest: str
    done: int = 0

    @property
    def key(self) -> str:
        return ""
