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
_FEW = 8

_Mark = bytes | tuple[tuple[str, bytes | None], ...] | None


class Found(NamedTuple):
    label: Label
    first: int
    last: int
    """Indexes among the records given."""
    records: int


class Labeller:
    """For the keys, or the values, of a topic with these settings."""

    def __init__(self, settings: Mapping[str, str], part: Part) -> None:
        own = part_settings(settings, part)
        self._part, self._apicurio = part, own.id_prefix.apicurio
        names = header_names(part, own)
        if ID_PREFIX.format(part) not in settings:
            # Nobody has said whose serializers write here, and Apicurio's may use headers.
            names |= header_names(part, own._replace(id_prefix=own.id_prefix._replace(apicurio="globalId")))
        self._id_headers = frozenset(name for name in names if "type" not in name.lower())

    def find(self, data: Sequence[bytes | None], headers: Sequence[Headers]) -> Iterator[Found]:
        """Nulls are left out, and so are keys without an ID."""
        header, marks = self._marks(data, headers)
        for mark, first, last, records in _distinct(marks) if marks else ():
            if mark is not None:
                label = self._label(((header, mark),) if header and isinstance(mark, bytes) else mark)
                if label.kind != "none" or self._part == "value":
                    yield Found(label, first, last, records)

    def _marks(self, data: Sequence[bytes | None], headers: Sequence[Headers]) -> tuple[str, Sequence[_Mark]]:
        """With the name of the header whose values they are, if they all are."""
        names = self._id_headers
        if names.isdisjoint(map(_NAME, chain.from_iterable(headers))):
            return "", _prefixes(data)
        # One producer's records all have the same headers, in the same order.
        layout, pairs = list(map(_NAME, headers[0])), list(chain.from_iterable(headers))
        places = [place for place, name in enumerate(layout) if name in names]
        is_uniform = len(set(map(len, headers))) == 1 and list(map(_NAME, pairs)) == layout * len(headers)
        if len(places) == 1 and is_uniform and all(data):
            values = list(map(_VALUE, pairs[places[0] :: len(layout)]))
            if all(values):
                return layout[places[0]], values
        return "", [
            None if prefix is None else tuple([pair for pair in own if pair[0] in names and pair[1]]) or prefix
            for prefix, own in zip(_prefixes(data), headers, strict=True)
        ]

    def _label(self, mark: bytes | Headers) -> Label:
        data, headers = (mark, None) if isinstance(mark, bytes) else (b"", mark)
        try:
            id = read_frame(data, headers, self._part, apicurio=self._apicurio).id
        except BadFrame:
            return Label(self._part, "none")
        return Label(self._part, id.kind, id.value)


def labellers(settings: Mapping[str, str]) -> tuple[Labeller, Labeller]:
    """For keys and for values."""
    return _labellers(tuple(settings.items()))


@lru_cache(256)
def _labellers(settings: tuple[tuple[str, str], ...]) -> tuple[Labeller, Labeller]:
    return Labeller(dict(settings), "key"), Labeller(dict(settings), "value")


def _prefixes(data: Sequence[bytes | None]) -> list[bytes | None]:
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
