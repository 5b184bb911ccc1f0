"""Schemas and records in colour, by Pygments.

Its lexers are regular expressions, some of which take quadratic time on text such as a run of unclosed comments. So
they get the text in short chunks, and a page has a budget of processor time, past which the rest is left plain.
"""

import html
import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from time import thread_time

from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType

MOST_COLOURED = 500_000
"""Characters. Beyond them a browser spends seconds on the colours."""

_SECONDS_A_PAGE = 0.5
_CHUNK = re.compile(r".{1,4000}\Z|.{0,4000}\n|.{4000}", re.DOTALL)
"""Whole lines, unless one line is longer than a chunk."""

# A token gets the class of the first entry that is its kind, or a parent of its kind.
_CSS_CLASSES = {
    Comment: "t-comment",
    String: "t-string",
    Number: "t-number",
    Keyword.Type: "t-key",
    Name.Tag: "t-key",
    Name.Builtin: "t-key",
    Keyword: "t-word",
    Name.Attribute: "t-word",
}


def language_of(format: str, text: str) -> str:
    """By Pygments' name for it."""
    if format in ("PROTOBUF", "GRAPHQL"):
        return format.lower()
    return {"{": "json", "[": "json", '"': "json", "<": "xml"}.get(text.lstrip("\ufeff \t\r\n")[:1], "yaml")


def as_content(text: str) -> Markup:
    """Escaped to go between tags, and not in an attribute. Escaped quotes would make a schema half as long again."""
    return Markup(_escaped(text))


class Highlighter:
    """Colours the texts of one page, which share its budget of time. The language `text` is only escaped."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._seconds_left = _SECONDS_A_PAGE

    def __call__(self, text: str) -> Markup:
        if len(text) > MOST_COLOURED or self._language == "text":
            return as_content(text)
        # The JSON lexer is written by hand, and takes linear time.
        chunks = [text] if self._language == "json" else _CHUNK.findall(text)
        return Markup("".join(map(self._chunk, chunks)))

    def _chunk(self, text: str) -> str:
        if self._seconds_left <= 0:
            return _escaped(text)
        lexer, began = _lexer(self._language), thread_time()
        coloured = "".join(_spans(lexer, text))
        self._seconds_left -= thread_time() - began
        return coloured


def highlighted(text: str, language: str = "json") -> Markup:
    return Highlighter(language)(text)


def _spans(lexer: Lexer, text: str) -> Iterator[str]:
    """The lexer picks only the colours. What is shown is cut from the text itself, so none of it is lost or changed."""
    start = 0
    # Lexers expect every line to end.
    for css_class, tokens in groupby(lexer.get_tokens_unprocessed(text + "\n"), lambda token: _css_class(token[1])):
        end = start + sum([len(token[2]) for token in tokens])
        escaped = _escaped(text[start:end])
        yield f'<span class="{css_class}">{escaped}</span>' if css_class and escaped else escaped
        start = end
    yield _escaped(text[start:])


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language)


@cache
def _css_class(token: _TokenType) -> str | None:
    return next((name for kind, name in _CSS_CLASSES.items() if kind in token.split()), None)


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
