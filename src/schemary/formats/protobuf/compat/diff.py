"""Walks a writer's and a reader's schema side by side. Messages pair up by name, and fields by number.

Each change says whether Confluent passes it. Confluent has fewer rules, and does not look into groups, extensions,
re-exported files or a field that changes its oneof.
"""

from collections import deque
from collections.abc import Mapping

from schemary.formats import effort
from schemary.formats.protobuf.compat import fields
from schemary.formats.protobuf.compat.catalog import Catalog
from schemary.formats.protobuf.compat.changes import WARNINGS, Change, Route, Step
from schemary.formats.protobuf.compat.enums import enum_changes
from schemary.formats.protobuf.compat.fields import Side
from schemary.formats.protobuf.compat.moves import moves
from schemary.formats.protobuf.compat.oneofs import keep_their_oneofs, oneof_changes
from schemary.formats.protobuf.syntax import behaviour
from schemary.formats.protobuf.syntax.tree import (
    Enum,
    Field,
    File,
    Message,
    features,
    is_required,
    same_syntax,
    settings,
)

MAX_ROUTE = 20


class Diff:
    def __init__(
        self, writer: Catalog, reader: Catalog, *, forward: bool = False, names: Mapping[Field, str] = {}
    ) -> None:
        """`forward` says that the writer is the candidate. `names` has other names for the reader's fields."""
        self._forward, self._names = forward, names
        self.changes: list[Change] = []
        self.routes: dict[tuple[Message, Message], Route] = {}
        """The pairs of messages that were compared."""
        self.holders: dict[tuple[Enum, Enum], tuple[Message, Message, Field, Field]] = {}
        """For the pairs of enums that records can hold, the first messages and fields that hold them."""
        self._writer, self._reader = writer, reader
        self._reported: set[object] = set()
        self._settled: set[object] = set()
        self._lost: dict[tuple[Enum, Enum], set[int]] = {}
        # A queue rather than recursion, as a chain of imported messages can be of any length.
        self._pending: deque[tuple[Message, Message, Route]] = deque()
        self._overlooked: deque[tuple[Message, Message, Route]] = deque()
        self._lenient = False
        self._files(writer.file, reader.file)
        self._drain()
        # Last comes what only we look into, so that what Confluent reaches by another way is not counted as such.
        self._lenient, self._pending = True, self._overlooked
        if writer.subject is not writer.file:
            self._files(writer.subject, reader.subject)
        if self._pending:
            self._drain()
        self._unused_enums()

    def _drain(self) -> None:
        while self._pending:
            writer, reader, route = self._pending.popleft()
            # One and the same imported message can still have other extensions on each side.
            if (writer, reader) in self.routes or (writer is reader and not self._writer.extensions):
                continue
            self.routes[writer, reader] = route
            for change in self._messages(writer, reader, route):
                change.route, change.lenient = route, change.lenient or self._lenient
                self.changes.append(change)
            if writer.messages:
                self._pair_by_name(writer, reader)

    def _files(self, writer: File, reader: File) -> None:
        if writer.package != reader.package and self._is_first("PACKAGE_CHANGED"):
            self.changes.append(Change("PACKAGE_CHANGED", lenient=self._lenient))
        self._pair_by_name(writer, reader)

    def _is_first(self, *key: object) -> bool:
        """One edit is reported once, however many fields it bears on."""
        before = len(self._reported)
        self._reported.add(key)
        return len(self._reported) > before

    def _pair_by_name(self, writers: File | Message, readers: File | Message) -> None:
        if writers.messages == readers.messages and not self._writer.extensions:
            return
        by_name = {message.name: message for message in readers.messages if not message.map_entry}
        moved, removed, in_order = None, False, iter(by_name.values())
        for writer in writers.messages:
            if writer.map_entry:
                continue
            if reader := by_name.get(writer.name):
                if reader is not writer or self._writer.extensions:
                    self._pending.append((writer, reader, ()))
                if next(in_order, None) is not reader and not moved:
                    moved = Change("MESSAGE_MOVED", writer, reader)
            else:
                self.changes.append(Change("MESSAGE_REMOVED", writer, lenient=self._lenient, parent=readers))
                removed = True
        if (
            moved
            and not removed
            and (writers.file if isinstance(writers, Message) else writers) is self._writer.subject
        ):
            self.changes.append(moved)

    def _messages(self, writer: Message, reader: Message, route: Route) -> list[Change]:
        written, read = writer.by_number, reader.by_number
        alike = same_syntax(writer.file, reader.file)
        if writer in self._writer.extensions or reader in self._reader.extensions:
            written, read, alike = self._writer.fields(writer), self._reader.fields(reader), False
        unshared = _unshared(writer, reader)
        changes: list[Change] = []
        if (writer.oneofs or reader.oneofs) and not (unshared and keep_their_oneofs(*unshared)):
            changes += oneof_changes(writer, reader, written, read)
        if unshared:
            written, read = unshared
        shared, renamed = 0, False
        for number, old in written.items():
            new = read.get(number)
            if new is None:
                renamed = True
                if is_required(old):
                    changes.append(Change("REQUIRED_FIELD_REMOVED", writer, reader, old, lenient=_is_unseen(old)))
                continue
            shared += 1
            if old.name != new.name:
                renamed = True
            # Most fields are declared just as they were, and need no closer look.
            if alike and old.type == new.type and old.label == new.label and old.key == new.key:
                plain = not (old.options or new.options) or settings(old.options) == settings(new.options)
                if plain and old.target is None is new.target:
                    continue
                if plain and old.group is new.group and self._is_settled(writer, reader, old, new):
                    continue
            changes += self._fields(writer, reader, old, new, route)
        if shared < len(read):
            added = [read[number] for number in sorted(read.keys() - written.keys()) if is_required(read[number])]
            changes += [Change("REQUIRED_FIELD_ADDED", writer, reader, None, f, lenient=_is_unseen(f)) for f in added]
        if renamed or not alike:
            return self._with_moves(writer, reader, written, read, changes)
        return changes

    def _is_settled(self, writer: Message, reader: Message, old: Field, new: Field) -> bool:
        """Whether two fields that are declared alike hold types that are the same, or are compared elsewhere."""
        first, second = pair = old.target, new.target
        if pair in self._settled:
            return True
        if first is None or second is None or first.full_name != second.full_name:
            return False
        if isinstance(first, Enum) and isinstance(second, Enum):
            if not _same_enum(first, second):
                return False
            self.holders.setdefault((first, second), (writer, reader, old, new))
        else:
            unlike = any(isinstance(each, Enum) or each.map_entry for each in (first, second))
            if unlike or not (self._are_own(first, second) or (first is second and not self._writer.extensions)):
                return False
        self._settled.add(pair)
        return True

    def _are_own(self, writer: Message | Enum, reader: Message | Enum) -> bool:
        """Whether the two files themselves declare them, and not their imports."""
        return writer.home() is self._writer.file and reader.home() is self._reader.file

    def _with_moves(
        self,
        writer: Message,
        reader: Message,
        written: Mapping[int, Field],
        read: Mapping[int, Field],
        changes: list[Change],
    ) -> list[Change]:
        """Renumbering is one change, which takes in whatever else follows from it."""
        old_names = {self._writer.name(field): field for field in written.values()}
        new_names = {self._names.get(field) or self._reader.name(field): field for field in read.values()}
        moved = moves(writer if self._forward else reader, old_names, new_names, forward=self._forward)
        if not moved:
            return changes
        involved = {field for pair in moved for field in pair}
        renumbering = Change("FIELD_NUMBER_CHANGED", writer, reader, *moved[0], moves=moved)
        kept = [renumbering]
        for change in changes:
            own_edit = change.feature or (change.enums and change.enums[0].full_name == change.enums[1].full_name)
            if own_edit or not (change.written in involved or change.read in involved):
                kept.append(change)
            elif not change.lenient:
                renumbering.lenient = False
        return kept

    def _fields(self, writer: Message, reader: Message, old: Field, new: Field, route: Route) -> list[Change]:
        effort.check()
        written = Side.of(old, self._writer.home(old, writer), is_extension=self._writer.is_extension(old))
        read = Side.of(new, self._reader.home(new, reader), is_extension=self._reader.is_extension(new))
        seen = [not (side.field.group or side.is_extension) for side in (written, read)]
        overlooked = not all(seen) or old.oneof != new.oneof
        # To Confluent, a field that it cannot match is one removed and another added.
        unmatched = (seen[0] and old.label == "required" and not (seen[1] and new.oneof)) or (
            seen[1] and new.label == "required"
        )
        dropped = seen[0] and not seen[1] and old.oneof in {oneof.name for oneof in reader.oneofs}
        lenient = overlooked and not (unmatched or dropped)

        def change(kind: str, *, lenient: bool = True, feature: str = "") -> list[Change]:
            if feature and not self._is_first(kind, written.file, read.file):
                return []
            return [Change(kind, writer, reader, old, new, lenient=lenient, feature=feature)]

        first, second = written.value.target, read.value.target
        kind = fields.type_change(written, read)
        delimited = bool(kind) and fields.only_delimited(written, read) and not (old.group or new.group)
        if kind and not delimited:
            # Nor does it see that a group hides another type of its name.
            hidden = old.type == new.type and (_is_group(first, writer) or _is_group(second, reader))
            return change(kind, lenient=lenient or hidden)
        changes = []
        if delimited:
            changes = change("FIELD_KIND_CHANGED", feature=fields.inherited("message_encoding", written, read))
        if kind := fields.label_change(written, read):
            changes += change(kind, lenient=lenient or not (overlooked or kind == "FIELD_NUMERIC_LABEL_CHANGED"))
        found = list(fields.value_changes(written, read))
        if isinstance(first, Message) and isinstance(second, Message):
            # The two files' own messages meet by name.
            if old.group or new.group or not self._are_own(first, second):
                step = Step(writer, reader, old.number)
                queue = self._overlooked if overlooked else self._pending
                queue.append((first, second, (*route[-MAX_ROUTE:], step)))
        elif isinstance(first, Enum) and isinstance(second, Enum):
            self.holders.setdefault((first, second), (writer, reader, old, new))
            default = ("FIELD_DEFAULT_CHANGED", "")
            for each in self._enums(first, second, written, read, default_changes=default in found):
                each.writer, each.reader, each.written, each.read = writer, reader, old, new
                changes.append(each)
            found = [each for each in found if each != default]
        return changes + [each for kind, feature in found for each in change(kind, feature=feature)]

    def _enums(self, writer: Enum, reader: Enum, written: Side, read: Side, *, default_changes: bool) -> list[Change]:
        pair, changes = (writer, reader), []
        drops = behaviour.drops_unknown(reader, read.field, read.file)
        own = self._are_own(writer, reader)
        replaced = writer.local_name != reader.local_name if own else writer.full_name != reader.full_name
        if writer is not reader and self._is_first(pair, drops) and not _same_constants(writer, reader):
            for kind, constants in enum_changes(
                writer, reader, drops_unknown=drops, replaced=replaced, forward=self._forward
            ):
                if self._is_first(kind, pair):
                    changes.append(Change(kind, enums=pair, constants=constants))
                if kind not in WARNINGS:
                    self._lost.setdefault(pair, set()).update(old.number for old, _ in constants if old)
        if drops and _starts_to_drop(writer, reader, written):
            by_file = not any("enum_type" in features(enum.options) for enum in pair) and not replaced
            feature = "enum_type" if by_file and behaviour.is_closed(reader) else ""
            if self._is_first("ENUM_OPENNESS_CHANGED", (writer.file, reader.file) if feature else pair):
                changes.append(Change("ENUM_OPENNESS_CHANGED", enums=pair, feature=feature))
        if default_changes and behaviour.default(written.field, written.file) not in self._lost.get(pair, ()):
            if any(behaviour.declared_default(side.field, side.file) for side in (written, read)):
                changes.append(Change("FIELD_DEFAULT_CHANGED"))
            elif self._is_first("FIELD_DEFAULT_CHANGED", pair):
                firsts = next(iter(writer.constants), None), next(iter(reader.constants), None)
                changes.append(Change("FIELD_DEFAULT_CHANGED", enums=pair, constants=[firsts]))
        return changes

    def _unused_enums(self) -> None:
        theirs = self._reader.subject.types
        for name, writer in self._writer.subject.types.items():
            if not isinstance(writer, Enum) or not isinstance(reader := theirs.get(name), Enum):
                continue
            if (writer, reader) not in self.holders and not _same_constants(writer, reader):
                found = enum_changes(writer, reader, drops_unknown=False, replaced=False, forward=self._forward)
                moved = [(kind, constants) for kind, constants in found if kind == "ENUM_CONST_NUMBER_CHANGED"]
                self.changes += [Change(kind, enums=(writer, reader), constants=each) for kind, each in moved]


def _unshared(writer: Message, reader: Message) -> tuple[dict[int, Field], dict[int, Field]] | None:
    """If one is a draft of the other, the fields of each that are not the other's."""
    if reader.delta and reader.delta.stored is writer:
        return _numbered(reader.delta.dropped), _numbered(reader.delta.parsed)
    if writer.delta and writer.delta.stored is reader:
        return _numbered(writer.delta.parsed), _numbered(writer.delta.dropped)
    return None


def _numbered(members: list[Field]) -> dict[int, Field]:
    return {field.number: field for field in members}


def _same_enum(writer: Enum, reader: Enum) -> bool:
    return _same_constants(writer, reader) and behaviour.is_closed(writer) == behaviour.is_closed(reader)


def _same_constants(writer: Enum, reader: Enum) -> bool:
    if len(writer.constants) != len(reader.constants):
        return False
    return writer.constants == reader.constants or _constants(writer) == _constants(reader)


def _constants(enum: Enum) -> list[tuple[str, int]]:
    return [(constant.name, constant.number) for constant in enum.constants]


def _is_group(target: Message | Enum | None, message: Message) -> bool:
    return target is not None and any(field.group is target for field in message.fields)


def _is_unseen(required: Field) -> bool:
    return required.label != "required" or required.group is not None


def _starts_to_drop(writer: Enum, reader: Enum, written: Side) -> bool:
    """Whether a number without a constant, which the writer may send, is now lost in some language."""
    if behaviour.is_closed(writer):
        return False
    return behaviour.is_closed(reader) or not behaviour.drops_unknown(writer, written.field, written.file)
