"""Which file a reference means. Every command that reads schemas from files asks here.

A format has a list of searches in `_SEARCHES`, and the first that finds a file wins. They look beside the importing
file and under the roots: those that are given, and those of the manifest and of buf's files above it. They read only
through a `Tree`: the disk, a Git commit, or the files that a manifest lists. So a new place for dependencies is
another root, a new kind of name is another search, and a new kind of file that declares names is a row in
`declarations`. No search opens a URL.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from schemary.formats.errors import InvalidSchema
from schemary.offline.declarations import AVRO_AT_ANY_DEPTH, declared_names
from schemary.offline.files import BadFile, Tree
from schemary.offline.project import Projects

_MAX_URL_SEGMENTS = 8
_PACKAGES = "node_modules"
"""It has thousands of JSON files, so it is searched for a name only where it is itself a root."""
_OMITTED_EXTENSIONS = ("", ".json", ".schema.json", ".yaml", ".yml")
_FROM_BUF = ("buf/", "google/", "validate/", "protoc-gen-", "gogoproto/", "gnostic/", "grpc/")

Index = dict[str, list[Path]]


class Import(NamedTuple):
    """A name that a schema uses and does not define: a Protobuf import, an Avro type or a `$ref`."""

    format: str
    name: str
    importer: Path
    entry_point: Path
    """The file that the user named, which is or imports `importer`."""

    @property
    def nearby(self) -> list[Path]:
        return [self.importer.parent, self.entry_point.parent]

    @property
    def is_url(self) -> bool:
        return "://" in self.name or self.name.startswith("/")


class MissingImport(BadFile):
    """No search found a file for it."""


class Resolver:
    def __init__(self, tree: Tree, roots: Sequence[Path] = ()) -> None:
        self._tree, self._given_roots, self._projects = tree, list(roots), Projects(tree)
        self._declarations: dict[tuple[str, Path, bool], Index] = {}
        self._names: dict[tuple[str, Path], list[str]] = {}
        self._file_names: dict[Path, Index] = {}

    def find(self, imported: Import) -> Path | None:
        """Raises `InvalidSchema` if two files have an equal claim."""
        for search in _SEARCHES.get(imported.format, _BY_LOCATION):
            if path := search(self, imported):
                return path
        return None

    def _roots(self, imported: Import) -> list[Path]:
        return list(dict.fromkeys((*self._projects.around(imported.entry_point.parent).roots, *self._given_roots)))

    def _from_a_root(self, imported: Import) -> Path | None:
        """Protobuf's names start at a root. Where none is stated, it is usually some folder above the file."""
        return self._first(
            (root / imported.name.lstrip("/") for root in self._protobuf_roots(imported)), other_than=imported.importer
        )

    def _protobuf_roots(self, imported: Import) -> Iterator[Path]:
        folder = imported.entry_point.parent
        around = self._projects.around(folder)
        stated = [*around.roots, *around.modules]
        # Of two modules with a file of one name, the importer means its own.
        own = [root for root in stated if os.path.abspath(imported.importer).startswith(os.path.abspath(root) + os.sep)]
        yield from sorted(own, key=lambda root: -len(os.path.abspath(root)))
        # A copy of a tree, kept outside the roots to be compared with, has to use its own files.
        yield from (*(stated if own else ()), folder, *self._given_roots, *_folders_above(imported.importer), *stated)
        yield from self._projects.cached_dependencies(folder)

    def _itself(self, imported: Import) -> Path | None:
        """With no other file of that name, a file imports itself, which is then reported as a cycle."""
        name = Path(os.path.normpath(imported.name.lstrip("/"))).parts
        return imported.importer if Path(os.path.abspath(imported.importer)).parts[-len(name) :] == name else None

    def _by_namespace(self, imported: Import) -> Path | None:
        """Java projects keep an Avro type at its namespace's path, as in com/acme/Money.avsc."""
        if "." not in imported.name:
            return None
        file = f"{imported.name.replace('.', '/').lstrip('/')}.avsc"
        return self._first((root / file for root in _folders_above(imported.importer)), other_than=imported.importer)

    def _by_relative_path(self, imported: Import) -> Path | None:
        if imported.is_url:
            return None
        return self._first(path_from(folder, imported.name) for folder in (*imported.nearby, *self._roots(imported)))

    def _by_id(self, imported: Import) -> Path | None:
        """A `$ref` is relative to the `$id` of the schema that holds it, which need not be like its file's name."""
        from schemary.formats.jsonschema.syntax.addresses import join

        for own in self._names_in(imported.importer, imported.format):
            uri = join(own, imported.name)
            likely = (path_from(imported.importer.parent, imported.name + end) for end in _OMITTED_EXTENSIONS)
            for path in () if imported.is_url else filter(self._tree.has, likely):
                if uri in self._names_in(path, imported.format):
                    return path
            if found := self._by_declaration(imported._replace(name=uri)):
                return found
        return None

    def _by_end_of_url(self, imported: Import) -> Path | None:
        if not imported.is_url:
            return None
        segments = unquote(imported.name).split("/")[-_MAX_URL_SEGMENTS:]
        endings = ["/".join(segments[start:]) for start in range(len(segments)) if all(segments[start:])]
        folders = dict.fromkeys((*imported.nearby, *self._roots(imported)))
        return self._first((folder / end for end in endings for folder in folders), other_than=imported.importer)

    def _by_declaration(self, imported: Import) -> Path | None:
        places = [(folder, False) for folder in imported.nearby] + [(root, True) for root in self._roots(imported)]
        name = imported.name.lower()
        stems = name, name.rpartition(".")[2], name.rpartition("/")[2]
        for folder, deep in places:
            declaring = self._declared_in(folder, imported.format, deep=deep).get(imported.name, ())
            paths = [path for path in declaring if path != imported.importer]
            # Among several versions of a type, the file that is named after it is the current one.
            named = [path for path in paths if path.stem.lower() in stems]
            if paths:
                return self._only(named or paths, imported)
        return None

    def _by_inner_declaration(self, imported: Import) -> Path | None:
        """An Avro type that is declared inside another. Files that each hold a copy say nothing of which is meant."""
        with suppress(InvalidSchema):
            return self._by_declaration(imported._replace(format=AVRO_AT_ANY_DEPTH))
        return None

    def _by_end_of_path(self, imported: Import) -> Path | None:
        """A file at any depth under a root."""
        ending = Path(imported.name).parts
        for root in self._roots(imported) if ending else ():
            namesakes = self._named_under(root).get(ending[-1], ())
            paths = [path for path in namesakes if path.parts[-len(ending) :] == ending and path != imported.importer]
            if paths:
                return self._only(paths, imported)
        return None

    def _only(self, paths: Sequence[Path], imported: Import) -> Path:
        project = self._projects.around(imported.entry_point.parent).project
        if project and len(paths) > 1:
            paths = list(filter(project.is_own, paths)) or paths
        if len(paths) > 1:
            raise InvalidSchema(f"refers to {imported.name!r}, which both {paths[0]} and {paths[1]} define")
        return paths[0]

    def _names_in(self, path: Path, format: str) -> list[str]:
        if (format, path) not in self._names:
            self._names[format, path] = []
            with suppress(BadFile):
                self._names[format, path] = declared_names(self._tree, path, format) if self._tree.has(path) else []
        return self._names[format, path]

    def _first(self, paths: Iterable[Path], other_than: Path | None = None) -> Path | None:
        for path in map(Path, map(os.path.normpath, paths)):
            if self._tree.has(path) and not (other_than and os.path.realpath(path) == os.path.realpath(other_than)):
                return path
        return None

    def _declared_in(self, folder: Path, format: str, *, deep: bool) -> Index:
        key = format, folder, deep
        if key not in self._declarations:
            index = self._declarations[key] = defaultdict(list)
            for path in self._tree.files(folder, deep=deep):
                if deep and _PACKAGES in path.parts[len(folder.parts) :]:
                    continue
                for name in self._names_in(path, format):
                    index[name].append(path)
        return self._declarations[key]

    def _named_under(self, root: Path) -> Index:
        if root not in self._file_names:
            index = self._file_names[root] = defaultdict(list)
            for path in self._tree.files(root, deep=True):
                index[path.name].append(path)
        return self._file_names[root]


Search = Callable[[Resolver, Import], Path | None]

_SEARCHES: dict[str, tuple[Search, ...]] = {
    "AVRO": (Resolver._by_declaration, Resolver._by_namespace, Resolver._by_inner_declaration),
    "PROTOBUF": (Resolver._from_a_root, Resolver._by_end_of_path, Resolver._itself),
}
_BY_LOCATION: tuple[Search, ...] = (
    Resolver._by_relative_path,
    Resolver._by_id,
    Resolver._by_declaration,
    Resolver._by_end_of_url,
    Resolver._by_end_of_path,
)
"""For JSON Schema and the document formats, whose references are paths and URLs."""


def path_from(folder: Path, name: str) -> Path:
    """Where a relative reference leads. It is a URL's path, so it may have percent escapes."""
    return Path(os.path.normpath(folder / unquote(name)))


def first_missing(format: str, imports: Iterable[str], found: Mapping[str, object]) -> str | None:
    """An import that was not found, and that the schema cannot do without."""
    if format == "AVRO" and found:
        # An Avro type may be defined inside another reference. The parser knows, and will say if it is not.
        return None
    return next((name for name in imports if name not in found), None)


def advice_on_missing(format: str, name: str) -> str:
    """To end the message about an import that was not found."""
    if format == "PROTOBUF" and name.startswith(_FROM_BUF):
        return ". Run `buf build` to fill buf's cache, or name a folder that has it under `dependencies`"
    return ""


def _folders_above(path: Path) -> list[Path]:
    return [Path(os.path.relpath(folder)) for folder in Path(os.path.abspath(path)).parents]
