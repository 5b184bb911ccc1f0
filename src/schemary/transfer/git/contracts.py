"""A manifest's metadata and rules, set beside a registry's, which also hold secrets and what settings added."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from schemary.api.confluent import ConfigBody, SchemaReply
from schemary.model import secrets
from schemary.model.contracts import Metadata, RuleSet, merged_metadata, merged_rules, rules_in, without_version
from schemary.transfer.git.manifest import Config, Entry

_METADATA = ("defaultMetadata", "overrideMetadata")
_RULES = ("defaultRuleSet", "overrideRuleSet")


class Contract(NamedTuple):
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None

    @classmethod
    def of(cls, version: Entry | SchemaReply) -> "Contract":
        return cls(version.metadata, version.rule_set)

    def without_secrets(self) -> "Contract":
        return Contract(secrets.without_secrets(self.metadata), secrets.rules_without_secrets(self.rule_set))

    def with_secrets(self, stored: "Contract", *, prune: bool = False) -> "Contract":
        metadata = secrets.with_secrets(self.metadata, stored.metadata, prune=prune)
        return Contract(metadata, secrets.rules_with_secrets(self.rule_set, stored.rule_set))

    def filled_from(self, other: "Contract") -> "Contract":
        return Contract(self.metadata or other.metadata, self.rule_set or other.rule_set)

    def once_registered(self, config: Config) -> "Contract":
        """Between the config's defaults and its overrides."""
        body = msgspec.convert(config, ConfigBody)
        return Contract(
            merged_metadata(body.default_metadata or None, self.metadata, body.override_metadata or None),
            merged_rules(body.default_rule_set or None, self.rule_set, body.override_rule_set or None),
        )

    def describes(self, stored: "Contract", *, prune: bool = False) -> bool:
        """Whether the two differ only in spelling, in `confluent:version`, and in secrets that this one leaves out."""
        return self == stored or self.with_secrets(stored, prune=prune)._spelled() == stored._spelled()

    def lacks(self, other: "Contract") -> Iterator[str]:
        """What the other has and this one does not, by name."""
        own, theirs = without_version(self.metadata), without_version(other.metadata)
        yield from (f"property {key}" for key in theirs.properties or () if key not in (own.properties or ()))
        for path, tags in (theirs.tags or {}).items():
            yield from (f"tag {tag} on {path}" for tag in tags if tag not in (own.tags or {}).get(path, ()))
        names = {rule.name for rule in rules_in(self.rule_set)}
        yield from (f"rule {rule.name}" for rule in rules_in(other.rule_set) if rule.name not in names)

    def _spelled(self) -> "Contract":
        return Contract(without_version(merged_metadata(self.metadata)), merged_rules(RuleSet(), self.rule_set))


def configured_rules(config: Config) -> list[str | None]:
    """The names of the rules that a config adds to each version."""
    return [rule.name for rule in rules_in(Contract().once_registered(config).rule_set)]


def config_without_secrets(config: Config) -> Config:
    return {key: _setting(key, _contract(key, value).without_secrets(), value) for key, value in config.items()}


def config_with_secrets(config: Config, stored: Config, *, prune: bool = False) -> Config:
    """A setting that describes the stored one becomes exactly that, so that it counts as no change."""
    restored = dict(config)
    for key in config.keys() & stored.keys() & {*_METADATA, *_RULES}:
        own, theirs = _contract(key, config[key]), _contract(key, stored[key])
        whole = theirs if own.describes(theirs, prune=prune) else own.with_secrets(theirs, prune=prune)
        restored[key] = _setting(key, whole, config[key])
    return restored


def _contract(key: str, value: object) -> Contract:
    metadata = msgspec.convert(value, Metadata) if value and key in _METADATA else None
    return Contract(metadata, msgspec.convert(value, RuleSet) if value and key in _RULES else None)


def _setting(key: str, contract: Contract, otherwise: object) -> object:
    part = contract.metadata if key in _METADATA else contract.rule_set
    return otherwise if part is None else msgspec.to_builtins(part)
