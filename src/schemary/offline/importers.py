"""Which files a change reaches, without parsing those that it cannot.

To import a file, a schema has to spell that file's name or a name that it declares. So a search of the text finds
every importer, along with some files that only mention the word, which the caller tells apart by loading them.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from schemary.formats.table import FORMATS
from schemary.offline.declarations import AVRO_AT_ANY_DEPTH, declared_names
from schemary.offline.detection import SHARED_EXTENSIONS
from schemary.offline.files import MAX_FILE_BYTES, Tree

_MOST_WORDS = 1000
"""Past this many, searching every file for each costs more than loading them all."""
_KEPT_BYTES = 64 << 10
_ESCAPES = re.compile(rb"%[0-9A-Fa-f]{2}"), re.compile(rb"\\[uUxX0-7]")
_OWN_EXTENSIONS = (".avdl", ".avpr", *(extension for format in FORMATS.values() for extension in format.extensions))


def may_be_schema(name: str) -> bool:
    return name.lower().endswith(_OWN_EXTENSIONS) or has_shared_extension(name)


def has_shared_extension(name: str) -> bool:
    return name.lower().endswith(tuple(SHARED_EXTENSIONS))


def words_for(path: Path, trees: Iterable[Tree]) -> set[str]:
    """An importer of this file, as any of the trees has it, spells one of these."""
    if not may_be_schema(path.name) or path.suffix.lower() == ".proto":
        return {path.name}
    words = {path.name, path.stem}
    for tree in trees:
        if tree.has(path):
            # Within its namespace a type goes by its last name, and a `$ref` may be relative to an `$id`.
            for depth in ("AVRO", AVRO_AT_ANY_DEPTH):
                words.update(name.rpartition(".")[2] for name in declared_names(tree, path, depth))
            words.update(name.rstrip("/").rpartition("/")[2] for name in declared_names(tree, path, "JSON"))
    return words


def reached(
    root: Path,
    names: Collection[str],
    changed: Collection[str],
    words_of: Callable[[str], set[str]],
    differs: Callable[[str], bool],
) -> set[str]:
    """`changed`, and those of `names` that import them at any depth. All are relative to `root`."""
    found, latest, searched = set(changed), list(changed), 0
    pending = {name: _File(os.path.join(root, name)) for name in names if name not in found} if changed else {}
    while latest and pending:
        words = {os.fsencode(word) for name in latest for word in words_of(name)}
        searched += len(words)
        if searched > _MOST_WORDS:
            return found.union(names)
        suspects = [name for name, file in pending.items() if file.may_spell(words)]
        # Loading follows every import, so one look at a file settles it.
        for name in suspects:
            del pending[name]
        latest = list(filter(differs, suspects))
        found.update(latest)
    return found


class _File:
    def __init__(self, path: str) -> None:
        self._path = path
        self._data: bytes | None = None

    def may_spell(self, words: Iterable[bytes]) -> bool:
        data = self._data
        if data is None:
            # A link changes with its target, and an escape can hide a name.
            if os.path.islink(self._path):
                return True
            data = self._read()
            if any(escape.search(data) for escape in _ESCAPES):
                return True
            self._data = data if len(data) <= _KEPT_BYTES else None
        return any(word in data and re.search(rb"(?<!\w)%s(?!\w)" % re.escape(word), data) for word in words)

    def _read(self) -> bytes:
        try:
            with open(self._path, "rb", buffering=0) as file:
                return file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES))
        except OSError:
            return b""
