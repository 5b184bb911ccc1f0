"""Protobuf behind the interface that all formats share."""

import re
from binascii import Error as BadBase64
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from schemary.formats.errors import InvalidSchema, InvalidValue
from schemary.formats.findings import Comparison, Direction, Example, Finding
from schemary.formats.protobuf.compat.diff import Change, Diff, reserved_numbers_used, reused_numbers
from schemary.formats.protobuf.compat.wording import Wording
from schemary.formats.protobuf.syntax import builtin, structure, tags
from schemary.formats.protobuf.syntax.checks import check
from schemary.formats.protobuf.syntax.imports import link
from schemary.formats.protobuf.syntax.parser import parse
from schemary.formats.protobuf.syntax.printer import Printer, WithoutExtensions
from schemary.formats.protobuf.syntax.scanner import BLANK
from schemary.formats.protobuf.syntax.tree import File
from schemary.formats.schema import Codec, Field, Number, Schema, Tagging

if TYPE_CHECKING:
    from schemary.formats.protobuf.records.runtime import Runtime

_BASE64 = re.compile(r"\ufeff?\s*+(?!//)([A-Za-z0-9+/\r\n]{4,}+)={0,2}\s*+").fullmatch
_OPENING = re.compile(
    rf"""\ufeff?{BLANK}(?:(?:syntax|edition)\s*+=|package\s++[\w.]++\s*+;|import\s++(?:\w++\s++)?["']"""
    r"""|option\s*+[(\w][^=;{}]*+=|(?:message|service|extend)\s++[\w.]++\s*+\{|enum\s++\w++\s*+\{[^}=]*+=)"""
).match


def _read(text: str) -> File:
    if encoded := _BASE64(text):
        from schemary.formats.protobuf.syntax.decompiler import decompile

        try:
            return decompile(a2b_base64(encoded[1] + "=="))
        except BadBase64:
            pass
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise File(text).error("half of a surrogate pair is not a character", error.start) from None
    return parse(text)


class ProtobufSchema(Schema):
    format = "PROTOBUF"
    numbered = True

    def __init__(self, file: File) -> None:
        self.file = file

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        files = {name: schema.file for name, schema in references.items()}
        file = link(_read(text), files, validate=validate)
        if validate:
            check(file)
        schema = cls(file)
        if validate and not file.source:
            # A descriptor can say what no text can, and it is the text that is stored.
            try:
                link(parse(schema.text), files, validate=True)
            except InvalidSchema as error:
                raise InvalidSchema(f"the descriptor does not stand for a .proto file: {error.reason}") from None
        return schema

    @classmethod
    def imports(cls, text: str) -> list[str]:
        return list(dict.fromkeys(found.path for found in _read(text).imports if found.path not in builtin.PATHS))

    @classmethod
    def recognizes(cls, text: str) -> bool:
        try:
            return bool(_OPENING(text) or (_BASE64(text) and _read(text).messages))
        except InvalidSchema:
            return False

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        return Printer(self.file).print()

    @cached_property
    def name(self) -> str | None:  # type: ignore[override]
        return next((declared.full_name for declared in (*self._subject.messages, *self._subject.enums)), None)

    @cached_property
    def _subject(self) -> File:
        """The file whose messages records are of. One that only re-exports another stands for that one."""
        file = self.file
        if not (file.types or file.services or file.extends) and [i.modifier for i in file.imports] == ["public"]:
            return file.dependencies.get(file.imports[0].path, file)
        return file

    @cached_property
    def _runtime(self) -> "Runtime":
        from schemary.formats.protobuf.records.runtime import Runtime

        return Runtime(self.file)

    def normalized(self) -> str:
        from schemary.formats.protobuf.syntax.normal import NormalPrinter

        return NormalPrinter(self.file).print()

    def render(self, style: str) -> str:
        if style.lower() == "serialized":
            return self._serialized
        return WithoutExtensions(self.file).print() if style.lower() == "ignore_extensions" else self.text

    @cached_property
    def _serialized(self) -> str:
        from schemary.formats.protobuf.syntax.compiler import compile_file

        proto = compile_file(self.file, "default", as_confluent=True)
        return b2a_base64(proto.SerializePartialToString(), newline=False).decode()

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        writer, reader = (earlier, self) if direction == "backward" else (self, earlier)
        diff = Diff(writer.file, reader.file, hazards=explain)
        if not (diff.refused or explain):
            return Comparison()
        wording = Wording(earlier.file, self.file, direction)
        if not explain:
            return Comparison([wording.finding(change) for change in diff.refused])
        hazards = diff.hazards + (reserved_numbers_used(earlier.file, self.file) if reader is self else [])
        findings = writer._explained(diff.refused + hazards, reader, wording)
        return Comparison(findings[: len(diff.refused)], findings[len(diff.refused) :])

    def compare_history(
        self, history: Sequence[tuple[int, Self]], direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        result, added = Comparison(), set(self.numbers_added(history[-1][1]) if explain else ())
        for version, older in reversed(history[:-1]) if added else ():
            changes = reused_numbers(older.file, self.file)
            changes = [c for c in changes if c.reader and c.read and (c.reader.local_name, c.read.number) in added]
            for warning in older._explained(changes, self, Wording(older.file, self.file, "backward")):
                warning.version = version
                result.warnings.append(warning)
            added -= set(older.numbers_dropped(None))
        return result

    def numbers_added(self, earlier: Self) -> list[Number]:
        return self.numbers_dropped(earlier)

    def numbers_dropped(self, later: Self | None) -> list[Number]:
        kept = set(later.numbers_dropped(None) if later else ())
        own = [(message.local_name, number) for message in self.file.all_messages() for number in message.by_number]
        return [number for number in own if number not in kept]

    def _explained(self, changes: list[Change], reader: Self, wording: Wording) -> list[Finding]:
        """Findings with examples that this schema writes."""
        findings = [wording.finding(change) for change in changes]
        if not findings:
            return findings
        from schemary.formats.protobuf.compat.examples import examples

        try:
            proofs = examples(changes, self._runtime, reader._runtime)
        except InvalidSchema as error:
            proofs = [f"{error}." for _ in changes]
        for finding, proof in zip(findings, proofs, strict=True):
            if isinstance(proof, Example):
                finding.example = proof
            else:
                finding.no_example = proof
        return findings

    def fields(self) -> list[Field]:
        return list(structure.rows(self._subject))

    def top_level_fields(self) -> set[str]:
        return {field.name for message in self._subject.messages for field in message.fields if not field.oneof}

    def tags(self) -> list[Tagging]:
        return tags.tags(self.file)

    def retagged(self, add: Sequence[Tagging], remove: Sequence[Tagging]) -> str:
        return tags.retagged(self.file, add, remove)

    def messages(self) -> Mapping[str, tuple[int, ...]]:
        return dict(structure.indexes(self._subject))

    def sample(self, message: str | None = None) -> Any:
        from schemary.formats.protobuf.records.samples import sample

        return sample(self._runtime, self._full_name(message))

    def codec(self, message: str | None = None) -> Codec:
        from schemary.formats.protobuf.records.codec import ProtobufCodec

        return ProtobufCodec(self._runtime, self._full_name(message))

    def _full_name(self, message: str | None) -> str:
        """Takes a full name, or one without the package."""
        known = self.messages()
        if not known:
            raise InvalidValue("the schema declares no message")
        if not message:
            return next(iter(known))
        for name in (message.removeprefix("."), f"{self._subject.package}.{message}"):
            if name in known:
                return name
        raise InvalidValue(f"the schema has no message {message!r}; it has {', '.join(list(known)[:20])}")
