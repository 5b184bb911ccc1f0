"""The rules that bear on a topic's records, and whether gateways enforce each."""

from collections.abc import Iterator, Mapping
from hashlib import blake2b

import msgspec

from schemary.api.topics import SchemaRules
from schemary.contracts.enforcement import contract
from schemary.formats.errors import FormatError
from schemary.formats.table import RECORD_FORMATS
from schemary.model import names
from schemary.model.enforcement import RuleStatus
from schemary.model.secrets import rules_without_secrets, without_secrets
from schemary.model.topics import PARTS, RULES_VALIDATION, TOPIC_NAME_STRATEGY, Part, ValidationMode, part_settings
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.schema_rows import LATEST, Config, Content, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.inheritance import config_for
from schemary.registry.subjects.queries import names_with, pick
from schemary.registry.subjects.references import source_of
from schemary.registry.topics import sightings
from schemary.runtime.workers import TooCostly

MAX_SCHEMAS = 50
"""For each part of a topic."""

_ENCRYPTING = Index(Content, lambda content: (True,) if contract.Subject().encrypts(content.rule_set) else ())


def revision(state: State) -> str:
    """Changes when a subject's settings for rules do, or the latest version of a subject that has known encryption."""
    configs = state.derived(_configs_digest, Config)
    return configs + state.derived(_latest_digest, Content, Version)


def listed(tx: Transaction, topic: str, settings: Mapping[str, str], mode: ValidationMode) -> list[SchemaRules]:
    """For the latest version of each of the topic's subjects, and for the others that gateways have seen on it."""
    found = []
    for part in PARTS:
        versions = [one for one in dict.fromkeys(_versions(tx, topic, part, settings, mode)) if _is_shown(tx, one)]
        contracts = [(_contract(tx.state, one, topic, part), one.subject) for one in versions[:MAX_SCHEMAS]]
        key = "rule statuses", part, *((each.key, subject) for each, subject in contracts)
        has_any = any(each.may_have_rules for each, _ in contracts)
        try:
            statuses = tx.compute(key, _statuses, contracts, costly=True) if has_any else []
        except TooCostly as error:
            statuses = [[RuleStatus("all rules", "any", False, reason=f"they cannot be listed: {error}")]]
        off = None if part_settings(settings, part, mode).validate_rules else f"{RULES_VALIDATION.format(part)} is off"
        off = "enable_schema_id_validation is none" if mode == "none" else off
        for version, rules in zip(versions, statuses, strict=False):
            if off:
                rules = [RuleStatus(one.name, one.type, False, reason=off) if one.enforced else one for one in rules]
            if rules:
                found.append(SchemaRules(part, version.subject, version.number, version.id, rules))
    return found


def _versions(
    tx: Transaction, topic: str, part: Part, settings: Mapping[str, str], mode: ValidationMode
) -> Iterator[Version]:
    strategy, state = part_settings(settings, part, mode).strategy, tx.state
    own = [TOPIC_NAME_STRATEGY.subject(topic, each) for each in PARTS]

    def is_topics(subject: str) -> bool:
        name = names.split(subject)[1]
        if not strategy.uses("record"):
            return name == strategy.subject(topic, part)
        return name not in own and (not strategy.uses("topic") or name.startswith(f"{topic}-"))

    seen = [one for row in sightings.find(tx, topic=topic) for one in state.holders(row.content_key)]
    seen = sorted((one for one in seen if is_topics(one.subject)), key=lambda one: (one.subject, -one.number))
    named = filter(is_topics, names_with(state, f"{topic}-")) if strategy.uses("topic") else ()
    for subject in dict.fromkeys([*named, *(one.subject for one in seen)]):
        if latest := pick(state.subjects[subject], LATEST):
            yield latest
    yield from seen


def _is_shown(tx: Transaction, version: Version) -> bool:
    return tx.may("read", version.subject) and tx.state.content(version).format in RECORD_FORMATS


def _contract(state: State, version: Version, topic: str, part: Part) -> contract.Contract:
    topics_own = names.in_context(names.context_of(version.subject), TOPIC_NAME_STRATEGY.subject(topic, part))
    subjects = []
    for name in dict.fromkeys((version.subject, topics_own)):
        config, latest = config_for(state, name), pick(state.subjects.get(name, ()), LATEST)
        metadata = config.default_metadata, config.override_metadata
        subject = contract.Subject(*metadata, config.default_rule_set, config.override_rule_set)
        if latest and latest.id != version.id and subject.encrypts(state.content(latest).rule_set):
            subject = subject._replace(latest=_version(state, latest))
        subjects.append(subject)
    return contract.Contract(_version(state, version), subjects)


def _version(state: State, version: Version) -> contract.Version:
    content = state.content(version)
    return contract.Version(source_of(state, content), content.metadata, content.rule_set)


def _statuses(contracts: list[tuple[contract.Contract, str]]) -> list[list[RuleStatus]]:
    return [_statuses_of(*each) if each[0].may_have_rules else [] for each in contracts]


def _statuses_of(each: contract.Contract, subject: str) -> list[RuleStatus]:
    # Only a worker process needs the CEL engine and Protobuf's runtime for this.
    from schemary.contracts.enforcement.checker import rule_statuses

    try:
        # Under the strategies that go by the record, the subject ends in the name of a Protobuf message.
        messages = (name for name in each.version.source.parse().messages() if subject.endswith(name))
        return rule_statuses(each, max(messages, key=len, default=None))
    except FormatError as error:
        return [RuleStatus("payload", "payload", False, reason=f"every record is refused: {error}")]


def _configs_digest(state: State) -> str:
    def public(row: Config) -> object:
        metadata = map(without_secrets, (row.default_metadata, row.override_metadata))
        return *metadata, *map(rules_without_secrets, (row.default_rule_set, row.override_rule_set))

    return _digest({key: public(row) for key, row in state.rows(Config).items() if row.adds_contracts})


def _latest_digest(state: State) -> str:
    subjects = {one.subject for content in state.find(_ENCRYPTING, True) for one in state.holders(content.key)}
    return _digest({name: latest.id for name in subjects if (latest := pick(state.subjects[name], LATEST))})


def _digest(data: object) -> str:
    return blake2b(msgspec.json.encode(data, order="sorted"), digest_size=6).hexdigest()
