"""Keeps scanning the demo's topics, and adds samples of what a gateway and a real cluster would tell.

A watch cannot, since the mock cluster has no admin calls. Needs the `kafka` extra.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from itertools import count

from schemary.api.telemetry import Stamp
from schemary.api.usage import Label, Progress, TopicReport, UsageReport
from schemary.errors import SchemaryError
from schemary.kafka.clients import TIMEOUT
from schemary.kafka.describing import Describer, TopicDescription
from schemary.model.names import DEFAULT_CONTEXT
from schemary.records.record_schema import RecordSchema
from schemary.records.scanning import Scanner, TopicScan
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.usage import reports

_ROUND_SECONDS = 5
_PRODUCERS: dict[str, dict[str, tuple[int, ...]]] = {
    "orders": {"checkout": (1, 2, 3), "mobile-api": (2, 3), "store-tills": (1, 2)},
    "parcels": {"warehouse": (1, 2)},
    "payments": {"payments": (2,)},
    "page-views": {"storefront": (2,)},
}
"""By topic, each with the versions that it has written."""
_GROUPS = {
    "orders": {"billing": 1.0, "warehouse": 0.98, "recommendations": 0.55, "archive": 0.1},
    "parcels": {"tracking": 1.0, "notifications": 0.97},
    "payments": {"ledger": 1.0},
}
"""By topic, each with how much of it it has read."""


class _MockDescriber(Describer):
    def topic(self, name: str) -> TopicDescription:
        return TopicDescription("", sorted(self._admin.list_topics(name, timeout=TIMEOUT).topics[name].partitions))

    def is_compacted(self, topic: str) -> bool:
        return False


@asynccontextmanager
async def scanned(node: Node, brokers: str, schemas: Mapping[str, Sequence[RecordSchema]]) -> AsyncIterator[None]:
    """The first round is over when this is entered."""
    config, stamps = {"bootstrap.servers": brokers}, map(partial(Stamp, "demo"), count())
    with closing(Scanner(config)) as scanner, ThreadPoolExecutor(1) as thread:
        scanner.describer = _MockDescriber(config)

        async def scan_all() -> None:
            for topic in _PRODUCERS:
                progress = reports.progress(node.replica.state, scanner.cluster, topic)
                found = await asyncio.wrap_future(thread.submit(_scan, scanner, topic, progress, schemas))
                await node.run(SERVER, partial(reports.record, report=UsageReport(next(stamps), [found])))

        async def keep_scanning() -> None:
            while True:
                await asyncio.sleep(_ROUND_SECONDS)
                with suppress(SchemaryError):
                    await scan_all()

        await scan_all()
        task = asyncio.create_task(keep_scanning())
        yield
        task.cancel()


def _scan(
    scanner: Scanner, topic: str, progress: Progress, schemas: Mapping[str, Sequence[RecordSchema]]
) -> TopicReport:
    scan = TopicScan(scanner, topic, progress)
    scan.look()
    if not scan.finished:
        scan.read(seconds=TIMEOUT)
    tally = scan.tally
    if tally.again:
        tally.groups = {
            group: {partition: round(end * part) for partition, end in tally.ends.items()}
            for group, part in _GROUPS.get(topic, {}).items()
        }
        for producer, numbers in _PRODUCERS[topic].items():
            for number in numbers:
                tally.add_writer(Label("value", "id", schemas[f"{topic}-value"][number - 1].id or 0), producer, None)
    return tally.report(scanner.cluster, topic, DEFAULT_CONTEXT)
