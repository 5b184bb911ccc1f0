"""Applies a function to the values of a record's fields, as Confluent's field rules do."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from schemary.contracts.fields import JSON_ROOT, TaggedField, field_of
from schemary.contracts.tag_paths import TagPaths
from schemary.formats.errors import InvalidValue
from schemary.formats.schema import Schema
from schemary.formats.shapes import Branches, FieldType, Member, Shape, reachable
from schemary.model.contracts import Metadata

# Records of a recursive schema can take ever new paths. Past this, the plan is begun anew.
_MAX_PLANNED_FIELDS = 50_000


class Leaf(NamedTuple):
    """Where a value is met: in a field, past its unions, arrays and maps."""

    field: TaggedField
    type: FieldType
    """Of this value."""
    logical: str
    """Avro's logical type, if the value is decoded to that type's natural form."""
    element: bool
    """Whether it is in an array or a map. Confluent ignores what a condition says of those."""


Transform = Callable[[Leaf, Any, Any], Any]
"""Takes the leaf, its value and the record that holds the field, and gives the new value."""

_Step = Callable[[Any, Any, Transform], Any]
"""Takes a value, the record that holds it and the transform. Gives the very same object if nothing changed."""


class _Place(NamedTuple):
    path: str
    scope: str
    field: TaggedField | None = None
    """The field whose value this is, if the transform is to see it."""
    element: bool = False
    unions: tuple[Shape, ...] = ()
    """Those already entered for this very value. JSON Schema lets them form a loop."""


class FieldWalker:
    """For the fields that have one of `tags`, or for all if there are none. Build it once, and call it per record."""

    def __init__(
        self, schema: Schema, metadata: Metadata | None, tags: Collection[str] | None, message: str | None = None
    ) -> None:
        self._tags = frozenset(tags or ())
        written = (metadata.tags if metadata else None) or {}
        self._paths = TagPaths(written)
        self._wanted = TagPaths({path: self._tags.intersection(names) for path, names in written.items()})
        self._by_position = schema.format == "JSON" and bool(self._wanted)
        self._root = schema.shape(message)
        self._promising = self._shapes_with_fields()
        self._plan()

    def __bool__(self) -> bool:
        """False if it is sure that no record has such a field."""
        return self._step is not None

    def __call__(self, record: Any, transform: Transform) -> Any:
        """`record` is as `Codec.decode` gives it, and is left as it is: what changes is copied."""
        if self._planned > _MAX_PLANNED_FIELDS:
            self._plan()
        try:
            return self._step(record, None, transform) if self._step else record
        except RecursionError:
            raise InvalidValue("the value is nested too deeply") from None

    def _plan(self) -> None:
        self._planned = 0
        self._step = self._step_for(self._root, _Place("", JSON_ROOT))

    def _shapes_with_fields(self) -> set[Shape]:
        """Those that lead to a field of interest, wherever in a record they are."""
        holders: dict[Shape, list[Shape]] = defaultdict(list)
        found = []
        for shape in reachable(self._root):
            for child in (*(member.shape for member in shape.members), *(part for _, part in shape.parts)):
                holders[child].append(shape)
            if any(self._is_wanted(member) for member in shape.members):
                found.append(shape)
        seen = set(found)
        for shape in found:
            fresh = set(holders[shape]) - seen
            seen |= fresh
            found += fresh
        return seen

    def _is_wanted(self, member: Member) -> bool:
        if not self._tags or not self._tags.isdisjoint(member.tags):
            return True
        return bool(member.full_name and self._wanted.tags_of(member.full_name))

    def _step_for(self, shape: Shape, place: _Place) -> _Step | None:
        if not shape.reached or shape in place.unions:
            return None
        if shape.type != "RECORD" and not shape.parts:
            if place.field is None or shape.is_union or shape.type in ("ARRAY", "MAP"):
                return None
            leaf = Leaf(place.field, shape.type, shape.logical, place.element)
            return lambda value, holder, transform: transform(leaf, value, holder)
        promising = shape in self._promising or (self._by_position and self._wanted.may_match(f"{place.scope}."))
        if shape.type == "RECORD":
            return self._record(shape, place) if promising else None
        if not (promising or place.field):
            return None
        if shape.is_union:
            place = place._replace(unions=(*place.unions, shape))
        else:
            place = place._replace(unions=(), element=True)
        return self._parts(shape, place)

    def _parts(self, shape: Shape, place: _Place) -> _Step | None:
        def step_for(marker: str, part: Shape) -> _Step | None:
            return self._step_for(part, place._replace(path=place.path + marker))

        if not shape.is_union:
            # Planned on first use, since an array can hold itself with no record between.
            return _container(lambda: step_for(*shape.parts[0]), list if shape.type == "ARRAY" else dict)
        steps = [step_for(*part) for part in shape.parts]
        present = [step for step in steps if step]
        if not present:
            return None
        if shape.branches:
            return _union(shape.branches, steps)
        return present[0] if len(present) == 1 else _all(present)

    def _member(self, member: Member, place: _Place) -> _Step | None:
        self._planned += 1
        field = field_of(member, place.path, place.scope, self._paths)
        wanted = not self._tags or not self._tags.isdisjoint(field.tags)
        return self._step_for(member.shape, _Place(field.path, field.full_name, field if wanted else None))

    def _record(self, shape: Shape, place: _Place) -> _Step | None:
        if shape.members and shape.members[0].implied:
            return self._member(shape.members[0], place)
        steps: list[tuple[str, Any, _Step]] | None = None

        def step(record: Any, _: Any, transform: Transform) -> Any:
            nonlocal steps
            if type(record) is not dict:
                return record
            if steps is None:
                steps = [(one.name, one.zero, inner) for one in shape.members if (inner := self._member(one, place))]
            result = record
            for name, zero, inner in steps:
                old = record.get(name, zero)
                if (old is not None or name in record) and (new := inner(old, result, transform)) is not old:
                    if result is record:
                        result = record.copy()
                    result[name] = new
            return result

        return step


def _container(plan: Callable[[], _Step | None], kind: Any) -> _Step:
    planned: list[_Step | None] = []

    def step(items: Any, holder: Any, transform: Transform) -> Any:
        if not planned:
            planned.append(plan())
        inner, result = planned[0], items
        if inner and type(items) is kind:
            for key, old in enumerate(items) if kind is list else items.items():
                if (new := inner(old, holder, transform)) is not old:
                    if result is items:
                        result = items.copy()
                    result[key] = new
        return result

    return step


def _union(branches: Branches, steps: list[_Step | None]) -> _Step:
    def step(value: Any, holder: Any, transform: Transform) -> Any:
        result = value
        for index, given in branches.of(value):
            old = given if result is value else result
            if (inner := steps[index]) and (new := inner(old, holder, transform)) is not old:
                result = branches.holding(index, new, labelled=given is not value)
        return result

    return step


def _all(steps: list[_Step]) -> _Step:
    def step(value: Any, holder: Any, transform: Transform) -> Any:
        for inner in steps:
            value = inner(value, holder, transform)
        return value

    return step
