"""Validate payloads in a process that can be stopped, where doing it here could hold up every other connection."""

from collections.abc import Sequence

from schemary.formats.errors import InvalidValue
from schemary.formats.source import Source
from schemary.runtime.workers import Workers

_JOB_BYTES = 1 << 20
_BYTES_PER_RECORD = 100

Misfit = tuple[int, str]
"""The index of the record in its batch, and what is wrong."""


class CostlyPayloads:
    """Those of one batch and one schema, gathered so that many share one job."""

    def __init__(self, source: Source, message: str | None) -> None:
        self._source, self._message = source, message
        self._waiting: list[tuple[int, bytes]] = []
        self._size = 0

    def add(self, index: int, payload: bytes) -> bool:
        """True once there are enough for a job."""
        self._waiting.append((index, payload))
        self._size += len(payload) + _BYTES_PER_RECORD
        return self._size > _JOB_BYTES

    @property
    def only_index(self) -> int | None:
        return self._waiting[0][0] if len(self._waiting) == 1 else None

    async def misfits(self, workers: Workers) -> list[Misfit]:
        """Raises `Busy` or `TooCostly`."""
        return await workers.run(_misfits, self._source, self._message, self._waiting)


def _misfits(source: Source, message: str | None, payloads: Sequence[tuple[int, bytes]]) -> list[Misfit]:
    validate, found = source.parse().codec(message).validate, []
    for index, payload in payloads:
        try:
            validate(payload)
        except InvalidValue as error:
            found.append((index, str(error)))
    return found
