"""Patterns of paths, as a manifest's `include` and `exclude` have them."""

import re
from collections.abc import Iterable

_WILDCARDS = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_TOKEN = re.compile(r"\\.|(?:\*\*+/)+|\*+|\{[^{}]*\}|.", re.DOTALL)
MAX_WILDCARDS = 6
"""In one pattern. Each further one multiplies the ways in which a path can fail to match."""


class Globs:
    """`*` and `?` stay within a name, `**` crosses folders, and `{a,b}` is either. A folder stands for all it holds."""

    def __init__(self, patterns: Iterable[str]) -> None:
        alternatives = "|".join(map(_translated, patterns)) or "(?!)"
        self._pattern = re.compile(f"(?:{alternatives})(?:/.*)?", re.DOTALL)

    def match(self, name: str) -> bool:
        """`name` is a relative path with forward slashes. The case of its extension does not matter."""
        stem, dot, extension = name.rpartition(".")
        return bool(self._pattern.fullmatch(name) or self._pattern.fullmatch(stem + dot + extension.lower()))


def escaped(name: str) -> str:
    """The pattern that matches just this path."""
    return re.sub(r"[\\*?{}]", r"\\\g<0>", name)


def wildcards_in(pattern: str) -> int:
    return sum(token.startswith("*") for token in _TOKEN.findall(pattern))


def _translated(pattern: str) -> str:
    pattern = pattern.removeprefix("./").strip("/")
    return ".*" if pattern in ("", ".") else "".join(map(_token, _TOKEN.findall(pattern)))


def _token(token: str) -> str:
    if token.startswith("**"):
        return _WILDCARDS["**/" if token.endswith("/") else "**"]
    if len(token) > 1 and token.startswith("{"):
        return f"(?:{'|'.join(map(re.escape, token[1:-1].split(',')))})"
    return _WILDCARDS.get(token) or re.escape(token[-1])
