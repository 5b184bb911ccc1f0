"""A stored file as its author writes it: the stretches of a valid text that spell the file's own nodes.

The stored text is a print, without the author's comments and layout, so a new text is matched against this instead.
"""

from array import array
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from schemary.formats import effort
from schemary.formats.protobuf.reuse import twins
from schemary.formats.protobuf.syntax.parser import Parser
from schemary.formats.protobuf.syntax.tree import Enum, Field, File, Message

_LISTS = {
    "field": "fields",
    "oneof": "oneofs",
    "message": "messages",
    "enum": "enums",
    "service": "services",
    "option": "options",
    "import": "imports",
    "reserved": "reserved",
    "extensions": "extensions",
}
"""For each kind of statement that can be shared, its parent's list of such nodes."""

_LONGEST_RUN = 1024
"""Statements that are compared at once. It bounds what one edit costs in a long file."""


class Statement(NamedTuple):
    start: int
    """Where the statement before it ends. So it takes in the comments above it, and ends with `;` or `}`."""
    end: int
    kind: str
    node: Any


class Stepwise(Parser):
    """Takes the statements of files and messages one at a time."""

    def step(self, parent: File | Message) -> str:
        """The next statement's first token, or `;` if the statement is already taken. Empty at the parent's end."""
        if isinstance(parent, File):
            return self.take()
        count = len(parent.fields)
        self._plain_fields(parent.fields, "", once=True)
        if len(parent.fields) > count:
            return ";"
        token = self.take()
        if not token:
            raise self.expected('"}"')
        return "" if token == "}" else token


class Recorder(Stepwise):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.statements: dict[File | Message, list[Statement]] = {}

    def _members(self, parent: File | Message) -> Iterator[str]:
        found = self.statements[parent] = []
        lists = [(kind, getattr(parent, name)) for kind, name in _LISTS.items() if hasattr(parent, name)]
        fields: Sequence[Field] = getattr(parent, "fields", ())
        # A oneof adds fields as well, so fields are the last to be looked at.
        lists.reverse()
        while True:
            start, count = self.end, len(fields)
            if not (token := self.step(parent)):
                return
            if len(fields) > count:
                found.append(Statement(start, self.end, "field", fields[-1]))
                continue
            effort.check()
            before = [len(nodes) for _, nodes in lists]
            if token != ";":
                yield token
            grown = ((kind, nodes[-1]) for (kind, nodes), size in zip(lists, before, strict=True) if len(nodes) > size)
            found.append(Statement(start, self.end, *next(grown, ("", None))))


class Body:
    """The statements of one file or message that can be shared, numbered in the author's order."""

    __slots__ = ("after", "bodies", "ends", "gaps", "lists", "names", "starts", "stored", "unwritten")

    def __init__(self, stored: File | Message) -> None:
        self.stored = stored
        self.starts, self.ends = array("l"), array("l")
        self.gaps: list[int] = []
        """The statements that start a new stretch of the text, and last their count."""
        self.lists: dict[str, tuple[list[Any], array[int]]] = {}
        """By the name of a parent's list: its shared nodes, and for each statement how many of them precede it."""
        self.after: dict[str, int] = {}
        """By a node's name, the statement that follows it."""
        self.bodies: dict[str, Body] = {}
        """Of the messages within it."""
        self.names: frozenset[str] = frozenset()
        """Of the stored message's fields."""
        self.unwritten: list[Field] = []
        """The stored message's fields that no statement spells."""


class Outline:
    def __init__(self, recorded: Recorder, stored: File) -> None:
        """`recorded` has read a valid file with the syntax of `stored`. Only its text is kept."""
        self.stored, self.text = stored, recorded.text
        self.size = 0
        """How many statements can be shared."""
        self.users: dict[str, list[int]] = {}
        """By a type's name without its scope, where the statements that use such a type start."""
        self.printed: dict[Field | Message, str] = {}
        """The text of the stored nodes that have been printed."""
        self.head = _head(recorded)
        """The start of the text, if that has the syntax and the package and nothing else."""
        self.body, _ = self._body(recorded.statements, recorded.file, stored)

    def _body(
        self, statements: dict[File | Message, list[Statement]], written: File | Message, stored: File | Message
    ) -> tuple[Body, bool]:
        """And whether the two have the same members."""
        effort.check()
        body, whole = Body(stored), True
        fields = stored.by_number if isinstance(stored, Message) else {}
        named = {
            (kind, node.name): node
            for kind in ("oneof", "message", "enum", "service")
            for node in getattr(stored, _LISTS[kind], ())
        }
        shared: list[Statement] = []
        for start, end, kind, node in statements[written]:
            if kind == "field":
                twin = fields.get(node.number)
                same = twin is not None and twins.same_field(node, twin)
            elif kind == "message":
                twin = named.get((kind, node.name))
                same = twin is not None and self._message(statements, node, twin, body)
            elif kind in _SAME:
                twin = named.get((kind, node.name))
                same = twin is not None and _SAME[kind](node, twin)
            else:
                # These nodes link to nothing, so the author's serve as well as the stored ones.
                twin, same = node, bool(kind)
            if same:
                shared.append(Statement(start, end, kind, twin))
            elif kind:
                whole = False
            if name := getattr(node, "name", None):
                body.after[name] = len(shared)
        self._fill(body, shared)
        return body, whole

    def _message(
        self, statements: dict[File | Message, list[Statement]], written: Message, stored: Message, parent: Body
    ) -> bool:
        """Outline a message, and say whether the stored one can stand for all of it."""
        names = frozenset([field.name for field in stored.fields])
        if stored.map_entry or not len(stored.fields) == len(stored.by_number) == len(names):
            return False
        body, whole = self._body(statements, written, stored)
        parent.bodies[stored.name] = body

        def shared(name: str) -> list[Any]:
            return body.lists[name][0] if name in body.lists else []

        spelled = set(shared("fields"))
        body.names, body.unwritten = names, [field for field in stored.fields if field not in spelled]
        return (
            whole
            and not (written.extends or stored.extends)
            and _outside_oneofs(shared("fields")) == _outside_oneofs(stored.fields)
            and all(shared(name) == getattr(stored, name) for name in ("oneofs", "messages", "enums"))
            and twins.same_heading(written, stored)
            and twins.same_ranges(written.extensions, stored.extensions)
        )

    def _fill(self, body: Body, shared: list[Statement]) -> None:
        self.size += len(shared)
        kinds = {statement.kind for statement in shared}
        lists = body.lists = {_LISTS[kind]: ([], array("l", [0])) for kind in kinds}
        if "oneof" in kinds:
            lists["fields"] = [], array("l", [0])
        last = shared[0].start if shared else 0
        for index, (start, end, kind, node) in enumerate(shared):
            if start != last or index % _LONGEST_RUN == _LONGEST_RUN - 1:
                body.gaps.append(index)
            body.starts.append(start)
            body.ends.append(last := end)
            lists[_LISTS[kind]][0].append(node)
            if kind == "oneof":
                lists["fields"][0].extend(node.fields)
            for nodes, counts in lists.values():
                counts.append(len(nodes))
            for target in _targets(kind, node):
                if target:
                    self.users.setdefault(target.name, []).append(start)
        body.gaps.append(len(shared))


_SAME: dict[str, Any] = {"oneof": twins.same_oneof, "enum": twins.same_enum, "service": twins.same_service}


def _head(recorded: Recorder) -> str:
    file = recorded.file
    places = [at for value, at in ((file.syntax, file.syntax_at), (file.package, file.package_at)) if value]
    leading = recorded.statements[file][: len(places)]
    return recorded.text[: leading[-1].end] if places and max(places) < leading[-1].end else ""


def _targets(kind: str, node: Any) -> Sequence[Message | Enum | None]:
    if kind == "field":
        return (node.target,)
    if kind == "oneof":
        return [field.target for field in node.fields]
    return [target for method in node.methods for target in method.targets] if kind == "service" else ()


def _outside_oneofs(fields: list[Field]) -> list[Field]:
    return [field for field in fields if not field.oneof]
