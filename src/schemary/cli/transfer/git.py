"""Schemas in Git: pull, plan and apply."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from schemary.cli import report
from schemary.cli.connection import connection, reason_option, registry_options
from schemary.cli.edits import Report, edits_in, summary
from schemary.cli.groups import Command
from schemary.cli.options import F, fail_on_warning_option, stacked
from schemary.cli.output import printable
from schemary.cli.report import echo
from schemary.cli.terminal import fan_out, progress
from schemary.errors import SchemaryError
from schemary.model.refusals import ALWAYS_INCOMPATIBLE, NOT_ADMITTED
from schemary.runtime.wording import counted
from schemary.transfer.git import plan as planning
from schemary.transfer.git import pull as pulling
from schemary.transfer.git.contracts import config_without_secrets
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.steps import Configure, Delete, Plan, Register, Step

_REGISTRY = "(all subjects)"
_BY_A_SETTING = (NOT_ADMITTED, ALWAYS_INCOMPATIBLE)


def _remote() -> Remote:
    settings = connection()
    return Remote(settings.registry(), settings.context, fan_out)


@click.command(cls=Command, example="schemary pull schemas/ --prefix orders")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--prefix", help="Only subjects whose names start with this. The manifest remembers it.")
@click.option("--force", is_flag=True, help="Give up local edits and pulled versions that the registry lacks.")
@registry_options()
def pull(folder: Path, prefix: str | None, force: bool) -> None:
    """Write a registry as schema files and one manifest."""
    done = pulling.pull(_remote(), folder, prefix=prefix, force=force)
    _note(done.notes)
    echo(
        f"Pulled {counted(done.subjects, 'subject')} with {counted(done.versions, 'version')} into "
        f"{printable(str(folder))}: {counted(done.written, 'file')} written, {done.removed} removed."
    )


def _plan_options() -> Callable[[F], F]:
    return stacked(
        click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)),
        click.option("--prune", is_flag=True, help="Also soft-delete what the manifest does not list."),
        click.option("--format", type=click.Choice(["text", "json", "github"]), default="text", show_default=True),
        fail_on_warning_option,
        registry_options(),
    )


@click.command(cls=Command, example="schemary plan schemas/ --format github")
@_plan_options()
def plan(folder: Path, prune: bool, format: str, fail_on_warning: bool) -> None:
    """Show what apply would change. Exits 1 if the registry would refuse any of it."""
    planned = planning.plan(_remote(), folder, prune=prune)
    _show(planned, format)
    raise SystemExit(
        report.fails(list(_reports(planned).values()), on_warning=fail_on_warning) or bool(planned.refused)
    )


@click.command(cls=Command, example='schemary apply schemas/ --reason "$(git log -1 --format=%h)"')
@reason_option
@_plan_options()
def apply(folder: Path, prune: bool, format: str, fail_on_warning: bool) -> None:
    """Make the changes that plan shows, references first. Changes nothing if the plan fails."""
    remote = _remote()
    planned = planning.plan(remote, folder, prune=prune)
    _show(planned, format)
    if fail_on_warning and planned.is_compatible and any(each.warnings for each in _reports(planned).values()):
        raise SchemaryError("Nothing was changed, because of --fail-on-warning.")
    with progress("Applying", len(planned.steps)) as advance:
        for _ in planned.perform(remote):
            advance(1)
    if planned.steps:
        echo(f"Applied {counted(len(planned.steps), 'change')}.", err=True)


def _note(notes: list[str]) -> None:
    for note in notes:
        echo(printable(note), err=True)


def _show(planned: Plan, format: str) -> None:
    _note(planned.notes)
    if format == "json":
        report.echo_json({"is_compatible": planned.is_compatible, "steps": list(map(_as_data, planned.steps))})
        return
    reports = _reports(planned)
    edits = edits_in(list(reports.values()))
    shown = report.by_report(edits)
    for index, step in enumerate(planned.steps):
        echo(_line(step))
        if index in reports:
            report.show_edits(shown.get(id(reports[index]), []), format)
    if edits:
        echo(summary(list(reports.values()), edits))
    echo(_summary(planned))


def _reports(planned: Plan) -> dict[int, Report]:
    """By the step's index."""
    return {
        index: Report(step.subject, step.findings, step.warnings, step.level, file=step.file)
        for index, step in enumerate(planned.steps)
        if isinstance(step, Register)
    }


def _as_data(step: Step) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(_without_secrets(step))
    if request := data.pop("request", None):
        data["references"] = request.get("references", [])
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
        if step.findings:
            by_setting = any(finding.kind in _BY_A_SETTING for finding in step.findings)
            detail += ", is refused" if by_setting else f", is not {step.level} compatible"
        if step.replayed:
            detail += " (pulled history, not checked)" if step.unchecked else " (pulled history)"
    elif isinstance(step, Configure):
        mark, colour = "~", "yellow"
        detail = ", ".join(f"{key} {_value(step.before.get(key))} → {_value(new)}" for key, new in step.after.items())
    else:
        assert isinstance(step, Delete)
        mark, colour, detail = "-", "red", f"version {step.version}" if step.version else "all versions"
    if step.refusal:
        mark, colour, detail = "✗", "red", f"{detail}, is refused: {step.refusal}"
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
        for kind in (Register, Configure, Delete)
        if (count := sum(isinstance(step, kind) for step in planned.steps))
    ]
    incompatible = sum(isinstance(step, Register) and bool(step.findings) for step in planned.steps)
    failures = [(incompatible, "incompatible"), (len(planned.refused), "refused")]
    return f"Plan: {', '.join(counts)}{''.join(f'; {count} {word}' for count, word in failures if count)}."
