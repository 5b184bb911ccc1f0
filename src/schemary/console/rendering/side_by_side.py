"""Two texts in two columns, with the fewest lines marked as changed."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby, starmap, zip_longest
from typing import NamedTuple

from markupsafe import Markup

from schemary.console.rendering.highlighting import Highlighter

_CONTEXT = 4
_WINDOW = 10_000
"""Lines compared at once. Time and memory go by its square, so longer texts are taken a window at a time."""

Pair = tuple[int | None, int | None]


class Line(NamedTuple):
    number: int
    html: Markup


class DiffRow(NamedTuple):
    old: Line | None
    new: Line | None
    changed: bool = False
    skipped: int = 0
    """How many equal lines this row stands for."""


class Match(NamedTuple):
    """Which lines a row has, by their places in the two texts."""

    old: int | None
    new: int | None
    changed: bool = False
    skipped: int = 0


def matched(old: Sequence[str], new: Sequence[str], *, json: bool, whole: bool) -> list[Match]:
    """Unless `whole`, one row stands for the equal lines that are far from any change."""
    matches: list[Match] = []
    # Adding to the end of a JSON list also puts a comma on the line before, which is no change to that line.
    keys = ([line.removesuffix(",") for line in text] if json else text for text in (old, new))
    runs = [(same, list(run)) for same, run in groupby(_aligned(*keys), lambda pair: None not in pair)]
    for at, (same, run) in enumerate(runs):
        head, tail = _CONTEXT if at else 0, _CONTEXT if at < len(runs) - 1 else 0
        skipped = len(run) - head - tail
        if not same:
            before, after = [i for i, _ in run if i is not None], [j for _, j in run if j is not None]
            matches += (Match(i, j, changed=True) for i, j in zip_longest(before, after))
        elif whole or skipped <= 2:
            matches += starmap(Match, run)
        else:
            gap = Match(None, None, skipped=skipped)
            matches += (*starmap(Match, run[:head]), gap, *starmap(Match, run[head + skipped :]))
    return matches


def drawn(matches: Iterable[Match], old: Sequence[str], new: Sequence[str], language: str) -> list[DiffRow]:
    colour = cache(Highlighter(language))

    def row(i: int | None, j: int | None, changed: bool, skipped: int) -> DiffRow:
        if changed and i is not None and j is not None:
            return DiffRow(Line(i + 1, _marked(old[i], new[j])), Line(j + 1, _marked(new[j], old[i])), changed)
        before, after = (None if at is None else Line(at + 1, colour(text[at])) for at, text in ((i, old), (j, new)))
        return DiffRow(before, after, changed, skipped)

    return list(starmap(row, matches))


def _marked(text: str, other: str) -> Markup:
    """With the words that differ marked."""
    start = _shared(text, other)
    end = len(text) - _shared(text[start:][::-1], other[start:][::-1])
    while 0 < start < end and text[start - 1].isalnum():
        start -= 1
    while start < end < len(text) and text[end].isalnum():
        end += 1
    return Markup("{}<mark>{}</mark>{}").format(text[:start], text[start:end], text[end:])


def _shared(one: str, other: str) -> int:
    """The length of their common beginning."""
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    i = j = 0
    while i < len(old) or j < len(new):
        if i < len(old) and j < len(new) and old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
            continue
        steps = _steps(old[i : i + _WINDOW], new[j : j + _WINDOW])
        last = max(len(old) - i, len(new) - j) <= _WINDOW
        # What lies near a window's end may have its partner beyond it, so that is left for the next.
        for takes_old, takes_new in steps if last else steps[: _WINDOW // 2]:
            yield i if takes_old else None, j if takes_new else None
            i, j = i + takes_old, j + takes_new


def _steps(old: Sequence[str], new: Sequence[str]) -> list[tuple[bool, bool]]:
    """A longest common subsequence, with each row of the usual table held as the bits of one integer.

    Schemas repeat a few lines thousands of times, which is the worst case for difflib. Both texts are indexed from
    their ends, so that the walk back through the table goes from their starts.
    """
    places: dict[str, int] = {}
    for bit, line in enumerate(reversed(old)):
        places[line] = places.get(line, 0) | 1 << bit
    table = [(1 << len(old)) - 1]
    for line in reversed(new):
        row = table[-1]
        hits = row & places.get(line, 0)
        table.append((row + hits | row - hits) & table[0])
    steps, i, j = [], len(old), len(new)
    while i or j:
        same = bool(i and j and old[-i] == new[-j])
        takes_old = same or bool(i and table[j] >> (i - 1) & 1)
        steps.append((takes_old, same or not takes_old))
        i, j = i - takes_old, j - steps[-1][1]
    return steps
