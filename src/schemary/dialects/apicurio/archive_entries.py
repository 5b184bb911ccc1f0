"""The JSON entries of Apicurio's export, with the fields of v2's layout and v3's side by side."""

from typing import Annotated

from msgspec import Meta, Struct

from schemary.api.apicurio import Labels, RuleType, VersionState
from schemary.model.contracts import MAX_NUMBER

Time = Annotated[int, Meta(ge=0, lt=253_402_300_800_000)]
ContentId = Annotated[int, Meta(ge=1, le=MAX_NUMBER)]
GlobalId = Annotated[int, Meta(ge=-1, lt=10**18)]

EXTRAS = "schemary-extras"
"""JSON, named so that Apicurio passes over it. Apicurio 3 fails on a `.json` entry of no class that it knows, and
Apicurio 2 stops reading at a name that has no class, so this comes last."""


class Entry(Struct, rename="camel", kw_only=True, omit_defaults=True):
    """An entry's name ends in `.CLASS.json`."""


class Manifest(Entry):
    system_version: str | None = None
    system_name: str | None = None
    export_version: str | None = None
    exported_on: Time | None = None
    exported_by: str | None = None


class Content(Entry):
    """Its bytes are in the entry that ends in `.Content.data` instead."""

    content_id: ContentId
    content_hash: str | None = None
    canonical_hash: str | None = None
    content_type: str | None = None
    artifact_type: str | None = None
    serialized_references: str | None = None


class Stamped(Entry, kw_only=True):
    group_id: str | None = None
    name: str | None = None
    description: str | None = None
    labels: Labels | list[str] | None = None
    properties: Labels | None = None
    owner: str | None = None
    created_by: str | None = None
    created_on: Time | None = None
    modified_by: str | None = None
    modified_on: Time | None = None


class Group(Stamped):
    pass


class Artifact(Stamped):
    artifact_id: str
    artifact_type: str


class ArtifactVersion(Stamped):
    artifact_id: str
    version: str
    global_id: GlobalId
    content_id: ContentId
    state: VersionState | None = None
    version_order: int | None = None
    version_id: int | None = None
    is_latest: bool | None = None
    artifact_type: str | None = None


class Branch(Stamped):
    artifact_id: str
    branch_id: str
    system_defined: bool | None = None
    versions: list[str] | None = None


class Comment(Stamped):
    global_id: GlobalId
    comment_id: str
    value: str


class GlobalRule(Entry):
    rule_type: RuleType
    configuration: str


class GroupRule(Entry):
    type: RuleType
    configuration: str
    group_id: str | None = None


class ArtifactRule(GroupRule, kw_only=True):
    artifact_id: str
