"""Whether every document that is valid for one XML Schema is valid for another."""

from collections import deque
from dataclasses import replace
from math import inf

from schemary.formats.documents.report import Report
from schemary.formats.documents.xml.content import Element, Undecided, Wildcard, fewest, rejected_sequence
from schemary.formats.documents.xml.examples import Change, Examples, Place
from schemary.formats.documents.xml.model import ANY_TYPE, Attribute, Model, Type
from schemary.formats.documents.xml.rules import RULES
from schemary.formats.documents.xml.text import Node, children, local
from schemary.formats.documents.xml.values import Simple, covers
from schemary.formats.findings import Comparison, Direction

_OPTIONAL = {"element": 'minOccurs="0"', "attribute": 'use="optional"'}
_FEATURES = {
    "NILLABLE": ("xsi:nil", 'nillable="true"'),
    "DEFAULT": ("an empty value", "the default"),
    "MIXED_CONTENT": ("text between its children", 'mixed="true"'),
    "ANY_ATTRIBUTE": ("some undeclared attributes", "the xs:anyAttribute"),
}
_NO_TEXT = Simple("string", values=("",))
_ANY_TEXT = Simple("string")


def compare(candidate: Model, earlier: Model, direction: Direction, *, explain: bool) -> Comparison:
    report = Report(RULES, direction, explain=explain, no_example="No small document was found that shows this.")
    _Walk(*report.sides(candidate, earlier), report).run()
    return report.result


class _Walk:
    def __init__(self, reader: Model, writer: Model, report: Report) -> None:
        self._reader, self._writer, self._report = reader, writer, report
        self._examples = Examples(reader, writer)
        self._queue: deque[tuple[Place, Element]] = deque()
        self._seen: set[tuple[Type, Type] | tuple[Node, Node]] = set()

    def run(self) -> None:
        for name, written in self._writer.roots.items():
            place = Place(None, local(name), written)
            if name in self._reader.roots:
                self._queue.append((place, self._reader.roots[name]))
            else:
                self._refuse("root", place, Change(), name=name)
        self._drain()
        # Other schemas, and documents through xsi:type, reach named types that no element here does.
        for name, node in self._writer.named("type"):
            place = Place(None, local(name), None)
            if (other := self._reader.declared.get(("type", name))) is not None:
                self._types(place, self._reader.type(other), self._writer.type(node))
            elif self._report.direction == "backward" and (not self._writer.roots or self._writer.extends(node)):
                self._refuse("unknown", place, None, what="type", label="TYPE")
        self._drain()

    def _drain(self) -> None:
        while self._queue:
            place, taken = self._queue.popleft()
            written = place.element
            assert written is not None
            if not self._first_time((taken.node, written.node)):
                continue
            if written.nillable and not taken.nillable:
                self._feature("NILLABLE", place, Change(nil=True))
            for rule, name in _identity_rules(taken.node).items():
                if rule not in _identity_rules(written.node):
                    self._refuse("identity", place, None, constraint=name)
            reader, writer = self._reader.type_of(taken.node), self._writer.type_of(written.node)
            if _fills_in(written) and not _fills_in(taken) and reader.text and not reader.text.accepts(""):
                self._feature("DEFAULT", place, Change(text=""))
            if taken.fixed != written.fixed:
                reader = replace(reader, text=_fixed(reader.text or _ANY_TEXT, taken.fixed))
                writer = replace(writer, text=_fixed(writer.text or _ANY_TEXT, written.fixed))
            self._types(place, reader, writer)

    def _first_time(self, pair: tuple[Type, Type] | tuple[Node, Node]) -> bool:
        if pair in self._seen:
            return False
        self._seen.add(pair)
        return True

    def _types(self, place: Place, reader: Type, writer: Type) -> None:
        if reader is ANY_TYPE or not self._first_time((reader, writer)):
            return
        self._attributes(place, reader, writer)
        self._children(place, reader, writer)
        if reader.text or writer.text:
            taken, written = (each.text or (_ANY_TEXT if each.mixed else _NO_TEXT) for each in (reader, writer))
            self._value(place, "", taken, written)
        elif writer.mixed and not reader.mixed:
            self._feature("MIXED_CONTENT", place, Change(text="text"))

    def _value(self, place: Place, attribute: str, taken: Simple, written: Simple) -> None:
        if covers(taken, written):
            return
        change = None
        if self._report.explain:
            samples = written.samples(local(attribute) or place.name, taken)
            if (value := next((each for each in samples if not taken.accepts(each)), None)) is not None:
                change = Change(attribute=(attribute, value)) if attribute else Change(text=value)
        described = ("no text" if each is _NO_TEXT else each for each in (taken, written))
        self._refuse("value", place, change, *described, part=attribute and f"@{local(attribute)}")

    def _attributes(self, place: Place, reader: Type, writer: Type) -> None:
        others = reader.other_attributes
        for name, written in writer.attributes.items():
            if taken := reader.attributes.get(name):
                if self._first_time((taken.node, written.node)):
                    self._value(place, name, _fixed(taken.type, taken.fixed), _fixed(written.type, written.fixed))
            elif not _lets_through(others, name):
                self._part("unknown", "attribute", place, name, Change(attribute=(name, None)))
        for name, taken in reader.attributes.items():
            if taken.required and not (name in writer.attributes and writer.attributes[name].required):
                self._part("required", "attribute", place, name, Change())
            elif name not in writer.attributes and _lets_through(writer.other_attributes, name):
                self._undeclared_before(place, name, taken)
        if writer.other_attributes and not (others and others.covers(writer.other_attributes)):
            names = writer.other_attributes.stand_ins()
            self._feature("ANY_ATTRIBUTE", place, Change(attribute=(names[0], "1")) if names else None)

    def _undeclared_before(self, place: Place, name: str, taken: Attribute) -> None:
        """Under the writer's wildcard an attribute holds any text, unless it has a top-level declaration."""
        declaration = self._writer.declared.get(("attribute", name))
        written = None if declaration is None else self._writer.type_of(declaration).text
        self._value(place, name, _fixed(taken.type, taken.fixed), written or _ANY_TEXT)

    def _children(self, place: Place, reader: Type, writer: Type) -> None:
        taken = {leaf.name: leaf for leaf in reader.content.leaves() if isinstance(leaf, Element)}
        for leaf in writer.content.leaves():
            if isinstance(leaf, Element) and leaf.name in taken:
                self._queue.append((Place(place, local(leaf.name), leaf), taken[leaf.name]))
        if reader.content.shape() == writer.content.shape():
            return
        before = len(self._report.result.findings)
        self._counts(place, reader, writer)
        if len(self._report.result.findings) > before:
            return
        try:
            names = rejected_sequence(reader.content, writer.content)
        except Undecided:
            self._refuse("undecided", place, None)
        else:
            if names is not None:
                self._refuse("content", place, Change(children=names), children=", ".join(map(local, names[:20])))

    def _counts(self, place: Place, reader: Type, writer: Type) -> None:
        allowed, possible = reader.content.counts(), writer.content.counts()
        wildcards = [leaf for leaf in reader.content.leaves() if isinstance(leaf, Wildcard)]
        for name in possible | allowed:
            (least, most), (low, high) = allowed.get(name, (0, 0)), possible.get(name, (0, 0))
            too_many = high > most and not any(wildcard.matches(name) for wildcard in wildcards)
            if not too_many and low >= least:
                continue
            change = None
            if self._report.wants_example():
                shown = fewest(writer.content, name, int(most) + 1 if too_many else 0)
                change = Change(children=[each.name for each in shown])
            if not most or (least == 1 and not too_many):
                self._part("required" if most else "unknown", "element", place, name, change)
            else:
                self._refuse("occurs", place, change, _range(least, most), _range(low, high), part=local(name))

    def _part(self, rule: str, what: str, place: Place, name: str, change: Change | None) -> None:
        part = "@" * (what == "attribute") + local(name)
        self._refuse(rule, place, change, part=part, what=what, label=what.upper(), optional=_OPTIONAL[what])

    def _feature(self, label: str, place: Place, change: Change | None) -> None:
        what, setting = _FEATURES[label]
        self._refuse("feature", place, change, label=label, what=what, setting=setting)

    def _refuse(
        self, rule: str, place: Place, change: Change | None, *sides: object, part: str = "", **words: str
    ) -> None:
        path = place.path + (f"/{part}" if part else "")
        finding = self._report.refuse(rule, path, *sides, **{"name": path.lstrip("/"), **words})
        if change and self._report.wants_example() and (example := self._examples.document(place, change)):
            finding.example, finding.no_example = example, None


def _identity_rules(element: Node) -> dict[tuple[str | None, ...], str]:
    """The name of each key and uniqueness rule, by its kind and its paths."""
    return {
        (rule.tag, *(part.get("xpath") for part in children(rule, "selector", "field"))): rule.get("name", "")
        for rule in children(element, "key", "keyref", "unique")
    }


def _fills_in(element: Element) -> bool:
    """Whether a validator supplies its value when a document leaves it empty."""
    return element.fixed is not None or "default" in element.node.attrib


def _lets_through(wildcard: Wildcard | None, name: str) -> bool:
    return wildcard is not None and wildcard.matches(name) and not wildcard.strict


def _fixed(simple: Simple, value: str | None) -> Simple:
    return simple if value is None else replace(simple, values=(value,))


def _range(low: int, high: float) -> str:
    return f"{low} or more" if high == inf else f"{low} to {high:.0f}" if low != high else f"exactly {low}"
