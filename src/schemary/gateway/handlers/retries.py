"""Batches that an idempotent producer sends again: keep them in order, and do not refuse one that is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from kafka.protocol.admin import DescribeProducersRequest, DescribeProducersResponse

from schemary.gateway.proxy.offload import offload
from schemary.gateway.proxy.wire import Request, decode, encode
from schemary.gateway.validation.batches import BatchHeader

Place = tuple[str, int]
"""A topic and a partition."""

DESCRIBE_PRODUCERS = 61
_MAX_AWAITED = 50_000
_HOLD_SECONDS = 2
_IN_FLIGHT = 5
"""Batches of one partition. Kafka allows an idempotent producer no more."""


@dataclass(slots=True)
class _Hold:
    sequence: int
    connection: object
    until: float
    held: set[int] = field(default_factory=set)
    """The sequences of the later batches that were sent back."""


class AwaitedBatches:
    """Those that were told to try again, for a whole process.

    A broker that has not met a producer takes any sequence from it, so a batch that was in flight behind a refused
    one could land first. Such batches are sent back too, until the refused one comes again on any connection.
    """

    def __init__(self) -> None:
        self.holds: dict[tuple[Place, int, int], _Hold] = {}

    def expect(self, place: Place, batch: BatchHeader, connection: object) -> None:
        if batch.producer_id >= 0:
            if len(self.holds) >= _MAX_AWAITED:
                del self.holds[next(iter(self.holds))]
            hold = _Hold(batch.base_sequence, connection, monotonic() + _HOLD_SECONDS)
            self.holds[place, batch.producer_id, batch.producer_epoch] = hold

    def would_overtake(self, place: Place, batch: BatchHeader, connection: object) -> bool:
        key = place, batch.producer_id, batch.producer_epoch
        hold = self.holds.get(key)
        if hold is None:
            return False
        if _is_later(batch.base_sequence, hold.sequence):
            if hold.connection is not connection:
                return False
            # The retry may have gone to another process. A producer that repeats a later batch has read the first
            # refusal, and sends in order, so it has dealt with that batch. Time alone would not show this.
            has_read_refusal = batch.base_sequence in hold.held or len(hold.held) >= _IN_FLIGHT
            if not has_read_refusal:
                hold.held.add(batch.base_sequence)
            if not has_read_refusal or monotonic() < hold.until:
                return True
        del self.holds[key]
        return False


async def already_stored(request: Request, batches: Mapping[Place, BatchHeader]) -> list[Place]:
    """The batches whose sequences the broker has passed. It will answer those as duplicates, and write nothing.

    The broker tells only a client that may read the topic.
    """
    partitions: dict[str, list[int]] = {}
    for topic, number in batches:
        partitions.setdefault(topic, []).append(number)
    topics = [DescribeProducersRequest.TopicRequest(name=name, partition_indexes=n) for name, n in partitions.items()]
    question = encode(DescribeProducersRequest(topics=topics, version=0), 0)
    body = await request.ask(DESCRIBE_PRODUCERS, 0, question, True)
    reply = await offload(len(body), decode, DescribeProducersResponse, body, 0)
    known = {(t.name, p.partition_index): p.active_producers for t in reply.topics for p in t.partitions}
    return [place for place, batch in batches.items() if any(_has_sent(each, batch) for each in known.get(place, ()))]


def _has_sent(producer: Any, batch: BatchHeader) -> bool:
    if (producer.producer_id, producer.producer_epoch) != (batch.producer_id, batch.producer_epoch):
        return False
    return producer.last_sequence >= 0 and _is_later(producer.last_sequence + 1, batch.base_sequence)


def _is_later(sequence: int, other: int) -> bool:
    """Sequences wrap around at 2**31."""
    return 0 < (sequence - other) % (1 << 31) < 1 << 30
