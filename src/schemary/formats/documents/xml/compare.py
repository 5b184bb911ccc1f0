"""Whether every document that is valid for one XML Schema is valid for another.

`xsi:type` counts where it names a complex type that derives from the declared one. A document that needs no `xsi:type`
is taken to have none, since otherwise no type could ever be renamed or widened.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from math import inf

from schemary.formats.documents.report import Report
from schemary.formats.documents.xml.content import Element, Leaf, Wildcard, fewest
from schemary.formats.documents.xml.examples import PLAIN, Change, Place, repetitions, unchecked_content
from schemary.formats.documents.xml.identity import constraints
from schemary.formats.documents.xml.leaves import Leaves, fixed, is_same_value
from schemary.formats.documents.xml.matching import Match, Undecided, by_name, match
from schemary.formats.documents.xml.model import Model
from schemary.formats.documents.xml.refusals import Edit, Refusals
from schemary.formats.documents.xml.rules import RULES
from schemary.formats.documents.xml.text import Node, local
from schemary.formats.documents.xml.types import SKIPPED, TRUE, UNDECLARED, Type, forbidden
from schemary.formats.documents.xml.values import ANY_TEXT, NO_TEXT, Simple
from schemary.formats.findings import Comparison, Direction


def compare(candidate: Model, earlier: Model, direction: Direction, *, explain: bool) -> Comparison:
    report = Report(RULES, direction, explain=explain, no_example="No small document was found that shows this.")
    _Walk(*report.sides(candidate, earlier), report).run()
    return report.result


class _Walk:
    def __init__(self, reader: Model, writer: Model, report: Report) -> None:
        self._reader, self._writer, self._report = reader, writer, report
        self._refuse = Refusals(reader, writer, report)
        self._leaves = Leaves(reader, writer, self._refuse)
        self._queue: deque[tuple[Place, Element, Leaf]] = deque()
        self._seen: set[tuple[object, object]] = set()

    def run(self) -> None:
        for name, written in self._writer.roots.items():
            place = Place(None, local(name), written)
            if taken := self._reader.roots.get(name):
                self._queue.append((place, taken, taken))
            else:
                edit = written.node, self._reader.declared.get(("element", name))
                self._refuse.add("root", place, edit, PLAIN, name=name)
        self._drain()
        # Other schemas, and documents through xsi:type, reach named types that no element here does.
        for name, node in self._writer.named("type"):
            self._named_type(name, node)
        self._drain()
        for key, node in self._writer.declared.items() if self._report.direction == "backward" else ():
            other = self._reader.declared.get(key)
            if key[0] in ("type", "element") and forbidden(other, "final") - forbidden(node, "final"):
                self._refuse.final(key[1], (other,))

    def _named_type(self, name: str, node: Node) -> None:
        place, library = Place(None, local(name), None), not self._writer.roots
        written, other = self._writer.type(node), self._reader.declared.get(("type", name))
        if other is not None:
            taken = self._reader.type(other)
            if library and taken.abstract and not written.abstract:
                self._refuse.add("abstract", place, (other, node), ())
            if library and local(node.tag) == "complexType" and forbidden(other, "block") - forbidden(node, "block"):
                self._refuse.add("replacement", place, (other, node), (), type="a derived type")
            self._types(place, taken, written, (other, node))
        elif self._report.direction == "backward" and (library or self._writer.extends(node)):
            self._refuse.add("unknown", place, (node, None), (), what="type", label="TYPE")

    def _drain(self) -> None:
        while self._queue:
            place, taken, taker = self._queue.popleft()
            written = place.element
            assert written is not None
            if taken.node is SKIPPED or written.node.get("abstract") in TRUE:
                continue
            if written.node is SKIPPED or (written.node is UNDECLARED and taken.node is not UNDECLARED):
                wildcard = place.leaf.node if place.leaf else None
                edit = (taker.node, wildcard) if written.node is SKIPPED else (taken.node, None)
                self._refuse.add("unchecked", place, edit, unchecked_content(written))
            elif self._first_time(taken.node, written.node):
                self._element(place, taken, written)

    def _first_time(self, taken: object, written: object) -> bool:
        if (taken, written) in self._seen:
            return False
        self._seen.add((taken, written))
        return True

    def _element(self, place: Place, taken: Element, written: Element) -> None:
        edit, writer = (taken.node, written.node), self._writer.type_of(written.node)
        if taken.node.get("abstract") in TRUE and written.name not in self._writer.roots:
            self._refuse.add("abstract", place, edit, PLAIN)
        if _may_be_nil(written) and not _may_be_nil(taken) and taken.node is not UNDECLARED:
            self._refuse.feature("NILLABLE", place, edit, [Change(nil=True)])
        elif taken.nillable and not written.nillable and self._leaves.is_keyed(place.name):
            self._refuse.keyed(place, edit)
        for constraint, node in constraints(taken.node).items():
            self._refuse.scopes.append((place, writer))
            if not constraint.follows_from(constraints(written.node)):
                self._refuse.add("identity", place, (node, *edit), repetitions(writer), constraint=node.get("name", ""))
        if not writer.abstract:
            self._own_type(place, taken, written)
        self._replacements(place, taken, written)

    def _own_type(self, place: Place, taken: Element, written: Element) -> None:
        edit = taken.node, written.node
        reader, writer = self._reader.type_of(taken.node), self._writer.type_of(written.node)
        if reader.abstract:
            self._refuse.add("abstract", place, (reader.node, writer.node), PLAIN)
        self._defaults(place, taken, written, reader)
        if taken.fixed is not None or written.fixed is not None:
            # libxml2 compares an element's fixed value as text, and other validators as a value.
            exact = taken.fixed is not None and taken.fixed != written.fixed
            text = Simple("string") if exact else reader.text or ANY_TEXT
            reader = replace(reader, text=fixed(text, taken.fixed))
            writer = replace(writer, text=fixed(writer.text or ANY_TEXT, written.fixed))
        self._types(place, reader, writer, edit)

    def _defaults(self, place: Place, taken: Element, written: Element, reader: Type) -> None:
        edit = taken.node, written.node
        filled, meant = (each.node.get("default", each.fixed) for each in (taken, written))
        if filled != meant and None in (filled, meant) and self._leaves.is_keyed(place.name):
            self._refuse.keyed(place, edit)
        if meant is None or filled == meant:
            return
        if filled is None:
            if reader.text and not reader.text.accepts(""):
                self._refuse.feature("DEFAULT", place, edit, [Change(text="")])
        elif taken.fixed is None and not is_same_value(reader.text, filled, meant):
            self._refuse.default(place, edit, filled, meant)

    def _replacements(self, place: Place, taken: Element, written: Element) -> None:
        reader, writer = self._reader.type_of(taken.node), self._writer.type_of(written.node)
        for name, derived in self._writer.replacements(written.node).items():
            typed, other = place._replace(xsi_type=name), self._reader.declared.get(("type", name))
            if other is None:
                self._refuse.add(
                    "unknown", typed, (derived.node, None), PLAIN, what="type", label="TYPE", name=local(name)
                )
                continue
            offered = self._reader.type(other)
            if offered.abstract:
                self._refuse.add("abstract", typed, (other, derived.node), PLAIN, name=local(name))
            elif not offered.may_replace(reader, self._reader.blocked(taken.node)):
                by_type = forbidden(reader.node, "block") - forbidden(writer.node, "block")
                edit = (reader.node, writer.node) if by_type else (taken.node, written.node)
                self._refuse.add("replacement", typed, edit, PLAIN, type=local(name))
            else:
                self._types(typed, offered, derived, (other, derived.node))

    def _types(self, place: Place, reader: Type, writer: Type, edit: Edit) -> None:
        if self._first_time(reader, writer):
            self._leaves.attributes(place, reader, writer)
            self._children(place, reader, writer, edit)
            if not (reader.text or writer.text) and writer.mixed and not reader.mixed:
                self._refuse.feature("MIXED_CONTENT", place, (reader.node, writer.node, *edit), [Change(text="text")])
        if reader.text or writer.text:
            taken, written = (each.text or (ANY_TEXT if each.mixed else NO_TEXT) for each in (reader, writer))
            self._leaves.value(place, "", taken, written, edit)

    def _children(self, place: Place, reader: Type, writer: Type, edit: Edit) -> None:
        edit = (reader.node, writer.node, *edit)
        before = self._refuse.count
        if reader.content.shape() != writer.content.shape():
            self._counts(place, reader, writer, edit)
        matches = by_name(reader.content, writer.content)
        if self._refuse.count == before:
            try:
                matches, rejected = match(
                    reader.content, writer.content, self._reader.roots.keys() | self._writer.roots
                )
            except Undecided:
                self._refuse.add("undecided", place, edit, ())
            else:
                if rejected:
                    names = ", ".join(local(leaf.name) or "any" for leaf in rejected[0][:20])
                    self._refuse.add("content", place, edit, (Change(children=row) for row in rejected), children=names)
        for each in matches:
            self._queue += self._pairs(place, each, edit)

    def _pairs(self, place: Place, found: Match, edit: Edit) -> Iterator[tuple[Place, Element, Leaf]]:
        """Each element that a writer's leaf lets in, with the declaration that the reader then holds it to."""
        taker, leaf = found.taker, found.leaf
        names = [leaf.name or taker.name]
        if isinstance(leaf, Wildcard) and isinstance(taker, Wildcard):
            declared = (name for model in (self._reader, self._writer) for name, _ in model.named("element"))
            names = [] if taker.process == "skip" else [*declared, *leaf.stand_ins(taker.namespaces)]
        for name in dict.fromkeys(names):
            if not all(each.matches(name) for each in (leaf, taker) if isinstance(each, Wildcard)):
                continue
            written = leaf if isinstance(leaf, Element) else self._writer.admitted(leaf, name)
            taken = taker if isinstance(taker, Element) else self._reader.admitted(taker, name)
            if written is None and isinstance(taker, Element):
                written = Element(name, UNDECLARED)
            if written is None:
                continue
            child = Place(place, local(name), written, leaf, found.row, found.rest)
            if taken:
                yield child, taken, taker
            else:
                self._refuse.add("unchecked", child, (taker.node, written.node, *edit), PLAIN)

    def _counts(self, place: Place, reader: Type, writer: Type, edit: Edit) -> None:
        allowed, possible = reader.content.counts(), writer.content.counts()
        wildcards = [leaf for leaf in reader.content.leaves() if isinstance(leaf, Wildcard)]
        taken, written = ({leaf.name: leaf.node for leaf in each.content.leaves()} for each in (reader, writer))
        for name in possible | allowed:
            (least, most), (low, high) = allowed.get(name, (0, 0)), possible.get(name, (0, 0))
            too_many = high > most and not any(wildcard.matches(name) for wildcard in wildcards)
            if not too_many and low >= least:
                continue
            counts = [int(most) + 1, int(most) + 2] if too_many else []
            changes = (Change(children=fewest(writer.content, name, count)) for count in chain(counts, [0]))
            where = (taken.get(name), written.get(name), *edit)
            if not most or (least == 1 and not too_many):
                self._refuse.part("required" if most else "unknown", "element", place, name, where, changes)
            else:
                self._refuse.add(
                    "occurs", place, where, changes, _range(least, most), _range(low, high), part=local(name)
                )


def _may_be_nil(element: Element) -> bool:
    return element.nillable and element.fixed is None


def _range(low: int, high: float) -> str:
    return f"{low} or more" if high == inf else f"{low} to {high:.0f}" if low != high else f"exactly {low}"
