"""Schemas in Git: pull, plan and apply."""

from collections.abc import Callable
from pathlib import Path
from typing import get_args

import click

from schemary.api.impact import Extent
from schemary.cli import report
from schemary.cli.connection import connection, reason_option, registry_options
from schemary.cli.groups import Command
from schemary.cli.options import F, allow_weakening_option, fail_on_warning_option, list_option, stacked
from schemary.cli.output import printable
from schemary.cli.report import echo
from schemary.cli.terminal import fan_out, progress
from schemary.cli.transfer import plans
from schemary.errors import SchemaryError
from schemary.offline.files import BadFile
from schemary.runtime.garbage_collection import collect_rarely
from schemary.runtime.wording import counted
from schemary.transfer.git import plan as planning
from schemary.transfer.git import pull as pulling
from schemary.transfer.git.impacts import add_impacts
from schemary.transfer.git.manifest import MANIFEST
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.steps import Plan

CHANGES_PLANNED = 2
"""As in Terraform."""


def _remote() -> Remote:
    settings = connection()
    return Remote(settings.registry(), settings.context, fan_out)


@click.command(cls=Command, example="schemary pull schemas/ --prefix orders")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--prefix", help="Only subjects whose names start with this. The manifest remembers it.")
@list_option("--consumer", "consumers", help="Add these consumers. A new folder then gets no subjects.")
@click.option("--force", is_flag=True, help="Give up local edits and pulled versions that the registry lacks.")
@registry_options()
def pull(folder: Path, prefix: str | None, consumers: list[str], force: bool) -> None:
    """Write a registry as schema files and one manifest."""
    done = pulling.pull(_remote(), folder, prefix=prefix, consumers=consumers, force=force)
    _note(done.notes)
    subjects = f"{counted(done.subjects, 'subject')} with {counted(done.versions, 'version')}"
    declarations = counted(done.consumers, "declaration")
    what = subjects if not done.consumers else f"{subjects} and {declarations}" if done.subjects else declarations
    echo(
        f"Pulled {what} into {printable(str(folder))}: {counted(done.written, 'file')} written, {done.removed} removed."
    )


def _plan_options() -> Callable[[F], F]:
    return stacked(
        click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)),
        click.option("--prune", is_flag=True, help="Also soft-delete what the manifest does not list."),
        click.option("--format", type=click.Choice(report.FORMATS), default="text", show_default=True),
        click.option(
            "--records",
            type=click.Choice(get_args(Extent)),
            default="sample",
            show_default=True,
            help="How many stored records to try each new version on.",
        ),
        fail_on_warning_option,
        allow_weakening_option,
        registry_options(),
    )


class _PlanCommand(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A usage error exits with 2, which a script that asked for detailed codes would take for a good plan."""
        is_detailed = "--detailed-exitcode" in args
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if not is_detailed:
                raise
            error.show()
            raise SystemExit(1) from None


@click.command(cls=_PlanCommand, example="schemary plan schemas/ --format github")
@click.option(
    "--detailed-exitcode", is_flag=True, help="Exit 0 if nothing would change, 2 if something would, 1 on failure."
)
@_plan_options()
def plan(
    folder: Path,
    prune: bool,
    format: str,
    records: Extent,
    fail_on_warning: bool,
    allow_weakening: bool,
    detailed_exitcode: bool,
) -> None:
    """Show what apply would change. Exits 1 if the registry would refuse any of it."""
    planned = _shown_plan(_remote(), folder, format, records, prune=prune, allow_weakening=allow_weakening)
    if report.fails(list(plans.reports_of(planned).values()), on_warning=fail_on_warning) or planned.refused:
        raise SystemExit(1)
    raise SystemExit(CHANGES_PLANNED if detailed_exitcode and planned.steps else 0)


@click.command(cls=Command, example='schemary apply schemas/ --reason "$(git log -1 --format=%h)"')
@reason_option
@_plan_options()
def apply(
    folder: Path, prune: bool, format: str, records: Extent, fail_on_warning: bool, allow_weakening: bool
) -> None:
    """Make the changes that plan shows, references first. Changes nothing if the plan fails."""
    remote = _remote()
    planned = _shown_plan(remote, folder, format, records, prune=prune, allow_weakening=allow_weakening)
    if fail_on_warning and planned.is_compatible and any(each.warnings for each in plans.reports_of(planned).values()):
        raise SchemaryError("Nothing was changed, because of --fail-on-warning.")
    with progress("Applying", len(planned.steps)) as advance:
        for _ in planned.perform(remote):
            advance(1)
    if planned.steps:
        echo(f"Applied {counted(len(planned.steps), 'change')}.", err=True)


def _shown_plan(
    remote: Remote, folder: Path, format: str, records: Extent, *, prune: bool, allow_weakening: bool
) -> Plan:
    collect_rarely()
    try:
        planned = planning.plan(remote, folder, prune=prune, allow_weakening=allow_weakening)
    except BadFile as error:
        if format in ("text", "json"):
            raise
        report.complain(error, format)
        report.show([], format, unusable=[error])
        raise SystemExit(1) from None
    add_impacts(remote, planned, records)
    _note(planned.notes)
    plans.show(planned, format, str(folder / MANIFEST))
    return planned


def _note(notes: list[str]) -> None:
    for note in notes:
        echo(printable(note), err=True)
