"""XML Schema 1.0."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Self

from schemary.formats.documents.xml.schema import XmlSchema
from schemary.formats.documents.xml.sniff import XSD, root_name
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction
from schemary.formats.schema import Field

if TYPE_CHECKING:
    from schemary.formats.documents.xml.model import Model


class XsdSchema(XmlSchema):
    format = "XSD"
    comparable = True
    plain = False

    def __init__(self, text: str, references: Mapping[str, XmlSchema]) -> None:
        super().__init__(text, references)
        if self.root.tag != f"{{{XSD}}}schema":
            raise InvalidSchema(f"the root element must be <schema> in the namespace {XSD}, not {self.root.tag}", 1)

    @classmethod
    def imports(cls, text: str) -> list[str]:
        from schemary.formats.documents.xml.parts import locations
        from schemary.formats.documents.xml.text import read

        return locations(read(text))

    @classmethod
    def recognizes(cls, text: str) -> bool:
        return root_name(text) == "schema" and XSD in text

    @cached_property
    def _model(self) -> "Model":
        from schemary.formats.documents.xml.model import Model
        from schemary.formats.documents.xml.parts import Parts

        return Model(Parts(self))

    def check(self) -> None:
        self._model.validator()

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        from schemary.formats.documents.xml.compare import compare

        return compare(self._model, earlier._model, direction, explain=explain)

    def fields(self) -> list[Field]:
        from schemary.formats.documents.xml.outline import outline

        return outline(self._model)
