"""For `check --against`: which schema files differ from a commit, what they were, and which settings apply."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from schemary.cli.edits import Report
from schemary.cli.output import printable
from schemary.cli.report import echo
from schemary.formats.findings import Finding
from schemary.formats.levels import LEVELS
from schemary.formats.severities import Severities
from schemary.formats.table import schema_class
from schemary.model.inheritance import DEFAULT_LEVEL
from schemary.offline.checking import Version, read
from schemary.offline.committed import Base, Commit, Repository
from schemary.offline.declarations import declared_names
from schemary.offline.detection import schema_format
from schemary.offline.files import BadFile, Tree
from schemary.offline.loader import Loader
from schemary.transfer.git.layout import read_file_text
from schemary.transfer.git.listings import InForce, Listing, ManifestIndex, Manifests
from schemary.transfer.git.manifest import LEVEL, MANIFEST, digest, is_lenient

_DISK = Tree()


class Change(NamedTuple):
    versions: list[Version]
    """Oldest first, ending with the work tree's."""
    level: str
    lenient: bool
    severities: Severities


class _Checkout(NamedTuple):
    commit: Base
    manifests: Manifests
    manifests_then: Manifests


class Changes:
    def __init__(self, ref: str, *, type: str | None, include: Sequence[Path], level: str | None) -> None:
        """`type` and `level`, if given, replace those of the manifests."""
        self._ref, self._type, self._include, self._level = ref, type, include, level
        self._repositories: dict[Path, Repository] = {}
        """By the folder that was asked about."""
        self._checkouts: dict[Path, _Checkout] = {}
        """By the repository's root."""
        self._by_file: dict[Path, _Checkout] = {}
        self._deleted: dict[Path, _Checkout] = {}
        self._loaders: dict[tuple[Tree, str | None], Loader] = {}
        self._commits: dict[str, Commit] = {}

    def close(self) -> None:
        for repository in self._repositories.values():
            repository.close()

    def files(self, paths: Sequence[Path]) -> list[Path]:
        """The files named, and the schemas in the folders named."""
        for given in paths:
            folder = next(each for each in (given, *given.absolute().parents) if each.is_dir())
            repository = self._repositories[folder] = self._repositories.get(folder) or Repository(folder)
            if repository.root not in self._checkouts:
                root, commit = repository.root, repository.at(self._ref)
                self._checkouts[root] = _Checkout(commit, Manifests(root), Manifests(root, commit))
            checkout = self._checkouts[repository.root]
            deleted = checkout.commit.deleted(given)
            if not (given.exists() or deleted):
                raise BadFile(str(given), "there is no such file or folder")
            self._deleted |= {path: checkout for path in deleted if _is_schema(path, checkout)}
            for path in repository.unignored(given) if given.is_dir() else [given] if given.exists() else []:
                if path.name != MANIFEST and (path == given or _is_schema(path, checkout)):
                    self._by_file.setdefault(path, checkout)
        return list(self._by_file)

    def of(self, path: Path) -> Iterator[Change]:
        """One for each subject that has the file, if their settings differ. None if nothing in it changed."""
        manifest = self._by_file[path].manifests.of(path)
        listings = manifest.listings(path) if manifest else []
        seen = []
        lasts: Sequence[Listing | None] = [each for each in listings if each.is_last] or listings[:1]
        for listing in lasts or [None]:
            settings = manifest.in_force(listing.subject if listing else "") if manifest else InForce({}, {})
            level = self._level or settings.config.get(LEVEL, DEFAULT_LEVEL)
            versions = self._versions(path, manifest, listing, settings, transitive=LEVELS[level].transitive)
            change = Change(versions, level, is_lenient(settings.config), settings.severities)
            key = [version.label for version in versions], change[1:]
            if versions and key not in seen:
                seen.append(key)
                yield change

    def deleted(self) -> list[Path]:
        """Those that no file took the place of, which is known once each file's changes were asked for."""
        return list(self._deleted)

    def deletion(self, path: Path) -> Report:
        manifest = self._deleted[path].manifests.of(path)
        if manifest and manifest.listings(path):
            raise BadFile(str(path), f"was deleted, but {manifest.folder / MANIFEST} still lists it")
        warning = Finding(
            kind="SCHEMA_DELETED",
            path="",
            direction="backward",
            message=f"{self._ref} has this schema and the work tree does not, so no later change to it is checked.",
            hint="Restore it if records still use it. If it moved, record that with `git mv`.",
        )
        return Report(f"{path} (deleted)", [], [warning], file=str(path))

    def _versions(
        self,
        path: Path,
        manifest: ManifestIndex | None,
        listing: Listing | None,
        settings: InForce,
        *,
        transitive: bool,
    ) -> list[Version]:
        commit, type = self._by_file[path].commit, self._type or (listing.entry.type if listing else None)
        now, then = self._loader(_DISK, type), self._loader(commit, type)
        origin = self._origin(path, manifest, listing, settings)
        if origin is not None and self._is_unchanged(then, origin, now, path):
            return []
        candidate = read(now, path)
        history = []
        if origin is not None:
            history = self._usable(then, origin)
            if transitive or not history:
                older = (self._usable(self._loader(old, type), origin) for old in self._earlier(commit, origin))
                history = [version for versions in older for version in versions] + history
        # What was pulled is in the registry already, whatever came before it.
        if (
            manifest
            and listing
            and (transitive or not history)
            and digest(read_file_text(path)) != listing.entry.pulled
        ):
            group = settings.group_of(listing.entry)
            entries = [each for each in listing.entries[: listing.position] if settings.group_of(each) == group]
            listed = (self._usable(self._loader(_DISK, each.type or type), manifest.path(each)) for each in entries)
            history = [version for versions in listed for version in versions] + history
        if history and not schema_class(candidate.source.format).comparable:
            _note(f"{path} is valid; {candidate.source.format} schemas have no compatibility rules.")
            return []
        return [*history, candidate]

    def _origin(
        self, path: Path, manifest: ManifestIndex | None, listing: Listing | None, settings: InForce
    ) -> Path | None:
        """The commit's file that this one follows: its subject's last, or else its own earlier self."""
        checkout = self._by_file[path]
        origin = checkout.commit.origin(path)
        if manifest and listing and listing.is_last:
            # A manifest that was broken then must not stand in the way of its repair.
            with suppress(BadFile):
                earlier = checkout.manifests_then.at(manifest.folder)
                if earlier and listing.subject in earlier.subjects:
                    last = earlier.subjects[listing.subject][-1]
                    if settings.group_of(last) != settings.group_of(listing.entry):
                        return None
                    origin = earlier.path(last) if checkout.commit.holds(earlier.path(last)) else origin
        origin = origin or self._renamed_from(path)
        if origin is not None:
            self._deleted.pop(origin, None)
        return origin

    def _renamed_from(self, path: Path) -> Path | None:
        """Git sees a move only if it is staged and most lines stayed. The text, the type's name or the file's tells."""
        checkout, format = self._by_file[path], schema_format(path, _DISK)
        commit = checkout.commit
        gone = [old for old, own in self._deleted.items() if own is checkout and schema_format(old, commit) == format]
        if not (gone and format):
            return None
        data, names = _DISK.read(path), set(declared_names(_DISK, path, format))
        for alike in (
            [old for old in gone if commit.read(old) == data],
            [old for old in gone if names.intersection(declared_names(commit, old, format))],
            [old for old in gone if old.name == path.name],
        ):
            if len(alike) == 1:
                return alike[0]
        return None

    def _earlier(self, commit: Base, path: Path) -> list[Commit]:
        return [self._commits.setdefault(old.hash, old) for old in commit.earlier(path)]

    def _loader(self, tree: Tree, type: str | None) -> Loader:
        """One for each commit, since finding an Avro type by its name means reading every file there."""
        if (tree, type) not in self._loaders:
            self._loaders[tree, type] = Loader(type=type, include=self._include, tree=tree)
        return self._loaders[tree, type]

    @staticmethod
    def _is_unchanged(then: Loader, origin: Path, now: Loader, path: Path) -> bool:
        """A file that was already unusable counts as unchanged if its own text is."""
        try:
            before = then.load(origin)
        except BadFile:
            return then.tree.read(origin) == now.tree.read(path)
        with suppress(BadFile):
            return before.key == now.load(path).key
        return False

    @staticmethod
    def _usable(loader: Loader, path: Path) -> list[Version]:
        """A broken version can never have been registered, and must not stand in the way of its repair."""
        try:
            return [read(loader, path, validate=False)]
        except BadFile as error:
            _note(f"Not compared, since it is not a usable schema: {error}")
            return []


def _is_schema(path: Path, checkout: _Checkout) -> bool:
    """What was a schema still counts as one after an edit that leaves it unrecognizable."""
    if schema_format(path, _DISK) or schema_format(path, checkout.commit):
        return True
    manifest = checkout.manifests.of(path)
    return bool(manifest and manifest.listings(path))


def _note(text: str) -> None:
    echo(printable(text), err=True)
