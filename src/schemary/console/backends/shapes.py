"""The questions that pages ask of any registry, and the shapes of the answers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from schemary.api.confluent import SubjectVersion
from schemary.console.rendering.paging import Paging
from schemary.model import names
from schemary.registry.security.acls import Action


def is_internal(subject: str) -> bool:
    return names.split(subject)[1].startswith("_")


class Search(NamedTuple):
    text: str = ""
    context: str = ""
    group: str = ""
    internal: bool = False
    """Whether to show the names that begin with an underscore."""
    deleted: bool = False
    page: int | None = None

    def admits(self, name: str) -> bool:
        return (self.internal or not is_internal(name)) and self.context in ("", names.context_of(name))

    @property
    def id(self) -> int | None:
        return int(self.text) if self.text.isascii() and self.text.isdigit() and len(self.text) < 11 else None


class Summary(Struct, gc=False):
    """A row of the list. What a registry would not tell is None."""

    name: str
    deleted: bool = False
    format: str | None = None
    id: int | None = None
    version: int | None = None
    count: int | None = None
    group: str = names.DEFAULT_GROUP
    changed_at: int | None = None
    found_by: str = ""
    """The ID or the field that matched, if the name did not."""


class Results(NamedTuple):
    rows: Sequence[Summary]
    paging: Paging
    subjects: int
    deleted: int | None
    """None if they were not fetched."""
    contexts: Sequence[str]
    groups: list[str] = []


class Release(NamedTuple):
    """One of a subject's versions."""

    number: int
    deleted: bool
    id: int | None = None
    at: int | None = None
    by: str = ""
    label: str = ""
    deprecated: bool = False


class Applied(NamedTuple):
    value: str
    origin: str | None
    """Where it is inherited from, in words, or None if it is the scope's own."""
    perhaps_own: bool = False
    """Whether the scope may also set the very value that it would inherit. Confluent's API does not tell."""


class InForce(NamedTuple):
    level: Applied
    mode: Applied
    own: dict[str, Any]
    """What the scope itself sets, by the fields of `Config` and `Policy`."""


class Catalog(Protocol):
    """Scopes are spelt as in `registry.names`."""

    def search(self, search: Search) -> Results: ...

    def releases(self, subject: str) -> list[Release]:
        """Oldest first, soft-deleted ones included. Perhaps with nothing but their numbers."""

    def described(self, subject: str, releases: Sequence[Release]) -> list[Release]:
        """With all that the registry tells of them."""

    def referrers(self, subject: str, version: int) -> tuple[list[SubjectVersion], int]:
        """And how many more schemas refer to it, whose versions were not fetched."""

    def in_force(self, scope: str) -> InForce | None:
        """None if the user may not see it."""

    def configure(self, scope: str, changes: dict[str, Any]) -> None:
        """None reverts a setting."""

    def why_not(self, action: Action, subject: str | None) -> str:
        """Why the user cannot do this, or nothing if they can."""

    def recorded(self, action: str, scope: str, change: dict[str, Any]) -> AbstractContextManager[None]:
        """Around a change, to audit it unless the registry does so itself. The body may add to `change`."""
