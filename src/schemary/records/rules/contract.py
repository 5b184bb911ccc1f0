"""What must be fetched, beside a schema, before its rules can be carried out. It can be sent to a worker process."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from schemary.api.confluent import SubjectVersion
from schemary.client.errors import Denied, NotFound, Refused
from schemary.client.registry import RegistryClient, Version
from schemary.contracts.ciphertext import FIELD_RULE, PAYLOAD_RULE
from schemary.contracts.fields import encryption_rules
from schemary.formats.errors import Unsupported
from schemary.formats.source import Source
from schemary.model.contracts import Metadata, Rule, RuleSet, merged_metadata, merged_rules
from schemary.model.names import in_context, split
from schemary.model.topics import TOPIC_NAME_STRATEGY, Part
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.selection import Mode, rules_for
from schemary.records.schemas import Schemas

_MOST_SUBJECTS = 4


class Demand(NamedTuple):
    """Encryption that a subject asks for, apart from the rules of the schema in hand."""

    origin: str
    source: Source
    metadata: Metadata | None
    rule_set: RuleSet | None


class Contract(NamedTuple):
    subjects: Sequence[str] = ()
    """A DEK belongs to a subject, and a record does not name it. These are the likely ones, the likeliest first."""
    demands: Sequence[Demand] = ()
    reader: RecordSchema | None = None
    """The version to read records as, unless they were written with it."""
    migrations: Sequence[tuple[Rule, Mode]] = ()


def contract_for_writing(client: RegistryClient, schema: RecordSchema, topic: str, part: Part) -> Contract:
    """A subject's settings or its latest version may have gained an encryption rule since the schema was registered.

    A field that is encrypted there is no less secret when it is written with an older version.
    """
    subjects = _subjects(client, schema, topic, part, _holders(client, schema))
    demands = []
    named = subjects[0], TOPIC_NAME_STRATEGY.subject(topic, part), schema.subject
    for subject in dict.fromkeys(_in_context_of(schema, name) for name in named if name):
        with suppress(Denied, NotFound):
            config = client.config(subject, inherited=True)
            rules = merged_rules(config.default_rule_set or None, schema.rule_set, config.override_rule_set or None)
            tags = merged_metadata(config.default_metadata or None, schema.metadata, config.override_metadata or None)
            if encrypts(rules) and (rules, tags) != (schema.rule_set, schema.metadata):
                demands.append(Demand(f"the settings of {subject}", schema.source, tags, rules))
        with suppress(Denied, NotFound):
            latest = client.version(subject)
            if encrypts(latest.rule_set) and latest.id != schema.id:
                origin = f"version {latest.version} of {subject}"
                demands.append(Demand(origin, client.source(latest), latest.metadata, latest.rule_set))
    return Contract(subjects, demands)


def contract_for_reading(
    schemas: Schemas, schema: RecordSchema, topic: str, part: Part, version: Version | None = None
) -> Contract:
    """With a `version`, records are to be read as that version of their subject."""
    if version is None and not encrypts(schema.rule_set, on_write=False):
        return Contract()
    client = schemas.client
    holders = _holders(client, schema)
    subjects = _subjects(client, schema, topic, part, holders)
    if version is None:
        return Contract(subjects)
    numbers = {_in_context_of(schema, one.subject): one.version for one in sorted(holders, key=lambda one: one.version)}
    if (subject := next((subject for subject in subjects if subject in numbers), None)) is None:
        raise Unsupported("that is in no subject which you may read, so it has no other version")
    reader = schemas.of_subject(subject, version)
    if reader.id == schema.id:
        return Contract(subjects)
    if reader.format != schema.format:
        raise Unsupported(f"that is {schema.format}, and version {reader.version} of {subject} is {reader.format}")
    return Contract(subjects, (), reader, _migrations(client, subject, numbers[subject], reader.version or 0))


def encrypts(rule_set: RuleSet | None, *, on_write: bool = True) -> bool:
    if on_write:
        return bool(encryption_rules(rule_set, FIELD_RULE) or encryption_rules(rule_set, PAYLOAD_RULE))
    rules = *rules_for(rule_set, "domain_rules", "READ"), *rules_for(rule_set, "encoding_rules", "READ")
    return any(rule.type in (FIELD_RULE, PAYLOAD_RULE) for rule in rules)


def _migrations(client: RegistryClient, subject: str, written: int, wanted: int) -> list[tuple[Rule, Mode]]:
    """A version's rules lead from the version before it, and back."""
    mode: Mode = "UPGRADE" if written < wanted else "DOWNGRADE"
    first, last = sorted((written, wanted))
    between = [number for number in client.versions(subject, deleted=True) if first < number <= last]
    return [
        (rule, mode)
        for number in sorted(between, reverse=mode == "DOWNGRADE")
        for rule in rules_for(client.version(subject, number, deleted=True).rule_set, "migration_rules", mode)
    ]


def _holders(client: RegistryClient, schema: RecordSchema) -> list[SubjectVersion]:
    with suppress(Denied, NotFound):
        if schema.id:
            return client.id_versions(schema.id, subject=in_context(schema.context), deleted=True)
    return []


def _subjects(
    client: RegistryClient, schema: RecordSchema, topic: str, part: Part, holders: Sequence[SubjectVersion]
) -> list[str]:
    """First the one that the serializers' name strategy gives, as far as the names of the schema's subjects tell."""
    own = [TOPIC_NAME_STRATEGY.subject(topic, part)]
    # Other products lack associations.
    with suppress(Refused):
        own[:0] = [split(one.subject)[1] for one in client.associations(topic) if one.association_type == part]
    held = {split(holder.subject)[1] for holder in holders}
    by_record = sorted(name for name in held if not name.endswith(("-key", "-value")))
    ordered = [
        *(name for name in own if name in held),
        *(name for name in by_record if name.startswith(f"{topic}-")),
        *by_record,
        *own,
        *sorted(held),
    ]
    return [_in_context_of(schema, name) for name in dict.fromkeys(ordered)][:_MOST_SUBJECTS]


def _in_context_of(schema: RecordSchema, subject: str) -> str:
    return in_context(schema.context, split(subject)[1])
