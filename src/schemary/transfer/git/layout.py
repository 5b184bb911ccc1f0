"""Where a subject's files go. A subject's name can be any text; a path must be safe on every system."""

import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from schemary.formats.table import FORMATS
from schemary.model.names import DEFAULT_CONTEXT, split
from schemary.offline.files import Tree, with_unix_line_ends

_MAX_PATH = 150
# No leading dot (`..`, `.git`), no trailing dot, and none of the names that Windows keeps for devices.
_SAFE = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w(?:[\w.-]*[\w-])?", re.ASCII | re.IGNORECASE)


class Layout:
    """Hands out paths that stay distinct even where the file system ignores case."""

    def __init__(self) -> None:
        self._files: set[str] = set()
        self._folders: dict[str, str] = {}

    def place(self, subject: str, format: str, *, version: int | None = None) -> str:
        """The latest version goes under `schemas/`, and numbered earlier ones under `history/`."""
        extension = next(iter(FORMATS[format].extensions if format in FORMATS else ()), ".txt")
        top, ending = ("schemas", extension) if version is None else ("history", f".v{version}{extension}")
        context, name = split(subject)
        stem = name.removesuffix(extension)
        parts, scope = stem.split("/"), [] if context == DEFAULT_CONTEXT else [context[1:]]
        path = "/".join([top, *(f"@{part}" for part in scope), *parts]) + ending
        if len(path) <= _MAX_PATH and all(map(_SAFE.fullmatch, scope + parts)) and self._claim(path):
            return path
        # No safe name has a tilde, so only the hash has to tell these apart.
        slug = "-".join(re.findall(r"\w+", stem, re.ASCII))[:40]
        hashed = subject
        while True:
            hashed = sha256(hashed.encode()).hexdigest()
            path = f"{top}/{slug or 'subject'}~{hashed[:20]}{ending}"
            if path.lower() not in self._files:
                return path

    def reserve(self, path: str) -> None:
        """Keep a path that is in use from being handed out."""
        if not self._claim(path):
            self._files.add(path.lower())

    def _claim(self, path: str) -> bool:
        folders = {path[:end].lower(): path[:end] for end, character in enumerate(path) if character == "/"}
        if path.lower() in self._files or path.lower() in self._folders:
            return False
        if any(key in self._files or self._folders.get(key, folder) != folder for key, folder in folders.items()):
            return False
        self._files.add(path.lower())
        self._folders.update(folders)
        return True


def file_text(stored: str, format: str) -> str:
    """A registry's text as a file that diffs well. Indenting keeps every literal as it is."""
    if format in ("AVRO", "JSON"):
        with suppress(ValueError, RecursionError):
            stored = msgspec.json.format(stored, indent=2)
    return with_unix_line_ends(stored).removeprefix("\ufeff").rstrip() + "\n"


def read_file_text(path: Path) -> str:
    """Editors add and remove blank space at the end, which is no edit."""
    return Tree().text(path).rstrip() + "\n"
