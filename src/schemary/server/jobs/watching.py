"""The rounds of scanning that keep one connection's watched topics up to date."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from time import monotonic, time
from typing import TYPE_CHECKING, Any, TypeVar

from schemary.api.telemetry import Stamp
from schemary.api.usage import HOUR, UsageReport
from schemary.errors import SchemaryError
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.errors import NotFound
from schemary.registry.monitoring import connections
from schemary.registry.usage import reports, watches
from schemary.registry.usage.rows import TopicWatch
from schemary.remotes.clients import kafka_settings
from schemary.runtime.extras import needs_extra
from schemary.runtime.vault import Vault

if TYPE_CHECKING:
    from schemary.records.scanning import Scanner, TopicScan

T = TypeVar("T")
log = logging.getLogger(__name__)

_ROUND_SECONDS, _RETRY_SECONDS, _READ_SECONDS = 2, 15, 2
_REPORT_SECONDS = 30
"""While nothing is new but counts, and as often as the groups' positions are read."""


@dataclass
class _Scanning:
    """One watched topic."""

    scan: "TopicScan | None" = None
    context: str = ""
    minute_ends: float = 0
    bytes_left: float = 0
    not_before: float = 0
    report_at: float = 0
    news: object = None
    """What the last report had, apart from counts."""
    groups_at: float = -1


class Watcher:
    def __init__(self, node: Node, vault: Vault, connection: str, threads: Executor) -> None:
        self._node, self._vault, self._name, self._threads = node, vault, connection, threads
        self._opened: tuple[connections.Connection, Scanner] | None = None
        self._topics: dict[str, _Scanning] = {}
        self._positions: dict[str, dict[str, dict[int, int]]] | None = None
        self._positions_at = -float(_REPORT_SECONDS)
        self._stamps = map(partial(Stamp, secrets.token_hex(6)), count())
        self._last_call: Future[Any] | None = None

    async def run(self) -> None:
        """Until cancelled."""
        try:
            while True:
                await asyncio.sleep(await self._round())
        finally:
            self._close()

    async def _round(self) -> float:
        """Returns how long to rest."""
        own = [watch for watch in self._node.replica.state.rows(TopicWatch).values() if watch.connection == self._name]
        self._topics = {watch.topic: self._topics.get(watch.topic) or _Scanning() for watch in own}
        try:
            scanner = await self._scanner()
        except Exception as error:
            for watch in own:
                await self._note(watch, error)
            return _RETRY_SECONDS
        await self._read_positions(scanner)
        for watch in own:
            if (topic := self._topics[watch.topic]).not_before <= monotonic():
                try:
                    await self._advance(scanner, watch, topic)
                except reports.ScanOvertaken:
                    topic.scan = None
                # Whatever a cluster answers, it must not stop the server.
                except Exception as error:
                    topic.scan, topic.not_before = None, monotonic() + _RETRY_SECONDS
                    await self._note(watch, error)
                else:
                    await self._note(watch, None)
        return _ROUND_SECONDS

    async def _scanner(self) -> "Scanner":
        connection = connections.every(self._node.replica.state).get(self._name)
        if self._opened is None or self._opened[0] != connection:
            self._close()
            if connection is None:
                raise NotFound(f"There is no connection '{self._name}'")
            self._opened = connection, await self._call(partial(_open, connection, self._vault))
        return self._opened[1]

    async def _read_positions(self, scanner: "Scanner") -> None:
        if self._positions_at + _REPORT_SECONDS <= monotonic():
            self._positions, self._positions_at = None, monotonic()
            try:
                self._positions = await self._call(scanner.positions)
            except SchemaryError as error:
                log.debug("The consumer groups of '%s' cannot be read: %s", self._name, error)

    async def _advance(self, scanner: "Scanner", watch: TopicWatch, topic: _Scanning) -> None:
        from schemary.records.scanning import TopicScan

        progress = reports.progress(self._node.replica.state, scanner.cluster, watch.topic)
        if topic.scan is None or topic.context != watch.context:
            topic.scan, topic.context, topic.news = TopicScan(scanner, watch.topic, progress), watch.context, None
            if watch.context != progress.context:
                topic.scan.begin_again()
        scan = topic.scan
        scan.settings = progress.settings
        # Compaction takes records from anywhere, which only reading them all again can show.
        is_old = 0 < progress.began_at < time() * 1000 - HOUR
        if scan.tally.compacted and is_old and scan.finished and not scan.tally.again:
            scan.begin_again()
        if exists := await self._call(scan.look):
            await self._read(scan, watch, topic)
            if self._positions is not None and topic.groups_at < self._positions_at:
                scan.note_groups(self._positions)
                topic.groups_at = self._positions_at
        await self._report(scanner, scan, watch, topic)
        if not exists:
            raise NotFound(f"There is no topic '{watch.topic}'")

    async def _read(self, scan: "TopicScan", watch: TopicWatch, topic: _Scanning) -> None:
        if topic.minute_ends <= monotonic():
            topic.minute_ends = monotonic() + 60
            topic.bytes_left = min(topic.bytes_left, 0) + watch.bytes_per_minute
        if topic.bytes_left > 0 and not scan.finished:
            before = scan.bytes
            await self._call(partial(scan.read, seconds=_READ_SECONDS, most_bytes=topic.bytes_left))
            topic.bytes_left -= scan.bytes - before

    async def _report(self, scanner: "Scanner", scan: "TopicScan", watch: TopicWatch, topic: _Scanning) -> None:
        tally = scan.tally
        news = tally.topic_id, tally.deleted, set(tally.runs), [start for start, _ in tally.starts.values()]
        if news != topic.news or topic.report_at <= monotonic():
            report = UsageReport(next(self._stamps), [tally.report(scanner.cluster, watch.topic, watch.context)])
            receipt = await self._node.run(SERVER, partial(reports.record, report=report))
            topic.news, topic.report_at = news, monotonic() + _REPORT_SECONDS
            if not receipt.later:
                scan.reported()
                topic.news = tally.topic_id, False, set(), news[3]

    async def _note(self, watch: TopicWatch, error: Exception | None) -> None:
        if bool(error) == bool(watch.problem):
            return
        if error:
            unexpected = not isinstance(error, SchemaryError)
            log.warning("Cannot scan %s through '%s': %s", watch.topic, self._name, error, exc_info=unexpected)
        problem = (str(error) or type(error).__name__) if error else ""
        with suppress(SchemaryError):
            await self._node.run(SERVER, partial(watches.note_problem, key=watch.key, problem=problem))

    async def _call(self, function: Callable[[], T]) -> T:
        self._last_call = call = self._threads.submit(function)
        return await asyncio.wrap_future(call)

    def _close(self) -> None:
        """A cancelled call goes on in its thread, and the clients have to outlive it."""
        for topic in self._topics.values():
            topic.scan = None
        if self._opened and self._last_call:
            close = self._opened[1].close
            self._last_call.add_done_callback(lambda _: self._threads.submit(close))
        self._opened = None


def _open(connection: connections.Connection, vault: Vault) -> "Scanner":
    with needs_extra("kafka"):
        from schemary.records.scanning import Scanner

    return Scanner(kafka_settings(connection, vault).config())
