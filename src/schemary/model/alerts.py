"""What an alert rule can measure, and when a value meets its condition."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    label: str
    unit: str = ""
    states: tuple[str, str] | None = None
    """What 0 and 1 are called, if those are its only values."""

    def words(self, value: float) -> str:
        if self.states:
            return self.states[bool(value)]
        return f"{value:,.1f}".removesuffix(".0") + (self.unit and f" {self.unit}")


METRICS = {
    "reachable": Metric("Reachable", states=("unreachable", "reachable")),
    "response_time": Metric("Response time", "ms"),
    "read_only": Metric("Read-only", states=("writable", "read-only")),
    "subject_count": Metric("Subject count"),
    "standby_lag": Metric("Standby lag", "s"),
}
Comparison = Literal["above", "below"]
FIXED_CONDITIONS: dict[str, tuple[Comparison, float]] = {"reachable": ("below", 1), "read_only": ("above", 0)}
"""A metric with two values has only one condition worth an alert."""

AlertState = Literal["waiting", "not_measured", "ok", "pending", "firing"]
KEPT_VALUES = 60
"""For each alert rule, by each process."""


def breaches(value: float, comparison: Comparison, threshold: float) -> bool:
    return value > threshold if comparison == "above" else value < threshold
