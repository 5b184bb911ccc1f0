"""Sending a request again after 429 Too Many Requests or 503 Service Unavailable, when `Retry-After` says to."""

import re
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from schemary.outgoing.messages import Reply

MAX_RETRIES = 5
_FIRST_BACKOFF_SECONDS = 0.5
_SECONDS = re.compile(r"[0-9]+(\.[0-9]+)?")


class RetryPolicy(NamedTuple):
    seconds: float
    """The most that one request waits, over all its retries."""
    announce: Callable[[int, float], None] | None = None
    """Is given the status and the seconds before each wait."""
    retries: int = MAX_RETRIES

    def run(self, send: Callable[[], Reply], *, repeatable: bool) -> Reply:
        """The last reply. If the server asks for a longer wait than is left, there is no wait at all."""
        reply, left = send(), self.seconds
        for retries in range(self.retries):
            delay = _delay(reply, retries, repeatable=repeatable)
            if delay is None or delay > left:
                break
            if self.announce:
                self.announce(reply.status, delay)
            time.sleep(delay)
            reply, left = send(), left - delay
        return reply


def _delay(reply: Reply, retries: int, *, repeatable: bool) -> float | None:
    # A rate limit turns a request away unread, but a 503 can come from a server that had begun on it.
    if reply.status == 429:
        asked = _retry_after(reply)
        return _FIRST_BACKOFF_SECONDS * 2.0**retries if asked is None else asked
    if reply.status == 503 and repeatable:
        return _retry_after(reply)
    return None


def _retry_after(reply: Reply) -> float | None:
    text = reply.headers.get("retry-after", "").strip()
    if _SECONDS.fullmatch(text):
        return float(text)
    if (when := _timestamp(text)) is None:
        return None
    # By the server's own clock, which may differ from this one.
    now = _timestamp(reply.headers.get("date", "")) or time.time()
    return max(0.0, when - now)


def _timestamp(date: str) -> float | None:
    try:
        parts = parsedate_tz(date)
        return None if parts is None else float(mktime_tz(parts))
    except (ValueError, OverflowError):
        return None
