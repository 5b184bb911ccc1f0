"""A team's own line: for any kind of finding, whether it refuses a schema, warns, or is left out."""

from collections.abc import Mapping
from typing import Literal, get_args

from schemary.formats.errors import InvalidSeverity
from schemary.formats.findings import Comparison, Finding

Severity = Literal["error", "warning", "off"]
Severities = Mapping[str, Severity]
"""By kind. A kind that is left out has the severity that its format gives it."""

SEVERITIES: tuple[Severity, ...] = get_args(Severity)


def checked(given: Mapping[str, object]) -> dict[str, Severity]:
    """Takes any case."""
    return {checked_kind(kind): _checked_severity(kind, severity) for kind, severity in given.items()}


def checked_kind(text: str) -> str:
    from schemary.formats.kinds import FIXED, settable_kinds

    kind, kinds = str(text).upper(), settable_kinds()
    if kind in kinds:
        return kind
    if kind in FIXED:
        raise InvalidSeverity(f"{kind} is always an error, so its severity cannot be set.")
    from difflib import get_close_matches

    close = get_close_matches(kind[:100], kinds, 1) or sorted(each for each in kinds if kind in each)[:1]
    advice = f"Did you mean {close[0]}?" if close and kind else "The manual's page on findings lists the kinds."
    raise InvalidSeverity(f"{kind[:100]!r} is not a kind of finding. {advice}")


def _checked_severity(kind: str, given: object) -> Severity:
    for severity in SEVERITIES:
        if severity == str(given).lower():
            return severity
    raise InvalidSeverity(f"The severity of {kind} is error, warning or off, not {str(given)[:100]!r}.")


def can_raise_warnings(severities: Severities, format: str) -> bool:
    """Whether a warning could refuse a schema. Formats look for warnings only when asked to explain."""
    from schemary.formats.kinds import kinds_of

    return any(severity == "error" and kind in kinds_of(format) for kind, severity in severities.items())


def graded(comparison: Comparison, severities: Severities) -> Comparison:
    if not severities:
        return comparison
    lists: dict[Severity, list[Finding]] = {severity: [] for severity in SEVERITIES}
    for finding in comparison.findings:
        lists[severities.get(finding.kind, "error")].append(finding)
    for warning in comparison.warnings:
        lists[severities.get(warning.kind, "warning")].append(warning)
    if comparison.cut_short and comparison.findings and not lists["error"]:
        lists["error"].append(_not_all_compared(comparison.findings[-1]))
    return Comparison(lists["error"], lists["warning"])


def _not_all_compared(last: Finding) -> Finding:
    return Finding(
        kind="UNDECIDED",
        path="",
        direction=last.direction,
        message="There are so many findings that the comparison stopped, so it may have missed an error.",
        hint="Make the change in smaller steps.",
        no_example="The comparison did not finish.",
    )
