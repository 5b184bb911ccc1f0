"""A stored file as its author writes it: the stretches of a valid text that spell the file's own nodes.

The stored text is a print, without the author's comments and layout, so a new text is matched against this instead.
"""

from array import array
from collections.abc import Iterator
from typing import Any, NamedTuple

from schemary.formats import effort
from schemary.formats.protobuf.reuse import twins
from schemary.formats.protobuf.syntax.parser import Parent, Parser
from schemary.formats.protobuf.syntax.tree import Enum, Field, File, Message

_LISTS = {
    "field": "fields",
    "constant": "constants",
    "rpc": "methods",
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
_PARENTS = ("oneof", "message", "enum", "service")
_NAMED = ("constant", "rpc", *_PARENTS)

_LONGEST_RUN = 1024
"""Statements that are compared at once. It bounds what one edit costs in a long file."""


class Statement(NamedTuple):
    start: int
    """Where the statement before it ends. So it takes in the comments above it, and ends with `;` or `}`."""
    end: int
    kind: str
    node: Any


class Stepwise(Parser):
    """Takes statements one at a time."""

    def step(self, parent: Parent) -> str:
        """The next statement's first token, or `;` if the statement is already taken. Empty at the parent's end."""
        if isinstance(parent, File):
            return self.take()
        start = self.end
        self._plain_members(parent, once=True)
        if self.end > start:
            return ";"
        token = self.take()
        if not token:
            raise self.expected('"}"')
        return "" if token == "}" else token


def last_read(parent: Parent, token: str) -> str:
    """A guess at the name that was declared by the statement just read, given what `step` returned for it."""
    nodes = getattr(parent, _LISTS[token] if token in _NAMED or token == "option" else "fields", None)
    if isinstance(parent, Enum) and not nodes:
        nodes = parent.constants
    return nodes[-1].name if nodes else ""


class Recorder(Stepwise):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.statements: dict[Parent, list[Statement]] = {}

    def _members(self, parent: Parent) -> Iterator[str]:
        found = self.statements[parent] = []
        # A oneof adds fields as well, so fields are the last to be looked at.
        lists = [(kind, getattr(parent, name)) for kind, name in reversed(_LISTS.items()) if hasattr(parent, name)]
        sizes = [0] * len(lists)
        while True:
            start, kind, node = self.end, "", None
            if not (token := self.step(parent)):
                return
            if token != ";":
                effort.check()
                yield token
            for index, (each, nodes) in enumerate(lists):
                if len(nodes) > sizes[index]:
                    sizes[index] = len(nodes)
                    if not kind:
                        kind, node = each, nodes[-1]
            found.append(Statement(start, self.end, kind, node))


class Body:
    """The statements of one parent that can be shared, numbered in the author's order."""

    __slots__ = ("after", "bodies", "ends", "gaps", "lists", "names", "starts", "stored", "unwritten")

    def __init__(self, stored: Parent) -> None:
        self.stored = stored
        self.starts, self.ends = array("l"), array("l")
        self.gaps: list[int] = []
        """The statements that start a new stretch of the text, and last their count."""
        self.lists: dict[str, tuple[list[Any], array[int]]] = {}
        """By the name of a parent's list: its shared nodes, and for each statement how many of them precede it."""
        self.after: dict[str, int] = {}
        """By a node's name, the statement that follows it."""
        self.bodies: dict[tuple[type, str], Body] = {}
        """Of the parents within it, by their classes and names."""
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
        self.printed: dict[Field | Message | Enum, str] = {}
        """The text of the stored nodes that have been printed."""
        self.head = _head(recorded)
        """The start of the text, if that has the syntax and the package and nothing else."""
        self.body = Body(stored)
        self._match(recorded.statements, recorded.file, self.body)

    def _match(self, statements: dict[Parent, list[Statement]], written: Parent, body: Body) -> bool:
        """Fill the body, and say whether every member of `written` has a twin."""
        effort.check()
        stored, whole = body.stored, True
        fields = {field.number: field for field in getattr(stored, "fields", ())}
        named = {(kind, node.name): node for kind in _NAMED for node in getattr(stored, _LISTS[kind], ())}
        shared: list[Statement] = []
        for start, end, kind, node in statements[written]:
            if kind == "field":
                twin = fields.get(node.number)
                same = twin is not None and twins.same_field(node, twin)
            elif kind not in _NAMED:
                # These nodes link to nothing, so the author's serve as well as the stored ones.
                twin, same = node, bool(kind)
            elif (twin := named.get((kind, node.name))) is None:
                same = False
            elif kind in _PARENTS:
                same = self._parent(statements, node, twin, body)
            else:
                same = twins.same_method(node, twin) if kind == "rpc" else twins.same_constant(node, twin)
            if same:
                shared.append(Statement(start, end, kind, twin))
            elif kind:
                whole = False
            if name := getattr(node, "name", None):
                body.after[name] = len(shared)
        self._fill(body, shared)
        return whole

    def _parent(self, statements: dict[Parent, list[Statement]], written: Parent, stored: Any, outer: Body) -> bool:
        """Outline a parent, and say whether the stored one can stand for all of it."""
        body = Body(stored)
        if isinstance(stored, Message):
            body.names = frozenset([field.name for field in stored.fields])
            if stored.map_entry or not len(stored.fields) == len(stored.by_number) == len(body.names):
                return False
        outer.bodies[type(stored), stored.name] = body
        whole = self._match(statements, written, body)
        shared = {name: nodes for name, (nodes, _) in body.lists.items()}
        fields, own = shared.get("fields", []), getattr(stored, "fields", [])
        if isinstance(stored, Message):
            spelled = set(fields)
            body.unwritten = [field for field in own if field not in spelled]
            # Oneofs are printed after the other fields, wherever they were written.
            fields, own = _outside_oneofs(fields), _outside_oneofs(own)
        if not whole or fields != own or not twins.same_heading(written, stored):
            return False
        return all(shared.get(_LISTS[kind], []) == getattr(stored, _LISTS[kind], []) for kind in _NAMED)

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
            for target in (node.target,) if kind == "field" else node.targets if kind == "rpc" else ():
                if target:
                    self.users.setdefault(target.name, []).append(start)
        body.gaps.append(len(shared))


def _head(recorded: Recorder) -> str:
    file = recorded.file
    places = [at for value, at in ((file.syntax, file.syntax_at), (file.package, file.package_at)) if value]
    leading = recorded.statements[file][: len(places)]
    return recorded.text[: leading[-1].end] if places and max(places) < leading[-1].end else ""


def _outside_oneofs(fields: list[Field]) -> list[Field]:
    return [field for field in fields if not field.oneof]
