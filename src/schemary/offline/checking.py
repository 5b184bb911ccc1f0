"""The server's verdict without a server: what `schemary check` and `schemary.check` share."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

import msgspec

from schemary.contracts.admission.checking import rule_findings
from schemary.contracts.admission.versions import Contracted, may_have_rules
from schemary.errors import SchemaryError
from schemary.formats.effort import NotQuick, TimeBudget
from schemary.formats.findings import Comparison, Finding
from schemary.formats.levels import LEVELS, NO_SEVERITIES, baselines, judge, undecided
from schemary.formats.reporting import name_files, reported
from schemary.formats.schema import Schema
from schemary.formats.severities import Severities, checked
from schemary.formats.source import ConvertedSource, Source
from schemary.formats.table import schema_class
from schemary.model.inheritance import DEFAULT_LEVEL
from schemary.model.refusals import rules_too_costly
from schemary.offline.files import errors_in
from schemary.offline.loader import Loader
from schemary.runtime import isolation

R = TypeVar("R")
Args = TypeVarTuple("Args")
Given = str | os.PathLike[str] | Mapping[str, Any] | list[Any]
"""A path, a schema's text, or its JSON as Python data."""

INLINE_SECONDS = 1
INLINE_CHARACTERS = 500_000
"""Larger schemas are handled in a process of their own, as are those that are not `plain`."""


class Verdict(msgspec.Struct):
    """True when compatible, so that `assert schemary.check(...)` means what it says."""

    is_compatible: bool
    findings: list[Finding]
    warnings: list[Finding]

    @classmethod
    def of(cls, comparison: Comparison) -> "Verdict":
        return cls(not comparison.findings, comparison.findings, comparison.warnings)

    def __bool__(self) -> bool:
        return self.is_compatible


class Version(NamedTuple):
    label: str
    source: Source
    paths: Mapping[bytes, str]
    """The files that it refers to are among these, by their sources' keys."""


def read(loader: Loader, path: Path, text: str | None = None, *, validate: bool = True) -> Version:
    """Load and parse a schema, so that any fault in it is reported against the file that has it."""
    source = loader.load(path) if text is None else loader.load_text(text, path)
    for part in _references_first(source, set()):
        with errors_in(loader.labels[part.key]):
            if _quick_to_parse(part):
                _parse(part, validate)
            else:
                isolation.run_isolated(_parse, part, validate)
    return Version(loader.labels[source.key], source, loader.labels)


def _parse(source: Source, validate: bool) -> None:
    (source.validate if validate else source.parse)()


def _quick_to_parse(source: Source) -> bool:
    return schema_class(source.format).plain


def _references_first(source: Source, seen: set[bytes]) -> Iterator[Source]:
    if source.key not in seen:
        seen.add(source.key)
        for reference in source.references.values():
            yield from _references_first(reference, seen)
        yield source


def within_limits(sources: Sequence[Source], job: Callable[[*Args], R], *args: *Args) -> R:
    """Run a job on these schemas, in a process that can be stopped if they could make it blow up."""
    with suppress(NotQuick), TimeBudget(INLINE_SECONDS):
        if all(s.size <= INLINE_CHARACTERS and _quick_to_parse(s) and s.parse().plain for s in sources):
            return job(*args)
    return isolation.run_isolated(job, *args)


def rule_verdict(new: Contracted, latest: Contracted | None, configured: Sequence[str | None]) -> list[Finding]:
    """What a registry says to a version's data-contract rules."""
    if not may_have_rules(new.source, new.rule_set):
        return []
    try:
        return within_limits([each.source for each in (new, latest) if each], rule_findings, new, latest, configured)
    except isolation.TooCostly as error:
        return [rules_too_costly(error)]


def verdict(
    history: Sequence[Source],
    candidate: Source,
    level: str,
    *,
    lenient: bool = False,
    severities: Severities = NO_SEVERITIES,
) -> Verdict:
    """`history` is oldest first, and findings number its versions from 1."""
    if level not in LEVELS:
        raise SchemaryError(f"Unknown compatibility level {level!r}; the levels are {', '.join(LEVELS)}.")
    if not baselines(history, level):
        return Verdict.of(Comparison())
    try:
        arguments = history, candidate, level, lenient, dict(severities)
        return Verdict.of(within_limits([*history, candidate], _explain, *arguments))
    except isolation.TooCostly as error:
        return Verdict.of(undecided(error, level, len(history)))


def verdict_on_files(versions: Sequence[Version], level: str, *, lenient: bool, severities: Severities) -> Verdict:
    """On the last version. Each position names its file."""
    *history, candidate = versions

    def compare(earlier: list[Source], source: Source) -> Comparison:
        result = verdict(earlier, source, level, lenient=lenient, severities=severities)
        name_files([*result.findings, *result.warnings], source, candidate.label, candidate.paths)
        return Comparison(result.findings, result.warnings)

    if level != "NONE" and level in LEVELS and any(isinstance(each.source, ConvertedSource) for each in versions):
        from schemary.offline.idl_versions import compare_each

        return Verdict.of(compare_each([each.source for each in versions], candidate.label, compare))
    return Verdict.of(compare([each.source for each in history], candidate.source))


def _explain(
    history: Sequence[Source], candidate: Source, level: str, lenient: bool, severities: Severities
) -> Comparison:
    versions: list[tuple[int, Schema]] = [(number, source.parse()) for number, source in enumerate(history, 1)]
    result = judge(candidate.parse(), versions, level, lenient=lenient, explain=True, severities=severities)
    return reported(result, candidate, explain=True)


def _as_text(schema: object, number: int) -> str:
    with suppress(TypeError, RecursionError):
        if isinstance(schema, Mapping | list):
            return msgspec.json.encode(dict(schema) if isinstance(schema, Mapping) else schema).decode()
    raise SchemaryError(f"Schema {number} is not a path, a text or JSON data. Give each version as an argument.")


def is_text(given: str) -> bool:
    """Whether it is a schema, and not the name of one."""
    return given.lstrip().startswith(('"', "[", "<")) or any(character in given for character in "{;\n")


def given_versions(
    schemas: Sequence[Given], type: str | None, include: Sequence[str | os.PathLike[str]]
) -> list[Version]:
    """The last is the candidate."""
    folders = [include] if isinstance(include, str | os.PathLike) else include
    loader = Loader(type=type, include=[Path(folder) for folder in folders])
    versions = []
    for number, schema in enumerate(schemas, 1):
        given = schema if isinstance(schema, str | os.PathLike) else _as_text(schema, number)
        if isinstance(given, str) and is_text(given):
            path, text = Path(f"schema {number}"), given.removeprefix("\ufeff")
        else:
            path, text = Path(given), None
        versions.append(read(loader, path, text, validate=number == len(schemas)))
    return versions


def check(
    *schemas: Given,
    level: str = DEFAULT_LEVEL,
    type: str | None = None,
    include: Sequence[str | os.PathLike[str]] = (),
    lenient: bool = False,
    severities: Mapping[str, str] | None = None,
) -> Verdict:
    """Whether the last schema may follow the others, which come oldest first.

    Each is a path, a schema's text, or its JSON as Python data. A string is taken for text if it has a brace,
    a semicolon or a line break, or starts with a quote or a bracket. `severities` gives kinds of finding
    "error", "warning" or "off". Raises `SchemaryError` for unusable input.
    """
    if not schemas:
        raise SchemaryError("Give the earlier versions, oldest first, and then the candidate.")
    own, versions = checked(severities or {}), given_versions(schemas, type, include)
    return verdict_on_files(versions, level.upper(), lenient=lenient, severities=own)
