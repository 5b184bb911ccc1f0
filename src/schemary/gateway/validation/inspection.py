"""Decide on one partition's batch, and keep the counts, the log and the sightings."""

import asyncio
import logging
from time import monotonic
from typing import NamedTuple

from schemary.gateway import metrics
from schemary.gateway.proxy.identity import Producer
from schemary.gateway.proxy.wire import Error
from schemary.gateway.validation.batches import BatchHeader, records
from schemary.gateway.validation.catalog import Catalog
from schemary.gateway.validation.policy import Validation
from schemary.gateway.validation.record_checks import BatchCheck, Fault
from schemary.gateway.validation.sightings import Sightings
from schemary.runtime.cache import SizedCache

log = logging.getLogger(__name__)

_LARGE_BATCHES_AT_ONCE = 2
_LOG_SECONDS = 10
_LONGEST_MESSAGE = 1000


class Refusal(NamedTuple):
    error: Error
    message: str
    record: int | None = None


def try_again(message: str) -> Refusal:
    """Every producer retries NOT_ENOUGH_REPLICAS, and knows from it that nothing was written."""
    return Refusal(Error.NOT_ENOUGH_REPLICAS, message)


class Inspector:
    def __init__(self, catalog: Catalog, sightings: Sightings) -> None:
        self._catalog, self._sightings = catalog, sightings
        self._quiet_until: SizedCache[tuple[str, str], float] = SizedCache(20_000)
        self.large_batches = asyncio.Semaphore(_LARGE_BATCHES_AT_ONCE)
        """Held while a batch that decompresses to more than a small frame is in memory."""

    async def inspect(
        self,
        validations: tuple[Validation, ...],
        header: BatchHeader,
        batch: bytes | memoryview,
        arrival: float,
        producer: Producer,
    ) -> Refusal | None:
        topic, seen = validations[0].topic, set()
        for validation in validations:
            check = BatchCheck(self._catalog, validation, arrival)
            fault = await check.first_fault(records(batch, topic))
            if fault and (refusal := self.report_fault(validation, fault, producer)):
                return refusal
            seen |= check.seen
        for id in seen:
            self._sightings.note(topic, id)
        metrics.RECORDS.labels(metrics.topic_label(topic)).inc(max(header.records, 0))
        return None

    def report_fault(self, validation: Validation, fault: Fault, producer: Producer) -> Refusal | None:
        message = fault.message[:_LONGEST_MESSAGE].encode(errors="replace").decode()
        counter = metrics.WARNINGS if validation.warns_only else metrics.REFUSALS
        counter.labels(metrics.topic_label(validation.topic), fault.reason).inc()
        if (self._quiet_until.get((validation.topic, fault.reason)) or 0.0) < monotonic():
            self._quiet_until.put((validation.topic, fault.reason), monotonic() + _LOG_SECONDS, 1)
            verb = "Would refuse" if validation.warns_only else "Refused"
            log.warning("%s a batch for %s from %s: %r", verb, validation.topic, producer, message)
        if validation.warns_only:
            return None
        if fault.reason in ("registry_unavailable", "busy"):
            return try_again(message)
        return Refusal(Error.INVALID_RECORD, message, fault.record)
