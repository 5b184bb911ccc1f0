"""Measures the registries that have alert rules, and opens and closes their incidents."""

import asyncio
import logging
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from schemary.errors import SchemaryError
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.monitoring import alerts, connections
from schemary.registry.monitoring.alerts import METRICS, AlertRule, Verdict
from schemary.registry.monitoring.connections import Connection
from schemary.runtime.vault import Vault
from schemary.server.jobs.probes import Reading, probe_own, probe_remote

log = logging.getLogger(__name__)

KEPT_VALUES = 60
_THREADS = 32


@dataclass
class Watch:
    """What this node has seen of one rule."""

    rule: AlertRule
    values: deque[float | None] = field(default_factory=partial(deque, maxlen=KEPT_VALUES))
    """Oldest first, with None where nothing was measured."""
    trouble: str = ""
    breached: bool | None = None
    since: int = 0
    streak: int = 0
    unwritten: deque[Verdict] = field(default_factory=partial(deque, maxlen=2 * alerts.KEPT_INCIDENTS))
    """Verdicts wait here while the store is down, so that its own outage becomes an incident afterwards."""

    def note(self, reading: Reading, at: int, *, has_registry: bool) -> None:
        rule, value = self.rule, reading.values.get(self.rule.metric)
        self.values.append(value)
        self.trouble = reading.trouble
        if value is None and has_registry:
            return  # Not knowing neither opens nor closes anything.
        if (breached := value is not None and rule.is_breached_by(value)) != self.breached:
            self.breached, self.since, self.streak = breached, at, 0
        self.streak += 1
        if breached and self.streak < rule.checks:
            return
        if breached and self.streak == rule.checks:
            log.warning("The alert '%s' on '%s' is firing: %s", rule.name, rule.connection, self._detail(value))
        if self.unwritten and self.unwritten[-1].breached == breached:
            self.unwritten[-1] = self.unwritten[-1]._replace(at=at)
        else:
            self.unwritten.append(Verdict(rule, breached, self.since, at, self._detail(value)))

    def _detail(self, value: float | None) -> str:
        metric = METRICS[self.rule.metric]
        if value is None or (self.rule.metric == "reachable" and not value):
            return self.trouble
        return f"{'The registry' if metric.states else metric.label} is {metric.words(value)}."


class Monitor:
    def __init__(self, node: Node, vault: Vault, *, seconds: float, public_url: str) -> None:
        self._node, self._vault, self._seconds, self._public_url = node, vault, seconds, public_url.rstrip("/")
        self.watches: dict[AlertRule, Watch] = {}
        """For the event loop's thread only."""
        self._threads = ThreadPoolExecutor(_THREADS, "alerts")

    async def run(self) -> None:
        """Until cancelled. Each connection goes at its own pace, so one that hangs holds up no other."""
        rounds: dict[str, asyncio.Task[None]] = {}
        resting: dict[str, float] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                await asyncio.sleep(min(self._seconds, 0.5))
                # While the store is down, this is the state as it last was.
                rules = self._node.replica.state.rows(AlertRule).values()
                self.watches = {rule: self.watches.get(rule) or Watch(rule) for rule in rules}
                rounds = {name: task for name, task in rounds.items() if not task.done()}
                resting = {name: until for name, until in resting.items() if time.monotonic() < until}
                for rule, watch in self.watches.items():
                    name = rule.connection
                    if name not in rounds and (not watch.values or name not in resting):
                        resting[name] = time.monotonic() + self._seconds
                        rounds[name] = group.create_task(self._round(name))

    async def _round(self, name: str) -> None:
        watches = [watch for rule, watch in self.watches.items() if rule.connection == name]
        connection, at = connections.every(self._node.replica.state).get(name), time.time_ns() // 1_000_000
        try:
            reading = await self._probe(connection, count=any(w.rule.metric == "subject_count" for w in watches))
        except Exception:
            # Whatever another registry answers, it must not stop this one.
            log.exception("Measuring '%s' failed", name)
            reading = Reading({}, "Measuring failed unexpectedly. The server's log has the cause.")
        for watch in watches:
            watch.note(reading, at, has_registry=bool(connection and connection.has_registry))
        if self._node.replica.trouble is None:
            with suppress(SchemaryError):
                await self._write(watches, f"{self._public_url}/ui/connections/{name}")

    async def _probe(self, connection: Connection | None, *, count: bool) -> Reading:
        if connection is None or not connection.has_registry:
            return Reading({}, "The connection has no registry." if connection else "The connection was removed.")
        if connection.own_registry:
            return await probe_own(self._node, count=count)
        probe = partial(probe_remote, connection, self._vault, count=count)
        return await asyncio.get_running_loop().run_in_executor(self._threads, probe)

    async def _write(self, watches: list[Watch], link: str) -> None:
        for watch in watches:
            while watch.unwritten:
                await self._node.run(SERVER, partial(alerts.judge, verdict=watch.unwritten[0], link=link))
                watch.unwritten.popleft()
