"""A linked tree as a FileDescriptorProto: protoc's, or the one that Confluent serves for `format=serialized`."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from google.protobuf import descriptor_pb2 as pb
from google.protobuf import text_encoding
from google.protobuf.message import DecodeError

from schemary.formats.errors import InvalidSchema
from schemary.formats.protobuf.syntax import builtin
from schemary.formats.protobuf.syntax.option_bytes import OptionEncoder
from schemary.formats.protobuf.syntax.scanner import integer, real
from schemary.formats.protobuf.syntax.tree import (
    MAX_ENUM_NUMBER,
    MAX_FIELD_NUMBER,
    SCALARS,
    Enum,
    Field,
    File,
    Message,
    Option,
    Service,
    option,
    qualified,
    spans,
    unicode,
)

_Field = pb.FieldDescriptorProto
_TYPES = {name: _Field.Type.Value(f"TYPE_{name.upper()}") for name in SCALARS}
_LABELS = {"optional": _Field.LABEL_OPTIONAL, "required": _Field.LABEL_REQUIRED, "repeated": _Field.LABEL_REPEATED}
_VISIBILITY = {"local": pb.VISIBILITY_LOCAL, "export": pb.VISIBILITY_EXPORT}
_NOT_OPTIONS = ("default", "json_name")


def compile_file(file: File, name: str, *, as_confluent: bool = False) -> pb.FileDescriptorProto:
    """Confluent's form leaves type names as written and adds no labels or JSON names.

    It also puts the messages that maps and groups imply after the declared ones, which is the order that the
    message indexes in records count by.
    """
    if file.compiled:
        return pb.FileDescriptorProto.FromString(file.compiled)
    try:
        return _Compiler(file, as_confluent=as_confluent).compile(name)
    except ValueError as error:  # An imported schema's numbers were never checked.
        raise InvalidSchema(f"no descriptor can hold this schema: {error}") from None


def compile_all(file: File, name: str) -> list[pb.FileDescriptorProto]:
    """The file after everything that it imports, each import before its importers."""
    done: dict[str, pb.FileDescriptorProto] = {}
    started = {name}

    def visit(current: File, path: str) -> None:
        proto = compile_file(current, path)
        for needed in proto.dependency:
            if needed not in started and (found := file.dependencies.get(needed) or builtin.load(needed)):
                started.add(needed)
                visit(found, needed)
        done[path] = proto

    visit(file, name)
    return list(done.values())


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


class _Compiler:
    def __init__(self, file: File, *, as_confluent: bool) -> None:
        self.file, self.as_confluent = file, as_confluent
        self.encoder = OptionEncoder(file)
        self.used = self.encoder.used

    def compile(self, name: str) -> pb.FileDescriptorProto:
        file = self.file
        proto = pb.FileDescriptorProto(name=name, package=file.package or None)
        if file.syntax and (file.syntax != "proto2" or self.as_confluent):
            proto.syntax = file.syntax
        if file.edition:
            proto.edition = pb.Edition.Value(f"EDITION_{file.edition}")
        self._options(proto, file.options, file.package)
        self._members(file, proto, proto.message_type, file.package)
        for service in file.services:
            self._service(service, proto.service.add(name=service.name))
        self._imports(proto)
        return proto

    def _imports(self, proto: pb.FileDescriptorProto) -> None:
        """Confluent overlooks imports that lead nowhere and types used without one. No runtime does."""
        file, seen = self.file, set()
        visible = {file}
        for found in file.imports:
            if found.path in seen or found.path not in file.dependencies:
                continue
            seen.add(found.path)
            _expose(file.dependencies[found.path], visible)
            if found.modifier == "option":
                proto.option_dependency.append(found.path)
                continue
            if found.modifier:
                getattr(proto, f"{found.modifier}_dependency").append(len(proto.dependency))
            proto.dependency.append(found.path)
        paths = {dependency: path for path, dependency in file.dependencies.items()}
        for used in self.used:
            if used not in visible and (path := paths.get(used) or builtin.path_of(used)) and path not in seen:
                proto.dependency.append(path)

    def _options(self, proto: Any, options: Sequence[Option], scope: str) -> None:
        if options and (data := self.encoder.encode(options, proto.options.DESCRIPTOR.name, scope)):
            with suppress(DecodeError):  # Nested more deeply than the runtime reads.
                proto.options.MergeFromString(data)

    def _members(self, parent: File | Message, proto: Any, nested: Any, scope: str) -> None:
        """What files and messages have in common: messages, enums and extensions."""
        fields = list(parent.fields) if isinstance(parent, Message) else []
        for extend in parent.extends:
            fields += extend.fields
            for field in extend.fields:
                extendee = self._type_name(extend.type, extend.target)
                self._field(field, proto.extension.add(extendee=extendee), scope)
        children: list[Message | Field] = [*parent.messages, *(field for field in fields if field.key or field.group)]
        for child in children if self.as_confluent else sorted(children, key=lambda child: child.at):
            if isinstance(child, Message):
                self._message(child, nested.add())
            elif child.group:
                self._message(child.group, nested.add())
            else:
                entry = nested.add(name=entry_name(child), options=pb.MessageOptions(map_entry=True))
                inherited = [found for found in child.options if found.name.startswith("features")]
                key = Field("", child.key, "key", 1, options=inherited)
                value = Field("", child.type, "value", 2, options=inherited, target=child.target)
                self._field(key, entry.field.add(), scope)
                self._field(value, entry.field.add(), scope)
        for enum in parent.enums:
            self._enum(enum, proto.enum_type.add())

    def _declaration(self, declared: Message | Enum, proto: Any) -> None:
        proto.name = declared.name
        if declared.visibility:
            proto.visibility = _VISIBILITY[declared.visibility]
        self._options(proto, declared.options, declared.full_name)
        for first, last in spans(declared.reserved):
            proto.reserved_range.add(start=first, end=last + isinstance(declared, Message))
        names = [value for statement in declared.reserved for value in statement.values if isinstance(value, str)]
        proto.reserved_name.extend(map(unicode, names))

    def _message(self, message: Message, proto: pb.DescriptorProto) -> None:
        scope = message.full_name
        self._declaration(message, proto)
        indexes = {}
        for oneof in message.oneofs:
            if oneof.fields:
                indexes[oneof.name] = len(proto.oneof_decl)
                self._options(proto.oneof_decl.add(name=oneof.name), oneof.options, scope)
        taken = {*indexes, *(field.name for field in message.fields)}
        for field in sorted(message.fields, key=lambda field: not field.oneof) if self.as_confluent else message.fields:
            member = proto.field.add(oneof_index=indexes.get(field.oneof))
            self._field(field, member, scope)
            if member.proto3_optional:
                name = field.name if field.name.startswith("_") else f"_{field.name}"
                while name in taken:
                    name = f"X{name}"
                taken.add(name)
                member.oneof_index = len(proto.oneof_decl)
                proto.oneof_decl.add(name=name)
        wide = option(message.options, "message_set_wire_format") == "true"
        for statement in message.extensions:
            for first, last in spans([statement]):
                end = MAX_ENUM_NUMBER if wide and last == MAX_FIELD_NUMBER else min(last + 1, MAX_ENUM_NUMBER)
                self._options(proto.extension_range.add(start=first, end=end), statement.options, scope)
        self._members(message, proto, proto.nested_type, scope)

    def _field(self, field: Field, proto: pb.FieldDescriptorProto, scope: str) -> None:
        proto.name, proto.number = field.name, field.number
        if field.key:
            proto.label, proto.type = _Field.LABEL_REPEATED, _Field.TYPE_MESSAGE
            proto.type_name = entry_name(field) if self.as_confluent else f".{qualified(scope, entry_name(field))}"
        else:
            if field.label or field.oneof or not self.as_confluent:
                proto.label = _LABELS[field.label or "optional"]
            if field.type in SCALARS:
                proto.type = _TYPES[field.type]
            else:
                proto.type_name = self._type_name(field.type, field.target)
                kind = _Field.TYPE_ENUM if isinstance(field.target, Enum) else _Field.TYPE_MESSAGE
                proto.type = _Field.TYPE_GROUP if field.group else kind
        if field.label == "optional" and self.file.syntax == "proto3":
            proto.proto3_optional = True
        if not self.as_confluent:
            proto.json_name = camel_case(field.name)
        if field.options:
            if isinstance(json_name := option(field.options, "json_name"), str):
                proto.json_name = unicode(json_name)
            if isinstance(default := option(field.options, "default"), str) and self.file.syntax != "proto3":
                proto.default_value = _default(default, field.type)
            self._options(proto, [o for o in field.options if o.custom or o.name not in _NOT_OPTIONS], scope)

    def _type_name(self, written: str, target: Message | Enum | None) -> str:
        if target is None:
            return written
        self.used[target.file] = None
        return written if self.as_confluent else f".{target.full_name}"

    def _enum(self, enum: Enum, proto: pb.EnumDescriptorProto) -> None:
        self._declaration(enum, proto)
        for constant in enum.constants:
            self._options(proto.value.add(name=constant.name, number=constant.number), constant.options, enum.full_name)

    def _service(self, service: Service, proto: pb.ServiceDescriptorProto) -> None:
        self._options(proto, service.options, self.file.package)
        for method in service.methods:
            member = proto.method.add(
                name=method.name, client_streaming=method.streams[0] or None, server_streaming=method.streams[1] or None
            )
            member.input_type, member.output_type = map(self._type_name, method.types, method.targets)
            if method.has_body and not self.as_confluent:
                member.options.SetInParent()
            self._options(member, method.options, self.file.package)


def _expose(file: File, visible: set[File]) -> None:
    if file not in visible:
        visible.add(file)
        for found in file.imports:
            if found.modifier == "public" and found.path in file.dependencies:
                _expose(file.dependencies[found.path], visible)


def entry_name(field: Field) -> str:
    return camel_case(f"_{field.name}") + "Entry"


def _default(value: str, type: str) -> str:
    """As protoc spells it."""
    if type == "bytes":
        return text_encoding.CEscape(value.encode(errors="surrogateescape"), as_utf8=False)
    if type in ("float", "double"):
        with suppress(ValueError, OverflowError):
            return _shortest(real(value), type)
    whole = integer(value) if type != "string" else None
    return unicode(value) if whole is None else str(whole)


def _shortest(number: float, type: str) -> str:
    code, few, many = ("f", 6, 9) if type == "float" else ("d", 15, 17)
    stored = struct.unpack(code, struct.pack(code, number))[0]
    short = f"{stored:.{few}g}"
    return short if struct.pack(code, float(short)) == struct.pack(code, stored) else f"{stored:.{many}g}"
