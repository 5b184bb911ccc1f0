"""XML text to a tree. Nothing that a document names is opened, and libxml2 bounds depth and entity expansion."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias, cast

from lxml import etree

from schemary.formats.errors import InvalidSchema

Node: TypeAlias = etree._Element

_POSITION = re.compile(r",? (?:use XML_PARSE_HUGE.*|see xmlCtxt.*|line \d+, column \d+.*)", re.DOTALL)


class _Known(etree.Resolver):
    """Answers for every URL, because libxml2 opens the ones that a resolver passes over."""

    def __init__(self, documents: Mapping[str, bytes]) -> None:
        self._documents = documents

    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        return self.resolve_string(self._documents.get(url, b"<refused/>"), context, base_url=url)


def read(text: str, documents: Mapping[str, bytes] | None = None) -> Node:
    """The root element. `documents` are all that a schema compiled from it can include, by URL."""
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities="internal",  # type: ignore[arg-type]
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    parser.resolvers.add(_Known(documents or {}))
    try:
        return etree.fromstring(text.encode(errors="surrogatepass"), parser)
    except etree.XMLSyntaxError as error:
        reason = _POSITION.sub("", error.msg or "the document is empty").strip()
        if reason.startswith("Entity"):
            reason += " (external entities are never read)"
        raise InvalidSchema(reason, error.lineno or 1, error.offset) from None


def canonical(text: str) -> str:
    """Canonical XML, without comments or the white space between elements."""
    root = read(text)
    for node in root.iter():
        if len(node) and not any((part or "").strip() for part in (node.text, *(child.tail for child in node))):
            node.text = None
            for child in node:
                child.tail = None
    # Canonical XML 1.0 refuses the relative namespace names that real documents have. Version 2.0 takes them, but
    # drops prefixes that only values use, so attributes are put in order here and the tree is written as it is.
    for node in root.iter():
        attributes = sorted(node.items())
        node.attrib.clear()
        node.attrib.update(dict(attributes))
    return etree.tostring(root, encoding="unicode")


def local(name: str) -> str:
    """A name without its `{namespace}` or `prefix:`."""
    return name.rpartition("}")[2].rpartition(":")[2]


def namespace_of(name: str) -> str:
    return name[1 : name.find("}")] if name.startswith("{") else ""


def children(node: Node, *names: str) -> Iterator[Node]:
    """The children with these local names that are in the node's own namespace."""
    namespace = node.tag[: node.tag.find("}") + 1]
    return node.iterchildren(*(namespace + name for name in names))


def child(node: Node, *names: str) -> Node | None:
    return next(children(node, *names), None)


def expanded(node: Node, name: str, default: str = "") -> str:
    """A `prefix:name` written in an attribute, as `{namespace}name`."""
    prefix, _, rest = name.strip().rpartition(":")
    namespace = "http://www.w3.org/XML/1998/namespace" if prefix == "xml" else node.nsmap.get(prefix or None)
    return qualified(namespace or default, rest)


def qualified(namespace: str, name: str) -> str:
    return f"{{{namespace}}}{name}" if namespace else name


def documentation(node: Node) -> str | None:
    found = node.find("{*}annotation/{*}documentation")
    found = child(node, "documentation") if found is None else found
    return None if found is None else " ".join("".join(found.itertext()).split()) or None  # type: ignore[arg-type]


def line(node: Node) -> int:
    return cast(int, node.sourceline)


def invalid(node: Node, reason: str) -> InvalidSchema:
    return InvalidSchema(reason, line(node))
