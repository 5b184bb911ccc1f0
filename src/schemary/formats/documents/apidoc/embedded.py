"""Compares the schemas inside two API documents, by the rules of the record formats."""

import re
from collections import Counter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from schemary.formats.documents.apidoc.cursor import Cursor, Steps
from schemary.formats.documents.apidoc.extractor import DEFINITIONS, Extractor
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.report import MAX_EXAMPLES, Report
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction, Finding, Position
from schemary.formats.schema import Schema
from schemary.formats.table import schema_class

Use = Literal["record", "request", "response"]

MAX_FINDINGS = 100
"""Past this the verdict is plain, and no more schemas are compared."""

# An API's schemas are nearly always open, yet senders keep to the properties that they declare.
_TOLERATED = ("OPTIONAL_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL",)
_WORDS = {
    use: {"record": "value", "records": f"{use}s"}
    | {old + plural: new + plural for old, new in (("consumer", reader), ("producer", writer)) for plural in ("", "s")}
    for use, reader, writer in (("request", "server", "client"), ("response", "client", "server"))
}


class _Pair(NamedTuple):
    reader: Cursor
    writer: Cursor
    what: str
    provable: bool


class Embedded:
    """Adds its findings to a report. `taken` is from the reader's document, and `written` from the writer's."""

    def __init__(self, candidate: ApiSchema, earlier: ApiSchema, report: Report, *, lenient: bool) -> None:
        self._candidate, self._report, self._lenient = candidate, report, lenient
        self.reached = 0
        """Findings so far, an edit counted once for each schema that has it."""
        names: dict[Steps, str] = {}
        first, second = report.sides(candidate, earlier)
        sides = {"record": (first, second), "request": (first, second), "response": (second, first)}
        self._extractors = {
            use: (Extractor(reader, use, names, None), Extractor(writer, use, names, reader))
            for use, (reader, writer) in sides.items()
        }
        self._unchanged: set[tuple[Use, str]] = set()
        self._pending: dict[Use, dict[object, _Pair]] = {}

    def compare(self, taken: Cursor, written: Cursor, what: str, *, use: Use = "record", provable: bool = True) -> None:
        """Note a pair for `settle`. Unless it is `provable`, a JSON value would be no sure example."""
        pair = _Pair(written, taken, what, provable) if use == "response" else _Pair(taken, written, what, provable)
        reader, writer = self._extractors[use]
        (reads, needs), (writes, _) = reader.extract(pair.reader), writer.extract(pair.writer)
        if not (reads == writes and self._same(use, needs)):
            # Operations that use the same schemas have the same findings.
            places = pair.reader.followed().steps, pair.writer.followed().steps
            self._pending.setdefault(use, {}).setdefault((places, repr(reads), repr(writes)), pair)

    def settle(self) -> None:
        pending, self._pending = self._pending, {}
        for use, pairs in pending.items():
            self._settle(use, list(pairs.values()))

    def _settle(self, use: Use, pairs: list[_Pair]) -> None:
        """Operations share most of their schemas, so they are judged together, and halved only to place a fault."""
        if self.reached >= MAX_FINDINGS:
            self._report.result.cut_short = True
            self._report.result.cut_short = True
            return
        direction = self._report.direction
        if use == "response":
            direction = "forward" if direction == "backward" else "backward"
        reader, writer = self._extractors[use]
        reads, writes = reader.whole([each.reader for each in pairs]), writer.whole([each.writer for each in pairs])
        explain = self._report.explain and len(pairs) == 1 and len(self._report.result.findings) < MAX_EXAMPLES
        result = self._judge(reads, writes, direction, explain=explain)
        if len(pairs) == 1:
            own = (reader, pairs[0].reader) if direction == "backward" else (writer, pairs[0].writer)
            paths = []
            for each in result.findings + result.warnings:
                paths.append(self._path(each.path, *own))
                inner = f"#{each.position.pointer}" if each.position else each.path
                each.position = self._position(self._path(inner, *own))
                if each.example and not pairs[0].provable:
                    each.example, each.no_example = None, "The value is sent as text, which either type may read."
                elif each.example and direction != self._report.direction:
                    each.example.writer = "candidate" if direction == "forward" else "earlier"
            self._adopt(result, pairs[0].what, paths, use)
        elif result.findings or (result.warnings and len(self._report.result.warnings) < MAX_FINDINGS):
            self._settle(use, pairs[: len(pairs) // 2])
            self._settle(use, pairs[len(pairs) // 2 :])

    def compare_parsed(self, reader: Schema, writer: Schema, what: str, path: str) -> None:
        candidate, earlier = self._report.sides(reader, writer)
        result = candidate.compare(earlier, self._report.direction, explain=self._report.explain)
        for each in result.findings + result.warnings:
            each.position = self._position(path + ((each.position and each.position.pointer) or ""))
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

    def _path(self, inner: str, extractor: Extractor, cursor: Cursor) -> str:
        name, slash, rest = inner.removeprefix(DEFINITIONS).partition("/")
        if inner.startswith(DEFINITIONS):
            places = (each.places for pair in ((extractor,), *self._extractors.values()) for each in pair)
            if found := next((each[name] for each in places if name in each), None):
                return found.pointer + slash + rest
        return cursor.pointer + inner.removeprefix("#").rstrip("/")

    def _position(self, path: str) -> Position:
        steps = tuple(step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:])
        return self._candidate.position(steps)

    def _adopt(self, result: Comparison, what: str, paths: list[str], use: Use) -> None:
        report = self._report
        self.reached += len(result.findings)
        # Several edits can share a position, as two values taken from one enum do.
        counts: Counter[object] = Counter()
        for index, (finding, path) in enumerate(zip(result.findings + result.warnings, paths, strict=True)):
            counts[finding.kind, finding.position] += 1
            if report.is_repeat(finding, f"{path} {counts[finding.kind, finding.position]}"):
                continue
            word, space, rest = _reworded(finding.message, use).partition(" ")
            message = f"In {what}, {word.lower() if word.istitle() and word.isalpha() else word}{space}{rest}"
            # A patch addresses the schema that was cut out, not the document.
            adopted = replace(finding, path=path, direction=report.direction, message=message, patch=None, edits=None)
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
        position=finding.position,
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
