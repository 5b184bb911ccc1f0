"""Prometheus metrics. Requests only bump plain counters; they are put into shape when someone scrapes."""

import os
import pickle
import time
from collections.abc import Awaitable, Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from prometheus_client import REGISTRY, Counter, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from schemary.api.standby import StandbyStatus
from schemary.registry.engine.node import Node
from schemary.web.router import Router

BUCKETS = (0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0)
REFUSALS = Counter("schemary_refusals", "Requests that the access rules refused.")


class _Collected(NamedTuple):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


class Metrics:
    """With several processes, a scrape has the series of all, each with its process's ID as `worker`."""

    def __init__(
        self,
        node: Node,
        router: Router,
        standby: Callable[[], StandbyStatus],
        *,
        others: Callable[[], Awaitable[list[bytes]]] | None,
    ) -> None:
        """`others` fetches the `report` of each other process."""
        self._node, self._router, self._standby, self._others = node, router, standby, others

    async def render(self) -> bytes:
        families = {family.name: family for family in self._collect()}
        for report in await self._others() if self._others else ():
            for family in pickle.loads(report):
                if families.setdefault(family.name, family) is not family:
                    families[family.name].samples += family.samples
        return generate_latest(_Collected(list(families.values())))

    def report(self) -> bytes:
        return pickle.dumps(list(self._collect()))

    def _collect(self) -> Iterator[Metric]:
        for family in (*self._requests(), *self._registry(), *REGISTRY.collect()):
            # A copy, since some collectors hand out the same family each time.
            own = Metric(family.name, family.documentation, family.type, family.unit)
            worker = {"worker": str(os.getpid())} if self._others else {}
            own.samples = [sample._replace(labels=sample.labels | worker) for sample in family.samples]
            yield own

    def _requests(self) -> Iterator[Metric]:
        names = ["api", "method", "route"]
        requests = CounterMetricFamily("schemary_requests", "Requests answered.", labels=[*names, "status"])
        seconds = HistogramMetricFamily("schemary_request_seconds", "Time to answer a request.", labels=names)
        for endpoint in self._router.endpoints:
            labels = [endpoint.api.name, endpoint.route.method, endpoint.route.path]
            for status, count in endpoint.statuses.items():
                requests.add_metric([*labels, str(status)], count)
            if endpoint.statuses:
                counts = accumulate(endpoint.durations[place] for place in range(len(BUCKETS) + 1))
                buckets = list(zip([*map(str, BUCKETS), "+Inf"], counts, strict=True))
                seconds.add_metric(labels, buckets, endpoint.seconds)
        yield from (requests, seconds)

    def _registry(self) -> Iterator[Metric]:
        replica, queue = self._node.replica, self._node.queue
        standby = self._standby()
        gauges = {
            "subjects": ("Subjects, soft-deleted ones included.", len(replica.state.subjects)),
            "schemas": ("Schema IDs in use.", len(replica.state.contents)),
            "store_up": ("1 if the store answered last time.", replica.loaded and not replica.trouble),
            "store_offset": ("How far this node has read the log.", replica.position.offset),
            "store_confirmed_age_seconds": (
                "Time since this node was last known to be up to date.",
                time.monotonic() - replica.confirmed_at,
            ),
            "standby": ("1 if this registry is a standby.", standby.role == "standby"),
            "standby_lag_seconds": ("For how long a standby may have missed changes.", standby.lag_seconds or 0),
            "standby_stopped": ("1 if a standby needs an operator to follow.", standby.state in ("stopped", "demoted")),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"schemary_{name}", meaning, value=value)
        yield CounterMetricFamily("schemary_commits", "Commits made by this node.", value=queue.commits)
        yield CounterMetricFamily("schemary_commit_conflicts", "Races lost to another node.", value=queue.conflicts)
