"""Usage in one connection's requests: the records that the broker stores, and those that it deletes.

Reading every record would cost a busy gateway more than relaying it. So requests are counted while the tracker has
credit, and a counted request stands for those that the connection sent uncounted before it.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from time import monotonic, thread_time, time
from typing import Any, NamedTuple

from kafka.protocol.admin import DeleteRecordsRequest, DeleteRecordsResponse, DeleteTopicsResponse
from kafka.protocol.producer import ProduceResponse

from schemary.api.usage import HOUR, Run
from schemary.gateway.proxy.identity import Producer
from schemary.gateway.proxy.offload import offload
from schemary.gateway.proxy.relay import Handler
from schemary.gateway.proxy.wire import Forward, Malformed, Request, decode
from schemary.gateway.usage.probing import Probe
from schemary.gateway.usage.tracker import BURST_SECONDS, UsageTracker
from schemary.gateway.validation.batches import read_header, records, uncompressed
from schemary.gateway.validation.policy import Policy
from schemary.kafka.settings import TOPIC_NAME
from schemary.records.labelling import Found, find_ids

_METADATA = 3
_TRANSACTIONAL = 0x10
_UNTIMED_SECONDS = 20e-6
"""What a counted request costs besides, as its reply is held and not streamed."""
_QUIET_SECONDS = 5
"""A connection that has not been counted for this long goes first, so that a busy one cannot hide it."""
_MOST_BYTES, _MOST_RECORDS, _MOST_BATCHES, _MOST_TOPICS = 4 << 20, 10_000, 2000, 100

Batch = tuple[str, int, memoryview]
"""With its topic and partition."""


class _Counted(NamedTuple):
    found: list[Found]
    weight: float
    transactional: bool


class ConnectionUsage:
    def __init__(self, tracker: UsageTracker, policy: Policy, offered_keys: Mapping[int, int]) -> None:
        self._tracker, self._policy, self._offered_keys = tracker, policy, offered_keys
        self._uncounted, self._due = 0, 0.0
        self._offsets: dict[tuple[str, int], int] = {}
        self._doubted_at = monotonic()
        """A topic may have been made anew before a producer connects, and has been if its offsets go back."""

    def wants(self, now: float) -> bool:
        """Whether to count the Produce request in hand."""
        tracker = self._tracker
        if tracker.credit > 0 or ((now > self._due or tracker.has_news) and tracker.credit > -BURST_SECONDS):
            self._due = now + _QUIET_SECONDS
            return True
        self._uncounted += 1
        return False

    async def count(self, request: Request, batches: list[Batch], producer: Producer, forward: Forward) -> Forward:
        """The batches are read now, so that none stays in memory, and count once the broker gives their offsets."""
        tracker, began = self._tracker, thread_time()
        # A request that was picked for its news is no sample of the others.
        weight = 1 if tracker.has_news else 1 + self._uncounted
        self._uncounted, tracker.has_news = self._uncounted + 1 - weight, False
        counted = dict(self._read(batches, weight, until=began + BURST_SECONDS))
        tracker.credit -= thread_time() - began + _UNTIMED_SECONDS
        if not (counted and await self._learn(request, (topic for topic, _ in counted))):
            return forward

        async def note(body: bytes) -> None:
            began = thread_time()
            self._note_stored(decode(ProduceResponse, body, request.version), counted, producer)
            tracker.credit -= thread_time() - began

        return _noting(forward, note)

    async def delete_records(self, request: Request) -> Forward:
        async def note(body: bytes) -> None:
            for topic in (await offload(len(body), decode, DeleteRecordsResponse, body, request.version)).topics:
                for partition in topic.partitions:
                    if not partition.error_code and partition.low_watermark >= 0:
                        self._tracker.note_start(topic.name, partition.partition_index, partition.low_watermark)
            await self._tracker.report_now()

        message = await offload(len(request.frame), request.decode, DeleteRecordsRequest)
        await self._learn(request, (topic.name for topic in message.topics))
        return _noting(Forward(request.frame), note)

    async def delete_topics(self, handler: Handler, request: Request) -> Forward:
        async def note(body: bytes) -> None:
            for result in (await offload(len(body), decode, DeleteTopicsResponse, body, request.version)).responses:
                if result.name and not result.error_code:
                    self._tracker.note_deleted(result.name)
            await self._tracker.report_now()

        await self._learn(request, ())
        return _noting(await handler(request), note)

    async def _learn(self, request: Request, topics: Iterable[str]) -> bool:
        """False for a client that has not asked which requests the broker takes, as every real one does."""
        if _METADATA not in self._offered_keys:
            return False
        names = [name for name in islice(dict.fromkeys(topics), _MOST_TOPICS) if TOPIC_NAME.fullmatch(name or "")]
        with suppress(Malformed):
            await self._tracker.learn(Probe(request.ask, self._offered_keys), names, since=self._doubted_at)
        return True

    def _read(self, batches: list[Batch], weight: int, until: float) -> Iterator[tuple[tuple[str, int], _Counted]]:
        settings = self._policy.view.topics if self._policy.view else {}
        # With a partition named twice, the reply would not tell which batch got which offsets.
        if len(batches) > _MOST_BATCHES or len({(topic, number) for topic, number, _ in batches}) < len(batches):
            return
        for topic, number, batch in batches:
            # Whether a batch is sound is for validation and the broker to say.
            with suppress(Malformed):
                if counted := _count(topic, batch, settings.get(topic, {}), weight):
                    yield (topic, number), counted
            if thread_time() > until:
                return

    def _note_stored(self, reply: Any, counted: dict[tuple[str, int], _Counted], producer: Producer) -> None:
        hour = int(time() * 1000) // HOUR * HOUR
        for topic in reply.responses:
            for partition in topic.partition_responses:
                name, number, base = topic.name, partition.index, partition.base_offset
                batch = counted.get((name, number))
                if batch is None or partition.error_code or base < 0 or not (tally := self._tracker.tally(name)):
                    continue
                if base < self._offsets.get((name, number), 0):
                    self._doubted_at = monotonic()
                self._offsets[name, number] = base + 1
                for label, first, last, seen in batch.found:
                    estimate = round(seen * batch.weight)
                    run = Run(label, base + first, base + last, estimate, estimate != seen, batch.transactional)
                    if tally.add(number, run, hour):
                        self._tracker.hurry(name)
                    tally.add_writer(run.label, *producer)
                if partition.log_start_offset >= 0:
                    self._tracker.note_start(name, number, partition.log_start_offset)


def _count(topic: str, data: memoryview, settings: Mapping[str, str], weight: int) -> _Counted | None:
    header = read_header(data)
    if not (header and (batch := uncompressed(data, header, _MOST_BYTES))):
        return None
    if not (some := list(islice(records(batch, topic), _MOST_RECORDS))):
        return None
    headers = [record.headers for record in some]
    keys, values = [record.key for record in some], [record.value for record in some]
    found = find_ids(settings, keys, values, headers)
    return _Counted(found, weight * header.records / len(some), bool(header.attributes & _TRANSACTIONAL))


def _noting(forward: Forward, note: Callable[[bytes], Awaitable[None]]) -> Forward:
    """`note` sees the broker's reply before anything amends it."""

    async def noted(body: bytes) -> bytes:
        with suppress(Malformed):
            await note(body)
        return await forward.amend(body) if forward.amend else body

    return forward._replace(amend=noted)
