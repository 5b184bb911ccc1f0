"""What a change did not break. Git's history, unlike a registry's, holds versions that were broken long ago."""

from collections.abc import Sequence

from msgspec.structs import replace

from schemary.formats.findings import Finding, flattened
from schemary.formats.severities import Severities
from schemary.offline.checking import Verdict, Version, verdict_on_files


def verdict_on_change(
    versions: Sequence[Version], older: range, level: str, *, lenient: bool, severities: Severities
) -> Verdict:
    """On the last version, less its findings against those numbered `older` that the version before it has too."""
    now = verdict_on_files(versions, level, lenient=lenient, severities=severities)
    if not (older and (now.findings or now.warnings)):
        return now
    before = verdict_on_files(versions[:-1], level, lenient=lenient, severities=severities)
    findings, warnings = _new(now.findings, before.findings, older), _new(now.warnings, before.warnings, older)
    return Verdict(not findings, findings, warnings)


def _new(findings: list[Finding], before: list[Finding], older: range) -> list[Finding]:
    known = {_key(each) for each in flattened(before) if each.version in older and each.kind != "UNDECIDED"}
    groups = ([each for each in flattened([finding]) if _key(each) not in known] for finding in findings)
    return [replace(group[0], also=group[1:]) for group in groups if group]


def _key(finding: Finding) -> tuple[object, ...]:
    return finding.version, finding.direction, finding.kind, finding.path, finding.message
