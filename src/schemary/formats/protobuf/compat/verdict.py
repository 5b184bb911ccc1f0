"""Sorts changes into refusals and warnings, and gives each its words, its position and its example."""

from collections.abc import Sequence

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction, Example, Finding
from schemary.formats.protobuf.compat.catalog import Catalog
from schemary.formats.protobuf.compat.changes import Change
from schemary.formats.protobuf.compat.diff import Diff
from schemary.formats.protobuf.compat.history import claims, reuses
from schemary.formats.protobuf.compat.wording import Wording


def compare(
    candidate: Catalog,
    earlier: Catalog,
    direction: Direction,
    history: Sequence[Catalog],
    *,
    lenient: bool,
    explain: bool,
) -> Comparison:
    """`history` has further versions whose numbers a hint must not suggest."""
    writer, reader = (earlier, candidate) if direction == "backward" else (candidate, earlier)
    result = Comparison()
    if changes := _wanted(Diff(writer, reader, forward=direction == "forward"), explain=explain):
        wording = Wording([*history, earlier], candidate, direction)
        reported = report(result, changes, wording, earlier, lenient=lenient)
        if explain:
            prove(reported, writer, reader)
    return result


def compare_history(
    candidate: Catalog, history: Sequence[tuple[int, Catalog]], *, lenient: bool, explain: bool
) -> Comparison:
    """The harm is to old records, so its direction is backward under any level."""
    catalogs, result = [catalog for _, catalog in history], Comparison()
    if _has_no_past(catalogs):
        return result
    by_version: dict[int, list[Change]] = {}
    for index, change in reuses(candidate, catalogs):
        by_version.setdefault(index, []).append(change)
    if not by_version:
        return result
    wording = Wording(catalogs, candidate, "backward")
    for index in sorted(by_version, reverse=True):
        version, earlier = history[index]
        reported = report(result, by_version[index], wording, earlier, lenient=lenient)
        for _, finding in reported:
            finding.version = version
        if explain:
            prove(reported, earlier, candidate)
    return result


def is_clear(draft: Catalog, stored: Catalog, direction: Direction, *, explain: bool) -> bool:
    """Whether a draft shows that `compare` would report nothing against the version that it shares nodes with."""
    diff = Diff(stored, draft) if direction == "backward" else Diff(draft, stored, forward=True)
    if diff.changes and _wanted(diff, explain=explain):
        return False
    # A field that was followed into the stored file may have led to a message that is out of date.
    routes = diff.routes
    return not (any(routes.values()) and any(routes[w, r] and stored.file in (w.file, r.file) for w, r in routes))


def is_clear_of_history(draft: Catalog, history: Sequence[Catalog]) -> bool:
    """Whether a draft shows that `compare_history` would report nothing."""
    return _has_no_past(history) or not any(claims(draft, history))


def _wanted(diff: Diff, *, explain: bool) -> list[Change]:
    """Only whoever asks for an explanation is shown warnings."""
    return diff.changes if explain else [change for change in diff.changes if not change.is_warning]


def _has_no_past(history: Sequence[Catalog]) -> bool:
    return len(history) == 1 and not history[0].has_reservations


def report(
    result: Comparison, changes: list[Change], wording: Wording, earlier: Catalog, *, lenient: bool
) -> list[tuple[Change, Finding]]:
    """Refusals come first, since the search for examples may stop before the end."""
    refused: list[tuple[Change, Finding]] = []
    passed: list[tuple[Change, Finding]] = []
    for change in changes:
        passes = change.is_warning or (lenient and change.lenient)
        (passed if passes else refused).append((change, wording.finding(change, earlier)))
    result.findings += [finding for _, finding in refused]
    result.warnings += [finding for _, finding in passed]
    return refused + passed


def prove(reported: list[tuple[Change, Finding]], writer: Catalog, reader: Catalog) -> None:
    from schemary.formats.protobuf.compat.examples import examples

    try:
        proofs = examples([change for change, _ in reported], writer.runtime, reader.runtime)
    except InvalidSchema as error:
        proofs = [f"{error}." for _ in reported]
    for (_, finding), proof in zip(reported, proofs, strict=True):
        if isinstance(proof, Example):
            finding.example = proof
        else:
            finding.no_example = proof
