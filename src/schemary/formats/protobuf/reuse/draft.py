"""A draft is the tree of a valid text that shares its unchanged nodes with a stored version of the file.

The parser takes only the statements that the outline lacks. What it skips is never linked or checked again, and a
comparison with the stored version sees at once that it is the same. A draft differs from a tree that was parsed afresh:

- The offsets of shared nodes are wrong, and their `file` is the stored one.
- A shared field's target may be the stored version of a message that changed. No other target is out of date.

So a draft can show that a text is valid, how it prints, and that it has no findings. All else needs a fresh tree.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, filterfalse

from schemary.formats import effort
from schemary.formats.errors import InvalidSchema
from schemary.formats.protobuf.reuse.outline import Body, Outline, Stepwise, last_read
from schemary.formats.protobuf.reuse.twins import same_setting
from schemary.formats.protobuf.syntax.checks import check
from schemary.formats.protobuf.syntax.imports import link
from schemary.formats.protobuf.syntax.parser import Parent
from schemary.formats.protobuf.syntax.printer import Printer
from schemary.formats.protobuf.syntax.tree import Delta, Enum, Field, File, Message, Oneof

_READINGS = 64
"""How many times the length of the text may be compared in all."""
_PRINTED_DEPTH = 3
"""A message's text repeats that of the messages within it, so only the outer ones are remembered."""


class _TooDifferent(Exception):
    pass


def drafted(text: str, references: Mapping[str, File], outline: Outline) -> File | None:
    """None if the text has to be parsed afresh: it may be invalid, or it shares too little."""
    stored = outline.stored
    avoided: set[str] = set()
    stops: list[int] = []
    try:
        for _ in range(3):
            file = link(_Skipper(text, outline, stops).parse(), references, validate=True)
            if not same_setting(file, stored):
                return None
            names = [name for name in _redefined(file, stored) if name in outline.users and name not in avoided]
            if not names:
                check(file)
                return file
            # Statements that use these types have to be read again, although their text is the same.
            effort.check()
            avoided.update(names)
            stops = sorted(chain.from_iterable(outline.users[name] for name in avoided))
    except (InvalidSchema, _TooDifferent):
        pass
    return None


def _redefined(file: File, stored: File) -> list[str]:
    """Without their scopes, the names of types that a shared field might no longer find, or find to be the same."""
    names, before = [], stored.types
    for name, new in file.types.items():
        if (old := before.get(name)) is not new and not (_is_plain_message(old) and _is_plain_message(new)):
            names.append(new.name)
    if not before.keys() <= file.types.keys():
        names += [before[name].name for name in before.keys() - file.types.keys()]
    if file.dependencies or stored.dependencies:
        now, then = list(file.dependencies.values()), list(stored.dependencies.values())
        if now != then:
            # Of two imported types with one name the later counts, so the order of the files matters too.
            common = set(now) & set(then)
            if [each for each in now if each in common] != [each for each in then if each in common]:
                raise _TooDifferent
            names += [declared.name for each in {*now, *then} - common for declared in each.types.values()]
    return names


def _is_plain_message(declared: Message | Enum | None) -> bool:
    return isinstance(declared, Message) and not declared.map_entry


class _Skipper(Stepwise):
    """Between two statements the parser has no state but its parent, so equal text there gives equal nodes."""

    def __init__(self, text: str, outline: Outline, stops: Sequence[int]) -> None:
        """`stops` has the places in the outline's text that must not be skipped."""
        super().__init__(text)
        self._known, self._stops = outline.text, stops
        self._path: list[Body | None] = [outline.body]
        """The file's body, and that of each message around the place that is being read."""
        self._parsed_in: dict[Oneof, list[Field]] = {}
        """For a oneof that shares fields, its others."""
        self._statements_left = 16 + outline.size // 4
        self._characters_left = _READINGS * len(text)
        if outline.head and text.startswith(outline.head):
            file, stored = self.file, outline.stored
            file.syntax, file.edition, file.package = stored.syntax, stored.edition, stored.package
            self.end = len(outline.head)

    def _members(self, parent: Parent) -> Iterator[str]:
        path, depth = self._path, self.depth
        if isinstance(parent, File):
            body = path[0]
        elif isinstance(parent, Message):
            outer = path[depth - 1]
            body = outer and outer.bodies.get((Message, parent.name))
            path[depth:] = (body,)
        else:
            outer = path[depth]
            body = outer and outer.bodies.get((type(parent), parent.name))
        return self._unknown(parent, body) if body else super()._members(parent)

    def _unknown(self, parent: Parent, body: Body) -> Iterator[str]:
        """The first tokens of the statements that `body` lacks. The nodes of the others go straight to `parent`."""
        fields: list[Field] = getattr(parent, "fields", [])
        parsed: list[Field] = []
        in_oneofs: set[Field] = set()
        runs: list[tuple[int, int]] = []
        first, size, token = 0, len(body.starts), ""
        while True:
            last = self._skip(body, first) if first < size else first
            # After something was changed, moved or deleted, go on from the statement that was just read.
            if last == first and token and size and (after := body.after.get(last_read(parent, token), first)) != first:
                first, last = after, self._skip(body, after)
            if last > first:
                for name, (nodes, counts) in body.lists.items():
                    getattr(parent, name).extend(nodes[counts[first] : counts[last]])
                runs.append((first, last))
                first = last
            count = len(fields)
            if not (token := self.step(parent)):
                break
            self._statements_left -= 1
            if self._statements_left < 0 or self._characters_left < 0:
                raise _TooDifferent
            if token != ";":
                yield token
            new = fields[count:]
            if token == "oneof" and isinstance(parent, Message) and parent.oneofs[-1] in self._parsed_in:
                members, new = new, self._parsed_in[parent.oneofs[-1]]
                in_oneofs |= set(members).difference(new)
            parsed += new
        if isinstance(parent, Oneof):
            self._parsed_in[parent] = parsed
        elif isinstance(parent, Message) and isinstance(body.stored, Message):
            dropped = _dropped(body, runs)
            if in_oneofs:
                dropped = list(filterfalse(in_oneofs.__contains__, dropped))
            parent.delta = Delta(body.stored, parsed, dropped, body.names)

    def _skip(self, body: Body, first: int) -> int:
        """Move past as many statements from `first` as the text goes on with. Returns the one after them."""
        text, known, starts, ends, gaps = self.text, self._known, body.starts, body.ends, body.gaps
        end, stops, compared = self.end, self._stops, 0
        while first < gaps[-1]:
            limit = gaps[bisect_right(gaps, first)]
            if stops and (index := bisect_left(stops, starts[first])) < len(stops):
                limit = min(limit, bisect_right(ends, stops[index]))
                if limit == first:
                    break
            # The next statement alone, then all that are left, then by halves. None from `beyond` on can be skipped.
            beyond, tried = limit, first
            while first < beyond:
                stretch = known[starts[first] : ends[tried]]
                compared += len(stretch)
                if text.startswith(stretch, end):
                    end += len(stretch)
                    first = tried + 1
                else:
                    beyond = tried
                tried = limit - 1 if beyond == limit else (first + beyond) // 2
            if first < limit:
                break
        self.end = end
        self._characters_left -= compared
        return first


def _dropped(body: Body, runs: list[tuple[int, int]]) -> list[Field]:
    """The stored message's fields that are in none of the runs of statements."""
    if "fields" not in body.lists:
        return body.unwritten
    (fields, counts), dropped, reached = body.lists["fields"], body.unwritten.copy(), 0
    for first, last in sorted(runs):
        if first < reached:
            raise _TooDifferent
        dropped += fields[counts[reached] : counts[first]]
        reached = last
    return dropped + fields[counts[reached] :]


class DraftPrinter(Printer):
    """Prints each of the stored file's messages, enums and fields once for all drafts."""

    def __init__(self, file: File, outline: Outline) -> None:
        super().__init__(file)
        self._printed = outline.printed

    def _message(self, message: Message, head: str) -> str:
        if message.home() is self.file:
            return super()._message(message, head)
        if (text := self._printed.get(message)) is None:
            text = Printer(self.file)._message(message, head)
            if message.local_name.count(".") < _PRINTED_DEPTH:
                self._printed[message] = text
        return text

    def _enum(self, enum: Enum) -> str:
        if enum.home() is self.file:
            return super()._enum(enum)
        if enum not in self._printed:
            self._printed[enum] = super()._enum(enum)
        return self._printed[enum]

    def _own_fields(self, message: Message) -> tuple[list[str], list[str]]:
        delta, scope = message.delta, message.full_name
        if not delta or any(field.group for field in delta.parsed):
            return super()._own_fields(message)
        lines = list(map(self._printed.get, message.fields))
        parsed, index = set(delta.parsed), -1
        for _ in range(lines.count(None)):
            field = message.fields[index := lines.index(None, index + 1)]
            lines[index] = line = "" if field.oneof else self._fields([field], scope)[0][0]
            if field not in parsed:
                self._printed[field] = line
        return list(filter(None, lines)), []
