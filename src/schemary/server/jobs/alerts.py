"""Measures the registries that have alert rules, and opens and closes their incidents."""

import asyncio
import logging
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from schemary.errors import SchemaryError
from schemary.registry.engine.node import SERVER
from schemary.registry.engine.standby import standby_of
from schemary.registry.monitoring import alerts, connections
from schemary.registry.monitoring.alerts import AlertRule
from schemary.registry.monitoring.connections import Connection
from schemary.registry.monitoring.watches import Measurement, Watch
from schemary.server.jobs.probes import probe_own, probe_remote
from schemary.web.request import Services

log = logging.getLogger(__name__)

_THREADS = 32


class Monitor:
    def __init__(self, services: Services, *, seconds: float, public_url: str) -> None:
        self._node, self._vault, self._watches = services.node, services.vault, services.watches
        self._standby, self._seconds, self._public_url = services.standby, seconds, public_url.rstrip("/")
        self._threads = ThreadPoolExecutor(_THREADS, "alerts")

    async def run(self) -> None:
        """Until cancelled. Each connection goes at its own pace, so one that hangs holds up no other."""
        rounds: dict[str, asyncio.Task[None]] = {}
        resting: dict[str, float] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                await asyncio.sleep(min(self._seconds, 0.5))
                # While the store is down, this is the state as it last was.
                self._watch(self._node.replica.state.rows(AlertRule).values())
                rounds = {name: task for name, task in rounds.items() if not task.done()}
                resting = {name: until for name, until in resting.items() if time.monotonic() < until}
                for rule, watch in self._watches.items():
                    name = rule.connection
                    if name not in rounds and (not watch.values or name not in resting):
                        resting[name] = time.monotonic() + self._seconds
                        rounds[name] = group.create_task(self._round(name))

    def _watch(self, rules: Iterable[AlertRule]) -> None:
        """In place, since the API reads the same dictionary."""
        current = {rule: self._watches.get(rule) or Watch(rule) for rule in rules}
        self._watches.clear()
        self._watches.update(current)

    async def _round(self, name: str) -> None:
        watches = [watch for rule, watch in self._watches.items() if rule.connection == name]
        connection, at = connections.every(self._node.replica.state).get(name), time.time_ns() // 1_000_000
        try:
            measurement = await self._probe(connection, {watch.rule.metric for watch in watches})
        except Exception:
            # Whatever another registry answers, it must not stop this one.
            log.exception("Measuring '%s' failed", name)
            measurement = Measurement({}, "Measuring failed unexpectedly. The server's log has the cause.")
        for watch in watches:
            watch.record(measurement, at, has_registry=bool(connection and connection.has_registry))
        if standby_of(self._node.replica.state):
            # The primary opens and closes the incidents.
            for watch in watches:
                watch.unwritten.clear()
        elif self._node.replica.trouble is None:
            with suppress(SchemaryError):
                await self._write(watches, f"{self._public_url}/ui/connections/{name}")

    async def _probe(self, connection: Connection | None, metrics: set[str]) -> Measurement:
        count = "subject_count" in metrics
        if connection is None or not connection.has_registry:
            return Measurement({}, "The connection has no registry." if connection else "The connection was removed.")
        if connection.own_registry:
            return await probe_own(self._node, count=count, lag=self._standby.status().lag_seconds or 0)
        probe = partial(probe_remote, connection, self._vault, count=count, lag="standby_lag" in metrics)
        return await asyncio.get_running_loop().run_in_executor(self._threads, probe)

    async def _write(self, watches: list[Watch], link: str) -> None:
        for watch in watches:
            while watch.unwritten:
                await self._node.run(
                    SERVER, partial(alerts.record_evaluation, evaluation=watch.unwritten[0], link=link)
                )
                watch.unwritten.popleft()
