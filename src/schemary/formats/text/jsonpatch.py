"""JSON Patch (RFC 6902) on a text. All that an operation does not touch stays as written, comments included."""

import json
import re
from typing import Any, NamedTuple

from schemary.formats.text import jsonpointer, jsontext
from schemary.formats.text.lines import indent_at, json_members, line_break

_read = json.JSONDecoder().raw_decode
_WIDEST_ON_ONE_LINE = 80
_REST_OF_LINE = re.compile(r"[ \t]*+(?=[\r\n])").match


class _Member(NamedTuple):
    start: int
    """Of its key, or of its value in an array."""
    value: int
    end: int


def applied(text: str, operation: dict[str, Any]) -> str:
    """For `add`, `replace` and `remove`. Raises LookupError or ValueError if the operation does not fit the text."""
    document, kind = _Document(text), operation["op"]
    steps = jsonpointer.steps(str(operation["path"]))
    if kind not in ("add", "replace", "remove"):
        raise ValueError(kind)
    if not steps:
        return document.replaced(document.root, operation["value"])
    *way, last = steps
    holder = document.root
    for step in way:
        holder = document.members(holder)[step].value
    members, is_array = document.members(holder), text[holder] == "["
    if kind == "remove":
        return document.without(members[last], list(members.values()))
    if kind == "replace" or (last in members and not is_array):
        return document.replaced(members[last].value, operation["value"])
    if is_array and last not in ("-", str(len(members))):
        return document.inserted(members[last], operation["value"])
    return document.appended(holder, None if is_array else last, operation["value"])


class _Document:
    def __init__(self, text: str) -> None:
        self._text, self._bare = text, jsontext.without_comments(text)
        self.root = len(self._bare) - len(self._bare.lstrip())
        _read(self._bare, self.root)
        self._space = "" if '":' in text and '": ' not in text and '" :' not in text else " "

    def members(self, holder: int) -> dict[str, _Member]:
        if self._bare[holder] not in "{[":
            raise LookupError(holder)
        found = json_members(self._bare, holder).items()
        return {key: _Member(start, value, _read(self._bare, value)[1]) for key, (start, value) in found}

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

    def appended(self, holder: int, key: str | None, value: Any) -> str:
        text, last = self._text, max(self.members(holder).values(), default=None)
        member = self._written(value, last.start if last else holder)
        if key is not None:
            member = f"{json.dumps(key, ensure_ascii=False)}:{self._space}{member}"
        if last is None:
            return text[: holder + 1] + member + text[holder + 1 :]
        gap, at = self._gap_before(last.start), last.end
        # A comment at the end of the last member's line stays with that member.
        if "\n" in gap and (rest := _REST_OF_LINE(self._bare, at)) and "/*" not in text[at : rest.end()]:
            at += len(text[at : rest.end()].rstrip("\r"))
        return f"{text[: last.end]},{text[last.end : at]}{gap}{member}{text[at:]}"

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


def _cut(text: str, start: int, end: int) -> str:
    """With its line, if nothing else is on it."""
    before = text[:start].rstrip(" \t")
    if before.endswith("\n") and (rest := _REST_OF_LINE(text, end)):
        return before[:-1].removesuffix("\r") + text[rest.end() :]
    return text[:start] + text[end:]
