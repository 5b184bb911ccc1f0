"""The table of lint rules."""

from typing import Final, Literal, NamedTuple

from schemary.formats.findings import Finding, Position

LINT: Final = "LINT"
"""Stands for all the default rules where a severity is set. A rule's own severity comes first."""

_ALL = ("AVRO", "JSON", "PROTOBUF")


class Rule(NamedTuple):
    formats: tuple[str, ...]
    meaning: str
    group: Literal["default", "style"] = "default"
    excuses_old: bool = True
    """What the earlier version has too is only a warning, since mending it could itself be a breaking change."""


RULES = {
    "ENUM_WITHOUT_DEFAULT": Rule(("AVRO",), "An enum has no default for symbols that are added later"),
    "NULLABLE_FIELD_WITHOUT_DEFAULT": Rule(("AVRO",), "A field can be null, but has no default"),
    "OPEN_OBJECT": Rule(("JSON",), "An object allows any undeclared property"),
    "NUMBER_NOT_RESERVED": Rule(("PROTOBUF",), "A field or a constant was removed without `reserved`"),
    "ZERO_CONSTANT_HAS_MEANING": Rule(("PROTOBUF",), "An open enum's zero is a real value"),
    "JSON_NAME_CHANGED": Rule(("PROTOBUF",), "A field or a constant has another name in JSON"),
    "TYPE_NAME_STYLE": Rule(("AVRO", "PROTOBUF"), "A type's name is not in PascalCase", "style"),
    "FIELD_NAME_STYLE": Rule(_ALL, "A field's name is not in the case that its format or schema uses", "style"),
    "ENUM_VALUE_NAME_STYLE": Rule(("AVRO", "PROTOBUF"), "A symbol or a constant is not in UPPER_SNAKE_CASE", "style"),
    "TYPE_WITHOUT_DOC": Rule(_ALL, "A type has no documentation", "style", excuses_old=False),
    "FIELD_WITHOUT_DOC": Rule(_ALL, "A field has no documentation", "style", excuses_old=False),
    "OWNER_MISSING": Rule(_ALL, "Neither the schema nor its metadata names an owner", "style", excuses_old=False),
}


def found(kind: str, path: str, position: Position, message: str, hint: str) -> Finding:
    return Finding(kind=kind, path=path, position=position, direction="backward", message=message, hint=hint, lint=True)
