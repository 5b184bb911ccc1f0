"""rpk's `--offset`: where to start consuming, and where to stop."""

import re
from datetime import UTC, datetime
from time import time

from schemary.cli.options import parse_seconds
from schemary.errors import SchemaryError
from schemary.kafka.positions import Position

_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9:.]+Z)?"
_TIME = rf"[0-9]{{13}}|[0-9]{{10}}|{_DATE}|[-+]?[0-9][0-9a-z.]*"
_TIMES = re.compile(rf"@({_TIME})?(?::({_TIME}|end)?)?")
_NUMBERS = re.compile(r"([0-9]{1,18})?(?:[:-]([0-9]{1,18}|end)?)?")


class BadOffset(SchemaryError):
    pass


def parse_range(text: str) -> tuple[Position, Position | None]:
    """The first record, and the one before which to stop."""
    if text in ("start", "oldest", "end", "newest"):
        return Position("start" if text in ("start", "oldest") else "end"), None
    if re.fullmatch(r"[-+][0-9]{1,18}", text):
        return Position("start" if text[0] == "+" else "end", int(text)), None
    match = _TIMES.fullmatch(text) or _NUMBERS.fullmatch(re.sub("^start:", ":", text))
    if not match or not any(match.groups()):
        raise BadOffset(f"{text!r} is not an offset; write start, end, N, +N, -N, N:M, :end, @TIME or @TIME:TIME.")
    start, stop = Position("start"), Position("end") if match[2] == "end" else None
    now = int(time() * 1000)
    if match[1]:
        start = Position("time", _moment(match[1], now)) if text[0] == "@" else Position("offset", int(match[1]))
    if match[2] and not stop:
        # After a fixed time, a duration counts from that time.
        origin = start.number if match[1] and match[1][-1] not in "smhd" else now
        stop = Position("time", _moment(match[2], origin)) if text[0] == "@" else Position("offset", int(match[2]))
        if stop.base == start.base and stop.number <= start.number:
            raise BadOffset(f"The range {text} does not end after it starts.")
    return start, stop


def _moment(text: str, origin: int) -> int:
    if text.isdecimal() and len(text) in (10, 13):
        return int(text.ljust(13, "0"))
    if not re.fullmatch(_DATE, text):
        return max(0, origin + int(parse_seconds(text) * 1000))
    try:
        return max(0, round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000))
    except ValueError as error:
        raise BadOffset(f"{text!r} is not a time: {error}.") from None
