"""A difference between a writer's schema and a reader's, as the rules report it."""

from collections.abc import Sequence

from msgspec import Struct

from schemary.formats.protobuf.syntax.tree import Constant, Enum, Field, File, Message

WARNINGS = frozenset({"ENUM_CONST_REMOVED", "FIELD_PRESENCE_CHANGED", "MESSAGE_MOVED", "STRING_VERIFICATION_CHANGED"})
"""The kinds that break no valid record."""


class Step(Struct):
    """A field that leads from a pair of messages to another."""

    writer: Message
    reader: Message
    number: int


Route = tuple[Step, ...]


class Change(Struct):
    kind: str
    """Named as if the writer were the earlier version."""
    writer: Message | None = None
    reader: Message | None = None
    written: Field | None = None
    read: Field | None = None
    route: Route = ()
    """For a group or an imported message, the fields that lead to it."""
    lenient: bool = True
    """Confluent passes it."""
    rivals: Sequence[Field] = ()
    """Fields of the writer that can be set together, and that the reader holds in one oneof."""
    moves: Sequence[tuple[Field, Field]] = ()
    """All the message's fields that change their number: the writer's, and the reader's."""
    enums: tuple[Enum, Enum] | None = None
    """The writer's and the reader's, if the edit is to an enum. The fields, if any, are one pair that holds it."""
    constants: Sequence[tuple[Constant | None, Constant | None]] = ()
    parent: File | Message | None = None
    """Where the reader would declare a message that it lacks."""
    feature: str = ""
    """Set if the edit is to the file's syntax or to this feature of it, so that one field stands for many."""
    cause: "Change | None" = None
    """For a field that comes back under its old name and number, what is different about it."""

    @property
    def is_warning(self) -> bool:
        """An enum that no field holds is in no record, though a schema that imports it may hold it."""
        return self.kind in WARNINGS or (self.enums is not None and self.writer is None)
