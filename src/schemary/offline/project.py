"""A folder whose manifest says where its schemas and their dependencies are, and what buf's files add to that."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from schemary.offline import buf
from schemary.offline.files import BadFile, Tree, errors_in, inside
from schemary.offline.globs import MAX_WILDCARDS, Globs, wildcards_in
from schemary.offline.subjects import is_named_for_topic, subject_for

MANIFEST = "schemary.yaml"
MAX_MANIFEST_BYTES = 256 << 20

_HAS_PLACES = re.compile(r"""(?:roots|include|exclude|dependencies)["']?\s*:""").search


class Places(Struct, kw_only=True):
    """The keys of a manifest that say where files are. All are relative to its folder."""

    roots: list[str] = []
    """The folders at which imports start, and the names of subjects."""
    include: list[str] = []
    """Each schema that one of these globs matches is a subject."""
    exclude: list[str] = []
    dependencies: list[str] = []
    """Roots of other people's schemas, which are registered only where one is imported."""


class Project:
    def __init__(self, folder: Path, places: Places) -> None:
        self.folder, self.places = folder, places
        self._top = os.path.join(os.path.abspath(folder), "")
        for pattern in (*places.include, *places.exclude):
            if wildcards_in(pattern) > MAX_WILDCARDS:
                raise BadFile(str(folder / MANIFEST), f"the glob {pattern!r} has more than {MAX_WILDCARDS} wildcards")
        self._include, self._exclude = Globs(places.include), Globs(places.exclude)
        self.roots = [Path(os.path.normpath(inside(folder, root))) for root in places.roots] or [folder]
        self.dependencies = [Path(os.path.normpath(inside(folder, root))) for root in places.dependencies]
        owners = {self.name(root): False for root in self.roots} | {self.name(root): True for root in self.dependencies}
        self._owners = sorted(owners.items(), key=lambda owner: -len(owner[0]))
        """Each root, deepest first, with whether it holds dependencies."""

    @classmethod
    def of(cls, folder: Path, places: Places) -> "Project | None":
        """None if the manifest only lists its files."""
        return cls(folder, places) if any(getattr(places, key) for key in Places.__struct_fields__) else None

    def name(self, path: Path) -> str:
        """Relative to the folder; empty for the folder itself. It starts with `..` if the path lies outside."""
        absolute = os.path.abspath(path)
        if os.path.join(absolute, "").startswith(self._top):
            return absolute[len(self._top) :]
        return os.path.relpath(absolute, self._top)

    def includes(self, name: str) -> bool:
        return self._include.match(name) and not self.leaves_out(name)

    def leaves_out(self, name: str) -> bool:
        """Whether a file is read only where something imports it."""
        return self._exclude.match(name) or self.is_dependency(name)

    def is_dependency(self, name: str) -> bool:
        return self._owner(name)[1]

    def subject_of(self, name: str) -> str:
        """A file's path from its root. A topic's subject is the same in whatever folder its file is."""
        file = Path(name[len(self._owner(name)[0]) :].lstrip("/"))
        if file.stem.endswith(".schema"):
            file = file.with_stem(file.stem.removesuffix(".schema") or file.stem)
        return file.stem if is_named_for_topic(file) else subject_for(file)

    def is_own(self, path: Path) -> bool:
        """Not ignored, as a build's copy is, and not left out."""
        name = self.name(path)
        return name in self.files and not self.leaves_out(name)

    @cached_property
    def files(self) -> dict[str, None]:
        """The names of all that Git does not ignore, in order."""
        return dict.fromkeys(unignored_names(self.folder))

    def _owner(self, name: str) -> tuple[str, bool]:
        return next((each for each in self._owners if not each[0] or name.startswith(f"{each[0]}/")), ("", False))


def unignored_names(folder: Path) -> list[str]:
    """Relative to the folder. Outside a repository, or in a folder that is ignored whole, those of all its files."""
    from schemary.offline.committed import GitError, Repository

    with suppress(GitError):
        repository = Repository(folder)
        top = repository.name(folder)
        if names := repository.names("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", top):
            return sorted({name if top == "." else name[len(top) + 1 :] for name in names})
    depth = len(folder.parts)
    return sorted("/".join(path.parts[depth:]) for path in Tree().files(folder, deep=True))


class Surroundings(NamedTuple):
    """What the folders above a file say about where its imports are."""

    project: Project | None = None
    modules: tuple[Path, ...] = ()
    """Protobuf roots, from buf's files."""
    locks: tuple[Path, ...] = ()
    """The folders with a lock file of buf's, nearest first."""

    @property
    def roots(self) -> list[Path]:
        return [*self.project.roots, *self.project.dependencies] if self.project else []


class Projects:
    """Looks upwards from a file, as far as the top of its repository. Each folder is read once."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._by_folder: dict[Path, Surroundings] = {}
        self._cached: dict[Path, list[Path]] = {}

    def around(self, folder: Path) -> Surroundings:
        if folder not in self._by_folder:
            is_top = os.path.lexists(folder / ".git") or os.path.abspath(folder) == os.path.abspath(folder / "..")
            outer = Surroundings() if is_top else self.around(Path(os.path.normpath(folder / "..")))
            self._by_folder[folder] = Surroundings(
                self._project_at(folder) if self._tree.has(folder / MANIFEST) else outer.project,
                (*(module.root for module in buf.modules(self._tree, folder)), *outer.modules),
                (folder, *outer.locks) if self._tree.has(folder / buf.LOCK) else outer.locks,
            )
        return self._by_folder[folder]

    def cached_dependencies(self, folder: Path) -> Iterator[Path]:
        around = self.around(folder)
        # In a workspace of version 1, each module has a lock file of its own, and sees the others' dependencies.
        for locked in dict.fromkeys((*around.locks, *around.modules)):
            if locked not in self._cached:
                self._cached[locked] = buf.cached_dependencies(self._tree, locked)
            yield from self._cached[locked]

    def _project_at(self, folder: Path) -> Project | None:
        label = self._tree.label(folder / MANIFEST)
        text = self._tree.text(folder / MANIFEST, MAX_MANIFEST_BYTES)
        # A pulled manifest can be large, and has none of these keys.
        if not _HAS_PLACES(text):
            return None
        from schemary.formats.text import yamltext

        try:
            with errors_in(label):
                return Project.of(folder, msgspec.convert(with_lists(yamltext.loads(text)), Places))
        except msgspec.ValidationError as error:
            raise BadFile(label, str(error)) from None


def with_lists(data: object) -> object:
    """A manifest's data, in which one path may stand for a list of one, and nothing for an empty list."""
    if not isinstance(data, dict):
        return data
    given = {key: data[key] for key in Places.__struct_fields__ if key in data}
    return data | {key: [value] if isinstance(value, str) else value or [] for key, value in given.items()}
