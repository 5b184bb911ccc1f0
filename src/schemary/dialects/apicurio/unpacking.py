"""Reading Apicurio's export. Nothing is written to disk, and an entry's path counts only for its ending."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from schemary.api.apicurio import ArtifactReference
from schemary.dialects.apicurio import archive_entries as entries
from schemary.dialects.apicurio.requests import links_in, text_of
from schemary.formats.table import FORMATS
from schemary.model import names
from schemary.registry.apicurio.errors import InvalidArchive
from schemary.registry.apicurio.groups import Described
from schemary.registry.apicurio.rows import About, Stamp
from schemary.registry.apicurio.snapshot import (
    ArchivedArtifact,
    ArchivedBranch,
    ArchivedComment,
    ArchivedVersion,
    Extras,
    Snapshot,
    Text,
)

E = TypeVar("E", bound=entries.Entry)
Artifacts = dict[tuple[str, str], ArchivedArtifact]

MAX_EXPANSION = 20
ALWAYS_ALLOWED = 64 * 2**20
"""An archive may unpack to this many bytes, or to `MAX_EXPANSION` times its size if that is more."""


def snapshot_of(data: bytes) -> Snapshot:
    files = _unzipped(data)
    if not any(name.endswith(".Manifest.json") for name in files):
        raise InvalidArchive("The zip is not an export of Apicurio Registry: it has no manifest.")
    snapshot = Snapshot()
    for name, content in _each(files, entries.Content):
        if (raw := files.get(name.removesuffix("json") + "data")) is None:
            raise InvalidArchive(f"The archive has '{name}', but not its .data entry.")
        references = _decoded(name, content.serialized_references or "null", list[ArtifactReference] | None)
        text = Text(text_of(raw, f"The content with ID {content.content_id}"), links_in(references))
        if snapshot.texts.setdefault(content.content_id, text) != text:
            raise InvalidArchive(f"The archive gives the content ID {content.content_id} two meanings.")
    artifacts = {
        _key(entry): ArchivedArtifact(
            _group(entry), entry.artifact_id, _format(entry.artifact_type), *_described(entry)
        )
        for _, entry in _each(files, entries.Artifact)
    }
    _add_versions(files, snapshot, artifacts)
    snapshot.artifacts = list(artifacts.values())
    snapshot.groups = [Described(_group(entry), *_described(entry)) for _, entry in _each(files, entries.Group)]
    for _, branch in _each(files, entries.Branch):
        if artifact := artifacts.get(_key(branch)):
            artifact.branches.append(
                ArchivedBranch(branch.branch_id, branch.description, branch.versions or [], *_described(branch)[1:])
            )
    snapshot.rules = {rule.rule_type: rule.configuration for _, rule in _each(files, entries.GlobalRule)}
    for _, rule in _each(files, entries.GroupRule):
        snapshot.group_rules.setdefault(_group(rule), {})[rule.type] = rule.configuration
    for _, own in _each(files, entries.ArtifactRule):
        if artifact := artifacts.get(_key(own)):
            artifact.rules[own.type] = own.configuration
    for name in files:
        if name.rpartition("/")[2] == entries.EXTRAS:
            snapshot.extras = _decoded(name, files[name], Extras)
    snapshot.contract_rules = sum(name.endswith(".ContractRule.json") for name in files)
    return snapshot


def _add_versions(files: dict[str, bytes], snapshot: Snapshot, artifacts: Artifacts) -> None:
    """v2's layout has no entry for an artifact, which is described as its last version is."""
    described, formats, versions = set(artifacts), dict[int, str](), {}
    labels: set[tuple[str, str, str]] = set()
    listed = (entry for _, entry in _each(files, entries.ArtifactVersion))
    for entry in sorted(listed, key=lambda entry: (entry.created_on or 0, entry.global_id)):
        key, (about, created, modified) = _key(entry), _described(entry)
        if entry.content_id not in snapshot.texts or (*key, entry.version) in labels:
            raise InvalidArchive(f"Version '{entry.version}' of artifact '{key[1]}' has no content, or is there twice.")
        labels.add((*key, entry.version))
        if key not in artifacts:
            artifacts[key] = ArchivedArtifact(*key, _format(entry.artifact_type), about, created, modified)
        elif key not in described:
            artifacts[key].about, artifacts[key].modified = about, modified
        # Here a content ID has one format, whatever the types of the artifacts that share it.
        format = formats.setdefault(entry.content_id, _format(entry.artifact_type or artifacts[key].format))
        number, state = entry.version_order or entry.version_id or 0, entry.state or "ENABLED"
        version = ArchivedVersion(
            entry.version, number, entry.global_id, entry.content_id, format, state, about, created, modified
        )
        artifacts[key].versions.append(version)
        versions[entry.global_id] = version
    for _, comment in _each(files, entries.Comment):
        if comment.global_id in versions:
            versions[comment.global_id].comments.append(
                ArchivedComment(comment.comment_id, comment.value, _described(comment)[1])
            )


def _unzipped(data: bytes) -> dict[str, bytes]:
    limit = max(ALWAYS_ALLOWED, MAX_EXPANSION * len(data))
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            listed = archive.infolist()
            # Only these two can be read a bounded amount at a time.
            if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in listed):
                raise InvalidArchive("The zip's entries have to be deflated or stored.")
            # Entries can overlap, so what is read can also be far more than the zip.
            if (size := sum(max(entry.file_size, entry.compress_size) for entry in listed)) > limit:
                raise InvalidArchive(f"The zip would unpack to {size:,} bytes, and the limit is {limit:,}.")
            # With no size, `read` would inflate all of an entry that understates its own.
            return {entry.filename: archive.open(entry).read(entry.file_size) for entry in listed}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError) as error:
        raise InvalidArchive(f"The body cannot be read as a zip: {error}") from None


def _each(files: dict[str, bytes], kind: type[E]) -> Iterator[tuple[str, E]]:
    ending = f".{kind.__name__}.json"
    return ((name, _decoded(name, data, kind)) for name, data in files.items() if name.endswith(ending))


def _decoded(name: str, data: bytes | str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidArchive(f"The archive's entry '{name}' is not valid: {error}") from None


def _group(entry: entries.Stamped | entries.GroupRule) -> str:
    return entry.group_id or names.DEFAULT_GROUP


def _key(entry: entries.Artifact | entries.ArtifactVersion | entries.Branch | entries.ArtifactRule) -> tuple[str, str]:
    return _group(entry), entry.artifact_id


def _format(given: str | None) -> str:
    if given is None or given not in FORMATS:
        raise InvalidArchive(f"The archive has an artifact of type {given}. The types are {', '.join(FORMATS)}.")
    return given


def _described(entry: entries.Stamped) -> tuple[About, Stamp, Stamp]:
    labels = dict.fromkeys(entry.labels) if isinstance(entry.labels, list) else entry.labels or {}
    created = Stamp(entry.created_on or 0, entry.owner or entry.created_by or "")
    modified = Stamp(entry.modified_on or created.at, entry.modified_by or created.by)
    return About(entry.name, entry.description, {**labels, **(entry.properties or {})} or None), created, modified
