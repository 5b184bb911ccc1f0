"""The verdicts on several files, as one list of edits: a change to a common file is one, however many import it."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from schemary.formats.findings import Finding
from schemary.formats.reporting import same_edit
from schemary.runtime.wording import counted


class Report(NamedTuple):
    """The verdict on one candidate."""

    name: str
    """What to call the candidate: a file or a subject."""
    findings: Sequence[Finding]
    warnings: Sequence[Finding] = ()
    level: str | None = None
    versions: Mapping[int, str] = {}
    """What to call the versions compared, if not `version N`."""
    file: str | None = None
    lint: bool = False
    """It was linted and not compared, so it says nothing of compatibility."""

    def version(self, number: int | None) -> str:
        return "the earlier version" if number is None else self.versions.get(number, f"version {number}")

    def file_of(self, finding: Finding) -> str | None:
        """Where the edit was made."""
        return (finding.position.file if finding.position else None) or self.file


class Edit(NamedTuple):
    severity: Literal["error", "warning"]
    finding: Finding
    report: Report
    """The one to show it under: that of the edited file, if it was checked, and else of the first that imports it."""
    others: Sequence[Report]
    """The other candidates that have this finding."""


def edits_in(reports: Sequence[Report]) -> list[Edit]:
    """Errors first."""
    errors = [Edit("error", finding, report, ()) for report in reports for finding in report.findings]
    warnings = [Edit("warning", finding, report, ()) for report in reports for finding in report.warnings]
    if len(reports) < 2:
        return errors + warnings
    groups = [group for edits in (errors, warnings) for group in same_edit(edits, _located, lambda e: id(e.report))]
    return [_as_one(group) for group in groups]


def tally(errors: int, warnings: int, joint: str = ", ", *, lint: bool = False) -> str:
    counts = [(errors, "error" if lint else "breaking change"), (warnings, "warning")]
    return joint.join(counted(count, noun) for count, noun in counts if count)


def summary(reports: Sequence[Report], edits: Sequence[Edit]) -> str:
    errors = sum(edit.severity == "error" for edit in edits)
    files = {os.path.realpath(file) for edit in edits if (file := edit.report.file_of(edit.finding))}
    lint = any(edit.finding.lint for edit in edits if edit.severity == "error")
    text = f"Found {tally(errors, len(edits) - errors, ' and ', lint=lint)}"
    if len(reports) < 2:
        return f"{text}."
    text += f" in {counted(len(files), 'file')}."
    refused = sum(bool(report.findings) for report in reports)
    return f"{text} {'Failed' if lint else 'Not compatible'}: {refused} of {len(reports)} schemas." if refused else text


def _located(edit: Edit) -> Finding:
    """With its file under one name, by whatever path it was reached."""
    finding, file = edit.finding, edit.report.file_of(edit.finding)
    if finding.position is None or file is None:
        return replace(finding, path=f"{edit.report.name} {finding.path}")
    return replace(finding, position=replace(finding.position, file=os.path.realpath(file)))


def _as_one(group: list[Edit]) -> Edit:
    first = next((edit for edit in group if edit.report.file_of(edit.finding) == edit.report.file), group[0])
    return first._replace(others=[edit.report for edit in group if edit is not first])
