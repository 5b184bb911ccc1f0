"""Finding rows by something other than their key."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Generic

from schemary.registry.engine.rows import R


class Index(Generic[R]):
    """Declares an index. A state builds it at first use, and keeps it up from then on."""

    def __init__(self, kind: type[R], keys: Callable[[R], Iterable[Hashable]]) -> None:
        self.kind, self.keys = kind, keys


class Entries(Generic[R]):
    """An index as one state holds it.

    Most keys have one row, which is held bare. A million lists would double the memory and slow the cycle collector.
    """

    def __init__(
        self, index: Index[R], rows: Mapping[str, R], *, gradually: bool = False, shared_keys: Iterable[Hashable] = ()
    ) -> None:
        """`shared_keys` are keys that it will have and that are in memory already, which spares it their copies."""
        self._keys = index.keys
        self._entries: dict[Hashable, Any] = dict.fromkeys(shared_keys)
        self.pending = dict(rows) if gradually else {}
        """The rows that `fill` has yet to add."""
        for row in () if gradually else rows.values():
            self.add(row)

    def fill(self, most: int) -> None:
        for _ in range(min(most, len(self.pending))):
            self.add(self.pending.popitem()[1])
        if not self.pending:
            # An emptied dictionary keeps its size.
            self.pending = {}

    def find(self, key: Hashable) -> Sequence[R]:
        if self.pending:
            self.fill(len(self.pending))
        found = self._entries.get(key)
        return () if found is None else found if type(found) is list else (found,)

    def add(self, row: R) -> None:
        for key in self._keys(row):
            found = self._entries.get(key)
            if type(found) is list:
                found.append(row)
            else:
                self._entries[key] = row if found is None else [found, row]

    def remove(self, row: R) -> None:
        if self.pending and self.pending.pop(row.key, None) is not None:
            return
        for key in self._keys(row):
            found = self._entries[key]
            if type(found) is not list or len(found) == 1:
                del self._entries[key]
            elif found[-1] is row:
                # Nearly every removal undoes the latest addition.
                found.pop()
            else:
                found.remove(row)
