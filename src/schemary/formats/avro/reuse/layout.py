"""Where a schema's rows stand in its text, so that another text can be searched for the same ones.

A row is a record's field or a union's branch. Nothing here parses the other text. Each run of rows that it repeats byte
for byte is replaced by a placeholder, which is a JSON string. If the parser then meets every placeholder among rows of
the same kind, the runs stood there.
"""

import re
from bisect import bisect_left, bisect_right
from secrets import token_hex
from typing import Any, NamedTuple

import msgspec

from schemary.formats import effort
from schemary.formats.avro.syntax.document import STRUCTURAL
from schemary.formats.avro.syntax.model import Field, Type
from schemary.formats.avro.syntax.parser import Parser, Reading
from schemary.formats.text import jsontext

_NAME = re.compile(rb'"name"\s*+:\s*+"([\w.]++)"').search
_NAME_WITHIN = 1000
"""How far into a row its name is looked for."""
_TRY, _RUN = 3, 12
"""What it costs to try a row, and to use a run, in rows parsed. A search may cost about as much as parsing them all."""

# Unknown to authors, so no text holds a placeholder of its own.
_PLACEHOLDER = token_hex(16)

_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Table(NamedTuple):
    """One record's fields, or one union's branches. Each list has an item for each."""

    reading: Reading
    names: list[str]
    members: list[Field | Type]
    starts: list[int]
    ends: list[int]


class Run(NamedTuple):
    table: Table
    start: int
    stop: int


class Cut(NamedTuple):
    rest: str
    runs: dict[str, Run]
    """By their placeholders in `rest`. No two overlap."""


class Layout:
    def __init__(self, text: str, parser: Parser) -> None:
        """`parser` has read `text`. Offsets count bytes."""
        self.tables: dict[int, Table] = {}
        """By the identity of their JSON list."""
        self._text = text.removeprefix("\ufeff").encode(errors="surrogatepass")
        self._starts: dict[bytes, list[int]] = {}
        self._table_at: dict[int, Table] = {}
        json = self._text
        if parser.document.has_comments:
            # Latin-1 has a character for each byte, so the offsets stay true.
            json = jsontext.without_comments(json.decode("latin-1")).encode("latin-1")
        self.depth = jsontext.depth(json)
        self._index(json, parser)

    def _index(self, json: bytes, parser: Parser) -> None:
        readings = {id(reading.rows): reading for reading in parser.readings}
        view = memoryview(json)
        pending = [(parser.document.data, 0, len(json))]
        for data, start, end in effort.checked(pending):
            parts: list[tuple[Any, int, int]] = []
            if type(data) is list:
                starts, ends = _places(json, _items(view[start:end]), start)
                parts += zip(data, starts, ends, strict=True)
                if reading := readings.get(id(data)):
                    self._add(reading, starts, ends)
            elif type(data) is dict:
                for key, raw in _members(view[start:end]).items():
                    if key in STRUCTURAL:
                        # An equal value may come before the one sought. It is as good, since only its bytes matter.
                        parts.append((data[key], at := json.index(raw, start), at + len(raw)))
            pending += [part for part in parts if id(part[0]) in readings or json.find(b'"fields"', *part[1:]) >= 0]
        for starts in self._starts.values():
            starts.sort()

    def _add(self, reading: Reading, starts: list[int], ends: list[int]) -> None:
        table = Table(reading, [*reading.members], [*reading.members.values()], starts, ends)
        self.tables[id(reading.rows)] = table
        self._table_at |= dict.fromkeys(starts, table)
        for row, start in zip(reading.rows, starts, strict=True):
            if type(row) is dict and type(name := row.get("name")) is str:
                self._starts.setdefault(name.encode(), []).append(start)

    def cut(self, text: str) -> Cut:
        new, old = text.encode(errors="surrogatepass"), self._text
        pieces: list[bytes] = []
        runs: dict[str, Run] = {}
        taken: list[int] = []
        """Where in the old text each run starts and ends, in order."""
        searched = copied = cursor = 0
        budget = 4 * _RUN + len(self._table_at)
        while budget > 0 and (found := _NAME(new, searched)):
            searched = found.end()
            if not (starts := self._starts.get(found[1])):
                budget -= 1
                continue
            budget -= _TRY
            # Of several rows with that name, the likeliest is the next after the last run.
            start = starts[bisect_left(starts, cursor, hi=len(starts) - 1)]
            name_at, gap = old.find(found[0], start, start + _NAME_WITHIN), bisect_right(taken, start)
            begin = found.start() - (name_at - start)
            if name_at < 0 or begin < copied or gap % 2:
                continue
            run = self._longest_run(start, taken[gap] if gap < len(taken) else len(old), new, begin)
            if run.stop > run.start:
                budget -= _RUN
                cursor = run.table.ends[run.stop - 1]
                taken[gap:gap] = start, cursor
                placeholder = f"{_PLACEHOLDER}{len(runs)}"
                runs[placeholder] = run
                pieces += new[copied:begin], f'"{placeholder}"'.encode()
                searched = copied = begin + cursor - start
        pieces.append(new[copied:])
        return Cut(b"".join(pieces).decode(errors="surrogatepass"), runs)

    def _longest_run(self, start: int, limit: int, new: bytes, begin: int) -> Run:
        """Of the rows from `start` up to `limit`, as many as `new` has at `begin`."""
        table, old, shift = self._table_at[start], memoryview(self._text), begin - start
        ends = table.ends
        first = low = bisect_left(table.starts, start)
        middle = high = bisect_right(ends, limit)
        if not new.startswith(old[start : ends[first]], begin):
            return Run(table, first, first)
        while low < high:
            if new.startswith(old[start : ends[middle - 1]], start + shift):
                low, start = middle, ends[middle - 1]
            else:
                high = middle - 1
            middle = (low + high + 1) // 2
        return Run(table, first, low)


def _places(json: bytes, values: list[msgspec.Raw], offset: int) -> tuple[list[int], list[int]]:
    """Where each starts and ends, given that they follow each other from `offset` on."""
    starts, ends = [], []
    for value in values:
        starts.append(offset := json.index(value, offset))
        ends.append(offset := offset + len(value))
    return starts, ends
