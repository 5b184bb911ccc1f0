"""This registry's backend. A directory's entries never change, so a page's thread can search them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from msgspec.structs import asdict

from schemary.api.confluent import SubjectVersion
from schemary.console.backends.field_names import finder, read_ahead
from schemary.console.backends.interface import (
    EffectiveSettings,
    EffectiveValue,
    Results,
    Search,
    SubjectSummary,
    VersionSummary,
    is_internal,
)
from schemary.console.rendering.paging import Paging
from schemary.console.request import PageRequest
from schemary.model import names
from schemary.model.inheritance import DEFAULT_MODE
from schemary.registry.apicurio import directory
from schemary.registry.apicurio.directory import Entry
from schemary.registry.engine.caller import Action
from schemary.registry.engine.schema_rows import Config, Mode, Policy, Scoped, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import configuring, inheritance, queries, references
from schemary.runtime.yielding import yielding


class LocalBackend:
    def __init__(self, request: PageRequest) -> None:
        self._request, self._decide = request, request.decide

    def search(self, search: Search) -> Results:
        known = self._request.wait(directory.under(self._request.services.node.replica.state, names.ANY_CONTEXT))
        every = self._allowed("describe", [entry for entry in known if entry.latest])
        live = [entry for entry in every if entry.latest and entry.latest.state != "DISABLED"]
        found = every if search.deleted else live
        if not search.internal:
            found = [entry for entry in found if "_" not in entry.subject or not is_internal(entry.subject)]
        if search.group or search.context:
            found = [e for e in found if search.group in ("", e.group) and search.context in ("", e.context)]
        self._request.cleanup.callback(read_ahead, (entry.content for entry in known if entry.content))
        found, found_by = self._matching(found, search) if search.text else (found, {})
        paging = Paging.of(len(found), search.page)
        return Results(
            [_summary(entry, found_by.get(entry.subject, "")) for entry in found[paging.rows]],
            paging,
            len(live),
            len(every) - len(live),
            sorted({entry.context for entry in every}),
            sorted({entry.group for entry in every}),
        )

    def _matching(self, entries: list[Entry], search: Search) -> tuple[list[Entry], dict[str, str]]:
        """Those with the ID, then those with the name, then those with the field. And by subject, what matched."""
        id, text = search.id, search.text.lower()
        field_in = finder(text)
        by_id, by_name, by_field, found_by = [], [], [], {}
        for entry in entries:
            if id and (numbers := [version.number for version in entry.versions if version.id == id]):
                by_id.append(entry)
                found_by[entry.subject] = f"ID {id} is version {numbers[0]}"
            elif text in entry.subject.lower():
                by_name.append(entry)
            elif entry.content and (field := field_in(entry.content)):
                by_field.append(entry)
                found_by[entry.subject] = f"field {field}"
        return by_id + by_name + self._allowed("read", by_field), found_by

    def _allowed(self, action: Action, entries: list[Entry]) -> list[Entry]:
        if self._request.caller.unrestricted:
            return entries
        tx = Transaction(self._request.services.node.replica.state, self._request.caller)
        return self._request.wait(yielding(entries, lambda some: [e for e in some if tx.may(action, e.subject)]))

    def version_summaries(self, subject: str) -> list[VersionSummary]:
        return [
            VersionSummary(v.number, v.deleted, v.id, v.created_at, v.created_by, v.label, v.state == "DEPRECATED")
            for v in self._decide(lambda tx: list(queries.history(tx, subject, deleted=True)))
        ]

    def with_details(self, subject: str, summaries: Sequence[VersionSummary]) -> list[VersionSummary]:
        return list(summaries)

    def referrers(self, subject: str, version: int) -> tuple[list[SubjectVersion], int]:
        def find(tx: Transaction) -> list[Version]:
            return references.visible_referrers(tx, queries.version(tx, subject, version, deleted=True), deleted=False)

        return [SubjectVersion(found.subject, found.number) for found in self._decide(find)], 0

    def effective_settings(self, scope: str) -> EffectiveSettings | None:
        return self._decide(lambda tx: _effective_settings(tx, scope))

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


def _summary(entry: Entry, found_by: str) -> SubjectSummary:
    live = queries.live(entry.versions)
    counted = live or entry.versions
    latest, format = counted[-1], entry.content.format if entry.content else None
    return SubjectSummary(
        entry.subject,
        not live,
        format,
        latest.id,
        latest.number,
        len(counted),
        entry.group,
        latest.created_at,
        found_by,
    )


def _effective_settings(tx: Transaction, scope: str) -> EffectiveSettings | None:
    state = tx.state
    if not tx.may("describe_configs", scope if names.is_subject(scope) else None):
        return None

    def applied(kind: type[Scoped], field: str, default: str) -> EffectiveValue:
        value, source = inheritance.nearest(state, kind, scope, field)
        origin = "the defaults" if source is None else names.describe(source) if source else "the registry"
        return EffectiveValue(value or default, None if source == scope else origin)

    format = state.content(state.subjects[scope][-1]).format if scope in state.subjects else "AVRO"
    rows = [row for kind in (Config, Policy) if (row := state.get(kind, scope))]
    return EffectiveSettings(
        applied(Config, "compatibility_level", inheritance.default_level(state, scope, format)),
        applied(Mode, "mode", DEFAULT_MODE),
        {name: value for row in rows for name, value in asdict(row).items() if value is not None and name != "scope"},
    )
