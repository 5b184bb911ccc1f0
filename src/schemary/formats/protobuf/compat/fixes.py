"""The edits to a candidate's text that follow a hint, where the hint leaves no doubt about them."""

from collections.abc import Sequence
from typing import NamedTuple

from schemary.formats.findings import TextEdit
from schemary.formats.protobuf.compat.catalog import Catalog
from schemary.formats.protobuf.compat.changes import Change
from schemary.formats.protobuf.syntax.scanner import Scanner
from schemary.formats.protobuf.syntax.tree import (
    SCALARS,
    Constant,
    Enum,
    Field,
    Message,
    Reservations,
    key_and_value,
    option,
)
from schemary.formats.text.lines import indent_at, line_break

MAX_FIXED_FINDINGS = 200
"""Findings of one comparison. A fix can take a pass over its message."""
_REQUIRED_FIELD = ("REQUIRED_FIELD_ADDED", "REQUIRED_FIELD_REMOVED")
_REMOVED_CONSTANT = ("ENUM_CONST_REMOVED", "CLOSED_ENUM_CONST_REMOVED")


class _Token(NamedTuple):
    start: int
    end: int


class Fixes:
    """Each method returns no edits if they belong in another file, or if the result might not compile."""

    def __init__(self, candidate: Catalog, *, writes: bool) -> None:
        self._candidate, self._text = candidate, candidate.file.source
        self._asked = 0
        self._closing_braces: dict[Message | Enum, int] = {}
        self._new, self._old = (0, 1) if writes else (1, 0)

    def of(self, change: Change, hint: str, free: int | None) -> list[TextEdit]:
        """`hint` is the template of the backward hint, and `free` the unused number that it suggests."""
        if not self._may_fix() or change.feature:
            return []
        if change.enums and change.kind != "ENUM_REPLACED":
            enum = change.enums[self._new]
            return self._of_enum(change, enum, free) if enum.file is self._candidate.file else []
        messages, fields = (change.writer, change.reader), (change.written, change.read)
        message, earlier = messages[self._new], messages[self._old]
        if message is None or earlier is None or message.file is not self._candidate.file:
            return []
        if change.moves:
            return self._moved_back(message, [(pair[self._new], pair[self._old].number) for pair in change.moves])
        new, old = fields[self._new], fields[self._old]
        if new and (new.group or self._candidate.is_extension(new)):
            return []
        if new and free and hint == "{retire}":
            return [self._renumbered(new, free), self._declared(message, f"reserved {new.number};")]
        if message.file.syntax != earlier.file.syntax:
            return []
        if new and old and (hint in ("{retype}", "{relabel}") or change.kind == "FIELD_MADE_REQUIRED"):
            return self._as_it_was(new, old)
        if change.kind in _REQUIRED_FIELD and new and new.label == "required" and not old:
            return [TextEdit(new.at, "required", "optional")]
        if change.kind in _REQUIRED_FIELD and old and old.label and not new and not old.options:
            head = self._label_and_type(old)
            if head and _has_room(message, [(old.name, old.number)]):
                return [self._declared(message, f"{head} {old.name} = {old.number};")]
        return []

    def reserving(self, holder: Message | Enum, number: int) -> list[TextEdit]:
        """It only inserts, so that it can be made together with others in one message."""
        if not self._may_fix():
            return []
        edit = self._declared(holder, f"reserved {number};")
        return [TextEdit(edit.offset, "", edit.new.removesuffix(edit.old))]

    def naming_in_json(self, field: Field, name: str) -> list[TextEdit]:
        if not self._may_fix() or field.group or not (name.isascii() and name.replace("-", "_").isidentifier()):
            return []
        scanner, setting = Scanner(self._text), f'json_name = "{name}"'
        scanner.end = self._tokens(field.at, "=")[-1].end
        scanner.number("a number")
        inserted = f"{setting}, " if scanner.accept("[") else f" [{setting}]"
        return [TextEdit(scanner.end, "", inserted)]

    def _may_fix(self) -> bool:
        self._asked += 1
        return bool(self._text) and self._asked <= MAX_FIXED_FINDINGS

    def _of_enum(self, change: Change, enum: Enum, free: int | None) -> list[TextEdit]:
        pairs = [(pair[self._new], pair[self._old]) for pair in change.constants]
        if free and (taken := pairs[0][0]) and taken is not enum.constants[0]:
            return [self._renumbered(taken, free), self._declared(enum, f"reserved {taken.number};")]
        if change.kind == "ENUM_CONST_NUMBER_CHANGED":
            moves = [(new, old.number) for new, old in pairs if new and old]
            return [] if any(new is enum.constants[0] for new, _ in moves) else self._moved_back(enum, moves)
        gone = [(old.name, old.number) for new, old in pairs if old and not new]
        if change.kind in _REMOVED_CONSTANT and gone and _has_room(enum, gone):
            return [self._declared(enum, *[f"{name} = {number};" for name, number in gone])]
        return []

    def _as_it_was(self, new: Field, old: Field) -> list[TextEdit]:
        head = self._label_and_type(old)
        depends_on_type = any(option(new.options, name) is not None for name in ("default", "packed"))
        if not head or depends_on_type or bool(new.oneof) != bool(old.oneof):
            return []
        *_, last_of_type, _, _ = self._tokens(new.at, "=")
        written = self._text[new.at : last_of_type.end]
        return [] if written == head or "/" in written else [TextEdit(new.at, written, head)]

    def _label_and_type(self, field: Field) -> str:
        """Of the earlier version's field. Empty if the candidate lacks the type."""
        key, value = key_and_value(field)
        known = value.type in SCALARS or (value.target and value.target.full_name in self._candidate.file.types)
        if field.group or not known:
            return ""
        return f"map<{key}, {value.type}>" if key else f"{field.label} {value.type}".lstrip()

    def _moved_back(self, holder: Message | Enum, moves: Sequence[tuple[Field | Constant, int]]) -> list[TextEdit]:
        moved, members = {member for member, _ in moves}, _members(holder)
        staying, reserved = {each.number for each in members if each not in moved}, Reservations(holder.reserved)
        if not moved <= set(members) or any(number in staying or number in reserved for _, number in moves):
            return []
        return [self._renumbered(member, number) for member, number in moves]

    def _renumbered(self, member: Field | Constant, number: int) -> TextEdit:
        scanner = Scanner(self._text)
        scanner.end = self._tokens(member.at, "=")[-1].end
        start = self._tokens(scanner.end, scanner.peek())[0].start
        scanner.number("a number")
        return TextEdit(start, self._text[start : scanner.end], str(number))

    def _declared(self, holder: Message | Enum, *statements: str) -> TextEdit:
        """Statements at the end of a message or an enum, on lines of their own if its closing brace has one."""
        text, closing = self._text, self._closing_brace(holder)
        outer = indent_at(text, closing)
        if not text.endswith("\n" + outer, 0, closing):
            return TextEdit(closing, "}", f"{' '.join(statements)} }}")
        own = [member for member in _members(holder) if not (isinstance(member, Field) and member.oneof)]
        inner = indent_at(text, own[-1].at) if own else outer + "  "
        lines = "".join(inner + statement + line_break(text) for statement in statements)
        return TextEdit(closing - len(outer), outer + "}", lines + outer + "}")

    def _closing_brace(self, holder: Message | Enum) -> int:
        if holder not in self._closing_braces:
            scanner, depth = Scanner(self._text), 1
            scanner.end = self._tokens(holder.at, "{")[-1].end
            while depth:
                depth += {"{": 1, "}": -1}.get(scanner.take(), 0)
            self._closing_braces[holder] = scanner.at
        return self._closing_braces[holder]

    def _tokens(self, start: int, last: str) -> list[_Token]:
        """From an offset up to and including the token `last`."""
        scanner, tokens = Scanner(self._text), []
        scanner.end = start
        while True:
            token = scanner.take()
            tokens.append(_Token(scanner.at, scanner.end))
            if token in (last, ""):
                return tokens


def _members(holder: Message | Enum) -> list[Field | Constant]:
    return [*holder.fields] if isinstance(holder, Message) else [*holder.constants]


def _has_room(holder: Message | Enum, wanted: list[tuple[str, int]]) -> bool:
    """Whether these names and numbers are neither in use nor reserved."""
    members, reserved = _members(holder), Reservations(holder.reserved)
    taken: set[object] = {value for statement in holder.reserved for value in statement.values}
    taken |= {member.name for member in members} | {member.number for member in members}
    return not any(name in taken or number in taken or number in reserved for name, number in wanted)
