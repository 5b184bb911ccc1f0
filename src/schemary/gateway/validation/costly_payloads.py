"""Validate payloads in a process that can be stopped, where doing it here could hold up every other connection."""

from collections.abc import Sequence

from schemary.formats.errors import InvalidValue
from schemary.formats.source import Source
from schemary.runtime.workers import TooCostly, Workers

_JOB_BYTES = 1 << 20
_BYTES_PER_RECORD = 100

Misfit = tuple[int | None, str]
"""The index of the record in its batch, if that is known, and what is wrong."""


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

    async def first_misfit(self, workers: Workers) -> Misfit | None:
        """Raises `Busy`."""
        waiting = self._waiting
        try:
            return await workers.run(_first_misfit, self._source, self._message, waiting)
        except TooCostly:
            return waiting[0][0] if len(waiting) == 1 else None, "validating it takes too much time or memory"


def _first_misfit(source: Source, message: str | None, payloads: Sequence[tuple[int, bytes]]) -> Misfit | None:
    validate = source.parse().codec(message).validate
    for index, payload in payloads:
        try:
            validate(payload)
        except InvalidValue as error:
            return index, str(error)
    return None
