"""Fields and constants that keep their name and change their number."""

from collections.abc import Mapping
from typing import TypeVar

from schemary.formats.protobuf.syntax.tree import Constant, Declaration, Field, Reservations

T = TypeVar("T", Field, Constant)


def moves(
    candidate: Declaration, written: Mapping[str, T], read: Mapping[str, T], *, forward: bool
) -> list[tuple[T, T]]:
    """Given members by name. One whose old number the candidate reserves, and whose new one was unused, is new."""
    moved = [(old, read[name]) for name, old in written.items() if name in read and read[name].number != old.number]
    if not moved:
        return moved
    reserved = Reservations(candidate.reserved)
    writer_uses, reader_uses = {each.number for each in written.values()}, {each.number for each in read.values()}
    return [
        (old, new)
        for old, new in moved
        if new.number in writer_uses or old.number in reader_uses or (new if forward else old).number not in reserved
    ]
