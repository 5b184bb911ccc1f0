"""The GraphQL format. graphql-core takes 200 ms to import, so it is loaded only for text that needs it."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Self

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction
from schemary.formats.schema import Field, Schema

if TYPE_CHECKING:
    from schemary.formats.documents.graphql.sdl import Sdl

_OPENING = re.compile(
    r'(?:[\s,\ufeff]|#[^\r\n]*+)*+(?:"|(?:schema|type|interface|union|enum|input|scalar|directive|extend)\b)'
)
_IMPORT = re.compile(r"""^\ufeff?#[ \t]*import\b[^"'\r\n]*["']([^"'\r\n]+)["']""", re.MULTILINE)


class GraphQlSchema(Schema):
    format = "GRAPHQL"
    plain = False

    def __init__(self, text: str, own: "Sdl", references: Mapping[str, "GraphQlSchema"]) -> None:
        self.text, self._own = text, own
        self._parts: dict[str, Sdl] = {text: own}
        self._files: dict[str, str] = {}
        for name, reference in references.items():
            self._parts.update(reference._parts)
            self._files |= {**reference._files, reference.text: name}

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        from schemary.formats.documents.graphql.sdl import Sdl

        schema = cls(text, Sdl.read(text), references)
        if validate:
            schema._whole.check()
        return schema

    @classmethod
    def imports(cls, text: str) -> list[str]:
        return list(dict.fromkeys(_IMPORT.findall(text)))

    @classmethod
    def recognizes(cls, text: str) -> bool:
        if not _OPENING.match(text):
            return False
        try:
            cls.parse(text, {}, validate=False)
        except InvalidSchema:
            return False
        return True

    @cached_property
    def _whole(self) -> "Sdl":
        return self._own.joined(self._parts.values())

    def normalized(self) -> str:
        return self._own.printed(ordered=True)

    def render(self, style: str) -> str:
        return self._whole.printed(ordered=False) if style == "resolved" and len(self._parts) > 1 else self.text

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        from schemary.formats.documents.graphql.compare import compare

        return compare(self._whole, earlier._whole, direction, self._files, explain=explain)

    def fields(self) -> list[Field]:
        rows = []
        for name, definition in self._whole.types.items():
            label = definition.kind
            if definition.links:
                joint = " = " if label == "union" else " implements "
                label += joint + (" | " if label == "union" else " & ").join(definition.links)
            rows.append(Field(name, label, doc=definition.doc))
            for key, member in definition.members.items():
                rows.append(member.row(f"{name}.{key}", 1))
                rows.extend(argument.row(f"{name}.{key}.{each}", 2) for each, argument in member.arguments.items())
        return rows
