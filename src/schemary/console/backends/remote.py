"""The backend for another registry, which is asked anew for each page. Nothing of it is kept."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from msgspec import UNSET
from msgspec.structs import asdict

from schemary.api.confluent import ConfigBody
from schemary.api.search import SearchQuery, SearchResults, SubjectSummary, is_internal
from schemary.client.errors import Denied, NotFound, Refused, Unavailable
from schemary.console.backends.interface import EffectiveSettings, EffectiveValue, Referrer, Referrers, VersionSummary
from schemary.console.backends.remote_audit import audited
from schemary.console.request import PageRequest
from schemary.model import inheritance, names
from schemary.registry.engine.caller import Action

T = TypeVar("T")
U = TypeVar("U")

_AT_ONCE = 10
_MOST_REFERRERS = 200


class RemoteBackend:
    def __init__(self, request: PageRequest) -> None:
        self._request, self._client = request, request.registry
        self._threads = request.cleanup.enter_context(ThreadPoolExecutor(_AT_ONCE))

    def search(self, query: SearchQuery) -> SearchResults:
        client = self._client
        with_deleted = self._threads.submit(client.subjects, deleted=True) if query.deleted else None
        live = set(client.subjects())
        every = live.union(with_deleted.result()) if with_deleted else live
        text, by_id = query.q.lower(), self._versions_with_id(query)
        found = [name for name in every if (name in by_id or text in name.lower()) and _passes_filters(name, query)]
        found.sort(key=lambda name: (name not in by_id, name))
        rows = [SubjectSummary(name, name not in live, matched_version=by_id.get(name)) for name in found[query.page]]
        return SearchResults(
            subjects=self._each(self._filled, rows),
            total=len(found),
            live_count=len(live),
            deleted_count=len(every) - len(live) if query.deleted else None,
            contexts=sorted({names.context_of(name) for name in every}),
        )

    def _versions_with_id(self, query: SearchQuery) -> dict[str, int]:
        if query.schema_id:
            with suppress(Refused):
                scope = names.qualify(query.context or names.DEFAULT_CONTEXT)
                found = self._client.id_versions(query.schema_id, subject=scope, deleted=query.deleted)
                return {holder.subject: holder.version for holder in found}
        return {}

    def _filled(self, row: SubjectSummary) -> SubjectSummary:
        with suppress(Refused):
            if numbers := self._client.versions(row.subject, deleted=row.deleted):
                row.version_count, row.version = len(numbers), max(numbers)
                latest = self._client.version(row.subject, row.version, deleted=row.deleted)
                row.format, row.id, row.changed_at = latest.schema_type or "AVRO", latest.id, latest.ts
        return row

    def version_summaries(self, subject: str) -> list[VersionSummary]:
        every = self._threads.submit(self._client.versions, subject, deleted=True)
        live = set(_if_any(self._client.versions, subject) or ())
        return [VersionSummary(number, number not in live) for number in sorted(every.result())]

    def with_details(self, subject: str, summaries: Sequence[VersionSummary]) -> list[VersionSummary]:
        replies = self._each(lambda summary: self._client.version(subject, summary.number, deleted=True), summaries)
        return [summary._replace(id=reply.id, at=reply.ts) for summary, reply in zip(summaries, replies, strict=True)]

    def referrers(self, subject: str, version: int) -> Referrers:
        scope = names.context_scope(subject)

        def holders(id: int) -> list[Referrer]:
            every = _if_any(self._client.id_versions, id, subject=scope, deleted=True) or []
            live = _if_any(self._client.id_versions, id, subject=scope) or []
            return [Referrer(holder.subject, holder.version, holder not in live) for holder in every]

        ids = _if_any(self._client.referenced_by, subject, version, deleted=True) or []
        found = self._each(holders, ids[:_MOST_REFERRERS])
        return Referrers([referrer for some in found for referrer in some], len(ids) - len(found), not all(found))

    def commented_text(self, subject: str, version: int) -> str | None:
        return None

    def save_comments(self, subject: str, version: int, text: str) -> bool:
        return False

    def effective_settings(self, scope: str) -> EffectiveSettings | None:
        try:
            level, mode = self._each(lambda ask: _applied(ask, scope), (self._client.level, self._client.mode))
            overrides = self._overrides(scope)
            # Asked for a config that sets something else, a registry fills in the level.
            if scope and level.origin is None and overrides.keys() - {"compatibility_level", "compatibility"}:
                above = _applied(self._client.level, _parent(scope))
                if above.value == level.value:
                    origin = above.origin or (names.describe(_parent(scope)) if _parent(scope) else "the registry")
                    level = EffectiveValue(level.value, origin, perhaps_own=True)
            return EffectiveSettings(level, mode, overrides)
        except Denied:
            return None

    def configure(self, scope: str, changes: dict[str, Any]) -> None:
        overrides = self._overrides(scope)
        if any(value is not None for value in (overrides | changes).values()):
            fields = {"compatibility" if key == "compatibility_level" else key: value for key, value in changes.items()}
            self._client.set_config(scope or None, ConfigBody(**fields))
        elif overrides:
            # Older registries take null for "leave as it is", but all of them can drop a whole config.
            self._client.delete_config(scope or None)

    def _overrides(self, scope: str) -> dict[str, Any]:
        fields = asdict(_if_any(self._client.config, scope or None) or ConfigBody())
        return {name: value for name, value in fields.items() if value is not UNSET and value is not None}

    def why_not(self, action: Action, subject: str | None) -> str:
        return "" if self._request.may("manage") else "Changing this registry needs the grant to manage its connection."

    def recorded(self, action: str, scope: str, change: dict[str, Any]) -> AbstractContextManager[None]:
        target = f"{names.describe(scope) if scope else 'the registry'} at connection '{self._request.connection.name}'"
        # With no subject: the ACLs on our subject of that name say nothing of who may hear of this one.
        return audited(self._request, f"remote.{action}", target, change)

    def _each(self, ask: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return list(self._threads.map(ask, items))


def _passes_filters(subject: str, query: SearchQuery) -> bool:
    return (query.internal or not is_internal(subject)) and query.context in ("", names.context_of(subject))


def _if_any(ask: Callable[..., T], *arguments: Any, **options: Any) -> T | None:
    try:
        return ask(*arguments, **options)
    except NotFound:
        return None


def _parent(scope: str) -> str:
    return names.context_scope(scope) if names.is_subject(scope) else ""


def _applied(ask: Callable[..., str | None], scope: str) -> EffectiveValue:
    # The default context, and the scope above all contexts, answer even when they set nothing.
    above = [each for each in inheritance.scopes_for(scope)[1:] if each != names.GLOBAL_SCOPE]
    for source in filter(None, [scope, *above]):
        if value := _if_any(ask, source):
            return EffectiveValue(value, None if source == scope else names.describe(source))
    try:
        return EffectiveValue(ask(scope or None, inherited=True) or "Unknown", "the registry" if scope else None)
    except Refused as error:
        if isinstance(error, Denied | Unavailable):
            raise
        # Some registries have no modes, and some cannot say what a subject inherits.
        return EffectiveValue(str(_if_any(ask, None) or "Unknown"), "the registry")
