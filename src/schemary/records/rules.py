"""The data contract's rules that bear on writing a record. Every `Encoder` goes through `carry_out`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from schemary.api.confluent import SchemaReply
from schemary.client.errors import Denied, NotFound
from schemary.client.registry import RegistryClient
from schemary.formats.errors import Unsupported
from schemary.formats.source import Source
from schemary.model.contracts import Metadata, Rule, RuleSet, merged_rules
from schemary.model.names import in_context
from schemary.records.record_schema import RecordSchema

_FIELD_RULES = ("ENCRYPT", "CEL_FIELD")


def carry_out(rules: Sequence[Rule]) -> None:
    """No type of rule can be carried out, and a record that skipped one could be leaked or unreadable."""
    if rules:
        raise Unsupported(
            f"Nothing was produced: the rule {rules[0].name} ({rules[0].type}) applies to these records, and Schemary "
            "cannot carry it out. Use a serializer that has the rule's executor."
        )


def own_rules(schema: RecordSchema) -> list[Rule]:
    """Those that were registered with the schema."""
    return _applying(_on_write(schema.rule_set), schema.source, [schema.metadata])


def rules_in_force(client: RegistryClient, schema: RecordSchema, topic_subject: str) -> list[Rule]:
    """Its own, and those of its subjects and the topic's subject.

    A subject's settings may have gained a rule since the schema was registered. So may its latest version, and a field
    that is encrypted there is no less secret when it is written with an older one.
    """
    subjects = {in_context(schema.context, topic_subject)}
    if schema.subject:
        subjects.add(in_context(schema.context, schema.subject))
    found = own_rules(schema)
    for subject in sorted(subjects):
        metadata, inherited = [schema.metadata], None
        with suppress(Denied, NotFound):
            config = client.config(subject, inherited=True)
            metadata += [config.default_metadata or None, config.override_metadata or None]
            inherited = merged_rules(config.default_rule_set or None, schema.rule_set, config.override_rule_set or None)
        found += _applying(_on_write(inherited), schema.source, metadata)
        with suppress(Denied, NotFound):
            found += _encrypting(client, client.version(subject), inherited)
    return found


def _encrypting(client: RegistryClient, latest: SchemaReply, inherited: RuleSet | None) -> list[Rule]:
    rules = [*_on_write(latest.rule_set), *_on_write(inherited)]
    rules = [rule for rule in rules if (rule.type or "").upper().startswith("ENCRYPT")]
    return _applying(rules, client.source(latest), [latest.metadata]) if rules else []


def _on_write(rule_set: RuleSet | None) -> list[Rule]:
    if rule_set is None or rule_set.enable_at == "NONE":
        return []
    rules = [*(rule_set.domain_rules or ()), *(rule_set.encoding_rules or ())]
    return [rule for rule in rules if not rule.disabled and rule.mode != "READ"]


def _applying(rules: list[Rule], source: Source, metadata: Sequence[Metadata | None]) -> list[Rule]:
    """Without the rules for tagged fields whose tags occur nowhere. Any mention counts, to err on the safe side."""
    if not rules:
        return []
    tags = [tag for layer in metadata if layer for names in (layer.tags or {}).values() for tag in names]
    everything = "\n".join([*tags, *_texts(source, set())])

    def may_occur(tag: str) -> bool:
        # Other characters may be written as escapes.
        return tag in everything or not (tag.isascii() and tag.replace("-", "_").isidentifier())

    return [rule for rule in rules if rule.type not in _FIELD_RULES or not rule.tags or any(map(may_occur, rule.tags))]


def _texts(source: Source, seen: set[int]) -> Iterator[str]:
    if id(source) not in seen:
        seen.add(id(source))
        yield source.text
        for reference in source.references.values():
            yield from _texts(reference, seen)
