"""Findings for people, for programs and for CI systems.

Names, paths and records in a finding come from schemas that anyone may have written, so each is made `printable`.
"""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import click
import msgspec

from schemary.cli.ci import github
from schemary.cli.ci.cases import Case, Problem
from schemary.cli.edits import Edit, Report, edits_in, summary, tally
from schemary.cli.output import printable
from schemary.errors import SchemaryError
from schemary.formats.findings import Position, flattened
from schemary.offline.files import BadFile

DOCUMENT_FORMATS = ("sarif", "junit")
FORMATS = ("text", "json", "github", *DOCUMENT_FORMATS)
MAX_RECORD_LINES = 24

_LABEL_WIDTH = 11
_MOST_NAMED = 3
# A GitHub runner obeys `::command::` after any indent, and `##[command]` anywhere in a line.
_WORKFLOW_COMMAND = re.compile(r"^((?:[^\S\n]|\x1b\[\d+m)*):(?=:)|#(?=#\[)", re.MULTILINE)


def echo(text: str, *, err: bool = False) -> None:
    """Print lines made of `printable` text. click drops the colours unless the stream is a terminal."""
    text = _WORKFLOW_COMMAND.sub(lambda match: f"{match[1] or ''}\\u{ord(match[0][-1]):04x}", text)
    click.echo(text, err=err)


def echo_json(value: Any, indent: int = 2) -> None:
    text = msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()
    echo("\n".join(map(printable, text.split("\n"))))


def complain(error: SchemaryError, format: str) -> None:
    echo(f"Error: {printable(str(error))}", err=True)
    if format == "github" and isinstance(error, BadFile):
        click.echo(github.annotation(_unusable(error)))


def show(
    reports: Sequence[Report], format: str = "text", *, err: bool = False, unusable: Sequence[BadFile] = ()
) -> None:
    """`unusable` are the files that got no verdict, and that `complain` has told of."""
    edits = edits_in(reports)
    if format == "json":
        # A verdict on the usable files alone would read as a pass.
        if not unusable:
            echo_json(_as_data(reports, edits))
        return
    shown = by_report(edits)
    if format != "text":
        cases = [Case(error.file, [_unusable(error)]) for error in unusable]
        publish(cases + [Case(each.name, problems(shown.get(id(each), []))) for each in reports], format)
    if format in DOCUMENT_FORMATS:
        return
    for report in reports:
        own = shown.get(id(report), [])
        if report.lint and not own:
            continue
        echo(_headline(report, own), err=err)
        show_edits(own, format, err=err)
    if edits:
        gap = "" if id(reports[-1]) in shown or reports[-1].lint else "\n"
        echo(gap + summary(reports, edits), err=err)


def publish(cases: Sequence[Case], format: str) -> None:
    """As a SARIF or JUnit document on stdout, or in GitHub's job summary."""
    context = click.get_current_context()
    title = f"schemary {context.command.name}"
    if format == "github":
        github.write_summary(title, cases)
    elif format == "sarif":
        from schemary.cli.ci import sarif

        echo_json(sarif.log(cases))
    elif format == "junit":
        from schemary.cli.ci import junit

        echo(junit.document(title, cases, fail_on_warning=bool(context.params.get("fail_on_warning"))))


def problems(edits: Sequence[Edit]) -> list[Problem]:
    return list(map(_problem, edits))


def by_report(edits: Sequence[Edit]) -> dict[int, list[Edit]]:
    """By the `id` of the report that each is shown under."""
    shown: dict[int, list[Edit]] = {}
    for edit in edits:
        shown.setdefault(id(edit.report), []).append(edit)
    return shown


def show_edits(edits: Sequence[Edit], format: str, *, err: bool = False) -> None:
    """A paragraph for each, indented to stand under a headline."""
    if not edits:
        return
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else 100
    echo("".join("\n" + "\n".join(_paragraph(edit, max(width, 50))) + "\n" for edit in edits), err=err)
    if format == "github":
        click.echo("\n".join(map(github.annotation, problems(edits))), err=err)


def fails(reports: Sequence[Report], *, on_warning: bool) -> bool:
    """Whether a command has to exit 1. If only warnings are why, this says so."""
    if any(report.findings for report in reports):
        return True
    if on_warning and any(report.warnings for report in reports):
        echo("Failed because of --fail-on-warning.", err=True)
        return True
    return False


def _as_data(reports: Sequence[Report], edits: Sequence[Edit]) -> dict[str, Any]:
    def entry(edit: Edit) -> dict[str, Any]:
        data: dict[str, Any] = msgspec.to_builtins(edit.finding)
        # A file's name need not be text.
        for each in (data, *data.get("also", ())):
            if file := each.get("position", {}).get("file"):
                each["position"]["file"] = printable(file)
        if edit.report.file:
            data["file"] = printable(edit.report.file)
        if edit.others:
            data["importers"] = [printable(other.file or other.name) for other in edit.others]
        return data

    return {
        "is_compatible": not any(report.findings for report in reports),
        "findings": [entry(edit) for edit in edits if edit.severity == "error"],
        "warnings": [entry(edit) for edit in edits if edit.severity == "warning"],
    }


def _headline(report: Report, shown: Sequence[Edit]) -> str:
    name = click.style(printable(report.name), bold=True)
    compatible = f"{printable(report.level)} compatible" if report.level else "compatible"
    lint = report.lint or any(finding.lint for finding in report.findings)
    counts = tally(len(report.findings), len(report.warnings), lint=lint)
    if counts and not shown:
        files = {report.file_of(finding) or report.name: None for finding in (*report.findings, *report.warnings)}
        counts += f" in {printable(_some(list(files)))}"
    if lint:
        mark, colour = ("✗", "red") if report.findings else ("✓", "green")
        return f"{click.style(mark, fg=colour, bold=True)} {name} has {counts}"
    if report.findings:
        return f"{click.style('✗', fg='red', bold=True)} {name} is not {compatible}: {counts}"
    return f"{click.style('✓', fg='green', bold=True)} {name} is {compatible}{f', with {counts}' if counts else ''}"


def _paragraph(edit: Edit, width: int) -> Iterator[str]:
    finding = edit.finding
    severity = click.style(edit.severity, fg="red" if edit.severity == "error" else "yellow", bold=True)
    path = f" at {click.style(printable(finding.path), bold=True)}" if finding.path else ""
    yield f"  {printable(_place(edit))}{severity}{path}  {click.style(printable(finding.kind), dim=True)}"
    yield from (f"  {line}" for line in _wrapped(finding.message, width - 2))
    yield ""
    room = width - _LABEL_WIDTH - 4
    for label, value in _rows(edit):
        lines = _record(value, room) if label == "Record" else _wrapped(value, room)
        for index, line in enumerate(lines):
            heading = click.style(("" if index else label).ljust(_LABEL_WIDTH), dim=True)
            yield f"    {heading}{click.style(line, fg={'Record': 'cyan', 'Fix': 'green'}.get(label))}"


def _place(edit: Edit) -> str:
    """As compilers write it, so that editors and terminals make it a link."""
    position, file = edit.finding.position, edit.report.file_of(edit.finding)
    if position is None or position.line is None:
        return ""
    return f"{file + ':' if file else 'line '}{position.line}:{position.column or 1}: "


def _rows(edit: Edit) -> Iterator[tuple[str, Any]]:
    finding = edit.finding
    if finding.consumer:
        yield "Against", f"consumer {finding.consumer}"
    elif not finding.lint:
        yield "Against", _against(edit)
    if example := finding.example:
        if example.message:
            yield "Message", example.message
        yield "Record", example.json
        yield "Fails" if example.outcome == "fails" else "Changes", example.result
    elif finding.no_example:
        yield "No record", finding.no_example
    for message in finding.other_messages[:_MOST_NAMED]:
        yield "Also", message
    if edit.others:
        yield "Importers", _some([other.file or other.name for other in edit.others])
    if finding.hint:
        yield "Fix", finding.advice


def _against(edit: Edit) -> str:
    directions: dict[int | None, set[str]] = {}
    for finding in flattened([edit.finding]):
        directions.setdefault(finding.version, set()).add(finding.direction)
    return _some([f"{edit.report.version(n)} ({' and '.join(sorted(ways))})" for n, ways in directions.items()])


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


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


def _problem(edit: Edit) -> Problem:
    finding, position = edit.finding, edit.finding.position or Position()
    details = [(label, " ".join(_record(value, 1000)) if label == "Record" else value) for label, value in _rows(edit)]
    place = edit.report.file_of(finding), position.line, position.column
    return Problem(edit.severity, finding.kind, finding.message, *place, finding.path, details)


def _unusable(error: BadFile) -> Problem:
    return Problem("error", "UNUSABLE_FILE", error.reason, error.file, error.line, error.column)
