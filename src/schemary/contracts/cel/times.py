"""The functions of timestamps and durations."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from fractions import Fraction
from functools import partial
from zoneinfo import ZoneInfo

from schemary.contracts.cel.overloads import Functions, by_length
from schemary.contracts.cel.values import NANOS, Duration, Timestamp
from schemary.contracts.errors import RuleFailed

_UNITS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": NANOS, "m": 60 * NANOS, "h": 3600 * NANOS}
_UNITS["d"] = 24 * _UNITS["h"]
_SPAN = re.compile(rf"(\d{{1,20}}(?:\.\d{{0,20}})?|\.\d{{1,20}})({'|'.join(_UNITS)})")
_DIGITS = {"seconds": 0, "millis": 3, "micros": 6, "nanos": 9}
_PARTS: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}


def declare(functions: Functions) -> None:
    add = partial(functions.add, cost=lambda *arguments: 20 + 8 * by_length(*arguments))
    for name in ("timestamp", "timestamp.of"):
        add(name, [Timestamp], Timestamp, lambda timestamp: timestamp)
        add(name, [str], Timestamp, _timestamp)
    add("timestamp", [int], Timestamp, lambda seconds: since_epoch(seconds, 0))
    add("timestamp", [int, int], Timestamp, since_epoch)
    add("timestamp.of", [int, str], Timestamp, lambda count, unit: since_epoch(count, _DIGITS[unit]))
    for count in range(3, 8):
        add("timestamp", [int] * count, Timestamp, lambda *parts: _at(datetime(*parts)))
    add("duration", [Duration], Duration, lambda duration: duration)
    add("duration", [str], Duration, _duration)
    add("duration", [int], Duration, lambda seconds: Duration(seconds * NANOS))
    add("int", [Timestamp], int, lambda timestamp: timestamp.nanos // NANOS)
    add("string", [Timestamp], str, lambda at: f"{at.moment.isoformat()[:19]}{_fraction(at.nanos)}Z")
    add("string", [Duration], str, _duration_text)
    add("+", [Timestamp, Duration], Timestamp, lambda one, other: Timestamp(one.nanos + other.nanos))
    add("+", [Duration, Timestamp], Timestamp, lambda one, other: Timestamp(one.nanos + other.nanos))
    add("+", [Duration, Duration], Duration, lambda one, other: Duration(one.nanos + other.nanos))
    add("-", [Timestamp, Duration], Timestamp, lambda one, other: Timestamp(one.nanos - other.nanos))
    for kind in (Timestamp, Duration):
        add("-", [kind, kind], Duration, lambda one, other: Duration(one.nanos - other.nanos))
    for name, part in _PARTS.items():
        add(name, [Timestamp], int, partial(_part, part))
        add(name, [Timestamp, str], int, partial(_part, part))
    for name, unit in {"getHours": "h", "getMinutes": "m", "getSeconds": "s", "getMilliseconds": "ms"}.items():
        add(name, [Duration], int, partial(_whole, _UNITS[unit]))


def since_epoch(count: int, digits: int) -> Timestamp:
    if digits not in _DIGITS.values():
        raise RuleFailed("a timestamp's precision is not 0, 3, 6 or 9")
    return Timestamp(count * 10 ** (9 - digits))


def _at(moment: datetime) -> Timestamp:
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - Timestamp(0).moment
    return Timestamp(since // timedelta(microseconds=1) * 1000)


def _timestamp(text: str) -> Timestamp:
    below_micros = re.search(r"\.\d{6}(\d{1,3})", text)
    nanos = int(below_micros[1].ljust(3, "0")) if below_micros else 0
    return Timestamp(_at(datetime.fromisoformat(text.upper())).nanos + nanos)


def _duration(text: str) -> Duration:
    spans = text[1:] if text[:1] in ("+", "-") else text
    if spans != "0" and (not spans or _SPAN.sub("", spans)):
        raise RuleFailed("a string is not a duration")
    nanos = sum(int(Fraction(count) * _UNITS[unit]) for count, unit in _SPAN.findall(spans))
    return Duration(-nanos if text[0] == "-" else nanos)


def _duration_text(duration: Duration) -> str:
    nanos = abs(duration.nanos)
    return f"{'-' if duration.nanos < 0 else ''}{nanos // NANOS}{_fraction(nanos)}s"


def _fraction(nanos: int) -> str:
    return f".{nanos % NANOS:09}".rstrip("0").rstrip(".")


def _whole(unit: int, duration: Duration) -> int:
    return int(Fraction(duration.nanos, unit))


def _part(part: Callable[[datetime], int], timestamp: Timestamp, zone: str = "UTC") -> int:
    return part(timestamp.moment.astimezone(_zone(zone)))


def _zone(name: str) -> tzinfo:
    if offset := re.fullmatch(r"([+-]?)(\d\d?):(\d\d)", name):
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3])) * (-1 if offset[1] == "-" else 1))
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except OSError:
        raise RuleFailed("a time zone is unknown") from None
