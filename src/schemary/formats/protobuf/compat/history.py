"""Numbers that a candidate adds, and that an earlier version used or reserved for something else.

Records outlive the versions that a level compares, so this holds at every level. Types are matched by full name.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from schemary.formats import effort
from schemary.formats.protobuf.compat import enums
from schemary.formats.protobuf.compat.catalog import Catalog
from schemary.formats.protobuf.compat.changes import Change
from schemary.formats.protobuf.compat.diff import Diff
from schemary.formats.protobuf.syntax.tree import Constant, Enum, Field, Message, Reservations, spans
from schemary.formats.schema import Number


def added(candidate: Catalog, earlier: Catalog) -> list[Number]:
    found: list[Number] = []
    for declared, numbers, _ in _beyond(candidate, earlier):
        if numbers:
            found += [(declared.full_name, number) for number in (*sorted(numbers), None)]
    return found


def dropped(earlier: Catalog, later: Catalog | None) -> list[Number]:
    found: list[Number] = []
    for declared, numbers, successor in _beyond(earlier, later):
        found += [(declared.full_name, number) for number in numbers]
        if declared.reserved:
            kept = Reservations(successor.reserved if successor else [])
            if any(kept.next_free(first) <= last for first, last in spans(declared.reserved)):
                found.append((declared.full_name, None))
    return found


def reuses(candidate: Catalog, history: Sequence[Catalog]) -> Iterator[tuple[int, Change]]:
    """Each change with the index of the version that it is against. `history` ends with the latest."""
    diff = cache(lambda index: Diff(history[index], candidate))
    for index, former, declared, old, new in claims(candidate, history):
        if old:
            change = _reuse(diff(index), former, declared, old, new)
        else:
            change = _change("RESERVED_NUMBER_USED", diff(index), former, declared, None, new)
        if change:
            yield index, change


class Claim(NamedTuple):
    index_in_history: int
    former: Message | Enum
    declared: Message | Enum
    old: Field | Constant | None
    """None if the number was reserved."""
    new: Field | Constant


def claims(candidate: Catalog, history: Sequence[Catalog]) -> Iterator[Claim]:
    """The numbers that the candidate adds and that are not new, whether or not they keep their meaning."""
    for declared, numbers, _ in _beyond(candidate, history[-1]):
        if not numbers:
            continue
        members, unclaimed = _members(candidate, declared), set(numbers)
        older = [(index, found) for index, each in enumerate(history) if (found := _namesake(declared, each))]
        # The last use decides, so that a field can come back to the number that was reserved after it.
        for index, former in reversed(older):
            effort.check()
            used = _members(history[index], former)
            for number in sorted(used.keys() & unclaimed):
                unclaimed.remove(number)
                yield Claim(index, former, declared, used[number], members[number])
        for index, former in reversed(older):
            reserved = Reservations(former.reserved)
            for number in sorted(number for number in unclaimed if number in reserved) if former.reserved else ():
                unclaimed.remove(number)
                yield Claim(index, former, declared, None, members[number])


def _members(catalog: Catalog, declared: Message | Enum) -> Mapping[int, Field | Constant]:
    return catalog.fields(declared) if isinstance(declared, Message) else enums.by_number(declared)


def _namesake(declared: Message | Enum, catalog: Catalog | None) -> Message | Enum | None:
    found = catalog.types.get(declared.full_name) if catalog else None
    return found if type(found) is type(declared) else None


def _beyond(own: Catalog, other: Catalog | None) -> Iterator[tuple[Message | Enum, set[int], Message | Enum | None]]:
    """Each type with the numbers that its namesake in `other` lacks, and that namesake."""
    for declared in own.types.values():
        namesake = _namesake(declared, other)
        if (namesake is declared and not own.extensions) or (isinstance(declared, Message) and declared.map_entry):
            continue
        theirs = _members(other, namesake) if other and namesake else {}
        if isinstance(declared, Message) and declared.delta and declared.delta.stored is namesake:
            yield declared, {field.number for field in declared.delta.parsed if field.number not in theirs}, namesake
        else:
            yield declared, _members(own, declared).keys() - theirs.keys(), namesake


def _reuse(
    diff: Diff, former: Message | Enum, declared: Message | Enum, old: Field | Constant, new: Field | Constant
) -> Change | None:
    if isinstance(former, Enum) and isinstance(declared, Enum):
        if not enums.meanings(former)[old.number].isdisjoint(enums.meanings(declared)[new.number]):
            return None
        return _change("ENUM_CONST_NUMBER_REUSED", diff, former, declared, old, new)
    change = _change("FIELD_NUMBER_REUSED", diff, former, declared, old, new)
    if change and old.name == new.name:
        change.cause = next((each for each in diff.changes if each.read is new and not each.is_warning), None)
        return change.cause and change
    return change


def _change(
    kind: str,
    diff: Diff,
    former: Message | Enum,
    declared: Message | Enum,
    old: Field | Constant | None,
    new: Field | Constant,
) -> Change | None:
    """None for an imported message that no record of the earlier version can hold."""
    if isinstance(former, Enum) and isinstance(declared, Enum):
        assert isinstance(new, Constant)
        assert not isinstance(old, Field)
        change = Change(kind, enums=(former, declared), constants=[(old, new)])
        if holder := diff.holders.get((former, declared)):
            change.writer, change.reader, change.written, change.read = holder
            change.route = diff.routes[holder[0], holder[1]]
        return change
    assert isinstance(former, Message)
    assert isinstance(declared, Message)
    assert isinstance(new, Field)
    assert not isinstance(old, Constant)
    route = diff.routes.get((former, declared))
    return None if route is None else Change(kind, former, declared, old, new, route)
