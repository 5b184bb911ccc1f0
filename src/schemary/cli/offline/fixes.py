"""For `check --fix`: the definite edits that make a file compatible."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from schemary.cli import report
from schemary.cli.offline.against import Change, Changes
from schemary.cli.offline.shared import tell_fixed
from schemary.errors import SchemaryError
from schemary.formats.findings import Comparison
from schemary.formats.severities import Severities
from schemary.formats.source import Source
from schemary.offline.files import BadFile
from schemary.offline.fixing import fix_file
from schemary.offline.old_breaks import verdict_on_change


def fix_breaks(path: Path, changes: Sequence[Change]) -> None:
    """An edit has to suit all of `changes`, which are those of the subjects that share the file."""

    def judge(edited: Source) -> Comparison:
        result = Comparison()
        for versions, level, lenient, severities, older in changes:
            *history, candidate = versions
            each = verdict_on_change(
                [*history, candidate._replace(source=edited)], older, level, lenient=lenient, severities=severities
            )
            result.findings += each.findings
            result.warnings += each.warnings
        return result

    tell_fixed(path, fix_file(path, changes[0].versions[-1].source, judge))


def fix_changed(
    changes: Changes, paths: Sequence[Path], severities: Severities, *, lenient: bool, format: str
) -> list[BadFile]:
    """Returns the files that could not be written. The check that follows tells of those that cannot be read."""
    pending: dict[Path, list[Change]] = {}
    for path in changes.files(paths):
        with suppress(SchemaryError):
            pending[path] = [
                each._replace(lenient=lenient or each.lenient, severities={**each.severities, **severities})
                for each in changes.of(path)
            ]
    failed = []
    for path in filter(pending.get, pending):
        try:
            fix_breaks(path, pending[path])
        except BadFile as error:
            report.complain(error, format)
            failed.append(error)
    return failed
