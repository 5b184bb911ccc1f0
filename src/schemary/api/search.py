"""The query and the reply of a search for subjects."""

from msgspec import Struct

from schemary.model import names

DEFAULT_LIMIT, MAX_LIMIT = 50, 1000


class SearchQuery(Struct, frozen=True):
    """Its fields are the route's parameters. An empty one does not filter."""

    q: str = ""
    """Part of a subject's name or of a field's name, in any case, or a schema ID."""
    context: str = ""
    group: str = ""
    internal: bool = False
    """Whether to include the names that begin with an underscore."""
    deleted: bool = False
    """Whether to include soft-deleted subjects."""
    offset: int = 0
    limit: int = DEFAULT_LIMIT

    @property
    def schema_id(self) -> int | None:
        return int(self.q) if self.q.isascii() and self.q.isdigit() and len(self.q) < 11 else None

    @property
    def page(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class SubjectSummary(Struct, gc=False):
    """A subject with its latest version. What another registry would not tell is null."""

    subject: str
    deleted: bool = False
    format: str | None = None
    id: int | None = None
    version: int | None = None
    version_count: int | None = None
    group: str = names.DEFAULT_GROUP
    changed_at: int | None = None
    matched_version: int | None = None
    """The version that has the schema ID, if the subject was found by one."""
    matched_field: str | None = None
    """The field, if the subject was found by one."""


class SearchResults(Struct):
    subjects: list[SubjectSummary]
    total: int
    """The matches on all pages. The fields below cover all that the caller may see, matching or not."""
    live_count: int
    deleted_count: int | None
    contexts: list[str]
    groups: list[str] = []


def is_internal(subject: str) -> bool:
    return names.split(subject)[1].startswith("_")
