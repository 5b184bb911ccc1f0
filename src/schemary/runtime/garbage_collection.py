"""Python's cycle collector, set for processes that build large trees."""

import gc


def collect_less_often() -> None:
    """At the default pace, parsing a schema of megabytes spends most of its time in the collector.

    The older generations keep a quick pace, since a parsed schema that has left the caches is a cycle among them.
    """
    gc.set_threshold(20_000, 2, 2)
