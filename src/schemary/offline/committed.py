"""Files as a Git commit holds them, addressed by their paths in the work tree."""

import os
import re
import subprocess
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from schemary.errors import SchemaryError
from schemary.offline.files import MAX_FILE_BYTES, Tree


class GitError(SchemaryError):
    pass


class Folder(NamedTuple):
    """One of Git's tree objects, as names with their hashes. Links and submodules are left out."""

    files: dict[str, str]
    folders: dict[str, str]


_NO_FOLDER = Folder({}, {})


class Repository:
    """Close it once a commit has been read."""

    def __init__(self, folder: Path) -> None:
        # Hooks run with GIT_DIR set, which makes Git take any folder for the top of the work tree.
        self._environment = {name: value for name, value in os.environ.items() if name != "GIT_DIR"}
        self._folders: dict[str, Folder] = {}
        self._running = ExitStack()
        self._folder_name = cache(self._name)
        """Resolving links costs more than reading a small file."""
        self.root = folder.resolve()
        self.root = Path(os.fsdecode(self.git("rev-parse", "--show-toplevel").rstrip(b"\n")))

    def close(self) -> None:
        self._running.close()

    def git(self, *arguments: str) -> bytes:
        with self._start(*arguments) as process:
            output, complaint = process.communicate()
        if process.returncode:
            raise GitError(f"git, in {self.root}: {complaint.decode(errors='replace').strip()}")
        return output

    def names(self, *arguments: str) -> list[str]:
        return os.fsdecode(self.git(*arguments)).split("\0")[:-1]

    def at(self, ref: str) -> "Base":
        try:
            found = self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        except GitError:
            if ref != "HEAD":
                raise GitError(
                    f"Git knows no commit {ref!r} in {self.root}. In a shallow clone, as CI makes, fetch it first."
                ) from None
            # Before the first commit, every file is new.
            found = self.git("hash-object", "-t", "tree", "--stdin")
        return Base(self, found.decode().strip(), ref)

    def name(self, path: Path) -> str:
        """Relative to the repository's root; it starts with `..` if the path lies outside."""
        folder, file = os.path.split(path)
        if file in ("", ".", "..") or os.path.islink(path):
            return self._name(str(path))
        top = self._folder_name(folder)
        return file if top == "." else self._name(str(path)) if top.startswith("..") else f"{top}/{file}"

    def path(self, name: str) -> Path:
        return Path(os.path.relpath(self.root / name))

    def tracking(self) -> dict[str, bool]:
        """The name of each file that Git does not ignore, in order, with whether it is tracked."""
        entries = self.names("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
        return dict(sorted((entry[2:], entry[0] != "?") for entry in entries))

    def content(self, name: str) -> bytes:
        """Of the object with this hash."""
        asking, answers = self._objects.stdin, self._objects.stdout
        assert asking
        assert answers
        os.write(asking.fileno(), f"{name}\n".encode())
        if not (size := answers.readline().rpartition(b" ")[2].strip()).isdigit():
            raise GitError(f"Git cannot read object {name} in {self.root}.")
        return answers.read(int(size) + 1)[:-1]

    def folder(self, hash: str) -> Folder:
        """A tree, or a commit's top one. Commits share most of their trees, so each is read once."""
        if hash not in self._folders:
            found = Folder({}, {})
            entry = rb"([0-7]+) ([^\0]+)\0(.{%d})" % (len(hash) // 2)
            for mode, name, digest in re.findall(entry, self.content(f"{hash}^{{tree}}"), re.DOTALL):
                if mode.startswith((b"100", b"40")):
                    (found.files if mode.startswith(b"100") else found.folders)[os.fsdecode(name)] = digest.hex()
            self._folders[hash] = found
        return self._folders[hash]

    def _name(self, path: str) -> str:
        return Path(os.path.relpath(os.path.realpath(path), self.root)).as_posix()

    @cached_property
    def _objects(self) -> "subprocess.Popen[bytes]":
        """One process serves every object, since starting Git costs more than checking a schema."""
        return self._running.enter_context(self._start("cat-file", "--batch", stderr=subprocess.DEVNULL))

    def _start(self, *arguments: str, stderr: int = subprocess.PIPE) -> "subprocess.Popen[bytes]":
        command = ["git", "--literal-pathspecs", "-C", str(self.root), *arguments]
        try:
            return subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, env=self._environment
            )
        except OSError as error:
            raise GitError(f"git could not be run: {error.strerror}.") from None


class Commit(Tree):
    """A file that the commit lacks is read from the disk: what imports it was built against a vendored copy."""

    def __init__(self, repository: Repository, hash: str, ref: str) -> None:
        self._repository, self.hash, self._ref = repository, hash, ref

    def holds(self, path: Path) -> bool:
        return self._blob(path) is not None

    def label(self, path: Path) -> str:
        return f"{self._ref}:{path}" if self.holds(path) else str(path)

    def has(self, path: Path) -> bool:
        return super().has(path) or ("\0" not in str(path) and self.holds(path))

    def read(self, path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
        blob = self._blob(path)
        return self._repository.content(blob) if blob else super().read(path, limit)

    def files(self, folder: Path, *, deep: bool) -> Iterator[Path]:
        found = self._folder(self._repository.name(folder))
        return super().files(folder, deep=deep) if found is _NO_FOLDER else self._walk(folder, found, deep=deep)

    def committed(self, folder: Path) -> Iterator[Path]:
        """Its own files at any depth under a folder."""
        return self._walk(folder, self._folder(self._repository.name(folder)), deep=True)

    def _walk(self, path: Path, folder: Folder, *, deep: bool) -> Iterator[Path]:
        yield from (path / name for name in folder.files)
        for name, hash in folder.folders.items() if deep else ():
            yield from self._walk(path / name, self._repository.folder(hash), deep=True)

    def _blob(self, path: Path) -> str | None:
        parent, _, name = self._repository.name(path).rpartition("/")
        return self._folder(parent).files.get(name)

    def _folder(self, name: str) -> Folder:
        folder = self._repository.folder(self.hash)
        for part in name.split("/") if name not in ("", ".") else ():
            if part not in folder.folders:
                return _NO_FOLDER
            folder = self._repository.folder(folder.folders[part])
        return folder


class Base(Commit):
    """The commit that the work tree is compared with."""

    def origin(self, path: Path) -> Path | None:
        """Where the commit has the file that is now at `path`."""
        if self.holds(path):
            return path
        moved = self._changes.get(self._repository.name(path))
        return self._repository.path(moved) if moved else None

    def deleted(self, within: Path) -> list[Path]:
        """The commit's files at or under a path that the work tree lacks, apart from those that Git saw moved."""
        top, moved = self._repository.name(within), set(self._changes.values())
        names = (name for name in self._changes if top in (".", name) or name.startswith(f"{top}/"))
        paths = (self._repository.path(name) for name in names if name not in moved)
        return [path for path in paths if not os.path.lexists(path) and self.holds(path)]

    @property
    def changed(self) -> Collection[str]:
        """The names that differ in the work tree, untracked files aside."""
        return self._changes.keys()

    def earlier(self, path: Path, baseline: Commit | None = None) -> list[Commit]:
        """The commits that hold the file's older versions, oldest first, along first parents, from `baseline` on."""
        name, since = self._repository.name(path), [f"^{baseline.hash}"] if baseline else []
        log = (
            self._repository.git("rev-list", "--first-parent", "--reverse", self.hash, *since, "--", name)
            .decode()
            .split()
        )
        commits = [Commit(self._repository, hash, hash[:8]) for hash in log[:-1]]
        if baseline and log:
            commits.insert(0, Commit(self._repository, baseline.hash, baseline._ref))
        return [commit for commit in commits if commit.holds(path)]

    def read(self, path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
        # A file that Git calls unchanged can still differ from its blob, by line ends or a filter.
        if self._repository.name(path) not in self._changes and os.path.isfile(path):
            return Tree.read(self, path, limit)
        return super().read(path, limit)

    @cached_property
    def _changes(self) -> dict[str, str | None]:
        """The names that differ in the work tree, each with its name in the commit if it was moved."""
        words = iter(self._repository.names("diff", "--name-status", "-z", "-M", self.hash, "--"))
        changes: dict[str, str | None] = {}
        for status in words:
            name = next(words)
            changes.setdefault(name, None)
            if status.startswith("R"):
                changes[next(words)] = name
        return changes
