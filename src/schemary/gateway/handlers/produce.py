"""Produce requests: take the refused batches out on the way up, and put their errors in on the way down.

A batch goes whole or not at all, and a refused one is never acknowledged. Anything else would leave an idempotent
producer's sequence numbers out of step with the broker's.
"""

import asyncio
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

from kafka.protocol.producer import ProduceResponse

from schemary.gateway.handlers.addresses import rewrite_nodes
from schemary.gateway.handlers.retries import DESCRIBE_PRODUCERS, AwaitedBatches, Place, already_stored
from schemary.gateway.handlers.write_access import WriteAccess
from schemary.gateway.proxy.brokers import Brokers
from schemary.gateway.proxy.identity import Identity, Producer
from schemary.gateway.proxy.offload import offload
from schemary.gateway.proxy.streams import SMALL_FRAME, Stream
from schemary.gateway.proxy.wire import Error, Forward, Malformed, Reader, Request, decode, encode, write_length
from schemary.gateway.usage.requests import ConnectionUsage
from schemary.gateway.validation.batches import BatchHeader, read_header, uncompressed
from schemary.gateway.validation.inspection import Inspector, Refusal, Verdict, try_again
from schemary.gateway.validation.lookup_limiter import Undecided
from schemary.gateway.validation.policy import Policy, Validation
from schemary.gateway.violations.recorder import Unconfirmed

_REFUSAL_BYTES = 100
"""About what one adds to a reply."""
_MAX_PARTITIONS = 50_000
_FIRST_WITH_ADDRESSES = 10
_PLAIN_ENDING = bytes(5)
"""No throttling and no tagged fields. A list of addresses would end in a port, which is not zero, and two bytes."""
_PARTITIONS_PER_YIELD = 64
_UNREADY = try_again("the gateway has yet to read the topics' settings from the registry")
_OUT_OF_TURN = try_again("an earlier batch of this partition has to be sent again first")
_TopicReply = ProduceResponse.TopicProduceResponse
_PartitionReply = _TopicReply.PartitionProduceResponse

Refusals = dict[str, dict[int, Refusal]]


class _Partition(NamedTuple):
    number: int
    batch: memoryview
    encoded: memoryview


class _Topic(NamedTuple):
    name: str
    encoded_name: memoryview
    partitions: list[_Partition]


class _Produce(NamedTuple):
    acks: int
    topics_start: int
    topics: list[_Topic]


class Producing:
    """The Produce requests of one connection."""

    def __init__(
        self,
        brokers: Brokers,
        policy: Policy,
        inspector: Inspector,
        awaited: AwaitedBatches,
        client: Stream,
        identity: Identity,
        access: WriteAccess,
        usage: ConnectionUsage | None,
        offered_keys: Container[int],
        limit: int,
    ) -> None:
        self._brokers, self._policy, self._inspector, self._awaited = brokers, policy, inspector, awaited
        self._client, self._identity, self._offered_keys, self._limit = client, identity, offered_keys, limit
        self._access, self._usage = access, usage
        self._opened: float | None = monotonic()
        self._token = object()
        """Stands for this connection, without keeping it alive."""
        self._budget = 0
        """How many more bytes the request in hand may decompress to."""

    async def handle(self, request: Request) -> Forward:
        produce, arrival = _read(request), self._client.last_arrival
        if self._opened is not None:
            # A producer that starts after a change of settings meets the new ones, whichever gateway took the change.
            with suppress(Undecided):
                await self._policy.catch_up(self._opened)
            self._opened = None
        refusals, maybe_stored, bad = await self._judge(request, produce, arrival)
        if maybe_stored and DESCRIBE_PRODUCERS in self._offered_keys:
            # The first attempt may have passed under other settings, and its reply been lost.
            refusals = _sparing(await already_stored(request, maybe_stored), produce, refusals)
        if bad:
            bad = await self._record_unanswered(request, bad, refusals, acks=produce.acks)
        frame = _without(request, produce, refusals) if refusals else request.frame
        if not produce.acks:
            if refusals:
                self._client.hang_up()  # As a broker does, since no reply can tell the producer.
            return Forward(frame, expects_reply=False)
        amends = refusals or bad or request.version >= _FIRST_WITH_ADDRESSES
        forward = Forward(frame, partial(self._amend, request.version, refusals, bad) if amends else None)
        if self._usage and self._usage.wants(arrival):
            batches = [(topic.name, each.number, each.batch) for topic in produce.topics for each in topic.partitions]
            return await self._usage.count(request, batches, self._identity.producer(request.client_id), forward)
        return forward

    async def _record_unanswered(
        self, request: Request, bad: list[Unconfirmed], refusals: Refusals, *, acks: int
    ) -> list[Unconfirmed]:
        """Record the bad batches of which the broker's reply will say nothing, and return the others."""
        refused = [each for each in bad if each.refused and each.partition in refusals.get(each.topic, ())]
        passed = [each for each in bad if not each.refused]
        unanswered = refused if acks else refused + passed
        allowed = await self._access.topics(request, [each.topic for each in unanswered])
        for each in unanswered:
            if each.topic in allowed:
                self._inspector.recorder.record(each)
        return passed if acks else []

    async def _judge(
        self, request: Request, produce: _Produce, arrival: float
    ) -> tuple[Refusals, dict[Place, BatchHeader], list[Unconfirmed]]:
        """The refusals, the idempotent batches among them that are refused for good, and all bad batches."""
        self._budget = self._limit
        refusals: Refusals = {}
        maybe_stored: dict[Place, BatchHeader] = {}
        bad: list[Unconfirmed] = []
        inspected = 0
        for topic in produce.topics:
            validations, ready = self._policy.validations.get(topic.name), self._policy.view is not None
            if ready and not validations and not self._awaited.holds:
                continue
            for partition in topic.partitions:
                place, header = (topic.name, partition.number), read_header(partition.batch)
                if header and self._awaited.would_overtake(place, header, self._token):
                    refusals.setdefault(topic.name, {})[partition.number] = _OUT_OF_TURN
                    continue
                refusal = None if ready else _UNREADY
                if validations:
                    producer = self._identity.producer(request.client_id)
                    refusal, unconfirmed = await self._inspect(validations, partition, header, arrival, producer)
                    if unconfirmed:
                        bad.append(unconfirmed)
                if refusal:
                    refusals.setdefault(topic.name, {})[partition.number] = refusal
                    if header and refusal.error != Error.INVALID_RECORD:
                        self._awaited.expect(place, header, self._token)
                    elif header and header.producer_id >= 0:
                        maybe_stored[place] = header
                inspected += 1
                if inspected % _PARTITIONS_PER_YIELD == 0:
                    await asyncio.sleep(0)
        return refusals, maybe_stored, bad

    async def _inspect(
        self,
        validations: tuple[Validation, ...],
        partition: _Partition,
        header: BatchHeader | None,
        arrival: float,
        producer: Producer,
    ) -> Verdict:
        if header is None:
            return await self._inspector.unreadable(validations[0], partition.number, producer)
        if batch := self._uncompressed(partition, header, SMALL_FRAME):
            return await self._inspector.inspect(validations, partition.number, header, batch, arrival, producer)
        # A few kilobytes on each of many connections could otherwise fill the memory.
        async with self._inspector.large_batches:
            if not (batch := self._uncompressed(partition, header, self._limit)):
                raise Malformed("a request is larger than --max-request-bytes once decompressed")
            return await self._inspector.inspect(validations, partition.number, header, batch, arrival, producer)

    def _uncompressed(self, partition: _Partition, header: BatchHeader, most: int) -> bytes | memoryview | None:
        batch = uncompressed(partition.batch, header, min(most, self._budget))
        self._budget = max(self._budget - len(batch or b""), 0)
        return batch

    async def _amend(self, version: int, refusals: Refusals, bad: Sequence[Unconfirmed], body: bytes) -> bytes:
        if not (refusals or bad) and body.endswith(_PLAIN_ENDING):
            return body
        reply = await offload(len(body), decode, ProduceResponse, body, version)
        if bad:
            # One that the broker sends back is not on the topic, and counts when its retry is.
            results = ((topic.name, each) for topic in reply.responses for each in topic.partition_responses)
            offsets = {(name, each.index): each.base_offset for name, each in results if not each.error_code}
            for each in bad:
                if (offset := offsets.get((each.topic, each.partition))) is not None:
                    self._inspector.recorder.record(each, offset if offset >= 0 else None)
        if not (refusals or reply.node_endpoints):
            return body
        await rewrite_nodes(self._brokers, reply.node_endpoints or ())
        size = len(body) + _REFUSAL_BYTES * sum(map(len, refusals.values()))
        return await offload(size, _with_refusals, reply, refusals, version)


def _sparing(stored: Iterable[Place], produce: _Produce, refusals: Refusals) -> Refusals:
    # Where a request names a partition twice, the other batch may be a new one.
    batches = Counter((topic.name, partition.number) for topic in produce.topics for partition in topic.partitions)
    for name, number in stored:
        if batches[name, number] == 1:
            del refusals[name][number]
    return {name: refused for name, refused in refusals.items() if refused}


def _with_refusals(reply: Any, refusals: Refusals, version: int) -> bytes:
    answered = {topic.name: topic for topic in reply.responses}
    for name, refused in refusals.items():
        if name not in answered:
            answered[name] = _TopicReply(name=name, partition_responses=[], version=version)
            reply.responses.append(answered[name])
        answered[name].partition_responses.extend(_errors(refused, version))
    return encode(reply, version)


def _read(request: Request) -> _Produce:
    reader, view = Reader(request.frame, request.body_start, flexible=request.flexible), memoryview(request.frame)
    if request.version >= 3:
        reader.string()
    acks = reader.int16()
    reader.skip(4)
    topics_start, topics = reader.position, []
    entries = reader.length()
    for _ in range(entries):
        name_start = reader.position
        topic = _Topic(reader.string(), view[name_start : reader.position], [])
        count = reader.length()
        if (entries := entries + count) > _MAX_PARTITIONS:
            raise Malformed(f"a Produce request has more than {_MAX_PARTITIONS:,} topics and partitions")
        for _ in range(count):
            start, number = reader.position, reader.int32()
            batch = view[reader.skip(reader.length()) : reader.position]
            reader.skip_tags()
            topic.partitions.append(_Partition(number, batch, view[start : reader.position]))
        reader.skip_tags()
        topics.append(topic)
    reader.skip_tags()
    return _Produce(acks, topics_start, topics)


def _without(request: Request, produce: _Produce, refusals: Refusals) -> bytes:
    flexible, no_tags = request.flexible, b"\0" if request.flexible else b""
    pieces: list[bytes | memoryview] = []
    count = 0
    for topic in produce.topics:
        refused = refusals.get(topic.name, {})
        if kept := [partition.encoded for partition in topic.partitions if partition.number not in refused]:
            pieces += topic.encoded_name, write_length(len(kept), flexible=flexible), *kept, no_tags
            count += 1
    return b"".join((request.frame[: produce.topics_start], write_length(count, flexible=flexible), *pieces, no_tags))


def _errors(refused: dict[int, Refusal], version: int) -> Iterable[Any]:
    for number, (error, message, record) in refused.items():
        culprit = _PartitionReply.BatchIndexAndErrorMessage(batch_index=record, batch_index_error_message=message)
        yield _PartitionReply(
            index=number,
            error_code=error,
            base_offset=-1,
            log_append_time_ms=-1,
            log_start_offset=-1,
            record_errors=[] if record is None else [culprit],
            error_message=message,
            version=version,
        )
