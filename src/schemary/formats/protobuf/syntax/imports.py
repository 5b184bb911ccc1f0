"""Links a user's file, which sees its references and also the built-in files, whether or not it imports them."""

from collections.abc import Mapping
from functools import cached_property

from schemary.formats.protobuf.syntax import builtin
from schemary.formats.protobuf.syntax.linker import TypeNames, full_names, link_names
from schemary.formats.protobuf.syntax.tree import Enum, Field, File, Message


def link(file: File, references: Mapping[str, File], *, validate: bool) -> File:
    built_in = (each.path for each in file.imports if each.path not in references)
    direct = {path: known for path in built_in if (known := builtin.load(path))}
    return link_names(Names(file), {**direct, **references}, validate=validate)


class Names(TypeNames):
    """The types and the extensions that a file can see."""

    def extension(self, name: str, scope: str) -> tuple[str, Field, File] | None:
        """An extension with its full name and its file."""
        for candidate in full_names(name, scope):
            for file in (self._extension_files.get(candidate), *builtin.declaring_option(candidate)):
                if file and candidate in file.extension_fields:
                    return candidate, file.extension_fields[candidate], file
        return None

    def _not_imported(self, name: str, scope: str) -> Message | Enum | None:
        for candidate in full_names(name, scope):
            for known in builtin.in_package_of(candidate):
                if candidate in known.types:
                    return known.types[candidate]
        return None

    @cached_property
    def _extension_files(self) -> dict[str, File]:
        return {name: file for file in (*self.file.dependencies.values(), self.file) for name in file.extension_fields}
