"""Compares the schemas inside two API documents, by the rules of the record formats."""

import re
from typing import Literal, NamedTuple

from msgspec.structs import replace

from schemary.formats.documents.apidoc.cursor import Cursor, Steps
from schemary.formats.documents.apidoc.extractor import DEFINITIONS, Extractor
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.report import MAX_EXAMPLES, Report
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction, Finding
from schemary.formats.schema import Schema
from schemary.formats.table import schema_class

Use = Literal["record", "request", "response"]

MAX_FINDINGS = 100
"""Past this the verdict is plain, and no more schemas are compared."""

# An API's schemas are nearly always open, yet senders keep to the properties that they declare.
_TOLERATED = (
    "OPTIONAL_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL",
    "REQUIRED_PROPERTY_WITH_DEFAULT_ADDED_TO_OPEN_CONTENT_MODEL",
)
_WORDS = {
    use: {"record": "value", "records": f"{use}s"}
    | {old + plural: new + plural for old, new in (("consumer", reader), ("producer", writer)) for plural in ("", "s")}
    for use, reader, writer in (("request", "server", "client"), ("response", "client", "server"))
}
_ANY_TEXT = {"type": "string"}


class _Pair(NamedTuple):
    reader: Cursor
    writer: Cursor
    what: str


class Embedded:
    """Adds its findings to a report. `taken` is from the reader's document, and `written` from the writer's."""

    def __init__(self, candidate: ApiSchema, earlier: ApiSchema, report: Report, *, lenient: bool) -> None:
        self._report, self._lenient = report, lenient
        names: dict[Steps, str] = {}
        first, second = report.sides(candidate, earlier)
        sides = {"record": (first, second), "request": (first, second), "response": (second, first)}
        self._extractors = {use: [Extractor(each, use, names) for each in pair] for use, pair in sides.items()}
        self._unchanged: set[tuple[Use, str]] = set()
        self._pending: dict[Use, list[_Pair]] = {}

    def compare(self, taken: Cursor, written: Cursor, what: str, *, use: Use = "record", text: bool = False) -> None:
        """Note a pair for `settle`. With `text`, every type of value is sent as text."""
        pair = _Pair(written, taken, what) if use == "response" else _Pair(taken, written, what)
        reader, writer = self._extractors[use]
        (reads, needs), (writes, _) = reader.extract(pair.reader), writer.extract(pair.writer)
        if not (text and reads == _ANY_TEXT) and not (reads == writes and self._same(use, needs)):
            self._pending.setdefault(use, []).append(pair)

    def settle(self) -> None:
        pending, self._pending = self._pending, {}
        for use, pairs in pending.items():
            self._settle(use, pairs)

    def _settle(self, use: Use, pairs: list[_Pair]) -> None:
        """Operations share most of their schemas, so they are judged together, and halved only to place a fault."""
        if len(self._report.result.findings) >= MAX_FINDINGS:
            return
        direction = self._report.direction
        if use == "response":
            direction = "forward" if direction == "backward" else "backward"
        reader, writer = self._extractors[use]
        reads, writes = reader.whole([each.reader for each in pairs]), writer.whole([each.writer for each in pairs])
        explain = self._report.explain and len(pairs) == 1 and len(self._report.result.findings) < MAX_EXAMPLES
        result = self._judge(reads, writes, direction, explain=explain)
        if len(pairs) == 1:
            paths = [self._path(each, reader, pairs[0].reader) for each in result.findings + result.warnings]
            self._adopt(result, pairs[0].what, paths, use)
        elif result.findings or (result.warnings and len(self._report.result.warnings) < MAX_FINDINGS):
            self._settle(use, pairs[: len(pairs) // 2])
            self._settle(use, pairs[len(pairs) // 2 :])

    def compare_parsed(self, reader: Schema, writer: Schema, what: str, path: str) -> None:
        candidate, earlier = self._report.sides(reader, writer)
        result = candidate.compare(earlier, self._report.direction, explain=self._report.explain)
        inner = (each.path.strip("#/") for each in result.findings + result.warnings)
        self._adopt(result, what, [f"{path}/{each}".rstrip("/") for each in inner], "record")

    def _same(self, use: Use, names: set[str]) -> bool:
        first, second = self._extractors[use]
        queue, reached = list(names), set(names)
        for name in queue:
            if (use, name) not in self._unchanged:
                definition, needs = first.definition(name)
                if definition != second.definition(name)[0]:
                    return False
                queue += needs - reached
                reached |= needs
        self._unchanged.update((use, name) for name in reached)
        return True

    def _judge(self, reads: str, writes: str, direction: Direction, *, explain: bool) -> Comparison:
        texts = (reads, writes) if direction == "backward" else (writes, reads)
        try:
            candidate, earlier = (schema_class("JSON").parse(text, {}, validate=False) for text in texts)
        except InvalidSchema as error:
            return Comparison([_undecided(error, direction)])
        result = candidate.compare(earlier, direction, lenient=self._lenient, explain=explain)
        if self._report.explain and direction == "forward":
            result.warnings += [_dropped(each) for each in result.findings if each.kind in _TOLERATED]
        return Comparison([each for each in result.findings if each.kind not in _TOLERATED], result.warnings)

    def _path(self, finding: Finding, reader: Extractor, cursor: Cursor) -> str:
        name, slash, rest = finding.path.removeprefix(DEFINITIONS).partition("/")
        if finding.path.startswith(DEFINITIONS) and name in reader.places:
            return reader.places[name].pointer + slash + rest
        return cursor.pointer + finding.path.removeprefix("#").rstrip("/")

    def _adopt(self, result: Comparison, what: str, paths: list[str], use: Use) -> None:
        report = self._report
        for index, (finding, path) in enumerate(zip(result.findings + result.warnings, paths, strict=True)):
            word, space, rest = _reworded(finding.message, use).partition(" ")
            message = f"In {what}, {word.lower() if word.istitle() and word.isalpha() else word}{space}{rest}"
            # A patch addresses the schema that was cut out, not the document.
            adopted = replace(finding, path=path, direction=report.direction, message=message, patch=None)
            adopted.hint = _reworded(finding.hint, use)
            if report.explain and not (adopted.example or adopted.no_example):
                adopted.no_example = f"Only the first {MAX_EXAMPLES} findings get examples."
            (report.result.findings if index < len(result.findings) else report.result.warnings).append(adopted)


def _reworded(sentence: str, use: Use) -> str:
    """In the words of HTTP rather than of Kafka. What is quoted is the user's, and stays."""
    words = _WORDS.get(use, {})
    return re.sub(r"""`[^`]*`|"(?:\\.|[^"\\])*"|\w+""", lambda found: words.get(found[0], found[0]), sentence)


def _dropped(finding: Finding) -> Finding:
    name = finding.path.rpartition("/")[2]
    return Finding(
        kind="OPTIONAL_PROPERTY_REMOVED",
        path=finding.path,
        direction=finding.direction,
        message=f"The optional property `{name}` was removed, so consumers that use it no longer get it.",
        hint=f"Keep `{name}`, marked deprecated, until no consumer uses it.",
        no_example="Readers accept a value without it.",
    )


def _undecided(error: InvalidSchema, direction: Direction) -> Finding:
    return Finding(
        kind="SCHEMA_UNDECIDED",
        path="#",
        direction=direction,
        message=f"The schema changed, and cannot be compared: {error.reason}.",
        hint="Keep the earlier schema, or make both versions valid JSON Schema.",
        no_example="One of the schemas cannot be read.",
    )
