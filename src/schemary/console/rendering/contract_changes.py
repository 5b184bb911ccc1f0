"""What differs between two versions besides their texts: references, metadata and rules."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from schemary.api.confluent import SchemaReply
from schemary.model.contracts import Metadata, Rule, RuleSet
from schemary.model.secrets import masked


class ContractChange(NamedTuple):
    change: str
    part: str
    name: str
    detail: str


class _Value(NamedTuple):
    compared: object
    shown: str
    """With secrets masked."""


def contract_changes(old: SchemaReply, new: SchemaReply) -> list[ContractChange]:
    before, after = dict(_entries(old)), dict(_entries(new))
    changes = []
    for key in before | after:
        if key not in after:
            changes.append(ContractChange("removed", *key, before[key].shown))
        elif key not in before:
            changes.append(ContractChange("added", *key, after[key].shown))
        elif before[key].compared != after[key].compared:
            changes.append(ContractChange("changed", *key, _difference(before[key], after[key])))
    return changes


def _difference(before: _Value, after: _Value) -> str:
    old, new = before.compared, after.compared
    if isinstance(old, Rule) and isinstance(new, Rule):
        others = [
            name for name in Rule.__struct_fields__ if name != "expr" and getattr(old, name) != getattr(new, name)
        ]
        expression = [f"{old.expr or 'none'} → {new.expr or 'none'}"] if old.expr != new.expr else []
        return ", ".join(expression + [name.replace("_", " ") for name in others])
    return "a sensitive value" if before.shown == after.shown else f"{before.shown} → {after.shown}"


def _entries(schema: SchemaReply) -> Iterator[tuple[tuple[str, str], _Value]]:
    for reference in schema.references:
        yield ("reference", reference.name), _Value(reference, f"{reference.subject} version {reference.version}")
    metadata, rule_set = schema.metadata or Metadata(), schema.rule_set or RuleSet()
    shown: Mapping[str, str] = masked(metadata).properties or {}
    sensitive = set(metadata.sensitive or ())
    for key, value in (metadata.properties or {}).items():
        yield ("property", key), _Value((value, key in sensitive), shown[key])
    for path, tags in (metadata.tags or {}).items():
        yield ("tags of", path), _Value(tags, ", ".join(tags))
    phases = {
        "domain": rule_set.domain_rules,
        "migration": rule_set.migration_rules,
        "encoding": rule_set.encoding_rules,
    }
    for phase, rules in phases.items():
        for rule in rules or ():
            yield (f"{phase} rule", rule.name or ""), _Value(rule, rule.expr or rule.type or "")
    if rule_set.enable_at:
        yield ("rules'", "enableAt"), _Value(rule_set.enable_at, rule_set.enable_at)
