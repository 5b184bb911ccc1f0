"""A reader that declares only some fields. Avro resolves it as any other, but hides a lost field behind its default."""

from collections.abc import Container as Listed
from collections.abc import Iterator

from schemary.formats import effort
from schemary.formats.avro.compat.faults import Fault, Place
from schemary.formats.avro.compat.matching import BranchIndexes, source_of
from schemary.formats.avro.compat.resolution import Resolution
from schemary.formats.avro.syntax.model import Container, Record, Type, Union, branches
from schemary.formats.needs import NEEDED_FIELD_REMOVED


def add_removals(resolution: Resolution, reader: Type, writer: Type, latest: Type) -> None:
    """Each takes the place of what else was found about its field."""
    removals = list(_removals(Place(reader, writer), latest, resolution.indexes))
    fields = {fault.field for fault in removals}
    resolution.faults = removals + [fault for fault in resolution.faults if fault.field not in fields]
    resolution.hazards = [fault for fault in resolution.hazards if fault.field not in fields]


def _removals(roots: Place, latest: Type, indexes: BranchIndexes) -> Iterator[Fault]:
    pending, seen = [(roots, latest)], set()
    for place, old in effort.checked(pending):
        reader, new = place.reader, place.writer
        if old is new or (reader, old, new) in seen:
            continue
        seen.add((reader, old, new))
        if "union" in (reader.kind, old.kind, new.kind):
            pending += _by_branch(place, old, indexes)
        elif isinstance(reader, Container) and isinstance(old, Container) and isinstance(new, Container):
            pending.append((place.inside(reader.element, new.element), old.element))
        elif isinstance(reader, Record) and isinstance(old, Record) and isinstance(new, Record):
            for field in reader.fields.values():
                before, after = source_of(field, old), source_of(field, new)
                if before and after:
                    pending.append((place.inside(field.type, after.type, (field, after)), before.type))
                elif before:
                    yield Fault(NEEDED_FIELD_REMOVED, place, field)


def _by_branch(place: Place, old: Type, indexes: BranchIndexes) -> Iterator[tuple[Place, Type]]:
    """A branch that is no longer written is no loss: no record of it will arrive."""
    namesakes = {branch.name: branch for branch in branches(old)}
    by_reader = {indexes.best(place.reader, branch): branch for branch in branches(old)}
    for branch in branches(place.writer):
        match = indexes.best(place.reader, branch)
        if match and (before := namesakes.get(branch.name) or by_reader.get(match)):
            is_same = match is place.reader and branch is place.writer
            yield (place if is_same else place.inside(match, branch)), before


def paths_read(reader: Type, writer: Type, listed: Listed[str]) -> Iterator[str]:
    """`listed` has the writer's paths, which also bounds the walk through a type that holds itself."""
    indexes, pending = BranchIndexes(), [(reader, writer, "")]
    for read, written, path in effort.checked(pending):
        for branch in branches(written):
            match = indexes.best(read, branch)
            here = path + (written.marker(branch) if isinstance(written, Union) else "")
            if isinstance(match, Container) and isinstance(branch, Container):
                pending.append((match.element, branch.element, here + branch.marker))
            elif isinstance(match, Record) and isinstance(branch, Record):
                for field in match.fields.values():
                    source = source_of(field, branch)
                    if source and (inner := f"{here}.{source.name}".removeprefix(".")) in listed:
                        yield inner
                        pending.append((field.type, source.type, inner))
