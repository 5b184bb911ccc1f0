"""From what the formats found to what is reported: each finding on its line, and one finding for each edit."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import TypeVar

from msgspec.structs import replace

from schemary.formats import effort
from schemary.formats.findings import Comparison, Finding, Position, flattened
from schemary.formats.source import ConvertedSource, Source

T = TypeVar("T")


def reported(comparison: Comparison, candidate: Source, *, explain: bool) -> Comparison:
    """`candidate` is the text as its author wrote it. Without `explain`, nobody is shown warnings."""
    findings, warnings = comparison.findings, comparison.warnings if explain else []
    if findings or warnings:
        locate([*findings, *warnings], candidate)
    return Comparison(_merged(findings), _merged(warnings)) if explain else Comparison(findings)


def locate(findings: Sequence[Finding], candidate: Source) -> None:
    """Turn pointers into lines and columns."""
    from schemary.formats.text.lines import Lines

    files, lines_of = _files(candidate), cache(Lines)
    for finding in effort.checked(findings):
        position = finding.position
        if position and position.pointer is not None and position.line is None and position.file in files:
            line, column = lines_of(files[position.file].text).of(position.pointer)
            finding.position = replace(position, line=line, column=column)


def name_files(findings: Sequence[Finding], candidate: Source, name: str, paths: Mapping[bytes, str]) -> None:
    """Give each position the path of its file. `paths` has those of the references, by their sources' keys."""
    files = _files(candidate) if findings else {}
    for finding in flattened(findings):
        position = finding.position or Position()
        if isinstance(candidate, ConvertedSource):
            candidate.restate(finding)
        elif position.file is None:
            finding.position = replace(position, file=name)
        elif position.file in files:
            finding.position = replace(position, file=paths.get(files[position.file].key, position.file))


def same_edit(items: Sequence[T], finding_of: Callable[[T], Finding], view: Callable[[T], Hashable]) -> list[list[T]]:
    """The items in groups, one for each edit, in order.

    Findings about one edit are at one position, and their paths end alike, from wherever those start. Two edits can
    share that much, as two constants that leave one enum do. But one `view`, such as a direction, reports an edit
    once, so its findings go to different groups.
    """
    groups: dict[tuple[Hashable, ...], list[T]] = {}
    counts: dict[tuple[Hashable, ...], int] = {}
    for item in items:
        finding = finding_of(item)
        position = finding.position or Position()
        end = re.split(r"[/.]", finding.path)[-1] if position.line else finding.path
        place = position.file, position.line, position.column, end
        count = counts[place, view(item)] = counts.get((place, view(item)), 0) + 1
        groups.setdefault((place, count), []).append(item)
    return list(groups.values())


def _merged(findings: list[Finding]) -> list[Finding]:
    if len(findings) < 2:
        return findings
    groups = same_edit(findings, lambda finding: finding, lambda finding: (finding.direction, finding.version))
    return [_as_one(group) for group in groups]


def _as_one(group: list[Finding]) -> Finding:
    """It is led by one that has a record to show."""
    first = next((finding for finding in group if finding.example), group[0])
    lenient = all(finding.passes_if_lenient for finding in group)
    return replace(first, passes_if_lenient=lenient, also=[finding for finding in group if finding is not first])


def _files(candidate: Source) -> dict[str | None, Source]:
    """By the names that positions have. Of two references with one name, the nearer counts."""
    files: dict[str | None, Source] = {None: candidate}
    for name, source in all_references(candidate):
        files.setdefault(name, source)
    return files


def all_references(candidate: Source) -> Iterator[tuple[str, Source]]:
    queue, seen = [candidate], {candidate.key}
    for importer in queue:
        for name, source in importer.references.items():
            yield name, source
            if source.key not in seen:
                seen.add(source.key)
                queue.append(source)
