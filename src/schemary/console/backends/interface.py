"""The questions that pages ask of any registry, this one or another, and their answers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from schemary.api.search import SearchQuery, SearchResults
from schemary.registry.engine.caller import Action


class VersionSummary(NamedTuple):
    """One of a subject's versions."""

    number: int
    deleted: bool
    id: int | None = None
    at: int | None = None
    by: str = ""
    label: str = ""
    deprecated: bool = False


class Referrer(NamedTuple):
    subject: str
    version: int
    deleted: bool


class Referrers(NamedTuple):
    """What refers to a version, and so stands in the way of deleting it."""

    found: list[Referrer]
    unfetched: int = 0
    """How many more schemas do, whose versions were not fetched."""
    hidden: bool = False
    """Whether any are in subjects that the user may not see."""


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
    severities: dict[str, EffectiveValue] | None = None
    """By kind of finding, those that are set or inherited. None for a registry that has no severities."""


class Backend(Protocol):
    """Scopes are spelt as in `model.names`."""

    def search(self, query: SearchQuery) -> SearchResults: ...

    def version_summaries(self, subject: str) -> list[VersionSummary]:
        """Oldest first, soft-deleted ones included. Perhaps with nothing but their numbers."""

    def with_details(self, subject: str, summaries: Sequence[VersionSummary]) -> list[VersionSummary]:
        """With all that the registry tells of them."""

    def referrers(self, subject: str, version: int) -> Referrers:
        """Soft-deleted ones included."""

    def commented_text(self, subject: str, version: int) -> str | None:
        """A Protobuf schema as its author wrote it, if it had comments and the registry kept them."""

    def save_comments(self, subject: str, version: int, text: str) -> bool:
        """`text` has to be that version's schema. Returns whether its comments changed."""

    def effective_settings(self, scope: str) -> EffectiveSettings | None:
        """None if the user may not see it."""

    def configure(self, scope: str, changes: dict[str, Any]) -> None:
        """None reverts a setting."""

    def why_not(self, action: Action, subject: str | None) -> str:
        """Why the user cannot do this, or nothing if they can."""

    def recorded(self, action: str, scope: str, change: dict[str, Any]) -> AbstractContextManager[None]:
        """Around a change, to audit it unless the registry does so itself. The body may add to `change`."""
