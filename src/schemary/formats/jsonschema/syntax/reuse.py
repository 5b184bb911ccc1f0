"""Decodes a JSON text so that whatever is written as in an earlier text is the very object that was decoded from that.

Members are told apart by their bytes, white space aside, and never by their values, since Python takes 1 for true.
"""

from dataclasses import dataclass, field
from itertools import compress
from operator import ne
from typing import Any

import msgspec

from schemary.formats.limits import MAX_NESTING
from schemary.formats.text import jsontext

_SHORT = 200
"""A changed value of fewer bytes is quicker to decode whole than to split."""
_LEVELS = 24
"""How deep values are split. Each level scans the bytes of a changed value once more."""

_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
_ENCODER = msgspec.json.Encoder()

_Members = dict[Any, msgspec.Raw]


class NotReusable(Exception):
    """The text has to be parsed afresh, which also words any error."""


@dataclass(slots=True)
class Changes:
    """What of the earlier data is not in the new."""

    edited: list[Any] = field(default_factory=list)
    """Objects and arrays that were made anew, with their unchanged members."""
    dropped: list[Any] = field(default_factory=list)
    """Their members of which nothing is kept."""
    names: set[str | int] = field(default_factory=set)
    """Of their members that were added, changed or removed, and that hold a string or did."""


class Decoded:
    """An object or array, with its text."""

    def __init__(self, data: Any, text: msgspec.Raw) -> None:
        self._data = data
        self._members = _split(text, type(data))
        self._values = data if type(data) is dict else dict(enumerate(data))
        self._inner: dict[str | int, Decoded] = {}

    @classmethod
    def of(cls, text: str, data: Any) -> "Decoded":
        compact = _compact(text)
        _refuse_deep(compact)
        return cls(data, msgspec.Raw(compact))

    def revised(self, text: str) -> tuple[Any, Changes]:
        changes = Changes()
        return self._revised(msgspec.Raw(_compact(text)), changes, 0), changes

    def _revised(self, text: msgspec.Raw, changes: Changes, level: int) -> Any:
        before, members = self._members, _split(text, type(self._data))
        earlier = list(map(before.get, members))
        changed = list(compress(members, map(ne, members.values(), earlier)))
        values = members | self._values
        added = sum(name not in before for name in changed)
        removed = before.keys() - members.keys() if len(members) - added < len(before) else ()
        changes.edited.append(self._data)
        changes.dropped += map(values.pop, removed)
        whole = []
        for name in changed:
            if level < _LEVELS and name in before and (inner := self._splittable(name, members[name])):
                values[name] = inner._revised(members[name], changes, level + 1)
            else:
                whole.append(name)
                changes.dropped.append(self._values.get(name))
        if whole:
            written = _ENCODER.encode(list(map(members.get, whole)))
            _refuse_deep(written)
            values.update(zip(whole, jsontext.loads(written.decode()), strict=True))
        for name in (*whole, *removed):
            if str in (type(values.get(name)), type(self._values.get(name))):
                changes.names.add(name)
        return values if type(self._data) is dict else list(values.values())

    def _splittable(self, name: str | int, text: msgspec.Raw) -> "Decoded | None":
        """The member of that name, if both it and its new text are objects, or arrays that begin with one."""
        if len(text) < _SHORT:
            return None
        start = bytes(memoryview(text)[:2])
        if start not in (b'{"', b"[{") or start != bytes(memoryview(self._members[name])[:2]):
            return None
        if name not in self._inner:
            self._inner[name] = Decoded(self._values[name], self._members[name])
        return self._inner[name]


def _compact(text: str) -> bytes:
    try:
        return msgspec.json.format(text.removeprefix("\ufeff").encode(), indent=-1)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise NotReusable from None


def _split(text: msgspec.Raw, kind: type) -> _Members:
    try:
        if kind is list:
            return dict(enumerate(_ARRAY.decode(text)))
        members = _OBJECT.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise NotReusable from None
    # Of two members with one name, the first would go unchecked.
    if len(_ENCODER.encode(members)) != len(text):
        _refuse_deep(bytes(text))
        jsontext.loads(bytes(text).decode())
    return members


def _refuse_deep(text: bytes) -> None:
    """Near the limit on nesting, whether a schema is refused depends on the order in which its parts are read."""
    limit = MAX_NESTING - _LEVELS - 1
    if len(text) > 2 * limit and jsontext.depth(text) > limit:
        raise NotReusable
