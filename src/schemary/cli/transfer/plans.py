"""A plan, in each output format."""

from typing import Any

import click
import msgspec
from msgspec.structs import replace

from schemary.cli import differences, report
from schemary.cli.ci import github
from schemary.cli.ci.cases import Case, Problem
from schemary.cli.edits import Report, edits_in, summary
from schemary.cli.impact_report import record_lines, unknown_readers
from schemary.cli.output import printable
from schemary.cli.report import echo
from schemary.formats.findings import for_consumers_alone
from schemary.model.refusals import ALWAYS_INCOMPATIBLE, NOT_ADMITTED, RULE_KINDS
from schemary.transfer.git.contracts import config_without_secrets
from schemary.transfer.git.steps import Configure, Declare, Delete, Plan, Register, Step, Undeclare
from schemary.transfer.unportable import some_of

_REGISTRY = "(all subjects)"
_BY_A_SETTING = (NOT_ADMITTED, ALWAYS_INCOMPATIBLE, *RULE_KINDS)
_MOST_CHANGES_SHOWN = 40


def show(planned: Plan, format: str, manifest: str) -> None:
    if format == "json":
        report.echo_json({"is_compatible": planned.is_compatible, "steps": list(map(_as_data, planned.steps))})
        return
    reports = reports_of(planned)
    edits = edits_in(list(reports.values()))
    shown, cases = report.by_report(edits), []
    for index, step in enumerate(planned.steps):
        lines, refusals = [_line(step), *_changes(step), *_impact(step)], _refusals(step, manifest)
        own = shown.get(id(reports[index]), []) if index in reports else []
        if format != "text":
            problems = [*refusals, *report.problems(own)]
            cases.append(Case(step.subject or _REGISTRY, problems, list(map(click.unstyle, lines))))
        if format not in report.DOCUMENT_FORMATS:
            echo("\n".join(lines))
            report.show_edits(own, format)
        if format == "github":
            click.echo("".join(f"{github.annotation(each)}\n" for each in refusals), nl=False)
    report.publish(cases, format)
    to_stderr = format in report.DOCUMENT_FORMATS
    if edits:
        echo(summary(list(reports.values()), edits), err=to_stderr)
    echo(_summary(planned), err=to_stderr)


def _refusals(step: Step, manifest: str) -> list[Problem]:
    file, name = step.file if isinstance(step, Register | Declare) else manifest, step.subject or _REGISTRY
    if step.refusal:
        return [Problem("error", "STEP_REFUSED", f"The change to {name} is refused: {step.refusal}.", file)]
    return [Problem("warning", "SETTINGS_WEAKENED", f"The change to {name} {each}.", file) for each in step.weakens]


def _changes(step: Step) -> list[str]:
    lines = differences.as_lines(step.changes, step.lines) if isinstance(step, Register) else []
    if (rest := len(lines) - _MOST_CHANGES_SHOWN) > 0:
        lines[_MOST_CHANGES_SHOWN:] = [f"… and {rest:,} more (--format json has them all)"]
    return [f"    {line}" for line in lines]


def _impact(step: Step) -> list[str]:
    if not (isinstance(step, Register) and (found := step.impact)):
        return []
    readers = {
        "Breaks": [each.title for each in found.breaking],
        "Safe": [each.title for each in found.safe],
        "Unknown": unknown_readers(found),
    }
    named = [printable(f"{label}: {', '.join(names)}") for label, names in readers.items() if names]
    return [f"    {printable(found.summary)}", *(f"      {line}" for line in (*named, *record_lines(found)))]


def reports_of(planned: Plan) -> dict[int, Report]:
    """By the step's index."""
    return {
        index: Report(step.subject, step.findings, step.warnings, step.level, file=step.file)
        if isinstance(step, Register)
        else Report(step.subject, step.findings, file=step.file)
        for index, step in enumerate(planned.steps)
        if isinstance(step, Register | Declare)
    }


def _as_data(step: Step) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(_without_secrets(step))
    if request := data.pop("request", None):
        data["references"] = request.get("references", [])
    if isinstance(step, Register) and step.changes:
        data["changes"] = list(map(differences.as_data, step.changes))
    return data


def _without_secrets(step: Step) -> Step:
    """What a plan prints ends up in CI logs and pull requests."""
    if isinstance(step, Configure):
        return replace(step, before=config_without_secrets(step.before), after=config_without_secrets(step.after))
    return step


def _line(step: Step) -> str:
    step = _without_secrets(step)
    if isinstance(step, Register):
        mark, colour = ("✗", "red") if step.findings else ("+", "green")
        detail = f"version {step.version} from {step.file}"
        if references := step.request.references:
            detail += ", using " + ", ".join(f"{each.subject} version {each.version}" for each in references)
        if step.restores:
            detail += f", restores version {step.restores}"
        if step.removes:
            detail += ", removes " + ", ".join(step.removes)
        if for_consumers_alone(step.findings):
            detail += f", breaks {some_of(list(dict.fromkeys(each.consumer or '' for each in step.findings)))}"
        elif step.findings:
            by_setting = any(finding.kind in _BY_A_SETTING for finding in step.findings)
            detail += ", is refused" if by_setting else f", is not {step.level} compatible"
        if step.replayed:
            detail += " (pulled history, not checked)" if step.unchecked else " (pulled history)"
    elif isinstance(step, Configure):
        mark, colour = "~", "yellow"
        detail = ", ".join(f"{key} {_value(step.before.get(key))} → {_value(new)}" for key, new in step.after.items())
    elif isinstance(step, Declare):
        mark, colour = ("✗", "red") if step.findings else ("+", "green")
        detail = f"consumer {step.consumer} from {step.file}"
        if step.findings or step.binds is False:
            detail += ", cannot read the latest version" if step.findings else ", only warns until it is confirmed"
    elif isinstance(step, Undeclare):
        mark, colour, detail = "-", "red", f"consumer {step.consumer}"
    else:
        assert isinstance(step, Delete)
        mark, colour, detail = "-", "red", f"version {step.version}" if step.version else "all versions"
    if step.refusal:
        mark, colour, detail = "✗", "red", f"{detail}, is refused: {step.refusal}"
    elif step.weakens:
        detail += f" (allowed: {', '.join(step.weakens)})"
    return f"{click.style(f'{mark} {printable(step.subject) or _REGISTRY}', fg=colour)}  {printable(detail)}"


def _value(setting: object) -> str:
    return (
        "unset" if setting is None else setting if isinstance(setting, str) else msgspec.json.encode(setting).decode()
    )


def _summary(planned: Plan) -> str:
    if not planned.steps:
        return "No changes."
    counts = [
        f"{count} to {kind.__name__.lower()}"
        for kind in (Register, Configure, Declare, Undeclare, Delete)
        if (count := sum(isinstance(step, kind) for step in planned.steps))
    ]
    incompatible = sum(isinstance(step, Register | Declare) and bool(step.findings) for step in planned.steps)
    failures = [(incompatible, "incompatible"), (len(planned.refused), "refused")]
    return f"Plan: {', '.join(counts)}{''.join(f'; {count} {word}' for count, word in failures if count)}."
