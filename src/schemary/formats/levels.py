"""Compatibility levels: which versions a candidate meets, and in which directions.

The server and the offline check both get their verdicts from `judge`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from types import MappingProxyType
from typing import Literal, NamedTuple, TypeVar

from schemary.formats import effort
from schemary.formats.findings import Comparison, Direction, Finding
from schemary.formats.schema import Schema
from schemary.formats.severities import Severities, can_raise_warnings, graded

T = TypeVar("T")

Level = Literal["NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE"]

NO_SEVERITIES: Severities = MappingProxyType({})


class Rule(NamedTuple):
    directions: tuple[Direction, ...]
    transitive: bool


LEVELS: dict[str, Rule] = {
    "NONE": Rule((), transitive=False),
    "BACKWARD": Rule(("backward",), transitive=False),
    "BACKWARD_TRANSITIVE": Rule(("backward",), transitive=True),
    "FORWARD": Rule(("forward",), transitive=False),
    "FORWARD_TRANSITIVE": Rule(("forward",), transitive=True),
    "FULL": Rule(("backward", "forward"), transitive=False),
    "FULL_TRANSITIVE": Rule(("backward", "forward"), transitive=True),
}


def baselines(history: Sequence[T], level: str) -> Sequence[T]:
    """The part of a history, oldest first, that `level` compares a candidate with."""
    rule = LEVELS[level]
    if not rule.directions:
        return ()
    return history if rule.transitive else history[-1:]


def judge(
    candidate: Schema,
    history: Sequence[tuple[int, Schema]],
    level: str,
    *,
    lenient: bool = False,
    explain: bool = False,
    severities: Severities = NO_SEVERITIES,
    numbers: bool = True,
    retired: Sequence[tuple[int, Schema]] = (),
) -> Comparison:
    """Compare `candidate` with numbered versions, given oldest first. Findings come newest first.

    Without `explain` this stops at the first version that fails, as Confluent does. With it, a finding that
    holds against several versions is reported once, against the newest. Severities apply to each comparison
    as it is made, so one that is left with only warnings does not keep older versions from being compared.

    Turn `numbers` off for a part of a history, since only the whole tells whether a number is reused. `retired`
    has further versions, such as soft-deleted ones, which count for their numbers alone.
    """
    result = Comparison()
    thorough = explain or (can_raise_warnings(severities, candidate.format) if severities else False)
    compared = baselines(history, level)
    alike: list[tuple[int, Schema]] = []
    if numbers and candidate.numbered and compared and history[-1][1].format == candidate.format:
        whole = [*sorted([*retired, *history[:-1]], key=itemgetter(0)), history[-1]] if retired else history
        alike = [(number, earlier) for number, earlier in whole if earlier.format == candidate.format]
        if len(alike) > 1:
            candidate = candidate.following([earlier for _, earlier in alike])
    for number, earlier in reversed(compared):
        effort.check()
        for direction in LEVELS[level].directions:
            if earlier.format != candidate.format:
                _add(result.findings, [_format_changed(candidate, earlier, direction)], number)
                break
            comparison = candidate.compare(earlier, direction, lenient=lenient, explain=thorough)
            if comparison.findings or comparison.warnings:
                comparison = graded(comparison, severities)
                if comparison.findings and not lenient:
                    again = partial(candidate.compare, earlier, direction)
                    _mark_lenient(comparison.findings, again, severities, candidate.format)
                _add(result.findings, comparison.findings, number)
                _add(result.warnings, comparison.warnings, number)
        if result.findings and not explain:
            break
    if alike:
        with_history = partial(candidate.compare_history, alike)
        reused = graded(with_history(lenient=lenient, explain=thorough), severities)
        if reused.findings and not lenient:
            _mark_lenient(reused.findings, with_history, severities, candidate.format)
        refused = {finding.path for finding in result.findings}
        result.findings += [finding for finding in reused.findings if finding.path not in refused]
        result.warnings += [warning for warning in reused.warnings if warning.path not in refused]
    return result


def undecided(error: Exception, level: str, version: int) -> Comparison:
    """The refusal for a comparison that had to be stopped."""
    finding = Finding(
        kind="UNDECIDED",
        path="",
        direction=LEVELS[level].directions[0],
        version=version,
        message=f"Compatibility could not be decided, so the schema is refused. {error}",
        hint="Simplify the schema, or set the subject's level to NONE if you are sure of the change.",
        no_example="The comparison did not finish.",
    )
    return Comparison([finding])


def _mark_lenient(
    findings: Sequence[Finding], compare: Callable[..., Comparison], severities: Severities, format: str
) -> None:
    """Compare again under LENIENT, and mark the findings that it does not refuse."""
    thorough = bool(severities) and can_raise_warnings(severities, format)
    remaining = {finding.path for finding in graded(compare(lenient=True, explain=thorough), severities).findings}
    # A refusal somewhere else could stand for any of them.
    if remaining <= {finding.path for finding in findings}:
        for finding in findings:
            finding.passes_if_lenient = finding.path not in remaining


def _add(reported: list[Finding], found: Sequence[Finding], version: int) -> None:
    if not found:
        return
    seen = {(finding.kind, finding.path, finding.direction, finding.message) for finding in reported}
    for finding in found:
        if (finding.kind, finding.path, finding.direction, finding.message) not in seen:
            finding.version = version
            reported.append(finding)


def _format_changed(candidate: Schema, earlier: Schema, direction: Direction) -> Finding:
    return Finding(
        kind="SCHEMA_TYPE_CHANGED",
        path="",
        direction=direction,
        message=f"The earlier version is {earlier.format} and this one is {candidate.format}, "
        "so neither side's deserializer can read the other's records.",
        hint="Register it under a new subject, or set this subject's level to NONE for the change.",
        no_example="The two formats share no encoding.",
    )
