"""Records from a stream of bytes, by a format."""

import re
from base64 import b64decode
from binascii import unhexlify
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator
from typing import Any

from schemary.cli.topic.template import BINARY, HEX_DIGITS, BadTemplate, Verb, parse_template
from schemary.errors import SchemaryError

MAX_RECORD = 64 << 20

Fields = dict[str, Any]
"""By the format's letters: bytes under t, k and v, numbers under T, K, V, H and p, and pairs under h."""

_DECODINGS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    "json": bytes.strip,
    "hex": unhexlify,
    "base64": lambda text: b64decode(text, validate=True),
}
_BLANKS = re.compile(rb"\s*+")
_DIGITS = re.compile(rb"[0-9]*+")
_MOST_DIGITS = 18
_JSON_WORD = re.compile(rb"[\w.+-]*+")
_JSON_STRING_BODY = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_JSON_UP_TO_A_MARK = re.compile(rb"[\s\w.+,:-]*+")
_DEPTH = {b"{": 1, b"[": 1, b"}": -1, b"]": -1}


class BadInput(SchemaryError):
    pass


def _check_size(size: int) -> None:
    if size > MAX_RECORD:
        raise BadInput(f"a record is larger than the limit of {MAX_RECORD >> 20} MB")


class Stream:
    """Asks `read` for more only when it must, so that a line typed at a terminal is sent at once."""

    def __init__(self, data: bytes = b"", read: Callable[[], bytes] = bytes) -> None:
        self._data, self._read = bytearray(data), read

    def ended(self) -> bool:
        return not self._data and not self._more()

    def skip(self, text: bytes) -> bool:
        while len(self._data) < len(text) and text.startswith(self._data) and self._more():
            pass
        if found := self._data.startswith(text):
            del self._data[: len(text)]
        return found

    def skip_blanks(self) -> None:
        del self._data[: self._past(_BLANKS, 0)]

    def take(self, size: int) -> bytes:
        _check_size(size)
        while len(self._data) < size:
            if not self._more():
                raise BadInput("the input ends in the middle of the record")
        taken = bytes(self._data[:size])
        del self._data[:size]
        return taken

    def before(self, delimiter: bytes) -> bytes:
        """Up to the delimiter, or else to the end."""
        start = 0
        while not delimiter or (end := self._data.find(delimiter, start)) < 0:
            start = max(0, len(self._data) - len(delimiter))
            if not self._more():
                return self.take(len(self._data))
        return self.take(end)

    def lines(self) -> list[bytes]:
        """The next line, and all the whole ones that have already arrived."""
        first = self.before(b"\n")
        return [first, *self.take(self._data.rfind(b"\n") + 1).split(b"\n")[1:-1]]

    def digits(self) -> bytes:
        if not 0 < (end := self._past(_DIGITS, 0)) <= _MOST_DIGITS:
            raise BadInput("expected a number")
        return self.take(end)

    def json(self) -> bytes:
        """One value. Only its brackets and strings are followed, which is enough to find its end."""
        start = self._past(_BLANKS, 0)
        if (end := self._past(_JSON_WORD, start)) > start:
            return self.take(end)
        depth = 0
        while True:
            mark = bytes(self._data[end : end + 1])
            depth += _DEPTH.get(mark, 0)
            if mark == b'"':
                end = self._past(_JSON_STRING_BODY, end + 1)
            if depth < 0 or not (mark in _DEPTH or self._data.startswith(b'"', end)):
                raise BadInput("expected JSON")
            if depth == 0:
                return self.take(end + 1)
            end = self._past(_JSON_UP_TO_A_MARK, end + 1)

    def _past(self, run: re.Pattern[bytes], position: int) -> int:
        """Where a run of characters ends. If the data ends first, or within an escape, it goes on from there."""
        while match := run.match(self._data, position):
            position = match.end()
            if bytes(self._data[position : position + 2]) not in (b"", b"\\") or not self._more():
                break
        return position

    def _more(self) -> bool:
        _check_size(len(self._data))
        chunk = self._read()
        if not chunk:
            self._read = bytes
        self._data += chunk
        return bool(chunk)


class Layout:
    """One record's fields and the text between them."""

    def __init__(self, pieces: list[bytes | Verb], json: Collection[str] = ()) -> None:
        """The letters in `json` hold JSON, which may contain their delimiter."""
        self._pieces, self._json = pieces, json
        self._headers: dict[str, Layout] = {}
        self.starts_with_json = isinstance(pieces[0], Verb) and pieces[0].modifier == "json"
        seen = set()
        for piece, following in zip(pieces, [*pieces[1:], b""], strict=True):
            if isinstance(piece, bytes):
                continue
            letter, modifier = piece
            if letter in ("t", "k", "v") and modifier in _DECODINGS:
                if isinstance(following, Verb) and letter.upper() not in seen and modifier != "json":
                    raise BadTemplate(f"%{letter} needs a delimiter after it, or %{letter.upper()} before it.")
            elif letter == "h" and modifier:
                if "H" not in seen:
                    raise BadTemplate("%h needs the number of headers, %H, before it.")
                self._headers[modifier] = Layout(parse_template(modifier))
            elif letter not in tuple("TKVHp") or not (
                modifier.isdecimal() or modifier in ("", "ascii", *HEX_DIGITS, *BINARY)
            ):
                raise piece.unsupported()
            seen.add(letter)
        if not seen & {"t", "k", "v", "h"}:
            raise BadTemplate("The format reads nothing: it needs %v or %k.")

    def read(self, stream: Stream) -> Fields:
        fields: Fields = {}
        for index, piece in enumerate(self._pieces):
            last = index + 1 == len(self._pieces)
            if isinstance(piece, bytes):
                if not stream.skip(piece) and not (last and piece.isspace() and stream.ended()):
                    raise BadInput(f"does not match the format: expected {piece.decode(errors='replace')!r}")
                continue
            try:
                fields[piece.letter] = self._field(stream, piece, b"" if last else self._pieces[index + 1], fields)
            except ValueError:
                raise BadInput(f"%{piece.letter} is not valid {piece.modifier}") from None
        return fields

    def _field(self, stream: Stream, verb: Verb, following: bytes | Verb, fields: Fields) -> Any:
        letter, modifier = verb
        if letter == "h":
            headers = []
            for _ in range(fields["H"]):
                if stream.ended():
                    raise BadInput("the input ends in the middle of the headers")
                header = self._headers[modifier].read(stream)
                try:
                    headers.append((header.get("k", b"").decode(), header.get("v")))
                except UnicodeDecodeError:
                    raise BadInput("a header's name is not UTF-8") from None
            return headers
        if letter in "tkv":
            if letter.upper() in fields:
                text = stream.take(fields[letter.upper()])
            elif (
                isinstance(following, Verb)
                or modifier == "json"
                or (letter in self._json and following and not modifier)
            ):
                text = stream.json()
            else:
                text = stream.before(following)
            return _DECODINGS[modifier](text)
        if modifier.isdecimal():
            return int(modifier)
        if modifier in HEX_DIGITS:
            return abs(int(stream.take(HEX_DIGITS[modifier]), 16))
        if modifier in BINARY:
            return int.from_bytes(stream.take(BINARY[modifier][0]), BINARY[modifier][1])
        return int(stream.digits())


class RecordReader:
    """Where a format puts each record on a line, a bad line costs only itself. Otherwise it ends the input."""

    def __init__(self, template: str, *, json: Collection[str] = (), tombstones: bool = False) -> None:
        """`json` has the letters of the parts that schemas will encode."""
        pieces = parse_template(template)
        self.letters = {piece.letter for piece in pieces if isinstance(piece, Verb)}
        self._json, self._skip_blank = json, bool(json) and not tombstones
        literals = b"".join(piece for piece in pieces if isinstance(piece, bytes))
        spans_lines = self.letters & set("TKVh") or any(
            isinstance(piece, Verb) and piece.modifier in ("json", *BINARY) for piece in pieces
        )
        self._by_line = False
        self._layout = Layout(pieces or [b""], json)
        if (
            isinstance(end := pieces[-1], bytes)
            and end.endswith(b"\n")
            and literals.count(b"\n") == 1
            and not spans_lines
        ):
            self._by_line = True
            self._layout = Layout(pieces[:-1] + ([end[:-1]] if end[:-1] else []), json)
        self._value_only = pieces == [Verb("v"), b"\n"]
        self.unit = "line" if self._by_line else "record"

    def records(self, stream: Stream) -> Iterator[tuple[int, Fields | BadInput]]:
        """Each with its number, from 1."""
        if self._json:
            stream.skip(BOM_UTF8)
        if not self._by_line:
            yield from self._by_layout(stream)
            return
        lines = _join_indented(_lines(stream)) if "v" in self._json else _lines(stream)
        for number, line in lines:
            if self._json:
                line = line.removesuffix(b"\r")
            if self._skip_blank and not line.strip():
                continue
            try:
                yield number, {"v": line} if self._value_only else self._line(line)
            except BadInput as error:
                yield number, error

    def _line(self, line: bytes) -> Fields:
        stream = Stream(line)
        fields = self._layout.read(stream)
        if not stream.ended():
            raise BadInput("does not match the format: there is text left over")
        return fields

    def _by_layout(self, stream: Stream) -> Iterator[tuple[int, Fields | BadInput]]:
        number = 0
        while not stream.ended():
            number += 1
            try:
                yield number, self._layout.read(stream)
            except BadInput as error:
                yield number, error
                return
            if self._layout.starts_with_json:
                stream.skip_blanks()


def _lines(stream: Stream) -> Iterator[tuple[int, bytes]]:
    number = 0
    while not stream.ended():
        for line in stream.lines():
            number += 1
            yield number, line


def _join_indented(lines: Iterator[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """Pretty-printed JSON, from a lone opening bracket to the next line that is not indented, counts as one line."""
    first, held = 0, bytearray()
    for number, line in lines:
        if held:
            inside, closing = line[:1].isspace(), line[:1] in (b"}", b"]")
            if inside or closing:
                held += b"\n" + line
                _check_size(len(held))
            if not inside:
                yield first, bytes(held)
                held.clear()
            if inside or closing:
                continue
        if line in (b"{", b"[", b"{\r", b"[\r"):
            first, held = number, bytearray(line)
        else:
            yield number, line
    if held:
        yield first, bytes(held)
