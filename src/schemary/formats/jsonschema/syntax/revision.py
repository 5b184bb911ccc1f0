"""Reads only what a text changes in an earlier, valid schema, and takes the earlier nodes for the rest.

A subschema is kept if it is written as before and every reference within it leads to one that is kept.

The result means what the text does, so it shows that the text is valid and that a comparison passes. It cannot say
where anything is, since the nodes that it keeps belong to the earlier document.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from operator import getitem
from typing import Any

from schemary.formats.jsonschema.syntax.addresses import Place
from schemary.formats.jsonschema.syntax.document import Document
from schemary.formats.jsonschema.syntax.nodes import Node
from schemary.formats.jsonschema.syntax.reuse import Changes, Decoded, NotReusable
from schemary.formats.text.jsonpointer import pointer


@dataclass(eq=False, slots=True)
class _Link:
    """The references that are written alike under one base URI."""

    written: str
    base: str
    document: Document | None
    place: Place | None
    holders: set[int] = field(default_factory=set)
    """The identities of the objects that hold one, at any depth."""


class Basis:
    """A schema that has passed every check, and where its references lead."""

    def __init__(self, text: str, data: Any, references: Mapping[str, Document]) -> None:
        if type(data) is not dict:
            raise NotReusable
        self._decoded = Decoded.of(text, data)
        self.document = Document(data, references, validate=True)
        if self.document.dynamic:
            raise NotReusable
        self._links: dict[tuple[str, str], _Link] = {}
        self._to: dict[int, list[_Link]] = {}
        """By the identity of the object that they lead to."""
        self._through: dict[int, list[_Link]] = {}
        """By that of each object on the way to it."""
        self._indirect: list[_Link] = []
        """Those whose target a change anywhere else could replace."""
        for referrer, base in self.document.referrers:
            address = referrer.raw["$ref"], base
            link = self._links.get(address) or self._links.setdefault(address, self._link(*address))
            link.holders.update(self._way(referrer.path))

    def revised(self, text: str) -> Document:
        """Raises `NotReusable`, or an `InvalidSchema` that may not be the first in the text."""
        data, changes = self._decoded.revised(text)
        if "$schema" in changes.names or data.get("$schema") is not self.document.data.get("$schema"):
            raise NotReusable
        return _Revised(data, self, changes)

    def kept(self, revised: Document, changes: Changes) -> dict[int, Node]:
        nodes = self.document.nodes.copy()
        stale = self._moved(revised, changes) if self._links else []
        seen = set(stale)
        for link in stale:
            for holder in link.holders:
                if nodes.pop(holder, None):
                    further = [each for each in self._to.get(holder, ()) if each not in seen]
                    seen.update(further)
                    stale += further
        return nodes

    def _moved(self, revised: Document, changes: Changes) -> list[_Link]:
        """The links whose targets are no longer what they were."""
        if not changes.names.isdisjoint(("$id", "id")):
            return list(self._links.values())
        moved = [link for raw in changes.edited for link in self._to.get(id(raw), ())]
        moved += (link for raw in changes.dropped for link in self._through.get(id(raw), ()))
        for link in self._indirect:
            document, place = revised.locate(link.written, link.base)
            same_document = document is (revised if link.document is self.document else link.document)
            if not same_document or (place and id(place.raw)) != (link.place and id(link.place.raw)):
                moved.append(link)
        return list(dict.fromkeys(moved))

    def _link(self, written: str, base: str) -> _Link:
        document, place = self.document.locate(written, base)
        link = _Link(written, base, document, place)
        if document is self.document and place and type(place.raw) is dict:
            self._to.setdefault(id(place.raw), []).append(link)
            for step in self._way(place.keys):
                self._through.setdefault(step, []).append(link)
            if base == document.addresses.uri and written == f"#{pointer(*place.keys)}":
                return link
        self._indirect.append(link)
        return link

    def _way(self, keys: tuple[str | int, ...]) -> list[int]:
        return list(map(id, accumulate(keys, getitem, initial=self.document.data)))


class _Revised(Document):
    def __init__(self, data: Any, basis: Basis, changes: Changes) -> None:
        self._basis, self._changes = basis, changes
        super().__init__(data, basis.document.references, validate=True)

    def _read_before(self) -> dict[int, Node]:
        return self._basis.kept(self, self._changes)

    def _settled(self) -> Node:
        raise NotReusable
