"""IDL's words, doc comments and values. Numbers and strings are spelled as in Java, not as in JSON."""

import math
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.idl.model import File, InvalidIdl, Place
from schemary.formats.limits import MAX_NESTING
from schemary.formats.text.jsontext import Digits

T = TypeVar("T")

_WORD = r"(?:`[^\W\d]\w*+`|[^\W\d]\w*+)"
_TOKEN = re.compile(
    rf"""(?P<space>[ \t\r\n\f]++|//[^\n]*+|/\*\*/|/\*(?!\*).*?\*/)
    |(?P<doc>/\*\*.*?\*/)
    |(?P<word>{_WORD}(?:[.-]{_WORD})*+)
    |(?P<string>"(?:[^"\\\n]++|\\[^\n])*+")
    |(?P<number>[+-]?(?:\.?[0-9](?:[eEpP][+-]|[\w.])*+|NaN|Infinity))
    |(?P<symbol>[(){{}}\[\]<>:;,@=?])
    |(?P<end>\x1a|\Z)
    |(?P<stray>/\*|.)""",
    re.VERBOSE | re.DOTALL,
)
_STRAY = {"/*": "this comment is never closed", '"': "this string is not closed on its line"}
_INTEGER = re.compile(r"(-?)(?:0[xX]([0-9a-fA-F]++)|(0[0-7]*+)|([1-9][0-9]*+))[lL]?")
_FRACTION = re.compile(r"([+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)[fFdD]?")
_HEX_FRACTION = re.compile(r"([+-]?0[xX](?:[0-9a-fA-F]++\.?[0-9a-fA-F]*+|\.[0-9a-fA-F]++)[pP][+-]?[0-9]++)[fFdD]?")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([0-3][0-7]{2}|[0-7]{1,2})|(.))")
_ESCAPED = {"n": "\n", "r": "\r", "b": "\b", "f": "\f", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
# JSON has no such numbers, so Java writes them as strings.
_NON_FINITE = {sign + "NaN": "NaN" for sign in ("", "+", "-")}
_NON_FINITE |= {"Infinity": "Infinity", "+Infinity": "Infinity", "-Infinity": "-Infinity"}
_CONSTANTS = {"true": True, "false": False, "null": None, **_NON_FINITE}


class Token(NamedTuple):
    kind: str
    text: str
    """A word keeps its backticks, so that it equals no keyword."""
    offset: int
    doc: str | None
    """The last doc comment since the token before."""


class Tokens:
    def __init__(self, file: File) -> None:
        self._file, self._index = file, 0
        self._tokens: list[Token] = []
        doc = None
        for found in _TOKEN.finditer(file.text):
            kind = found.lastgroup or ""
            if kind == "doc":
                doc = found[0]
            elif kind == "stray":
                reason = _STRAY.get(found[0], f"unexpected character {quote(found[0])}")
                raise InvalidIdl(reason, Place(file, found.start()))
            elif kind != "space":
                self._tokens.append(Token(kind, found[0], found.start(), doc))
                doc = None
                if kind == "end":
                    break

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._index + ahead, len(self._tokens) - 1)]

    @property
    def place(self) -> Place:
        return Place(self._file, self.peek().offset)

    @property
    def doc(self) -> str | None:
        comment = self.peek().doc
        return None if comment is None else _doc_text(comment)

    def skip(self, text: str) -> bool:
        if self.peek().text != text:
            return False
        self._index += 1
        return True

    def require(self, text: str) -> None:
        if not self.skip(text):
            raise self.expected(quote(text))

    def expected(self, what: str) -> InvalidIdl:
        found = "the end of the file" if self.peek().kind == "end" else quote(self.peek().text)
        return InvalidIdl(f"expected {what}, but found {found}", self.place)

    def word(self, what: str = "a name") -> str:
        return self._take("word", what).replace("`", "")

    def listed(self, item: Callable[[], T], closing: str) -> list[T]:
        """Items between commas, and the bracket after them."""
        items: list[T] = []
        while not self.skip(closing):
            if items and not self.skip(","):
                raise self.expected(f'"," or {quote(closing)}')
            items.append(item())
        return items

    def value(self, depth: int = 0) -> Any:
        if depth > MAX_NESTING:
            raise InvalidIdl(f"the value is nested too deeply; the limit is {MAX_NESTING} levels", self.place)
        token = self.peek()
        if self.skip("["):
            return self.listed(lambda: self.value(depth + 1), "]")
        if self.skip("{"):
            return dict(self.listed(lambda: self._member(depth + 1), "}"))
        if token.text in _CONSTANTS:
            self._index += 1
            return _CONSTANTS[token.text]
        if token.kind == "string":
            return self.string()
        return self.integer() if _INTEGER.fullmatch(token.text) else self._fraction()

    def string(self) -> str:
        place = self.place

        def unescaped(found: re.Match[str]) -> str:
            if found[3] is None:
                return chr(int(found[1], 16) if found[1] else int(found[2], 8))
            if found[3] not in _ESCAPED:
                raise InvalidIdl(f"the string has {found[0]}, which is no escape; write a backslash twice", place)
            return _ESCAPED[found[3]]

        text = _ESCAPE.sub(unescaped, self._take("string", "a string")[1:-1])
        try:
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise InvalidIdl("the string holds half of a surrogate pair, which UTF-8 cannot carry", place) from None

    def integer(self) -> int:
        if not (found := _INTEGER.fullmatch(self.peek().text)):
            raise self.expected("a whole number")
        sign, hexadecimal, octal, decimal = found.groups()
        # Twenty digits are out of range already.
        number = int(sign + (hexadecimal or octal or decimal[:20]), 16 if hexadecimal else 8 if octal else 10)
        if not -(2**63) <= number < 2**63:
            raise InvalidIdl("the number is too large for a long", self.place)
        self._index += 1
        return number

    def _fraction(self) -> Digits | str:
        text = self.peek().text
        if found := _FRACTION.fullmatch(text):
            number = float(found[1])
        elif found := _HEX_FRACTION.fullmatch(text):
            try:
                number = float.fromhex(found[1])
            except OverflowError:
                number = -math.inf if text.startswith("-") else math.inf
        else:
            raise self.expected("a JSON value, such as a string in double quotes")
        self._index += 1
        return Digits(repr(number)) if math.isfinite(number) else "Infinity" if number > 0 else "-Infinity"

    def _member(self, depth: int) -> tuple[str, Any]:
        key = self.string()
        self.require(":")
        return key, self.value(depth)

    def _take(self, kind: str, what: str) -> str:
        token = self.peek()
        if token.kind != kind:
            raise self.expected(what)
        self._index += 1
        return token.text


def _doc_text(comment: str) -> str:
    """Without the stars that start every line, or else without the indent that the later lines share."""
    first, *rest = comment[3:-2].strip(" \t\r\n\f").split("\n")
    bare = [line.lstrip(" \t") for line in (first, *rest)]
    for stars in ("**", "*"):
        if all(line.startswith(stars) for line in bare):
            return "\n".join(re.sub(r"^[ \t]", "", line.removeprefix(stars)) for line in bare)
    indent = os.path.commonprefix([line[: len(line) - len(line.lstrip(" \t"))] for line in rest])  # noqa: RUF071
    return "\n".join([first, *(line.removeprefix(indent) for line in rest)])
