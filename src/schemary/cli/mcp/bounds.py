"""A result goes into a model's context, so each part of one has a budget."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from schemary.formats.findings import Finding

T = TypeVar("T")

MAX_RESULT_BYTES = 60_000
LIST_BYTES = 25_000
_LARGEST_FINDING = 8000


def fitting(items: Sequence[T], budget: int = LIST_BYTES) -> list[T]:
    """As many of the first as take no more than `budget` bytes of JSON."""
    sizes = accumulate(len(msgspec.json.encode(item)) + 1 for item in items)
    return list(items[: len(list(takewhile(lambda size: size <= budget, sizes)))])


def fitting_findings(findings: Iterable[Finding]) -> list[Finding]:
    return fitting(list(map(_within_bounds, findings)))


def _within_bounds(finding: Finding) -> Finding:
    if len(msgspec.json.encode(finding)) <= _LARGEST_FINDING:
        return finding
    no_example = "It is too large to show here." if finding.example else finding.no_example
    return replace(finding, example=None, no_example=no_example, also=[], patch=None, edits=None)
