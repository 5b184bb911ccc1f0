"""Validate the keys or the values of one batch.

A batch has thousands of records and seldom more than one schema ID. So a record that begins as the one before it costs
one comparison, plus the check of its payload if the topic asks for that.
"""

import asyncio
from collections.abc import Iterable, Sequence
from math import inf
from time import monotonic
from typing import Any

from schemary.contracts.enforcement.reading import Violation
from schemary.formats.effort import NotQuick
from schemary.formats.errors import InvalidValue
from schemary.gateway.validation.accepted_ids import AcceptedId
from schemary.gateway.validation.catalog import Catalog
from schemary.gateway.validation.costly_payloads import CostlyPayloads
from schemary.gateway.validation.faults import BUSY, Fault, named
from schemary.gateway.validation.id_checks import IdCheck
from schemary.gateway.validation.policy import Validation
from schemary.records.framing import Headers
from schemary.runtime.workers import Busy, TooCostly

_YIELD_SECONDS = 0.01
_MAX_FAULTS = 10_000
"""As many records as librdkafka puts in a batch."""
_TOO_COSTLY = "validating it takes too much time or memory"


class BatchCheck:
    def __init__(self, catalog: Catalog, validation: Validation, arrival: float) -> None:
        self._catalog, self._validation, self._arrival = catalog, validation, arrival
        self._accepted = catalog.recent_ids.of(validation)
        self._id_check: IdCheck | None = None
        self._costly: dict[AcceptedId, CostlyPayloads] = {}
        self._has_given_up = False
        """Once a worker has failed, the rest of the batch takes up no other."""
        self._undecided: Fault | None = None
        self.seen: set[int] = set()
        """The schema IDs that go onto the topic if the batch does."""
        self.faults: list[Fault] = []
        """One for each bad record, in their order. A record that could not be judged has none."""
        self.unlisted: dict[str, int] = {}
        """By reason, how many bad records `faults` had no room for."""

    async def first_fault(self, runs: Iterable[Sequence[Any]]) -> Fault | None:
        """What decides on the batch. If that is to be sent again, the rest of it is left unread."""
        await self._read(runs)
        if self._costly:
            await self._judge_costly()
        if not self.faults:
            return self._undecided
        self.faults.sort(key=_position)
        return min(self.faults[0], self._undecided or self.faults[0], key=_position)

    async def _read(self, runs: Iterable[Sequence[Any]]) -> None:
        of_keys, names = self._validation.part == "key", self._validation.header_names
        start, yield_at = 0, monotonic() + _YIELD_SECONDS
        # These are of the ID that was accepted last.
        accepted, check, quick_bytes = None, None, 0
        prefix, size, last_headers = None, 0, ()
        for run in runs:
            if monotonic() > yield_at:
                yield_at = await _let_other_connections_run()
            for index, record in enumerate(run, start):
                data = record.key if of_keys else record.value
                if data is None:
                    continue
                if headers := record.headers:
                    headers = tuple([header for header in headers if header[0] in names])
                if data[:size] != prefix or ((headers or last_headers) and headers != last_headers):
                    if monotonic() > yield_at:
                        yield_at = await _let_other_connections_run()
                    headers = headers or ()
                    outcome = self._accepted.find(headers, data) or await self._check_id(headers, data)
                    if isinstance(outcome, Fault):
                        if self._note(outcome._replace(record=index)):
                            continue
                        return
                    accepted, prefix, size, last_headers = outcome, outcome.prefix, len(outcome.prefix), headers
                    self.seen.add(accepted.number)
                    if accepted.checking:
                        check, quick_bytes = accepted.checking.checker.check, accepted.checking.checker.quick_bytes
                if check and accepted:
                    if monotonic() > yield_at:
                        yield_at = await _let_other_connections_run()
                    try:
                        if len(data) <= quick_bytes:
                            check(data[size:])
                            continue
                    except (InvalidValue, Violation) as error:
                        self._note(self._misfit(accepted, index, error))
                        continue
                    except NotQuick:
                        quick_bytes = 0
                    if self._put_off(accepted, index, data[size:]) and not await self._judge_costly():
                        return
            start += len(run)

    async def _check_id(self, headers: Headers, data: bytes) -> AcceptedId | Fault:
        self._id_check = self._id_check or IdCheck(self._catalog, self._validation, self._arrival, self.seen)
        outcome = await self._id_check.check(data, headers, after_a_fault=bool(self.faults))
        # Under the same headers, another producer of Protobuf may put the message's name before the payload.
        if isinstance(outcome, AcceptedId) and (outcome.prefix or outcome.schema.format != "PROTOBUF"):
            self._accepted.add(headers, outcome)
        return outcome

    def _note(self, fault: Fault) -> bool:
        """Whether to read on."""
        if fault.is_undecided:
            self._undecided = self._undecided or fault
            return self._validation.warns_only or bool(self.faults)
        if len(self.faults) < _MAX_FAULTS:
            self.faults.append(fault)
        else:
            self.unlisted[fault.reason] = self.unlisted.get(fault.reason, 0) + 1
        return True

    def _misfit(self, accepted: AcceptedId, index: int | None, error: InvalidValue | Violation) -> Fault:
        part, schema = self._validation.part, named(accepted.id)
        if isinstance(error, Violation):
            fault = Fault(error.reason, f"with {schema}, the {part} {error.predicate}", rule=error.rule)
        else:
            fault = Fault("payload", f"the {part} does not fit {schema}: {error}")
        has_secrets = bool(accepted.checking and accepted.checking.checker.has_secrets)
        return fault._replace(record=index, schema_id=accepted.number, schema=accepted.schema, has_secrets=has_secrets)

    def _put_off(self, accepted: AcceptedId, index: int, payload: bytes) -> bool:
        """True once enough payloads wait."""
        if self._has_given_up:
            return False
        assert accepted.checking
        if accepted not in self._costly:
            self._costly[accepted] = CostlyPayloads(accepted.checking.contract, accepted.checking.message)
        return self._costly[accepted].add(index, payload)

    async def _judge_costly(self) -> bool:
        """Whether to read on."""
        waiting, self._costly = self._costly, {}
        for accepted, payloads in waiting.items():
            try:
                misfits = await payloads.misfits(self._catalog.workers)
            except Busy:
                self._has_given_up = True
                return self._note(BUSY)
            except TooCostly:
                self._has_given_up = True
                return self._note(self._misfit(accepted, payloads.only_index, InvalidValue(_TOO_COSTLY)))
            for index, error in misfits:
                self._note(self._misfit(accepted, index, error))
        return True


async def _let_other_connections_run() -> float:
    """Returns when to do so next."""
    await asyncio.sleep(0)
    return monotonic() + _YIELD_SECONDS


def _position(fault: Fault) -> float:
    return inf if fault.record is None else fault.record
