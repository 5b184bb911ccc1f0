"""The rows that describe groups, subjects and versions, and the drafts that wait to become versions."""

from typing import ClassVar, Literal

from msgspec import Struct

from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Attachment, Row
from schemary.registry.engine.schema_rows import Version, group_key

Labels = dict[str, str | None]
ArtifactState = Literal["ENABLED", "DEPRECATED", "DISABLED", "DRAFT"]


class About(Struct, frozen=True, omit_defaults=True):
    """What people write about a thing. In an edit, None leaves a field as it is."""

    name: str | None = None
    description: str | None = None
    labels: Labels | None = None

    def edited(self, edit: "About") -> "About":
        return About(
            self.name if edit.name is None else edit.name or None,
            self.description if edit.description is None else edit.description or None,
            self.labels if edit.labels is None else edit.labels or None,
        )


NOTHING = About()


class Stamp(Struct, frozen=True, order=True):
    at: int
    by: str


class Link(Struct, frozen=True):
    """A reference in Apicurio's terms."""

    name: str
    group: str
    artifact: str
    label: str | None


class GroupNotes(Row, frozen=True):
    table = "group-notes"

    context: str
    name: str
    about: About
    modified: Stamp

    @property
    def key(self) -> str:
        return group_key(self.context, self.name)


class Artifact(Attachment, frozen=True):
    """A subject that has versions is an artifact with or without this row. With it, it needs none."""

    table = "artifact"

    format: str
    """It counts only while there is no version."""
    about: About
    created: Stamp
    modified: Stamp

    @property
    def key(self) -> str:
        return self.subject


def version_key(subject: str, global_id: int) -> str:
    """By global ID, which a draft keeps when it is published and which, unlike a number, is never used again."""
    return f"{global_id}/{subject}"


class VersionNotes(Attachment, frozen=True):
    table = "version-notes"

    global_id: int
    about: About
    modified: Stamp

    @property
    def key(self) -> str:
        return version_key(self.subject, self.global_id)


class Draft(Attachment, frozen=True):
    """Unchecked text that no other dialect sees. It has no number, and its schema ID is only held for show."""

    table = "draft"

    state: ClassVar[Literal["DRAFT"]] = "DRAFT"
    number: ClassVar[int] = 0

    label: str
    global_id: int
    id: int
    format: str
    text: str
    links: tuple[Link, ...]
    created_at: int
    created_by: str

    @property
    def key(self) -> str:
        return version_key(self.subject, self.global_id)


Revision = Version | Draft


def comment_key(subject: str, global_id: int, id: str) -> str:
    return f"{id}/{version_key(subject, global_id)}"


class Comment(Attachment, frozen=True):
    table = "comment"

    global_id: int
    id: str
    text: str
    created: Stamp

    @property
    def key(self) -> str:
        return comment_key(self.subject, self.global_id, self.id)


def branch_key(subject: str, name: str) -> str:
    return f"{name}/{subject}"


class Branch(Attachment, frozen=True):
    table = "branch"

    name: str
    description: str | None
    members: tuple[int, ...]
    """Global IDs, oldest first. Those of deleted versions are passed over on reading."""
    created: Stamp
    modified: Stamp

    @property
    def key(self) -> str:
        return branch_key(self.subject, self.name)


DRAFTS = Index(Draft, lambda draft: (draft.subject,))
BRANCHES = Index(Branch, lambda branch: (branch.subject,))
COMMENTS = Index(Comment, lambda comment: ((comment.subject, comment.global_id),))
