"""The way of a bad batch: it is logged at once, and counted and copied when the broker has vouched for its client."""

import logging
from collections import Counter
from typing import NamedTuple

from schemary.api.violations import Cause
from schemary.gateway import metrics
from schemary.gateway.proxy.identity import Producer
from schemary.gateway.validation.policy import Policy, Validation
from schemary.gateway.violations.bad_batch import BadBatch, BadPart
from schemary.gateway.violations.dead_letters import DeadLetters, Parcel
from schemary.gateway.violations.log_quota import LogQuota
from schemary.gateway.violations.tally import Tally
from schemary.model.topics import DEAD_LETTER_TOPIC
from schemary.runtime.cache import SizedCache

log = logging.getLogger(__name__)

_REMEMBERED_BATCHES = 20_000


class Unconfirmed(NamedTuple):
    """A bad batch that waits for the broker. It holds no record but the parcel's."""

    topic: str
    partition: int
    refused: bool
    causes: list[tuple[Cause, int, str]]
    parcel: Parcel | None
    fingerprint: bytes | None
    """The same for a retry of an idempotent producer's batch. None for other batches."""


class Recorder:
    def __init__(self, policy: Policy, tally: Tally, dead_letters: DeadLetters) -> None:
        self._policy, self._tally, self._dead_letters = policy, tally, dead_letters
        self._log_quota = LogQuota()
        self._recorded: SizedCache[tuple[str, int, bytes], bool] = SizedCache(_REMEMBERED_BATCHES)

    def note_verdict(self, validation: Validation, bad: BadPart, producer: Producer) -> None:
        """For what decided on a batch, which may also be an outage."""
        counter = metrics.WARNINGS if validation.warns_only else metrics.REFUSALS
        counter.labels(metrics.topic_label(validation.topic), bad.fault.reason).inc()
        if self._log_quota.allows(validation.topic, bad.cause(producer)):
            verb = "Would refuse" if validation.warns_only else "Refused"
            log.warning("%s a batch for %s from %s: %r", verb, validation.topic, producer, bad.example())

    async def prepare(self, bad: BadBatch, batch: bytes | memoryview, fingerprint: bytes | None) -> Unconfirmed:
        view = self._policy.view
        target = view and view.topics.get(bad.topic, {}).get(DEAD_LETTER_TOPIC)
        parcel = await self._dead_letters.pack(bad, batch, target) if target else None
        return Unconfirmed(bad.topic, bad.partition, bad.refused, list(bad.causes()), parcel, fingerprint)

    def record(self, bad: Unconfirmed, base_offset: int | None = None) -> None:
        """Only once the broker has taken the batch, or has said that the client may write the topic."""
        if bad.fingerprint:
            if self._recorded.get(key := (bad.topic, bad.partition, bad.fingerprint)):
                return
            self._recorded.put(key, True, 1)
        for cause, records, example in bad.causes:
            metrics.BAD_RECORDS.labels(metrics.topic_label(bad.topic), cause.reason).inc(records)
            self._tally.add(bad.topic, cause, records=records, refused=bad.refused, example=example)
        if bad.parcel:
            bad.parcel.base_offset = base_offset
            self._dead_letters.post(bad.parcel, Counter({cause: records for cause, records, _ in bad.causes}))
