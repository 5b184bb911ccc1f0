"""Findings that come from a setting and not from comparing schemas. The server gives them, and `plan` predicts them."""

from collections.abc import Callable, Iterable
from typing import Final

from schemary.formats.findings import Finding
from schemary.model.contracts import RESERVED_PROPERTY, Metadata, property_of
from schemary.model.errors import InvalidRuleSet

NOT_ADMITTED: Final = "NOT_ADMITTED"
"""The kind of finding that stands for a refusal which registering raises as an error of its own."""

ALWAYS_INCOMPATIBLE: Final = "ALWAYS_INCOMPATIBLE"
"""Pulsar's strictest strategy. It binds every dialect."""

RULE_INVALID: Final = "RULE_INVALID"
RULE_FIELD_REMOVED: Final = "RULE_FIELD_REMOVED"
ENCRYPTION_TAG_REMOVED: Final = "ENCRYPTION_TAG_REMOVED"
MIGRATION_RULE_FAILS: Final = "MIGRATION_RULE_FAILS"
RULE_KINDS = (RULE_INVALID, RULE_FIELD_REMOVED, ENCRYPTION_TAG_REMOVED, MIGRATION_RULE_FAILS)
ENCRYPTION_RULE_REMOVED: Final = "ENCRYPTION_RULE_REMOVED"
"""Only a warning, since that is how one stops encrypting."""


def of_rule(kind: str, path: str, message: str, hint: str) -> Finding:
    no_example = "This comes from a data contract's rule, not from a reader."
    return Finding(kind=kind, path=path, direction="backward", message=message, hint=hint, no_example=no_example)


def rules_too_costly(error: Exception) -> Finding:
    message = f"Trying the rules ran out of time or memory: {str(error).rstrip('.')}."
    return of_rule(RULE_INVALID, "", message, "Look for a migration rule that loops, or builds a huge value.")


def require_valid_rules(findings: Iterable[Finding]) -> None:
    """A rule that is wrong in itself makes the request invalid. The other findings are conflicts with a version."""
    if invalid := [finding for finding in findings if finding.kind in (RULE_INVALID, MIGRATION_RULE_FAILS)]:
        raise InvalidRuleSet(" ".join(f"{finding.message} {finding.hint}" for finding in invalid))


def not_admitted(reason: str) -> Finding:
    hint = "Registering it would be refused for this reason, whatever the compatibility level."
    return _refusal(NOT_ADMITTED, "", None, f"{reason.rstrip('.')}.", hint)


def always_incompatible(latest: int) -> Finding:
    message = "The strategy ALWAYS_INCOMPATIBLE allows no schema after the first."
    return _refusal(ALWAYS_INCOMPATIBLE, "", latest, message, "Set another strategy or level.")


def reserved_fields(
    metadata: Metadata | None, fields: Callable[[], set[str]], *, latest: int | None, latest_metadata: Metadata | None
) -> list[Finding]:
    """What `validateFields` refuses. `fields` gives the schema's top-level names, which takes parsing it."""
    now, before = _reserved_names(metadata), _reserved_names(latest_metadata)
    used = now & fields() if now else set()
    return [
        _refusal(
            "RESERVED_FIELD_REMOVED",
            name,
            latest,
            f"The name '{name}' is no longer reserved, so a later version could give it a new meaning.",
            f"Keep '{name}' in the metadata property {RESERVED_PROPERTY}.",
        )
        for name in sorted(before - now)
    ] + [
        _refusal(
            "FIELD_CONFLICTS_WITH_RESERVED_FIELD",
            name,
            latest,
            f"The field '{name}' has a name that {RESERVED_PROPERTY} reserves.",
            "Give the field another name.",
        )
        for name in sorted(used)
    ]


def _reserved_names(metadata: Metadata | None) -> set[str]:
    return {name.strip() for name in (property_of(metadata, RESERVED_PROPERTY) or "").split(",")} - {""}


def _refusal(kind: str, path: str, version: int | None, message: str, hint: str) -> Finding:
    return Finding(
        kind=kind,
        path=path,
        direction="backward",
        version=version,
        message=message,
        hint=hint,
        no_example="A setting refuses this, not a record.",
    )
