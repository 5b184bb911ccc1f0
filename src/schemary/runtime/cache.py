"""A cache bounded by the size of what it holds."""

from collections.abc import Hashable
from contextlib import suppress
from math import inf
from time import monotonic
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

IDLE_SECONDS = 60
"""For what is cheap to work out again. Memory then follows what is in use, and not all that was ever seen."""


class SizedCache(Generic[K, V]):
    """Two generations: when the young one fills half the budget, or is `seconds` old, the next entry drops the old one.

    That approximates least-recently-used while a hit stays one dictionary look-up. What is dropped is freed a little
    with each later entry, since freeing hundreds of parsed schemas at once would hold up a server.
    """

    def __init__(self, budget: int, *, seconds: float = inf) -> None:
        self._half, self._seconds = budget // 2, seconds
        self._used, self._due = 0, monotonic() + seconds
        self._young: dict[K, tuple[V, int]] = {}
        self._old: dict[K, tuple[V, int]] = {}
        self._dropped: dict[K, tuple[V, int]] = {}

    def get(self, key: K) -> V | None:
        if entry := self._young.get(key):
            return entry[0]
        if entry := self._old.pop(key, None):
            return self.put(key, *entry)
        return None

    def put(self, key: K, value: V, size: int) -> V:
        if (is_full := self._used > self._half) or monotonic() > self._due:
            # After a quiet time there may be too few later entries to free it.
            self._dropped, self._old, self._young = self._old if is_full else {}, self._young, {}
            self._used, self._due = 0, monotonic() + self._seconds
        self._young[key] = value, size
        self._used += size
        owed = 2 * size
        while owed > 0 and self._dropped:
            # Another thread may have taken the last.
            with suppress(KeyError):
                owed -= self._dropped.popitem()[1][1]
        return value
