"""A small document that is valid for the writer's schema and that the reader's rejects."""

from functools import cached_property
from typing import NamedTuple

from lxml import etree

from schemary.formats.documents.xml.content import Element, fewest
from schemary.formats.documents.xml.model import Model, Type
from schemary.formats.documents.xml.text import Node, local
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Example
from schemary.formats.limits import MAX_NESTING

MAX_ELEMENTS = 2000

_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"


class Place(NamedTuple):
    """An element of the writer's, by the route that reached it. A route from a named type starts with no element."""

    parent: "Place | None"
    name: str
    element: Element | None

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

    children: list[str] | None = None
    attribute: tuple[str, str | None] | None = None
    text: str | None = None
    nil: bool = False


class _TooLarge(Exception):
    pass


class Examples:
    def __init__(self, reader: Model, writer: Model) -> None:
        self._reader, self._writer = reader, writer
        self._left = 0
        self._changed: Node | None = None

    def document(self, place: Place, change: Change) -> Example | None:
        route = [each.element for each in place.route() if each.element]
        if len(route) < len(place.route()) or self._validators is None:
            return None
        reader, writer = self._validators
        self._left, self._changed = MAX_ELEMENTS, None
        try:
            root = self._build(route[0], route[1:], change, 0)
        except _TooLarge:
            return None
        if self._changed is None or not writer.validate(root) or reader.validate(root):
            return None
        # An error elsewhere in the document would prove some other change.
        here = root.getroottree().getpath(self._changed)
        errors = [each for each in reader.error_log if here in (each.path, (each.path or "").rpartition("/")[0])]
        about = local(change.attribute[0]) if change.attribute else ""
        errors.sort(key=lambda each: (about not in each.message, each.path != here))
        return Example(etree.tostring(root, encoding="unicode"), "fails", errors[0].message) if errors else None

    @cached_property
    def _validators(self) -> tuple[etree.XMLSchema, etree.XMLSchema] | None:
        try:
            return self._reader.validator(), self._writer.validator()
        except InvalidSchema:
            return None

    def _build(self, element: Element, route: list[Element], change: Change | None, depth: int) -> Node:
        self._left -= 1
        if self._left < 0 or depth > MAX_NESTING:
            raise _TooLarge
        node, declared = etree.Element(element.name), self._writer.type_of(element.node)
        own = Change()
        if change and not route:
            own, self._changed = change, node
        self._set_attributes(node, declared, own)
        if own.nil:
            node.set(_NIL, "true")
            return node
        text = element.fixed if own.text is None else own.text
        if text is None and declared.text:
            text = next(declared.text.samples(local(element.name)), "")
        # libxml2 fills in a default only where there is no text node at all.
        node.text = text or None
        names = own.children
        if names is None:
            names = [each.name for each in fewest(declared.content, *((route[0].name, 1) if route else ("", 0)))]
        known = {leaf.name: leaf for leaf in declared.content.leaves() if isinstance(leaf, Element)}
        for name in names:
            if route and name == route[0].name:
                node.append(self._build(route[0], route[1:], change, depth + 1))
                route = []
            else:
                node.append(self._build(known[name], [], None, depth + 1) if name in known else etree.Element(name))
        return node

    def _set_attributes(self, node: Node, declared: Type, change: Change) -> None:
        wanted, value = change.attribute or ("", None)
        for name, attribute in declared.attributes.items():
            if attribute.required or name == wanted:
                node.set(name, attribute.fixed or next(attribute.type.samples(local(name)), ""))
        if value is not None:
            node.set(wanted, value)
