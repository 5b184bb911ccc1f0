"""Turns what an XML Schema comparison finds into findings: one for each edit, with its position and an example."""

from collections.abc import Iterable

from schemary.formats.documents.report import Report
from schemary.formats.documents.xml.examples import Change, Examples, Place, repetitions
from schemary.formats.documents.xml.model import Model
from schemary.formats.documents.xml.positions import Positions
from schemary.formats.documents.xml.rules import FEATURES, OPTIONAL
from schemary.formats.documents.xml.text import Node, local
from schemary.formats.documents.xml.types import Type
from schemary.formats.findings import Finding

Edit = tuple[Node | None, ...]
"""The nodes that differ, of either version, and then those that hold them. The first two identify the edit."""

_MAX_TRIES = 8
"""Routes to one edit along which an example is looked for."""


class Refusals:
    def __init__(self, reader: Model, writer: Model, report: Report) -> None:
        self._report = report
        self._examples = Examples(reader, writer)
        self._positions = Positions(report.sides(reader, writer)[0].parts)
        self._found: dict[tuple[object, ...], tuple[Finding, int]] = {}
        self.scopes: list[tuple[Place, Type]] = []
        """The elements met so far that have identity constraints."""
        self.count = 0
        """Of the routes that reached an edit."""

    def add(
        self,
        rule: str,
        place: Place,
        edit: Edit,
        changes: Iterable[Change],
        *sides: object,
        part: str = "",
        **words: str,
    ) -> Finding:
        self.count += 1
        path = place.path + (f"/{part}" if part else "")
        key = rule, words.get("label"), edit[:2]
        finding, tries = self._found.get(key, (None, 0))
        if finding is None:
            finding = self._report.refuse(rule, path, *sides, **{"name": path.lstrip("/"), **words})
            finding.position = self._positions.of(*edit)
        self._found[key] = finding, tries + 1
        wanted = not finding.example and tries < _MAX_TRIES and self._report.wants_example()
        if wanted and (example := self._examples.document(place, changes)):
            finding.example, finding.no_example = example, None
        return finding

    def part(self, rule: str, what: str, place: Place, name: str, edit: Edit, changes: Iterable[Change]) -> None:
        part = "@" * (what == "attribute") + local(name)
        self.add(rule, place, edit, changes, part=part, what=what, label=what.upper(), optional=OPTIONAL[what])

    def feature(self, label: str, place: Place, edit: Edit, changes: Iterable[Change]) -> None:
        what, setting = FEATURES[label]
        self.add("feature", place, edit, changes, label=label, what=what, setting=setting)

    def default(self, place: Place, edit: Edit, taken: str, written: str, part: str = "") -> None:
        finding = self.add("default", place, edit, (), repr(taken), repr(written), part=part)
        change, result = Change() if part else Change(text=""), f"{written!r} is read as {taken!r}."
        if self._report.wants_example() and (example := self._examples.misread(place, change, result)):
            finding.example, finding.no_example = example, None

    def keyed(self, place: Place, edit: Edit, part: str = "") -> None:
        finding = self.add("keyed", place, edit, (), part=part)
        for scope, declared in self.scopes[-_MAX_TRIES:]:
            wanted = not finding.example and self._report.wants_example()
            if wanted and (example := self._examples.document(scope, repetitions(declared))):
                finding.example, finding.no_example = example, None

    def final(self, name: str, edit: Edit) -> None:
        if warning := self._report.warn("final", local(name), name=local(name)):
            warning.position = self._positions.of(*edit)
