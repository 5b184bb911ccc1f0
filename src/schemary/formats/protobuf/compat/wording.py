"""Each kind of change in words: what breaks and for whom, and the edit to the candidate that avoids it."""

from collections.abc import Iterator
from typing import NamedTuple

from schemary.formats.findings import Direction, Finding
from schemary.formats.protobuf.compat.diff import Change, encoding
from schemary.formats.protobuf.syntax.tree import (
    Field,
    File,
    Message,
    Reservations,
    is_required,
    key_and_value,
    option,
    type_text,
    unicode,
)


class Words(NamedTuple):
    """`{old}` and `{new}` are the field in the earlier version and in the candidate, whichever of them writes."""

    backward: str
    backward_hint: str
    forward: str = ""
    forward_hint: str = ""


_RETYPED = (
    "Field {number} of {message} ({new.name}) changes from {old.type} to {new.type}, "
    "so {readers} would lose or misread its value in {records}."
)
_MOVE_OUT = "Keep {rivals} apart as they were. For a choice between them, add a oneof whose members have new numbers."
_ONEOF = Words(
    "{rivals} of {message} now share oneof {new.oneof}, so of an old record that sets more than one, "
    "upgraded consumers would keep only the last.",
    _MOVE_OUT,
    "{rivals} of {message} no longer share oneof {old.oneof}, so of a new record that sets more than one, "
    "consumers on the earlier version would keep only the last.",
    "Put {rivals} back in oneof {old.oneof}.",
)

WORDS = {
    "PACKAGE_CHANGED": Words(
        "The package changes from {old_package} to {new_package}, which renames every type for consumers that "
        "look types up by name.",
        "{restore_package}, or register the renamed schema under a new subject.",
    ),
    "MESSAGE_REMOVED": Words(
        "Message {message} is gone, so upgraded consumers would have no type to read old {message} records with.",
        "Keep message {message}, marked `option deprecated = true;` if nothing should use it any more.",
        "Message {message} is new, so consumers on the earlier version have no type to read {message} records with.",
        "Declare {message} in a file of its own and import it as a reference.",
    ),
    "FIELD_KIND_CHANGED": Words(_RETYPED, "{retype}"),
    "FIELD_SCALAR_KIND_CHANGED": Words(_RETYPED, "{retype}"),
    "FIELD_NAMED_TYPE_CHANGED": Words(
        "Field {number} of {message} ({new.name}) changes from {old.type} to {new.type}, "
        "so {readers} would take one message for the other in {records}.",
        "{retype}",
    ),
    "FIELD_NUMERIC_LABEL_CHANGED": Words(
        "Field {number} of {message} ({new.name}) changes from {old.label} to {new.label}, "
        "so {readers} would expect {read.count} where {records} hold {written.count}.",
        "{relabel}",
    ),
    "REQUIRED_FIELD_ADDED": Words(
        "Field {new.name} of {message} is new and required, so upgraded consumers would reject every old record.",
        "Make it optional: `{new.optional}`",
        "Required field {old.name} of {message} is gone, so consumers on the earlier version would reject every "
        "new record.",
        "Put it back: `{old.line}`",
    ),
    "REQUIRED_FIELD_REMOVED": Words(
        "Required field {old.name} of {message} is gone, so upgraded consumers would drop a value that every old "
        "record holds.",
        "Put it back: `{old.line}`",
        "Field {new.name} of {message} is new and required, but consumers on the earlier version would drop it.",
        "Make it optional: `{new.optional}`",
    ),
    "ONEOF_FIELD_REMOVED": Words(
        "{old.name} is gone from oneof {old.oneof} of {message}, so to upgraded consumers an old record that chose "
        "it would seem to have chosen nothing.",
        "Keep `{old.line}` in the oneof, with `[deprecated = true]` if nothing should set it any more.",
        "{new.name} is new in oneof {new.oneof} of {message}, so to consumers on the earlier version a record that "
        "chooses it would seem to have chosen nothing.",
        "Declare `{new.optional}` outside the oneof.",
    ),
    "MULTIPLE_FIELDS_MOVED_TO_ONEOF": _ONEOF,
    "FIELD_MOVED_TO_EXISTING_ONEOF": _ONEOF,
    # The rest pass, with a warning.
    "FIELD_TYPE_NARROWED": Words(
        "Field {number} of {message} ({new.name}) changes from {old.type} to {new.type}, "
        "so {readers} would mangle any value in {records} that does not fit {read.type}.",
        "{retype}",
    ),
    "FIELD_NO_LONGER_REPEATED": Words(
        "Field {number} of {message} ({new.name}) is no longer repeated, so upgraded consumers would lose values "
        "from the lists in old records.",
        "{relabel}",
        "Field {number} of {message} ({new.name}) becomes repeated, so consumers on the earlier version would lose "
        "values from the lists in new records.",
    ),
    "FIELD_MADE_REQUIRED": Words(
        "Field {new.name} of {message} becomes required, so upgraded consumers would reject old records without it.",
        "Leave it as it was: `{old.line}`",
        "Field {new.name} of {message} is no longer required, so consumers on the earlier version would reject new "
        "records without it.",
    ),
    "FIELD_DEFAULT_CHANGED": Words(
        "The default of {new.name} in {message} changes from {old.default} to {new.default}, so {records} that "
        "leave it out would mean something else to {readers}.",
        "Keep the default at {old.default}, and have producers set the new value explicitly.",
    ),
    "FIELD_NUMBER_CHANGED": Words(
        "Field {new.name} of {message} moves from number {old.number} to {new.number}, so {readers} would not "
        "find its value in {records}.",
        "Keep it at number {old.number}. If the move is meant, add `reserved {old.number};`.",
    ),
    "ENUM_CONST_REMOVED": Words(
        "{constant} is gone from {new.type} or renumbered, so upgraded consumers would not recognize it in "
        "{message}.{new.name} of old records.",
        "Keep `{constant};`, with `[deprecated = true]` if nothing should use it any more.",
        "{constant} is new in {new.type} or renumbered, so consumers on the earlier version would not recognize it "
        "in {message}.{new.name}.",
        "Upgrade consumers before any producer sends {constant}.",
    ),
    "FIELD_NUMBER_REUSED": Words(
        "Number {number} of {message} once held {old.type} {old.name} and now holds {new.type} {new.name}, "
        "so records from that time would be read as {new.name} or lose the value.",
        "Unless this is the same field renamed, write `{renumbered}` and add `reserved {number};`.",
    ),
    "RESERVED_NUMBER_USED": Words(
        "Field {new.name} of {message} takes number {number}, which was reserved because old records may still "
        "hold something else there.",
        "Write `{renumbered}` and keep `reserved {number};`.",
    ),
}

# Confluent has one name for a member that is deleted and for one that only leaves its oneof.
_LEFT_ONEOF = Words(
    "{old.name} leaves oneof {old.oneof} of {message}, so to upgraded consumers an old record that chose it would "
    "have no case set in {old.oneof}.",
    "Keep `{old.line}` in oneof {old.oneof}.",
    "{new.name} joins oneof {new.oneof} of {message}, so to consumers on the earlier version a record that chooses "
    "it would have no case set in {new.oneof}.",
    "Keep {new.name} where it was, outside oneof {new.oneof}.",
)

_KINDS = {"varint": "enum", "group": "delimited"}
_PARTIES = {
    "backward": {"readers": "upgraded consumers", "records": "old records"},
    "forward": {"readers": "consumers on the earlier version", "records": "new records"},
}


class _Shown:
    """A field as the templates see it."""

    def __init__(self, field: Field, file: File) -> None:
        self.field, self.file = field, file
        self.name, self.number, self.oneof, self.label = field.name, field.number, field.oneof, field.label
        self.type = type_text(field)

    @property
    def kind_and_type(self) -> str:
        """For when the name alone does not tell two types apart."""
        kind = encoding(key_and_value(self.field)[1], self.file)
        return f"{_KINDS.get(kind, kind)} {self.type}"

    @property
    def count(self) -> str:
        return {"repeated": "a list", "required": "exactly one value"}.get(self.label, "at most one value")

    @property
    def default(self) -> str:
        value = option(self.field.options, "default")
        return "none" if value is None else unicode(f'"{value}"') if type(value) is str else str(value)

    @property
    def line(self) -> str:
        return self.declared(self.number)

    @property
    def optional(self) -> str:
        return f"{'' if self.file.edition else 'optional '}{self.type} {self.name} = {self.number};"

    def declared(self, number: int) -> str:
        label = "" if key_and_value(self.field)[0] else self.label
        legacy = " [features.field_presence = LEGACY_REQUIRED]" if not label and is_required(self.field) else ""
        return f"{label} {type_text(self.field)} {self.name} = {number}{legacy};".lstrip()


class Wording:
    def __init__(self, earlier: File, candidate: File, direction: Direction) -> None:
        self._earlier, self._candidate, self._direction = earlier, candidate, direction
        self._free: dict[Message | None, Iterator[int]] = {}

    def finding(self, change: Change) -> Finding:
        words, forward = WORDS[change.kind], self._direction == "forward"
        if change.kind == "ONEOF_FIELD_REMOVED" and change.read:
            words = _LEFT_ONEOF
        facts = self._facts(change, words)
        message = ((forward and words.forward) or words.backward).format_map(facts)
        hint = ((forward and words.forward_hint) or words.backward_hint).format_map(facts)
        return Finding(kind=change.kind, path=_path(change), direction=self._direction, message=message, hint=hint)

    def _facts(self, change: Change, words: Words) -> dict[str, object]:
        facts: dict[str, object] = {**_PARTIES[self._direction]}
        if change.writer is None:
            package = self._earlier.package
            facts["old_package"], facts["new_package"] = package or "none", self._candidate.package or "none"
            facts["restore_package"] = f"Keep `package {package};`" if package else "Remove the package statement"
            return facts
        written = change.written and _Shown(change.written, change.writer.file)
        read = change.read and change.reader and _Shown(change.read, change.reader.file)
        old, new = (written, read) if self._direction == "backward" else (read, written)
        if written and read and change.kind == "FIELD_KIND_CHANGED" and written.type == read.type:
            written.type, read.type = written.kind_and_type, read.kind_and_type
        facts.update(message=change.writer.local_name, written=written, read=read, old=old, new=new)
        if change.rivals:
            *others, last = (field.name for field in change.rivals)
            facts["rivals"] = f"{', '.join(others)} and {last}"
        if new:
            facts["number"] = new.number
        if new and any(edit in words.backward_hint for edit in ("{retype}", "{relabel}", "{renumbered}")):
            facts["renumbered"] = renumbered = new.declared(self._free_number(change))
            if old:
                # A required field or a oneof's member cannot be retired, so it cannot move to a new number either.
                fixed = old.oneof or new.oneof or is_required(old.field) or is_required(new.field)
                way_out = f", or give it a new number: `{renumbered}` with `reserved {new.number};`."
                if fixed:
                    way_out = ", and put the new values in an optional field of their own."
                facts["retype"] = f"Keep {new.name} as {old.type}{way_out}"
                facts["relabel"] = f"Keep {new.name} {old.label or 'singular'}{way_out}"
        if change.constant:
            facts["constant"] = f"{change.constant.name} = {change.constant.number}"
        return facts

    def _free_number(self, change: Change) -> int:
        """Each hint in a message gets a number of its own, so that all of them can be followed."""
        if change.writer not in self._free:
            self._free[change.writer] = _free_numbers([m for m in (change.writer, change.reader) if m])
        return next(self._free[change.writer])


def _free_numbers(messages: list[Message]) -> Iterator[int]:
    set_aside = Reservations([statement for m in messages for statement in m.reserved + m.extensions])
    used = {number for message in messages for number in message.by_number}
    highest = max(used, default=0)
    # After the last field reads best, unless the numbers there are taken or large.
    number = highest + 1 if set_aside.next_free(highest + 1) < 19000 else 1
    while True:
        number = set_aside.next_free(number)
        if number not in used and not 19000 <= number <= 19999:
            yield number
        number += 1


def _path(change: Change) -> str:
    """As Confluent writes it: messages, then the oneof if there is one, then the field's number."""
    parts = change.writer.local_name.split(".") if change.writer else []
    field = change.written if change.kind == "ONEOF_FIELD_REMOVED" else change.read or change.written
    if field:
        parts += [field.oneof] if field.oneof else []
        parts += [] if change.rivals else [str(field.number)]
    return "#/" + "/".join(parts)
