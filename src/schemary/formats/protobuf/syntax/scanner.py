"""The tokens of a .proto file, and the literals and options that are made of them."""

import re
from collections.abc import Callable
from typing import Any

from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.protobuf.syntax.tree import MAX_NAME_LENGTH, File, Option, Value, Word, listed

BLANK = r"\s*+(?:/(?:/[^\n]*+|\*(?s:.*?)\*/)\s*+)*+"
"""White space and comments. Like every pattern here it never backtracks, so scanning takes linear time."""

# It matches at every place, and gives an empty token at the end.
_TOKEN: Callable[[str, int], Any] = re.compile(
    BLANK + r"""(\.?[A-Za-z_][\w-]*+(?:\.[A-Za-z_][\w-]*+)*+|\.?\d(?:[eE][+-]|[\w.])*+"""
    r"""|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|/\*|\S|)""",
    re.ASCII,
).match
DOTTED = r"\.?+[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+"
# An option's name as it is nearly always written, taken in one match. The grammar takes the other spellings.
_PLAIN_OPTION = re.compile(rf"{BLANK}(\(({DOTTED})\)((?:\.[A-Za-z_]\w*+)*+)|{DOTTED}) *+=", re.ASCII).match
_NAME = re.compile(r"\.?[A-Za-z_]").match
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,32})|(0[0-7]{0,32})|[1-9][0-9]{0,31}").fullmatch
_FLOAT = re.compile(r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?[fF]?").fullmatch
_ESCAPE = re.compile(
    rb"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))"
)
_LETTERS = {b"a": b"\a", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_SURROGATE_PAIR = re.compile(rb"\xed[\xa0-\xaf].\xed[\xb0-\xbf].")
_UNEXPECTED = {
    "": "the end of the file",
    '"': "a string that is never closed",
    "'": "a string that is never closed",
    "/*": "a comment that is never closed",
}


def integer(text: str) -> int | None:
    """A decimal, hexadecimal or octal literal's value."""
    found = _INTEGER(text.removeprefix("-"))
    return int(text, 16 if found[1] else 8 if found[2] else 10) if found else None


def real(word: str) -> float:
    """The value of any number's literal, `inf` and `nan` included. Raises ValueError."""
    if not word.lstrip("-").isdigit() and (hexadecimal := integer(word)):
        return float(hexadecimal)
    return float(word if word[-3:].isalpha() else word.rstrip("fF"))


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    data = _ESCAPE.sub(_escaped, text.encode(errors="surrogatepass"))
    data = _SURROGATE_PAIR.sub(_paired, data)
    return data.decode(errors="surrogateescape")


def _escaped(found: re.Match[bytes]) -> bytes:
    octal, hexadecimal, short, long, other = found.groups()
    if other:
        return _LETTERS.get(other, other)
    if short or long:
        return chr(int(short or long, 16)).encode(errors="surrogatepass")
    return bytes([int(octal, 8) & 0xFF if octal else int(hexadecimal, 16)])


def _paired(found: re.Match[bytes]) -> bytes:
    return found[0].decode(errors="surrogatepass").encode("utf-16", "surrogatepass").decode("utf-16").encode()


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.file = File(text)
        self.at = 0
        """Where the last token taken starts."""
        self.end = 0
        self.depth = 0
        self._ahead = _TOKEN(text, 0)
        """The last match of `peek`, which is not made again while `end` stays."""

    def take(self) -> str:
        found = self._ahead
        if found.pos != self.end:
            found = _TOKEN(self.text, self.end)
        self.at, self.end = found.span(1)
        token: str = found[1]
        return token

    def peek(self) -> str:
        found = self._ahead
        if found.pos != self.end:
            found = self._ahead = _TOKEN(self.text, self.end)
        token: str = found[1]
        return token

    def accept(self, token: str) -> bool:
        if self.peek() != token:
            return False
        self.at, self.end = self._ahead.span(1)
        return True

    def expect(self, token: str) -> None:
        if self.take() != token:
            raise self.expected(f'"{token}"')

    def expected(self, what: str) -> InvalidSchema:
        token = self.text[self.at : self.end]
        return self.file.error(f"expected {what}, but found {_UNEXPECTED.get(token) or repr(token[:40])}", self.at)

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.file.error(f"nested more than {MAX_NESTING} deep", self.at)

    def identifier(self, what: str) -> str:
        token = self.take()
        if "." in token or not _NAME(token):
            raise self.expected(what)
        if len(token) > MAX_NAME_LENGTH:
            raise self.file.error(f"the name is over {MAX_NAME_LENGTH} characters long", self.at)
        return token

    def dotted(self, first: str, what: str) -> str:
        """The name that starts with `first`. Formatters break long names at a dot."""
        parts = [first + self.take() if first == "." else first]
        if not _NAME(parts[0]):
            raise self.expected(what)
        while (following := self.peek()).startswith("."):
            parts.append(self.take() + self.take() if following == "." else self.take())
            if not _NAME(parts[-1]):
                raise self.expected(what)
        return "".join(parts)

    def number(self, what: str) -> int:
        token = self.take()
        value = integer(token + self.take() if token == "-" else token)
        if value is None:
            raise self.expected(what)
        return value

    def string(self, first: str, what: str) -> str:
        """The string that starts with `first`. Adjacent literals make one."""
        if len(first) < 2 or first[0] not in "\"'":
            raise self.expected(what)
        parts = [unescape(first[1:-1])]
        while len(following := self.peek()) > 1 and following[0] in "\"'":
            parts.append(unescape(self.take()[1:-1]))
        return "".join(parts)

    def option(self) -> Option:
        if found := _PLAIN_OPTION(self.text, self.end):
            written, extension, rest = found.groups("")
            at, self.end = found.start(1), found.end()
            name, custom, path = extension or written, bool(extension), rest.split(".")[1:]
        else:
            custom, at = self.take() == "(", self.at
            name = self._extension_name(")") if custom else self.text[at : self.end]
            if not _NAME(name):
                raise self.expected("an option's name")
            path = self._option_path()
        if len(path) + name.count(".") > MAX_NESTING:
            raise self.file.error(f"the option's name has more than {MAX_NESTING} parts", at)
        return Option(name, self._value(), custom, path, at)

    def _option_path(self) -> list[str]:
        """The rest of an option's name, up to the equals sign."""
        path: list[str] = []
        while (token := self.take()) != "=":
            if token == "." and self.accept("("):
                path.append(f"({self._extension_name(')')})")
            elif token.startswith("."):
                part = token + self.take() if token == "." else token
                if not _NAME(part):
                    raise self.expected("an option's name")
                path += part[1:].split(".")
            else:
                raise self.expected('"="')
        return path

    def option_statement(self) -> Option:
        found = self.option()
        self.expect(";")
        return found

    def closing_options(self, closer: str = ";") -> list[Option]:
        """What ends a field or a constant: options in brackets, if any, and then `closer`."""
        options = self.bracketed_options() if self.accept("[") else []
        self.expect(closer)
        return options

    def bracketed_options(self) -> list[Option]:
        """What follows an opening bracket."""
        options = [self.option()]
        while (token := self.take()) == ",":
            options.append(self.option())
        if token != "]":
            raise self.expected('"," or "]"')
        return options

    def _extension_name(self, closer: str) -> str:
        name = self.dotted(self.take(), "an extension's name")
        while closer == "]" and self.accept("/"):  # The type URL of an Any.
            name += "/" + self.dotted(self.take(), "a type's name")
        self.expect(closer)
        return name

    def _value(self) -> Value:
        token = self.take()
        if token in ("{", "<", "["):
            self.descend()
            value = self._list() if token == "[" else self._message("}" if token == "{" else ">")
            self.depth -= 1
            return value
        if token.startswith(('"', "'")):
            return self.string(token, "a value")
        sign = ""
        if token in ("-", "+"):
            sign, token = token.strip("+"), self.take()
        if not (_NAME(token) or _INTEGER(token) or _FLOAT(token)):
            raise self.expected("a value")
        return Word(sign + token)

    def _list(self) -> list[Value]:
        values = []
        while not self.accept("]"):
            values.append(self._value())
            if self.peek() != "]":
                self.expect(",")
        return values

    def _message(self, closer: str) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        while (key := self.take()) != closer:
            if key == "[":
                key = f"[{self._extension_name(']')}]"
            elif not _NAME(key):
                raise self.expected(f'a field\'s name or "{closer}"')
            if self.peek() not in ("{", "<", "["):
                self.expect(":")
            value = self._value()
            if key in entries:
                entries[key] = listed(entries[key])
                entries[key] += listed(value)
            else:
                entries[key] = value
            while self.peek() in (",", ";"):
                self.take()
        return entries
