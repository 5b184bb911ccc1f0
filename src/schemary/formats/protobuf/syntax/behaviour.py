"""How a field or an enum behaves, which its file's syntax or the features of its edition decide."""

import struct
from collections.abc import Sequence

from schemary.formats.protobuf.syntax.scanner import integer, real
from schemary.formats.protobuf.syntax.tree import SCALARS, Enum, Field, File, Option, Value, features, option


def feature(name: str, options: Sequence[Option], file: File) -> Value | None:
    """None stands for the edition's default. Those that bear on records are set on a file or on the thing itself."""
    return (features(options).get(name) if options else None) or file.features.get(name)


def is_proto2(file: File) -> bool:
    return file.syntax in ("", "proto2")


def encoding(field: Field, file: File) -> str:
    """How one value of the field's type is written. For a map, pass the field that holds its values' type."""
    if field.type in SCALARS:
        return SCALARS[field.type]
    if isinstance(field.target, Enum):
        return "varint"
    if file.edition and not field.key:
        return "group" if feature("message_encoding", field.options, file) == "DELIMITED" else "message"
    return "group" if field.group else "message"


def is_packed(field: Field, file: File) -> bool:
    if file.edition:
        return feature("repeated_field_encoding", field.options, file) != "EXPANDED"
    return (option(field.options, "packed") or ("true" if file.syntax == "proto3" else "false")) == "true"


def has_presence(field: Field, file: File) -> bool:
    """Whether a singular scalar outside any oneof tells its default from no value."""
    if file.edition:
        return feature("field_presence", field.options, file) != "IMPLICIT"
    return is_proto2(file) or field.label == "optional"


def verifies_utf8(field: Field, file: File) -> bool:
    return not is_proto2(file) and feature("utf8_validation", field.options, file) != "NONE"


def is_closed(enum: Enum) -> bool:
    return is_proto2(enum.file) or feature("enum_type", enum.options, enum.file) == "CLOSED"


def drops_unknown(enum: Enum, field: Field, file: File) -> bool:
    """Java and C++ also take an open enum for closed in a proto2 file, and where a feature keeps that behaviour."""
    if is_closed(enum) or is_proto2(file):
        return True
    if not file.edition:
        return False
    return any(_legacy_closed(language, field, file) == "true" for language in ("pb.java", "pb.cpp"))


def _legacy_closed(language: str, field: Field, file: File) -> Value | None:
    for found in (*field.options, *file.options):
        settings = found.nested() if found.name == "features" else None
        own = settings.get(f"[{language}]") if isinstance(settings, dict) else None
        if isinstance(own, dict) and "legacy_closed_enum" in own:
            value: Value = own["legacy_closed_enum"]
            return value
    return None


def declared_default(field: Field, file: File) -> str | None:
    value = option(field.options, "default") if field.options and file.syntax != "proto3" else None
    return value if isinstance(value, str) else None


def default(field: Field, file: File) -> int | str:
    """What a singular scalar holds when it is absent, equal for all spellings of one value. Any type's zero is 0."""
    value = declared_default(field, file)
    if isinstance(field.target, Enum):
        constants = field.target.constants
        return next((each.number for each in constants if value in (None, each.name)), value or 0)
    if not value or SCALARS.get(field.type) == "text":
        return value or 0
    if field.type in ("float", "double"):
        try:
            bits = struct.pack(field.type[0], real(value))
        except (ValueError, OverflowError):
            return value
        return bits.hex() if any(bits) else 0
    whole = {"true": 1, "false": 0}.get(value, integer(value))
    return value if whole is None else whole
