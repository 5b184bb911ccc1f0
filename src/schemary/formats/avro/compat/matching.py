"""Which of the reader's types and fields the specification pairs with the writer's."""

from collections.abc import Iterator

from schemary.formats.avro.syntax.model import Field, Named, Record, Type, branches

PROMOTIONS = {
    "int": ("long", "float", "double"),
    "long": ("float", "double"),
    "float": ("double",),
    "string": ("bytes",),
    "bytes": ("string",),
}
"""For a written type, the other types that can read it."""


class BranchIndex:
    """The branches of a reader's union, by what they can read."""

    def __init__(self, reader: Type) -> None:
        self._exact = {branch.name: branch for branch in branches(reader)}
        self._primitives = [branch for branch in branches(reader) if type(branch) is Type]
        self._loose: dict[tuple[str, str], list[Type]] = {}
        for branch in branches(reader):
            if isinstance(branch, Named):
                self._loose.setdefault((branch.kind, branch.short_name), []).append(branch)
                for alias in branch.aliases:
                    self._loose.setdefault((branch.kind, f"={alias}"), []).append(branch)

    def matches(self, writer: Type) -> Iterator[Type]:
        """Best first."""
        exact = self._exact.get(writer.name)
        if exact is not None and exact.kind == writer.kind:
            yield exact
        elif writer.kind in PROMOTIONS:
            promoted = [branch for branch in self._primitives if branch.kind in PROMOTIONS[writer.kind]]
            yield from promoted[:1]
        if isinstance(writer, Named):
            for key in (f"={writer.name}", writer.short_name):
                yield from (branch for branch in self._loose.get((writer.kind, key), ()) if branch is not exact)

    def named(self, kind: str, name: str) -> Type | None:
        exact = self._exact.get(name)
        return exact if exact is not None and exact.kind == kind else None

    def namesakes(self, kind: str, short_name: str) -> list[Type]:
        return self._loose.get((kind, short_name), [])


class BranchIndexes(dict[Type, BranchIndex]):
    def __missing__(self, reader: Type) -> BranchIndex:
        index = self[reader] = BranchIndex(reader)
        return index

    def best(self, reader: Type, writer: Type) -> Type | None:
        return next(self[reader].matches(writer), None)


def kinds_match(reader: Type, writer: Type) -> bool:
    return reader.kind == writer.kind or reader.kind in PROMOTIONS.get(writer.kind, ())


def names_match(reader: Named, writer: Named) -> bool:
    return reader.short_name == writer.short_name or writer.name in reader.aliases


def written_as(field: Field, writer: Record) -> list[Field]:
    return [writer.fields[name] for name in (field.name, *field.aliases) if name in writer.fields]


def source_of(field: Field, writer: Record) -> Field | None:
    """The writer's field whose value the reader's `field` asks for."""
    return next(iter(written_as(field, writer)), None)
