"""For `check --against`: one repository's work tree beside a commit, and the manifests of both."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from schemary.offline import importers
from schemary.offline.committed import Repository
from schemary.offline.detection import schema_format
from schemary.offline.files import BadFile, Tree
from schemary.transfer.git import weakening
from schemary.transfer.git.listings import InForce, Listing, ManifestIndex, Manifests
from schemary.transfer.git.manifest import MANIFEST

DISK = Tree()

_SAY_WHERE_FILES_ARE = (MANIFEST, "buf.yaml", "buf.work.yaml", "buf.lock")


class Checkout:
    def __init__(self, repository: Repository, ref: str, baseline: str | None) -> None:
        self._repository = repository
        self.commit = repository.at(ref)
        self.baseline = repository.at(baseline) if baseline else None
        self.manifests = Manifests(repository.root)

    @cached_property
    def manifests_then(self) -> Manifests:
        if any(posixpath.basename(name) == MANIFEST for name in self._changed):
            return Manifests(self._repository.root, self.commit)
        return self.manifests

    def is_schema(self, path: Path) -> bool:
        """What was a schema still counts as one after an edit that leaves it unrecognizable."""
        if path.name == MANIFEST:
            return False
        if schema_format(path, DISK) or schema_format(path, self.commit):
            return True
        manifest = self.manifests.of(path)
        return bool(manifest and manifest.listings(path))

    def is_checked(self, path: Path) -> bool:
        """Whether it is a schema that no manifest excludes. An exclusion counts from the change after its own."""
        if not self.is_schema(path):
            return False
        if not _leaves_out(self.manifests, path):
            return True
        with suppress(BadFile):
            return self.commit.holds(path) and not _leaves_out(self.manifests_then, path)
        return False

    def schemas_in(self, folder: Path, differs: Callable[[Path], bool]) -> list[Path]:
        """Those that may have changed. `differs` says whether an untouched file has, through its imports."""
        repository = self._repository
        top, listed = repository.name(folder), self._listed(folder)
        candidates = [name for name in self._names if importers.may_be_schema(name) or name in listed]
        names = [name for name in candidates if _is_under(name, top)]
        if not any(posixpath.basename(name) in _SAY_WHERE_FILES_ARE for name in self._changed):
            # An import may pass through a file outside the folder. Most JSON and YAML out there is something else.
            if not any(map(importers.has_shared_extension, names)):
                candidates = [name for name in candidates if not importers.has_shared_extension(name)]
            reached = importers.reached(
                repository.root,
                candidates,
                self._changed,
                lambda name: importers.words_for(repository.path(name), (DISK, self.commit)),
                lambda name: differs(repository.path(name)),
            )
            names = [name for name in names if name in reached]
        return [path for path in map(repository.path, names) if path.is_file() and self.is_checked(path)]

    def settings_then(
        self, origin: Path | None, manifest: ManifestIndex | None, listing: Listing | None
    ) -> InForce | None:
        """The commit's settings for a listed subject or, if it lacks that, for its file at `origin`."""
        # A manifest that was broken then must not stand in the way of its repair.
        with suppress(BadFile):
            earlier = self.manifests_then.at(manifest.folder) if manifest else None
            if earlier and listing and listing.subject in earlier.subjects:
                return earlier.in_force(listing.subject)
            if origin is not None:
                earlier = self.manifests_then.of(origin)
                listings = earlier.listings(origin) if earlier else []
                return _in_force(earlier, listings[0].subject if listings else "")
        return None

    def changed_manifests(self, within: Path) -> list[Path]:
        return list(map(self._repository.path, self._manifests_about(within, sorted(self._changed))))

    def weakened(self, manifest: Path) -> Iterator[tuple[str, str]]:
        """What a manifest that was edited, added or deleted gives up, each with its scope."""
        try:
            before = self.manifests_then.of(manifest)
        except BadFile:
            return
        after = self.manifests.of(manifest)
        # A folder's first settings weaken nothing while it has no schemas.
        if before is None and not any(map(self.is_schema, self.commit.committed(manifest.parent))):
            return
        told: set[str] = set()
        for scope in dict.fromkeys(["", *_scopes(before), *_scopes(after)]):
            if before and after and self._is_new_or_gone(scope, before, after):
                continue
            reasons = weakening.of_settings(_in_force(before, scope), _in_force(after, scope))
            yield from ((scope, reason) for reason in reasons if reason not in told)
            if not scope:
                told.update(reasons)

    def _is_new_or_gone(self, scope: str, before: ManifestIndex, after: ManifestIndex) -> bool:
        """Whether it is a subject on one side only, whose file is too."""
        if scope in after.subjects and scope not in before.subjects:
            return self.commit.origin(after.path(after.subjects[scope][-1])) is None
        if scope in before.subjects and scope not in after.subjects:
            return not before.path(before.subjects[scope][-1]).exists()
        return False

    def _listed(self, folder: Path) -> set[str]:
        """A manifest may list a file with any extension."""
        listed = set()
        for name in self._manifests_about(folder, list(self._names)):
            if manifest := self.manifests.at(self._repository.path(name).parent):
                files = (entry.file for entries in manifest.subjects.values() for entry in entries)
                top = posixpath.dirname(name)
                listed |= {os.path.normpath(os.path.join(top, each)) for each in files}
        return listed

    def _manifests_about(self, path: Path, names: Sequence[str]) -> Iterator[str]:
        """Those under a path, and those above it."""
        top = self._repository.name(path)
        for name in names:
            folder, _, file = name.rpartition("/")
            if file == MANIFEST and (_is_under(name, top) or _is_under(top, folder or ".")):
                yield name

    @cached_property
    def _names(self) -> dict[str, bool]:
        return self._repository.tracking()

    @cached_property
    def _changed(self) -> set[str]:
        return {*self.commit.changed, *(name for name, is_tracked in self._names.items() if not is_tracked)}


def _in_force(manifest: ManifestIndex | None, scope: str) -> InForce:
    return manifest.in_force(scope) if manifest else InForce({}, {})


def _leaves_out(manifests: Manifests, path: Path) -> bool:
    manifest = manifests.of(path)
    return manifest is not None and not manifest.covers(path)


def _scopes(manifest: ManifestIndex | None) -> list[str]:
    return manifest.scopes() if manifest else []


def _is_under(name: str, top: str) -> bool:
    return top in (".", name) or name.startswith(f"{top}/")
