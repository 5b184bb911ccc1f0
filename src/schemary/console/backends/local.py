"""The backend for this registry, which tells more of itself than Confluent's API can."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from msgspec.structs import asdict

from schemary.api.search import SearchQuery, SearchResults
from schemary.client.search import SearchClient
from schemary.console.backends.interface import EffectiveSettings, EffectiveValue, Referrer, Referrers, VersionSummary
from schemary.console.request import PageRequest
from schemary.model import names
from schemary.model.inheritance import DEFAULT_MODE, merge_severities
from schemary.registry.engine.caller import Action
from schemary.registry.engine.schema_rows import Config, Mode, Policy, Scoped
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import comments, configuring, inheritance, queries, references, severities


class LocalBackend:
    def __init__(self, request: PageRequest) -> None:
        self._request, self._decide = request, request.decide

    def search(self, query: SearchQuery) -> SearchResults:
        return SearchClient(self._request.local_client).search(query)

    def version_summaries(self, subject: str) -> list[VersionSummary]:
        return [
            VersionSummary(v.number, v.deleted, v.id, v.created_at, v.created_by, v.label, v.state == "DEPRECATED")
            for v in self._decide(lambda tx: list(queries.history(tx, subject, deleted=True)))
        ]

    def with_details(self, subject: str, summaries: Sequence[VersionSummary]) -> list[VersionSummary]:
        return list(summaries)

    def referrers(self, subject: str, version: int) -> Referrers:
        def find(tx: Transaction) -> Referrers:
            every = references.referrers(tx.state, queries.version(tx, subject, version, deleted=True), deleted=True)
            found = [Referrer(v.subject, v.number, v.deleted) for v in every if tx.may("describe", v.subject)]
            return Referrers(found, hidden=len(found) < len(every))

        return self._decide(find)

    def commented_text(self, subject: str, version: int) -> str | None:
        return self._decide(
            lambda tx: comments.commented_text(tx.state, queries.version(tx, subject, version, deleted=True))
        )

    def save_comments(self, subject: str, version: int, text: str) -> bool:
        return self._decide(lambda tx: comments.revise(tx, queries.version(tx, subject, version), text))

    def effective_settings(self, scope: str) -> EffectiveSettings | None:
        return self._decide(lambda tx: effective_settings_in(tx, scope))

    def configure(self, scope: str, changes: dict[str, Any]) -> None:
        def change(tx: Transaction) -> None:
            policy = {name: value for name, value in changes.items() if name in Policy.__struct_fields__}
            configuring.update_config(tx, scope, {name: changes[name] for name in changes.keys() - policy.keys()})
            configuring.update_policy(tx, scope, policy)

        self._decide(change)

    def why_not(self, action: Action, subject: str | None) -> str:
        if self._decide(lambda tx: tx.may(action, subject)):
            return ""
        return f"This needs {action} on {'the subject' if subject else 'the registry'}, which you do not have."

    def recorded(self, action: str, scope: str, change: dict[str, Any]) -> AbstractContextManager[None]:
        return nullcontext()


def effective_settings_in(tx: Transaction, scope: str) -> EffectiveSettings | None:
    state = tx.state
    if not tx.may("describe_configs", scope if names.is_subject(scope) else None):
        return None

    def applied(kind: type[Scoped], field: str, default: str) -> EffectiveValue:
        value, source = inheritance.nearest(state, kind, scope, field)
        return from_scope(value or default, source)

    def from_scope(value: str, source: str | None) -> EffectiveValue:
        origin = "the defaults" if source is None else names.describe(source) if source else "the registry"
        return EffectiveValue(value, None if source == scope else origin)

    by_scope = severities.by_scope(state, scope)
    sources = {kind: source for source, kinds in reversed(by_scope.items()) for kind in kinds}

    format = state.content(state.subjects[scope][-1]).format if scope in state.subjects else "AVRO"
    rows = [row for kind in (Config, Policy) if (row := state.get(kind, scope))]
    return EffectiveSettings(
        applied(Config, "compatibility_level", inheritance.default_level(state, scope, format)),
        applied(Mode, "mode", DEFAULT_MODE),
        {name: value for row in rows for name, value in asdict(row).items() if value is not None and name != "scope"},
        {kind: from_scope(value, sources[kind]) for kind, value in merge_severities(by_scope.values()).items()},
    )
