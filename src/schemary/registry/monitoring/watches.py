"""What one process has measured for each alert rule. None of it is stored."""

import logging
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from schemary.model.alerts import KEPT_VALUES, METRICS, AlertState
from schemary.registry.monitoring.alerts import KEPT_INCIDENTS, AlertRule, Evaluation

log = logging.getLogger(__name__)


class Measurement(NamedTuple):
    values: dict[str, float]
    """By metric."""
    problem: str = ""
    """Why a metric is missing, or why `reachable` is 0."""


@dataclass
class Watch:
    """For the event loop's thread only."""

    rule: AlertRule
    values: deque[float | None] = field(default_factory=partial(deque, maxlen=KEPT_VALUES))
    """Oldest first, with None where nothing was measured."""
    problem: str = ""
    """Why the latest value is missing, or why the registry is unreachable."""
    breached: bool | None = None
    since: int = 0
    streak: int = 0
    unwritten: deque[Evaluation] = field(default_factory=partial(deque, maxlen=2 * KEPT_INCIDENTS))
    """Evaluations wait here while the store is down, so that its own outage becomes an incident afterwards."""

    @property
    def value(self) -> float | None:
        return self.values[-1] if self.values else None

    @property
    def is_due(self) -> bool:
        """Whether the condition has been met at enough checks in a row."""
        return bool(self.breached) and self.streak >= self.rule.checks

    @property
    def state(self) -> AlertState:
        """While no incident is open. Whether one is, only the store can say."""
        if self.value is None:
            return "not_measured" if self.values else "waiting"
        return "pending" if self.breached else "ok"

    def record(self, measurement: Measurement, at: int, *, has_registry: bool) -> None:
        rule, value = self.rule, measurement.values.get(self.rule.metric)
        self.values.append(None if value is None else float(value))
        unanswered = value is None or (rule.metric == "reachable" and not value)
        self.problem = measurement.problem if unanswered else ""
        if value is None and has_registry:
            return  # Not knowing neither opens nor closes anything.
        breached = value is not None and rule.is_breached_by(value)
        if breached != self.breached:
            self.breached, self.since, self.streak = breached, at, 0
        self.streak += 1
        if breached and self.streak < rule.checks:
            return
        detail = self.problem if value is None or unanswered else _in_words(rule, value)
        if breached and self.streak == rule.checks:
            log.warning("The alert '%s' on '%s' is firing: %s", rule.name, rule.connection, detail)
        if self.unwritten and self.unwritten[-1].breached == breached:
            self.unwritten[-1] = self.unwritten[-1]._replace(at=at)
        else:
            self.unwritten.append(Evaluation(rule, breached, self.since, at, detail))


Watches = dict[AlertRule, Watch]


def _in_words(rule: AlertRule, value: float) -> str:
    metric = METRICS[rule.metric]
    return f"{'The registry' if metric.states else metric.label} is {metric.words(value)}."
