"""Avro behind the interface that all formats share. Samples, examples and codecs are imported when first used."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self, cast

from schemary.formats import effort
from schemary.formats.avro.compat import partial
from schemary.formats.avro.compat.advice.kinds import finding
from schemary.formats.avro.compat.change import Candidate, Change
from schemary.formats.avro.compat.faults import Fault
from schemary.formats.avro.compat.resolution import Resolution
from schemary.formats.avro.reuse import drafts
from schemary.formats.avro.syntax import structure
from schemary.formats.avro.syntax.defaults import MAX_STEPS
from schemary.formats.avro.syntax.document import Document
from schemary.formats.avro.syntax.model import PRIMITIVES, Named, Record, Type, reachable
from schemary.formats.avro.syntax.parser import Parser, mentioned
from schemary.formats.avro.syntax.printer import NormalPrinter, Printer, UnorderedPrinter
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction, Finding
from schemary.formats.schema import Codec, Field, Schema, Tagging, Trial
from schemary.formats.shapes import Shape
from schemary.formats.text import jsontext

_COMPLEX = ("record", "error", "enum", "array", "map", "fixed")
_QUICK_AVRO_CHARACTERS = 128_000


class AvroSchema(Schema):
    format = "AVRO"
    quick_characters = _QUICK_AVRO_CHARACTERS

    def __init__(
        self, parser: Parser, references: Mapping[str, Self], succession: drafts.Succession | None = None
    ) -> None:
        """With `succession`, it shares fields with that draft."""
        self._document, self._references, self._succession = parser.document, references, succession
        self._field_aliases: set[str] = set()
        self._referenced: set[str] = set()
        """The roots of all references, however indirect. Confluent prints these by name, and other types in full."""
        for reference in references.values():
            parser.include(reference._names)
            self._field_aliases |= reference._field_aliases
            self._referenced |= reference._referenced
            if isinstance(reference.root, Named):
                self._referenced.add(reference.root.name)
        inner = parser.names.keys() - self._referenced if references else None
        self.root: Type = parser.finish(parser.read())
        self._names: Mapping[str, Named] = parser.names
        self._used = parser.used
        self.name = self.root.name if isinstance(self.root, Record) else None
        # With aliases or repeated short names, one type can meet many others, and comparing can take quadratic time.
        self.plain = len({node.short_name for node in self._names.values() if not node.aliases}) == len(self._names)
        self._field_aliases.update(parser.field_aliases)
        self._in_order = not (parser.undefined or parser.repeated or (inner and inner & mentioned(parser.used)))
        """Whether it prints each definition where its text has it, and no others."""
        if not self._in_order and (parser.undefined or references):
            # Printing moves definitions to their first use, which may be too deep: refuse now, not later.
            self.text = self._printed(Printer, self._referenced)

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        return cls(Parser(Document(text), validate=validate), references)

    def revised(self, text: str, references: Mapping[str, Self]) -> Self:
        if len(text) < drafts.SHORTEST:
            return self.parse(text, references)
        succession = drafts.succession_of(self, self._names, self._document.size)
        if succession is None:
            parser = Parser(Document(text), validate=True)
            schema = type(self)(parser, references)
            drafts.keep(self, self._names, self._document.size, drafts.Draft(text, parser, schema))
            return schema
        draft = cast(Self, succession.draft.schema)
        if text == succession.draft.text and [*references.items()] == [*draft._references.items()]:
            return draft
        # Only the whole text gives an error its place.
        with suppress(InvalidSchema):
            if reusing := succession.parser_for(text):
                return type(self)(reusing, references, succession)
        return self.parse(text, references)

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
        return self._printed(Printer, self._referenced)

    def normalized(self) -> str:
        return self._printed(NormalPrinter, self._referenced)

    def identity(self) -> str:
        try:
            return self._printed(UnorderedPrinter, set(), sort_keys=True)
        except InvalidSchema:
            # Too deep to be sent with its references written out, so only the same text can match it.
            return " ".join([self.text, *sorted(self._referenced)])

    def _printed(self, kind: type[Printer], known: set[str], *, sort_keys: bool = False) -> str:
        """The fields that it shares with a draft print as they do there, if both print only their own definitions."""
        if self._succession and self._in_order and known == self._referenced:
            draft = cast(Self, self._succession.draft.schema)
            if draft._in_order and known == draft._referenced:
                with suppress(InvalidSchema):
                    printer = kind(known, self._succession.draft.printer(kind, draft.root, known))
                    text = printer.text(self.root, sort_keys=sort_keys)
                    if printer.default_steps <= MAX_STEPS:
                        return text
        return kind(known).text(self.root, sort_keys=sort_keys)

    def render(self, style: str) -> str:
        return Printer().text(self.root) if style.lower() == "resolved" else self.text

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        reader, writer = (self, earlier) if direction == "backward" else (earlier, self)
        tangled, succession = reader._is_tangled_with(writer), self._succession
        unchanged = succession.unchanged if succession and succession.names is earlier._names else None
        resolution = Resolution(
            reader.root, writer.root, tangled=tangled, lenient=lenient, warn=explain, unchanged=unchanged
        )
        if not resolution.faults and not resolution.hazards:
            return Comparison()
        return self._described(resolution, earlier, direction, explain=explain)

    def compare_partial(
        self, other: Self, direction: Direction, *, latest: Self | None = None, explain: bool = False
    ) -> Comparison:
        if latest is None:
            return self.compare(other, direction, explain=explain)
        resolution = Resolution(
            other.root, self.root, tangled=other._is_tangled_with(self), lenient=False, warn=explain
        )
        partial.add_removals(resolution, other.root, self.root, latest.root)
        return self._described(resolution, other, direction, explain=explain)

    def fields_read_by(self, reader: Self) -> list[str]:
        return list(partial.paths_read(reader.root, self.root, self._paths))

    @cached_property
    def _paths(self) -> set[str]:
        return {field.path for field in self.fields()}

    def _described(self, resolution: Resolution, earlier: Self, direction: Direction, *, explain: bool) -> Comparison:
        reader, writer = (self, earlier) if direction == "backward" else (earlier, self)
        candidate = Candidate(self._document, self._names, mentioned(self._used), self._documents(), earlier._names)
        findings = _findings(resolution.faults, direction, candidate)
        warnings = _findings(resolution.hazards, direction, candidate)
        if explain:
            from schemary.formats.avro.compat.examples import Examples

            examples = Examples(resolution, reader.root, writer.root)
            for fault, found in (findings | warnings).items():
                examples.attach(fault, found)
        return Comparison(list(findings.values()), list(warnings.values()))

    def _is_tangled_with(self, writer: Self) -> bool:
        """Whether libraries may pair types and fields otherwise than by their names."""
        if self.plain and not self._field_aliases:
            return False
        # An alias for what the writer does not have, as most are a version later, does nothing.
        records = (node for node in writer._names.values() if isinstance(node, Record))
        aliases = (alias.removeprefix(".") for node in self._names.values() for alias in node.aliases)
        tangled = (
            any(not record.fields.keys().isdisjoint(self._field_aliases) for record in records)
            or not writer._names.keys().isdisjoint(aliases)
            or len({node.short_name for node in self._names.values()}) < len(self._names)
        )
        # No library resolves a schema against itself.
        return tangled and bool(self._references or self._document.data != writer._document.data)

    def _documents(self) -> dict[str, Document]:
        """Those of all references, however indirect."""
        documents: dict[str, Document] = {}
        pending = list(self._references.items())
        for name, reference in pending:
            if name not in documents:
                documents[name] = reference._document
                pending += reference._references.items()
        return documents

    def own_types(self) -> dict[Named, str]:
        """The named types that this text defines, each with its JSON Pointer."""
        pointers = {node: self._document.pointer(node.source) for node in self._names.values()}
        return {node: pointer for node, pointer in pointers.items() if pointer is not None}

    def named(self, full_name: str) -> Named | None:
        return self._names.get(full_name)

    def fields(self) -> list[Field]:
        return structure.Rows(self.root).rows

    def top_level_fields(self) -> set[str]:
        return set(self.root.fields) if isinstance(self.root, Record) else set()

    def shape(self, message: str | None = None) -> Shape:
        from schemary.formats.avro.records.shapes import shape

        return shape(self.root)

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

    def trial(self, writer: Self, message: str | None = None) -> Trial:
        from schemary.formats.avro.compat.trial import AvroTrial

        tangled = self._is_tangled_with(writer)
        faults = Resolution(self.root, writer.root, tangled=tangled, lenient=False, warn=False).faults
        return AvroTrial(self.root, writer.root, faults)

    def numeric_codec(self, message: str | None = None) -> Codec:
        from schemary.formats.avro.records.codec import AvroCodec

        return AvroCodec(self.root, numeric_times=True)

    @cached_property
    def _codec(self) -> Codec:
        from schemary.formats.avro.records.codec import AvroCodec

        return AvroCodec(self.root)


def _findings(faults: Sequence[Fault], direction: Direction, candidate: Candidate) -> dict[Fault, Finding]:
    """One for each edit: a type that is redefined fails in every field that uses it."""
    findings: dict[Fault, Finding] = {}
    redefined: set[Named] = set()
    for fault in faults:
        effort.check()
        change = Change(fault, direction, candidate)
        if fault.kind in ("TYPE_MISMATCH", "MISSING_UNION_BRANCH") and (node := change.redefined()):
            if node in redefined:
                continue
            redefined.add(node)
        findings[fault] = finding(change)
    return findings
