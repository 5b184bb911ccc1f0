"""The questions that pages ask of any registry, this one or another, and their answers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from schemary.api.confluent import SubjectVersion
from schemary.console.rendering.paging import Paging
from schemary.model import names
from schemary.registry.engine.caller import Action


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


class SubjectSummary(Struct, gc=False):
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
    rows: Sequence[SubjectSummary]
    paging: Paging
    subjects: int
    deleted: int | None
    """None if they were not fetched."""
    contexts: Sequence[str]
    groups: list[str] = []


class VersionSummary(NamedTuple):
    """One of a subject's versions."""

    number: int
    deleted: bool
    id: int | None = None
    at: int | None = None
    by: str = ""
    label: str = ""
    deprecated: bool = False


class EffectiveValue(NamedTuple):
    value: str
    origin: str | None
    """Where it is inherited from, in words, or None if it is the scope's own."""
    perhaps_own: bool = False
    """Whether the scope may also set the very value that it would inherit. Confluent's API does not tell."""


class EffectiveSettings(NamedTuple):
    level: EffectiveValue
    mode: EffectiveValue
    overrides: dict[str, Any]
    """What the scope itself sets, by the fields of `Config` and `Policy`."""


class Backend(Protocol):
    """Scopes are spelt as in `model.names`."""

    def search(self, search: Search) -> Results: ...

    def version_summaries(self, subject: str) -> list[VersionSummary]:
        """Oldest first, soft-deleted ones included. Perhaps with nothing but their numbers."""

    def with_details(self, subject: str, summaries: Sequence[VersionSummary]) -> list[VersionSummary]:
        """With all that the registry tells of them."""

    def referrers(self, subject: str, version: int) -> tuple[list[SubjectVersion], int]:
        """And how many more schemas refer to it, whose versions were not fetched."""

    def effective_settings(self, scope: str) -> EffectiveSettings | None:
        """None if the user may not see it."""

    def configure(self, scope: str, changes: dict[str, Any]) -> None:
        """None reverts a setting."""

    def why_not(self, action: Action, subject: str | None) -> str:
        """Why the user cannot do this, or nothing if they can."""

    def recorded(self, action: str, scope: str, change: dict[str, Any]) -> AbstractContextManager[None]:
        """Around a change, to audit it unless the registry does so itself. The body may add to `change`."""
