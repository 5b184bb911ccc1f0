"""What changed between two schemas, field by field, whether or not it breaks anything."""

from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from schemary.formats.schema import Field, Schema
from schemary.formats.source import Source

ASPECTS = ("type", "number", "required", "default", "doc")


class Change(Struct, omit_defaults=True):
    path: str
    change: Literal["added", "removed", "changed"]
    before: Field | None = None
    after: Field | None = None
    aspects: tuple[str, ...] = ()
    """Which of a changed field's `ASPECTS` differ."""


def diff(old: Schema, new: Schema) -> list[Change]:
    return diff_fields(old.fields(), new.fields())


def diff_fields(old: list[Field], new: list[Field]) -> list[Change]:
    """In the new order, with each removed field where it used to be."""
    before = {field.path: field for field in old}
    after = {field.path: field for field in new}
    removed_after: dict[str | None, list[Change]] = {}
    kept = None
    for path, field in before.items():
        if path in after:
            kept = path
        else:
            removed_after.setdefault(kept, []).append(Change(path, "removed", before=field))
    changes = removed_after.get(None, [])
    for path, field in after.items():
        if path not in before:
            changes.append(Change(path, "added", after=field))
        elif aspects := tuple(name for name in ASPECTS if getattr(before[path], name) != getattr(field, name)):
            changes.append(Change(path, "changed", before[path], field, aspects))
        changes += removed_after.get(path, ())
    return changes


def changed_lines(old: Schema, new: Schema) -> list[str]:
    """A unified diff of the printed schemas, for what fields do not show, such as an alias or an option."""
    from difflib import unified_diff

    return list(unified_diff(_lines(old), _lines(new), lineterm="", n=2))[2:]


def of_sources(old: Source, new: Source) -> tuple[list[Change], list[str]]:
    """The changed fields or, if there are none, the changed lines."""
    changes = diff(old.parse(), new.parse())
    return changes, [] if changes else changed_lines(old.parse(), new.parse())


def _lines(schema: Schema) -> list[str]:
    with suppress(ValueError):
        return msgspec.json.format(schema.text, indent=2).split("\n")
    return schema.text.split("\n")
