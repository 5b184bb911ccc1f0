"""A search: the subjects that the caller may see, narrowed by the filters, and then matched against the text.

ACLs are checked on the event loop, in slices. Matching runs in a thread, which is safe because a directory's entries
never change.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from schemary.api.search import SearchQuery, SearchResults, SubjectSummary, is_internal
from schemary.model import names
from schemary.registry.apicurio import directory
from schemary.registry.apicurio.directory import Entry
from schemary.registry.engine.caller import Action
from schemary.registry.engine.transaction import Transaction
from schemary.registry.search import field_names
from schemary.registry.subjects import queries
from schemary.runtime.yielding import yielding

_threads = ThreadPoolExecutor(8, "search")
_READ_AHEAD_DELAY_SECONDS = 0.05
"""Lets the reply leave first."""


class _Matches(NamedTuple):
    by_id: list[Entry]
    by_name: list[Entry]
    by_field: list[Entry]
    fields: dict[str, str]
    """By subject, the field that matched."""


async def search(tx: Transaction, query: SearchQuery) -> SearchResults:
    """Matches by schema ID come first, then those by name, then those by field, which need `read`."""
    loop = asyncio.get_running_loop()
    known = await directory.under(tx.state, names.ANY_CONTEXT)
    visible = await _allowed(tx, "describe", [entry for entry in known if entry.latest])
    live = [entry for entry in visible if entry.latest and entry.latest.state != "DISABLED"]
    found = _filtered(visible if query.deleted else live, query)
    fields: dict[str, str] = {}
    if query.q:
        by_id, by_name, by_field, fields = await loop.run_in_executor(_threads, _matches, found, query)
        found = by_id + by_name + await _allowed(tx, "read", by_field)
    contents = (entry.content for entry in known if entry.content)
    loop.call_later(_READ_AHEAD_DELAY_SECONDS, field_names.read_ahead, contents)
    return SearchResults(
        subjects=[_summary(entry, query.schema_id, fields.get(entry.subject)) for entry in found[query.page]],
        total=len(found),
        live_count=len(live),
        deleted_count=len(visible) - len(live),
        contexts=sorted({entry.context for entry in visible}),
        groups=sorted({entry.group for entry in visible}),
    )


async def _allowed(tx: Transaction, action: Action, entries: list[Entry]) -> list[Entry]:
    if tx.caller.unrestricted:
        return entries
    return await yielding(entries, lambda some: [entry for entry in some if tx.may(action, entry.subject)])


def _filtered(entries: list[Entry], query: SearchQuery) -> list[Entry]:
    if not query.internal:
        entries = [entry for entry in entries if "_" not in entry.subject or not is_internal(entry.subject)]
    if query.context:
        entries = [entry for entry in entries if entry.context == query.context]
    if query.group:
        entries = [entry for entry in entries if entry.group == query.group]
    return entries


def _matches(entries: list[Entry], query: SearchQuery) -> _Matches:
    id, text = query.schema_id, query.q.lower()
    field_in = field_names.finder(text)
    matches = _Matches([], [], [], {})
    for entry in entries:
        if id and _version_with(entry, id):
            matches.by_id.append(entry)
        elif text in entry.subject.lower():
            matches.by_name.append(entry)
        elif entry.content and (field := field_in(entry.content)):
            matches.by_field.append(entry)
            matches.fields[entry.subject] = field
    return matches


def _version_with(entry: Entry, id: int | None) -> int | None:
    for version in entry.versions:
        if version.id == id:
            return version.number
    return None


def _summary(entry: Entry, id: int | None, field: str | None) -> SubjectSummary:
    live = queries.live(entry.versions)
    versions = live or entry.versions
    latest = versions[-1]
    return SubjectSummary(
        subject=entry.subject,
        deleted=not live,
        format=entry.content.format if entry.content else None,
        id=latest.id,
        version=latest.number,
        version_count=len(versions),
        group=entry.group,
        changed_at=latest.created_at,
        matched_version=_version_with(entry, id),
        matched_field=field,
    )
