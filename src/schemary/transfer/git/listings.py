"""What the manifests in a repository say about a schema file, with no registry to ask."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from schemary.formats.severities import Severities
from schemary.formats.table import RECORD_FORMATS
from schemary.model import inheritance, names
from schemary.model.contracts import property_of
from schemary.offline.committed import Commit
from schemary.offline.detection import schema_format
from schemary.offline.files import BadFile, Tree, inside
from schemary.offline.loader import Loader
from schemary.transfer.git.contracts import Contract
from schemary.transfer.git.idl import idl_files
from schemary.transfer.git.included import included_schemas, subjects_of
from schemary.transfer.git.manifest import Config, Entry, Manifest, read_manifest


class Listing(NamedTuple):
    """One place of a file in a manifest."""

    subject: str
    entries: list[Entry]
    """All the subject's."""
    position: int

    @property
    def entry(self) -> Entry:
        return self.entries[self.position]

    @property
    def is_last(self) -> bool:
        return self.position + 1 == len(self.entries)


class InForce(NamedTuple):
    config: Config
    severities: Severities

    def group_of(self, entry: Entry) -> str | None:
        """Versions are compared only with those of their compatibility group."""
        key = self.config.get("compatibilityGroup")
        return property_of(Contract.of(entry).once_registered(self.config).metadata, key) if key else None


class ManifestIndex:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.subjects = {names.canonical(name): s.entries() for name, s in manifest.subjects.items() if s.versions}
        self.project = manifest.project(folder)
        self._idl = idl_files(folder, self.project)
        self._configs = {names.canonical(scope): config for scope, config in manifest.configs()}
        self._severities = {names.canonical(scope): severities for scope, severities in manifest.severities()}
        self._listings: dict[str, list[Listing]] = defaultdict(list)
        top = Path(os.path.realpath(folder))
        for subject, entries in self.subjects.items():
            for position, entry in enumerate(entries):
                self._listings[os.path.normpath(top / entry.file)].append(Listing(subject, entries, position))

    def listings(self, path: Path) -> list[Listing]:
        """A file that a glob matches is the one version of each subject that it is named for."""
        listed = self._listings.get(os.path.realpath(path), [])
        if listed or self.project is None:
            return listed
        name = self.project.name(path)
        if self.project.includes(name) and schema_format(path, Tree()) and os.path.isfile(path):
            with suppress(BadFile):
                return [Listing(subject, [Entry(name)], 0) for subject in subjects_of(self.project, name, self._idl)]
        return []

    def last_listings(self) -> list[Listing]:
        return [Listing(subject, entries, len(entries) - 1) for subject, entries in self.subjects.items()]

    def scopes(self) -> list[str]:
        return list(self._configs)

    def covers(self, path: Path) -> bool:
        """Whether `plan` takes a schema for one of the folder's own. With no globs, all that are not left out count."""
        if self.project is None or self.listings(path):
            return True
        name = self.project.name(path)
        if self.project.is_dependency(name):
            return False
        # Globs choose subjects, so they say nothing about documents such as OpenAPI's.
        is_chosen_by_globs = self.project.places.include and schema_format(path, Tree()) in RECORD_FORMATS
        return not (is_chosen_by_globs or self.project.leaves_out(name)) or os.path.abspath(path) in self._imported

    @cached_property
    def _imported(self) -> set[str]:
        """The files of all subjects, and all that those import."""
        assert self.project
        loader = Loader()
        lasts = (entries[-1].file for entries in self.subjects.values())
        for file in (*lasts, *included_schemas(self.project)):
            with suppress(BadFile):
                loader.load(inside(self.folder, file))
        return set(map(os.path.abspath, loader.imported))

    def path(self, entry: Entry) -> Path:
        return Path(os.path.relpath(inside(self.folder, entry.file)))

    def in_force(self, subject: str) -> InForce:
        """The empty name gets the top-level config."""
        severities = (self._severities.get(scope, {}) for scope in inheritance.scopes_for(subject))
        return InForce(inheritance.in_force(self._configs, subject), inheritance.merge_severities(severities))


class Manifests:
    """Those of a work tree, or of one of its commits. Each is read once."""

    def __init__(self, root: Path, commit: Commit | None = None) -> None:
        self._root, self._commit = root, commit
        self._by_folder: dict[Path, ManifestIndex | None] = {}

    def at(self, folder: Path) -> ManifestIndex | None:
        if folder not in self._by_folder:
            manifest = read_manifest(folder, self._commit)
            self._by_folder[folder] = ManifestIndex(folder, manifest) if manifest else None
        return self._by_folder[folder]

    def of(self, path: Path) -> ManifestIndex | None:
        """The nearest one above a file that lists it, or else the nearest."""
        found = list(self._above(path))
        return next((each for each in found if each.listings(path)), found[0] if found else None)

    def _above(self, path: Path) -> Iterator[ManifestIndex]:
        for folder in Path(os.path.realpath(path)).parents:
            if not folder.is_relative_to(self._root):
                return
            if index := self.at(Path(os.path.relpath(folder))):
                yield index
