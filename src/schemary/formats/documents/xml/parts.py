"""A schema document with those that it includes and imports, which come from its references and nowhere else."""

from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from schemary.formats.documents.xml.schema import XmlSchema
from schemary.formats.documents.xml.sniff import XSD
from schemary.formats.documents.xml.text import Node, children, invalid, line, read
from schemary.formats.errors import InvalidSchema

_LINKS = ("include", "import", "redefine")
_XML = "http://www.w3.org/XML/1998/namespace"
_XML_ATTRIBUTES = "".join(f'<attribute name="{name}" type="string"/>' for name in ("lang", "space", "base", "id"))
_XML_SCHEMA = XmlSchema(f'<schema xmlns="{XSD}" targetNamespace="{_XML}">{_XML_ATTRIBUTES}</schema>', {})


class Part(NamedTuple):
    schema: XmlSchema
    namespace: str
    """Its own, or for an included document without one, the includer's."""
    name: str


def locations(root: Node) -> list[str]:
    links = (link for link in children(root, *_LINKS) if link.get("namespace") != _XML)
    return list(dict.fromkeys(location for link in links if (location := link.get("schemaLocation"))))


class Parts:
    def __init__(self, schema: XmlSchema) -> None:
        self.all = [Part(schema, schema.root.get("targetNamespace", ""), "")]
        self.missing: list[Node] = []
        """Links that name a location for which there is no reference."""
        self._targets: dict[Node, int] = {}
        numbers = {(schema.text, self.all[0].namespace): 0}
        for part in self.all:
            for link in children(part.schema.root, *_LINKS):
                found = _follow(part.schema, link)
                if found is None:
                    self.missing += [link] if link.get("schemaLocation") else []
                    continue
                inherited = "" if link.tag.endswith("import") else part.namespace
                namespace = found.root.get("targetNamespace", inherited)
                self._targets[link] = number = numbers.setdefault((found.text, namespace), len(self.all))
                if number == len(self.all):
                    self.all.append(Part(found, namespace, link.get("schemaLocation") or namespace))

    def compile(self) -> etree.XMLSchema:
        if self.missing:
            name = self.missing[0].get("schemaLocation")
            raise invalid(self.missing[0], f"{name!r} is not among the references; files and URLs are never opened")
        documents = {f"part:{number}": self._relinked(part) for number, part in enumerate(self.all)}
        try:
            return etree.XMLSchema(read(documents["part:0"].decode(), documents))
        except etree.XMLSchemaParseError as error:
            first = error.error_log[0]
            reason = first.message.replace(f"{{{XSD}}}", "xs:")
            if first.filename in documents and (part := self.all[int(first.filename[5:])]).name:
                raise InvalidSchema(f"in reference {part.name!r}: {reason}") from None
            raise InvalidSchema(reason, self._original_line(documents["part:0"], first.line)) from None

    def _relinked(self, part: Part) -> bytes:
        root = deepcopy(part.schema.root)
        for link, copy in zip(children(part.schema.root, *_LINKS), children(root, *_LINKS), strict=True):
            if link in self._targets:
                copy.set("schemaLocation", f"part:{self._targets[link]}")
        return etree.tostring(root)

    def _original_line(self, relinked: bytes, number: int) -> int | None:
        pairs = zip(read(relinked.decode()).iter(), self.all[0].schema.root.iter(), strict=True)
        return next((line(node) for copy, node in pairs if line(copy) == number), None)


def _follow(schema: XmlSchema, link: Node) -> XmlSchema | None:
    namespace = link.get("namespace")
    found = schema.references.get(link.get("schemaLocation", ""))
    if found is None and namespace:
        by_namespace = (each for each in schema.references.values() if each.root.get("targetNamespace") == namespace)
        return next(by_namespace, _XML_SCHEMA if namespace == _XML else None)
    return found
