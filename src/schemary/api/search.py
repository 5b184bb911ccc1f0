"""The queries and the replies of searches for subjects and for fields."""

from msgspec import Struct

from schemary.model import names

DEFAULT_LIMIT, MAX_LIMIT = 50, 1000
MAX_SKIPPED = 20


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
    tag: str = ""
    field: str = ""
    """Part of a field's name."""
    owner: str = ""
    metadata: str = ""
    """A property's key, or `key=value`."""

    @property
    def schema_id(self) -> int | None:
        return int(self.q) if self.q.isascii() and self.q.isdigit() and len(self.q) < 11 else None

    @property
    def page(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class FieldQuery(SearchQuery, frozen=True):
    """Here `q` is only part of a subject's name."""

    encrypted: bool | None = None


class Skipped(Struct):
    """A subject whose fields could not be searched."""

    subject: str
    reason: str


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
    skipped: list[Skipped] = []
    """The first few."""
    skipped_count: int = 0


class FieldSummary(Struct, gc=False):
    subject: str
    version: int
    field: str
    """Its path."""
    type: str
    tags: list[str]
    encrypted: bool
    encrypted_by: str | None
    """The rule's name."""
    owner: str | None


class FieldResults(Struct):
    fields: list[FieldSummary]
    total: int
    encrypted_count: int
    """This and `total` count the matches on all pages."""
    skipped: list[Skipped]
    """The first few."""
    skipped_count: int


def is_internal(subject: str) -> bool:
    return names.split(subject)[1].startswith("_")
