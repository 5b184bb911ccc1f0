"""Which subject an import means, where the manifest does not say."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from schemary.formats.errors import InvalidSchema
from schemary.formats.table import FORMATS
from schemary.model.contracts import Reference
from schemary.model.names import context_of, within
from schemary.offline.files import Tree
from schemary.offline.resolver import Import, Resolver, path_from
from schemary.transfer.git.remote import target_of


class LatestFile(NamedTuple):
    """A subject's last version, which is what an import of it means."""

    path: Path
    format: str
    text: str
    references: tuple[Reference, ...]


class Providers:
    def __init__(self, root: Path, latest: Mapping[str, LatestFile], registered: set[str]) -> None:
        self._root, self._latest, self._registered = root, latest, registered
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_reference: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        self._files: dict[tuple[str, str], list[LatestFile]] = defaultdict(list)
        for subject, file in latest.items():
            context = context_of(subject)
            self._by_path[os.path.abspath(file.path)].append(subject)
            self._files[context, file.format].append(file)
            for reference in file.references:
                self._by_reference[context, file.format, reference.name].add(target_of(reference, subject))
        self._resolvers: dict[tuple[str, str], Resolver] = {}

    def find(self, imported: Import, referrer: str) -> str | None:
        for subjects in self._candidates(imported, context_of(referrer)):
            others = sorted(subject for subject in subjects if subject != referrer)
            if len(others) > 1:
                raise InvalidSchema(
                    f"refers to {imported.name!r}, which {others[0]!r} and {others[1]!r} both provide; "
                    "give it `references`"
                )
            if others:
                return others[0]
        return None

    def _candidates(self, imported: Import, context: str) -> Iterator[Iterable[str]]:
        """The subjects that it could mean, best first."""
        namesake = within(context, imported.name)
        if namesake in self._latest:
            yield [namesake]
        # Only an exact path can lead to another context, or choose among subjects that share a file.
        yield self._subjects_at(path_from(imported.importer.parent, imported.name))[-1:]
        if path := self._resolver(context, imported.format).find(imported):
            yield [subject for subject in self._subjects_at(path) if context_of(subject) == context]
        yield self._by_reference.get((context, imported.format, imported.name), ())
        if namesake in self._registered:
            yield [namesake]

    def _subjects_at(self, path: Path) -> list[str]:
        return self._by_path.get(os.path.abspath(path), [])

    def _resolver(self, context: str, format: str) -> Resolver:
        if (context, format) not in self._resolvers:
            tree = _ListedFiles(self._files[context, format])
            self._resolvers[context, format] = Resolver(tree, [self._root])
        return self._resolvers[context, format]


class _ListedFiles(Tree):
    """Only these files, as they were read. A file that is no subject's last version cannot be imported."""

    def __init__(self, files: Iterable[LatestFile]) -> None:
        self._files = {os.path.abspath(file.path): file for file in files}
        self._by_folder: dict[str, list[Path]] = defaultdict(list)
        for name, file in self._files.items():
            self._by_folder[os.path.dirname(name)].append(file.path)

    def has(self, path: Path) -> bool:
        return os.path.abspath(path) in self._files

    def text(self, path: Path, limit: int = 0) -> str:
        return self._files[os.path.abspath(path)].text

    def extension(self, path: Path) -> str:
        """The manifest may give a file any name, and its type apart."""
        return next(iter(FORMATS[self._files[os.path.abspath(path)].format].extensions), "")

    def files(self, folder: Path, *, deep: bool) -> Iterator[Path]:
        top = os.path.abspath(folder)
        if not deep:
            return iter(self._by_folder.get(top, ()))
        return (file.path for name, file in self._files.items() if name.startswith(os.path.join(top, "")))
