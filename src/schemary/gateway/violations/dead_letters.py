"""Send dead letters with the gateway's own credentials. No producer ever waits for them."""

import asyncio
import logging
import weakref
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from schemary.api.violations import LONGEST_TEXT, Cause
from schemary.errors import SchemaryError
from schemary.gateway import metrics
from schemary.gateway.violations.bad_batch import BadBatch, cut
from schemary.gateway.violations.letters import Letter, letters_of
from schemary.gateway.violations.log_quota import LogQuota
from schemary.gateway.violations.secret_parts import SecretParts
from schemary.gateway.violations.tally import Tally
from schemary.kafka.clients import PRODUCING, Cluster, describe
from schemary.kafka.settings import KafkaSettings
from schemary.model.topics import Part

log = logging.getLogger(__name__)

_BYTES_IN_ALL, _BYTES_FOR_ONE_TOPIC = 64 << 20, 32 << 20
_DELIVERY_SECONDS = 30
_POLL_SECONDS, _FINISH_SECONDS = 0.1, 3.0
_LETTERS_PER_YIELD = 500
_SETTINGS = PRODUCING | {
    "enable.idempotence": True,
    "allow.auto.create.topics": False,
    "compression.type": "lz4",
    "message.max.bytes": _BYTES_FOR_ONE_TOPIC,
    "message.timeout.ms": _DELIVERY_SECONDS * 1000,
    # A topic that was missing or closed to the gateway stays so for the client until it asks again.
    "topic.metadata.refresh.interval.ms": 5000,
}
_NO_ROOM = "Too many copies were waiting for it."
_NOT_SINGLED_OUT = "The gateway could not single out the records in their batch."
_STOPPED = "The gateway stopped before Kafka acknowledged the copies."


@dataclass(eq=False)
class Parcel:
    """The letters of one batch. They count against the bound on memory for as long as this lives."""

    origin: str
    target: str
    letters: list[Letter] = field(default_factory=list)
    left_out: str = _NOT_SINGLED_OUT
    """Why the batch's other bad records have no letter."""
    base_offset: int | None = None


class DeadLetters:
    def __init__(self, kafka: KafkaSettings, tally: Tally, secret_parts: SecretParts) -> None:
        self._kafka, self._tally, self._secret_parts = kafka, tally, secret_parts
        self._client: tuple[Cluster, Producer] | None = None
        self._why_given_up = ""
        self._held: Counter[str] = Counter()
        self._log_quota = LogQuota()
        self._posted = asyncio.Event()
        self._under_way = 0
        self._unsealed: deque[Parcel] = deque()
        # The thread that talks to Kafka shares only these.
        self._unsent: deque[tuple[Parcel, Collection[Part]]] = deque()
        self._outcomes: deque[tuple[str, str, Cause, str | None]] = deque()
        self._freed: deque[tuple[str, int]] = deque()

    async def pack(self, bad: BadBatch, batch: bytes | memoryview, target: str) -> Parcel:
        """Sends nothing, since the broker has yet to say whether the client may write."""
        self._reclaim()
        parcel, size = Parcel(bad.topic, target), 0
        try:
            for letter in letters_of(bad, batch):
                more = letter.size
                if self._held[target] + more > _BYTES_FOR_ONE_TOPIC or self._held.total() + more > _BYTES_IN_ALL:
                    parcel.left_out = _NO_ROOM
                    break
                parcel.letters.append(letter)
                self._held[target] += more
                size += more
                if len(parcel.letters) % _LETTERS_PER_YIELD == 0:
                    await asyncio.sleep(0)
        finally:
            # A parcel may be dropped anywhere, as when its connection closes.
            weakref.finalize(parcel, self._freed.append, (target, size))
        return parcel

    def post(self, parcel: Parcel, records: Counter[Cause]) -> None:
        """`records` has all the bad ones of the batch."""
        for cause, number in (records - Counter(letter.cause for letter in parcel.letters)).items():
            self._count(parcel.origin, parcel.target, cause, parcel.left_out, number)
        self._under_way += len(parcel.letters)
        self._unsealed.append(parcel)
        self._posted.set()

    async def keep_sending(self) -> None:
        while await self._posted.wait():
            await self._find_secrets()
            await asyncio.to_thread(self._send, _POLL_SECONDS)
            self._count_outcomes()
            if not self._under_way:
                self._posted.clear()

    async def finish(self) -> None:
        if self._under_way:
            await self._find_secrets()
            await asyncio.to_thread(self._send, _FINISH_SECONDS)
            self._give_up(_STOPPED)
            self._count_outcomes()

    async def _find_secrets(self) -> None:
        """Here and not in `pack`, where the producer would wait for the registry."""
        parcels = list(self._unsealed)
        topics = list({parcel.origin for parcel in parcels})
        secrets = dict(zip(topics, await asyncio.gather(*map(self._secret_parts.of, topics)), strict=True))
        for parcel in parcels:
            self._unsent.append((self._unsealed.popleft(), secrets[parcel.origin]))

    def _reclaim(self) -> None:
        while self._freed:
            target, size = self._freed.popleft()
            self._held -= Counter({target: size})

    def _count_outcomes(self) -> None:
        outcomes = Counter(self._outcomes.popleft() for _ in range(len(self._outcomes)))
        self._under_way -= outcomes.total()
        for outcome, number in outcomes.items():
            self._count(*outcome, number)

    def _count(self, origin: str, target: str, cause: Cause, error: str | None, number: int) -> None:
        label = metrics.topic_label(origin)
        if error is None:
            metrics.DEAD_LETTERS.labels(label).inc(number)
            self._tally.add(origin, cause, dead_letters=number)
            return
        error = cut(f"{target}: {error}", LONGEST_TEXT)
        metrics.DEAD_LETTER_FAILURES.labels(label).inc(number)
        self._tally.add(origin, cause, dead_letter_failures=number, dead_letter_error=error)
        if self._log_quota.allows(origin, target):
            log.warning("Bad records of %s did not reach the dead-letter topic %s", origin, error)

    def _send(self, seconds: float) -> None:
        """Blocks."""
        for _ in range(len(self._unsent)):
            parcel, secrets = self._unsent.popleft()
            for letter in parcel.letters:
                offset = None if parcel.base_offset is None else parcel.base_offset + letter.record
                self._produce(parcel, letter.sealed(secrets, offset))
        try:
            if self._client:
                self._client[1].flush(seconds)
        except KafkaException as error:
            # An idempotent producer can fail for good, as when its user may write no topic.
            self._give_up(describe(error))

    def _give_up(self, reason: str) -> None:
        """Fail the letters that the producer still has, and drop it."""
        if self._client:
            producer, self._client, self._why_given_up = self._client[1], None, reason
            producer.purge()
            producer.flush(_POLL_SECONDS)

    def _produce(self, parcel: Parcel, letter: Letter) -> None:
        headers: list[tuple[str, Any]] = letter.headers
        note_outcome = partial(self._note_outcome, parcel, letter.cause)
        try:
            self._producer().produce(
                parcel.target,
                letter.value,
                letter.key,
                on_delivery=note_outcome,
                timestamp=max(letter.timestamp, 0),
                headers=headers,
            )
        except KafkaException as error:
            note_outcome(error.args[0])
        except (BufferError, SchemaryError) as error:
            self._outcomes.append((parcel.origin, parcel.target, letter.cause, str(error)))

    def _producer(self) -> Producer:
        """Opened for the first letter, so that a gateway with no dead-letter topic needs no credentials."""
        if self._client is None:
            cluster = Cluster(self._kafka.config())
            self._client = cluster, cluster.open(Producer, _SETTINGS)
        return self._client[1]

    def _note_outcome(self, parcel: Parcel, cause: Cause, error: KafkaError | None, _: object = None) -> None:
        self._outcomes.append((parcel.origin, parcel.target, cause, None if error is None else self._explained(error)))

    def _explained(self, error: KafkaError) -> str:
        if error.code() in (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT):
            return self._why_given_up or describe(error)
        if error.code() == KafkaError._MSG_TIMED_OUT and self._client:
            return describe(self._client[0].last_error or error)
        return describe(error)
