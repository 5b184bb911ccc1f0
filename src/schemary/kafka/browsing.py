"""One page of a topic's records, forwards or backwards, within limits of time and size. Needs the `kafka` extra.

Each partition is read in windows of offsets that grow, until no partition can still hold a record that belongs on the
page. A page ends with the offsets to go on from, so paging neither skips nor repeats a record, even after a limit.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from math import ceil
from time import monotonic
from typing import Any, NamedTuple

from schemary.kafka.clients import TIMEOUT, KafkaOutage
from schemary.kafka.consuming import Reader
from schemary.kafka.positions import PartitionKey

SECONDS = 4
MAX_BYTES = 64 << 20
_FIRST_ROUND = 16
_ROUND_BYTES = 8 << 20
_GROWTH = 6
_AT_ONCE = 1000
_OVERHEAD = 100
"""What a record counts for beyond its key and value, in bytes."""


class Page(NamedTuple):
    messages: list[Any]
    scanned: int
    rest: dict[PartitionKey, int]
    """Where to go on, in the partitions that have more."""
    cut_short: bool
    """Whether a limit ended the scan."""


@dataclass
class _PartitionScan:
    """One partition. Its lists are in the order of reading."""

    at: int
    last: int
    found: list[Any] = field(default_factory=list)
    reached: int | None = None
    """The rank of the record at `at`."""


class Scan:
    """`wanted` says of several records at once whether each belongs on the page."""

    def __init__(self, reader: Reader, size: int, wanted: Callable[[list[Any]], list[bool]], *, backward: bool) -> None:
        self._reader, self._size, self._wanted, self._backward = reader, size, wanted, backward
        self._scanned = self._bytes = 0

    def page(self, starts: Mapping[PartitionKey, int]) -> Page:
        """Backward, a page begins with the record just before each start."""
        first, end = self._reader.bounds(list(starts))
        scans = {
            key: _PartitionScan(min(max(at, first[key]), end[key]), (first if self._backward else end)[key])
            for key, at in starts.items()
        }
        deadline, window, cut_short = monotonic() + SECONDS, 0, False
        while (needed := self._needed(scans)) and not cut_short:
            before = self._bytes
            if window:
                cut_short = not self._read(needed, window, deadline, MAX_BYTES)
            # The first round is small and outside the limits, so that every page gets somewhere.
            elif not self._read(needed, window := ceil(_FIRST_ROUND / len(needed)), deadline + TIMEOUT, 4 * MAX_BYTES):
                cut_short = True
                if not any(scan.reached is not None for scan in needed.values()):
                    raise KafkaOutage("Kafka did not give the records in time, or they are too large to show.")
            window = ceil(window * min(_GROWTH, _ROUND_BYTES / (self._bytes - before or 1)))
        messages = self._best(scans)
        shown = Counter(message.partition() for message in messages)
        rest = {}
        for key, scan in scans.items():
            if left := scan.found[shown[key[1]] :]:
                rest[key] = left[0].offset() + self._backward
            elif scan.at != scan.last:
                rest[key] = scan.at
        return Page(messages, self._scanned, rest, cut_short and bool(needed))

    def _rank(self, message: Any) -> int:
        milliseconds: int = message.timestamp()[1]
        return -milliseconds if self._backward else milliseconds

    def _best(self, scans: Mapping[PartitionKey, _PartitionScan]) -> list[Any]:
        """By time, except that each partition keeps its own order."""
        return list(islice(heapq.merge(*(scan.found for scan in scans.values()), key=self._rank), self._size))

    def _needed(self, scans: Mapping[PartitionKey, _PartitionScan]) -> dict[PartitionKey, _PartitionScan]:
        best = self._best(scans)
        shown = Counter(message.partition() for message in best)
        cutoff = self._rank(best[-1]) if len(best) == self._size else None
        return {
            key: scan
            for key, scan in scans.items()
            if scan.at != scan.last
            and len(scan.found) == shown[key[1]] < self._size
            and (cutoff is None or scan.reached is None or scan.reached < cutoff)
        }

    def _read(self, scans: Mapping[PartitionKey, _PartitionScan], window: int, deadline: float, max_bytes: int) -> bool:
        """One more window of each partition. False if a limit came first, and then unfinished windows do not count."""
        ends = {
            key: max(scan.at - window, scan.last) if self._backward else min(scan.at + window, scan.last)
            for key, scan in scans.items()
        }
        starts = {key: scan.at for key, scan in scans.items()}
        self._reader.assign(*((ends, starts) if self._backward else (starts, ends)))
        arrived: dict[PartitionKey, list[Any]] = {key: [] for key in scans}
        while arrived and monotonic() < deadline and self._bytes < max_bytes:
            for message in self._reader.batch():
                self._bytes += len(message) + len(message.key() or b"") + _OVERHEAD
                arrived[message.topic(), message.partition()].append(message)
            for key in [key for key in arrived if key not in (self._reader.stops or ())]:
                if not self._take(scans[key], arrived.pop(key), ends[key], deadline):
                    return False
        return not arrived

    def _take(self, scan: _PartitionScan, messages: list[Any], end: int, deadline: float) -> bool:
        ordered = messages[::-1] if self._backward else messages
        for at in range(0, len(ordered), _AT_ONCE):
            some = ordered[at : at + _AT_ONCE]
            for message, wanted in zip(some, self._wanted(some), strict=True):
                if len(scan.found) == self._size:
                    return True
                self._scanned += 1
                scan.at, scan.reached = message.offset() + (not self._backward), self._rank(message)
                if wanted:
                    scan.found.append(message)
            if monotonic() > deadline:
                return False
        scan.at = end
        return True
