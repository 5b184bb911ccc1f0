"""Where in a schema's files a declaration stands."""

from contextlib import suppress
from xml.parsers import expat

from schemary.formats.documents.xml.parts import Part, Parts
from schemary.formats.documents.xml.text import Node, line
from schemary.formats.findings import Position


class Positions:
    def __init__(self, parts: Parts) -> None:
        self._parts = {part.schema.root: part for part in reversed(parts.all)}
        self._starts: dict[Node, dict[Node, tuple[int, int]]] = {}
        self._root = parts.all[0].schema.root

    def of(self, *nodes: Node | None) -> Position:
        """Of the first node that is in this schema, or else of the schema's root."""
        node = next(each for each in (*nodes, self._root) if each is not None and _root(each) in self._parts)
        part = self._parts[_root(node)]
        if part.schema.root not in self._starts:
            self._starts[part.schema.root] = _starts(part)
        row, column = self._starts[part.schema.root].get(node, (line(node), 1))
        return Position(file=part.name or None, line=row, column=column)


def _root(node: Node) -> Node:
    return node.getroottree().getroot()


def _starts(part: Part) -> dict[Node, tuple[int, int]]:
    """libxml2 keeps no columns, and gives the line on which a tag ends. It has accepted this text already."""
    parser = expat.ParserCreate()
    starts = []
    parser.StartElementHandler = lambda *_: starts.append((parser.CurrentLineNumber, parser.CurrentColumnNumber + 1))
    with suppress(expat.ExpatError):
        parser.Parse(part.schema.text.removeprefix("\ufeff"), True)
    return dict(zip(part.schema.root.iter("{*}*"), starts, strict=False))
