"""YAML text to JSON data and back.

The tree is built from the parser's events, so that depth and aliases are bounded as they are met. Scalars follow
YAML 1.2, as OpenAPI and AsyncAPI ask: `no` and `2024-01-01` are strings, and so is every key.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import yaml

from schemary.formats.errors import InvalidSchema
from schemary.formats.text.jsontext import MAX_JSON_DEPTH

MAX_ALIASED = 2_000_000
"""Characters that aliases may add to a document, with ten more counted for each value."""

_WORDS = {word: value for value in (True, False) for word in (str(value), str(value).lower(), str(value).upper())}
_CONSTANTS: dict[str, bool | None] = {**_WORDS, **dict.fromkeys(("", "~", "null", "Null", "NULL"))}
_NUMBER = re.compile(
    r"([-+]?\d{1,300})|(0x[\da-fA-F]{1,200}|0o[0-7]{1,200})|[-+]?(?:\.\d+|\d++\.?\d*+)(?:[eE][-+]?\d+)?"
)
_STANDARD = "tag:yaml.org,2002:"
_MERGE = object()


@dataclass(slots=True)
class _Value:
    data: Any
    size: int = 10
    height: int = 0
    anchor: str | None = None
    key: Any = None
    """In a mapping, the key whose value comes next."""
    merged: Sequence[Any] = ()


def loads(text: str, *, typed: bool = True) -> Any:
    """Unless it is `typed`, numbers and booleans stay the text that was written."""
    builder = _Builder(typed=typed)
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        reason = f"not valid YAML: {error.problem}"
        if reason.endswith("cannot start any token"):
            reason += "; indent with spaces, not tabs, and quote a value that starts with @, ` or %"
        raise _invalid(reason, error.problem_mark) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InvalidSchema(f"not valid YAML: {str(error).splitlines()[0]}") from None
    if not builder.documents:
        raise InvalidSchema("the document is empty")
    return builder.documents[0]


def dumps(data: Any, *, flow: bool = False) -> str:
    """With `flow`, in braces and brackets, on one line."""
    width = 2**31 - 1 if flow else None
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=flow, width=width)


def locate(text: str, steps: Sequence[str]) -> tuple[int, int] | None:
    """The line and column of the value at `steps`, or of its nearest ancestor, in a text that `loads` takes."""
    try:
        node: Any = yaml.compose(text, yaml.CSafeLoader)
    except (yaml.YAMLError, UnicodeError):
        return None
    mark = node.start_mark
    for step in steps:
        entries = {}
        if isinstance(node, yaml.MappingNode):
            entries = {key.value: (key, value) for key, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            entries = {str(index): (item, item) for index, item in enumerate(node.value)}
        if step not in entries:
            break
        mark, node = entries[step][0].start_mark, entries[step][1]
    return mark.line + 1, mark.column + 1


class _Dumper(yaml.CSafeDumper):
    """Also quotes strings that only YAML 1.2 reads as numbers, such as `1e3`."""


_Dumper.add_implicit_resolver(
    f"{_STANDARD}float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$|0o\d+$|0\d+$"), "-+.0123456789"
)


class _Builder:
    def __init__(self, *, typed: bool) -> None:
        self._typed = typed
        self.documents: list[Any] = []
        self._open: list[_Value] = []
        self._anchors: dict[str, _Value] = {}
        self._aliased = 0

    def take(self, event: Any) -> None:
        kind = type(event)
        if getattr(event, "tag", None) and not event.tag.startswith(_STANDARD):
            reason = f"the YAML tag {event.tag} has no meaning in JSON; quote a value that starts with !"
            raise _invalid(reason, event.start_mark)
        if kind is yaml.ScalarEvent:
            data = _scalar(event)
            data = data if self._typed or data is None else event.value
            self._add(_Value(data, len(event.value) + 10, anchor=event.anchor), event)
        elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
            self._open.append(_Value({} if kind is yaml.MappingStartEvent else [], anchor=event.anchor))
            self._check_depth(0, event)
        elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            value = self._open.pop()
            for source in value.merged:
                value.data.update({key: item for key, item in source.items() if key not in value.data})
            self._add(value, event)
        elif kind is yaml.AliasEvent:
            self._add(self._alias(event), event)

    def _alias(self, event: Any) -> _Value:
        if (value := self._anchors.get(event.anchor)) is None:
            raise _invalid(f"the alias *{event.anchor} needs an anchor that ends before it", event.start_mark)
        self._aliased += value.size
        if self._aliased > MAX_ALIASED:
            raise _invalid(f"aliases expand to more than {MAX_ALIASED:,} characters", event.start_mark)
        self._check_depth(value.height, event)
        return value

    def _check_depth(self, below: int, event: Any) -> None:
        if len(self._open) + below > MAX_JSON_DEPTH:
            raise _invalid(f"the document is nested more than {MAX_JSON_DEPTH} deep", event.start_mark)

    def _add(self, value: _Value, event: Any) -> None:
        if value.anchor:
            self._anchors[value.anchor] = value
        if not self._open:
            if self.documents and value.data is not None:
                raise _invalid("the text holds more than one YAML document", event.start_mark)
            self.documents.append(value.data)
            return
        parent = self._open[-1]
        parent.size += value.size
        parent.height = max(parent.height, value.height + 1)
        if type(parent.data) is list:
            parent.data.append(value.data)
        elif parent.key is None:
            parent.key = _key(parent, value, event)
        elif parent.key is _MERGE:
            parent.key = None
            parent.merged = value.data if isinstance(value.data, list) else [value.data]
            if not all(isinstance(source, dict) for source in parent.merged):
                raise _invalid("<< merges only mappings", event.start_mark)
        else:
            parent.data[parent.key], parent.key = value.data, None


def _key(parent: _Value, value: _Value, event: Any) -> object:
    key = getattr(event, "value", value.data)
    if not isinstance(key, str):
        raise _invalid("a key must be a string; quote it if it holds { or [", event.start_mark)
    if key in parent.data:
        raise _invalid(f"the key {key!r} appears twice", event.start_mark)
    return _MERGE if key == "<<" and not getattr(event, "style", None) else key


def _scalar(event: Any) -> Any:
    text = event.value
    if event.tag == f"{_STANDARD}str" or (event.style and not event.tag):
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number[1] or number[2]:
        return int(text, 10 if number[1] else 0)
    return float(text) if isfinite(float(text)) else text


def _invalid(reason: str, mark: Any) -> InvalidSchema:
    return InvalidSchema(reason, mark.line + 1, mark.column + 1) if mark else InvalidSchema(reason)
