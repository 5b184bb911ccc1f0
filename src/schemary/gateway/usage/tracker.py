"""What one gateway process knows of topics, and its reports of them."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic, process_time

from schemary.api.telemetry import Receipt, Stamp
from schemary.api.usage import UsageReport
from schemary.client.errors import ClientError
from schemary.client.outbox import Outbox
from schemary.client.usage import UsageClient
from schemary.gateway.proxy.brokers import Brokers
from schemary.gateway.proxy.wire import Malformed
from schemary.gateway.usage.probing import UNKNOWN_TOPIC, Described, Probe, own_probe
from schemary.records.tally import Tally
from schemary.runtime.cache import SizedCache

_SHARE_OF_WORK, _SHARE_OF_TIME = 0.01, 0.001
"""Counting may take this much of the process's CPU time, and this much of a core besides."""
BURST_SECONDS = 0.03
_REFILL_SECONDS = 0.25
_DESCRIBE_SECONDS, _CONFIGS_SECONDS, _CONFIRM_SECONDS, _DENIED_SECONDS = 60, 600, 300, 600
_IDLE_SECONDS, _IDLE_AT_ONCE, _PROBE_SECONDS, _LISTING_SECONDS = 5, 100, 20, 300
_WAIT_SECONDS, _UNREADY_SECONDS = 3, 1
_TOPIC_DENIED = 29
_TOPICS = 20_000
_PER_REPORT = 4
"""The registry answers nothing else while it takes in a report."""


@dataclass(slots=True)
class _Topic:
    id: str | None = None
    """None while the topic is not known to exist."""
    compacted: bool | None = None
    asked_at: float = 0
    describe_at: float = 0
    configs_at: dict[bool, float] = field(default_factory=dict)
    """For the gateway's own connections and for clients', since either may lack the right."""
    look_at: float = 0
    starts: dict[int, tuple[int, float]] = field(default_factory=dict)
    """Those last put in a tally, and when."""


class UsageTracker:
    def __init__(self, client: UsageClient, context: str) -> None:
        self._client, self._context = client, context
        self._outbox: Outbox[str, Tally] = Outbox(
            "usage", self._send, Tally, Tally.absorb, keys=_TOPICS, per_report=_PER_REPORT
        )
        self._topics: SizedCache[str, _Topic] = SizedCache(_TOPICS)
        self._in_turn: dict[str, None] = {}
        """The topics to look at, the next one first."""
        self._cluster: str | None = None
        self._reporting: set[asyncio.Task[bool]] = set()
        self._is_finishing = False
        self.credit = BURST_SECONDS
        """The CPU time that counting may still take."""
        self.has_news = False
        """Validation has just met an ID that is new on its topic, so that request is worth counting."""

    def note_news(self) -> None:
        self.has_news = True

    async def run(self, brokers: Brokers | None) -> None:
        """Until cancelled. `brokers` is None for a cluster that wants SASL, which only clients can give."""
        looking = [self._keep_looking(brokers)] if brokers else []
        await asyncio.gather(self._outbox.keep_reporting(), self._keep_refilling(), *looking)

    async def finish(self) -> None:
        self._is_finishing = True
        await self._outbox.report(everything=True)

    async def report_now(self) -> None:
        """A client that has deleted records may go straight on to register. A registry that hangs does not hold it."""
        task = asyncio.create_task(self._outbox.report())
        self._reporting.add(task)
        task.add_done_callback(self._reporting.discard)
        await asyncio.wait([task], timeout=_WAIT_SECONDS)

    async def learn(self, probe: Probe, names: Collection[str], *, since: float) -> None:
        """Ask about those of the topics that have not been asked about lately, or not `since` then."""
        topics = {name: self._topic(name) for name in names}
        if due := [name for name, each in topics.items() if each.describe_at <= monotonic() or each.asked_at < since]:
            await self._describe(probe, due)

    def tally(self, name: str) -> Tally | None:
        """None unless the topic is known to exist."""
        topic = self._topics.get(name)
        if topic is None or topic.id is None:
            return None
        tally = self._outbox.entry(name)
        if tally.topic_id not in ("", topic.id):
            tally.start_over()
            tally.deleted = False  # The new ID tells the registry, and only once.
        tally.topic_id, tally.compacted = topic.id, topic.compacted
        return tally

    def hurry(self, name: str) -> None:
        self._outbox.hurry(name)

    def note_start(self, name: str, partition: int, offset: int) -> None:
        starts = self._topic(name).starts
        known, at = starts.get(partition, (-1, 0.0))
        if (offset != known or at + _CONFIRM_SECONDS < monotonic()) and (tally := self.tally(name)):
            starts[partition] = offset, monotonic()
            tally.note_start(partition, offset)
            self.hurry(name)

    def note_deleted(self, name: str) -> None:
        if self._cluster is not None:
            tally = self.tally(name) or self._outbox.entry(name)
            tally.start_over()
            self.hurry(name)
        self._topics.put(name, _Topic(), 1)

    async def _keep_looking(self, brokers: Brokers) -> None:
        """At the topics in turn, since retention also takes the records of one that nobody writes to."""
        list_at = 0.0
        while True:
            await asyncio.sleep(_IDLE_SECONDS)
            with suppress(OSError, Malformed, ClientError):
                async with asyncio.timeout(_PROBE_SECONDS):
                    if self._cluster is None:
                        async with own_probe(brokers, None) as probe:
                            await self._describe(probe, [])
                    if self._cluster is not None and list_at <= monotonic():
                        list_at = monotonic() + _LISTING_SECONDS
                        names = await asyncio.to_thread(self._client.reported_topics, self._cluster)
                        self._in_turn |= dict.fromkeys(names)
                    await self._look(brokers)

    async def _look(self, brokers: Brokers) -> None:
        names = [name for name in self._in_turn if self._topic(name).look_at <= monotonic()][:_IDLE_AT_ONCE]
        if not names:
            return
        led: dict[int, dict[str, list[int]]] = {}
        async with own_probe(brokers, None) as probe:
            described = await self._describe(probe, names, own=True)
        for name in names:
            del self._in_turn[name]
            found = described.get(name)
            if found and found.error == UNKNOWN_TOPIC:
                self.note_deleted(name)
                continue
            self._in_turn[name] = None
            if found is None or found.error:
                self._topic(name).look_at = monotonic() + _DENIED_SECONDS
                continue
            for partition, leader in found.leaders.items():
                led.setdefault(leader, {}).setdefault(name, []).append(partition)
        for leader in led.keys() - {-1}:
            with suppress(OSError):
                async with own_probe(brokers, leader) as probe:
                    for start in await probe.starts(led[leader]):
                        self.note_start(*start)

    async def _describe(self, probe: Probe, names: Collection[str], *, own: bool = False) -> dict[str, Described]:
        """`own` says that the probe is on a connection of the gateway's, and not on a client's."""
        for name in () if own else names:
            asked = self._topic(name)
            asked.asked_at, asked.describe_at = monotonic(), monotonic() + _DESCRIBE_SECONDS
        cluster, described = await probe.describe(names)
        self._cluster = self._cluster if cluster is None else cluster
        for name, found in described.items():
            if found.error not in (0, _TOPIC_DENIED):
                # It may be in the making.
                self._topic(name).describe_at = monotonic() + _UNREADY_SECONDS
        existing = {name: self._topic(name) for name, found in described.items() if not found.error}
        for name, topic in existing.items():
            if topic.id != described[name].id:
                topic.id, topic.compacted, topic.configs_at, topic.starts = described[name].id, None, {}, {}
            if not own and len(self._in_turn) < _TOPICS:
                self._in_turn.setdefault(name)
        if due := [name for name, topic in existing.items() if topic.configs_at.get(own, 0) <= monotonic()]:
            compacted = await probe.compacted(due)
            for name in due:
                existing[name].compacted = compacted.get(name, existing[name].compacted)
                existing[name].configs_at[own] = monotonic() + _CONFIGS_SECONDS
        return described

    def _topic(self, name: str) -> _Topic:
        return self._topics.get(name) or self._topics.put(name, _Topic(), 1)

    def _send(self, stamp: Stamp, tallies: list[tuple[str, Tally]]) -> Receipt:
        topics = [tally.report(self._cluster or "", name, self._context) for name, tally in tallies]
        return self._client.report(UsageReport(stamp, topics, at_once=self._is_finishing))

    async def _keep_refilling(self) -> None:
        while True:
            worked, began = process_time(), monotonic()
            await asyncio.sleep(_REFILL_SECONDS)
            earned = (process_time() - worked) * _SHARE_OF_WORK + (monotonic() - began) * _SHARE_OF_TIME
            self.credit = min(self.credit + earned, BURST_SECONDS)
