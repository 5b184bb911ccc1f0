"""Writing Apicurio's export, in v3's layout or v2's."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

import msgspec

from schemary.api.apicurio import media_type_of
from schemary.dialects.apicurio import archive_entries as entries
from schemary.dialects.apicurio.rendering import date, group_id, v2_labels
from schemary.registry.apicurio import branches, contents
from schemary.registry.apicurio.rows import About, Stamp
from schemary.registry.apicurio.snapshot import ArchivedArtifact, ArchivedVersion, Extras, Snapshot

Named = tuple[str, entries.Entry]

# Apicurio tells the layouts apart by the first digit of the system's version.
_MANIFESTS = {2: ("2.6.0", "1.0"), 3: ("3.0.0", "3.0")}


def zip_of(snapshot: Snapshot, generation: int, exported: Stamp) -> bytes:
    return zipped(_files(snapshot, generation, exported))


def zipped(files: Iterable[tuple[str, str | bytes]]) -> bytes:
    """No name leads out of the folder in which someone unpacks the zip."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files:
            archive.writestr("/".join(part if part.strip(".") else "_" for part in re.split(r"[/\\]", name)), data)
    return buffer.getvalue()


def _files(snapshot: Snapshot, generation: int, exported: Stamp) -> Iterator[tuple[str, str | bytes]]:
    for name, entry in _entries(snapshot, generation, exported):
        yield f"{name}.{type(entry).__name__}.json", msgspec.json.encode(entry)
        if isinstance(entry, entries.Content):
            yield f"{name}.Content.data", snapshot.texts[entry.content_id].text
    if snapshot.extras != Extras():
        yield entries.EXTRAS, msgspec.json.encode(snapshot.extras)


def _entries(snapshot: Snapshot, generation: int, exported: Stamp) -> Iterator[Named]:
    system, layout = _MANIFESTS[generation]
    yield f"manifest-{date(exported.at)}", entries.Manifest(system, "Schemary", layout, exported.at, exported.by)
    formats = {v.content_id: v.format for artifact in snapshot.artifacts for v in _versions(artifact, generation)}
    for id, format in sorted(formats.items()):
        text, links = snapshot.texts[id].text, snapshot.texts[id].links
        digest, references = contents.hash_of(text, links), contents.serialized(links).decode() if links else None
        media_type = media_type_of(format, text) if generation == 3 else None
        # Apicurio works out a canonical hash that is left out.
        yield f"content/{digest}-{id}", entries.Content(id, digest, None, media_type, format, references)
    for group in snapshot.groups:
        fields = _described(generation, About(None, group.about.description, group.about.labels), *group[2:])
        yield (
            f"groups/{_safe(group.name)}",
            entries.Group(group_id=group.name, **fields | _v2_group(generation, group.about)),
        )
    for name, values in snapshot.group_rules.items() if generation == 3 else ():
        for rule, value in values.items():
            yield f"groups/{_safe(name)}/rules/{rule}", entries.GroupRule(rule, value, group_id(name))
    for artifact in snapshot.artifacts:
        yield from _artifact(snapshot, artifact, generation)
    for rule, value in snapshot.rules.items():
        yield f"rules/{rule}", entries.GlobalRule(rule, value)


def _artifact(snapshot: Snapshot, artifact: ArchivedArtifact, generation: int) -> Iterator[Named]:
    folder, group = f"groups/{_safe(artifact.group)}/artifacts/{_safe(artifact.id)}", group_id(artifact.group)
    versions = _versions(artifact, generation)
    if generation == 3:
        fields = _described(3, artifact.about, artifact.created, artifact.modified)
        yield f"{folder}/MetaData", entries.Artifact(artifact.id, artifact.format, group_id=group, **fields)
    elif not versions:
        return
    last = max((version.number for version in versions), default=0)
    for version in versions:
        number = version.number or (last := last + 1)
        fields = _described(generation, version.about, version.created, version.modified) | (
            # v3's layout has a type for the artifact alone, but here it can change under NONE.
            {"version_order": number, "artifact_type": None if version.format == artifact.format else version.format}
            if generation == 3
            else {"version_id": number, "artifact_type": version.format, "is_latest": version is versions[-1]}
        )
        ids = version.global_id, version.content_id
        entry = entries.ArtifactVersion(artifact.id, version.label, *ids, version.state, group_id=group, **fields)
        yield f"{folder}/versions/{_safe(version.label)}", entry
        for comment in version.comments:
            author: dict[str, Any] = {"owner" if generation == 3 else "created_by": comment.created.by}
            author["created_on"] = comment.created.at
            said = entries.Comment(version.global_id, comment.id, comment.text, **author)
            yield f"comments/{version.global_id}-{comment.id}", said
    for branch in artifact.branches if generation == 3 else ():
        fields = _described(3, About(description=branch.description), branch.created, branch.modified)
        listed = entries.Branch(
            artifact.id, branch.name, branch.name in branches.SYSTEM, branch.labels, group_id=group, **fields
        )
        yield f"{folder}/branches/{_safe(branch.name)}", listed
    # v2 has no group rules, so each artifact carries its group's.
    inherited = snapshot.group_rules.get(artifact.group, {}) if generation == 2 else {}
    for rule, value in (inherited | artifact.rules).items():
        yield f"{folder}/rules/{rule}", entries.ArtifactRule(rule, value, group, artifact_id=artifact.id)


def _versions(artifact: ArchivedArtifact, generation: int) -> list[ArchivedVersion]:
    return [version for version in artifact.versions if generation == 3 or version.state != "DRAFT"]


def _described(generation: int, about: About, created: Stamp, modified: Stamp) -> dict[str, Any]:
    common = {"name": about.name, "description": about.description, "created_on": created.at}
    if generation == 3:
        return common | {
            "labels": about.labels,
            "owner": created.by,
            "modified_by": modified.by,
            "modified_on": modified.at,
        }
    return common | v2_labels(about) | {"created_by": created.by}


def _v2_group(generation: int, about: About) -> dict[str, Any]:
    """In v2 a group has only properties."""
    return {"labels": None, "properties": about.labels} if generation == 2 else {}


def _safe(name: str) -> str:
    """One segment, and a different one for each name."""
    return quote(name, safe="") if name.strip(".") else name.replace(".", "%2E")
