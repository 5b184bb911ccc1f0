"""Redacting and restoring the secrets of a data contract: sensitive metadata, and the parameters of its rules.

| Going to             | Function          | What is left of a secret                        |
| A page or a form     | `masked`          | Its key, and a mask that `unmasked` undoes      |
| A Git repository     | `without_secrets` | Its key, in the list of sensitive ones          |
| The audit log        | `for_audit`       | Its key. No value is kept, sensitive or not.    |
"""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from schemary.model.contracts import Metadata, RuleSet, rules_in

MASK = "••••••••"


def masked(metadata: Metadata) -> Metadata:
    sensitive = set(metadata.sensitive or ())
    properties = {key: MASK if key in sensitive else value for key, value in (metadata.properties or {}).items()}
    return replace(metadata, properties=properties or None)


def unmasked(metadata: Metadata, stored: Metadata | None) -> Metadata:
    """With the stored value for each mask. A restored value stays sensitive, or a form could be used to show it."""
    known = (stored and stored.properties) or {}
    given = metadata.properties or {}
    restored = {key: known[key] for key, value in given.items() if value == MASK and key in known}
    sensitive = sorted({*(metadata.sensitive or ()), *restored})
    return replace(metadata, properties=given | restored or None, sensitive=sensitive or None)


def without_secrets(metadata: Metadata | None) -> Metadata | None:
    if not metadata or not metadata.sensitive:
        return metadata
    sensitive = set(metadata.sensitive)
    properties = {key: value for key, value in (metadata.properties or {}).items() if key not in sensitive}
    return replace(metadata, properties=properties or None)


def for_audit(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Metadata and rules by name alone: any value in them may be a secret, marked as one in these settings or not."""
    return {name: _names_only(value) for name, value in settings.items()}


def _names_only(value: Any) -> Any:
    if isinstance(value, Metadata):
        return msgspec.to_builtins(value) | {"properties": sorted(value.properties or ())}
    if isinstance(value, RuleSet):
        return [rule.name for rule in rules_in(value)]
    return value
