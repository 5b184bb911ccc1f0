"""The keys that changed lately, from which any node can tell a standby what is new without reading the store."""

from collections import deque
from collections.abc import Sequence

from schemary.registry.engine.rows import Change
from schemary.store.log import Position

KEPT_KEYS = 20_000

Key = tuple[str, str]
"""A table, and a key in it."""


class RecentChanges:
    def __init__(self, start: Position) -> None:
        self._start, self._count = start, 0
        self._steps: deque[tuple[Position, list[Key]]] = deque()

    def add(self, changes: Sequence[Change], end: Position) -> None:
        self._steps.append((end, [change[:2] for change in changes]))
        self._count += len(changes) + 1
        while self._count > KEPT_KEYS:
            self._start, keys = self._steps.popleft()
            self._count -= len(keys) + 1

    def has_been_at(self, position: Position) -> bool:
        return position == self._start or any(end == position for end, _ in reversed(self._steps))

    def keys_after(self, offset: int) -> list[Key] | None:
        """None if some are forgotten. One step may span several commits, so there may be earlier keys too."""
        if offset < self._start.offset:
            return None
        steps = []
        for end, keys in reversed(self._steps):
            if end.offset <= offset:
                break
            steps.append(keys)
        return [key for keys in reversed(steps) for key in keys]
