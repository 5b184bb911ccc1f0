"""`schemary check`, which needs no server."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from schemary.cli import report
from schemary.cli.edits import Report
from schemary.cli.groups import Command
from schemary.cli.offline.shared import (
    FAILED,
    UNUSABLE,
    fix_option,
    include_option,
    type_option,
    unusable_input,
)
from schemary.cli.options import allow_weakening_option, fail_on_warning_option, severity_option
from schemary.cli.output import printable
from schemary.errors import SchemaryError
from schemary.formats.levels import LEVELS
from schemary.formats.severities import Severities
from schemary.model.inheritance import DEFAULT_LEVEL
from schemary.offline import checking
from schemary.offline.checking import Version
from schemary.offline.files import STDIN, BadFile
from schemary.offline.loader import Loader
from schemary.offline.old_breaks import verdict_on_change

_FILE = click.Path(path_type=Path)


@click.command(
    cls=Command,
    example="schemary check order-v1.avsc order-v2.avsc --level FULL\n"
    "schemary check --against origin/main schemas/ --format github",
)
@click.argument("paths", metavar="OLD... NEW", nargs=-1, type=_FILE)
@click.option(
    "--level",
    type=click.Choice(list(LEVELS), case_sensitive=False),
    metavar="LEVEL",
    help="BACKWARD (the default), FORWARD or FULL, each also with _TRANSITIVE, or NONE. "
    "With --against, the default is the manifest's.",
)
@click.option("--against", metavar="GIT_REF", help="Check files, or folders, against their versions in this commit.")
@click.option(
    "--baseline", metavar="GIT_REF", help="With --against, the oldest commit that a transitive level compares."
)
@allow_weakening_option
@click.option("--format", type=click.Choice(report.FORMATS), default="text", show_default=True)
@click.option("--lenient", is_flag=True, help="Judge under policy LENIENT, which passes what Confluent passes.")
@fix_option
@severity_option()
@fail_on_warning_option
@type_option
@include_option
def check(
    paths: tuple[Path, ...],
    level: str | None,
    against: str | None,
    baseline: str | None,
    allow_weakening: bool,
    format: str,
    lenient: bool,
    fix: bool,
    severities: Severities,
    fail_on_warning: bool,
    type: str | None,
    include: tuple[Path, ...],
) -> None:
    """Check a schema against earlier versions, with no server.

    Give the versions oldest first. Exits 0 if compatible, 1 if not, and 2 if the input cannot be used.
    """
    if against is None and len(paths) < 2:
        raise click.UsageError("Give the earlier versions and then the new one, or use --against GIT_REF.")
    if fix and STDIN in paths:
        raise click.UsageError("--fix needs files, not stdin.")
    if against is None and baseline is not None:
        raise click.UsageError("--baseline needs --against.")
    reports: list[Report] = []
    failed: list[BadFile] = []
    with unusable_input(format):
        if against is None:
            versions = _read_all(paths, type, include)
            if fix:
                from schemary.cli.offline.against import Change
                from schemary.cli.offline.fixes import fix_breaks

                fix_breaks(paths[-1], [Change(versions, level or DEFAULT_LEVEL, lenient, severities)])
                versions = _read_all(paths, type, include)
            reports.append(_judged(versions, level or DEFAULT_LEVEL, severities, lenient=lenient))
        else:
            from schemary.cli.offline.against import Changes

            paths = paths or (Path(),)
            include += tuple(path for path in paths if path.is_dir())
            find_changes = partial(
                Changes,
                against,
                type=type,
                include=include,
                level=level,
                baseline=baseline,
                allow_weakening=allow_weakening,
            )
            if fix:
                from schemary.cli.offline.fixes import fix_changed

                with closing(find_changes()) as before:
                    failed += fix_changed(before, paths, severities, lenient=lenient, format=format)
            changes = find_changes()
            click.get_current_context().call_on_close(changes.close)
            for path in changes.files(paths):
                try:
                    for change in changes.of(path):
                        own = {**change.severities, **severities}
                        reports.append(
                            _judged(
                                change.versions,
                                change.level,
                                own,
                                lenient=lenient or change.lenient,
                                older=change.older_commits,
                            )
                        )
                except SchemaryError as error:
                    failed.append(error if isinstance(error, BadFile) else BadFile(str(path), str(error)))
                    report.complain(failed[-1], format)
            reports += map(changes.deletion, changes.deleted())
            reports += [*changes.weakened(), *changes.broken_rules()]
            if not reports and not failed:
                report.echo(f"No schema differs from {printable(against)}.", err=True)
    report.show(reports, format, unusable=failed)
    raise SystemExit(UNUSABLE if failed else FAILED if report.fails(reports, on_warning=fail_on_warning) else 0)


def _read_all(paths: Sequence[Path], type: str | None, include: Sequence[Path]) -> list[Version]:
    loader = Loader(type=type, include=include)
    return [*(checking.read(loader, path, validate=False) for path in paths[:-1]), checking.read(loader, paths[-1])]


def _judged(
    versions: Sequence[Version], level: str, severities: Severities, *, lenient: bool, older: range = range(0)
) -> Report:
    *history, candidate = versions
    verdict = verdict_on_change(versions, older, level, lenient=lenient, severities=severities)
    return Report(
        candidate.label if history else f"{candidate.label} (new)",
        verdict.findings,
        verdict.warnings,
        level,
        versions={number: version.label for number, version in enumerate(history, 1)},
        file=candidate.label,
    )
