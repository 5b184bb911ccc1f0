"""Each version's share of the records that were written in an hour or a day, as stacked bars."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from schemary.api.usage import HOUR, Period

_COLOURS = 6
_FEWEST_BARS, _MOST_HOURS, _MOST_DAYS = 12, 48, 60
_TICKS = 4


class Series(NamedTuple):
    """The records that have one colour."""

    label: str
    style: str
    version: int | None = None


class Segment(NamedTuple):
    series: Series
    records: int
    share: float
    top: float
    height: float
    """Both in percent of the chart's height."""


class Bar(NamedTuple):
    at: int
    label: str
    records: int
    segments: dict[Series, Segment]


class Shares(NamedTuple):
    daily: bool
    slots: int
    bars: list[Bar]
    """A slot in which nothing was written has none."""
    ticks: dict[int, str]
    legend: list[Series]


def series_of(versions: Iterable[int]) -> dict[int | None, Series]:
    """Newest first, and under None the records of anything else. Past the last colour, versions are taken together."""
    numbers = sorted(set(versions), reverse=True)
    found: dict[int | None, Series] = {n: Series(f"Version {n}", f"series-{at}", n) for at, n in enumerate(numbers)}
    if len(numbers) > _COLOURS:
        older = numbers[_COLOURS - 1 :]
        found |= dict.fromkeys(older, Series(f"Versions {older[-1]} to {older[0]}", f"series-{_COLOURS - 1}"))
    return found | {None: Series("Other records", "series-other")}


def shares(
    history: list[tuple[Period, int | None]], series: Mapping[int | None, Series], *, daily: bool
) -> Shares | None:
    """It ends with the last record. None if none was counted."""
    size, most = (24 * HOUR, _MOST_DAYS) if daily else (HOUR, _MOST_HOURS)
    counts: dict[int, Counter[Series]] = {}
    for period, version in history:
        if period.records and (daily or period.hours == 1):
            counts.setdefault(period.start // size, Counter())[series[version]] += period.records
    if not counts:
        return None
    slots = min(max(max(counts) - min(counts) + 1, _FEWEST_BARS), most)
    first, order = max(counts) - slots + 1, list(dict.fromkeys(series.values()))

    def label(at: int) -> str:
        moment = datetime.fromtimestamp((first + at) * size / 1000, UTC)
        return f"{moment.day} {moment:%b}" + ("" if daily else f" {moment:%H}:00")

    bars = [
        Bar(at, label(at), written.total(), _stacked(written, order))
        for at in range(slots)
        if (written := counts.get(first + at))
    ]
    ticks = {at: label(at) for at in (slots * (2 * each + 1) // (2 * _TICKS) for each in range(_TICKS))}
    return Shares(daily, slots, bars, ticks, [each for each in order if any(each in bar.segments for bar in bars)])


def percent(share: float) -> str:
    """A few records must not look like none, nor nearly all like all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _stacked(written: Counter[Series], order: list[Series]) -> dict[Series, Segment]:
    """From the top. One record of an old version still shows, since it can block the next."""
    total, segments, top = written.total(), {}, 0.0
    heights = {each: max(written[each] / total, 0.015) for each in order if written[each]}
    for each, height in heights.items():
        segments[each] = Segment(each, written[each], written[each] / total, top, 100 * height / sum(heights.values()))
        top += segments[each].height
    return segments
