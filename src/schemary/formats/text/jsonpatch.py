"""JSON Patch (RFC 6902) on a text. All that an operation does not touch stays as written, comments included."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from schemary.formats.text import jsonpointer, jsontext
from schemary.formats.text.lines import indent_at, json_members, line_break

_read = json.JSONDecoder().raw_decode
_WIDEST_ON_ONE_LINE = 80
_REST_OF_LINE = re.compile(r"[ \t]*+(?=[\r\n])").match

Insertion = tuple[int, str]
"""An offset, and the text to put there."""


class _Member(NamedTuple):
    start: int
    """Of its key, or of its value in an array."""
    value: int
    end: int


def all_applied(text: str, operations: Sequence[dict[str, Any]]) -> str:
    """As `applied` for each in turn. A patch that gives many objects a new member each reads the text only once."""
    insertions = _additions(text, operations) if len(operations) > 1 else None
    if insertions is not None:
        return _with(text, insertions)
    for operation in operations:
        text = applied(text, operation)
    return text


def _additions(text: str, operations: Sequence[dict[str, Any]]) -> list[Insertion] | None:
    """None unless each operation adds a member to an object of its own."""
    document, holders = _Document(text), set()
    insertions = []
    for operation in operations:
        steps = jsonpointer.steps(str(operation["path"]))
        if operation["op"] != "add" or not steps:
            return None
        try:
            holder = document.holder(steps[:-1])
        except LookupError:
            return None
        if text[holder] != "{" or holder in holders or steps[-1] in document.members(holder):
            return None
        holders.add(holder)
        insertions += document.appending(holder, steps[-1], operation["value"])
    return insertions


def applied(text: str, operation: dict[str, Any]) -> str:
    """For `add`, `replace` and `remove`. Raises LookupError or ValueError if the operation does not fit the text."""
    document, kind = _Document(text), operation["op"]
    steps = jsonpointer.steps(str(operation["path"]))
    if kind not in ("add", "replace", "remove"):
        raise ValueError(kind)
    if not steps:
        return document.replaced(document.root, operation["value"])
    *way, last = steps
    holder = document.holder(way)
    members, is_array = document.members(holder), text[holder] == "["
    if kind == "remove":
        return document.without(members[last], list(members.values()))
    if kind == "replace" or (last in members and not is_array):
        return document.replaced(members[last].value, operation["value"])
    if is_array and last not in ("-", str(len(members))):
        return document.inserted(members[last], operation["value"])
    return _with(text, document.appending(holder, None if is_array else last, operation["value"]))


class _Document:
    def __init__(self, text: str) -> None:
        self._text, self._bare = text, jsontext.without_comments(text)
        self.root = len(self._bare) - len(self._bare.lstrip())
        _read(self._bare, self.root)
        self._space = "" if '":' in text and '": ' not in text and '" :' not in text else " "
        self._members: dict[int, dict[str, _Member]] = {}

    def holder(self, steps: Sequence[str]) -> int:
        holder = self.root
        for step in steps:
            holder = self.members(holder)[step].value
        return holder

    def members(self, holder: int) -> dict[str, _Member]:
        if self._bare[holder] not in "{[":
            raise LookupError(holder)
        if holder not in self._members:
            found = json_members(self._bare, holder).items()
            self._members[holder] = {key: _Member(start, at, _read(self._bare, at)[1]) for key, (start, at) in found}
        return self._members[holder]

    def replaced(self, at: int, value: Any) -> str:
        """A type that goes into a union, or comes out of one, keeps its own text."""
        text, (old, end) = self._text, _read(self._bare, at)
        if isinstance(old, dict) and isinstance(value, list) and old in value:
            items = [text[at:end] if item == old else self._written(item, at) for item in value]
            written = "[" + f",{self._space}".join(items) + "]"
        elif isinstance(old, list) and isinstance(value, dict) and value in old:
            kept = self.members(at)[str(old.index(value))]
            written = text[kept.value : kept.end]
        else:
            written = self._written(value, at)
        return text[:at] + written + text[end:]

    def inserted(self, before: _Member, value: Any) -> str:
        at = before.start
        return f"{self._text[:at]}{self._written(value, at)},{self._gap_before(at)}{self._text[at:]}"

    def appending(self, holder: int, key: str | None, value: Any) -> list[Insertion]:
        text, last = self._text, max(self.members(holder).values(), default=None)
        member = self._written(value, last.start if last else holder)
        if key is not None:
            member = f"{json.dumps(key, ensure_ascii=False)}:{self._space}{member}"
        if last is None:
            return [(holder + 1, member)]
        gap, at = self._gap_before(last.start), last.end
        # A comment at the end of the last member's line stays with that member.
        if "\n" in gap and (rest := _REST_OF_LINE(self._bare, at)) and "/*" not in text[at : rest.end()]:
            at += len(text[at : rest.end()].rstrip("\r"))
        return [(last.end, ","), (at, gap + member)]

    def without(self, member: _Member, members: list[_Member]) -> str:
        text, start, end = self._text, member.start, member.end
        if member != max(members):
            comma = self._bare.index(",", end)
            text = text[:comma] + text[comma + 1 :]
            return _cut(text, start, len(text) - len(text[end:].lstrip(" ")))
        if len(members) == 1:
            return _cut(text, start, end)
        comma = self._bare.rindex(",", 0, start)
        if not text[comma + 1 : start].strip(" "):
            return text[:comma] + text[end:]
        text = _cut(text, start, end)
        return text[:comma] + text[comma + 1 :]

    def _gap_before(self, at: int) -> str:
        indent = indent_at(self._text, at)
        return line_break(self._text) + indent if self._text.endswith("\n" + indent, 0, at) else self._space

    def _written(self, value: Any, at: int) -> str:
        line = json.dumps(value, ensure_ascii=False, separators=(f",{self._space}", f":{self._space}"))
        if len(line) <= _WIDEST_ON_ONE_LINE or "\n" not in self._text.strip():
            return line
        lines = json.dumps(value, ensure_ascii=False, indent=2)
        return lines.replace("\n", line_break(self._text) + indent_at(self._text, at))


def _with(text: str, insertions: Sequence[Insertion]) -> str:
    pieces, end = [], 0
    for at, inserted in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += [text[end:at], inserted]
        end = at
    return "".join(pieces) + text[end:]


def _cut(text: str, start: int, end: int) -> str:
    """With its line, if nothing else is on it."""
    before = text[:start].rstrip(" \t")
    if before.endswith("\n") and (rest := _REST_OF_LINE(text, end)):
        return before[:-1].removesuffix("\r") + text[rest.end() :]
    return text[:start] + text[end:]
