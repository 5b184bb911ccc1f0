"""Lines and columns in a text: of a character, and of what a JSON Pointer names in JSON or YAML."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

from schemary.formats.text import jsonpointer, jsontext

Members = dict[str, tuple[int, Any]]
"""For each key or index of a container: the offset that stands for it, and its value as a node."""

_SPACE = re.compile(r"[ \t\r\n]*")
_SEPARATOR = re.compile(r"[ \t\r\n]*[,:]?[ \t\r\n]*")
_skip = json.JSONDecoder(parse_int=str).raw_decode


class Lines:
    """Make one for a text and ask it about every finding: each container is read once, and only if asked for."""

    def __init__(self, text: str) -> None:
        self._text = text.removeprefix("\ufeff")
        self._starts = [0, *[found.end() for found in re.finditer(r"\r\n?|\n", self._text)]]
        self._tree: tuple[int, Hashable, Callable[[Any], Members]] | None = None

    def at(self, offset: int) -> tuple[int, int]:
        """The line and column of a character, both from 1. A byte order mark does not count."""
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def of(self, pointer: str) -> tuple[int, int]:
        """The line and column of a member's key or of an array's item, or else of the last one on the pointer's way."""
        if self._tree is None:
            text = self._text
            self._tree = _json_tree(text) or _json_tree(jsontext.without_comments(text)) or _yaml_tree(text)
        offset, node, members_of = self._tree
        for step in jsonpointer.steps(pointer):
            members = members_of(node)
            if step not in members:
                break
            offset, node = members[step]
        return self.at(offset)


def indent_at(text: str, offset: int) -> str:
    """Of the line that a character is on."""
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def line_break(text: str) -> str:
    return "\r\n" if text.endswith("\r", 0, max(text.find("\n"), 0)) else "\n"


def _json_tree(text: str) -> tuple[int, int, Callable[[int], Members]] | None:
    """A node is the offset of a value."""
    start = _after(_SPACE, text, 0)
    try:
        _, end = _skip(text, start)
    except (ValueError, RecursionError):
        return None
    return None if text[end:].strip() else (start, start, cache(partial(json_members, text)))


def json_members(text: str, start: int) -> Members:
    members: Members = {}
    if text[start] not in "{[":
        return members
    offset = _after(_SPACE, text, start + 1)
    while text[offset] not in "}]":
        key, value = str(len(members)), offset
        if text[start] == "{":
            key, end = _skip(text, offset)
            value = _after(_SEPARATOR, text, end)
        members[key] = offset, value
        offset = _after(_SEPARATOR, text, _skip(text, value)[1])
    return members


def _after(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.match(text, offset)
    return found.end() if found else offset


def _yaml_tree(text: str) -> tuple[int, Hashable, Callable[[Any], Members]]:
    import yaml

    @cache
    def members_of(node: Any) -> Members:
        if isinstance(node, yaml.MappingNode):
            return {str(key.value): (key.start_mark.index, value) for key, value in node.value}
        if isinstance(node, yaml.SequenceNode):
            return {str(index): (item.start_mark.index, item) for index, item in enumerate(node.value)}
        return {}

    try:
        root: Any = yaml.compose(text, yaml.CSafeLoader)
    except (yaml.YAMLError, UnicodeError):
        root = None
    return root.start_mark.index if root else 0, root, members_of
