"""Any well-formed XML document. lxml is loaded on first use, so that detecting another format does not pay for it."""

from collections.abc import Mapping
from typing import Self

from schemary.formats.documents.xml.sniff import root_name
from schemary.formats.schema import Field, Schema


class XmlSchema(Schema):
    format = "XML"
    comparable = False

    def __init__(self, text: str, references: Mapping[str, "XmlSchema"]) -> None:
        from schemary.formats.documents.xml.text import read

        self.text, self.references = text, references
        self.root = read(text)

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        schema = cls(text, references)
        if validate:
            schema.check()
        return schema

    @classmethod
    def recognizes(cls, text: str) -> bool:
        return root_name(text) is not None

    def check(self) -> None:
        """What a kind of XML asks for beyond being well formed."""

    def normalized(self) -> str:
        from schemary.formats.documents.xml.text import canonical

        return canonical(self.text)

    def fields(self) -> list[Field]:
        """An outline: each distinct path of elements and attributes, once."""
        from schemary.formats.documents.xml.text import Node, local

        rows = []

        def outline(nodes: list[Node], path: str, depth: int) -> None:
            rows.append(Field(path, "element" if any(len(node) for node in nodes) else "text", depth))
            attributes = dict.fromkeys(local(str(name)) for node in nodes for name in node.attrib)
            rows.extend(Field(f"{path}.@{name}", "attribute", depth + 1) for name in attributes)
            groups: dict[str, list[Node]] = {}
            for node in nodes:
                for child in node:
                    groups.setdefault(local(child.tag), []).append(child)
            for name, group in groups.items():
                outline(group, f"{path}.{name}", depth + 1)

        outline([self.root], local(self.root.tag), 0)
        return rows
