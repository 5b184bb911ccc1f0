"""A fault, seen from the candidate's side: what was and what is, and how to edit the candidate there."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from schemary.formats.avro.compat.faults import Fault, Place
from schemary.formats.avro.syntax.defaults import DefaultChecker
from schemary.formats.avro.syntax.document import Document
from schemary.formats.avro.syntax.model import (
    NO_DEFAULT,
    Container,
    Field,
    Named,
    Record,
    Type,
    Union,
    branches,
    children,
)
from schemary.formats.avro.syntax.printer import Printer
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Direction, Position
from schemary.formats.text.jsontext import plain

Patch = list[dict[str, Any]]

_MAX_ROUTE = 400
"""Steps in a finding's path. A chain of named types can be of any length."""

_MAX_PATCH_TYPES = 300
"""Types that a patch may write or remove, so that a finding stays small and quick to make."""


class Candidate(NamedTuple):
    document: Document
    names: Mapping[str, Named]
    mentioned: Collection[str]
    references: Mapping[str, Document]
    """However indirect, each by the name that its importer gives it."""
    earlier_names: Mapping[str, Named]


class Change:
    """Each edit gives None where it would not be sure to leave a valid schema."""

    def __init__(self, fault: Fault, direction: Direction, candidate: Candidate) -> None:
        self.fault, self.place, self.backward = fault, fault.place, direction == "backward"
        self._candidate = candidate
        self.new = self._side(self.place)
        self.old = self.place.writer if self.backward else self.place.reader
        self.path = self._path()

    def _side(self, place: Place) -> Type:
        return place.reader if self.backward else place.writer

    def _path(self) -> str:
        """As in `Schema.fields`, with the candidate's names."""
        steps = [f".{self.fault.field.name}"] if self.fault.field else []
        for place in islice(self.place.route(), _MAX_ROUTE):
            if place.fields:
                steps.append(f".{place.fields[not self.backward].name}")
            elif place.parent and isinstance(outer := place.parent.reader, Container) and outer is not place.reader:
                steps.append(outer.marker)
            elif place.parent and isinstance(union := self._side(place.parent), Union):
                steps.append(union.marker(self._side(place)))
        return "".join(reversed(steps)).removeprefix(".")

    def position(self, holder: Named | Field, key: str = "") -> Position | None:
        """Of one of the candidate's definitions, or of an attribute in it."""
        return self._position(holder, f"/{key}" if key else "")

    def type_position(self, place: Place | None = None) -> Position | None:
        """Of the candidate's type at `place`, or else here, where it is used."""
        holder, steps = self._site(place or self.place)
        return self._position(holder, steps) if holder else Position(pointer=steps)

    def redefined(self) -> Named | None:
        """The candidate's type here, if it replaces the earlier one in every field that used that."""
        gone = _only_in(self.old, self._candidate.names)
        come = _only_in(self.new, self._candidate.earlier_names)
        if len(gone) == len(come) == 1 and list(self.fault.others) == (gone if self.backward else come):
            return come[0]
        return None

    def _position(self, holder: Named | Field, steps: str) -> Position | None:
        if (pointer := self._candidate.document.pointer(holder.source)) is not None:
            return Position(pointer=pointer + steps)
        for name, document in self._candidate.references.items():
            if (pointer := document.pointer(holder.source)) is not None:
                return Position(file=name, pointer=pointer + steps)
        return None

    def set(self, holder: Named | Field, **values: Any) -> Patch | None:
        """Set attributes of a definition, or with `NO_DEFAULT` remove them."""
        return _set(self._candidate.document.pointer(holder.source), values)

    def annotate(self, **values: Any) -> Patch | None:
        """Set attributes of the candidate's type here."""
        if isinstance(self.new, Named):
            return self.set(self.new, **values)
        return _set(self._pointer(self.place), values)

    def append(self, holder: Named | Field, key: str, values: Sequence[Any]) -> Patch | None:
        pointer = self._candidate.document.pointer(holder.source)
        if key not in holder.source or pointer is None:
            return self.set(holder, **{key: list(values)})
        return [{"op": "add", "path": f"{pointer}/{key}/-", "value": value} for value in values]

    def drop_alias(self, holder: Named | Field, name: str) -> Patch | None:
        namespace = holder.namespace if isinstance(holder, Named) else ""
        kept = [alias for alias in holder.source["aliases"] if name not in (alias, f"{namespace}.{alias}")]
        return self.set(holder, aliases=kept or NO_DEFAULT)

    def rename(self, node: Named, like: Named) -> Patch | None:
        name = f"{node.namespace}.{like.short_name}".removeprefix(".")
        if node.name in self._candidate.mentioned or name in self._candidate.names:
            return None
        return self.set(node, name=name if "." in node.source["name"] else like.short_name)

    def make_optional(self, field: Field) -> Patch | None:
        written = plain(field.source["type"])
        members = written if isinstance(written, list) else [written]
        rest = [member for member, node in zip(members, branches(field.type), strict=True) if node.kind != "null"]
        return self.set(field, type=["null", *rest], default=None)

    def restore_field(self, field: Field) -> Patch | None:
        assert isinstance(self.new, Record)
        if self._print([field.type], self.new.namespace) is None:
            return None
        printer = Printer(self._common_names([field.type]) or ())
        return self.append(self.new, "fields", plain(printer.fields([field], self.new.namespace)))

    def widen(self, missing: Sequence[Type]) -> Patch | None:
        """Let the candidate's type here take `missing` too."""
        pointer, added = self._pointer(self.place), self._print(missing, self._namespace())
        if pointer is None or added is None:
            return None
        if isinstance(self.new, Union):
            return [{"op": "add", "path": f"{pointer}/-", "value": branch} for branch in added]
        written = plain(self._candidate.document.at(pointer))
        # The first branch is the one that a default must have.
        has_default = self.place.fields and self.place.fields[0].default is not NO_DEFAULT
        return [{"op": "replace", "path": pointer, "value": [written, *added] if has_default else [*added, written]}]

    def narrow(self, extra: Sequence[Type]) -> Patch | None:
        """Take branches out of the candidate's union here."""
        assert isinstance(self.new, Union)
        pointer, gone = self._pointer(self.place), set(extra)
        if pointer is None or not self._removable(extra):
            return None
        indexes = [index for index, branch in enumerate(self.new.branches) if branch in gone]
        kept = Union("union", "union", {}, [branch for branch in self.new.branches if branch not in gone])
        removals = [{"op": "remove", "path": f"{pointer}/{index}"} for index in reversed(indexes)]
        return removals + self._mend_default(kept)

    def revert(self) -> Patch | None:
        """Put the earlier type back here."""
        pointer, written = self._pointer(self.place), self._print([self.old], self._namespace())
        if pointer is None or written is None or not self._removable([self.new]):
            return None
        if self.place.parent and isinstance(union := self._side(self.place.parent), Union):
            clashes = any(branch.name == self.old.name and branch is not self.new for branch in union.branches)
            if clashes and union is not self.new:
                return None
        return [{"op": "replace", "path": pointer, "value": written[0]}, *self._mend_default(self.old)]

    def _mend_default(self, replacement: Type) -> Patch:
        """Drop the enclosing field's default if it does not suit `replacement`."""
        holder = next((place for place in self.place.route() if place.fields), None)
        if holder is None or holder.fields is None:
            return []
        new, old = holder.fields if self.backward else reversed(holder.fields)
        checker = DefaultChecker()
        if new.default is NO_DEFAULT or checker.fits(replacement if holder is self.place else old.type, new.default):
            return []
        return self.set(new, default=NO_DEFAULT) or []

    def _pointer(self, place: Place) -> str | None:
        holder, steps = self._site(place)
        start = self._candidate.document.pointer(holder.source) if holder else ""
        return None if start is None else start + steps

    def _site(self, place: Place) -> tuple[Field | None, str]:
        """The candidate's field that holds its type at `place`, if any does, and the JSON Pointer from there."""
        if place.fields:
            return place.fields[not self.backward], "/type"
        if place.parent is None:
            return None, ""
        (holder, steps), node, outer = self._site(place.parent), self._side(place), self._side(place.parent)
        if outer is node:
            return holder, steps
        if isinstance(outer, Union):
            return holder, f"{steps}/{outer.indexes[node]}"
        assert isinstance(outer, Container)
        return holder, f"{steps}/{outer.key}"

    def _namespace(self) -> str:
        holder = next((place.parent for place in self.place.route() if place.fields), None)
        record = self._side(holder) if holder else None
        return record.namespace if isinstance(record, Record) else ""

    def _common_names(self, nodes: Sequence[Type]) -> list[str] | None:
        """The names in the earlier version's `nodes` that the candidate defines too. None if no patch can hold them."""
        shared, seen, pending = [], set(nodes), list(nodes)
        for node in pending:
            if isinstance(node, Named) and node.name in self._candidate.names:
                if self._candidate.names[node.name].kind != node.kind:
                    return None
                shared.append(node.name)
                continue
            pending += [child for child in children(node) if child not in seen]
            seen.update(children(node))
            if len(pending) > _MAX_PATCH_TYPES:
                return None
        return shared

    def _print(self, nodes: Sequence[Type], namespace: str) -> list[Any] | None:
        shared = self._common_names(nodes)
        if shared is None:
            return None
        printer = Printer(shared)
        try:
            return [plain(printer.data(node, namespace)) for node in nodes]
        except InvalidSchema:
            return None

    def _removable(self, nodes: Sequence[Type]) -> bool:
        """Whether nothing else, here or in the type that replaces them, needs a name defined in `nodes`."""
        needed = set(self._common_names([self.old]) or ())
        pending = list(nodes)
        for node in pending:
            if isinstance(node, Named) and (node.name in self._candidate.mentioned or node.name in needed):
                return False
            pending += children(node)
            if len(pending) > _MAX_PATCH_TYPES:
                return False
        return True


def _only_in(node: Type, others: Mapping[str, Named]) -> list[Named]:
    """The named branches of `node` that the other version does not define as the same kind of type."""
    named = [branch for branch in branches(node) if isinstance(branch, Named)]
    return [branch for branch in named if branch.name not in others or others[branch.name].kind != branch.kind]


def _set(pointer: str | None, values: Mapping[str, Any]) -> Patch | None:
    if pointer is None:
        return None
    return [
        {"op": "remove", "path": f"{pointer}/{key}"}
        if value is NO_DEFAULT
        else {"op": "add", "path": f"{pointer}/{key}", "value": value}
        for key, value in values.items()
    ]
