"""A small document that is valid for the writer's schema and that the reader's rejects."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from lxml import etree

from schemary.formats.documents.xml.content import Element, Leaf, Wildcard, fewest, holding
from schemary.formats.documents.xml.model import Model
from schemary.formats.documents.xml.sniff import XSD
from schemary.formats.documents.xml.text import Node, local, namespace_of
from schemary.formats.documents.xml.types import SKIPPED, UNDECLARED, Type
from schemary.formats.documents.xml.values import Simple
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Example
from schemary.formats.limits import MAX_NESTING

MAX_ELEMENTS = 2000

_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_NIL, _TYPE = f"{{{_XSI}}}nil", f"{{{_XSI}}}type"


class Place(NamedTuple):
    """An element of the writer's, by the route that reached it. A route from a named type starts with no element."""

    parent: "Place | None"
    name: str
    element: Element | None
    leaf: Leaf | None = None
    """What lets it in, in its parent's content."""
    row: tuple[Leaf, ...] = ()
    """Its parent's children up to itself, where that matters."""
    rest: tuple[Leaf, ...] = ()
    xsi_type: str = ""

    def route(self) -> list["Place"]:
        places = [self]
        while parent := places[-1].parent:
            places.append(parent)
        return places[::-1]

    @property
    def path(self) -> str:
        places = self.route()
        return "/" * bool(places[0].element) + "/".join(place.name for place in places)


class Change(NamedTuple):
    """How one element departs from the smallest that is valid."""

    children: list[Leaf] | None = None
    attribute: tuple[str, str | None] | None = None
    text: str | None = None
    nil: bool = False
    xsi_type: str = ""
    full: bool = False
    """With every attribute that it and its children may have."""


PLAIN = (Change(), Change(nil=True))
"""The element as it is, or with no content where none can be found."""


class _TooLarge(Exception):
    pass


class Examples:
    def __init__(self, reader: Model, writer: Model) -> None:
        self._reader, self._writer = reader, writer
        self._left = 0
        self._changed: Node | None = None

    def document(self, place: Place, changes: Iterable[Change]) -> Example | None:
        """From the first of the changes that breaks."""
        for root, here, change in self._valid(place, changes):
            reader = self._validators[0]
            if reader.validate(root):
                continue
            # An error elsewhere in the document would prove some other change.
            log = reader.error_log.filter_from_errors()  # type: ignore[attr-defined]
            errors = [each for each in log if change.full or _is_near(each.path or "", here)]
            about = local(change.attribute[0]) if change.attribute else ""
            errors.sort(key=lambda each: (about not in each.message, each.path != here))
            if errors:
                return Example(etree.tostring(root, encoding="unicode"), "fails", errors[0].message)
        return None

    def misread(self, place: Place, change: Change, result: str) -> Example | None:
        """A document that both accept, and that leaves a value to the default."""
        for root, _, _ in self._valid(place, [change]):
            if self._validators[0].validate(root):
                return Example(etree.tostring(root, encoding="unicode"), "changes", result)
        return None

    def _valid(self, place: Place, changes: Iterable[Change]) -> Iterator[tuple[Node, str, Change]]:
        route = place.route()
        if route[0].element is None or not self._validators:
            return
        for change in changes:
            self._left, self._changed = MAX_ELEMENTS, None
            try:
                root = self._build(None, route, change, 0)
            except _TooLarge:
                continue
            if self._changed is not None and self._validators[1].validate(root):
                yield root, root.getroottree().getpath(self._changed), change

    @cached_property
    def _validators(self) -> tuple[etree.XMLSchema, ...]:
        try:
            return self._reader.validator(), self._writer.validator()
        except InvalidSchema:
            return ()

    def _build(self, parent: Node | None, route: list[Place], change: Change | None, depth: int) -> Node:
        """The first element of the route. The change is made to the last."""
        self._left -= 1
        if self._left < 0 or depth > MAX_NESTING:
            raise _TooLarge
        element, own = route[0].element, change if change and len(route) == 1 else Change()
        assert element is not None
        node, declared = self._open(parent, element, own.xsi_type or route[0].xsi_type)
        if own is change and self._changed is None:
            self._changed = node
        self._set_attributes(node, declared, own)
        if own.nil:
            node.set(_NIL, "true")
            return node
        text = element.fixed if own.text is None else own.text
        if text is None and declared.text:
            text = self._sample(declared.text, element.name)
        # libxml2 fills in a default only where there is no text node at all.
        node.text = text or None
        before, after = fewest(declared.content) if own.children is None else own.children, list[Leaf]()
        if len(route) > 1:
            before, after = _siblings(declared, route[1])
        filling = Change(full=True) if own.full else None
        for leaf in before:
            self._build(node, [self._filler(leaf)], filling, depth + 1)
        if len(route) > 1:
            self._build(node, route[1:], change, depth + 1)
        for leaf in after:
            self._build(node, [self._filler(leaf)], None, depth + 1)
        return node

    def _open(self, parent: Node | None, element: Element, xsi_type: str) -> tuple[Node, Type]:
        declared = self._writer.type_of(element.node)
        if not xsi_type and declared.abstract:
            xsi_type = next(iter(self._writer.replacements(element.node)), "")
        prefix = "xs" if namespace_of(xsi_type) == XSD else "t"
        prefixes = {prefix: namespace_of(xsi_type)} if namespace_of(xsi_type) else {}
        if parent is None:
            node = etree.Element(element.name, nsmap=prefixes)
        else:
            node = etree.SubElement(parent, element.name, nsmap=prefixes)
        if xsi_type:
            node.set(_TYPE, f"{prefix}:" * bool(prefixes) + local(xsi_type))
            if (named := self._writer.declared.get(("type", xsi_type))) is not None:
                declared = self._writer.type(named)
        return node, declared

    def _filler(self, leaf: Leaf) -> Place:
        if isinstance(leaf, Wildcard):
            names = [leaf.name] * bool(leaf.name) + [*self._writer.roots] * leaf.strict + leaf.stand_ins()
            admitted = (self._writer.admitted(leaf, name) for name in names if leaf.matches(name))
            leaf = next(filter(None, admitted), Element("any", SKIPPED))
        return Place(None, "", leaf)

    def _set_attributes(self, node: Node, declared: Type, change: Change) -> None:
        wanted, value = change.attribute or ("", None)
        for name, attribute in declared.attributes.items():
            if attribute.required or name == wanted or change.full:
                node.set(name, self._sample(attribute.type, name) if attribute.fixed is None else attribute.fixed)
        if value is not None:
            node.set(wanted, value)

    def _sample(self, simple: Simple, name: str) -> str:
        if simple.base == "ID" and simple.free:
            return f"id{self._left}"
        return next(simple.samples(local(name)), "")


def unchecked_content(element: Element) -> list[Change]:
    """Things that a wildcard lets through and that a declaration is likely to reject."""
    changes = [Change(), Change(text="text"), Change(attribute=("any", "1")), Change(nil=True)]
    changes.append(Change(children=[Element("any", UNDECLARED)]))
    return [*changes, Change(text="text", xsi_type=f"{{{XSD}}}int")] if element.node is SKIPPED else changes


def repetitions(declared: Type) -> Iterator[Change]:
    """Content that may break a key: the least there can be, and each child twice with the same values."""
    yield Change(full=True)
    for name in islice(declared.content.counts(), 20):
        for times in (2, 1):
            yield from (Change(children=fewest(declared.content, name, times), full=full) for full in (True, False))


def _siblings(declared: Type, place: Place) -> tuple[list[Leaf], list[Leaf]]:
    if place.row:
        return list(place.row[:-1]), list(place.rest)
    assert place.leaf is not None
    return holding(declared.content, place.leaf) or ([], [])


def _is_near(path: str, here: str) -> bool:
    return here in (path, path.rpartition("/")[0])
