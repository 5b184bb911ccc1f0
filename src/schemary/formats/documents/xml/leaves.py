"""Compares what two versions allow as an element's text and in its attributes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice, zip_longest

from lxml import etree

from schemary.formats.documents.xml.examples import Change, Place
from schemary.formats.documents.xml.identity import keyed_names
from schemary.formats.documents.xml.inclusion import compares_alike, covers
from schemary.formats.documents.xml.model import Model
from schemary.formats.documents.xml.refusals import Edit, Refusals
from schemary.formats.documents.xml.sniff import XSD
from schemary.formats.documents.xml.text import Node, local
from schemary.formats.documents.xml.types import Attribute, Type
from schemary.formats.documents.xml.values import ANY_TEXT, NO_TEXT, Simple

_BOOLEANS = (("true", "1"), ("false", "0"))


class Leaves:
    def __init__(self, reader: Model, writer: Model, refusals: Refusals) -> None:
        self._reader, self._writer, self._refuse = reader, writer, refusals

    def value(self, place: Place, attribute: str, taken: Simple, written: Simple, edit: Edit) -> None:
        part = attribute and f"@{local(attribute)}"
        if taken == written:
            return
        edit = (*_edited_types(taken, written), *edit)
        if not covers(taken, written):
            described = ("no text" if each is NO_TEXT else each for each in (taken, written))
            self._refuse.add("value", place, edit, _rejected(place, attribute, taken, written), *described, part=part)
            return
        loses_id = written.base == "ID" and taken.base != "ID" and self._refers_to_ids
        if loses_id or (self.is_keyed(part or place.name) and not compares_alike(taken, written)):
            self._refuse.keyed(place, edit, part)

    def attributes(self, place: Place, reader: Type, writer: Type) -> None:
        names = [*writer.attributes, *reader.attributes]
        if others := writer.other_attributes:
            if not (reader.other_attributes and reader.other_attributes.covers(others)):
                self._wildcard(place, reader, writer)
            else:
                names += (name for model in (self._writer, self._reader) for name, _ in model.named("attribute"))
        for name in dict.fromkeys(names):
            taken, written = self._reader.attribute(reader, name), self._writer.attribute(writer, name)
            if taken and taken.required and not (written and written.required):
                self._refuse.part(
                    "required", "attribute", place, name, (taken.node, *_holders(written, writer)), [Change()]
                )
            if written and taken:
                self._attribute(place, name, taken, written)
            elif written:
                value = next(fixed(written.type, written.fixed).samples(local(name)), None)
                edit = written.node, None, reader.node
                self._refuse.part("unknown", "attribute", place, name, edit, [Change(attribute=(name, value))])
            elif taken and (taken.default, taken.fixed) != (None, None) and self.is_keyed(f"@{local(name)}"):
                self._refuse.keyed(place, (taken.node, None, writer.node), f"@{local(name)}")

    def is_keyed(self, name: str) -> bool:
        return name in self._keyed or "*" in self._keyed

    def _attribute(self, place: Place, name: str, taken: Attribute, written: Attribute) -> None:
        edit, part = (taken.node, written.node), f"@{local(name)}"
        self.value(place, name, fixed(taken.type, taken.fixed), fixed(written.type, written.fixed), edit)
        filled, meant = (each.default if each.fixed is None else each.fixed for each in (taken, written))
        if written.required or filled == meant:
            return
        if filled is not None and meant is not None:
            if taken.fixed is None and not is_same_value(taken.type, filled, meant):
                self._refuse.default(place, edit, filled, meant, part)
        elif self.is_keyed(part):
            self._refuse.keyed(place, edit, part)

    def _wildcard(self, place: Place, reader: Type, writer: Type) -> None:
        taken, written = reader.other_attributes, writer.other_attributes
        assert written is not None
        changes = [
            Change(attribute=(name, "1")) for name in written.stand_ins(taken.namespaces if taken else frozenset())
        ]
        for name, _ in islice(self._writer.named("attribute"), 20):
            if found := self._writer.attribute(writer, name):
                changes.append(Change(attribute=(name, next(fixed(found.type, found.fixed).samples(local(name)), ""))))
        self._refuse.feature(
            "ANY_ATTRIBUTE", place, (written.node, taken.node if taken else None, reader.node), changes
        )

    @cached_property
    def _keyed(self) -> set[str]:
        return keyed_names([part.schema.root for part in self._reader.parts.all])

    @cached_property
    def _refers_to_ids(self) -> bool:
        nodes = (node for part in self._reader.parts.all for node in part.schema.root.iter(f"{{{XSD}}}*"))
        return any("IDREF" in value for node in nodes for value in node.values())


def fixed(simple: Simple, value: str | None) -> Simple:
    if value is None:
        return simple
    if simple.base == "boolean":  # It takes no enumeration.
        return Simple("token", values=next((pair for pair in _BOOLEANS if value.strip() in pair), (value,)))
    return replace(simple, values=(value,))


def is_same_value(simple: Simple | None, one: str, other: str) -> bool:
    return fixed(simple or ANY_TEXT, one).accepts(other)


def _holders(written: Attribute | None, writer: Type) -> Edit:
    return written.node if written else None, writer.node


def _rejected(place: Place, attribute: str, taken: Simple, written: Simple) -> Iterator[Change]:
    samples = written.samples(local(attribute) or place.name, taken)
    for value in islice((each for each in samples if not taken.accepts(each)), 4):
        yield Change(attribute=(attribute, value)) if attribute else Change(text=value)


def _edited_types(taken: Simple, written: Simple) -> tuple[Node, ...]:
    """The definition that was edited, if both versions reach it by the same names. Many declarations may share it."""
    for one, other in zip_longest(taken.nodes, written.nodes):
        if one is None or other is None or one.get("name") != other.get("name"):
            break
        if etree.tostring(one, with_tail=False) != etree.tostring(other, with_tail=False):
            return one, other
    return ()
