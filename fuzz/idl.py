"""An Avro IDL file, with a second file that it may import as IDL, a schema or a protocol."""

import re
from collections.abc import Iterator
from pathlib import Path

from fuzz.mutations import piece_edit
from fuzz.target import Target, seed_files
from schemary.offline.files import BadFile, Tree
from schemary.offline.idl import read_idl
from schemary.offline.idl_versions import differences, histories

_BETWEEN = b"\n=====\n"
_PIECE = re.compile(rb'"[^"\n]*"|\w+|\s+|.')


class _Imported(Tree):
    """It holds one file, under any name, and never reads the disk."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def has(self, path: Path) -> bool:
        return "\0" not in str(path)

    def read(self, path: Path, limit: int = 0) -> bytes:
        return self._data

    def files(self, folder: Path, *, deep: bool) -> Iterator[Path]:
        return iter(())


def idl() -> Target:
    seeds = seed_files("idl")
    return Target(_run, seeds, piece_edit(seeds, _PIECE), longest=1500)


def _run(data: bytes) -> None:
    text, _, imported = data.partition(_BETWEEN)
    try:
        file = read_idl(Path("main.avdl"), text.decode(errors="replace"), tree=_Imported(imported))
        file.whole.validate()
        for history, candidate in histories([file.whole, file.whole]):
            assert history[1].key == candidate.key, "a type does not follow itself"
            candidate.validate()
        assert differences(file.whole, file.whole) == ([], []), "a file differs from itself"
    except BadFile as error:
        str(error).encode()
