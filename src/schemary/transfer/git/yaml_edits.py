"""Change some values of a YAML text and leave every other character as it is. No comment is lost.

A round-trip library would print the whole text again, in its own indentation and line width.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

import yaml

from schemary.formats.text import yamltext

_LINE = re.compile(r"[^\n\x85\u2028\u2029]*.?", re.DOTALL)
_COMMENT = re.compile(r"#.*")


@dataclass
class _Node:
    start: int
    end: int
    anchor: str | None = None
    alias: str | None = None
    scalar: str | None = None
    is_block: bool = False
    children: list["_Node"] = field(default_factory=list)
    """A mapping's are its keys and values in turn."""

    def walk(self) -> Iterator["_Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def edited(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """`old` is what the text means, which it may spell in another way. Only what differs in `new` is written."""
    editor = _Editor(text if text.endswith("\n") else text + "\n")
    root = editor.parse()
    if not editor.change_within(root, old, new):
        editor.replace(root.start, [root], yamltext.dumps(new))
    return editor.result()


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._edits: list[tuple[int, int, str]] = []
        self._changed_anchors: set[str] = set()
        """An alias of one of these has to be written out, or it would change too."""

    def parse(self) -> _Node:
        lines = [0, *accumulate(map(len, _LINE.findall(self._text)))]
        events: Iterator[Any] = yaml.parse(self._text, yaml.CSafeLoader)
        unfinished = [_Node(0, 0)]
        for event in events:
            start, end = (lines[mark.line] + mark.column for mark in (event.start_mark, event.end_mark))
            if isinstance(event, yaml.CollectionEndEvent):
                node = unfinished.pop()
                node.end = node.children[-1].end if node.is_block else end
            elif isinstance(event, yaml.NodeEvent):
                node = _Node(start, start + len(self._text[start:end].rstrip()), scalar=getattr(event, "value", None))
                if isinstance(event, yaml.AliasEvent):
                    node.alias = event.anchor
                else:
                    node.anchor = event.anchor
                unfinished[-1].children.append(node)
                if isinstance(event, yaml.CollectionStartEvent):
                    node.is_block = not event.flow_style
                    unfinished.append(node)
        return unfinished[0].children[0]

    def result(self) -> str:
        parts, done = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            parts += [self._text[done:start], text]
            done = max(done, end)
        return "".join([*parts, self._text[done:]])

    def change_within(self, node: _Node, old: Any, new: Any) -> bool:
        """False if the node has to be replaced whole."""
        if old == new and not self._has_stale_alias(node):
            return True
        if not (node.is_block and new and type(old) is type(new)):
            return False
        if isinstance(new, list):
            self._change_items(node, old, new)
        elif any(key.scalar in ("<<", None) for key in node.children[::2]):
            return False
        else:
            self._change_keys(node, old, new)
        if node.anchor:
            self._changed_anchors.add(node.anchor)
        return True

    def replace(self, start: int, nodes: list[_Node], text: str) -> None:
        """From `start` to the end of the nodes. Comments among them move above. An empty text removes them."""
        end, line = nodes[-1].end, self._line_start(start)
        inner = [each for node in nodes for each in node.walk()]
        self._changed_anchors.update(each.anchor for each in inner if each.anchor)
        scalars = [bound for each in inner if each.scalar is not None for bound in (each.start, each.end)]
        bounds = [start, *scalars, end]
        gaps = (self._text[since:until] for since, until in zip(bounds[::2], bounds[1::2], strict=True))
        margin = " " * (start - line)
        comments = "".join(f"{margin}{comment}\n" for gap in gaps for comment in _COMMENT.findall(gap))
        self._edits.append((line, line, comments))
        if not text and not (self._text[line:start] + self._text[end : self._next_line(end)]).strip():
            start, end = line, self._next_line(end)
        self._edits.append((start, end, _indented(text, margin).removeprefix(margin).removesuffix("\n")))

    def _change_keys(self, node: _Node, old: dict[str, Any], new: dict[str, Any]) -> None:
        keys = node.children[::2]
        for key, value in zip(keys, node.children[1::2], strict=True):
            name = key.scalar or ""
            if self.change_within(value, old.get(name), new.get(name)):
                continue
            text = self._dumped({name: new[name]}, like=value) if name in new else ""
            self.replace(key.start, [key, value], text)
        written = {key.scalar for key in keys}
        if added := {name: value for name, value in new.items() if name not in written and value != old.get(name)}:
            self._insert(self._next_line(node.end), yamltext.dumps(added), like=keys[0].start)

    def _change_items(self, node: _Node, old: list[Any], new: list[Any]) -> None:
        dashes = [self._text.rindex("-", 0, item.start) for item in node.children]
        matcher = SequenceMatcher(None, list(map(_identity, old)), list(map(_identity, new)), autojunk=False)
        for _, since, until, new_since, new_until in matcher.get_opcodes():
            values = new[new_since:new_until]
            for index in range(since, until):
                item, value, values = node.children[index], values[:1], values[1:]
                if not value:
                    self.replace(dashes[index], [item], "")
                elif not self.change_within(item, old[index], value[0]):
                    self.replace(dashes[index], [item], self._dumped(value, like=item))
            if values:
                at = self._next_line(node.children[until - 1].end) if until else self._line_start(dashes[0])
                self._insert(at, yamltext.dumps(values), like=dashes[0])

    def _dumped(self, entry: dict[str, Any] | list[Any], *, like: _Node) -> str:
        """One key or one item. A value that was written on one line, in braces or brackets, stays so."""
        if like.is_block or not like.children or "\n" in self._text[like.start : like.end]:
            return yamltext.dumps(entry)
        flow = yamltext.dumps(entry, flow=True).strip()[1:-1]
        return flow if isinstance(entry, dict) else f"- {flow}"

    def _insert(self, at: int, text: str, *, like: int) -> None:
        self._edits.append((at, at, _indented(text, " " * (like - self._line_start(like)))))

    def _has_stale_alias(self, node: _Node) -> bool:
        return bool(self._changed_anchors) and any(each.alias in self._changed_anchors for each in node.walk())

    def _line_start(self, position: int) -> int:
        return self._text.rfind("\n", 0, position) + 1

    def _next_line(self, position: int) -> int:
        return self._text.index("\n", position) + 1


def _identity(item: Any) -> str:
    """A version is known by its file, and a rule or a reference by its name."""
    return str(item.get("file", item.get("name", item)) if isinstance(item, dict) else item)


def _indented(text: str, margin: str) -> str:
    return re.sub(r"(?m)^(?=.)", margin, text)
