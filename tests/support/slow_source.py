"""In a module of its own, since a child process imports it."""

from time import process_time
from typing import NamedTuple


class SlowSource(NamedTuple):
    """Stands for a schema whose codec takes `seconds` of processor time to build, on any machine."""

    seconds: float
    format: str = "JSON"
    size: int = 100
    key: bytes = b"slow"

    def parse(self):
        return self

    def codec(self):
        until = process_time() + self.seconds
        while process_time() < until:
            pass
