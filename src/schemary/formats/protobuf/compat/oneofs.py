"""Members that join or leave a oneof."""

from collections.abc import Iterator, Mapping

from schemary.formats.protobuf.compat.changes import Change
from schemary.formats.protobuf.syntax.tree import Field, Message


def keep_their_oneofs(written: Mapping[int, Field], read: Mapping[int, Field]) -> bool:
    """Whether none of the written fields joins or leaves one."""
    return all(old.oneof == (read[number].oneof if number in read else "") for number, old in written.items())


def oneof_changes(
    writer: Message, reader: Message, written: Mapping[int, Field], read: Mapping[int, Field]
) -> Iterator[Change]:
    """Given each message's fields by number. Dropping or dissolving a whole oneof is harmless."""
    for oneof in reader.oneofs:
        # Members of one of the writer's oneofs already exclude each other, so one stands for them all.
        origins: dict[str | int, Field] = {}
        shared = [written[member.number] for member in oneof.fields if member.number in written]
        for field in shared:
            origins.setdefault(field.oneof or field.number, field)
        if len(origins) > 1:
            rivals = list(origins.values())
            loose = [field for field in rivals if not field.oneof]
            kind = "MULTIPLE_FIELDS_MOVED_TO_ONEOF" if len(loose) > 1 else "FIELD_MOVED_TO_EXISTING_ONEOF"
            # Confluent sees neither groups nor extensions, nor that two oneofs merge.
            seen = [f for f in shared if f.number in writer.by_number and not (f.group or read[f.number].group)]
            lenient = len(seen) < 2 or all(field.oneof for field in seen)
            joiner = next(iter(loose or [field for field in rivals if field.oneof != oneof.name]))
            yield Change(kind, writer, reader, joiner, read[joiner.number], lenient=lenient, rivals=rivals)
    namesakes = {oneof.name for oneof in reader.oneofs}
    for oneof in writer.oneofs:
        members = [(field, read.get(field.number)) for field in oneof.fields]
        renamed = any(new and new.oneof for _, new in members)
        for old, new in members:
            if oneof.name in namesakes and (new is None or new.oneof != oneof.name):
                yield Change("ONEOF_FIELD_REMOVED", writer, reader, old, new, lenient=bool(old.group))
            elif renamed and new is None:
                yield Change("ONEOF_FIELD_REMOVED", writer, reader, old)
