"""Producers, topics, versions and consumers as four columns of boxes, with wires between them."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from schemary.console.backends.interface import VersionSummary
from schemary.console.backends.usage import Reading, Usage
from schemary.console.rendering.usage_shares import Series, percent
from schemary.runtime.wording import counted

_PITCH = 60
"""Pixels from one box to the next, as in usage.css."""
_MOST_BOXES = 8
_THIN, _THICK = 1.5, 26


class Box(NamedTuple):
    title: str
    detail: str = ""
    href: str = ""
    style: str = ""


class Wire(NamedTuple):
    path: str
    width: float
    style: str


class Column(NamedTuple):
    heading: str
    boxes: list[Box]
    wires: list[Wire]
    """From the column before it."""
    absent: str
    """What to say if it has no box."""


class Flow(NamedTuple):
    height: int
    columns: list[Column]


class _Link(NamedTuple):
    """By the keys of its two boxes."""

    start: object
    end: object
    style: str


def flow(
    usage: Usage, series: Mapping[int | None, Series], versions: Sequence[VersionSummary], link: Callable[..., str]
) -> Flow:
    """`link` gives the URL of one of the subject's tabs."""
    own = [each for each in usage.stored if each.version]
    writes = Counter(
        {_Link(name, each.topic, series[each.version].style): 0 for each in own for name in each.producers}
    )
    holds: Counter[_Link] = Counter()
    for each in own:
        holds[_Link(each.topic, series[each.version], series[each.version].style)] += each.held.records
    consumers, reads = _consumers(usage, series, link)
    columns = [
        ("producer", _producers(usage), Counter[_Link](), "Only a gateway sees who writes"),
        ("topic", _topics(usage), writes, "None is known"),
        ("version", _versions(usage, series, versions, link), holds, ""),
        ("consumer", consumers, reads, "None is known"),
    ]
    height = _PITCH * min(max(len(column[1]) for column in columns), _MOST_BOXES)
    drawn: list[Column] = []
    before: dict[object, float] = {}
    for noun, by_key, links, absent in columns:
        boxes = list(by_key.values())
        if len(boxes) > _MOST_BOXES:
            rest = counted(len(boxes) - _MOST_BOXES + 1, f"more {noun}")
            boxes[_MOST_BOXES - 1 :] = [Box(rest, "Listed below", "#held", "rest")]
        top = (height - _PITCH * (len(boxes) - 1)) / 2
        middles = {key: top + _PITCH * min(at, _MOST_BOXES - 1) for at, key in enumerate(by_key)}
        drawn.append(Column(f"{noun.title()}s", boxes, _wires(links, before, middles), absent))
        before = middles
    return Flow(height, drawn)


def listed(versions: Collection[int]) -> str:
    """With three or more in a row as a range."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(versions)), lambda pair: pair[1] - pair[0])]
    parts = (f"{run[0]}\N{EN DASH}{run[-1]}" if run[2:] else ", ".join(map(str, run)) for run in runs)
    return f"version{'s' * (len(versions) > 1)} {', '.join(parts)}"


def _producers(usage: Usage) -> dict[object, Box]:
    written: dict[str, set[int]] = {}
    for each in usage.stored:
        for name in each.producers if each.version else ():
            written.setdefault(name, set()).add(each.version or 0)
    return {
        name: Box(name, f"Wrote {listed(written[name])}")
        for name in sorted(written, key=lambda name: (-max(written[name]), name))
    }


def _topics(usage: Usage) -> dict[object, Box]:
    records: Counter[str] = Counter()
    for each in usage.stored:
        records[each.topic] += each.held.records if each.version else 0
    estimated = {each.topic for each in usage.stored if each.version and each.held.estimated}
    return {
        name: Box(name, "~" * (name in estimated) + counted(count, "record")) for name, count in records.most_common()
    }


def _versions(
    usage: Usage, series: Mapping[int | None, Series], versions: Sequence[VersionSummary], link: Callable[..., str]
) -> dict[object, Box]:
    own, deleted = [each for each in usage.stored if each.version], {each.number for each in versions if each.deleted}
    total, boxes = sum(each.held.records for each in own), dict[object, Box]()
    for one in dict.fromkeys(each for number, each in series.items() if number):
        held = [each.held for each in own if series[each.version] == one]
        records = sum(each.records for each in held)
        count = "~" * any(each.estimated for each in held) + counted(records, "record")
        detail = f"{count} · {percent(records / total)}" if records else "No record is known"
        title = one.label + (", soft-deleted" if one.version in deleted else "")
        boxes[one] = Box(title, detail, link(version=one.version) if one.version else "#held", f"version {one.style}")
    return boxes


def _consumers(
    usage: Usage, series: Mapping[int | None, Series], link: Callable[..., str]
) -> tuple[dict[object, Box], Counter[_Link]]:
    """One wire each, or there would be a tangle. Those that do not fit are counted by the version that they are at."""
    held = {each.version for each in usage.stored if each.version} or {max(filter(None, series))}

    def place(reading: Reading) -> Series:
        # One that has caught up goes on with what is written now. With no position, it may meet anything.
        return series[min(reading.versions or (held if reading.lag is None else {max(held)}))]

    named = len(usage.readings)
    if named > _MOST_BOXES:
        named = _MOST_BOXES - len(set(map(place, usage.readings)))
    boxes: dict[object, Box] = {at: _consumer(each, link) for at, each in enumerate(usage.readings[:named])}
    rest = Counter(map(place, usage.readings[named:]))
    for one in (each for each in series.values() if each in rest):
        boxes[one] = Box(counted(rest[one], "more consumer"), f"From {one.label.lower()} on", "#readers", "rest")
    links: Counter[_Link] = Counter()
    for at, reading in enumerate(usage.readings):
        one = place(reading)
        links[_Link(one, at if at < named else one, one.style + " dashed" * (reading.lag is None))] = 0
    return boxes, links


def _consumer(reading: Reading, link: Callable[..., str]) -> Box:
    if reading.fetched_at:
        return Box(reading.name, f"Fetched {listed(reading.versions)}")
    position = "no position" if reading.lag is None else f"{reading.lag:,} behind" if reading.lag else "caught up"
    if reading.declared is None:
        return Box(reading.name, f"Not declared · {position}")
    href = link("consumers", reading.name)
    if reading.is_broken:
        return Box(reading.name, "Cannot read the latest", href, "bad")
    return Box(reading.name, f"{'Binding' if reading.declared.binding else 'Unconfirmed'} · {position}", href)


def _wires(links: Mapping[_Link, int], starts: Mapping[object, float], ends: Mapping[object, float]) -> list[Wire]:
    """As wide as their share of the records. Those that meet at a box lie side by side."""
    merged: Counter[tuple[float, float, str]] = Counter()
    for link, records in links.items():
        merged[starts[link.start], ends[link.end], link.style] += records
    total = merged.total() or 1
    widths = {key: round(max(_THIN, _THICK * records / total), 1) for key, records in sorted(merged.items())}
    gap = 0 if merged.total() else 2

    def spread(wire: tuple[float, float, str], side: int) -> float:
        meeting = [each for each in widths if each[side] == wire[side]]
        room = [widths[each] + gap for each in meeting]
        at, squeeze = meeting.index(wire), min(1, (_PITCH - 24) / sum(room))
        return round((wire[0], wire[1])[side] + squeeze * (sum(room[:at]) + room[at] / 2 - sum(room) / 2), 1)

    ends_of = {wire: (spread(wire, 0), spread(wire, 1)) for wire in widths}
    return [Wire(f"M0 {a}C50 {a} 50 {b} 100 {b}", widths[wire], wire[2]) for wire, (a, b) in ends_of.items()]
