"""The lint rules of Protobuf. Types are matched with the earlier version's by full name, and members by number."""

import re
from collections.abc import Iterator
from functools import cached_property

from schemary.formats.findings import Finding, Position
from schemary.formats.lint import style
from schemary.formats.lint.rules import found
from schemary.formats.lint.style import Declared
from schemary.formats.protobuf.compat import enums
from schemary.formats.protobuf.compat.catalog import Catalog
from schemary.formats.protobuf.compat.fixes import Fixes
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.formats.protobuf.syntax import structure
from schemary.formats.protobuf.syntax.behaviour import is_closed
from schemary.formats.protobuf.syntax.tree import (
    Constant,
    Enum,
    Field,
    File,
    Message,
    Reservations,
    option,
    type_text,
    unicode,
)
from schemary.formats.text.lines import Lines

_MEANS_NOTHING = re.compile(
    r"UNSPECIFIED|UNKNOWN|UNDEFINED|UNRECOGNIZED|UNSET|NOTSET|NOTSPECIFIED|DONOTUSE|(?:INVALID|NONE|DEFAULT|NULL)$"
).search
_OWNER = re.compile(r"^[ \t]*+(?://|/\*|\*)[/* \t]*+@?owner:[ \t]*+[^\s*]", re.IGNORECASE | re.MULTILINE).search


def hazards(schema: ProtobufSchema, earlier: ProtobufSchema | None) -> Iterator[Finding]:
    linter = _Linter(schema.file)
    for declared in linter.types:
        if isinstance(declared, Enum):
            yield from linter.zero_constant(declared)
        former = earlier.file.types.get(declared.full_name) if earlier else None
        if former is not None and type(former) is type(declared):
            yield from linter.changes(former, declared)


def style_faults(schema: ProtobufSchema) -> Iterator[Finding]:
    file, linter = schema.file, _Linter(schema.file)
    documented = {row.path for row in structure.rows(file) if row.doc}
    declared = []
    for each in linter.types:
        name = each.local_name
        declared.append(Declared("type", each.name, name, linter.position(each.at), name in documented))
        for member in _members(each):
            path, position = f"{name}.{member.name}", linter.position(member.at)
            if isinstance(member, Constant):
                declared.append(Declared("enum value", member.name, path, position))
            elif not member.group:
                declared.append(Declared("field", member.name, path, position, path in documented))
    yield from style.misnamed(declared, field_case="snake_case")
    yield from style.undocumented(declared, "Put a comment above it.")
    if not _OWNER(file.source):
        yield style.unowned(linter.position(file.package_at or file.syntax_at), "Add a comment `// owner: NAME`")


class _Linter:
    def __init__(self, file: File) -> None:
        self._file = file
        self._taken: dict[Message | Enum, set[str]] = {}
        self.types = [each for each in file.types.values() if not (isinstance(each, Message) and each.map_entry)]

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self._file.source)

    @cached_property
    def _fixes(self) -> Fixes:
        return Fixes(Catalog(self._file, self._file), writes=False)

    def position(self, at: int) -> Position:
        if not self._file.source:
            return Position()
        line, column = self._lines.at(at)
        return Position(line=line, column=column)

    def zero_constant(self, enum: Enum) -> Iterator[Finding]:
        """A closed enum's fields tell no value from their first constant."""
        zeros = [constant for constant in enum.constants if constant.number == 0]
        if not zeros or is_closed(enum) or any(_MEANS_NOTHING(each.name.replace("_", "").upper()) for each in zeros):
            return
        zero, prefix = zeros[0], re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", enum.name).upper()
        message = f"Zero is '{zero.name}', so a record that lacks the field reads as if its writer had chosen that."
        hint = f"Make zero {prefix}_UNSPECIFIED. Do so before records are written, since renumbering breaks them."
        path = f"{enum.local_name}.{zero.name}"
        yield found("ZERO_CONSTANT_HAS_MEANING", path, self.position(zero.at), message, hint)

    def changes(self, former: Message | Enum, declared: Message | Enum) -> Iterator[Finding]:
        now, names = _by_number(declared), {member.name for member in _members(declared)}
        # An extension can take over a field's number, and protoc lets no reserved range overlap theirs.
        reserved = Reservations([*declared.reserved, *(declared.extensions if isinstance(declared, Message) else ())])
        for number, old in _by_number(former).items():
            new = now.get(number)
            # A name that moved to another number is a breaking change, which comparing reports.
            if new is None:
                if number not in reserved and old.name not in names:
                    yield self._not_reserved(declared, old)
            elif isinstance(old, Field) and isinstance(new, Field):
                if new.name == old.name or old.name not in names:
                    yield from self._field_renamed(declared, old, new)
            elif old.name not in names:
                hint = f"Keep the name '{old.name}'. With `allow_alias`, the new name can follow it as a second one."
                yield self._json_name_changed(declared, new, old.name, new.name, hint)

    def _not_reserved(self, holder: Message | Enum, old: Field | Constant) -> Finding:
        message = (
            f"'{old.name}' was removed and its number {old.number} is not reserved, so a later version can give "
            "that number another meaning and misread old records."
        )
        path, hint = f"{holder.local_name}.{old.name}", f"Add `reserved {old.number};` to {holder.name}."
        finding = found("NUMBER_NOT_RESERVED", path, self.position(holder.at), message, hint)
        finding.edits = self._fixes.reserving(holder, old.number) or None
        return finding

    def _field_renamed(self, holder: Message | Enum, old: Field, new: Field) -> Iterator[Finding]:
        if old.name == new.name and option(old.options, "json_name") == option(new.options, "json_name"):
            return
        before, after = _json_name(old), _json_name(new)
        if before != after:
            finding = self._json_name_changed(holder, new, before, after, f'Give it [json_name = "{before}"].')
            # With another type it may be another field, and an option that its author wrote is meant.
            is_renamed = (old.label, type_text(old)) == (new.label, type_text(new))
            if is_renamed and option(new.options, "json_name") is None and before not in self._json_names(holder):
                finding.edits = self._fixes.naming_in_json(new, before) or None
            yield finding

    def _json_names(self, holder: Message | Enum) -> set[str]:
        if holder not in self._taken:
            self._taken[holder] = {_json_name(each) for each in _members(holder) if isinstance(each, Field)}
        return self._taken[holder]

    def _json_name_changed(
        self, holder: Message | Enum, new: Field | Constant, before: str, after: str, hint: str
    ) -> Finding:
        message = (
            f"In JSON, number {new.number} was '{before}' and is now '{after}'. Binary records are read as before, "
            "but whatever reads or writes them as JSON breaks."
        )
        return found("JSON_NAME_CHANGED", f"{holder.local_name}.{new.name}", self.position(new.at), message, hint)


def _members(holder: Message | Enum) -> list[Field] | list[Constant]:
    return holder.fields if isinstance(holder, Message) else holder.constants


def _by_number(holder: Message | Enum) -> dict[int, Field] | dict[int, Constant]:
    return holder.by_number if isinstance(holder, Message) else enums.by_number(holder)


def _json_name(field: Field) -> str:
    # The compiler loads the Protobuf runtime, which few runs need.
    from schemary.formats.protobuf.syntax.compiler import camel_case

    own = option(field.options, "json_name")
    return unicode(own) if isinstance(own, str) else camel_case(field.name)
