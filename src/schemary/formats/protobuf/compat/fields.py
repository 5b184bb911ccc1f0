"""What becomes of one field's values when the reader has another field at its number."""

from collections.abc import Iterator
from typing import NamedTuple

from schemary.formats.protobuf.syntax import behaviour
from schemary.formats.protobuf.syntax.tree import SCALARS, Enum, Field, File, features, is_required, key_and_value

_INT32, _INT64 = (-(2**31), 2**31 - 1), (-(2**63), 2**63 - 1)
_RANGES = {
    "bool": (0, 1),
    **dict.fromkeys(("int32", "sint32", "sfixed32"), _INT32),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), _INT64),
    **dict.fromkeys(("uint32", "fixed32"), (0, 2**32 - 1)),
    **dict.fromkeys(("uint64", "fixed64"), (0, 2**64 - 1)),
}


class Side(NamedTuple):
    field: Field
    file: File
    key: str
    """The type of a map's keys."""
    value: Field
    """The field that has the type of the values."""
    encoding: str
    is_extension: bool

    @classmethod
    def of(cls, field: Field, file: File, *, is_extension: bool) -> "Side":
        key, value = key_and_value(field)
        encoding = behaviour.encoding(value, file)
        return cls(field, file, key, value, "message" if key and encoding == "group" else encoding, is_extension)

    @property
    def holds_messages(self) -> bool:
        return self.encoding in ("message", "group")


def type_change(written: Side, read: Side) -> str | None:
    """The kind of change, if the reader cannot take the values for what they are at all."""
    if bool(written.key) != bool(read.key):
        return "FIELD_KIND_CHANGED"
    if SCALARS.get(written.key) != SCALARS.get(read.key):
        return "FIELD_SCALAR_KIND_CHANGED"
    if written.encoding != read.encoding:
        return "FIELD_KIND_CHANGED" if written.holds_messages or read.holds_messages else "FIELD_SCALAR_KIND_CHANGED"
    source, sink = written.value, read.value
    if not written.holds_messages or source.group or sink.group:
        return None
    if source.target and sink.target:
        return None if source.target.local_name == sink.target.local_name else "FIELD_NAMED_TYPE_CHANGED"
    return None if source.type == sink.type else "FIELD_NAMED_TYPE_CHANGED"


def only_delimited(written: Side, read: Side) -> bool:
    """Whether both hold the same message, and just an edition's feature sets them apart."""
    source, sink = written.field.target, read.field.target
    if written.key or read.key or {written.encoding, read.encoding} != {"message", "group"}:
        return False
    return bool(source and sink and source.local_name == sink.local_name)


def label_change(written: Side, read: Side) -> str | None:
    """Packed and expanded lists need no rule, since every reader takes both."""
    old, new = written.field, read.field
    if written.key:
        return None
    if old.label and new.label and old.label != new.label and not written.holds_messages and written.encoding != "text":
        return "FIELD_NUMERIC_LABEL_CHANGED"
    if old.label == "repeated" != new.label:
        return "FIELD_NO_LONGER_REPEATED"
    return "FIELD_MADE_REQUIRED" if is_required(new) and not is_required(old) else None


def value_changes(written: Side, read: Side) -> Iterator[tuple[str, str]]:
    """For fields of one encoding: each kind of change, with the file's feature that causes it, if one does."""
    if _narrows(written.key, read.key) or _values_narrow(written, read):
        yield "FIELD_TYPE_NARROWED", ""
    elif "string" in (written.key, written.value.type) and _starts_to_verify(written, read):
        # The language guide wants UTF-8 in a proto2 string too, though no reader checks it.
        kind = "STRING_VERIFICATION_CHANGED" if behaviour.is_proto2(written.file) else "UTF8_VALIDATION_CHANGED"
        yield kind, inherited("utf8_validation", written, read)
    if written.key or written.holds_messages or written.field.label == "repeated":
        return
    if is_required(written.field) or is_required(read.field):
        return
    if _default_changes(written, read):
        yield "FIELD_DEFAULT_CHANGED", ""
    elif _presence_changes(written, read):
        yield "FIELD_PRESENCE_CHANGED", inherited("field_presence", written, read)


def inherited(name: str, written: Side, read: Side) -> str:
    """The feature's name if it is the files that differ in it, and not the fields."""
    if any(name in features(side.field.options) or side.field.group for side in (written, read)):
        return ""
    old, new = written.file, read.file
    return name if (old.syntax, old.features.get(name)) != (new.syntax, new.features.get(name)) else ""


def _narrows(written: str, read: str) -> bool:
    if written in _RANGES:
        return not _within(_RANGES[written], _RANGES[read])
    return (written, read) == ("bytes", "string")


def _within(inner: tuple[int, int], outer: tuple[int, int]) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _values_narrow(written: Side, read: Side) -> bool:
    """Two enums have rules of their own. An open one holds any int32."""
    source, sink = written.value, read.value
    if isinstance(source.target, Enum):
        numbers = [each.number for each in source.target.constants] if behaviour.is_closed(source.target) else _INT32
        return sink.type in _RANGES and not all(_within((number, number), _RANGES[sink.type]) for number in numbers)
    if not isinstance(sink.target, Enum):
        return _narrows(source.type, sink.type)
    if behaviour.drops_unknown(sink.target, read.field, read.file):
        return source.type != "bool" or not {0, 1} <= {each.number for each in sink.target.constants}
    return _narrows(source.type, "int32")


def _starts_to_verify(written: Side, read: Side) -> bool:
    both = (written.key, read.key) == ("string", "string") or written.value.type == read.value.type == "string"
    return both and behaviour.verifies_utf8(read.field, read.file) > behaviour.verifies_utf8(
        written.field, written.file
    )


def _default_changes(written: Side, read: Side) -> bool:
    meant = behaviour.default(written.field, written.file)
    if read.field.label == "repeated":
        return meant != 0 and behaviour.declared_default(written.field, written.file) is not None
    return meant != behaviour.default(read.field, read.file)


def _presence_changes(written: Side, read: Side) -> bool:
    if read.field.label == "repeated" or any(side.field.oneof or side.is_extension for side in (written, read)):
        return False
    return behaviour.has_presence(written.field, written.file) != behaviour.has_presence(read.field, read.file)
