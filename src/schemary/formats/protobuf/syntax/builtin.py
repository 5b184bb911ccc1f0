"""The files that any schema can import without a reference."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from schemary.formats.protobuf.syntax import languages
from schemary.formats.protobuf.syntax.linker import TypeNames, link_names
from schemary.formats.protobuf.syntax.parser import parse
from schemary.formats.protobuf.syntax.tree import File

_GOOGLE = {
    "google.protobuf": "timestamp duration wrappers any struct empty field_mask source_context type api descriptor",
    "google.protobuf.compiler": "plugin",
    "google.type": "calendar_period color date datetime dayofweek decimal expr fraction interval latlng money month "
    "phone_number postal_address quaternion timeofday",
}

META = "confluent/meta.proto"
_CONFLUENT = {
    META: """
        package confluent;
        import "google/protobuf/descriptor.proto";
        message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3;
                       repeated Rule rules = 4; }
        message Rule { string name = 1; string doc = 2; string expr = 3; string sql = 4; }
        extend google.protobuf.FileOptions { Meta file_meta = 1088; }
        extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
        extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
        extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }
    """,
    "confluent/type/decimal.proto": """
        package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }
    """,
    "confluent/type/variant.proto": "package confluent.type; message Variant { bytes metadata = 1; bytes value = 2; }",
    # Where the Python client long kept Decimal. It sends no reference for this path.
    "confluent/types/decimal.proto": 'import public "confluent/type/decimal.proto";',
}

_PACKAGES = {
    package: [f"{package.replace('.', '/')}/{name}.proto" for name in names.split()]
    for package, names in _GOOGLE.items()
} | {"confluent": list(_CONFLUENT), "pb": list(languages.PATHS)}

PATHS = frozenset(path for paths in _PACKAGES.values() for path in paths)

_paths: dict[File, str] = {}


def load(path: str) -> File | None:
    return _load(path) if path in PATHS else None


def path_of(file: File) -> str | None:
    return _paths.get(file)


def in_package_of(full_name: str) -> Iterator[File]:
    """The files that might declare a type, loaded one at a time."""
    for package, paths in _PACKAGES.items():
        if full_name.startswith(f"{package}."):
            yield from map(_load, paths)


def declaring_option(full_name: str) -> list[File]:
    return [_load(META)] if full_name.startswith("confluent.") else []


@cache
def _load(path: str) -> File:
    if path in _CONFLUENT:
        file = parse(f'syntax = "proto3"; {_CONFLUENT[path]}')
    elif path in languages.PATHS:
        file = parse(languages.source(path))
    else:
        from schemary.formats.protobuf.syntax.decompiler import decompile

        compiled = import_module(path.removesuffix(".proto").replace("/", ".") + "_pb2").DESCRIPTOR.serialized_pb
        file = decompile(compiled)
        file.compiled = compiled
    _paths[file] = path
    imported = {each.path: _load(each.path) for each in file.imports}
    return link_names(TypeNames(file), imported, validate=False)
