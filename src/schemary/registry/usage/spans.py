"""Cutting and joining spans. Whatever is done to one, its last offset stays that of a real record."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec.structs import replace

from schemary.registry.usage.rows import Span, Written


def since(spans: Iterable[Span], offset: int) -> tuple[Span, ...]:
    """What is left of them from this offset on."""
    return tuple([span if span.first >= offset else _cut(span, offset) for span in spans if span.last >= offset])


def joined(spans: Iterable[Span], most: int) -> tuple[Span, ...]:
    """At most so many for each schema. The narrowest neighbours join first, so that a later cut guesses little."""
    runs: dict[tuple[Written, bool], list[Span]] = {}
    for span in sorted(spans, key=attrgetter("first")):
        runs.setdefault((span.written, span.transactional), []).append(span)
    result: list[Span] = []
    for run in runs.values():
        while len(run) > most:
            at = min([(run[at + 1].last - run[at].first, at) for at in range(len(run) - 1)])[1]
            run[at : at + 2] = [_join(run[at], run[at + 1])]
        result += run
    return tuple(result)


def _cut(span: Span, offset: int) -> Span:
    width, left = span.last - span.first + 1, span.last - offset + 1
    records = max(1, round(span.records * left / width))
    return replace(span, first=offset, records=records, estimated=span.estimated or span.records != width)


def _join(one: Span, other: Span) -> Span:
    estimated = one.estimated or other.estimated
    return replace(one, last=max(one.last, other.last), records=one.records + other.records, estimated=estimated)
