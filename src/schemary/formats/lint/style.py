"""The style rules, on what any format declares."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from schemary.formats.findings import Finding, Position
from schemary.formats.lint.rules import found

_CASES = {
    "PascalCase": re.compile(r"[A-Z][A-Za-z0-9]*").fullmatch,
    "camelCase": re.compile(r"[a-z][A-Za-z0-9]*").fullmatch,
    "snake_case": re.compile(r"[a-z][a-z0-9]*+(?:_[a-z0-9]++)*+").fullmatch,
    "UPPER_SNAKE_CASE": re.compile(r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)*+").fullmatch,
}


class Declared(NamedTuple):
    role: Literal["type", "field", "enum value"]
    name: str
    path: str
    position: Position
    documented: bool = True


def misnamed(declared: Sequence[Declared], *, field_case: str | None = None) -> Iterator[Finding]:
    """Without a `field_case`, fields keep to whichever of the two usual ones most of them have."""
    fields = [each.name for each in declared if each.role == "field"]
    usual = max(("snake_case", "camelCase"), key=lambda case: sum(bool(_CASES[case](name)) for name in fields))
    wanted = {
        "type": ("TYPE_NAME_STYLE", "PascalCase"),
        "field": ("FIELD_NAME_STYLE", field_case or usual),
        "enum value": ("ENUM_VALUE_NAME_STYLE", "UPPER_SNAKE_CASE"),
    }
    for each in declared:
        kind, case = wanted[each.role]
        if not _CASES[case](each.name):
            hint = "Rename it before records are written with it. Later, a rename can be a breaking change."
            yield found(kind, each.path, each.position, f"The {each.role} '{each.name}' is not in {case}.", hint)


def undocumented(declared: Sequence[Declared], hint: str) -> Iterator[Finding]:
    for each in declared:
        if not each.documented:
            kind = "TYPE_WITHOUT_DOC" if each.role == "type" else "FIELD_WITHOUT_DOC"
            yield found(kind, each.path, each.position, f"The {each.role} '{each.name}' has no documentation.", hint)


def unowned(position: Position, how: str) -> Finding:
    hint = f"{how}, or set the metadata property 'owner'."
    return found("OWNER_MISSING", "", position, "Nothing says who owns this schema.", hint)


def has_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
