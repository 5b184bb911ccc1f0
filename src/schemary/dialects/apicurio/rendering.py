"""Groups, artifacts and versions as v3's replies show them, and the orders in which both APIs list them."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import Any, TypeVar

from schemary.api.apicurio import ArtifactMetaData, ArtifactReference, GroupMetaData, VersionMetaData
from schemary.model import names
from schemary.registry.apicurio import catalog
from schemary.registry.apicurio.addresses import Address, address_of
from schemary.registry.apicurio.directory import Entry
from schemary.registry.apicurio.groups import Described
from schemary.registry.apicurio.rows import About, Artifact, Link, Revision, Stamp
from schemary.registry.engine.state import State
from schemary.runtime.yielding import yielding

T = TypeVar("T")

GROUP_ORDERS: dict[str, Callable[[Described], Any]] = {
    "groupId": lambda group: group.name,
    "name": lambda group: group.name,
    "createdOn": lambda group: (group.created.at, group.name),
    "modifiedOn": lambda group: (group.modified.at, group.name),
}
ARTIFACT_ORDERS: dict[str, Callable[[Entry], Any]] = {
    "name": lambda entry: entry.about.name or entry.artifact,
    "groupId": attrgetter("group", "artifact"),
    "artifactId": attrgetter("artifact"),
    "artifactType": attrgetter("format"),
    "createdOn": attrgetter("described.created.at"),
    "modifiedOn": attrgetter("described.modified.at"),
}


def version_orders(state: State) -> dict[str, Callable[[Revision], Any]]:
    address = cache(partial(address_of, state))
    return {
        "globalId": attrgetter("global_id"),
        "groupId": lambda version: address(version.subject),
        "artifactId": lambda version: address(version.subject).artifact,
        "version": attrgetter("label"),
        "name": lambda version: catalog.about(state, version).name or version.label,
        "createdOn": attrgetter("created_at", "global_id"),
        "modifiedOn": lambda version: catalog.notes(state, version).modified.at,
    }


def date(milliseconds: int, zone: str = "Z") -> str:
    return _second(milliseconds // 1000) + zone


@lru_cache(16)
def _second(since_1970: int) -> str:
    """Remembered because most things were last modified when they were created, and a reply gives both times."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since_1970))


def group_id(group: str) -> str | None:
    """Apicurio stores the default group as null, and so leaves it out."""
    return None if group == names.DEFAULT_GROUP else group


def stamped(about: About, created: Stamp, modified: Stamp) -> dict[str, Any]:
    return {
        "name": about.name,
        "description": about.description,
        "labels": about.labels,
        "owner": created.by,
        "created_on": date(created.at),
        "modified_by": modified.by,
        "modified_on": date(modified.at),
    }


def v2_labels(about: About) -> dict[str, Any]:
    """v2 calls a label that has a value a property."""
    labels = about.labels or {}
    return {
        "labels": [key for key, value in labels.items() if value is None] or None,
        "properties": {key: value for key, value in labels.items() if value is not None} or None,
    }


def group_data(group: Described) -> GroupMetaData:
    return GroupMetaData(group_id=group.name, **stamped(group.about, group.created, group.modified))


def artifact_data(row: Artifact, where: Address | Entry) -> ArtifactMetaData:
    return ArtifactMetaData(
        group_id=group_id(where.group),
        artifact_id=where.artifact,
        artifact_type=row.format,
        **stamped(row.about, row.created, row.modified),
    )


def version_data(state: State, version: Revision) -> VersionMetaData:
    notes, where = catalog.notes(state, version), address_of(state, version.subject)
    return VersionMetaData(
        group_id=group_id(where.group),
        artifact_id=where.artifact,
        artifact_type=catalog.format_of(state, version),
        version=version.label,
        global_id=version.global_id,
        content_id=version.id,
        state=version.state,
        **stamped(notes.about, catalog.stamp_of(version), notes.modified),
    )


async def each_version(state: State, versions: Sequence[Revision], render: Callable[[State, Revision], T]) -> list[T]:
    """A page can be of any size, so this takes turns, and leaves out what is deleted meanwhile."""
    return await yielding(versions, lambda some: [render(state, v) for v in some if catalog.is_present(state, v)])


def reference_data(links: Iterable[Link]) -> list[ArtifactReference]:
    return [
        ArtifactReference(group_id=link.group, artifact_id=link.artifact, version=link.label, name=link.name)
        for link in links
    ]
