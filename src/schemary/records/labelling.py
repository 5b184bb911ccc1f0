"""Reading the schema IDs of many records at once.

Neighbours nearly always share an ID. So each record only gives up the few bytes that may hold one, its mark, and each
distinct mark is read once. Whole lists go through built-in functions, which is what makes a scan fast.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from schemary.api.usage import Label
from schemary.model.topics import ID_PREFIX, Part, part_settings
from schemary.records.framing import BadFrame, Headers, header_names, read_frame

_WIDTHS = (5, 17) + (0,) * 254
"""Of a prefix, by its first byte."""
_UPPER_HALF, _LONG_WIDTH = bytes(5), 9
_NAME, _VALUE = itemgetter(0), itemgetter(1)
_PLAIN = b"\2"
_FEW = 8

_Mark = bytes | tuple[tuple[str, bytes | None], ...] | None


class Found(NamedTuple):
    label: Label
    first: int
    last: int
    """Indexes among the records given."""
    records: int


class _HeaderTable:
    """The headers of several records. One producer's all have the same ones, in the same order."""

    def __init__(self, rows: Sequence[Headers]) -> None:
        self.rows, self._pairs = rows, list(chain.from_iterable(rows))
        names, first = list(map(_NAME, self._pairs)), list(map(_NAME, rows[0]))
        is_uniform = not names or (names == first * len(rows) and len(set(map(len, rows))) == 1)
        self._columns = first if is_uniform else []
        self.names = set(first if is_uniform else names)

    def column(self, name: str) -> list[bytes | None]:
        """Each record's value. Empty unless all have the header once, at the same place."""
        if self._columns.count(name) != 1:
            return []
        return list(map(_VALUE, self._pairs[self._columns.index(name) :: len(self._columns)]))


def find_ids(
    settings: Mapping[str, str],
    keys: Sequence[bytes | None],
    values: Sequence[bytes | None],
    headers: Sequence[Headers],
) -> list[Found]:
    """In one or more records of a topic with these settings. Nulls are left out, and so are keys without an ID."""
    (of_keys, of_values), table = _labellers(tuple(settings.items())), _HeaderTable(headers)
    return [
        *(found for found in of_keys.find(keys, table) if found.label.kind != "none"),
        *of_values.find(values, table),
    ]


def heeded_headers(settings: Mapping[str, str], part: Part) -> frozenset[str]:
    own = part_settings(settings, part)
    names = header_names(part, own)
    if ID_PREFIX.format(part) not in settings:
        # Nobody has said whose serializers write here, and Apicurio's may use headers.
        names |= header_names(part, own._replace(id_prefix=own.id_prefix._replace(apicurio="globalId")))
    return names


class _Labeller:
    """For the keys, or the values, of a topic with these settings."""

    def __init__(self, settings: Mapping[str, str], part: Part) -> None:
        self._part, self._apicurio = part, part_settings(settings, part).id_prefix.apicurio
        self._id_headers = frozenset(name for name in heeded_headers(settings, part) if "type" not in name.lower())

    def find(self, data: Sequence[bytes | None], headers: _HeaderTable) -> Iterator[Found]:
        header, marks = self._marks(data, headers)
        for mark, first, last, records in _distinct(marks):
            if mark is not None:
                label = self._label(((header, mark),) if header and isinstance(mark, bytes) else mark)
                yield Found(label, first, last, records)

    def _marks(self, data: Sequence[bytes | None], headers: _HeaderTable) -> tuple[str, Sequence[_Mark]]:
        """With the name of the header whose values they are, if they all are."""
        if not (names := self._id_headers & headers.names):
            return "", _prefixes(data)
        if len(names) == 1 and all(data) and (values := headers.column(name := min(names))) and all(values):
            return name, values
        return "", [
            None if prefix is None else tuple([pair for pair in own if pair[0] in names and pair[1]]) or prefix
            for prefix, own in zip(_prefixes(data), headers.rows, strict=True)
        ]

    def _label(self, mark: bytes | Headers) -> Label:
        data, headers = (mark, None) if isinstance(mark, bytes) else (b"", mark)
        try:
            id = read_frame(data, headers, self._part, apicurio=self._apicurio).id
        except BadFrame:
            return Label(self._part, "none")
        return Label(self._part, id.kind, id.value)


@lru_cache(256)
def _labellers(settings: tuple[tuple[str, str], ...]) -> tuple[_Labeller, _Labeller]:
    return _Labeller(dict(settings), "key"), _Labeller(dict(settings), "value")


def _prefixes(data: Sequence[bytes | None]) -> Sequence[bytes | None]:
    """Empty for what starts as no prefix does."""
    if (data[0] or b"") >= _PLAIN and all(data) and min(filter(None, data)) >= _PLAIN:
        return [b""] * len(data)
    marks = [each and each[: _WIDTHS[each[0]]] for each in data]
    if _UPPER_HALF not in set(marks):
        return marks
    return [
        each[:_LONG_WIDTH] if each and mark == _UPPER_HALF and len(each) >= _LONG_WIDTH else mark
        for each, mark in zip(data, marks, strict=True)
    ]


def _distinct(marks: Sequence[_Mark]) -> list[tuple[_Mark, int, int, int]]:
    size = len(marks)
    if marks.count(marks[0]) == size:
        return [(marks[0], 0, size - 1, size)]
    counts, backwards = Counter(marks), marks[::-1]
    if len(counts) <= _FEW:
        return [(mark, marks.index(mark), size - 1 - backwards.index(mark), n) for mark, n in counts.items()]
    first = dict(zip(backwards, reversed(range(size)), strict=True))
    last = dict(zip(marks, range(size), strict=True))
    return [(mark, first[mark], last[mark], records) for mark, records in counts.items()]
