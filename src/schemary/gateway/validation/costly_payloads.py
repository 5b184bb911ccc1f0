"""Check payloads in a process that can be stopped, where doing it here could hold up every other connection."""

from collections.abc import Sequence

from schemary.contracts.enforcement.checker import RecordChecker
from schemary.contracts.enforcement.contract import Contract
from schemary.contracts.enforcement.reading import Violation
from schemary.formats.errors import InvalidValue
from schemary.runtime.cache import IDLE_SECONDS, SizedCache
from schemary.runtime.workers import Workers

_JOB_BYTES = 1 << 20
_BYTES_PER_RECORD = 100

Misfit = tuple[int, InvalidValue | Violation]
"""The index of the record in its batch, and what is wrong."""

_checkers: SizedCache[tuple[bytes, str | None], RecordChecker] = SizedCache(2_000_000, seconds=IDLE_SECONDS)
"""In each worker process."""


class CostlyPayloads:
    """Those of one batch and one schema, gathered so that many share one job."""

    def __init__(self, contract: Contract, message: str | None) -> None:
        self._contract, self._message = contract, message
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
        return await workers.run(_misfits, self._contract, self._message, self._waiting)


def _misfits(contract: Contract, message: str | None, payloads: Sequence[tuple[int, bytes]]) -> list[Misfit]:
    key, size = (contract.key, message), 5000 + len(contract.version.source.text)
    check = (_checkers.get(key) or _checkers.put(key, RecordChecker(contract, message), size)).check
    found: list[Misfit] = []
    for index, payload in payloads:
        try:
            check(payload)
        except (InvalidValue, Violation) as error:
            found.append((index, error.with_traceback(None)))
    return found
