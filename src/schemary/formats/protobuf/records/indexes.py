"""The messages that a record's indexes may mean, when a client did not count them as Confluent's Java client does.

Java counts the messages that the registered text declares. Clients that count in protoc's descriptor, as Python's
does, also count the message that each map and group implies. The registered text does not keep the place of those
among the declared ones, so an index can be too high by any number up to theirs.
"""

from collections.abc import Collection, Sequence

from schemary.formats.protobuf.syntax.tree import File, Message


def counted_by_protoc(file: File, known: Collection[str], indexes: Sequence[int]) -> list[str]:
    """Full names, from those that the schema has. They are another file's if this one only re-exports it."""
    first = next(iter(known), "")
    files = [each for each in (file, *file.dependencies.values()) if first in each.types]
    parents: Sequence[File | Message] = files[:1]
    found: list[Message] = []
    for index in indexes:
        found = [
            message
            for parent in parents
            for message in parent.messages[max(0, index - _implied(parent)) : max(0, index + 1)]
            if not message.map_entry
        ]
        parents = found
    return [message.full_name for message in found]


def _implied(parent: File | Message) -> int:
    fields = [field for extend in parent.extends for field in extend.fields]
    if isinstance(parent, Message):
        fields += parent.fields
    return sum(bool(field.key or field.group) for field in fields)
