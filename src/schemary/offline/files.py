"""Reading and writing text files, and reporting a fault against the file that has it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path

from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidSchema

MAX_FILE_BYTES = 16 << 20
STDIN = Path("-")

_BLOCK = 32 << 10


class BadFile(SchemaryError):
    """A file cannot be used as a schema."""

    def __init__(self, file: str, reason: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(file, reason, line, column)
        self.file, self.reason, self.line, self.column = file, reason, line, column

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}:{self.column or 1}"
        return f"{place}: {self.reason}"


@contextmanager
def errors_in(file: str) -> Iterator[None]:
    """Report an invalid schema against this file."""
    try:
        yield
    except InvalidSchema as error:
        reason = error.reason if error.line is not None else str(error)
        raise BadFile(file, reason, error.line, error.column) from None


class Tree:
    """Where files come from: the disk, unless a subclass says otherwise."""

    def label(self, path: Path) -> str:
        return str(path)

    def has(self, path: Path) -> bool:
        return os.path.isfile(path)

    def extension(self, path: Path) -> str:
        return path.suffix.lower()

    def read(self, path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
        with open(0, "rb", closefd=False) if path == STDIN else open(path, "rb", buffering=_BLOCK) as file:
            # Asking for the limit at once allocates that much, which costs more than reading a small file.
            data = file.read(min(limit + 1, _BLOCK))
            return data + file.read(limit + 1 - _BLOCK) if len(data) == _BLOCK else data

    def files(self, folder: Path, *, deep: bool) -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if deep and not name.startswith("."))
            yield from filter(self.has, map(Path(parent).joinpath, sorted(names)))

    def text(self, path: Path, limit: int = MAX_FILE_BYTES) -> str:
        try:
            data = self.read(path, limit)
        except OSError as error:
            raise BadFile(self.label(path), f"cannot be read: {error.strerror}") from None
        if len(data) > limit:
            raise BadFile(self.label(path), f"is larger than the limit of {limit >> 20} MB")
        try:
            return with_unix_line_ends(data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise BadFile(self.label(path), f"is not UTF-8 text (see byte {error.start}); save it as UTF-8") from None


def with_unix_line_ends(text: str) -> str:
    return StringIO(text, newline=None).read() if "\r" in text else text


def require_text(text: str, file: str | Path) -> str:
    if not text.strip():
        raise BadFile(str(file), "is empty")
    return text


def write_whole(path: Path, data: bytes) -> None:
    """A write that is cut off leaves the old file or the new one."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".schemary-{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def inside(folder: Path, name: str) -> Path:
    """A manifest may come from anyone's branch, so it must not reach other files, through a link or otherwise."""
    path = folder / name
    if "\0" not in name and _only_descends(str(folder), name):
        return path
    if "\0" in name or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise BadFile(name, f"is not inside {folder}")
    return path


def _only_descends(folder: str, name: str) -> bool:
    """Whether each step is a plain name and no link, which is much quicker to tell than where a path leads."""
    for step in name.split("/"):
        folder = f"{folder}/{step}"
        if step in ("", "..") or os.path.islink(folder):
            return False
    return os.sep == "/"
