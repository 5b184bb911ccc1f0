"""A schema with all of its imports as one FileDescriptorSet, which is how Pulsar holds a native Protobuf schema."""

from google.protobuf import descriptor_pb2 as pb
from google.protobuf.message import DecodeError

from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.formats.protobuf.syntax import builtin
from schemary.formats.protobuf.syntax.compiler import compile_all
from schemary.formats.protobuf.syntax.decompiler import decompile
from schemary.formats.protobuf.syntax.imports import link
from schemary.formats.protobuf.syntax.printer import Printer
from schemary.formats.protobuf.syntax.tree import File
from schemary.formats.source import Source


def to_descriptor_set(schema: ProtobufSchema, name: str) -> bytes:
    """What `protoc --include_imports` would write for the schema as the file `name`. That file comes last."""
    return pb.FileDescriptorSet(file=compile_all(schema.file, name)).SerializeToString()


def from_descriptor_set(data: bytes, name: str) -> Source:
    """The set's file `name` as printed text, with its imports as references, built-in ones aside."""
    try:
        protos = {proto.name: proto for proto in pb.FileDescriptorSet.FromString(data).file}
    except DecodeError:
        raise InvalidSchema("the bytes are not a FileDescriptorSet") from None
    built: dict[str, tuple[Source, File]] = {}

    def build(path: str, importers: tuple[str, ...]) -> tuple[Source, File]:
        if path in importers or len(importers) > MAX_REFERENCE_DEPTH:
            raise InvalidSchema(f"the imports of {path!r} form a cycle or nest more than {MAX_REFERENCE_DEPTH} deep")
        if path not in protos:
            raise InvalidSchema(f"the descriptor set has no file {path!r}")
        if path not in built:
            imports = {i: build(i, (*importers, path)) for i in protos[path].dependency if i not in builtin.PATHS}
            file = decompile(protos[path].SerializePartialToString())
            link(file, {i: found for i, (_, found) in imports.items()}, validate=False)
            references = {i: source for i, (source, _) in imports.items()}
            built[path] = Source(ProtobufSchema.format, Printer(file).print(), references), file
        return built[path]

    return build(name, ())[0]
