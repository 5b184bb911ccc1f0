"""How many records of each schema were written when: by the hour for two days, and by the day for sixty."""

from collections.abc import Iterable

from schemary.api.usage import HOUR
from schemary.registry.usage.rows import Bucket, Written

_DAY = 24 * HOUR
_DAYS, _MOST = 60, 400


def added(
    buckets: Iterable[Bucket], hours: Iterable[tuple[int, Written, int]], now: int, *, scanned: bool, again: bool
) -> tuple[Bucket, ...]:
    """A scan that starts `again` counts from nothing, and what is no longer in the topic stays in its history."""
    if again:
        buckets = [Bucket(each.start, each.written, 0, records_in(each)) for each in buckets]
    new = [Bucket(hour, written, n if scanned else 0, 0 if scanned else n) for hour, written, n in hours]
    totals: dict[tuple[int, Written], tuple[int, int]] = {}
    for bucket in (*buckets, *new):
        # A producer's clock may be wrong.
        start = min(bucket.start, now)
        start -= start % (hours_in(start, now) * HOUR)
        if start > now - _DAYS * _DAY:
            so_far = totals.get((start, bucket.written), (0, 0))
            totals[start, bucket.written] = so_far[0] + bucket.scanned, so_far[1] + bucket.reported
    return tuple(Bucket(*key, *counts) for key, counts in sorted(totals.items())[-_MOST:])


def hours_in(start: int, written_at: int) -> int:
    """The length of a bucket, in a history that was last added to at `written_at`."""
    return 1 if start >= written_at - written_at % _DAY - _DAY else 24


def records_in(bucket: Bucket) -> int:
    return max(bucket.scanned, bucket.reported)
