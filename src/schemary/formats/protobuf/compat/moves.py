"""Fields and constants that keep their name and change their number."""

from collections.abc import Mapping
from typing import TypeVar

from schemary.formats.protobuf.syntax.tree import Constant, Declaration, Field, Reservations

T = TypeVar("T", Field, Constant)


def moves(
    writer: Declaration, reader: Declaration, written: Mapping[str, T], read: Mapping[str, T]
) -> list[tuple[T, T]]:
    """Given members by name. One that leaves its old number reserved, for an unused one, is a new member."""
    moved = [(old, read[name]) for name, old in written.items() if name in read and read[name].number != old.number]
    if not moved:
        return moved
    writer_reserves, reader_reserves = Reservations(writer.reserved), Reservations(reader.reserved)
    writer_uses, reader_uses = {each.number for each in written.values()}, {each.number for each in read.values()}
    return [
        (old, new)
        for old, new in moved
        if new.number in writer_uses
        or old.number in reader_uses
        or not (old.number in reader_reserves or new.number in writer_reserves)
    ]
