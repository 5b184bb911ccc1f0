"""Write a registry into a folder. Nothing is written until all is read, and then only if no work would be lost."""

import codecs
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from schemary.api.consumers import CONSUMERS_KIND
from schemary.api.severities import SEVERITIES_KIND
from schemary.errors import SchemaryError
from schemary.offline.files import BadFile, Tree, inside, write_whole
from schemary.offline.project import MAX_MANIFEST_BYTES
from schemary.transfer.git.layout import read_file_text
from schemary.transfer.git.manifest import MANIFEST, Manifest, as_data, manifest_text, parsed, read_manifest
from schemary.transfer.git.merging import Merge
from schemary.transfer.git.pulled_consumers import PulledConsumers
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.yaml_edits import edited
from schemary.transfer.unportable import left_behind


class Pulled(NamedTuple):
    subjects: int
    versions: int
    consumers: int
    written: int
    removed: int
    notes: list[str]


def pull(
    remote: Remote, folder: Path, *, prefix: str | None = None, consumers: Sequence[str] = (), force: bool = False
) -> Pulled:
    """`prefix` defaults to that of the folder's manifest. `force` gives up what the registry does not have.

    `consumers` are added to the manifest's. A folder that has only consumers gets no subjects, but by a `prefix`.
    """
    found = read_manifest(folder)
    if prefix is None and (found.only_consumes if found else consumers):
        earlier = found or Manifest(subjects={})
        own = PulledConsumers(remote, folder, earlier, consumers, force=force)
        written = _write(folder, earlier, replace(earlier, consumers=own.consumers), own.files, [])
        return Pulled(0, 0, own.count, written, 0, [])
    merge = Merge(remote, folder, found, prefix=prefix, force=force)
    own = PulledConsumers(remote, folder, merge.earlier, consumers, force=force)
    copied = [SEVERITIES_KIND, *([CONSUMERS_KIND] if own.count else [])]
    notes = [*left_behind(remote.client, merge.selects, copied=copied), *merge.notes]
    manifest = replace(merge.manifest, consumers=own.consumers)
    written = _write(folder, merge.earlier, manifest, merge.files | own.files, merge.stale)
    return Pulled(len(merge.live), sum(map(len, merge.live.values())), own.count, written, len(merge.stale), notes)


def _write(folder: Path, earlier: Manifest, new: Manifest, files: Mapping[str, str], stale: Sequence[str]) -> int:
    """Returns how many of the files had to be written."""
    path = inside(folder, MANIFEST)
    manifest = _manifest_bytes(path, earlier, new)
    paths = {name: inside(folder, name) for name in (*files, *stale)}
    gone = {name.lower() for name in stale}
    written = [
        name
        for name, text in files.items()
        if name.lower() in gone or not paths[name].is_file() or read_file_text(paths[name]) != text
    ]
    try:
        # First, since a stale name and a new one are the same file where case is ignored.
        for name in stale:
            paths[name].unlink()
            _remove_empty_folders(paths[name], folder)
        # In the order of versions, so that one is under history/ before the next takes its place.
        for name in written:
            write_whole(paths[name], files[name].encode())
        if manifest is not None:
            write_whole(path, manifest)
    except OSError as error:
        raise SchemaryError(f"{error.filename or folder} cannot be written: {error.strerror}.") from None
    return len(written)


def _manifest_bytes(path: Path, earlier: Manifest, manifest: Manifest) -> bytes | None:
    """None if the file needs no change. It keeps its comments, layout, line ends and byte order mark."""
    if not path.exists():
        return manifest_text(manifest).encode()
    old, new = as_data(earlier), as_data(manifest)
    if old == new:
        return None
    text = edited(Tree().text(path, MAX_MANIFEST_BYTES), old, new)
    with suppress(BadFile):
        if as_data(parsed(text, str(path))) == new:
            stored = path.read_bytes()
            text = text.replace("\n", "\r\n") if b"\r\n" in stored else text
            return text.encode("utf-8-sig" if stored.startswith(codecs.BOM_UTF8) else "utf-8")
    raise BadFile(str(path), "has a layout that cannot be kept; write it as plain YAML, or pull into another folder")


def _remove_empty_folders(path: Path, top: Path) -> None:
    with suppress(OSError):
        for folder in path.parents:
            if folder == top:
                return
            folder.rmdir()
