"""A reader that declares only some of the writer's messages and fields."""

from collections.abc import Iterator

from schemary.formats import effort, needs
from schemary.formats.findings import Comparison, Direction
from schemary.formats.protobuf.compat import verdict
from schemary.formats.protobuf.compat.catalog import Catalog
from schemary.formats.protobuf.compat.changes import Change, Route, Step
from schemary.formats.protobuf.compat.diff import MAX_ROUTE, Diff
from schemary.formats.protobuf.compat.positions import Positions
from schemary.formats.protobuf.compat.wording import Wording
from schemary.formats.protobuf.syntax.tree import Field, Message

_LEFT_OUT = ("MESSAGE_REMOVED", "MESSAGE_MOVED", "REQUIRED_FIELD_REMOVED", "ONEOF_FIELD_REMOVED", "PACKAGE_CHANGED")
"""These say only that the reader leaves something out, or puts it elsewhere in its file. Its bytes do not care."""

Pairs = dict[Message, tuple[Message, Route]]
"""For each of the reader's messages, the writer's that it reads, and the fields that lead to an imported one."""
Needed = dict[Message, dict[Field, str]]
"""The reader's messages and fields that the latest version has, each field with its name there."""


def compare(
    candidate: Catalog, other: Catalog, direction: Direction, latest: Catalog | None, *, explain: bool
) -> Comparison:
    writer, reader = (other, candidate) if direction == "backward" else (candidate, other)
    pairs = _pairs(writer, reader)
    needed = _needed(latest, reader) if latest else {}
    removals = list(_removals(writer, pairs, needed))
    # Whatever the reader calls a field, it means the one that the latest version has at that number.
    names = {field: name for fields in needed.values() for field, name in fields.items()}
    lost = {change.read for change in removals if change.read}
    changes = [
        change
        for change in Diff(writer, reader, forward=direction == "forward", names=names).changes
        if change.kind not in _LEFT_OUT and (change.moves or change.read not in lost)
    ]
    renumbered = {read for change in changes for _, read in change.moves}
    removals = [change for change in removals if change.read not in renumbered]
    if not (pairs or removals) and writer.subject.messages:
        changes.append(Change("MESSAGE_REMOVED", writer.subject.messages[0], parent=reader.subject))
    if not (changes or removals):
        return Comparison()
    positions = Positions(writer, writes=True)
    reported = [(change, needs.removed(_path(change), positions.of(change))) for change in removals]
    result = Comparison([finding for _, finding in reported])
    reported += verdict.report(result, changes, Wording([other], candidate, direction), other, lenient=False)
    if explain:
        verdict.prove(reported, writer, reader)
    return result


def paths_read(writer: Catalog, reader: Catalog) -> Iterator[str]:
    for read, (written, _) in _pairs(writer, reader).items():
        if written.file is writer.subject and not written.map_entry:
            yield written.local_name
            yield from (f"{written.local_name}.{each.name}" for each in written.fields if each.number in read.by_number)


def _pairs(writer: Catalog, reader: Catalog) -> Pairs:
    """The files' own messages meet by name, and the others through the fields that hold them."""
    by_name = {message.local_name: message for message in writer.subject.all_messages()}
    pairs: Pairs = {
        message: (by_name[message.local_name], ())
        for message in reader.subject.all_messages()
        if message.local_name in by_name
    }
    pending = list(pairs)
    for message in effort.checked(pending):
        namesake, route = pairs[message]
        written = writer.fields(namesake)
        for number, field in reader.fields(message).items():
            held = written[number].target if number in written else None
            if isinstance(held, Message) and isinstance(field.target, Message) and field.target not in pairs:
                pairs[field.target] = held, (*route[-MAX_ROUTE:], Step(namesake, message, number))
                pending.append(field.target)
    return pairs


def _needed(latest: Catalog, reader: Catalog) -> Needed:
    needed: Needed = {}
    for message, (old, _) in _pairs(latest, reader).items():
        had = latest.fields(old)
        needed[message] = {field: latest.name(had[n]) for n, field in reader.fields(message).items() if n in had}
    return needed


def _removals(writer: Catalog, pairs: Pairs, needed: Needed) -> Iterator[Change]:
    held = {field.target for message, fields in needed.items() for field in fields if field.target is not message}
    for message, fields in needed.items():
        if message in pairs:
            new, route = pairs[message]
            has = writer.fields(new)
            lost = (field for field in fields if field.number not in has)
            yield from (Change(needs.NEEDED_FIELD_REMOVED, new, message, None, field, route) for field in lost)
        elif message not in held:
            # One that a field holds is lost with that field, which is reported.
            yield Change(needs.NEEDED_FIELD_REMOVED, None, message)


def _path(change: Change) -> str:
    assert change.reader
    return change.reader.local_name + (f".{change.read.name}" if change.read else "")
