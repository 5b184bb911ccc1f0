"""Where in a topic to read. Needs no extra to import."""

from typing import Literal, NamedTuple

PartitionKey = tuple[str, int]
"""A topic and a partition."""


class Position(NamedTuple):
    base: Literal["start", "end", "offset", "time"]
    number: int = 0
    """A distance from the start or the end, an offset, or epoch milliseconds."""
