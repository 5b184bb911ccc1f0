"""What a registry holds, in one spelling, whichever product it is and however it was read."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from schemary.api.confluent import Association, ConfigBody, SchemaReply
from schemary.api.transfer import StoredRow, VersionDetails
from schemary.client.errors import BadReply
from schemary.errors import SchemaryError
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.source import Source
from schemary.model import names
from schemary.model.contracts import Metadata, Reference, RuleSet, guid_of, merged_metadata, merged_rules
from schemary.model.inheritance import DEFAULT_LEVEL, DEFAULT_MODE
from schemary.transfer.migration.keys import Keys

Key = tuple[str, int]
"""A subject and a version's number."""
Id = tuple[str, int]
"""A context and a schema ID."""
Config = dict[str, Any]
"""The fields that are set, as a PUT takes them."""

IMPORT = "IMPORT"
ROOT_SCOPES = (names.GLOBAL_SCOPE, "")
"""These answer with defaults when nothing is set, so a default and no setting cannot be told apart."""


class MigrationError(SchemaryError):
    pass


_LINES_SHOWN = 20


def require_none(heading: str, problems: Iterable[str], advice: str = "") -> None:
    if lines := list(problems):
        more = [f"and {len(lines) - _LINES_SHOWN:,} more"] if len(lines) > _LINES_SHOWN else []
        raise MigrationError("\n  ".join((f"{heading}:", *lines[:_LINES_SHOWN], *more)) + (advice and f"\n{advice}"))


class Entry(Struct, frozen=True, gc=False):
    subject: str
    number: int
    id: int
    format: str
    text: str
    references: tuple[Reference, ...]
    metadata: Metadata | None
    rule_set: RuleSet | None
    deleted: bool
    guid: str | None
    """If the registry gave one."""
    created_at: int | None
    details: VersionDetails | None = None
    """Only from one Schemary to another."""

    @property
    def key(self) -> Key:
        return self.subject, self.number

    @property
    def context_id(self) -> Id:
        return names.context_of(self.subject), self.id

    @property
    def targets(self) -> list[Key]:
        return [(names.within(names.context_of(self.subject), r.subject), r.version) for r in self.references]

    @property
    def content(self) -> tuple[object, ...]:
        return self.text, self.format, self.references, self.metadata, self.rule_set

    @property
    def computed_guid(self) -> str:
        return guid_of(self.text, self.references, self.metadata, self.rule_set)

    def __str__(self) -> str:
        return f"version {self.number} of '{self.subject}'"


@dataclass
class Snapshot:
    versions: dict[Key, Entry] = field(default_factory=dict)
    configs: dict[str, Config] = field(default_factory=dict)
    modes: dict[str, str] = field(default_factory=dict)
    contexts: set[str] = field(default_factory=lambda: {names.DEFAULT_CONTEXT})
    highest_ids: dict[str, int] = field(default_factory=dict)
    associations: dict[tuple[str, str], Association] = field(default_factory=dict)
    keys: Keys = field(default_factory=Keys)
    notes: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """What the registry holds, or may hold, and did not show. So what is absent here need not be absent there."""
    left_behind: list[str] = field(default_factory=list)
    """What it showed, and the target cannot be given."""
    position: int | None = None
    """Grows with every write, where a source has such a number."""
    counted: set[str] = field(default_factory=set)
    """The contexts whose highest ID the registry told, so that no delete lowers it."""
    # Only Schemary tells the rest: see `Inventory`.
    revision: int | None = None
    reserved_ids: dict[Id, str] = field(default_factory=dict)
    other_subjects: set[str] = field(default_factory=set)
    copied: set[Key] = field(default_factory=set)
    epoch: str | None = None
    highest_global_ids: dict[str, int] = field(default_factory=dict)
    rows: dict[tuple[str, str], StoredRow] | None = None
    ledger: dict[str, str] | None = None

    @property
    def subjects(self) -> set[str]:
        return {subject for subject, _ in self.versions}

    @property
    def scopes(self) -> set[str]:
        """All whose settings this registry has a say in."""
        return {*ROOT_SCOPES, *map(names.qualify, self.contexts), *self.subjects, *self.configs, *self.modes}

    def add(self, entry: Entry) -> None:
        context = names.context_of(entry.subject)
        self.versions[entry.key] = entry
        self.contexts.add(context)
        self.note_id(context, entry.id)

    def note_id(self, context: str, id: int) -> None:
        self.highest_ids[context] = max(id, self.highest_ids.get(context, 0))

    def associate(self, association: Association) -> None:
        """Without its GUID, which no API lets a client choose."""
        self.associations[association.resource_id, association.association_type] = replace(association, guid="")

    def without_defaults(self) -> "Snapshot":
        """A copy without the root scopes' settings that only repeat what would apply anyway."""
        other = self.without(())
        level: str = DEFAULT_LEVEL
        mode: str = DEFAULT_MODE
        for scope in ROOT_SCOPES:
            config = other.configs.pop(scope, {})
            if own := {name: value for name, value in config.items() if (name, value) != ("compatibility", level)}:
                other.configs[scope] = own
            if other.modes.get(scope) == mode:
                del other.modes[scope]
            level, mode = config.get("compatibility", level), other.modes.get(scope, mode)
        return other

    def without(self, subjects: Collection[str]) -> "Snapshot":
        """A copy. The IDs of the subjects left out stay used."""
        return dataclasses.replace(
            self,
            versions={key: entry for key, entry in self.versions.items() if key[0] not in subjects},
            configs={scope: config for scope, config in self.configs.items() if scope not in subjects and config},
            modes={scope: mode for scope, mode in self.modes.items() if scope not in subjects},
            contexts=set(self.contexts),
            highest_ids=dict(self.highest_ids),
            associations={key: row for key, row in self.associations.items() if row.subject not in subjects},
            keys=self.keys.without(subjects),
            notes=list(self.notes),
            unreadable=list(self.unreadable),
            left_behind=list(self.left_behind),
            rows=None if self.rows is None else {k: row for k, row in self.rows.items() if row.subject not in subjects},
        )


def scope_named(scope: str | None) -> str:
    return names.canonical(scope or "")


def entry_of(reply: SchemaReply) -> Entry:
    if reply.subject is None or reply.version is None or reply.id is None or reply.schema is None:
        raise BadReply("A version lacks its subject, number, ID or schema.")
    return Entry(
        scope_named(reply.subject),
        reply.version,
        reply.id,
        reply.schema_type or "AVRO",
        reply.schema,
        reply.references,
        reply.metadata and merged_metadata(reply.metadata),
        reply.rule_set and merged_rules(reply.rule_set),
        bool(reply.deleted),
        reply.guid,
        reply.ts,
    )


_SPELLINGS: dict[type, Callable[[Any], Any]] = {Metadata: merged_metadata, RuleSet: merged_rules}


def config_of(body: ConfigBody) -> Config:
    level = body.compatibility_level or body.compatibility
    body = replace(body, compatibility=level.upper() if level else UNSET, compatibility_level=UNSET)
    fields = zip(body.__struct_encode_fields__, msgspec.structs.astuple(body), strict=True)
    return {
        name: _SPELLINGS[type(value)](value) if type(value) in _SPELLINGS else value
        for name, value in fields
        if value not in (None, UNSET, "")
    }


def same_schema(one: Entry, other: Entry, versions: Mapping[Key, Entry]) -> bool:
    """Whether they differ at most in how the text is printed. `versions` holds what they refer to."""
    if one.content[1:] != other.content[1:]:
        return False
    if one.text == other.text:
        return True
    try:
        return len({_source(entry, versions, {}, 0).parse().normalized() for entry in (one, other)}) == 1
    except (SchemaryError, KeyError):
        return False


def _source(entry: Entry, versions: Mapping[Key, Entry], known: dict[Key, Source], depth: int) -> Source:
    if depth > MAX_REFERENCE_DEPTH:
        raise MigrationError("The references form a cycle.")
    for key in entry.targets:
        if key not in known:
            known[key] = _source(versions[key], versions, known, depth + 1)
    references = {reference.name: known[key] for reference, key in zip(entry.references, entry.targets, strict=True)}
    return Source(entry.format, entry.text, references)
