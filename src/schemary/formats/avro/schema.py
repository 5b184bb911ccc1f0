"""Avro behind the interface that all formats share. Samples, examples and codecs are imported when first used."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from schemary.formats import effort
from schemary.formats.avro.compat.advice import advise
from schemary.formats.avro.compat.change import Candidate, Change
from schemary.formats.avro.compat.resolution import Fault, Resolution
from schemary.formats.avro.syntax import structure
from schemary.formats.avro.syntax.document import Document
from schemary.formats.avro.syntax.model import PRIMITIVES, Named, Record, Type, reachable
from schemary.formats.avro.syntax.parser import Parser
from schemary.formats.avro.syntax.printer import NormalPrinter, Printer, UnorderedPrinter
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction, Finding
from schemary.formats.schema import Codec, Field, Schema, Tagging
from schemary.formats.text import jsontext

_COMPLEX = ("record", "error", "enum", "array", "map", "fixed")


class AvroSchema(Schema):
    format = "AVRO"

    def __init__(self, text: str, references: Mapping[str, Self], *, validate: bool) -> None:
        self._document, self._references = Document(text), references
        parser = Parser(self._document, validate=validate)
        self._referenced: set[str] = set()
        """The roots of all references, however indirect. Confluent prints these by name, and other types in full."""
        for reference in references.values():
            parser.include(reference._names)
            self._referenced |= reference._referenced
            if isinstance(reference.root, Named):
                self._referenced.add(reference.root.name)
        self.root: Type = parser.finish(parser.read())
        self._names: Mapping[str, Named] = parser.names
        self._mentioned = parser.mentioned
        self.name = self.root.name if isinstance(self.root, Record) else None
        # With aliases or repeated short names, one type can meet many others, and comparing can take quadratic time.
        self.plain = len({node.short_name for node in self._names.values() if not node.aliases}) == len(self._names)
        if parser.undefined or references:
            # Printing moves definitions to their first use, which may be too deep: refuse now, not later.
            self.text = Printer(self._referenced).text(self.root)

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        return cls(text, references, validate=validate)

    @classmethod
    def imports(cls, text: str) -> list[str]:
        parser = Parser(Document(text), validate=False)
        parser.read()
        return [name for name in parser.undefined if name not in parser.names]

    @classmethod
    def recognizes(cls, text: str) -> bool:
        try:
            data = Document(text).data
        except InvalidSchema:
            return False
        if isinstance(data, dict):
            return data.get("type") in (*_COMPLEX, *PRIMITIVES)
        return bool(data) if isinstance(data, list) else isinstance(data, str) and data in PRIMITIVES

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        return Printer(self._referenced).text(self.root)

    def normalized(self) -> str:
        return NormalPrinter(self._referenced).text(self.root)

    def identity(self) -> str:
        try:
            return UnorderedPrinter().text(self.root, sort_keys=True)
        except InvalidSchema:
            # Too deep to be sent with its references written out, so only the same text can match it.
            return " ".join([self.text, *sorted(self._referenced)])

    def render(self, style: str) -> str:
        return Printer().text(self.root) if style.lower() == "resolved" else self.text

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        reader, writer = (self.root, earlier.root) if direction == "backward" else (earlier.root, self.root)
        resolution = Resolution(reader, writer, warn=explain)
        if not resolution.faults and not resolution.hazards:
            return Comparison()
        findings = [self._finding(fault, direction) for fault in resolution.faults]
        warnings = [self._finding(fault, direction) for fault in resolution.hazards]
        if explain:
            from schemary.formats.avro.compat.examples import Examples

            examples = Examples(resolution, reader, writer)
            for fault, finding in zip(resolution.faults + resolution.hazards, findings + warnings, strict=True):
                examples.attach(fault, finding)
        return Comparison(findings, warnings)

    def _finding(self, fault: Fault, direction: Direction) -> Finding:
        effort.check()
        change = Change(fault, direction, Candidate(self._document, self._names, self._mentioned))
        message, hint, patch = advise(change)
        return Finding(kind=fault.kind, path=change.path, direction=direction, message=message, hint=hint, patch=patch)

    def fields(self) -> list[Field]:
        return structure.Rows(self.root).rows

    def top_level_fields(self) -> set[str]:
        return set(self.root.fields) if isinstance(self.root, Record) else set()

    def tags(self) -> list[Tagging]:
        return structure.tags(self.root)

    def retagged(self, add: Sequence[Tagging], remove: Sequence[Tagging]) -> str:
        # A copy of our own to edit. Without its references, it holds just the records that this text defines.
        document = Document(self.text)
        root = Parser(document, validate=False).read()
        structure.retag([node for node in reachable(root) if isinstance(node, Record)], add, remove)
        return self.parse(jsontext.dumps(document.data, doubles=True), self._references, validate=False).text

    def sample(self, message: str | None = None) -> Any:
        from schemary.formats.avro.records.samples import Sampler

        return Sampler(self.root).sample()

    def codec(self, message: str | None = None) -> Codec:
        return self._codec

    def numeric_codec(self, message: str | None = None) -> Codec:
        from schemary.formats.avro.records.codec import AvroCodec

        return AvroCodec(self.root, numeric_times=True)

    @cached_property
    def _codec(self) -> Codec:
        from schemary.formats.avro.records.codec import AvroCodec

        return AvroCodec(self.root)
