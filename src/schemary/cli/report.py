"""Findings for people, for programs and for GitHub.

Names, paths and records in a finding come from schemas that anyone may have written, so each is made `printable`.
"""

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import click
import msgspec

from schemary.cli.output import printable
from schemary.formats.findings import Finding
from schemary.runtime.wording import counted

FORMATS = ("text", "json", "github")
MAX_RECORD_LINES = 24

_LABEL_WIDTH = 11
# A GitHub runner obeys `::command::` after any indent, and `##[command]` anywhere in a line.
_WORKFLOW_COMMAND = re.compile(r"^((?:[^\S\n]|\x1b\[\d+m)*):(?=:)|#(?=#\[)", re.MULTILINE)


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
    """The file to annotate, and its text."""
    text: str = ""

    def version(self, number: int | None) -> str:
        return "the earlier version" if number is None else self.versions.get(number, f"version {number}")


def echo(text: str, *, err: bool = False) -> None:
    """Print lines made of `printable` text. click drops the colours unless the stream is a terminal."""
    text = _WORKFLOW_COMMAND.sub(lambda match: f"{match[1] or ''}\\u{ord(match[0][-1]):04x}", text)
    click.echo(text, err=err)


def echo_json(value: Any, indent: int = 2) -> None:
    text = msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()
    echo("\n".join(map(printable, text.split("\n"))))


def show(reports: Sequence[Report], format: str = "text", *, err: bool = False) -> None:
    if format == "json":
        echo_json(as_data(reports))
        return
    for index, report in enumerate(reports):
        if index and (reports[index - 1].findings or reports[index - 1].warnings):
            click.echo(err=err)
        echo(as_text(report), err=err)
        if format == "github":
            for line in annotations(report):
                click.echo(line, err=err)


def as_data(reports: Sequence[Report]) -> dict[str, Any]:
    def listed(report: Report, findings: Sequence[Finding]) -> list[dict[str, Any]]:
        place = {"file": printable(report.file)} if report.file else {}
        return [msgspec.to_builtins(finding) | place for finding in findings]

    return {
        "is_compatible": not any(report.findings for report in reports),
        "findings": [entry for report in reports for entry in listed(report, report.findings)],
        "warnings": [entry for report in reports for entry in listed(report, report.warnings)],
    }


def as_text(report: Report) -> str:
    return "\n\n".join([_headline(report), *paragraphs(report)])


def paragraphs(report: Report) -> list[str]:
    """One for each finding and warning, indented to stand under a headline."""
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else 100
    return [
        "\n".join(_paragraph(report, finding, severity, colour, max(width, 50)))
        for severity, colour, findings in (("error", "red", report.findings), ("warning", "yellow", report.warnings))
        for finding in findings
    ]


def _headline(report: Report) -> str:
    name = click.style(printable(report.name), bold=True)
    compatible = f"{printable(report.level)} compatible" if report.level else "compatible"
    counts = [(len(report.findings), "breaking change"), (len(report.warnings), "warning")]
    tally = ", ".join(counted(count, noun) for count, noun in counts if count)
    if report.findings:
        return f"{click.style('✗', fg='red', bold=True)} {name} is not {compatible}: {tally}"
    return f"{click.style('✓', fg='green', bold=True)} {name} is {compatible}{f', with {tally}' if tally else ''}"


def _paragraph(report: Report, finding: Finding, severity: str, colour: str, width: int) -> Iterator[str]:
    place = f" at {click.style(printable(finding.path), bold=True)}" if finding.path else ""
    yield f"  {click.style(severity, fg=colour, bold=True)}{place}  {click.style(printable(finding.kind), dim=True)}"
    yield from (f"  {line}" for line in _wrapped(finding.message, width - 2))
    yield ""
    room = width - _LABEL_WIDTH - 4
    for label, value in _rows(report, finding):
        lines = _record(value, room) if label == "Record" else _wrapped(value, room)
        for index, line in enumerate(lines):
            heading = click.style(("" if index else label).ljust(_LABEL_WIDTH), dim=True)
            yield f"    {heading}{click.style(line, fg={'Record': 'cyan', 'Fix': 'green'}.get(label))}"


def _rows(report: Report, finding: Finding) -> Iterator[tuple[str, Any]]:
    yield "Against", f"{report.version(finding.version)} ({finding.direction})"
    if example := finding.example:
        if example.message:
            yield "Message", example.message
        yield "Record", example.json
        yield "Fails" if example.outcome == "fails" else "Changes", example.result
    elif finding.no_example:
        yield "No record", finding.no_example
    if finding.hint:
        yield "Fix", finding.hint


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)


def _record(value: Any, width: int) -> list[str]:
    data = msgspec.json.encode(value)
    if len(line := printable(msgspec.json.format(data, indent=0).decode())) <= width:
        return [line]
    lines = [printable(line) for line in msgspec.json.format(data, indent=2).decode().split("\n")]
    if len(lines) <= MAX_RECORD_LINES:
        return lines
    lines = textwrap.wrap(line, width, break_on_hyphens=False)
    rest = ["… (--format json has the whole record)"] if len(lines) > MAX_RECORD_LINES else []
    return lines[:MAX_RECORD_LINES] + rest


def annotation(severity: str, lines: Sequence[str], **properties: str | int | None) -> str:
    def escaped(text: str) -> str:
        return printable(text).replace("%", "%25")

    # GitHub wants paths from the repository's root, whatever the step's working directory.
    if (file := properties.get("file")) and (root := os.environ.get("GITHUB_WORKSPACE")):
        properties["file"] = os.path.relpath(str(file), root)
    listed = ",".join(
        f"{name}={escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{severity} {listed}::{'%0A'.join(map(escaped, lines))}"


def annotations(report: Report) -> Iterator[str]:
    for severity, findings in (("error", report.findings), ("warning", report.warnings)):
        for finding in findings:
            rows = [
                f"{label}: {' '.join(_record(value, 1000)) if label == 'Record' else value}"
                for label, value in _rows(report, finding)
            ]
            line = _line_of(finding.path, report.text)
            yield annotation(severity, [finding.message, *rows], file=report.file, line=line, title=finding.kind)


def _line_of(path: str, text: str) -> int | None:
    """The line reached by finding the path's names one after another. Findings carry no positions."""
    position = None
    for name in re.findall(r"\w[\w-]*", path):
        # Protobuf's paths give a field by its number.
        pattern = rf"=\s*{name}\b" if name.isdigit() else rf"(?<![\w-]){re.escape(name)}(?![\w-])"
        if match := re.compile(pattern).search(text, position or 0):
            position = match.end()
    return None if position is None else text.count("\n", 0, position) + 1
