"""Decide on one partition's batch, and note what it held."""

import asyncio
from collections import Counter
from functools import cache
from typing import NamedTuple

from schemary.gateway import metrics
from schemary.gateway.proxy.identity import Producer
from schemary.gateway.proxy.wire import Error
from schemary.gateway.validation.batches import BatchHeader, fingerprint, runs_of_records
from schemary.gateway.validation.catalog import Catalog
from schemary.gateway.validation.faults import Fault
from schemary.gateway.validation.policy import Validation
from schemary.gateway.validation.record_checks import BatchCheck
from schemary.gateway.validation.sightings import Sightings
from schemary.gateway.violations.bad_batch import LONGEST_MESSAGE, BadBatch, BadPart, cut
from schemary.gateway.violations.recorder import Recorder, Unconfirmed
from schemary.model.topics import Part

_LARGE_BATCHES_AT_ONCE = 2
_UNREADABLE = Fault("batch_format", "a validated topic takes one batch a partition, in the format of Kafka 0.11")


class Refusal(NamedTuple):
    error: Error
    message: str
    record: int | None = None


class Verdict(NamedTuple):
    refusal: Refusal | None = None
    bad: Unconfirmed | None = None


_GOOD = Verdict()


def try_again(message: str) -> Refusal:
    """Every producer retries NOT_ENOUGH_REPLICAS, and knows from it that nothing was written."""
    return Refusal(Error.NOT_ENOUGH_REPLICAS, message)


class Inspector:
    def __init__(self, catalog: Catalog, sightings: Sightings, recorder: Recorder) -> None:
        self._catalog, self._sightings, self.recorder = catalog, sightings, recorder
        self._records_of = cache(metrics.RECORDS.labels)
        self.large_batches = asyncio.Semaphore(_LARGE_BATCHES_AT_ONCE)
        """Held while a batch that decompresses to more than a small frame is in memory."""

    async def inspect(
        self,
        validations: tuple[Validation, ...],
        partition: int,
        header: BatchHeader,
        batch: bytes | memoryview,
        arrival: float,
        producer: Producer,
    ) -> Verdict:
        topic, refusal, seen = validations[0].topic, None, set()
        failed: dict[Part, BatchCheck] = {}
        for validation in validations:
            check = BatchCheck(self._catalog, validation, arrival)
            fault = await check.first_fault(runs_of_records(batch, topic))
            if fault and not refusal:
                refusal = self._refusal(validation, fault, producer)
                if refusal and refusal.error != Error.INVALID_RECORD:
                    return Verdict(refusal)
            if check.faults:
                failed[validation.part] = check
            seen |= check.seen
        if not refusal:
            for id in seen:
                self._sightings.note(topic, id)
            self._records_of(metrics.topic_label(topic)).inc(max(header.records, 0))
        if not failed:
            return _GOOD
        bad = BadBatch(topic, partition, producer, bool(refusal), *_bad_records(failed))
        same_in_a_retry = fingerprint(batch) if header.producer_id >= 0 else None
        return Verdict(refusal, await self.recorder.prepare(bad, batch, same_in_a_retry))

    async def unreadable(self, validation: Validation, partition: int, producer: Producer) -> Verdict:
        """Such a batch counts as one bad record."""
        refusal, whole = self._refusal(validation, _UNREADABLE, producer), BadPart(validation.part, _UNREADABLE)
        bad = BadBatch(validation.topic, partition, producer, bool(refusal), [[whole]], Counter())
        return Verdict(refusal, await self.recorder.prepare(bad, b"", None))

    def _refusal(self, validation: Validation, fault: Fault, producer: Producer) -> Refusal | None:
        self.recorder.note_verdict(validation, BadPart(validation.part, fault), producer)
        if validation.warns_only:
            return None
        message = cut(fault.message, LONGEST_MESSAGE)
        if fault.is_undecided:
            return try_again(message)
        return Refusal(Error.INVALID_RECORD, message, fault.record)


def _bad_records(failed: dict[Part, BatchCheck]) -> tuple[list[list[BadPart]], Counter[str]]:
    by_record: dict[int | None, list[BadPart]] = {}
    for part, check in failed.items():
        for fault in check.faults:
            by_record.setdefault(fault.record, []).append(BadPart(part, fault))
    # Unlisted keys and values may be of the same records, so adding them up could count those twice.
    return list(by_record.values()), max((Counter(check.unlisted) for check in failed.values()), key=Counter.total)
