"""How Java's Avro 1.12 and fastavro pair types and fields. Each departs from the specification, in its own way."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Protocol

from schemary.formats import effort
from schemary.formats.avro.compat.faults import Pair
from schemary.formats.avro.compat.java_aliases import Rewriting
from schemary.formats.avro.compat.java_defaults import Defaults
from schemary.formats.avro.compat.matching import BranchIndexes, kinds_match
from schemary.formats.avro.compat.meanings import logical_meaning
from schemary.formats.avro.syntax.model import (
    NO_DEFAULT,
    Container,
    Field,
    Fixed,
    Named,
    Record,
    Type,
    Union,
    branches,
    reachable,
)
from schemary.formats.limits import MAX_NESTING


class Library(Protocol):
    name: str

    def branch(self, reader: Union, written: Named, writer: Type) -> Type | None:
        """The branch that takes `written`, which is `writer` or one of its branches."""

    def recognizes(self, reader: Named, writer: Named) -> bool:
        """Whether it accepts the name."""

    def sources(self, reader: Record, writer: Record) -> dict[str, Field] | None:
        """For the names of the reader's fields, the writer's that fill them. None if pairing them fails."""


class Java:
    """As in `org.apache.avro.Resolver`."""

    name = "Java's Avro"

    def __init__(self, reader: Type, writer: Type, indexes: BranchIndexes, defaults: Defaults) -> None:
        self._reader, self._writer, self._indexes, self.defaults = reader, writer, indexes, defaults
        self._fitting: dict[Pair, bool] = {}

    @cached_property
    def rewriting(self) -> Rewriting:
        return Rewriting(self._reader, self._writer)

    def branch(self, reader: Union, written: Named, writer: Type) -> Type | None:
        by_name = self._by_name(reader, written, 0)
        # Between two unions of the same shape it goes by position, and so past any namespace.
        if isinstance(writer, Union) and len(writer.branches) == len(reader.branches):
            opposite = reader.branches[writer.indexes[written]]
            if opposite is not by_name and self.rewriting.equivalent(reader, writer):
                return opposite
        return by_name

    def recognizes(self, reader: Named, writer: Named) -> bool:
        return isinstance(reader, Record) or reader.short_name == self.rewriting.short_name(writer)

    def sources(self, reader: Record, writer: Record) -> dict[str, Field]:
        return self.rewriting.fields(writer)

    def fits(self, reader: Type, writer: Record, depth: int = 0) -> bool:
        """Whether a record of another name would do, judged by its own fields alone."""
        if not isinstance(reader, Record):
            return False
        if (reader, writer) not in self._fitting and depth < MAX_NESTING:
            effort.check()
            self._fitting[reader, writer] = True
            sources = self.sources(reader, writer)
            self._fitting[reader, writer] = self._complete(reader, writer) and all(
                self._resolves(field.type, sources[name].type, depth + 1)
                for name, field in reader.fields.items()
                if name in sources
            )
        return self._fitting.get((reader, writer), True)

    @cached_property
    def failing_default(self) -> Field | None:
        """Before it reads anything, it works out the defaults of every pair of records that it so much as tries."""
        failing = {field for field in _defaulted(self._reader) if self._fails(field)}
        pairs: list[Pair] = [(self._reader, self._writer)] if failing else []
        seen = set(pairs)
        for reader, writer in pairs:
            effort.check()
            if isinstance(reader, Record) and isinstance(writer, Record):
                sources = self.sources(reader, writer)
                for field in (field for name, field in reader.fields.items() if name not in sources):
                    if field.default is NO_DEFAULT:
                        break
                    if field in failing:
                        return field
            for pair in self._tried(reader, writer):
                if pair not in seen:
                    seen.add(pair)
                    pairs.append(pair)
        return None

    def _fails(self, field: Field) -> bool:
        trouble = self.defaults.trouble(field)
        return trouble is not None and trouble.outcome == "fails"

    def _tried(self, reader: Type, writer: Type) -> Iterable[Pair]:
        if isinstance(writer, Union):
            if isinstance(reader, Union) and self.rewriting.equivalent(reader, writer):
                return zip(reader.branches, writer.branches, strict=True)
            return [(reader, branch) for branch in writer.branches]
        if isinstance(reader, Union):
            alike = [branch for branch in reader.branches if branch.kind == writer.kind]
            exact = self._exact(reader, writer) if isinstance(writer, Named) else None
            return [(branch, writer) for branch in (alike[: alike.index(exact) + 1] if exact else alike)]
        if isinstance(reader, Container) and isinstance(writer, Container) and reader.kind == writer.kind:
            return [(reader.element, writer.element)]
        if isinstance(reader, Record) and isinstance(writer, Record):
            sources = self.sources(reader, writer)
            return [(field.type, sources[name].type) for name, field in reader.fields.items() if name in sources]
        return ()

    def _exact(self, reader: Union, written: Named) -> Type | None:
        return self._indexes[reader].named(written.kind, self.rewriting.name(written))

    def _by_name(self, reader: Union, written: Named, depth: int) -> Type | None:
        """An enum or a fixed needs its full name. A record makes do with the last namesake that fits, or any record."""
        exact = self._exact(reader, written)
        if exact or not isinstance(written, Record):
            return exact
        namesakes = self._indexes[reader].namesakes("record", self.rewriting.short_name(written))
        for candidates in (reversed(namesakes), reader.branches):
            for branch in candidates:
                if self.fits(branch, written, depth):
                    return branch
        return None

    def _complete(self, reader: Record, writer: Record) -> bool:
        sources = self.sources(reader, writer)
        return all(name in sources or field.default is not NO_DEFAULT for name, field in reader.fields.items())

    def _resolves(self, reader: Type, writer: Type, depth: int) -> bool:
        """Without looking inside either."""
        if isinstance(writer, Union):
            return True
        if isinstance(reader, Union):
            if isinstance(writer, Named):
                return self._by_name(reader, writer, depth) is not None
            return self._indexes.best(reader, writer) is not None
        if isinstance(reader, Record) and isinstance(writer, Record):
            return self._complete(reader, writer)
        if isinstance(reader, Named) and isinstance(writer, Named) and not self.recognizes(reader, writer):
            return False
        return kinds_match(reader, writer) and _size(reader) == _size(writer)


class Fastavro:
    name = "fastavro"

    def branch(self, reader: Union, written: Named, writer: Type) -> Type | None:
        """The first with the full name as its name or an alias, or else the first that it recognizes."""
        effort.check()
        known = [
            branch
            for branch in reader.branches
            if isinstance(branch, Named)
            and (branch.kind, _size(branch)) == (written.kind, _size(written))
            and self.recognizes(branch, written)
        ]
        full = [branch for branch in known if written.name == branch.name or written.name in branch.aliases]
        return next(iter(full or known), None)

    def recognizes(self, reader: Named, writer: Named) -> bool:
        """It takes aliases as they are written, so a short one matches in any namespace."""
        aliases = reader.source.get("aliases", ())
        return reader.short_name == writer.short_name or writer.name in aliases or writer.short_name in aliases

    def sources(self, reader: Record, writer: Record) -> dict[str, Field] | None:
        """A name wins over an alias, until its field is filled."""
        aliases = {alias: name for name, field in reader.fields.items() for alias in field.aliases}
        sources: dict[str, Field] = {}
        for name, field in writer.fields.items():
            target = name if name in reader.fields and name not in sources else aliases.get(name)
            if target in sources:
                return None
            if target is not None:
                sources[target] = field
        return sources


def converts_twice(reader: Type, writer: Type) -> bool:
    """Java 1.12.1 applies the reader's logical type to a union's branch and then to the union, which fails."""
    return isinstance(writer, Union) and bool(reader.props) and logical_meaning(reader) is not None


def _size(node: Type) -> int | None:
    return node.size if isinstance(node, Fixed) else None


def _defaulted(root: Type) -> Iterator[Field]:
    """The fields that have a default, other than a null that comes first in its union."""
    types = list(reachable(root))
    null_first = {node for node in types if (options := branches(node)) and options[0].kind == "null"}
    fields = (field for node in types if isinstance(node, Record) for field in node.fields.values())
    return (f for f in fields if f.default is not NO_DEFAULT and not (f.default is None and f.type in null_first))
