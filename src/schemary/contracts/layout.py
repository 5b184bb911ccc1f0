"""Where a schema's fields are, so that a rule's reads can be compared with what other rules change."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from schemary.contracts.fields import JSON_ROOT, TaggedField, field_of
from schemary.contracts.tag_paths import TagPaths
from schemary.formats.limits import MAX_NESTING
from schemary.formats.schema import Schema
from schemary.formats.shapes import Member, Shape
from schemary.model.contracts import Metadata

_MAX_POSITIONS = 10_000
"""In JSON Schema, tag paths can tell apart the uses of one subschema. Past this many, each subschema counts once."""


class Holder(NamedTuple):
    """A type, at one position in a record."""

    shape: Shape
    names: tuple[str, ...] = ()
    """Of the fields that lead to it."""
    path: str = ""

    @property
    def scope(self) -> str:
        return ".".join((JSON_ROOT, *self.names))


class Place(NamedTuple):
    field: TaggedField
    holder: Holder
    member: Member

    @property
    def inside(self) -> Holder:
        return Holder(self.member.shape, (*self.holder.names, self.member.name), self.field.path)


class Layout:
    def __init__(self, schema: Schema, metadata: Metadata | None) -> None:
        self._paths = TagPaths(metadata.tags if metadata else None)
        self._by_position = schema.format == "JSON" and bool(self._paths)
        self._by_name: dict[Shape, dict[str, Member]] = {}
        self.roots = [Holder(root) for root in schema.shapes()]
        self.places = list(self._below([*self.roots]))
        """Every field that Confluent's serializers reach."""

    def first_read(self, holder: Holder, path: Sequence[str], wanted: Callable[[TaggedField], bool]) -> str | None:
        """The path of a wanted field that lies on this path from the holder, or below its end."""
        holders = [holder]
        for name in path:
            # A name that no record declares is a key of a map.
            named = [place for each in holders for place in self._named(each, name)]
            if found := next((place for place in named if wanted(place.field)), None):
                return found.field.path
            maps = [each._replace(shape=part) for each in holders for part in _map_values(each.shape)]
            holders = list({(each.shape, each.names): each for each in (*(p.inside for p in named), *maps)}.values())
        return next((place.field.path for place in self._below(holders) if wanted(place.field)), None)

    def _below(self, holders: list[Holder]) -> Iterator[Place]:
        seen: set[tuple[Shape, str | None]] = set()
        for holder in holders:
            few = len(seen) < _MAX_POSITIONS and len(holder.names) < MAX_NESTING
            positional = self._by_position and few and self._paths.may_match(f"{holder.scope}.")
            for record in _records(holder.shape):
                if (key := (record, holder.scope if positional else None)) not in seen:
                    seen.add(key)
                    for place in self._members(holder._replace(shape=record)):
                        yield place
                        holders.append(place.inside)

    def _named(self, holder: Holder, name: str) -> Iterator[Place]:
        for record in _records(holder.shape):
            if record not in self._by_name:
                self._by_name[record] = {member.name: member for member in record.members}
            if member := self._by_name[record].get(name):
                field = field_of(member, holder.path, holder.scope, self._paths)
                yield Place(field, holder._replace(shape=record), member)

    def _members(self, holder: Holder) -> Iterator[Place]:
        scope = holder.scope
        for member in holder.shape.members:
            yield Place(field_of(member, holder.path, scope, self._paths), holder, member)


def _records(top: Shape) -> list[Shape]:
    """The shape, or the records in its unions, arrays and maps."""
    return [shape for shape in within(top) if shape.members]


def _map_values(top: Shape) -> list[Shape]:
    values = [part for shape in within(top) if shape.type == "MAP" for _, part in shape.parts]
    return [value.members[0].shape if value.members and value.members[0].implied else value for value in values]


def within(top: Shape) -> list[Shape]:
    """The shape, and those in its unions, arrays and maps."""
    shapes, seen = [top], {top}
    for shape in shapes:
        fresh = [part for _, part in shape.parts if part.reached and part not in seen]
        seen.update(fresh)
        shapes += fresh
    return shapes
