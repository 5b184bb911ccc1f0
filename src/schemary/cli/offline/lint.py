"""`schemary lint`."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import click

from schemary.cli import report
from schemary.cli.edits import Report
from schemary.cli.groups import Command
from schemary.cli.offline.lint_scope import Scope
from schemary.cli.offline.shared import (
    FAILED,
    UNUSABLE,
    fix_option,
    include_option,
    tell_fixed,
    type_option,
    unusable_input,
)
from schemary.cli.options import fail_on_warning_option, severity_option
from schemary.cli.output import printable
from schemary.errors import SchemaryError
from schemary.formats.severities import Severities
from schemary.formats.source import Source
from schemary.offline.checking import Version, read
from schemary.offline.files import STDIN, BadFile
from schemary.offline.linting import fix_lint, lint_version
from schemary.offline.loader import Loader
from schemary.runtime.wording import counted

Loaded = tuple[Path, Version, Source | None]
"""A file, its schema, and its earlier version."""


@click.command(
    cls=Command,
    example="schemary lint schemas/\nschemary lint --against origin/main --fix\n"
    "schemary lint --severity FIELD_WITHOUT_DOC=warning,OPEN_OBJECT=off",
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--against", metavar="GIT_REF", help="Lint what differs from this commit, with its versions there.")
@fix_option
@click.option("--format", type=click.Choice(report.FORMATS), default="text", show_default=True)
@severity_option()
@fail_on_warning_option
@type_option
@include_option
def lint(
    paths: tuple[Path, ...],
    against: str | None,
    fix: bool,
    format: str,
    severities: Severities,
    fail_on_warning: bool,
    type: str | None,
    include: tuple[Path, ...],
) -> None:
    """Find what would make a later change break, with no server.

    Give files or folders; the default is the current folder. Exits 0 if there is no error, 1 if there is, and 2 if
    the input cannot be used.
    """
    paths = paths or (Path(),)
    if fix and STDIN in paths:
        raise click.UsageError("--fix needs a file, not stdin.")
    with unusable_input(format):
        run = LintRun(paths, severities, against, type, include)
        if fix:
            run.fix()
        reports = run.reports()
    failed = list(run.failed.values())
    for error in failed:
        report.complain(error, format)
    report.show(reports, format, unusable=failed)
    if not (failed or any(each.findings or each.warnings for each in reports)):
        nothing = f"No schema differs from {printable(against)}." if against else "Found no schema to lint."
        report.echo(f"No findings in {counted(len(reports), 'schema')}." if reports else nothing, err=True)
    raise SystemExit(UNUSABLE if failed else FAILED if report.fails(reports, on_warning=fail_on_warning) else 0)


class LintRun:
    """Each pass reads the files afresh, so that what is reported after fixing is what the disk holds."""

    def __init__(
        self, paths: Sequence[Path], severities: Severities, ref: str | None, type: str | None, include: Sequence[Path]
    ) -> None:
        self._paths, self._ref, self._type, self._include = paths, ref, type, (*include, *filter(Path.is_dir, paths))
        self._scope = Scope(paths, severities)
        self.failed: dict[str, BadFile] = {}
        """By their text, since a fault in a common file is met from each that imports it."""

    def fix(self) -> None:
        for path, version, earlier in list(self._loaded()):
            try:
                rules, owned = self._scope.settings(path, version.source.format)
                tell_fixed(path, fix_lint(path, version.source, earlier, rules, owned=owned))
            except SchemaryError as error:
                self._fail(path, error)

    def reports(self) -> list[Report]:
        reports = []
        for path, version, earlier in self._loaded():
            try:
                rules, owned = self._scope.settings(path, version.source.format)
                result = lint_version(version, earlier, rules, owned=owned)
                reports.append(Report(str(path), result.findings, result.warnings, file=str(path), lint=True))
            except SchemaryError as error:
                self._fail(path, error)
        return reports

    def _loaded(self) -> Iterator[Loaded]:
        return self._all() if self._ref is None else self._changed(self._ref)

    def _all(self) -> Iterator[Loaded]:
        loaders: dict[str | None, Loader] = {}
        for path in filter(self._scope.covers, self._scope.files()):
            type = self._type or self._scope.type_of(path)
            if type not in loaders:
                loaders[type] = Loader(type=type, include=self._include)
            try:
                yield path, read(loaders[type], path), None
            except SchemaryError as error:
                self._fail(path, error)

    def _changed(self, ref: str) -> Iterator[Loaded]:
        from schemary.cli.offline.against import Changes

        # Lint needs only the latest earlier version, whatever level the manifest sets.
        with closing(Changes(ref, type=self._type, include=self._include, level="BACKWARD")) as changes:
            for path in filter(self._scope.covers, changes.files(self._paths)):
                try:
                    change = next(changes.of(path), None)
                except SchemaryError as error:
                    self._fail(path, error)
                    continue
                if change:
                    *history, version = change.versions
                    earlier = history[-1].source if history else None
                    # A file whose imports alone changed declares nothing new.
                    if earlier is None or earlier.text != version.source.text:
                        yield path, version, earlier

    def _fail(self, path: Path, error: SchemaryError) -> None:
        failure = error if isinstance(error, BadFile) else BadFile(str(path), str(error))
        self.failed[str(failure)] = failure
