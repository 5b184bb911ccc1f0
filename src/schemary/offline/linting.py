"""Lint without a server: what `schemary lint`, `schemary.lint` and `plan` share."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from schemary.formats.findings import Comparison, Finding
from schemary.formats.lint.linter import linted, rules_in_force
from schemary.formats.reporting import name_files
from schemary.formats.severities import Severities, checked
from schemary.formats.source import Source
from schemary.offline.checking import Given, Version, given_versions, verdict, within_limits
from schemary.offline.fixing import fix_file


class LintResult(msgspec.Struct):
    """True when there is no error, so that `assert schemary.lint(...)` means what it says."""

    findings: list[Finding]
    warnings: list[Finding]

    def __bool__(self) -> bool:
        return not self.findings


def lint_source(candidate: Source, earlier: Source | None, rules: Severities, *, owned: bool) -> Comparison:
    if not rules:
        return Comparison()
    return within_limits([candidate, *filter(None, [earlier])], linted, candidate, earlier, rules, owned)


def lint_version(candidate: Version, earlier: Source | None, rules: Severities, *, owned: bool = False) -> LintResult:
    """Each position names its file."""
    result = lint_source(candidate.source, earlier, rules, owned=owned)
    name_files([*result.findings, *result.warnings], candidate.source, candidate.label, candidate.paths)
    return LintResult(_within(candidate.label, result.findings), _within(candidate.label, result.warnings))


def _within(file: str, findings: list[Finding]) -> list[Finding]:
    """An IDL file's schema also holds the types that it imports."""
    return [finding for finding in findings if finding.position and finding.position.file == file]


def fix_lint(path: Path, source: Source, earlier: Source | None, rules: Severities, *, owned: bool) -> list[Finding]:
    """Returns what was fixed. No edit may make the file less compatible with what it was, or with `earlier`."""

    def judge(edited: Source) -> Comparison:
        result = lint_source(edited, earlier, rules, owned=owned)
        findings, others = [*result.findings, *result.warnings], []
        if edited is not source or any(finding.patch or finding.edits for finding in findings):
            for baseline in filter(None, (source, earlier)):
                compared = verdict([baseline], edited, "FULL")
                others += [*compared.findings, *compared.warnings]
        return Comparison(findings, others)

    return fix_file(path, source, judge)


def lint(
    schema: Given,
    *,
    against: Given | None = None,
    type: str | None = None,
    include: Sequence[str | os.PathLike[str]] = (),
    severities: Mapping[str, str] | None = None,
) -> LintResult:
    """What in a schema would make a later change break. `against` is its earlier version, which two rules need.

    The arguments are as for `check`. `severities` also turns style rules on. Raises `SchemaryError` for unusable input.
    """
    own = checked(severities or {})
    *history, candidate = given_versions([schema] if against is None else [against, schema], type, include)
    rules = rules_in_force(own, candidate.source.format, default="error")
    return lint_version(candidate, history[0].source if history else None, rules)
