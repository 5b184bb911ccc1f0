"""Parsing a text in which placeholders stand for runs of rows, with the nodes that those rows already have."""

from bisect import bisect_right
from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

from schemary.formats import effort
from schemary.formats.avro.reuse.layout import Cut, Layout, Run, Table
from schemary.formats.avro.syntax.defaults import MAX_STEPS
from schemary.formats.avro.syntax.document import Document
from schemary.formats.avro.syntax.model import Field, Type
from schemary.formats.avro.syntax.parser import Parser
from schemary.formats.errors import InvalidSchema
from schemary.formats.text import jsontext

_INDEX = itemgetter(0)


class _Holder(NamedTuple):
    """A record's fields or a union's branches, as they are being read."""

    kind: type
    members: dict[str, Any]
    namespace: str
    depth: int
    read: Callable[[dict[str, Any], list[Any], str, int], None]

    def parse(self, rows: list[Any]) -> None:
        self.read(self.members, rows, self.namespace, self.depth)


class ReusingParser(Parser):
    """Its errors are not for authors. They say only that the whole text has to be parsed."""

    def __init__(self, cut: Cut, layout: Layout, earlier: Parser) -> None:
        """`earlier` has read and validated the text of `layout`."""
        # A run that is put back may add as many levels as the earlier text had.
        super().__init__(Document(cut.rest, deepest=jsontext.MAX_JSON_DEPTH - layout.depth), validate=True)
        self._runs, self._tables, self._earlier = cut.runs, layout.tables, earlier
        self.default_steps = earlier.default_steps

    def read(self) -> Type:
        root = super().read()
        if self._runs:
            raise InvalidSchema("a run is not among fields or branches")
        return root

    def finish(self, root: Type) -> Type:
        root = super().finish(root)
        if self.default_steps > MAX_STEPS:
            raise InvalidSchema("with those that were kept, the defaults may be too large to check")
        return root

    def _fields(self, fields: dict[str, Field], rows: list[Any], namespace: str, depth: int, owner: str = "") -> None:
        self._rows(_Holder(Field, fields, namespace, depth, super()._fields), rows)

    def _branches(self, members: dict[str, Type], rows: list[Any], namespace: str, depth: int) -> None:
        self._rows(_Holder(Type, members, namespace, depth, super()._branches), rows)

    def _rows(self, holder: _Holder, rows: list[Any]) -> None:
        if table := self._tables.get(id(rows)):
            # They stand in a row that could not be kept, but may be kept themselves.
            self._put_back(holder, Run(table, 0, len(rows)))
            return
        runs = self._runs
        found = [(index, runs.pop(row)) for index, row in enumerate(rows) if type(row) is str and row in runs]
        if not found:
            holder.parse(rows)
            return
        whole: list[Any] = []
        done = 0
        for index, run in found:
            if not isinstance(run.table.members[0], holder.kind):
                raise InvalidSchema("fields stand for branches, or branches for fields")
            if changed := rows[done:index]:
                holder.parse(changed)
            self._put_back(holder, run)
            whole += changed + run.table.reading.rows[run.start : run.stop]
            done = index + 1
        if changed := rows[done:]:
            holder.parse(changed)
        rows[:done] = whole

    def _put_back(self, holder: _Holder, run: Run) -> None:
        """Keep the rows that mean what they did, and parse the others. Halving finds those."""
        table, reading = run.table, run.table.reading
        same_place = holder.depth <= reading.depth and holder.namespace == reading.namespace
        pending = [(run.start, run.stop)]
        while pending:
            start, stop = pending.pop()
            if same_place and self._kept(holder.members, table, start, stop):
                continue
            effort.check()
            if same_place and stop - start > 1:
                middle = (start + stop) // 2
                pending += (middle, stop), (start, middle)
            else:
                holder.parse(reading.rows[start:stop])

    def _kept(self, members: dict[str, Any], table: Table, start: int, stop: int) -> bool:
        """Add the rows, if the names that they define are free and those that they use have the same nodes."""
        earlier, marks = self._earlier, table.reading.marks
        before = marks[bisect_right(marks, start, key=_INDEX) - 1]
        after = marks[bisect_right(marks, stop, key=_INDEX) - 1]
        if before is not after:
            defined, used = earlier.defined[before[1] : after[1]], earlier.used[before[2] : after[2]]
            names = dict(defined)
            if not (self.names.keys().isdisjoint(names.keys()) and set(used).difference(defined) <= self.names.items()):
                return False
            self.names |= names
            self.used += used
            self.field_aliases += earlier.field_aliases[before[3] : after[3]]
            self._unshared += 1
        expected = len(members) + stop - start
        members.update(zip(table.names[start:stop], table.members[start:stop], strict=True))
        if len(members) < expected:
            raise InvalidSchema("two rows have one name")
        return True
