"""What becomes of an enum's constants. They are matched by number, so renaming one is harmless."""

from collections.abc import Iterator, Sequence

from schemary.formats.protobuf.compat.moves import moves
from schemary.formats.protobuf.syntax.tree import Constant, Enum

Pairs = Sequence[tuple[Constant | None, Constant | None]]


def enum_changes(
    writer: Enum, reader: Enum, *, drops_unknown: bool, replaced: bool, forward: bool
) -> Iterator[tuple[str, Pairs]]:
    """Each kind of change with the writer's and the reader's constants that it concerns.

    `replaced` says that the two go by different names, so that only their constants can show them to be one.
    """
    if replaced and (strangers := _strangers(writer, reader)):
        yield "ENUM_REPLACED", strangers
        return
    if set(reader.constants).issuperset(writer.constants):  # A draft shares its unchanged constants.
        return
    written, read = by_number(writer), by_number(reader)
    names = {each.name: each for each in writer.constants}, {each.name: each for each in reader.constants}
    if moved := moves(writer if forward else reader, *names, forward=forward):
        yield "ENUM_CONST_NUMBER_CHANGED", moved
    explained = {old.number for old, _ in moved}
    if lost := [(old, None) for number, old in written.items() if number not in read and number not in explained]:
        yield "CLOSED_ENUM_CONST_REMOVED" if drops_unknown else "ENUM_CONST_REMOVED", lost


def by_number(enum: Enum) -> dict[int, Constant]:
    """Of a number's aliases the first, which is the one that readers show."""
    found: dict[int, Constant] = {}
    for constant in enum.constants:
        found.setdefault(constant.number, constant)
    return found


def meanings(enum: Enum) -> dict[int, set[str]]:
    """Each number's names, also without the prefix that the style guide derives from the enum's name."""
    found: dict[int, set[str]] = {}
    prefix = _plain(enum.name)
    for constant in enum.constants:
        name = _plain(constant.name)
        found.setdefault(constant.number, set()).update((name, name.removeprefix(prefix)))
    return found


def _plain(name: str) -> str:
    return name.replace("_", "").upper()


def _strangers(writer: Enum, reader: Enum) -> Pairs:
    old, new, read = meanings(writer), meanings(reader), by_number(reader)
    pairs = [(each, read[n]) for n, each in by_number(writer).items() if n in new and old[n].isdisjoint(new[n])]
    # Zero leaves no trace in a record, so it makes the poorest example.
    return sorted(pairs, key=lambda pair: pair[0].number == 0)
