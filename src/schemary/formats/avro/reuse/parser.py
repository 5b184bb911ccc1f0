"""Parsing a text in which placeholders stand for runs of fields, with the nodes that those fields already have."""

from bisect import bisect_right
from itertools import compress, count
from operator import itemgetter
from typing import Any

from schemary.formats import effort
from schemary.formats.avro.reuse.layout import Cut, Layout, Run
from schemary.formats.avro.syntax.defaults import MAX_STEPS
from schemary.formats.avro.syntax.document import Document
from schemary.formats.avro.syntax.model import Record, Type
from schemary.formats.avro.syntax.parser import Parser
from schemary.formats.errors import InvalidSchema
from schemary.formats.text import jsontext

_INDEX = itemgetter(0)


class ReusingParser(Parser):
    """Its errors are not for authors. They say only that the whole text has to be parsed."""

    def __init__(self, cut: Cut, layout: Layout, earlier: Parser) -> None:
        """`earlier` has read and validated the text of `layout`."""
        super().__init__(Document(cut.rest), validate=True)
        self._runs, self._tables, self._earlier = cut.runs, layout.tables, earlier
        self.default_steps = earlier.default_steps
        room = jsontext.MAX_JSON_DEPTH - layout.depth
        if (
            cut.rest.count("{") + cut.rest.count("[") > room
            and jsontext.depth(cut.rest.encode(errors="replace")) > room
        ):
            raise InvalidSchema("with its runs put back, the text may be nested too deeply")

    def read(self) -> Type:
        root = super().read()
        if self._runs:
            raise InvalidSchema("a run is not in a list of fields")
        return root

    def finish(self, root: Type) -> Type:
        root = super().finish(root)
        if self.default_steps > MAX_STEPS:
            raise InvalidSchema("with those that were kept, the defaults may be too large to check")
        return root

    def _fields(self, record: Record, rows: list[Any], depth: int) -> None:
        if table := self._tables.get(id(record.source)):
            # It stands in a field that could not be kept, but its own fields may be.
            self._put_back(record, Run(table, 0, len(rows)), depth)
            return
        whole: list[Any] = []
        done = 0
        for index in [*compress(count(), map(str.__instancecheck__, rows)), len(rows)]:
            if changed := rows[done:index]:
                super()._fields(record, changed, depth)
                whole += changed
            if index < len(rows):
                if not (run := self._runs.pop(rows[index], None)):
                    raise InvalidSchema("a field is a string")
                self._put_back(record, run, depth)
                whole += run.table.reading.record.source["fields"][run.start : run.stop]
            done = index + 1
        rows[:] = whole

    def _put_back(self, record: Record, run: Run, depth: int) -> None:
        """Keep the fields that mean what they did, and parse the others. Halving finds those."""
        table, reading = run.table, run.table.reading
        same_place = depth <= reading.depth and record.namespace == reading.record.namespace
        pending = [(run.start, run.stop)]
        while pending:
            start, stop = pending.pop()
            if same_place and self._kept(record, Run(table, start, stop)):
                continue
            effort.check()
            if same_place and stop - start > 1:
                middle = (start + stop) // 2
                pending += (middle, stop), (start, middle)
            else:
                super()._fields(record, reading.record.source["fields"][start:stop], depth)

    def _kept(self, record: Record, run: Run) -> bool:
        """Add its fields, if the names that they define are free and those that they use have the same nodes."""
        table, start, stop = run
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
        expected = len(record.fields) + stop - start
        record.fields.update(zip(table.names[start:stop], table.fields[start:stop], strict=True))
        if len(record.fields) < expected:
            raise InvalidSchema("two fields have one name")
        return True
