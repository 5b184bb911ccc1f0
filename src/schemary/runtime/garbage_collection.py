"""Python's cycle collector, set for processes that build large trees."""

import gc


def collect_less_often() -> None:
    """At the default thresholds, the collector runs hundreds of times while a schema of megabytes is parsed.

    The older generations keep low thresholds, since a recursive schema that leaves the caches is a cycle among them.
    """
    gc.set_threshold(20_000, 2, 2)


def collect_rarely() -> None:
    """For work that keeps nearly all that it allocates, which each collection would only walk again."""
    gc.set_threshold(1_000_000)
