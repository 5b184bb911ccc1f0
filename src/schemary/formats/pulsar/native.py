"""PROTOBUF_NATIVE: a descriptor set with a root message. Descriptors are imported when first needed."""

from base64 import b64encode
from typing import cast

import msgspec
from msgspec import Struct

from schemary.formats.errors import InvalidSchema
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.formats.source import Source

ROOT_FILE = "schema.proto"
"""Other dialects give a schema no file name."""


class Native(Struct, rename="camel"):
    file_descriptor_set: bytes
    root_message_type_name: str
    root_file_descriptor_name: str

    @property
    def kind(self) -> str:
        return f"PROTOBUF_NATIVE<{self.root_message_type_name}>"

    @property
    def text(self) -> str:
        return msgspec.json.encode(self).decode()


def read(text: str) -> Native:
    try:
        return msgspec.json.decode(text, type=Native)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidSchema(f"a PROTOBUF_NATIVE schema cannot be read: {error}") from None


def source_of(native: Native) -> Source:
    from schemary.formats.protobuf.bundles import from_descriptor_set

    source = from_descriptor_set(native.file_descriptor_set, native.root_file_descriptor_name)
    if native.root_message_type_name not in source.validate().messages():
        raise InvalidSchema(
            f"the file {native.root_file_descriptor_name!r} has no message {native.root_message_type_name!r}"
        )
    return source


def written(source: Source, earlier: Native | None) -> Native:
    """The root is the earlier one's if the schema still has that message, and otherwise its first."""
    messages = source.parse().messages()
    if earlier and earlier.root_message_type_name in messages:
        root = earlier.root_message_type_name
    else:
        root = next(iter(messages), "")
    name = _free(source, earlier.root_file_descriptor_name if earlier else ROOT_FILE)
    return Native(_descriptors(source, name), root, name)


def identity(source: Source) -> str:
    """Compiled afresh, since clients differ in the order of files and in the details that they leave out."""
    return b64encode(_descriptors(source, _free(source, ROOT_FILE))).decode()


def _free(source: Source, name: str) -> str:
    """`name`, or one like it that none of the source's imports has."""
    taken = cast(ProtobufSchema, source.parse()).file.dependencies
    while name in taken:
        name = f"_{name}"
    return name


def _descriptors(source: Source, name: str) -> bytes:
    from schemary.formats.protobuf.bundles import to_descriptor_set

    return to_descriptor_set(cast(ProtobufSchema, source.parse()), name)
