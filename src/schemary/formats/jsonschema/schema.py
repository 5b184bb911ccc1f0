"""JSON Schema behind the format interface. What only some callers need is imported when they ask for it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction
from schemary.formats.jsonschema.compat import partial
from schemary.formats.jsonschema.compat.comparison import compare, compare_partial, passes
from schemary.formats.jsonschema.records.codec import JsonCodec
from schemary.formats.jsonschema.syntax import drafts, engine, outline, tags
from schemary.formats.jsonschema.syntax.document import Document
from schemary.formats.jsonschema.syntax.nodes import TYPES, Node
from schemary.formats.jsonschema.syntax.reuse import NotReusable
from schemary.formats.jsonschema.syntax.revision import Basis
from schemary.formats.schema import Codec, Field, Schema, Tagging, Trial
from schemary.formats.shapes import Shape
from schemary.formats.text import jsontext

_SHARED_WITH_AVRO = frozenset({"items", "description", "title"})
_TELLING_KEYWORDS = {"$schema", "$id", "$defs", "definitions", *drafts.KEYWORDS[2020]} - _SHARED_WITH_AVRO

_PARSED_AFRESH = 2
"""A basis costs more than a parse. Most versions meet only one text, which is checked and then registered."""


class JsonSchema(Schema):
    format = "JSON"
    _successors = 0
    """How many texts were read as revisions of it."""

    def __init__(self, written: str, document: Document, basis: Basis | None = None) -> None:
        """With a `basis`, the document is a revision of that, and one of the text's own is read when it is needed."""
        self._written, self._data, self._references = written, document.data, document.references
        self._revision = (document, basis) if basis else None
        if not basis:
            self._document = document
        title = document.data.get("title") if type(document.data) is dict else None
        self.name = title if type(title) is str else None

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        documents = {name: reference._document for name, reference in references.items()}
        return cls(text, Document(jsontext.loads(text), documents, validate=validate))

    def revised(self, text: str, references: Mapping[str, Self]) -> Self:
        documents = [(name, reference._document) for name, reference in references.items()]
        self._successors += 1
        if self._successors > _PARSED_AFRESH and documents == list(self._references.items()) and self._basis:
            with suppress(NotReusable, InvalidSchema):
                return type(self)(text, self._basis.revised(text), self._basis)
        return self.parse(text, references)

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        return jsontext.dumps(self._data)

    @cached_property
    def _document(self) -> Document:
        return Document(jsontext.loads(self._written), self._references, validate=True)

    @cached_property
    def _basis(self) -> Basis | None:
        try:
            return Basis(self._written, self._data, self._references)
        except (NotReusable, InvalidSchema):
            return None

    @classmethod
    def imports(cls, text: str) -> list[str]:
        document = Document(jsontext.loads(text), {}, validate=False)
        # Another schema may point into any definition.
        document.read_definitions("definitions")
        document.read_definitions("$defs")
        return sorted(set(document.missing))

    @classmethod
    def recognizes(cls, text: str) -> bool:
        try:
            data = jsontext.loads(text, digits=False)
        except InvalidSchema:
            return '"$schema"' in text or '"properties"' in text
        return _looks_like_one(data)

    def normalized(self) -> str:
        return jsontext.dumps(self._data, sort_keys=True)

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        if self._revision and not explain and "_document" not in vars(self):
            document, basis = self._revision
            if basis is vars(earlier).get("_basis") and passes(document, basis.document, direction, lenient=lenient):
                return Comparison()
        return compare(self._document, earlier._document, direction, lenient=lenient, explain=explain)

    def compare_partial(
        self, other: Self, direction: Direction, *, latest: Self | None = None, explain: bool = False
    ) -> Comparison:
        before = latest._document if latest else None
        return compare_partial(self._document, other._document, direction, before, explain=explain)

    def fields_read_by(self, reader: Self) -> list[str]:
        return partial.paths_read(reader._document.root, self._document.root)

    def bundled(self) -> str:
        """The text with its references written in."""
        from schemary.formats.jsonschema.syntax.bundle import bundled

        return jsontext.dumps(bundled(self._document))

    def own_subschemas(self) -> list[Node]:
        """Those written in this text that the root or a definition leads to."""
        document = self._document
        nodes = [self.root, *document.read_definitions("$defs").values()]
        nodes = list(dict.fromkeys([*nodes, *document.read_definitions("definitions").values()]))
        seen = set(nodes)
        for node in nodes:
            for _, child in node.children():
                if child.root is document.data and child not in seen:
                    seen.add(child)
                    nodes.append(child)
        return nodes

    @property
    def root(self) -> Node:
        return self._document.lent()

    def fields(self) -> list[Field]:
        return outline.fields(self._document.root)

    def top_level_fields(self) -> set[str]:
        return set(self._document.root.rules.get("properties", ()))

    def shape(self, message: str | None = None) -> Shape:
        from schemary.formats.jsonschema.records.shapes import shape

        return shape(self.root)

    def tags(self) -> list[Tagging]:
        return tags.tags(self._data) if tags.TAGS in self.text else []

    def retagged(self, add: Sequence[Tagging], remove: Sequence[Tagging]) -> str:
        data = jsontext.loads(self.text)
        tags.retag(data, add, remove)
        return jsontext.dumps(data)

    def sample(self, message: str | None = None) -> Any:
        from schemary.formats.jsonschema.compat.examples import sample

        return sample(self._document.root)

    def trial(self, writer: Self, message: str | None = None) -> Trial:
        from schemary.formats.jsonschema.records.trial import JsonTrial

        return JsonTrial(self.root, self._codec)

    def codec(self, message: str | None = None) -> Codec:
        return self._codec

    def has_quick_codec(self) -> bool:
        return self._has_quick_codec

    def quick_record_bytes(self) -> int:
        return self._quick_record_bytes

    @cached_property
    def _quick_record_bytes(self) -> int:
        return engine.quick_record_bytes(self._document.root)

    @cached_property
    def _has_quick_codec(self) -> bool:
        return engine.is_quick_to_compile(self._document.root)

    @cached_property
    def _codec(self) -> JsonCodec:
        return JsonCodec(self.root)


def _looks_like_one(data: Any) -> bool:
    """`{"type": "string"}` is Avro too, and means the same in both, so it goes to whichever asks first."""
    if type(data) is not dict:
        return type(data) is bool
    if "$schema" in data:
        return True
    if not {"fields", "symbols", "logicalType", "namespace", "openapi", "swagger", "asyncapi"}.isdisjoint(data):
        return False
    declared = data.get("type")
    if declared == "array" and "items" in data and _TELLING_KEYWORDS.isdisjoint(data):
        return _looks_like_one(data["items"])
    if declared is None:
        return not _TELLING_KEYWORDS.isdisjoint(data) or data.keys() <= _SHARED_WITH_AVRO
    return all(type(name) is str and name in TYPES for name in (declared if type(declared) is list else [declared]))
