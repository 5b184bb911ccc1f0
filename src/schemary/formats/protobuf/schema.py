"""Protobuf behind the interface that all formats share."""

import re
from binascii import Error as BadBase64
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

from schemary.formats.errors import InvalidSchema, InvalidValue
from schemary.formats.findings import Comparison, Direction
from schemary.formats.protobuf.compat import partial, verdict
from schemary.formats.protobuf.compat.catalog import Catalog
from schemary.formats.protobuf.compat.history import added, dropped
from schemary.formats.protobuf.reuse.draft import DraftPrinter, drafted
from schemary.formats.protobuf.reuse.outline import Outline, Recorder
from schemary.formats.protobuf.reuse.twins import same_setting
from schemary.formats.protobuf.syntax import builtin, structure, tags
from schemary.formats.protobuf.syntax.checks import check
from schemary.formats.protobuf.syntax.imports import link
from schemary.formats.protobuf.syntax.parser import parse
from schemary.formats.protobuf.syntax.printer import Printer, WithoutExtensions
from schemary.formats.protobuf.syntax.scanner import BLANK
from schemary.formats.protobuf.syntax.tree import File
from schemary.formats.schema import Codec, Field, Number, Schema, Tagging, Trial
from schemary.formats.shapes import Shape

if TYPE_CHECKING:
    from schemary.formats.protobuf.records.runtime import Runtime

_BASE64 = re.compile(r"\ufeff?\s*+(?!//)([A-Za-z0-9+/\r\n]{4,}+)={0,2}\s*+").fullmatch
_OPENING = re.compile(
    rf"""\ufeff?{BLANK}(?:(?:syntax|edition)\s*+=|package\s++[\w.]++\s*+;|import\s++(?:\w++\s++)?["']"""
    r"""|option\s*+[(\w][^=;{}]*+=|(?:message|service|extend)\s++[\w.]++\s*+\{|enum\s++\w++\s*+\{[^}=]*+=)"""
).match

_OUTLINE_EVERY = 16
"""An outline costs about two parses. It is made for the third text that is parsed afresh, and then this often."""
_OUTLINE_GROWTH = 10
"""How many times longer than the stored text an outline's may be, with its comments."""


def _read(text: str) -> File:
    if encoded := _BASE64(text):
        from schemary.formats.protobuf.syntax.decompiler import decompile

        try:
            return decompile(a2b_base64(encoded[1] + "=="))
        except BadBase64:
            pass
    return parse(_characters(text))


def _characters(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise File(text).error("half of a surrogate pair is not a character", error.start) from None
    return text


def _subject(file: File) -> File:
    """The file whose messages records are of. One that only re-exports another stands for that one."""
    if not (file.types or file.services or file.extends) and [i.modifier for i in file.imports] == ["public"]:
        return file.dependencies.get(file.imports[0].path, file)
    return file


def _can_share(catalog: Catalog) -> bool:
    """An extension changes a message whose text stays the same."""
    return catalog.subject is catalog.file and not catalog.extensions


class ProtobufSchema(Schema):
    format = "PROTOBUF"
    numbered = True
    _follows: Sequence[Catalog] = ()
    _descriptor = ""
    """The text, if it is a descriptor with custom options."""
    _outline: Outline | None = None
    _misses = 0
    """How many revisions were parsed afresh."""

    def __init__(self, file: File) -> None:
        self.file = file
        self._subject = _subject(file)
        self._catalog = Catalog(file, self._subject)

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        files = {name: schema.file for name, schema in references.items()}
        file = link(_read(text), files, validate=validate)
        schema = cast(Self, ProtobufSchema(file))
        if file.encoded_options:
            from schemary.formats.protobuf.syntax.custom_options import read_custom_options

            schema._descriptor = text if read_custom_options(file) else ""
        if validate:
            check(file)
        if validate and not file.source:
            # A descriptor can say what no text can, and it is the text that is stored.
            try:
                link(parse(schema.text), files, validate=True)
            except InvalidSchema as error:
                raise InvalidSchema(f"the descriptor does not stand for a .proto file: {error.reason}") from None
        return schema

    def revised(self, text: str, references: Mapping[str, Self]) -> Self:
        if _BASE64(text):
            return self.parse(text, references)
        files = {name: schema.file for name, schema in references.items()} if references else {}
        written = _characters(text).removeprefix("\ufeff")
        if (outline := self._outline) and (draft := drafted(written, files, outline)):
            catalog = Catalog(draft, _subject(draft))
            if _can_share(catalog):
                return cast(Self, _Revision(catalog, self._catalog, outline, text, files))
        self._misses += 1
        is_due = self._misses % _OUTLINE_EVERY == 3 and len(text) < _OUTLINE_GROWTH * (len(self.file.source) + 200)
        if not (is_due and _can_share(self._catalog)):
            return self.parse(text, references)
        recorder = Recorder(written)
        file = link(recorder.parse(), files, validate=True)
        check(file)
        if same_setting(file, self.file):
            self._outline = Outline(recorder, self.file)
        return cast(Self, ProtobufSchema(file))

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

    def normalized(self) -> str:
        from schemary.formats.protobuf.syntax.normal import NormalPrinter

        return NormalPrinter(self.file).print()

    def stripped(self) -> Self | None:
        if not self._descriptor:
            return None
        return type(self)(link(_read(self._descriptor), self.file.dependencies, validate=False))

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
        return verdict.compare(
            self._catalog, earlier._catalog, direction, self._follows, lenient=lenient, explain=explain
        )

    def compare_partial(
        self, other: Self, direction: Direction, *, latest: Self | None = None, explain: bool = False
    ) -> Comparison:
        before = latest._catalog if latest else None
        return partial.compare(self._catalog, other._catalog, direction, before, explain=explain)

    def fields_read_by(self, reader: Self) -> list[str]:
        return list(partial.paths_read(self._catalog, reader._catalog))

    def following(self, history: Sequence[Self]) -> Self:
        # A parsed schema is shared between subjects.
        placed = copy(self)
        placed._follows = [earlier._catalog for earlier in history]
        return placed

    def compare_history(
        self, history: Sequence[tuple[int, Self]], *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        catalogs = [(version, earlier._catalog) for version, earlier in history]
        return verdict.compare_history(self._catalog, catalogs, lenient=lenient, explain=explain)

    def numbers_added(self, earlier: Self) -> list[Number]:
        return added(self._catalog, earlier._catalog)

    def numbers_dropped(self, later: Self | None) -> list[Number]:
        return dropped(self._catalog, later._catalog if later else None)

    def fields(self) -> list[Field]:
        return list(structure.rows(self._subject))

    def top_level_fields(self) -> set[str]:
        return {field.name for message in self._subject.messages for field in message.fields if not field.oneof}

    def shape(self, message: str | None = None) -> Shape:
        from schemary.formats.protobuf.records.shapes import shapes

        return shapes(self._subject, [self._full_name(message)])[0]

    def shapes(self) -> list[Shape]:
        from schemary.formats.protobuf.records.shapes import shapes

        return shapes(self._subject, self.messages())

    def tags(self) -> list[Tagging]:
        return tags.tags(self.file)

    def retagged(self, add: Sequence[Tagging], remove: Sequence[Tagging]) -> str:
        return tags.retagged(self.file, add, remove)

    def messages(self) -> Mapping[str, tuple[int, ...]]:
        return dict(structure.indexes(self._subject))

    @property
    def runtime(self) -> "Runtime":
        return self._catalog.runtime

    @property
    def pool(self) -> Any:
        """The descriptors of its messages and of all that they use."""
        return self._catalog.runtime.pool

    def sample(self, message: str | None = None) -> Any:
        from schemary.formats.protobuf.records.samples import sample

        return sample(self._catalog.runtime, self._full_name(message))

    def trial(self, writer: Self, message: str | None = None) -> Trial:
        from schemary.formats.protobuf.records.trial import ProtobufTrial, counterpart

        written = writer._full_name(message)
        wanted = counterpart(written, writer.messages(), self.messages())
        reader = self._catalog.runtime.record_class(wanted) if wanted else None
        # Where comparing finds nothing, no record can be misread.
        suspect = self is not writer and (wanted != written or bool(self.compare(writer, "backward").findings))
        return ProtobufTrial(reader, writer._catalog.runtime.record_class(written), suspect=suspect)

    def codec(self, message: str | None = None) -> Codec:
        from schemary.formats.protobuf.records.codec import ProtobufCodec

        return ProtobufCodec(self._catalog.runtime, self._full_name(message))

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


class _Revision(ProtobufSchema):
    """A valid text that is known by its draft. It is parsed afresh once something is asked that a draft cannot tell."""

    def __init__(self, draft: Catalog, stored: Catalog, outline: Outline, text: str, files: Mapping[str, File]) -> None:
        self._draft, self._stored, self._drafted_from = draft, stored, outline
        self._written, self._files = text, files
        self._fresh: list[Catalog] = []
        """Empty until it is needed. Copies share it."""

    @property
    def _catalog(self) -> Catalog:  # type: ignore[override]
        if not self._fresh:
            file = link(parse(self._written), self._files, validate=False)
            self._fresh.append(Catalog(file, file))
        return self._fresh[0]

    @property
    def file(self) -> File:  # type: ignore[override]
        return self._catalog.file

    @property
    def _subject(self) -> File:  # type: ignore[override]
        return self._catalog.file

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        return DraftPrinter(self._draft.file, self._drafted_from).print()

    def normalized(self) -> str:
        from schemary.formats.protobuf.syntax.normal import NormalPrinter

        # Merging the file's own custom options follows fields into their messages.
        return NormalPrinter(self.file if self._draft.file.extension_fields else self._draft.file).print()

    def compare(
        self, earlier: ProtobufSchema, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        if earlier._catalog is self._stored and verdict.is_clear(self._draft, self._stored, direction, explain=explain):
            return Comparison()
        return super().compare(cast(Self, earlier), direction, lenient=lenient, explain=explain)

    def compare_history(
        self, history: Sequence[tuple[int, ProtobufSchema]], *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        if verdict.is_clear_of_history(self._draft, [earlier._catalog for _, earlier in history]):
            return Comparison()
        return super().compare_history(cast(Sequence[tuple[int, Self]], history), lenient=lenient, explain=explain)

    def numbers_added(self, earlier: ProtobufSchema) -> list[Number]:
        return added(self._draft, earlier._catalog)
