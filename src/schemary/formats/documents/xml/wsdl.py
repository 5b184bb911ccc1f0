"""WSDL 1.1 and 2.0."""

import re
from collections.abc import Mapping

from schemary.formats.documents.xml.schema import XmlSchema
from schemary.formats.documents.xml.sniff import WSDL_1, WSDL_2, root_name
from schemary.formats.errors import InvalidSchema
from schemary.formats.schema import Field

_ROOTS = {"definitions": WSDL_1, "description": WSDL_2}
# Real documents mix the two versions' roots and namespaces, and are careless with the last slash.
_NAMESPACE = f"(?:{re.escape(WSDL_1[:-1])}|{re.escape(WSDL_2)})"


class WsdlSchema(XmlSchema):
    format = "WSDL"
    foreign_references = ("XSD",)

    def __init__(self, text: str, references: Mapping[str, XmlSchema]) -> None:
        super().__init__(text, references)
        if not re.fullmatch(rf"\{{{_NAMESPACE}/?\}}(?:{'|'.join(_ROOTS)})", self.root.tag):
            wanted = " or ".join(f"<{name}> in the namespace {namespace}" for name, namespace in _ROOTS.items())
            raise InvalidSchema(f"the root element must be {wanted}, not {self.root.tag}", 1)
        self.name = self.root.get("name")

    @classmethod
    def imports(cls, text: str) -> list[str]:
        from schemary.formats.documents.xml.services import locations
        from schemary.formats.documents.xml.text import read

        return locations(read(text))

    @classmethod
    def recognizes(cls, text: str) -> bool:
        return root_name(text) in _ROOTS and re.search(_NAMESPACE, text) is not None

    def check(self) -> None:
        from schemary.formats.documents.xml.services import check

        check(self.root)

    def fields(self) -> list[Field]:
        from schemary.formats.documents.xml.services import outline

        return outline(self.root)
