"""A FileDescriptorProto as a tree.

The tree keeps what Confluent keeps, so that a client's descriptor gets the same text and GUID from both: the
options listed here and Confluent's own. Other custom ones, which Confluent drops, are left for `custom_options`.
"""

import re
from collections.abc import Iterable
from typing import Any
from weakref import ref

from google.protobuf import descriptor_pb2 as pb
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.message import Message as Record
from google.protobuf.unknown_fields import UnknownFieldSet

from schemary.formats.errors import InvalidSchema
from schemary.formats.protobuf.syntax import languages
from schemary.formats.protobuf.syntax.parser import VERSIONS
from schemary.formats.protobuf.syntax.scanner import unescape
from schemary.formats.protobuf.syntax.tree import (
    MAX_NAME_LENGTH,
    Constant,
    Enum,
    Extend,
    Field,
    File,
    Import,
    Message,
    Method,
    Oneof,
    Option,
    Ranges,
    Service,
    Value,
    Word,
    qualified,
    unicode,
)
from schemary.formats.protobuf.wire import Malformed

# In the order in which they are printed.
_OPTIONS = {
    "FileOptions": "java_package java_outer_classname java_multiple_files java_generate_equals_and_hash "
    "java_string_check_utf8 optimize_for go_package cc_generic_services java_generic_services py_generic_services "
    "deprecated cc_enable_arenas objc_class_prefix csharp_namespace swift_prefix php_class_prefix php_namespace "
    "php_metadata_namespace ruby_package features",
    "MessageOptions": "no_standard_descriptor_accessor deprecated map_entry features",
    "FieldOptions": "ctype packed jstype deprecated debug_redact retention targets edition_defaults features "
    "feature_support",
    "OneofOptions": "features",
    "ExtensionRangeOptions": "declaration features verification",
    "EnumOptions": "allow_alias deprecated features",
    "EnumValueOptions": "deprecated debug_redact features feature_support",
    "ServiceOptions": "deprecated features",
    "MethodOptions": "deprecated idempotency_level features",
}
_META_NUMBER = 1088
META_OPTIONS = {
    "FileOptions": "confluent.file_meta",
    "MessageOptions": "confluent.message_meta",
    "FieldOptions": "confluent.field_meta",
    "EnumOptions": "confluent.enum_meta",
    "EnumValueOptions": "confluent.enum_value_meta",
}
_VISIBILITY = {pb.VISIBILITY_LOCAL: "local", pb.VISIBILITY_EXPORT: "export"}
_Type = pb.FieldDescriptorProto

# A descriptor's strings can hold anything, and they are about to be printed as source text.
_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]*+", re.ASCII)
_DOTTED = re.compile(r"\.?[A-Za-z_][\w-]*+(?:\.[A-Za-z_][\w-]*+)*+", re.ASCII)
_LITERAL = re.compile(r"-?(?:[A-Za-z_]\w*+|\d++\.?\d*+(?:[eE][+-]?\d++)?)", re.ASCII)


def decompile(data: bytes) -> File:
    try:
        return _Decompiler(pb.FileDescriptorProto.FromString(data)).file
    except (DecodeError, UnicodeDecodeError, Malformed):
        raise InvalidSchema("the text is neither a .proto file nor a FileDescriptorProto in base64") from None


def _text(value: str | bytes) -> str:
    """The runtime hands over bytes where a string is not UTF-8."""
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def _checked(value: str, pattern: re.Pattern[str] = _IDENTIFIER) -> str:
    if len(value) > MAX_NAME_LENGTH or not pattern.fullmatch(_text(value)):
        raise InvalidSchema(f"the descriptor holds {value[:100]!r} where a name or a number belongs")
    return value


def _range(first: int, last: int) -> list[int | tuple[int, int] | str]:
    return [first if first == last else (first, last)]


class _Decompiler:
    def __init__(self, proto: pb.FileDescriptorProto) -> None:
        self.file = file = File(syntax=proto.syntax)
        file.options = self._options(proto)
        if proto.syntax == "editions":
            file.edition = pb.Edition.Name(proto.edition).removeprefix("EDITION_")
        if proto.syntax and proto.syntax not in VERSIONS["syntax"] and file.edition not in VERSIONS["edition"]:
            raise InvalidSchema(f"the descriptor's syntax, {file.edition or proto.syntax[:40]!r}, is not supported")
        file.package = proto.package and _checked(proto.package, _DOTTED).removeprefix(".")
        modifiers = dict.fromkeys(proto.weak_dependency, "weak") | dict.fromkeys(proto.public_dependency, "public")
        file.imports = [Import(unicode(_text(path)), modifiers.get(i, "")) for i, path in enumerate(proto.dependency)]
        file.imports += [Import(unicode(_text(path)), "option") for path in proto.option_dependency]
        messages = self._messages(proto.message_type, file.package)
        file.extends = self._extends(proto.extension, messages)
        file.messages = list(messages.values())
        file.enums = [self._enum(enum) for enum in proto.enum_type]
        file.services = [
            Service(
                _checked(service.name), 0, [self._method(method) for method in service.method], self._options(service)
            )
            for service in proto.service
        ]

    def _messages(self, protos: Iterable[pb.DescriptorProto], scope: str) -> dict[str, Message]:
        messages = {}
        for proto in protos:
            name = qualified(scope, _checked(proto.name))
            if f".{name}" in messages:
                raise InvalidSchema(f"{name} is declared twice")
            messages[f".{name}"] = self._message(proto, name)
        return messages

    def _message(self, proto: pb.DescriptorProto, full_name: str) -> Message:
        visibility = _VISIBILITY.get(proto.visibility, "")
        message = Message(proto.name, ref(self.file), 0, visibility, options=self._options(proto))
        nested = self._messages(proto.nested_type, full_name)
        oneofs = [Oneof(_checked(oneof.name), options=self._options(oneof)) for oneof in proto.oneof_decl]
        for member in proto.field:
            field = self._field(member, nested)
            message.fields.append(field)
            if member.HasField("oneof_index") and not member.proto3_optional:
                if not 0 <= member.oneof_index < len(oneofs):
                    raise InvalidSchema(f"{full_name}.{field.name} is in a oneof that the descriptor lacks")
                field.label, field.oneof = "", oneofs[member.oneof_index].name
                oneofs[member.oneof_index].fields.append(field)
        message.oneofs = [oneof for oneof in oneofs if oneof.fields]
        message.extends = self._extends(proto.extension, nested)
        message.messages = list(nested.values())
        message.enums = [self._enum(enum) for enum in proto.enum_type]
        message.reserved = [Ranges(_range(span.start, span.end - 1)) for span in proto.reserved_range]
        message.reserved += [Ranges([_text(name)]) for name in proto.reserved_name]
        message.extensions = [Ranges(_range(s.start, s.end - 1), self._options(s)) for s in proto.extension_range]
        return message

    def _field(self, proto: pb.FieldDescriptorProto, siblings: dict[str, Message]) -> Field:
        """A group takes its body out of `siblings`."""
        label = _Type.Label.Name(proto.label).removeprefix("LABEL_").lower()
        if self.file.syntax in ("proto3", "editions") and label != "repeated" and not proto.proto3_optional:
            label = ""
        type = _checked(proto.type_name, _DOTTED) if proto.type_name else _Type.Type.Name(proto.type)[5:].lower()
        options = self._options(proto)
        if proto.HasField("default_value") and self.file.syntax != "proto3":
            default = _text(proto.default_value)
            if type not in ("string", "bytes"):
                default = Word(_checked(default, _LITERAL))
            options.append(Option("default", unescape(default) if type == "bytes" else default))
        if proto.HasField("json_name"):
            options.append(Option("json_name", _text(proto.json_name)))
        group = siblings.pop(type, None) if proto.type == _Type.TYPE_GROUP and not self.file.edition else None
        return Field(label, type, _checked(proto.name), proto.number, options=options, group=group)

    def _extends(self, protos: Iterable[pb.FieldDescriptorProto], siblings: dict[str, Message]) -> list[Extend]:
        extends: dict[str, Extend] = {}
        for proto in protos:
            extend = extends.setdefault(proto.extendee, Extend(_checked(proto.extendee, _DOTTED)))
            extend.fields.append(self._field(proto, siblings))
        return list(extends.values())

    def _enum(self, proto: pb.EnumDescriptorProto) -> Enum:
        visibility = _VISIBILITY.get(proto.visibility, "")
        enum = Enum(_checked(proto.name), ref(self.file), 0, visibility, options=self._options(proto))
        enum.constants = [
            Constant(_checked(value.name), value.number, 0, self._options(value)) for value in proto.value
        ]
        enum.reserved = [Ranges(_range(span.start, span.end)) for span in proto.reserved_range]
        enum.reserved += [Ranges([_text(name)]) for name in proto.reserved_name]
        return enum

    def _method(self, proto: pb.MethodDescriptorProto) -> Method:
        types = [_checked(proto.input_type, _DOTTED), _checked(proto.output_type, _DOTTED)]
        streams = [proto.client_streaming, proto.server_streaming]
        return Method(_checked(proto.name), 0, types, streams, self._options(proto))

    def _options(self, owner: Any) -> list[Option]:
        if not owner.HasField("options"):
            return []
        options = _known_options(owner)
        self.file.encoded_options.append(
            (options, owner.options.DESCRIPTOR.name, owner.options.SerializePartialToString())
        )
        return options


def _known_options(owner: Any) -> list[Option]:
    kind = owner.options.DESCRIPTOR.name
    order = _OPTIONS[kind].split()
    options = [
        Option(field.name, _value(field, item))
        for field, value in owner.options.ListFields()
        if field.name in order and not field.is_extension
        for item in (value if field.is_repeated else [value])
    ]
    options.sort(key=lambda option: order.index(option.name))
    if kind in META_OPTIONS and (meta := _meta(owner.options)):
        options.append(Option(META_OPTIONS[kind], meta, custom=True))
    return options


def _value(field: FieldDescriptor, value: Any) -> Value:
    if isinstance(value, Record):
        members = [(member, item) for member, item in value.ListFields() if not member.is_extension]
        own = {member.name: _value(member, item) for member, item in members}
        is_features = field.name == "features"
        return own | languages.settings(_members(value.SerializePartialToString())) if is_features else own
    if field.enum_type:
        return Word(field.enum_type.values_by_number[value].name)
    return _text(value) if isinstance(value, str | bytes) else Word(str(value).lower())


def _members(data: bytes) -> dict[int, list[bytes]]:
    """The length-delimited fields of a message, by number."""
    members: dict[int, list[bytes]] = {}
    unknown: Any = UnknownFieldSet(Empty.FromString(data))
    for member in unknown:
        if isinstance(member.data, bytes):
            members.setdefault(member.field_number, []).append(member.data)
    return members


def _strings(data: bytes, *names: str) -> dict[str, str]:
    members = _members(data)
    return {name: members.get(number, [b""])[-1].decode() for number, name in enumerate(names, 1)}


def _meta(options: Record) -> dict[str, Any]:
    """Read from the bytes, which works whether or not this process has loaded Confluent's generated classes."""
    data = b"".join(_members(options.SerializePartialToString()).get(_META_NUMBER, []))
    members = _members(data)
    params = [_strings(entry, "key", "value") for entry in members.get(2, [])]
    rules = [_strings(rule, "name", "doc", "expr", "sql") for rule in members.get(4, [])]
    meta = {
        **_strings(data, "doc"),
        # Confluent prints these two parameters value first.
        "params": [dict(reversed(p.items())) if p["key"] in ("precision", "scale") else p for p in params],
        "tags": [tag.decode() for tag in members.get(3, [])],
        "rules": [{key: text for key, text in rule.items() if text} for rule in rules if any(rule.values())],
    }
    return {key: value for key, value in meta.items() if value}
