"""A registered schema as text that protoc takes. A registry asks less of imports than protoc does."""

from collections.abc import Container

from msgspec.structs import replace

from schemary.formats.protobuf.syntax import builtin
from schemary.formats.protobuf.syntax.compiler import compile_file
from schemary.formats.protobuf.syntax.printer import Printer
from schemary.formats.protobuf.syntax.tree import File, Import

_SHIPPED_WITH_PROTOC = "google/protobuf/"


def text_and_built_ins(file: File, references: Container[str]) -> tuple[str, dict[str, str]]:
    """Its text, importing all that it uses, and the built-in files among its imports that protoc lacks."""
    built_ins = {}
    needed = list(compile_file(file, "default").dependency)
    kept = [each for each in file.imports if each.path in needed or each.modifier == "option"]
    added = [Import(path) for path in needed if all(path != each.path for each in kept)]
    pending = [each.path for each in kept + added if each.path not in references]
    for path in pending:
        known = builtin.load(path)
        if known and path not in built_ins and not path.startswith(_SHIPPED_WITH_PROTOC):
            built_ins[path] = _printed(known)
            pending += (each.path for each in known.imports)
    is_whole = file.source and not added and len(kept) == len(file.imports)
    return file.source if is_whole else _printed(replace(file, imports=kept + added)), built_ins


def _printed(file: File) -> str:
    return Printer(file).print()
