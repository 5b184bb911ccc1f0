"""Redacting and restoring the secrets of a data contract: sensitive metadata, and the parameters of its rules.

| Going to         | Function                                   | What is left of a secret                     |
| A page or a form | `masked`, `masked_rules`                   | Its key, and a mask that `unmasked` undoes   |
| A Git repository | `without_secrets`, `rules_without_secrets` | For metadata its key, and for a rule nothing |
| The audit log    | `for_audit`                                | Its key. No value is kept, sensitive or not. |
| The store        | `holds_secrets`, `with_values`             | All of it, encrypted                         |
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from schemary.model.contracts import Metadata, Rule, RuleSet, rules_in
from schemary.model.errors import Invalid

MASK = "••••••••"

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Confluent's KMS drivers take secret, secret.access.key, client.secret, approle.secret.id, token.id, private.key and
# ssl.keystore.password. Its dead-letter action takes a Kafka producer's settings. Custom executors name theirs alike.
_SECRET_WORDS = {"secret", "secrets", "password", "passwd", "pwd", "passphrase", "apikey"}
_SECRET_ENDINGS = (
    ".token",
    ".token.id",
    ".private.key",
    ".api.key",
    ".access.key",
    ".keystore.key",
    ".key.pem",
    ".credential",
    ".credentials",
    ".authorization",
    ".jaas.config",
    ".user.info",
)


def is_secret_parameter(name: str) -> bool:
    """Whether a rule's parameter is a secret. `client.secret`, `CLIENT_SECRET` and `clientSecret` count alike."""
    words = [word.lower() for word in _WORD.findall(name)]
    return not _SECRET_WORDS.isdisjoint(words) or ".".join(["", *words]).endswith(_SECRET_ENDINGS)


def secret_parameters(rule: Rule) -> dict[str, str]:
    return {name: value for name, value in (rule.params or {}).items() if is_secret_parameter(name)}


def holds_secrets(part: Metadata | RuleSet) -> bool:
    if isinstance(part, RuleSet):
        return any(secret_parameters(rule) for rule in rules_in(part))
    return bool(secret_properties(part))


def secret_properties(metadata: Metadata) -> dict[str, str]:
    # An executor looks among the metadata's properties for a parameter that its rule lacks.
    sensitive, properties = set(metadata.sensitive or ()), metadata.properties or {}
    return {key: value for key, value in properties.items() if key in sensitive or is_secret_parameter(key)}


def with_values(part: Metadata | RuleSet, change: Callable[[str, str], str]) -> Metadata | RuleSet:
    """With `change(key, value)` in place of the value of each property or parameter."""

    def changed(values: Mapping[str, str] | None) -> dict[str, str]:
        return {key: change(key, value) for key, value in (values or {}).items()}

    if isinstance(part, RuleSet):
        return _with_parameters(part, lambda rule: changed(rule.params))
    return replace(part, properties=changed(part.properties) or None)


def masked(metadata: Metadata) -> Metadata:
    sensitive = set(metadata.sensitive or ())
    properties = {key: MASK if key in sensitive else value for key, value in (metadata.properties or {}).items()}
    return replace(metadata, properties=properties or None)


def unmasked(metadata: Metadata, stored: Metadata | None) -> Metadata:
    """With the stored value for each mask. A restored value stays sensitive, or a form could be used to show it."""
    known = (stored and stored.properties) or {}
    given = metadata.properties or {}
    restored = {key: _stored(key, known) for key, value in given.items() if value == MASK}
    sensitive = sorted({*(metadata.sensitive or ()), *restored})
    return replace(metadata, properties=given | restored or None, sensitive=sensitive or None)


def without_secrets(metadata: Metadata | None) -> Metadata | None:
    if not metadata or not (secret := secret_properties(metadata)):
        return metadata
    properties = {key: value for key, value in (metadata.properties or {}).items() if key not in secret}
    return replace(metadata, properties=properties or None)


def masked_rules(rule_set: RuleSet) -> RuleSet:
    return _with_parameters(rule_set, lambda rule: (rule.params or {}) | dict.fromkeys(secret_parameters(rule), MASK))


def unmasked_rules(rule_set: RuleSet, stored: RuleSet | None) -> RuleSet:
    """With the stored value for each mask: that of the same parameter, in the rule of the same name."""
    known = {rule.name: secret_parameters(rule) for rule in rules_in(stored)}

    def restored(rule: Rule) -> dict[str, str]:
        values = known.get(rule.name, {})
        return {name: _stored(name, values) if text == MASK else text for name, text in (rule.params or {}).items()}

    return _with_parameters(rule_set, restored)


def rules_without_secrets(rule_set: RuleSet | None) -> RuleSet | None:
    def public(rule: Rule) -> dict[str, str]:
        return {name: value for name, value in (rule.params or {}).items() if not is_secret_parameter(name)}

    return rule_set and _with_parameters(rule_set, public)


def with_secrets(metadata: Metadata | None, stored: Metadata | None, *, prune: bool = False) -> Metadata | None:
    """Undoes `without_secrets`. With `prune`, a sensitive property comes back only if `metadata` still names it."""
    if stored is None:
        return metadata
    given = metadata or Metadata()
    marked, named = set(stored.sensitive or ()), set(given.sensitive or ())
    dropped = marked - named if prune else set()
    kept = {key: value for key, value in secret_properties(stored).items() if key not in dropped}
    if not kept:
        return metadata
    sensitive = sorted(named | marked.intersection(kept))
    return replace(given, properties=kept | (given.properties or {}), sensitive=sensitive or None)


def rules_with_secrets(rule_set: RuleSet | None, stored: RuleSet | None) -> RuleSet | None:
    """Undoes `rules_without_secrets`: each rule gets the secrets of the stored rule of its name."""
    known = {rule.name: secret_parameters(rule) for rule in rules_in(stored)}
    return rule_set and _with_parameters(rule_set, lambda rule: known.get(rule.name, {}) | (rule.params or {}))


def for_audit(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Metadata and rules by name alone: any value in them may be a secret, marked as one in these settings or not."""
    return {name: _names_only(value) for name, value in settings.items()}


def _stored(key: str, known: Mapping[str, str]) -> str:
    """After a rename, saving the mask itself would lose the secret."""
    if key not in known:
        raise Invalid(f"The value of '{key}' is masked, and none is stored under that name. Enter it again.")
    return known[key]


def _with_parameters(rule_set: RuleSet, parameters: Callable[[Rule], dict[str, str]]) -> RuleSet:
    phases = {
        phase: [replace(rule, params=parameters(rule) or None) for rule in rules]
        for phase, rules in asdict(rule_set).items()
        if isinstance(rules, list)
    }
    return replace(rule_set, **phases)


def _names_only(value: Any) -> Any:
    if isinstance(value, Metadata):
        return msgspec.to_builtins(value) | {"properties": sorted(value.properties or ())}
    if isinstance(value, RuleSet):
        return [rule.name for rule in rules_in(value)]
    return value
