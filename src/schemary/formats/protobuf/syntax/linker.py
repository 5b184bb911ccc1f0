"""Full names for what a file declares, and targets for the names that it uses."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property

from schemary.formats import effort
from schemary.formats.limits import MAX_NESTING
from schemary.formats.protobuf.syntax.tree import (
    MAP_KEYS,
    MAX_NAME_LENGTH,
    SCALARS,
    Enum,
    Field,
    File,
    Message,
    features,
    option,
    qualified,
)


class TypeNames:
    """The types that one file declares or imports. As in Confluent, that is every file behind its references."""

    def __init__(self, file: File) -> None:
        self.file = file
        self._declared: dict[tuple[str, str], Message | Enum | None] = {}

    def type(self, name: str, scope: str) -> Message | Enum | None:
        inner = f"{scope}.{name}"
        if found := self.file.types.get(inner) or self._imported_types.get(inner):
            return found
        # Sibling messages use the same names, so the search beyond one is made once for all.
        key = name, scope.rpartition(".")[0]
        if key not in self._declared:
            self._declared[key] = self._search(*key)
        return self._declared[key] or self._not_imported(name, scope)

    def _not_imported(self, name: str, scope: str) -> Message | Enum | None:
        return None

    def _search(self, name: str, scope: str) -> Message | Enum | None:
        for candidate in full_names(name, scope):
            if found := self.file.types.get(candidate) or self._imported_types.get(candidate):
                return found
        return None

    @cached_property
    def _imported_types(self) -> dict[str, Message | Enum]:
        types: dict[str, Message | Enum] = {}
        for file in self.file.dependencies.values():
            types |= file.types
        return types


def full_names(name: str, scope: str) -> Iterator[str]:
    """The full names that a name can mean, from the innermost scope outwards."""
    effort.check()
    if name.startswith("."):
        yield name[1:]
        return
    while scope:
        yield f"{scope}.{name}"
        scope = scope.rpartition(".")[0]
    yield name


def link_names(names: TypeNames, direct: Mapping[str, File], *, validate: bool) -> File:
    """Link the file of `names`. `direct` has the files that it imports, by path."""
    file = names.file
    if len(file.package) > MAX_NAME_LENGTH or file.package.count(".") > MAX_NESTING:
        raise file.error(f"the package's name is over {MAX_NAME_LENGTH} characters or {MAX_NESTING} parts long", 0)
    for dependency in direct.values():
        file.dependencies |= dependency.dependencies
    file.dependencies |= direct
    if file.edition:
        file.features = features(file.options)
    linker = _Linker(names, validate=validate)
    linker.declare(file, file.package)
    linker.resolve()
    return file


def _by_number(message: Message) -> dict[int, Field]:
    if not (delta := message.delta):
        return {field.number: field for field in message.fields}
    found = delta.stored.by_number.copy()
    for field in delta.dropped:
        del found[field.number]
    for field in delta.parsed:
        found[field.number] = field
    return found


def _is_map_entry(message: Message) -> bool:
    if option(message.options, "map_entry") != "true" or message.by_number.keys() != {1, 2}:
        return False
    return message.by_number[1].type in MAP_KEYS and not any(field.key or field.group for field in message.fields)


class _Linker:
    def __init__(self, names: TypeNames, *, validate: bool) -> None:
        self.file, self.names, self.validate = names.file, names, validate
        self.scopes: list[tuple[File | Message, str]] = []

    def declare(self, parent: File | Message, scope: str) -> None:
        self.scopes.append((parent, scope))
        fields: list[Field] = []
        if isinstance(parent, Message):
            parent.by_number = _by_number(parent)
            parent.map_entry = bool(parent.options) and _is_map_entry(parent)
            fields += parent.delta.parsed if parent.delta else parent.fields
        for extend in parent.extends:
            fields += extend.fields
            self.file.extension_fields |= {qualified(scope, field.name): field for field in extend.fields}
        children: list[Message | Enum] = [*parent.messages, *parent.enums, *[f.group for f in fields if f.group]]
        self._declare_all(children, scope)

    def _declare_all(self, children: Sequence[Message | Enum], scope: str) -> None:
        """What a draft shares with a stored file is already linked, and is only listed."""
        file, types = self.file, self.file.types
        for child in children:
            if is_new := not child.full_name:
                child.full_name = qualified(scope, child.name)
                if len(child.full_name) > MAX_NAME_LENGTH:
                    raise file.error(f"the full name is over {MAX_NAME_LENGTH} characters long", child.at)
            name = child.full_name
            if name not in types:
                types[name] = child
            elif self.validate:
                raise file.error(f"{name} is declared twice", child.at)
            if isinstance(child, Message):
                if is_new:
                    self.declare(child, name)
                elif child.messages or child.enums:
                    self._declare_all([*child.messages, *child.enums], name)

    def resolve(self) -> None:
        for parent, scope in self.scopes:
            if isinstance(parent, Message):
                self._fields(parent.delta.parsed if parent.delta else parent.fields, scope)
            for extend in parent.extends:
                extend.target = self._find(extend.type, scope, extend.at)
                self._fields(extend.fields, scope)
        for service in self.file.services:
            for method in service.methods:
                if not method.targets:
                    method.targets = [self._find(name, self.file.package, method.at) for name in method.types]

    def _fields(self, fields: list[Field], scope: str) -> None:
        for field in fields:
            if field.type not in SCALARS:
                field.target = field.group or self._find(field.type, scope, field.at)

    def _find(self, name: str, scope: str, at: int) -> Message | Enum | None:
        found = self.names.type(name, scope)
        if found is None and self.validate:
            raise self.file.error(f"unknown type {name[:200]}{self._advice(name[:200])}", at)
        return found

    def _advice(self, name: str) -> str:
        if missing := [i.path for i in self.file.imports if i.path not in self.file.dependencies]:
            return f"; no reference was given for the import of {', '.join(missing[:5])}"
        known = [*SCALARS, *[found.name for found in self.file.types.values()][:500]]
        return "".join(f"; did you mean {close}?" for close in get_close_matches(name, effort.checked(known), 1))
