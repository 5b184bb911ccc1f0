"""CEL's grammar: from text to a tree."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from schemary.contracts.cel.values import UInt
from schemary.contracts.errors import InvalidRule

MAX_DEPTH = 100

_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n]*)
    |(?P<raw>(?:[bB]?[rR]|[rR][bB])(?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"\n]*+"|'[^'\n]*+'))
    |(?P<text>[bB]?(?:"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'))
    |(?P<double>\d*+\.\d++(?:[eE][+-]?\d++)?|\d++[eE][+-]?\d++|\d++\.(?![\w.]))
    |(?P<integer>(?:0[xX][0-9a-fA-F]++|\d++)[uU]?)
    |(?P<name>[A-Za-z_]\w*+|`[\w./ -]++`)
    |(?P<sign>[<>=!]=|&&|\|\||[-+*/%<>!?:.,()\[\]{}])""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"(\\(?:[xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-3][0-7]{2}|.))", re.DOTALL)
_ESCAPED = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))
_WORDS = {"true": True, "false": False, "null": None}
_PRECEDENCE = {
    sign: level
    for level, signs in enumerate(("||", "&&", "< <= > >= == != in", "+ -", "* / %"))
    for sign in signs.split()
}
_MACROS = {"all": (2,), "exists": (2,), "exists_one": (2,), "existsOne": (2,), "filter": (2,), "map": (2, 3)}
_NAMESPACES = ("math", "strings", "decimals", "variants", "timestamp")
_SLIPS = {"=": "Compare with '=='.", "&": "Write '&&'.", "|": "Write '||'.", "and": "Write '&&'.", "or": "Write '||'."}
_SLIPS |= dict.fromkeys("\u2018\u2019\u201c\u201d", "Use straight quotes.")

Form = Literal["literal", "name", "select", "has", "call", "list", "map", "message", "loop", "&&", "||", "?"]


@dataclass(eq=False, slots=True)
class Node:
    """Operators are calls, and a method's receiver is its first part.

    A map's parts are keys and values in turn, and those of `?` conditions and results, with one result more.
    """

    form: Form
    at: int
    name: str = ""
    parts: list["Node"] = field(default_factory=list)
    value: Any = None
    """A literal's value, or the name of a loop's variable."""
    height: int = field(init=False)

    def __post_init__(self) -> None:
        self.height = 1 + max((part.height for part in self.parts), default=0)
        if self.height > MAX_DEPTH:
            raise _too_deep(self.at)

    def dotted(self) -> str | None:
        """Its text, if it is only names and dots."""
        if self.form == "select" and (outer := self.parts[0].dotted()):
            return f"{outer}.{self.name}"
        return self.name if self.form == "name" else None


class _Token(NamedTuple):
    kind: str
    text: str
    at: int


def parse(text: str, start: int, end: int) -> Node:
    """The expression between two offsets. Raises `InvalidRule`."""
    parser = _Parser(_tokens(text, start, end))
    tree = parser.expression()
    parser.expect("", "an operator")
    return tree


def _tokens(text: str, at: int, end: int) -> list[_Token]:
    tokens = []
    while at < end:
        found = _TOKEN.match(text, at, end)
        if not found:
            if text[at] in "\"'":
                raise InvalidRule("a string is not closed", at, "Close it. A ';' ends the guard even there: use \\x3b.")
            raise InvalidRule(f"{text[at]!r} is not part of CEL", at, _SLIPS.get(text[at], ""))
        if found.lastgroup != "blank":
            tokens.append(_Token(found.lastgroup or "", found[0], at))
        at = found.end()
    return [*tokens, _Token("end", "", end)]


class _Parser:
    def __init__(self, tokens: list[_Token]) -> None:
        self._left = tokens[::-1]
        self._depth = 0

    def expression(self) -> Node:
        at = self._left[-1].at
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _too_deep(at)
        parts = [self._binary(0)]
        while self._take("?"):
            parts.append(self.expression())
            self.expect(":", "':'")
            parts.append(self._binary(0))
        self._depth -= 1
        return Node("?", at, parts=parts) if parts[1:] else parts[0]

    def expect(self, text: str, wanted: str) -> None:
        if not self._take(text):
            raise self._unexpected(wanted)

    def _take(self, text: str) -> _Token | None:
        return self._left.pop() if self._left[-1].text == text else None

    def _unexpected(self, wanted: str) -> InvalidRule:
        token = self._left[-1]
        found = f"there is {token.text[:30]!r}" if token.text else "it ends"
        return InvalidRule(f"{found} where {wanted} should come", token.at, _SLIPS.get(token.text.lower(), ""))

    def _binary(self, lowest: int) -> Node:
        left = self._unary()
        while (level := _PRECEDENCE.get(self._left[-1].text, -1)) >= lowest:
            _, sign, at = self._left.pop()
            parts = [left, self._binary(level + 1)]
            if sign in ("&&", "||"):
                while self._take(sign):
                    parts.append(self._binary(level + 1))
                left = Node("&&" if sign == "&&" else "||", at, parts=parts)
            else:
                left = Node("call", at, sign, parts)
        return left

    def _unary(self) -> Node:
        signs = []
        while sign := self._take("!") or self._take("-"):
            signs.append(sign)
        if signs and signs[-1].text == "-" and self._left[-1].kind == "integer" and self._left[-1].text[-1] not in "uU":
            # The least int has no positive counterpart.
            self._left[-1] = _Token("integer", "-" + self._left[-1].text, signs.pop().at)
        node = self._members(self._primary())
        for sign in reversed(signs):
            node = Node("call", sign.at, sign.text, [node])
        return node

    def _members(self, node: Node) -> Node:
        while True:
            if self._take("."):
                name, at = self._name()
                if self._take("("):
                    node = _method(node, name, at, self._items(")"))
                else:
                    node = Node("select", at, name, [node])
            elif bracket := self._take("["):
                node = Node("call", bracket.at, "[]", [node, self.expression()])
                self.expect("]", "']'")
            elif self._left[-1].text == "{" and (message := node.dotted()):
                self._left.pop()
                node = Node("message", node.at, message, self._items("}")[1::2])
            else:
                return node

    def _primary(self) -> Node:
        kind, text, at = self._left[-1]
        if self._take("("):
            node = self.expression()
            self.expect(")", "')'")
            return node
        if self._take("["):
            return Node("list", at, parts=self._items("]"))
        if self._take("{"):
            return Node("map", at, parts=self._items("}"))
        if kind in ("raw", "text", "double", "integer") or text in _WORDS:
            return Node("literal", at, value=_literal(self._left.pop()))
        if not self._take(".") and kind != "name":
            raise self._unexpected("a value")
        name, at = self._name()
        if not self._take("("):
            return Node("name", at, name)
        parts = self._items(")")
        if name != "has":
            return Node("call", at, name, parts)
        if [part.form for part in parts] != ["select"]:
            raise InvalidRule("has() is not given a field", at, "Write it as in has(message.name).")
        return Node("has", parts[0].at, parts[0].name, parts[0].parts)

    def _name(self) -> tuple[str, int]:
        if self._left[-1].kind != "name":
            raise self._unexpected("a name")
        token = self._left.pop()
        return token.text.strip("`"), token.at

    def _items(self, closing: str) -> list[Node]:
        items = []
        while not self._take(closing):
            items.append(self.expression())
            if closing == "}":
                self.expect(":", "':'")
                items.append(self.expression())
            if self._left[-1].text != closing:
                self.expect(",", f"',' or '{closing}'")
        return items


def _method(receiver: Node, name: str, at: int, arguments: list[Node]) -> Node:
    if len(arguments) in _MACROS.get(name, ()):
        if arguments[0].form != "name":
            raise InvalidRule(f"{name}() does not begin with a variable", at, f"Write it as in {name}(x, x > 0).")
        return Node("loop", at, name, [receiver, *arguments[1:]], arguments[0].name)
    if receiver.form == "name" and receiver.name in _NAMESPACES and (receiver.name != "timestamp" or name == "of"):
        return Node("call", receiver.at, f"{receiver.name}.{name}", arguments)
    return Node("call", at, name, [receiver, *arguments])


def _literal(token: _Token) -> Any:
    kind, text, at = token
    if kind == "name":
        return _WORDS[text]
    if kind == "double":
        return float(text)
    if kind == "integer":
        digits = text.rstrip("uU")
        number = int(digits, 16 if "x" in digits.lower() else 10) if len(digits) < 40 else 2**64
        if not -(2**63) <= number < (2**63 if digits == text else 2**64):
            raise InvalidRule("a number is too large for 64 bits", at, "Write it as a double.")
        return number if digits == text else UInt(number)
    quoted = text.lstrip("bBrR")
    is_bytes = "b" in text[: len(text) - len(quoted)].lower()
    body = quoted[3:-3] if quoted[:3] in ('"""', "'''") else quoted[1:-1]
    pieces = [body] if kind == "raw" else _ESCAPE.split(body)
    try:
        data = b"".join(_unescaped(each, is_bytes) if index % 2 else each.encode() for index, each in enumerate(pieces))
    except (ValueError, OverflowError):
        raise InvalidRule("a string holds a code that is no character", at) from None
    return data if is_bytes else data.decode()


def _unescaped(escape: str, is_bytes: bool) -> bytes:
    if len(escape) == 2:
        # Confluent's Python client keeps an unknown escape, so patterns such as '\d+' work there.
        return _ESCAPED.get(escape[1], escape).encode()
    code = int(escape[1:], 8) if escape[1].isdigit() else int(escape[2:], 16)
    return bytes([code]) if is_bytes and escape[1] not in "uU" else chr(code).encode()


def _too_deep(at: int) -> InvalidRule:
    return InvalidRule(f"it is nested more than {MAX_DEPTH} deep", at, "Split it into several rules.")
