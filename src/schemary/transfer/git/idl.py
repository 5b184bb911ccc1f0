"""Avro IDL in a folder: which subjects a file has, and which of its types an entry means."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from schemary.offline.files import Tree, require_text
from schemary.offline.project import MANIFEST, Project

if TYPE_CHECKING:
    from schemary.offline.idl import IdlFile, IdlSource


class IdlFiles:
    """Reads each file once. Imports are found under `roots` too, and never outside the folder."""

    def __init__(self, folder: Path, roots: Sequence[Path] = ()) -> None:
        self._roots = [*roots, folder]
        self._files: dict[Path, IdlFile] = {}

    def subjects(self, path: Path) -> list[str]:
        """Where no manifest says: a topic's subject if the file is named for one, and else each record's full name."""
        return [path.stem] if path.stem.endswith(("-key", "-value")) else self._file(path).records

    def schema(self, path: Path, name: str | None, subject: str) -> "IdlSource":
        source = self._file(path).chosen(name, subject=subject, how=f"`name` in {MANIFEST}, for {subject!r}")
        source.parse()
        return source

    def _file(self, path: Path) -> "IdlFile":
        from schemary.offline.idl import read_idl

        if path not in self._files:
            text = require_text(Tree().text(path), path)
            self._files[path] = read_idl(path, text, tree=Tree(), roots=self._roots, confined=True)
        return self._files[path]


def idl_files(folder: Path, project: Project | None) -> IdlFiles:
    return IdlFiles(folder, [*project.roots, *project.dependencies] if project else ())
