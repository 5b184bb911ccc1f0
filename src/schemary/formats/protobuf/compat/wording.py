"""Turns a change into a finding, by filling in its words."""

from collections.abc import Iterator, Sequence

from schemary.formats.findings import Direction, Finding
from schemary.formats.protobuf.compat.catalog import Catalog
from schemary.formats.protobuf.compat.changes import Change
from schemary.formats.protobuf.compat.fixes import Fixes
from schemary.formats.protobuf.compat.positions import Positions
from schemary.formats.protobuf.compat.words import ENUM_WORDS, FORWARD_KINDS, LEFT_ONEOF, WORDS, Words
from schemary.formats.protobuf.syntax import behaviour
from schemary.formats.protobuf.syntax.tree import (
    SCALARS,
    Constant,
    Enum,
    Field,
    Message,
    Reservations,
    is_required,
    key_and_value,
    type_text,
    unicode,
)

_KINDS = {"varint": "enum", "group": "delimited"}
_PARTIES = {
    "backward": {"readers": "upgraded consumers", "records": "old records"},
    "forward": {"readers": "consumers on the earlier version", "records": "new records"},
}
_MOST_LISTED = 5


class _Shown:
    """A field as the templates see it."""

    def __init__(self, field: Field, message: Message, catalog: Catalog) -> None:
        self.field, self.file = field, catalog.home(field, message)
        self.name, self.number, self.oneof, self.label = field.name, field.number, field.oneof, field.label
        self.type = type_text(field)
        self.is_extension = catalog.is_extension(field)

    @property
    def kind_and_type(self) -> str:
        """For when the name alone does not tell two types apart."""
        kind = behaviour.encoding(key_and_value(self.field)[1], self.file)
        return f"{_KINDS.get(kind, kind)} {self.type}"

    @property
    def count(self) -> str:
        return {"repeated": "a list", "required": "exactly one value"}.get(self.label, "at most one value")

    @property
    def default(self) -> str:
        field, value = self.field, behaviour.declared_default(self.field, self.file)
        if self.label == "repeated":
            return "an empty list"
        if SCALARS.get(field.type) == "text":
            return unicode(f'"{value or ""}"')
        if isinstance(field.target, Enum) and field.target.constants:
            return unicode(value or field.target.constants[0].name)
        return unicode(value or ("false" if field.type == "bool" else "0"))

    @property
    def is_fixed(self) -> bool:
        """Whether it cannot be retired, and so cannot move to a new number either."""
        return bool(self.oneof or self.is_extension or is_required(self.field))

    @property
    def line(self) -> str:
        return self.declared(self.number)

    @property
    def optional(self) -> str:
        return self._statement("" if self.file.edition else "optional", self.number, "")

    def declared(self, number: int) -> str:
        label = "" if key_and_value(self.field)[0] else self.label
        legacy = " [features.field_presence = LEGACY_REQUIRED]" if not label and is_required(self.field) else ""
        return self._statement(label, number, legacy)

    def _statement(self, label: str, number: int, options: str) -> str:
        if self.field.group:
            return f"{label} group {self.field.group.name} = {number} {{ ... }}".lstrip()
        return f"{label} {type_text(self.field)} {self.name} = {number}{options};".lstrip()


class Wording:
    def __init__(self, history: Sequence[Catalog], candidate: Catalog, direction: Direction) -> None:
        """`history` has the versions whose numbers a hint must not suggest."""
        self._history, self._candidate, self._direction = history, candidate, direction
        self._forward = direction == "forward"
        self._positions = Positions(candidate, writes=self._forward)
        self._fixes = Fixes(candidate, writes=self._forward)
        self._free: dict[str, Iterator[int]] = {}

    def finding(self, change: Change, earlier: Catalog) -> Finding:
        words, forward = (ENUM_WORDS if change.enums else WORDS)[change.kind], self._forward
        if change.kind == "ONEOF_FIELD_REMOVED" and change.read:
            words = LEFT_ONEOF
        facts = self._facts(change, words, earlier)
        free = facts.get("free")
        return Finding(
            kind=FORWARD_KINDS.get(change.kind, change.kind) if forward else change.kind,
            path=self._path(change),
            position=self._positions.of(change),
            direction=self._direction,
            message=((forward and words.forward) or words.backward).format_map(facts),
            hint=((forward and words.forward_hint) or words.backward_hint).format_map(facts),
            edits=self._fixes.of(change, words.backward_hint, free if isinstance(free, int) else None) or None,
        )

    def _facts(self, change: Change, words: Words, earlier: Catalog) -> dict[str, object]:
        facts: dict[str, object] = {**_PARTIES[self._direction]}
        if change.kind == "PACKAGE_CHANGED":
            package = earlier.subject.package
            facts["old_package"], facts["new_package"] = package or "none", self._candidate.subject.package or "none"
            facts["restore_package"] = f"Keep `package {package};`" if package else "Remove the package statement"
        if change.writer:
            facts |= self._field_facts(change, change.writer, words, earlier)
        if change.enums:
            facts |= self._enum_facts(change, change.enums[not self._forward], words)
        if change.kind in ("FIELD_NUMBER_CHANGED", "ENUM_CONST_NUMBER_CHANGED"):
            pairs = [(old, new) for old, new in self._moves(change) if old and new]
            facts["moves"] = _listed([f"{new.name} moves from {old.number} to {new.number}" for old, new in pairs])
            facts["kept"] = _listed([f"{old.name} at {old.number}" for old, _ in pairs])
        return facts

    def _moves(self, change: Change) -> list[tuple[Field | Constant | None, Field | Constant | None]]:
        """The earlier version's and the candidate's, in the candidate's order."""
        pairs: list[tuple[Field | Constant | None, Field | Constant | None]] = [*change.moves, *change.constants]
        if self._forward:
            pairs = [(read, written) for written, read in pairs]
        return sorted(pairs, key=lambda pair: pair[1].at if pair[1] else 0)

    def _field_facts(self, change: Change, writer: Message, words: Words, earlier: Catalog) -> dict[str, object]:
        writes, reads = (self._candidate, earlier) if self._forward else (earlier, self._candidate)
        written = change.written and _Shown(change.written, writer, writes)
        read = change.read and change.reader and _Shown(change.read, change.reader, reads)
        old, new = (read, written) if self._forward else (written, read)
        if written and read and change.kind == "FIELD_KIND_CHANGED" and written.type == read.type:
            written.type, read.type = written.kind_and_type, read.kind_and_type
        facts: dict[str, object] = {"message": writer.local_name, "written": written, "read": read}
        facts.update(old=old, new=new, rivals=_listed([field.name for field in change.rivals]))
        if not new:
            return facts
        facts["number"] = new.number
        facts["presence"] = f"{'gains' if behaviour.has_presence(new.field, new.file) else 'loses'} explicit presence"
        if words.backward_hint == "{retire}":
            facts["retire"] = f"Give {new.name} a number that no version has used."
            if not new.is_extension:
                facts["free"] = free = self._free_number(writer)
                renumbered = new.declared(free)
                facts["retire"] = (
                    f"Write `{renumbered}` and keep {new.number} out of use with `reserved {new.number};`."
                )
        elif old and words.backward_hint in ("{retype}", "{relabel}"):
            way_out = ", and put the new values in an optional field of their own."
            if not (old.is_fixed or new.is_fixed):
                renumbered = new.declared(self._free_number(writer))
                way_out = f", or give it a new number: `{renumbered}` with `reserved {new.number};`."
            facts["retype"] = f"Keep {new.name} as {old.type}{way_out}"
            facts["relabel"] = f"Keep {new.name} {old.label or 'singular'}{way_out}"
        return facts

    def _enum_facts(self, change: Change, enum: Enum, words: Words) -> dict[str, object]:
        facts: dict[str, object] = {"enum": enum.local_name}
        if change.constants:
            written, read = change.constants[0]
            facts.update(written_constant=written and written.name, read_constant=read and read.name)
            facts["constants"] = _listed([f"{each.name} = {each.number}" for each, _ in change.constants if each])
            if read and "{free}" in words.backward_hint:
                facts.update(number=read.number, free=self._free_number(enum))
        return facts

    def _free_number(self, declared: Message | Enum) -> int:
        """Each hint in a message gets a number of its own, so that all of them can be followed."""
        name = declared.full_name
        if name not in self._free:
            namesakes = [found for each in (*self._history, self._candidate) if (found := each.types.get(name))]
            self._free[name] = _free_numbers([declared, *namesakes])
        return next(self._free[name])

    def _path(self, change: Change) -> str:
        """As Confluent writes it: the types, then the oneof if there is one, then the number."""
        if change.enums and change.kind != "ENUM_REPLACED":
            numbers = [str(each.number) for old, new in self._moves(change)[:1] if (each := new or old)]
            return "#/" + "/".join(change.enums[not self._forward].local_name.split(".") + numbers)
        parts = change.writer.local_name.split(".") if change.writer else []
        field = change.written if change.kind == "ONEOF_FIELD_REMOVED" else change.read or change.written
        if change.moves:
            field = min((pair[not self._forward] for pair in change.moves), key=lambda each: each.at)
        if field:
            parts += [field.oneof, str(field.number)] if field.oneof else [str(field.number)]
        return "#/" + "/".join(parts)


def _listed(items: list[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _free_numbers(types: list[Message | Enum]) -> Iterator[int]:
    messages, enums = [t for t in types if isinstance(t, Message)], [t for t in types if isinstance(t, Enum)]
    set_aside = Reservations([r for t in types for r in t.reserved] + [r for m in messages for r in m.extensions])
    used = {number for message in messages for number in message.by_number}
    used |= {constant.number for enum in enums for constant in enum.constants}
    highest = max([0, *used])
    # After the last field reads best, unless the numbers there are taken or large.
    number = highest + 1 if set_aside.next_free(highest + 1) < 19000 else 1
    while True:
        number = set_aside.next_free(number)
        if number not in used and not 19000 <= number <= 19999:
            yield number
        number += 1
