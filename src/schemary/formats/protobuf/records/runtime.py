"""A schema's messages as classes of the `protobuf` runtime."""

from collections.abc import Callable
from typing import Any

from google.protobuf import (
    any_pb2,
    duration_pb2,
    empty_pb2,
    field_mask_pb2,
    json_format,
    message_factory,
    struct_pb2,
    timestamp_pb2,
    wrappers_pb2,
)
from google.protobuf import descriptor_pb2 as pb
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message as Record

from schemary.formats import effort
from schemary.formats.errors import InvalidSchema
from schemary.formats.protobuf.syntax.compiler import compile_all
from schemary.formats.protobuf.syntax.tree import File

JSON_FAULTS = (
    json_format.Error,
    ValueError,
    TypeError,
    AttributeError,
    KeyError,
    OverflowError,
    RecursionError,
    SystemError,
)
"""What the JSON mapping raises for values that it has no form for."""

ANY, STRUCT, LIST, VALUE = (f"google.protobuf.{name}" for name in ("Any", "Struct", "ListValue", "Value"))
AS_TEXT = frozenset(f"google.protobuf.{name}" for name in ("Timestamp", "Duration", "FieldMask"))
PACKED_BYTES = "@bytes"
"""The key for the contents of an `Any` that cannot be shown as fields. The JSON mapping has none."""

_OWN_FORMS = AS_TEXT | {ANY, STRUCT, LIST, VALUE}
_SHIPPED = {
    message.full_name: message
    for module in (any_pb2, duration_pb2, empty_pb2, field_mask_pb2, struct_pb2, timestamp_pb2, wrappers_pb2)
    for message in module.DESCRIPTOR.message_types_by_name.values()
}
"""An `Any` may hold one of these, although the schema does not import it."""

_ROOT = "<schema>"
"""A file name that no import is likely to have."""


class Runtime:
    def __init__(self, file: File, amend: Callable[[pb.FileDescriptorProto], None] = lambda proto: None) -> None:
        effort.unbounded()
        self.pool = DescriptorPool()
        protos = compile_all(file, _ROOT)
        try:
            for proto in protos:
                _check_shapes(proto)
                amend(proto)
                self.pool.Add(proto)
        except TypeError as error:
            reason = str(error).removeprefix("Couldn't build proto file into descriptor pool: ")
            raise InvalidSchema(f"Protobuf cannot build this schema's messages: {reason}") from None

    def record_class(self, full_name: str) -> type[Record]:
        try:
            return message_factory.GetMessageClass(self.pool.FindMessageTypeByName(full_name))
        except RecursionError:
            raise InvalidSchema(f"{full_name} starts a longer chain of messages than Protobuf can build") from None

    def packed_record(self, type_url: str) -> Any:
        """An empty record of the type that an `Any` names, or None if it is unknown."""
        name = type_url.rpartition("/")[2]
        if not name.replace(".", "").isidentifier():
            return None
        try:
            return self.record_class(name)()
        except KeyError:
            return message_factory.GetMessageClass(_SHIPPED[name])() if name in _SHIPPED else None

    def to_json(self, record: Record) -> object:
        """Fields go by the names in the schema, which every parser of the JSON mapping takes too."""
        return json_format.MessageToDict(record, preserving_proto_field_name=True, descriptor_pool=self.pool)


def is_map(field: Any) -> bool:
    return bool(field.is_repeated and field.message_type and field.message_type.GetOptions().map_entry)


def is_wrapper(message: Any) -> bool:
    """Whether it is one of the well-known messages that hold one scalar, and stand for it in JSON."""
    return bool(message.file.name == "google/protobuf/wrappers.proto" and len(message.fields) == 1)


def has_own_form(message: Any) -> bool:
    """Whether its JSON is something other than an object of its fields."""
    name = message.full_name
    return name.startswith("google.protobuf.") and (name in _OWN_FORMS or is_wrapper(message))


def value_field(field: Any) -> Any:
    """The field that says what type the values are of."""
    return field.message_type.fields_by_number[2] if is_map(field) else field


def _check_shapes(scope: Any) -> None:
    """The runtime accepts required lists and misshapen map entries, as protoc does not, and then crashes on them."""
    others: list[Any]
    if isinstance(scope, pb.FileDescriptorProto):
        children, others = scope.message_type, [scope, *scope.extension]
    else:
        children, others = scope.nested_type, [scope, *scope.extension, *scope.oneof_decl]
        plain = [f for f in scope.field if f.label != f.LABEL_REPEATED and not f.HasField("oneof_index")]
        others += [f for f in scope.field if f.label == f.LABEL_REPEATED or f.HasField("oneof_index")]
        if scope.options.map_entry:
            others += plain
            members = [(f.name, f.number, f.label == f.LABEL_OPTIONAL) for f in plain]
            if members != [("key", 1, True), ("value", 2, True)] or len(scope.field) > 2 or scope.extension_range:
                raise InvalidSchema(f"map entry {scope.name} must have just the fields key = 1 and value = 2")
    if any(other.options.features.field_presence == pb.FeatureSet.LEGACY_REQUIRED for other in others):
        raise InvalidSchema("LEGACY_REQUIRED may be set only on a singular field outside any oneof")
    for child in children:
        _check_shapes(child)
