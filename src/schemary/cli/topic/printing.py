"""Records as text: as JSON, or by a format."""

import re
from base64 import b64encode
from binascii import hexlify
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

import msgspec

from schemary.cli.topic.template import BINARY, HEX_DIGITS, Verb, parse_template
from schemary.records.framing import headers_of

Printer = Callable[[Any, bytes | None, bytes | None], bytes]
"""From a confluent-kafka message, and the key and value to show for it."""

_TEXTS: dict[str, Printer] = {
    "t": lambda message, key, value: message.topic().encode(),
    "k": lambda message, key, value: key or b"",
    "v": lambda message, key, value: value or b"",
}
_NUMBERS: dict[str, Callable[[Any, bytes | None, bytes | None], int]] = {
    "T": lambda message, key, value: len(message.topic()),
    "K": lambda message, key, value: len(key or b""),
    "V": lambda message, key, value: len(value or b""),
    "H": lambda message, key, value: len(headers_of(message)),
    "p": lambda message, key, value: message.partition(),
    "o": lambda message, key, value: -1 if (offset := message.offset()) is None else offset,
    "e": lambda message, key, value: -1 if (epoch := message.leader_epoch()) is None else epoch,
    "d": lambda message, key, value: message.timestamp()[1],
}
_ENCODINGS: dict[str, Callable[[bytes], bytes]] = {
    "hex": hexlify,
    "base64": b64encode,
    "base64raw": lambda data: b64encode(data).rstrip(b"="),
}
_TIME_LAYOUT = re.compile(r"(strftime|go)([\[{(#])(\2*)(.*)", re.DOTALL)
# Go writes a layout as one fixed moment. Times are printed in UTC.
_GO_LAYOUT = {
    "January": "%B",
    "Jan": "%b",
    "Monday": "%A",
    "Mon": "%a",
    "MST": "UTC",
    "PM": "%p",
    "%": "%%",
    "Z07:00": "Z",
    "-07:00": "+00:00",
    "-0700": "+0000",
    ".000000": ".%f",
    ".000": ".%L",
    ".999": ".%L",
    "2006": "%Y",
    "01": "%m",
    "02": "%d",
    "15": "%H",
    "03": "%I",
    "04": "%M",
    "05": "%S",
    "06": "%y",
}
_EPOCH = datetime.fromtimestamp(0, UTC)


def template_printer(template: str) -> Printer:
    pieces = parse_template(template)
    pattern = b"".join(piece.replace(b"%", b"%%") if isinstance(piece, bytes) else b"%b" for piece in pieces)
    fields = [_field(piece) for piece in pieces if isinstance(piece, Verb)]
    return lambda message, key, value: pattern % tuple([field(message, key, value) for field in fields])


def shows_headers(template: str) -> bool:
    if template == "json":
        return True
    return any(isinstance(piece, Verb) and piece.letter in "hH" for piece in parse_template(template))


def _field(verb: Verb) -> Printer:
    if verb.letter == "h" and verb.modifier:
        each = template_printer(verb.modifier)
        return lambda message, *_: b"".join(each(message, k.encode(), v) for k, v in headers_of(message))
    if text := _TEXTS.get(verb.letter):
        if encode := _ENCODINGS.get(verb.modifier):
            return lambda *record: encode(text(*record))
        if not verb.modifier:
            return text
    counter = count(1)
    if number := (lambda *_: next(counter)) if verb.letter == "i" else _NUMBERS.get(verb.letter):
        write = _number_writer(verb)
        return lambda message, key, value: write(number(message, key, value))
    raise verb.unsupported()


def _number_writer(verb: Verb) -> Callable[[int], bytes]:
    if verb.modifier in ("", "ascii"):
        return b"%d".__mod__
    if digits := HEX_DIGITS.get(verb.modifier):
        return lambda number: b"%0*x" % (digits, number % 16**digits)
    if verb.modifier in BINARY:
        size, order = BINARY[verb.modifier]
        return lambda number: (number % (1 << 8 * size)).to_bytes(size, order)
    if verb.modifier == "bool":
        return lambda number: b"true" if number else b"false"
    if verb.letter == "d" and (match := _TIME_LAYOUT.fullmatch(verb.modifier)):
        layout = match[4][: -1 - len(match[3])]
        if match[1] == "go":
            layout = re.sub("|".join(map(re.escape, _GO_LAYOUT)), lambda part: _GO_LAYOUT[part[0]], layout)
        return lambda milliseconds: _time(milliseconds, layout)
    raise verb.unsupported()


def _time(milliseconds: int, layout: str) -> bytes:
    try:
        moment = _EPOCH + timedelta(milliseconds=milliseconds)
    except OverflowError:
        return b"%d" % milliseconds
    return moment.strftime(layout.replace("%L", f"{milliseconds % 1000:03}")).encode()


class _Header(msgspec.Struct, omit_defaults=True):
    key: str
    value: str
    value_base64: bytes | None = None


class _Record(msgspec.Struct, omit_defaults=True, kw_only=True):
    topic: str
    key: str | None = None
    key_base64: bytes | None = None
    value: str | None = None
    value_base64: bytes | None = None
    value_size: int | None = None
    headers: list[_Header] | None = None
    timestamp: int
    partition: int
    offset: int


def _as_text(data: bytes) -> tuple[str, bytes | None]:
    """With the bytes too, if the text does not have them all."""
    try:
        return data.decode(), None
    except UnicodeDecodeError:
        return data.decode(errors="replace"), data


def json_printer(*, pretty: bool, meta_only: bool) -> Printer:
    """As in rpk, keys and values are strings even if they hold JSON."""
    encode = msgspec.json.Encoder().encode

    def printer(message: Any, key: bytes | None, value: bytes | None) -> bytes:
        record = _Record(
            topic=message.topic(),
            timestamp=message.timestamp()[1],
            partition=message.partition(),
            offset=message.offset(),
        )
        if key:
            record.key, record.key_base64 = _as_text(key)
        if meta_only:
            record.value_size = len(value or b"")
        elif value is not None:
            record.value, record.value_base64 = _as_text(value)
        if headers := headers_of(message):
            record.headers = [_Header(name, *_as_text(data or b"")) for name, data in headers]
        return (msgspec.json.format(encode(record), indent=2) if pretty else encode(record)) + b"\n"

    return printer
