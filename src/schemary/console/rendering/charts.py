"""A rule's recent values as small bars, the newest at the right."""

from collections.abc import Sequence
from typing import NamedTuple

from schemary.registry.monitoring.alerts import METRICS, AlertRule

HEIGHT = 24


class Bar(NamedTuple):
    height: float
    kind: str
    """ok, bad, or blank where there is no value."""
    words: str


class Chart(NamedTuple):
    bars: list[Bar]
    summary: str


def chart(rule: AlertRule, values: Sequence[float | None], slots: int) -> Chart:
    metric, known = METRICS[rule.metric], [value for value in values if value is not None]
    top = max(known, default=0) or 1

    def bar(value: float | None) -> Bar:
        if value is None:
            return Bar(2, "", "")
        height = HEIGHT * 0.6 if metric.states else max(2, round(HEIGHT * value / top, 1))
        return Bar(height, "bad" if rule.is_breached_by(value) else "ok", metric.words(value))

    bars = [bar(value) for value in [*[None] * slots, *values][-slots:]]
    summary = f"{sum(map(rule.is_breached_by, known))} of the last {len(known)} values met the condition"
    return Chart(bars, summary)
