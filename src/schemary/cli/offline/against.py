"""For `check --against`: which schema files differ from a commit, and what they were."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from schemary.cli.output import printable
from schemary.cli.report import echo
from schemary.formats.table import schema_class
from schemary.offline.checking import Version, read
from schemary.offline.committed import Base, Commit, Repository
from schemary.offline.detection import schema_format
from schemary.offline.files import BadFile, Tree
from schemary.offline.loader import Loader


class Changes:
    def __init__(self, ref: str, *, type: str | None, include: Sequence[Path], transitive: bool) -> None:
        self._ref, self._type, self._include, self._transitive = ref, type, include, transitive
        self._now = Loader(type=type, include=include)
        self._repositories: dict[Path, Repository] = {}
        """By the folder that was asked about."""
        self._bases: dict[Path, Base] = {}
        """By the repository's root."""
        self._by_file: dict[Path, Base] = {}
        self._loaders: dict[str, Loader] = {}

    def close(self) -> None:
        for repository in self._repositories.values():
            repository.close()

    def files(self, paths: Sequence[Path]) -> Iterator[Path]:
        """The files named, and the schemas in the folders named."""
        for given in paths:
            if not given.exists():
                raise BadFile(str(given), "there is no such file or folder")
            folder = given if given.is_dir() else given.parent
            repository = self._repositories[folder] = self._repositories.get(folder) or Repository(folder)
            commit = self._bases[repository.root] = self._bases.get(repository.root) or repository.at(self._ref)
            found = repository.unignored(given) if given.is_dir() else [given]
            for path in found:
                if path not in self._by_file and (path == given or _is_schema(path, commit)):
                    self._by_file[path] = commit
                    yield path

    def versions(self, path: Path) -> list[Version]:
        """Oldest first, ending with the work tree's. Empty if neither the file nor anything it imports changed."""
        commit = self._by_file[path]
        then, origin = self._loader(commit), commit.origin(path)
        if origin is None:
            return [read(self._now, path)]
        try:
            if then.load(origin).key == self._now.load(path).key:
                return []
        except BadFile:
            if self._was_already_unusable(then, origin) and commit.read(origin) == self._now.tree.read(path):
                return []
        candidate = read(self._now, path)
        if not schema_class(candidate.source.format).comparable:
            _note(f"{path} is valid; {candidate.source.format} schemas have no compatibility rules.")
            return []
        history = self._usable(then, origin)
        if self._transitive or not history:
            older = [version for old in commit.earlier(origin) for version in self._usable(self._loader(old), origin)]
            history = older + history
        return [*history, candidate]

    def _loader(self, commit: Commit) -> Loader:
        """One for each commit, since finding an Avro type by its name means reading every file there."""
        if commit.hash not in self._loaders:
            self._loaders[commit.hash] = Loader(type=self._type, include=self._include, tree=commit)
        return self._loaders[commit.hash]

    @staticmethod
    def _was_already_unusable(loader: Loader, path: Path) -> bool:
        with suppress(BadFile):
            loader.load(path)
            return False
        return True

    @staticmethod
    def _usable(loader: Loader, path: Path) -> list[Version]:
        """A broken version can never have been registered, and must not stand in the way of its repair."""
        try:
            return [read(loader, path, validate=False)]
        except BadFile as error:
            _note(f"Not compared, since it is not a usable schema: {error}")
            return []


def _is_schema(path: Path, commit: Commit) -> bool:
    """What was a schema still counts as one after an edit that leaves it unrecognizable."""
    return bool(schema_format(path, Tree()) or schema_format(path, commit))


def _note(text: str) -> None:
    echo(printable(text), err=True)
