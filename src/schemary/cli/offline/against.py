"""For `check --against`: which schema files differ from a commit, what they were, and which settings apply."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from schemary.cli.edits import Report
from schemary.cli.offline import rules
from schemary.cli.offline.checkout import DISK, Checkout
from schemary.cli.output import printable
from schemary.cli.report import echo
from schemary.errors import SchemaryError
from schemary.formats.findings import Finding
from schemary.formats.levels import LEVELS
from schemary.formats.severities import Severities
from schemary.formats.table import schema_class
from schemary.model.inheritance import DEFAULT_LEVEL
from schemary.model.names import describe
from schemary.model.refusals import ENCRYPTION_TAG_REMOVED
from schemary.offline.checking import Version, read
from schemary.offline.committed import Commit, Repository
from schemary.offline.declarations import declared_names
from schemary.offline.detection import schema_format
from schemary.offline.files import BadFile, Tree
from schemary.offline.loader import Loader
from schemary.transfer.git import weakening
from schemary.transfer.git.layout import read_file_text
from schemary.transfer.git.listings import InForce, Listing, ManifestIndex
from schemary.transfer.git.manifest import LEVEL, MANIFEST, digest, is_lenient


class Change(NamedTuple):
    versions: list[Version]
    """Oldest first, ending with the work tree's."""
    level: str
    lenient: bool
    severities: Severities
    older_commits: range = range(0)
    """The numbers of the versions that only Git's history vouches for. The commit's own comes after them."""


class Changes:
    def __init__(
        self,
        ref: str,
        *,
        type: str | None,
        include: Sequence[Path],
        level: str | None,
        baseline: str | None = None,
        allow_weakening: bool = False,
    ) -> None:
        """`type` and `level`, if given, replace those of the manifests."""
        self._ref, self._type, self._include, self._level = ref, type, include, level
        self._baseline, self._allow_weakening = baseline, allow_weakening
        self._manifests: dict[Path, Checkout] = {}
        """Those that changed."""
        self._repositories: dict[Path, Repository] = {}
        """By the folder that was asked about."""
        self._checkouts: dict[Path, Checkout] = {}
        """By the repository's root."""
        self._by_file: dict[Path, Checkout] = {}
        self._deleted: dict[Path, Checkout] = {}
        self._loaders: dict[tuple[Tree, str | None], Loader] = {}
        self._commits: dict[str, Commit] = {}

    def close(self) -> None:
        for repository in self._repositories.values():
            repository.close()

    def files(self, paths: Sequence[Path]) -> list[Path]:
        """The files named, and the schemas in the folders named that may have changed."""
        for given in paths:
            folder = next(each for each in (given, *given.absolute().parents) if each.is_dir())
            repository = self._repositories[folder] = self._repositories.get(folder) or Repository(folder)
            if repository.root not in self._checkouts:
                self._checkouts[repository.root] = Checkout(repository, self._ref, self._baseline)
            checkout = self._checkouts[repository.root]
            deleted = checkout.commit.deleted(given)
            if not (given.exists() or deleted):
                raise BadFile(str(given), "there is no such file or folder")
            self._deleted |= {path: checkout for path in deleted if checkout.is_checked(path)}
            self._manifests |= dict.fromkeys(checkout.changed_manifests(given), checkout)
            if given.is_dir():
                for path in checkout.schemas_in(given, partial(self._may_differ, checkout)):
                    self._by_file.setdefault(path, checkout)
            elif given.exists() and given.name != MANIFEST:
                self._by_file.setdefault(given, checkout)
        return list(self._by_file)

    def of(self, path: Path) -> Iterator[Change]:
        """One for each subject that has the file, if their settings differ. None if nothing in it changed."""
        manifest = self._by_file[path].manifests.of(path)
        listings = manifest.listings(path) if manifest else []
        seen = []
        lasts: Sequence[Listing | None] = [each for each in listings if each.is_last] or listings[:1]
        for listing in lasts or [None]:
            settings = manifest.in_force(listing.subject if listing else "") if manifest else InForce({}, {})
            settings = self._not_weakened(path, manifest, listing, settings)
            level = self._level or settings.config.get(LEVEL, DEFAULT_LEVEL)
            versions, older = self._versions(path, manifest, listing, settings, transitive=LEVELS[level].transitive)
            change = Change(versions, level, is_lenient(settings.config), settings.severities, older)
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

    def weakened(self) -> Iterator[Report]:
        """One for each manifest that gives up a guarantee."""
        hint = "If this is meant, give --allow-weakening. Until then, schemas are checked under the earlier settings."
        for path, checkout in self._manifests.items():
            findings = [
                Finding(
                    kind="SETTINGS_WEAKENED",
                    path=scope,
                    direction="backward",
                    message=f"For {describe(scope) if scope else 'all subjects'}, this change {reason}.",
                    hint="Nothing to do: it was allowed." if self._allow_weakening else hint,
                )
                for scope, reason in checkout.weakened(path)
            ]
            if findings:
                errors, warnings = ([], findings) if self._allow_weakening else (findings, [])
                yield Report(str(path), errors, warnings, file=str(path))

    def broken_rules(self) -> Iterator[Report]:
        """One for each subject whose file or manifest changed, and whose data-contract rules would be refused."""
        excused = ENCRYPTION_TAG_REMOVED if self._allow_weakening else None
        changed: dict[tuple[ManifestIndex, str], tuple[Checkout, Listing]] = {}
        for path, checkout in (self._by_file | self._manifests).items():
            if manifest := checkout.manifests.of(path):
                listings = manifest.last_listings() if path in self._manifests else manifest.listings(path)
                changed |= {(manifest, each.subject): (checkout, each) for each in listings if each.is_last}
        for (manifest, subject), (checkout, listing) in changed.items():
            # A file that cannot be read is reported where it is compared.
            with suppress(BadFile):
                if findings := rules.findings_on(checkout, manifest, listing, self._loader):
                    allowed = [each for each in findings if each.kind == excused]
                    file = str(manifest.path(listing.entry))
                    errors = [each for each in findings if each not in allowed]
                    yield Report(f"{file} (rules of {subject})", errors, allowed, file=file)

    def _not_weakened(
        self, path: Path, manifest: ManifestIndex | None, listing: Listing | None, settings: InForce
    ) -> InForce:
        """The commit's settings, if the same change lowers them or moves the file to where they are lower."""
        checkout = self._by_file[path]
        if self._allow_weakening:
            return settings
        origin = checkout.commit.origin(path) or self._renamed_from(path)
        before = checkout.settings_then(origin, manifest, listing)
        return before if before and weakening.of_settings(before, settings) else settings

    def _may_differ(self, checkout: Checkout, path: Path) -> bool:
        """A file that cannot be loaded alone may still load, and have changed, as another's import."""
        if not (path.is_file() and checkout.is_schema(path)):
            return False
        with suppress(SchemaryError):
            then, now = (self._loader(tree, self._type).load(path) for tree in (checkout.commit, DISK))
            return then.key != now.key
        return True

    def _versions(
        self,
        path: Path,
        manifest: ManifestIndex | None,
        listing: Listing | None,
        settings: InForce,
        *,
        transitive: bool,
    ) -> tuple[list[Version], range]:
        """With the numbers of those from older commits."""
        commit, type = self._by_file[path].commit, self._type or (listing.entry.type if listing else None)
        now, then = self._loader(DISK, type), self._loader(commit, type)
        origin = self._origin(path, manifest, listing, settings)
        if origin is not None and self._is_unchanged(then, origin, now, path):
            return [], range(0)
        candidate = read(now, path)
        history, excusable = [], 0
        if origin is not None:
            history = self._usable(then, origin)
            if transitive or not history:
                commits = self._earlier(self._by_file[path], origin)
                older = [version for old in commits for version in self._usable(self._loader(old, type), origin)]
                excusable = len(older) if history and not self._baseline else 0
                history = older + history
        # What was pulled is in the registry already, whatever came before it.
        if (
            manifest
            and listing
            and (transitive or not history)
            and digest(read_file_text(path)) != listing.entry.pulled
        ):
            group = settings.group_of(listing.entry)
            entries = [each for each in listing.entries[: listing.position] if settings.group_of(each) == group]
            listed = (self._usable(self._loader(DISK, each.type or type), manifest.path(each)) for each in entries)
            history = [version for versions in listed for version in versions] + history
        if history and not schema_class(candidate.source.format).comparable:
            _note(f"{path} is valid; {candidate.source.format} schemas have no compatibility rules.")
            return [], range(0)
        return [*history, candidate], range(len(history) - excusable, len(history))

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
        checkout, format = self._by_file[path], schema_format(path, DISK)
        commit = checkout.commit
        gone = [old for old, own in self._deleted.items() if own is checkout and schema_format(old, commit) == format]
        if not (gone and format):
            return None
        data, names = DISK.read(path), set(declared_names(DISK, path, format))
        for alike in (
            [old for old in gone if commit.read(old) == data],
            [old for old in gone if names.intersection(declared_names(commit, old, format))],
            [old for old in gone if old.name == path.name],
        ):
            if len(alike) == 1:
                return alike[0]
        return None

    def _earlier(self, checkout: Checkout, path: Path) -> list[Commit]:
        return [self._commits.setdefault(old.hash, old) for old in checkout.commit.earlier(path, checkout.baseline)]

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


def _note(text: str) -> None:
    echo(printable(text), err=True)
