"""Write a registry as files and a manifest. Only files that an earlier pull wrote are replaced or removed."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from schemary.api.severities import SEVERITIES_KIND
from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source
from schemary.model.names import DEFAULT_CONTEXT, context_of, qualify
from schemary.model.secrets import without_secrets
from schemary.offline.detection import format_of
from schemary.offline.files import BadFile
from schemary.transfer.git.layout import Layout, file_text, inside, read_file_text
from schemary.transfer.git.manifest import (
    MANIFEST,
    SEVERITIES,
    Entry,
    Manifest,
    Subject,
    digest,
    manifest_text,
    read_manifest,
)
from schemary.transfer.git.remote import Remote, Versions, relative
from schemary.transfer.unportable import left_behind


class Pulled(NamedTuple):
    subjects: int
    versions: int
    written: int
    removed: int
    notes: list[str]


def pull(remote: Remote, folder: Path, *, prefix: str | None = None, force: bool = False) -> Pulled:
    """`prefix` defaults to that of the folder's manifest. `force` gives up edits that the registry does not have."""
    earlier = read_manifest(folder) or Manifest(subjects={})
    prefix = earlier.prefix if prefix is None else prefix

    def selected(subject: str) -> bool:
        return remote.covers(subject) and remote.short(subject).startswith(prefix)

    live = remote.versions(list(filter(selected, remote.subjects())))
    notes = left_behind(remote.client, selected, copied=[SEVERITIES_KIND])
    manifest, files = _describe(remote, live, prefix)
    paths = {name: inside(folder, name) for name in files}
    listed = {entry.file: (name, entry) for name, subject in earlier.subjects.items() for entry in subject.entries()}
    stale = {name: inside(folder, name) for name in listed if name not in files}
    present = {name: read_file_text(path) for name, path in (paths | stale).items() if path.is_file()}
    for name, text in present.items():
        if force or text == files.get(name):
            continue
        subject, entry = listed.get(name) or ("", Entry(name))
        if digest(text) != entry.pulled and not _registered(remote, text, live.get(remote.full(subject), {})):
            raise BadFile(str(folder / name), "has changes that the registry lacks; apply them, or pull with --force")
    removed = [path for name, path in stale.items() if name in present]
    gone = {name.lower() for name in stale}
    written = [name for name in files if present.get(name) != files[name] or name.lower() in gone]
    try:
        # First, since a stale name and a new one are the same file where case is ignored.
        for path in removed:
            path.unlink()
            _remove_empty_folders(path, folder)
        for name in written:
            _write(paths[name], files[name])
        _write(inside(folder, MANIFEST), manifest_text(manifest))
    except OSError as error:
        raise SchemaryError(f"{error.filename or folder} cannot be written: {error.strerror}.") from None
    return Pulled(len(live), len(files), len(written), len(removed), notes)


def _describe(remote: Remote, live: Mapping[str, Versions], prefix: str) -> tuple[Manifest, dict[str, str]]:
    contexts = sorted({context_of(remote.short(subject)) for subject in live} - {DEFAULT_CONTEXT})
    # A folder for some subjects has no say over settings that others share.
    shared = [] if prefix else [remote.full(""), *map(qualify, contexts)]
    configs = remote.configs([*shared, *live])
    for scope, severities in (remote.severities() or {}).items():
        if scope in configs:
            configs[scope][SEVERITIES] = severities
    manifest = Manifest(prefix=prefix, subjects={})
    if shared:
        manifest.config = configs[remote.full("")]
        manifest.contexts = {context: configs[qualify(context)] for context in contexts}
    layout, files = Layout(), {}
    # Lower case first: of two names that differ by case, it is the one that keeps its plain path.
    for subject in sorted(live, key=lambda name: (name.lower(), name.swapcase())):
        name, latest = remote.short(subject), max(live[subject])
        described = manifest.subjects[name] = Subject(configs[subject])
        for number, reply in live[subject].items():
            format = reply.schema_type or "AVRO"
            file = layout.place(name, format, version=None if number == latest else number)
            text = files[file] = file_text(reply.schema or "", format)
            entry = Entry(file, number, digest(text), format, relative(reply.references, subject))
            entry.metadata, entry.rule_set = without_secrets(reply.metadata), reply.rule_set
            with suppress(SchemaryError):
                entry.type = None if format_of(Path(file), text) == format else format
            described.versions.append(entry)
    return manifest, files


def _registered(remote: Remote, text: str, versions: Versions) -> bool:
    """Whether the registry has this text, however it prints it."""
    for reply in reversed(versions.values()):
        stored = remote.client.source(reply)
        with suppress(InvalidSchema):
            if Source(stored.format, text, stored.references).parse().normalized() == stored.parse().normalized():
                return True
    return False


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def _remove_empty_folders(path: Path, top: Path) -> None:
    with suppress(OSError):
        for folder in path.parents:
            if folder == top:
                return
            folder.rmdir()
