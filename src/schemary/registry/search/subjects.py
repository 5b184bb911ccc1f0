"""A search: the subjects that the caller may see, narrowed by the filters, and then matched against the text.

ACLs are checked on the event loop, in slices. The rest runs in a thread, which is safe because a directory's entries
never change.
"""

import asyncio
from collections.abc import Sequence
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
    visible = await _allowed(tx, "describe", known)
    results, matches = await loop.run_in_executor(_threads, _scan, visible, query)
    found = [*matches.by_id, *matches.by_name, *await _allowed(tx, "read", matches.by_field)]
    results.total = len(found)
    results.subjects = [_summary(e, query.schema_id, matches.fields.get(e.subject)) for e in found[query.page]]
    contents = (entry.content for entry in known if entry.content)
    loop.call_later(_READ_AHEAD_DELAY_SECONDS, field_names.read_ahead, contents)
    return results


def _scan(visible: Sequence[Entry], query: SearchQuery) -> tuple[SearchResults, _Matches]:
    """The results with their counts but no page yet, and the matches to fill it from."""
    live, every, contexts, groups = [], [], set(), set()
    for entry in visible:
        # An artifact without a version is not a subject yet.
        if entry.latest:
            every.append(entry)
            contexts.add(entry.context)
            groups.add(entry.group)
            if entry.latest.state != "DISABLED":
                live.append(entry)
    results = SearchResults([], 0, len(live), len(every) - len(live), sorted(contexts), sorted(groups))
    return results, _matches(_filtered(every if query.deleted else live, query), query)


async def _allowed(tx: Transaction, action: Action, entries: Sequence[Entry]) -> Sequence[Entry]:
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
    if not query.q:
        return _Matches([], entries, [], {})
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
