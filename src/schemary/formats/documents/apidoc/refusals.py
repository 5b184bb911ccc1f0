"""Findings about the parts of an API document: one for each edit, however many operations reach it."""

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.report import Report


class Refusals:
    def __init__(self, candidate: ApiSchema, report: Report) -> None:
        self._candidate, self._report = candidate, report

    def add(
        self, rule: str, *cursors: Cursor, sides: tuple[object, ...] = (), warn: bool = False, **words: str
    ) -> None:
        """`cursors` are the part in one version or in both. It is reported at the candidate's, if there is one."""
        own = [each for each in cursors if each.root is self._candidate.root.root]
        cursor = (own or cursors)[0]
        steps = cursor.steps
        if not own and len(steps) > 1 and steps[-1].isdigit() and steps[-2] in ("parameters", "servers"):
            steps = (*steps[:-1], f"removed {steps[-1]}")  # The candidate has another item at that index.
        report = self._report
        finding = (
            report.warn(rule, cursor.pointer, **words) if warn else report.refuse(rule, cursor.pointer, *sides, **words)
        )
        if finding:
            finding.position = self._candidate.position(steps)
            found = report.result.warnings if warn else report.result.findings
            if report.is_repeat(finding, words.get("item")):
                found.pop()
