"""One side of a comparison: a file with what it imports, where extensions count among a message's fields."""

from functools import cached_property
from typing import TYPE_CHECKING

from schemary.formats.protobuf.syntax import builtin
from schemary.formats.protobuf.syntax.tree import Enum, Field, File, Message, qualified

if TYPE_CHECKING:
    from schemary.formats.protobuf.records.runtime import Runtime


class Catalog:
    def __init__(self, file: File, subject: File) -> None:
        self.file = file
        self.subject = subject
        """The file whose messages records are of."""
        self.extensions: dict[Message, dict[int, Field]] = {}
        self._homes: dict[Field, tuple[File, str]] = {}
        for each in (*file.dependencies.values(), file):
            if each.extension_fields:
                self._add_extensions(each)

    def _add_extensions(self, file: File) -> None:
        scopes = [(file.extends, ""), *((message.extends, message.local_name) for message in file.all_messages())]
        for extends, scope in scopes:
            for extend in extends:
                # Custom options are extensions too, but no record holds them.
                if isinstance(extend.target, Message) and not builtin.path_of(extend.target.file):
                    for field in extend.fields:
                        self.extensions.setdefault(extend.target, {})[field.number] = field
                        self._homes[field] = file, qualified(scope, field.name)

    def fields(self, message: Message) -> dict[int, Field]:
        extensions = self.extensions.get(message)
        return extensions | message.by_number if extensions else message.by_number

    def is_extension(self, field: Field) -> bool:
        return field in self._homes

    def home(self, field: Field, message: Message) -> File:
        """The file that declares one of the message's fields."""
        return self._homes[field][0] if field in self._homes else message.file

    def name(self, field: Field) -> str:
        """Unique among a message's fields."""
        return f"[{self._homes[field][1]}]" if field in self._homes else field.name

    @cached_property
    def runtime(self) -> "Runtime":
        from schemary.formats.protobuf.records.runtime import Runtime

        return Runtime(self.file)

    @cached_property
    def files(self) -> list[File]:
        """Those that can differ between versions."""
        return [*(each for each in self.file.dependencies.values() if not builtin.path_of(each)), self.file]

    @cached_property
    def types(self) -> dict[str, Message | Enum]:
        if len(self.files) == 1:
            return self.file.types
        return {name: declared for file in self.files for name, declared in file.types.items()}

    @cached_property
    def has_reservations(self) -> bool:
        return any(declared.reserved for declared in self.types.values())
