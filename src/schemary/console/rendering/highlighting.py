"""Schemas and records as coloured lines. The patterns never backtrack far, so cost follows size."""

import html
import re
from itertools import accumulate
from typing import Any

import msgspec
from markupsafe import Markup

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_NUMBER = r"(?P<number>(?<![\w.-])-?\d[\w.+-]*+)"
MOST_COLOURED = 500_000
"""Characters. Beyond them a browser spends seconds on the colours."""

_MOST_LAID_OUT = 4_000_000
"""Characters, and also levels of indentation summed over the lines: indenting multiplies a text by its depth."""

_STRINGS = re.compile(_STRING.encode())
_DEEPER = dict(zip(b"[{,}]", (1, 1, 0, -1, -1), strict=True))
_NO_BREAK = bytes(byte for byte in range(256) if byte not in _DEEPER)
_SNUG_WIDTH = 44
_PLAIN_LIST = re.compile(r"\[\n((?: ++[^\]\n].*+(?<![\[{])\n)++) *+\]")
_WORDS = {
    "protobuf": "syntax edition package import option message enum oneof map repeated optional required reserved "
    "service rpc returns stream extend extensions true false",
    "graphql": "type input enum interface union scalar schema directive extend implements on true false null",
}
_SCALARS = (
    "double float u?int32 u?int64 sint32 sint64 s?fixed32 s?fixed64 bool string bytes Int Float String Boolean ID"
)


def _words(kind: str, words: str) -> str:
    return rf"(?P<{kind}>\b(?:{words.replace(' ', '|')})\b)"


def _code(language: str, comment: str) -> str:
    words = _words("word", _WORDS[language]), _words("key", _SCALARS)
    return "|".join((f"(?P<comment>{comment})", f"(?P<string>{_STRING})", *words, _NUMBER))


_PATTERNS = {
    "json": rf"(?P<key>{_STRING}(?=\s*+:))|(?P<string>{_STRING})|{_NUMBER}|{_words('word', 'true false null')}",
    "protobuf": _code("protobuf", r"//.*|/\*.*|^\s*+\*.*"),
    "graphql": _code("graphql", "#.*"),
    "xml": rf"(?P<comment><!--.*)|(?P<word></?[\w:.?-]++|/?>)|(?P<key>(?<=\s)[\w:.-]++(?==))|(?P<string>{_STRING})",
    "yaml": rf"(?P<comment>(?<!\S)#.*)|(?P<key>^[\s-]*+[^\s:#]++(?=:(?:\s|$)))|(?P<string>{_STRING})|{_NUMBER}",
}


def language_of(format: str, text: str) -> str:
    if format.lower() in _WORDS:
        return format.lower()
    return {"{": "json", "[": "json", '"': "json", "<": "xml"}.get(text.lstrip("\ufeff \t\r\n")[:1], "yaml")


def as_content(text: str) -> Markup:
    """Escaped to go between tags, and not in an attribute. Escaped quotes would make a schema half as long again."""
    return Markup(_escaped(text))


def highlighted(text: str, language: str = "json") -> Markup:
    if len(text) > MOST_COLOURED or language == "text":
        return as_content(text)
    return Markup("\n".join([_coloured(line, language) for line in text.split("\n")]))


def _coloured(line: str, language: str) -> str:
    parts, end = [], 0
    for token in re.finditer(_PATTERNS[language], line):
        before = _escaped(line[end : token.start()])
        parts.append(f'{before}<span class="t-{token.lastgroup}">{_escaped(token[0])}</span>')
        end = token.end()
    return "".join(parts) + _escaped(line[end:])


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def pretty_json(value: Any) -> str:
    return _indented(msgspec.json.encode(value, enc_hook=str))


def snug_json(value: Any, indent: str = "") -> str:
    """In few lines, for an example that should be seen whole: what fits on one line stays on it."""
    line = msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    if len(line) <= _SNUG_WIDTH or len(indent) > _SNUG_WIDTH or not isinstance(value, dict | list):
        return line
    inner = indent + "  "
    pairs = (
        [(f"{snug_json(key)}: ", item) for key, item in value.items()]
        if isinstance(value, dict)
        else [("", item) for item in value]
    )
    return (
        f"{line[0]}\n"
        + ",\n".join(inner + key + snug_json(item, inner) for key, item in pairs)
        + f"\n{indent}{line[-1]}"
    )


def laid_out(text: str) -> str:
    """Registries keep JSON on one line. Any other text is left as its author wrote it."""
    try:
        return text if "\n" in text.strip() else _indented(text.encode())
    except (msgspec.DecodeError, RecursionError):
        return text


def _indented(json: bytes) -> str:
    """A short list of plain values, such as a union, stays on one line."""

    def joined(found: re.Match[str]) -> str:
        line = "[" + " ".join(item.strip() for item in found[1].split("\n")).strip() + "]"
        return line if len(line) <= 70 else found[0]

    if len(json) > _MOST_LAID_OUT or _levels(json) > _MOST_LAID_OUT:
        return json.decode()
    return _PLAIN_LIST.sub(joined, msgspec.json.format(json, indent=2).decode())


def _levels(json: bytes) -> int:
    return sum(accumulate(_DEEPER[byte] for byte in _STRINGS.sub(b"", json).translate(None, _NO_BREAK)))
