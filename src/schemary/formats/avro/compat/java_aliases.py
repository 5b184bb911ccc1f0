"""Aliases as Java 1.12 applies them (`Schema.applyAliases`).

It does not try an alias where a name fails to match. It first rewrites the writer's whole schema: every type whose full
name is an alias of any of the reader's types takes that type's name, and then the fields of each record take the names
that alias them in the reader's record of the same full name. A reader does this twice, but not to a schema that already
equals its own.
"""

from typing import NamedTuple

from schemary.formats import effort
from schemary.formats.avro.syntax.model import (
    Container,
    Enum,
    Field,
    Fixed,
    Named,
    Record,
    Type,
    Union,
    children,
    reachable,
)


class Clash(NamedTuple):
    """Two of the writer's fields, or two branches of one of its unions, that end up with one name."""

    holder: Record | Union
    first: Named | Field
    second: Named | Field


class Rewriting:
    def __init__(self, reader: Type, writer: Type) -> None:
        self.clash: Clash | None = None
        """With one, Java reads nothing at all."""
        self.renamer: dict[Named, Named] = {}
        """For the writer's types that are renamed, the reader's type whose name they end up with."""
        self._field_names: dict[Field, str] = {}
        self._types: dict[str, Named] = {}
        self._fields: dict[str, dict[str, str]] = {}
        self._equivalent: set[tuple[Type, Type]] = set()
        self._collect(reader)
        for _ in range(2):
            if (self._types or self._fields) and not self.clash and not self._alike(reader, writer, set(), exact=True):
                self._rewrite(writer)

    def name(self, node: Named | Field) -> str:
        if isinstance(node, Field):
            return self._field_names.get(node, node.name)
        return self.renamer.get(node, node).name

    def short_name(self, node: Named) -> str:
        return self.renamer.get(node, node).short_name

    def fields(self, writer: Record) -> dict[str, Field]:
        if not self._field_names:
            return writer.fields
        return {self.name(field): field for field in writer.fields.values()}

    def equivalent(self, reader: Type, writer: Type) -> bool:
        """Whether both have the same shape and short names all the way down (`Resolver.unionEquiv`)."""
        return self._alike(reader, writer, self._equivalent, exact=False)

    def _collect(self, reader: Type) -> None:
        """Of two types or fields with one alias, the one met last has it."""
        seen, pending = set(), [reader]
        while pending:
            node = pending.pop()
            if isinstance(node, Named):
                self._types.update((alias.removeprefix("."), node) for alias in node.aliases)
            if isinstance(node, Record):
                if node in seen:
                    continue
                seen.add(node)
                if renames := {alias: field.name for field in node.fields.values() for alias in field.aliases}:
                    self._fields.update(dict.fromkeys((node.name, *node.aliases), renames))
            pending.extend(child for child in reversed(children(node)) if type(child) is not Type)

    def _rewrite(self, writer: Type) -> None:
        nodes = [node for node in reachable(writer) if isinstance(node, Named | Union)]
        for node in nodes:
            if isinstance(node, Named) and self.name(node) in self._types:
                self.renamer[node] = self._types[self.name(node)]
        for node in nodes:
            if isinstance(node, Union):
                self._find_clash(node, [branch for branch in node.branches if isinstance(branch, Named)])
            elif isinstance(node, Record) and (renames := self._fields.get(self.name(node))):
                for field in node.fields.values():
                    if self.name(field) in renames:
                        self._field_names[field] = renames[self.name(field)]
                self._find_clash(node, [*node.fields.values()])

    def _find_clash(self, holder: Record | Union, members: list[Named | Field]) -> None:
        names: dict[str, Named | Field] = {}
        for member in members:
            first = names.setdefault(self.name(member), member)
            if first is not member:
                self.clash = self.clash or Clash(holder, first, member)

    def _alike(self, reader: Type, writer: Type, known: set[tuple[Type, Type]], *, exact: bool) -> bool:
        """`known` holds pairs that are alike, and gains those that this shows to be."""
        effort.check()
        pairs, seen = [(reader, writer)], {(reader, writer)}
        for read, written in pairs:
            if not self._same_node(read, written) or (exact and not self._same_details(read, written)):
                return False
            for pair in zip(children(read), children(written), strict=True):
                if pair not in seen and pair not in known:
                    seen.add(pair)
                    pairs.append(pair)
        known |= seen
        return True

    def _same_node(self, read: Type, written: Type) -> bool:
        if read.kind != written.kind:
            return False
        if not isinstance(read, Named) or not isinstance(written, Named):
            return not isinstance(read, Union | Container) or len(children(read)) == len(children(written))
        if read.short_name != self.short_name(written):
            return False
        if isinstance(read, Record) and isinstance(written, Record):
            return list(read.fields) == [self.name(field) for field in written.fields.values()]
        if isinstance(read, Enum) and isinstance(written, Enum):
            return read.symbols == written.symbols
        return isinstance(read, Fixed) and isinstance(written, Fixed) and read.size == written.size

    def _same_details(self, read: Type, written: Type) -> bool:
        """The rest of `Schema.equals`, which overlooks docs, aliases and an enum's default."""
        if read.props != written.props or (isinstance(written, Named) and read.name != self.name(written)):
            return False
        if not isinstance(read, Record) or not isinstance(written, Record):
            return True
        return all(
            (one.default, one.order, one.props) == (other.default, other.order, other.props)
            for one, other in zip(read.fields.values(), written.fields.values(), strict=True)
        )
