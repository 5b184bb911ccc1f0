"""A text that was proposed as a version's successor. Later proposals are parsed, printed and compared as changes to it.

The version's own text cannot serve: it is stored as Confluent prints it, and not as its author writes it. Each aid is
built when it is first likely to repay its cost, since most versions meet only one text.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property

from schemary.formats.avro.compat.unchanged import Unchanged
from schemary.formats.avro.reuse.layout import Layout
from schemary.formats.avro.reuse.parser import ReusingParser
from schemary.formats.avro.syntax.model import Named, Type
from schemary.formats.avro.syntax.parser import Parser
from schemary.formats.avro.syntax.printer import Printer
from schemary.formats.schema import Schema
from schemary.runtime.cache import IDLE_SECONDS, SizedCache

SHORTEST = 2500
"""Characters below which parsing afresh is as quick."""

_PATIENCE = 8
"""Texts in a row that have little in common with a draft, before one takes its place."""


class Draft:
    def __init__(self, text: str, parser: Parser, schema: Schema) -> None:
        """`parser` made `schema` from `text`, and validated it."""
        self.text, self.parser, self.schema = text, parser, schema
        self._printers: dict[type[Printer], Printer] = {}

    def printer(self, kind: type[Printer], root: Type, known: Iterable[str]) -> Printer:
        """One that has printed the draft, whose `root` and `known` names are given."""
        if kind not in self._printers:
            printer = kind(known)
            printer.rows = {}
            printer.data(root)
            self._printers[kind] = printer
        return self._printers[kind]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.text, self.parser)


class Succession:
    """One version's use of a draft."""

    def __init__(self, names: Mapping[str, Named], draft: Draft, *, misses: int = 0) -> None:
        self.names, self.draft = names, draft
        self._misses, self._texts = misses, 0

    @property
    def is_outdated(self) -> bool:
        return self._misses >= _PATIENCE

    def parser_for(self, text: str) -> Parser | None:
        """None if the text has nothing in common with the draft."""
        layout = self.draft.layout
        cut = layout.cut(text)
        self._texts += 1
        self._misses = 0 if 2 * len(cut.rest) < len(text) else self._misses + 1
        return ReusingParser(cut, layout, self.draft.parser) if cut.runs else None

    @property
    def unchanged(self) -> Unchanged | None:
        return self._unchanged if self._texts > 2 else None

    @cached_property
    def _unchanged(self) -> Unchanged:
        return Unchanged(self.names, self.draft.parser.names)


# Both are counted in characters of the texts whose parsed forms they hold.
_by_version: SizedCache[Schema, Succession] = SizedCache(12_000_000, seconds=IDLE_SECONDS)
_by_name: SizedCache[str | None, Draft] = SizedCache(2_000_000, seconds=IDLE_SECONDS)


def succession_of(version: Schema, names: Mapping[str, Named], size: int) -> Succession | None:
    """A new version tries the draft of the last record with its name, which is most often the version before it."""
    if known := _by_version.get(version):
        return None if known.is_outdated else known
    if version.name and (draft := _by_name.get(version.name)):
        return _by_version.put(version, Succession(names, draft, misses=_PATIENCE - 1), size + len(draft.text))
    return None


def keep(version: Schema, names: Mapping[str, Named], size: int, draft: Draft) -> None:
    _by_version.put(version, Succession(names, draft), size + len(draft.text))
    _by_name.put(draft.schema.name, draft, len(draft.text))
