"""Trying one topic's records. A thread reads them, and a worker process decodes them, a batch at a time."""

from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

import msgspec

from schemary.api.impact import Fate, StoredRecord, TopicImpact
from schemary.api.usage import Label
from schemary.errors import SchemaryError
from schemary.records.framing import BadFrame
from schemary.records.impact.judging import Batch, Counts, Writer, judge
from schemary.records.impact.showing import shown
from schemary.registry.consumers.impact import Assessment
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.node import Node
from schemary.registry.engine.transaction import Transaction
from schemary.registry.usage import holdings, reports
from schemary.runtime.workers import TooCostly
from schemary.server.impact.clusters import Link
from schemary.server.impact.tagging import tagged_for
from schemary.server.impact.writers import writers_of

if TYPE_CHECKING:
    from schemary.records.impact.sampling import Sampler
    from schemary.records.scanning import Scanner

T = TypeVar("T")


class TopicReading:
    """It adds to the topic's counts."""

    def __init__(self, node: Node, caller: Caller, new: Assessment, topic: TopicImpact, *, show: bool) -> None:
        self._node, self._caller, self._new, self._topic, self._show = node, caller, new, topic, show
        self._writers: dict[Label, Writer] = {}
        self._sampler: Sampler | None = None

    async def run(self, link: Link, deadline: float) -> None:
        """Until the deadline, but never without getting somewhere."""
        topic, subject, before = self._topic, self._new.impact.subject, self._topic.remaining
        is_shared = await self._decide(lambda tx: not holdings.is_own(tx.state, subject, topic.topic, topic.part))
        settings = await self._decide(lambda tx: reports.progress(tx.state, "", topic.topic).settings)
        try:
            while topic.remaining and (monotonic() < deadline or topic.remaining == before):
                batch = await link.call(lambda scanner: self._next(scanner, settings))
                if batch.data:
                    await self._try(batch, is_shared)
        except (TooCostly, RuntimeError):
            # What a failed worker says could quote a record.
            topic.problem, topic.remaining = "Reading some records took too much time or memory, or failed.", []
        except SchemaryError as error:
            topic.problem, topic.remaining = str(error), []

    def _next(self, scanner: "Scanner", settings: dict[str, str]) -> Batch:
        from schemary.records.impact.sampling import Sampler

        sampler = self._sampler = self._sampler or Sampler(scanner, self._topic, settings)
        batch = sampler.batch()
        self._topic.remaining, self._topic.sampled = sampler.remaining, sampler.sampled
        return batch

    async def _try(self, batch: Batch, is_shared: bool) -> None:
        topic = self._topic
        if unknown := [label for label in batch.labels if label not in self._writers]:
            self._writers |= await self._decide(lambda tx: writers_of(tx, self._new, topic.topic, unknown))
        writers = {label: self._writers[label] for label in batch.labels if label in self._writers}
        counts: Counts = await self._node.workers.run(judge, self._new.source, writers, batch, is_shared)
        fates = counts.fates
        topic.read += len(batch.data) - fates["other"]
        topic.nulls += fates["null"]
        topic.unreadable += fates["unreadable"] + fates["malformed"]
        topic.malformed += fates["malformed"]
        topic.misread += fates["misread"]
        topic.unchecked += fates["unchecked"]
        topic.others += fates["other"]
        topic.why_unchecked = topic.why_unchecked or counts.why_unchecked or None
        for fate, index in counts.first.items():
            # The lowest place, so that the reply does not depend on the order in which partitions arrive.
            if all(each.fate != fate or batch.place(index) < (each.partition, each.offset) for each in topic.examples):
                others = [each for each in topic.examples if each.fate != fate]
                topic.examples = [*others, await self._example(fate, batch, index)]

    async def _example(self, fate: Fate, batch: Batch, index: int) -> StoredRecord:
        """A malformed record is never shown, since no schema tells which of its bytes are tagged."""
        example = StoredRecord(fate, batch.partitions[index], batch.offsets[index])
        try:
            frame = batch.frame(index)
        except BadFrame:
            example.reason = "it has no schema ID"
            return example
        label = Label(batch.part, *frame.id)
        if (writer := self._writers.get(label)) is None:
            example.reason = "the registry does not have its schema ID"
            return example
        example.version = writer.version
        if fate == "malformed":
            example.reason = "it does not fit the schema that it names"
        elif self._show:
            try:
                tagged = await self._decide(lambda tx: tagged_for(tx, self._new, self._topic.topic, label, writer))
                reason, text = await self._node.workers.run(shown, self._new.source, writer.source, tagged, frame, fate)
                example.reason, example.record = reason, msgspec.json.decode(text)
            except (SchemaryError, RuntimeError, msgspec.DecodeError):
                example.reason = "it is not shown, since it could not be masked"
        return example

    async def _decide(self, decision: Callable[[Transaction], T]) -> T:
        return await self._node.run(self._caller, decision)
