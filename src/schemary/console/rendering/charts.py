"""An alert rule's recent values as small bars, the newest at the right."""

from typing import NamedTuple

from schemary.api.alerts import AlertRuleBody
from schemary.model.alerts import KEPT_VALUES, METRICS, breaches

HEIGHT = 24


class Bar(NamedTuple):
    height: float
    kind: str
    """ok, bad, or blank where there is no value."""
    words: str


class Chart(NamedTuple):
    bars: list[Bar]
    summary: str


def chart(rule: AlertRuleBody) -> Chart:
    values = rule.recent_values
    metric, known = METRICS[rule.metric], [value for value in values if value is not None]
    top = max(known, default=0) or 1

    def is_breach(value: float) -> bool:
        return breaches(value, rule.comparison, rule.threshold)

    def bar(value: float | None) -> Bar:
        if value is None:
            return Bar(2, "", "")
        height = HEIGHT * 0.6 if metric.states else max(2, round(HEIGHT * value / top, 1))
        return Bar(height, "bad" if is_breach(value) else "ok", metric.words(value))

    bars = [bar(value) for value in [*[None] * KEPT_VALUES, *values][-KEPT_VALUES:]]
    summary = f"{sum(map(is_breach, known))} of the last {len(known)} values met the condition"
    return Chart(bars, summary)
