"""Has been merged into `contracts`."""

from schemary.model.contracts import (
    checked_metadata,
    checked_rules,
    guid_of,
    merged_metadata,
    merged_rules,
    property_of,
    require_few,
    rules_in,
    with_version,
    without_version,
)

__all__ = [
    "checked_metadata",
    "checked_rules",
    "guid_of",
    "merged_metadata",
    "merged_rules",
    "property_of",
    "require_few",
    "rules_in",
    "with_version",
    "without_version",
]
