"""Where a real library pairs types or fields otherwise than the specification does, and which name or alias is why."""

from typing import NamedTuple

from schemary.formats.avro.compat.faults import Fault, Pair, Place
from schemary.formats.avro.compat.libraries import Fastavro, Java, Library
from schemary.formats.avro.compat.matching import source_of, written_as
from schemary.formats.avro.syntax.model import Field, Named, Record, Type, Union, reachable


class Alias(NamedTuple):
    """One of the reader's, which takes what is not meant for it."""

    holder: Named | Field
    name: str


class Misread(NamedTuple):
    library: str
    branch: Type | None
    """What it takes in place of the right one."""


class Agreement:
    """Each method gives faults for a place that the specification resolves. No cause is reported twice."""

    def __init__(self, java: Java) -> None:
        self._java = java
        self.libraries: tuple[Library, ...] = java, Fastavro()
        self._reported: set[Alias | Pair] = set()

    def branch(self, place: Place, union: Union, writer: Type) -> list[Fault]:
        """`place` holds a branch of the reader's `union`, and `writer` or one of its branches."""
        meant, written = _named(place)
        for library in self.libraries:
            taken = library.branch(union, written, writer)
            if taken is meant or (taken is None and library is not self._java):
                continue
            if library is self._java:
                if alias := self._stray_alias(meant, written):
                    return self._once(alias, Fault("TYPE_ALIAS_CONFLICT", place, None, (alias,)))
                if isinstance(written, Record) and meant.name != written.name and not self._java.fits(meant, written):
                    continue  # It passes over the right branch for a fault inside, which is reported there.
            if isinstance(taken, Named) and written.name in taken.aliases:
                alias = Alias(taken, written.name)
                return self._once(alias, Fault("TYPE_ALIAS_CONFLICT", place, None, (alias,)))
            kind = "AMBIGUOUS_UNION_BRANCH" if taken else "NAMESPACE_CHANGED"
            # With the names unchanged, the order of the union's branches is the cause.
            cause = (union, writer) if meant.name == written.name else (meant, written)
            return self._once(cause, Fault(kind, place, None, (Misread(library.name, taken),)))
        return []

    def name(self, place: Place) -> list[Fault]:
        meant, written = _named(place)
        alias = self._stray_alias(meant, written)
        if alias is None or self._java.recognizes(meant, written):
            return []
        return self._once(alias, Fault("TYPE_ALIAS_CONFLICT", place, None, (alias,)))

    def fields(self, place: Place, reader: Record, writer: Record) -> list[Fault]:
        if any(len(written_as(field, writer)) > 1 for field in reader.fields.values() if field.aliases):
            return []  # The specification has no answer either, which is reported.
        asked = {name: writer.fields.get(name) for name in reader.fields}
        asked.update((name, source_of(field, writer)) for name, field in reader.fields.items() if field.aliases)
        for library in self.libraries:
            sources = library.sources(reader, writer) or {}
            wrong = [field for name, field in reader.fields.items() if sources.get(name) is not asked[name]]
            if not wrong:
                continue
            if library is not self._java or self._java.rewriting.name(writer) == reader.name:
                return self._field_conflicts(place, reader, writer, wrong)
            if alias := self._stray_alias(reader, writer):
                return self._once(alias, Fault("TYPE_ALIAS_CONFLICT", place, wrong[0], (alias,)))
            return self._once((reader, writer), Fault("FIELD_ALIAS_IGNORED", place, wrong[0], wrong))
        return []

    def whole(self, roots: Place) -> list[Fault]:
        """A clash anywhere in the writer's schema, even in a part that the reader skips."""
        rewriting = self._java.rewriting
        if rewriting.clash is None:
            return []
        holder, *members = rewriting.clash
        moved = next(member for member in members if rewriting.name(member) != member.name)
        if isinstance(moved, Named):
            kind, alias = "TYPE_ALIAS_CONFLICT", self._type_alias(moved)
        else:
            assert isinstance(holder, Record)
            records = (node for node in reachable(roots.reader) if isinstance(node, Record))
            name = rewriting.name(holder)
            owners = [record for record in records if name == record.name or name in record.aliases]
            field = next(field for one in owners for field in one.fields.values() if moved.name in field.aliases)
            kind, alias = "FIELD_ALIAS_CONFLICT", Alias(field, moved.name)
        return self._once(alias, Fault(kind, roots, None, (alias, rewriting.clash)))

    def _field_conflicts(self, place: Place, reader: Record, writer: Record, wrong: list[Field]) -> list[Fault]:
        claims: dict[str, list[Field]] = {}
        for field in reader.fields.values():
            for name in field.aliases:
                claims.setdefault(name, []).append(field)
        faults = []
        for field in wrong:
            if source := source_of(field, writer):
                # Another field has the writer's name for it as an alias, or the reader's; or its own alias is taken.
                names = (source.name, field.name)
                rivals = [Alias(one, name) for name in names for one in claims.get(name, ()) if one is not field]
                alias = rivals[-1] if rivals else Alias(field, source.name)
                faults += self._once(alias, Fault("FIELD_ALIAS_CONFLICT", place, field, (alias,)))
        return faults

    def _stray_alias(self, meant: Named, written: Named) -> Alias | None:
        """The alias by which Java gives `written` the name of another type than the one that reads it."""
        renamer = self._java.rewriting.renamer.get(written)
        if renamer is None or renamer is meant or renamer.name == written.name:
            return None
        return Alias(renamer, meant.name) if meant.name in renamer.aliases else self._type_alias(written)

    def _type_alias(self, written: Named) -> Alias:
        renamer = self._java.rewriting.renamer[written]
        return Alias(renamer, written.name if written.name in renamer.aliases else renamer.aliases[0])

    def _once(self, cause: Alias | Pair, fault: Fault) -> list[Fault]:
        if cause in self._reported:
            return []
        self._reported.add(cause)
        return [fault]


def _named(place: Place) -> tuple[Named, Named]:
    assert isinstance(place.reader, Named)
    assert isinstance(place.writer, Named)
    return place.reader, place.writer
