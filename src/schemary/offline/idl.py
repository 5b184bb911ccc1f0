"""An Avro IDL file with its imports, as the schemas of its types."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from schemary.formats.avro.syntax.idl import imported, parser
from schemary.formats.avro.syntax.idl.library import Library, Written
from schemary.formats.avro.syntax.idl.model import Branches, Contents, File, Import, InvalidIdl, Node, Part, Use
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Finding
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.schema import Schema
from schemary.formats.source import ConvertedSource
from schemary.offline import resolver
from schemary.offline.files import BadFile, Tree, errors_in

MAX_WRITTEN_CHARACTERS = 64 << 20
"""For all the schemas of one file. Each holds the types that it uses, so they can be far larger than the file."""

_MOST_NAMED = 5
_ABOUT_A_USE = ("TYPE_MISMATCH", "MISSING_UNION_BRANCH")
_HINT_WORDING = (('"default": ', "the default = "), ('"default"', "default"), ('"aliases"', "@aliases"))


class IdlSource(ConvertedSource):
    """One type of an IDL file, or a union of them all."""

    def __init__(self, file: "IdlFile", written: Written) -> None:
        super().__init__("AVRO", written.text)
        self.file, self._written = file, written

    def restate(self, finding: Finding) -> None:
        pointer = (finding.position and finding.position.pointer) or ""
        place = self._written.place(pointer, of_use=finding.kind in _ABOUT_A_USE)
        finding.position, finding.patch = place.position(), None
        for in_json, in_idl in _HINT_WORDING if isinstance(place.at, int) else ():
            finding.hint = finding.hint.replace(in_json, in_idl)

    def one(self, name: str | None, *, how: str) -> "IdlSource":
        return self.file.chosen(name, how=how)

    def _parse(self, *, validate: bool) -> Schema:
        with _errors_in_idl():
            try:
                return super()._parse(validate=validate)
            except InvalidSchema as error:
                raise InvalidIdl(error.reason, self._written.place(error.path)) from None


class IdlFile:
    def __init__(self, file: File, own: Contents, imports: list[Contents]) -> None:
        self.label, self._own, self._library = file.label, own, Library([*imports, own])
        self._file = file
        self.names = list(dict.fromkeys(node.name for node in own.types))
        """The full names of the types that the file itself declares."""
        self.types = self._library.types
        """With those that it imports."""
        self.states_main = own.main is not None
        self._schemas: dict[str, IdlSource] = {}
        self._characters = 0

    @property
    def records(self) -> list[str]:
        return [name for name in self.names if "fields" in self.types[name].attributes]

    @cached_property
    def whole(self) -> IdlSource:
        """Every type once. It differs between two versions of the file if any of their schemas does."""
        main = self._own.main
        parts = [*(main.items if isinstance(main, Branches) else [main] if main else [])]
        listed = {part.name for part in parts if isinstance(part, Use)}
        parts += [Use(name, self.types[name].place) for name in self.names if name not in listed]
        return self._source(parts[0] if len(parts) == 1 else Branches(parts, self._file.start))

    @cached_property
    def main(self) -> IdlSource | None:
        """What follows `schema`, or else the only type that no other uses."""
        if isinstance(self._own.main, Use):
            return self.schema(self._own.main.name)
        if self._own.main:
            return self._source(self._own.main)
        used = {use for name in self.names for use in _used_by(self.types[name]) if use != name}
        unused = [name for name in self.names if name not in used]
        return self.schema(unused[0]) if len(unused) == 1 else None

    def schema(self, name: str) -> IdlSource:
        """`name` is one of `types`."""
        if name not in self._schemas:
            self._schemas[name] = self._source(Use(name, self.types[name].place))
        return self._schemas[name]

    def chosen(self, name: str | None, *, subject: str = "", how: str) -> IdlSource:
        """The type that a user named, in full or not. With no name, the one that `subject` is named after, or `main`.

        `how` says how to give a name.
        """
        if name:
            short = [each for each in self.types if each.rpartition(".")[2] == name]
            matches = [name] if name in self.types else short
        else:
            # As RecordNameStrategy and TopicRecordNameStrategy name subjects.
            matches = [each for each in self.types if subject.rpartition(":")[2].rpartition("-")[2] == each]
            # `orders-value` is not named after a type `value`.
            matches = [each for each in matches if each not in ("key", "value")]
        if len(matches) == 1:
            return self.schema(matches[0])
        if not name and self.main:
            return self.main
        if name and not matches:
            raise BadFile(self.label, f"has no type {name!r}; it has {_some(self.names) or 'none'}")
        raise self.several(f"choose one with {how}", matches)

    def several(self, consequence: str, names: Sequence[str] = ()) -> BadFile:
        """The error for when one type is needed."""
        listed = _some(names or self.names)
        return BadFile(self.label, f"has several types ({listed}); {consequence}" if listed else "declares no type")

    def _source(self, root: Part) -> IdlSource:
        with _errors_in_idl():
            written = Written(self._library, root)
        self._characters += len(written.text)
        if self._characters > MAX_WRITTEN_CHARACTERS:
            limit = MAX_WRITTEN_CHARACTERS >> 20
            raise BadFile(self.label, f"its schemas together are larger than the limit of {limit} MB; split it")
        return IdlSource(self, written)


def read_idl(path: Path, text: str, *, tree: Tree, roots: Sequence[Path] = (), confined: bool = False) -> IdlFile:
    """Imports are found beside the importing file and under `roots`.

    They must lie under a root or, unless `confined`, in the file's own project.
    """
    allowed = [*roots] if confined else [*roots, _project_of(path)]
    reader = _Imports(path, tree, roots, allowed)
    file = File(tree.label(path), text)
    with _errors_in_idl():
        own = parser.parse(file)
        reader.follow(own, path, depth=1)
        return IdlFile(file, own, reader.files)


class _Imports:
    """Reads each file once, as Java does, so files may import each other."""

    def __init__(self, entry_point: Path, tree: Tree, roots: Sequence[Path], allowed: Sequence[Path]) -> None:
        self.files: list[Contents] = []
        self._entry_point, self._tree, self._resolver = entry_point, tree, resolver.Resolver(tree, roots)
        self._allowed = [os.path.realpath(folder) for folder in allowed]
        self._seen = {os.path.realpath(entry_point)}

    def follow(self, contents: Contents, importer: Path, depth: int) -> None:
        for statement in contents.imports:
            path = self._find(statement, importer)
            if os.path.realpath(path) in self._seen:
                continue
            if depth > MAX_REFERENCE_DEPTH:
                raise InvalidIdl(f"imports are nested more than {MAX_REFERENCE_DEPTH} deep", statement.place)
            self._seen.add(os.path.realpath(path))
            file = File(self._tree.label(path), self._tree.text(path))
            if statement.kind == "idl":
                found = parser.parse(file)
            else:
                with errors_in(file.label):
                    found = imported.parse(file, protocol=statement.kind == "protocol")
            self.follow(found, path, depth + 1)
            self.files.append(found)

    def _find(self, statement: Import, importer: Path) -> Path:
        name = statement.name
        try:
            path = self._resolver.find(resolver.Import("AVRO_IDL", name, importer, self._entry_point))
        except InvalidSchema as error:
            raise InvalidIdl(error.reason, statement.place) from None
        if path is None:
            raise InvalidIdl(f"imports {name!r}, which is neither beside it nor under an -I folder", statement.place)
        if not any(Path(os.path.realpath(path)).is_relative_to(folder) for folder in self._allowed):
            folders = " and ".join(dict.fromkeys(self._allowed))
            raise InvalidIdl(f"imports {name!r}, which is outside {folders}", statement.place)
        return path


def _project_of(path: Path) -> Path:
    """The Git work tree that has the file, or else the current folder if it does, or else the file's own."""
    folders = Path(os.path.abspath(path)).parents
    work_tree = next((folder for folder in folders if os.path.exists(folder / ".git")), None)
    return work_tree or (Path.cwd() if Path.cwd() in folders else folders[0])


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (", ..." if len(names) > _MOST_NAMED else "")


def _used_by(part: object) -> Iterator[str]:
    if isinstance(part, Use):
        yield part.name
    elif isinstance(part, Branches | Node):
        for each in part.items if isinstance(part, Branches) else part.attributes.values():
            yield from _used_by(each)


@contextmanager
def _errors_in_idl() -> Iterator[None]:
    try:
        yield
    except InvalidIdl as error:
        at = error.position
        raise BadFile(at.file or "", error.reason, at.line, at.column) from None
