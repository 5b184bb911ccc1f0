"""A search: the subjects that the caller may see, narrowed by the filters, and then matched against the text.

It takes turns with other requests. In a thread, it would make each of them wait for the GIL several times over.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from schemary.api.search import MAX_SKIPPED, SearchQuery, SearchResults, SubjectSummary
from schemary.contracts.inventory import Inventory
from schemary.model import names
from schemary.registry.apicurio import directory
from schemary.registry.apicurio.directory import Entry
from schemary.registry.engine.caller import Action
from schemary.registry.engine.transaction import Transaction
from schemary.registry.search import field_names, filters, inventories
from schemary.registry.subjects import queries
from schemary.runtime.yielding import yielding


class _Matches(NamedTuple):
    by_id: list[Entry]
    by_name: list[Entry]
    by_field: list[Entry]
    fields: dict[str, str]
    """By subject, the field that matched."""


async def search(tx: Transaction, decide: inventories.Decide, query: SearchQuery) -> SearchResults:
    """Matches by schema ID come first, then those by name, then those by field, which need `read`."""
    known = await directory.under(tx.state, names.ANY_CONTEXT)
    visible = await _allowed(tx, "describe", known)
    results, entries = await _scan(visible, query)
    if query.tag or query.field or query.owner or query.metadata:
        entries = await filters.by_metadata(tx, entries, query)
    fields: dict[str, str] = {}
    if query.tag or query.field:
        known_fields, skipped = await inventories.of(tx, decide, entries, query)
        results.skipped, results.skipped_count = skipped[:MAX_SKIPPED], len(skipped)
        fields = dict(await yielding(known_fields, partial(_first_fields, query), at_once=1))
        entries = await yielding(entries, lambda some: [entry for entry in some if entry.subject in fields])
    matches = await _matches(entries, query)
    fields |= matches.fields
    found = [*matches.by_id, *matches.by_name, *await _allowed(tx, "read", matches.by_field)]
    results.total = len(found)
    results.subjects = [_summary(e, query.schema_id, fields.get(e.subject)) for e in found[query.page]]
    field_names.read_ahead(entry.content for entry in known if entry.content)
    return results


async def _scan(visible: Sequence[Entry], query: SearchQuery) -> tuple[SearchResults, list[Entry]]:
    """The results with their counts but no page yet, and the entries to look for matches among."""
    results, contexts, groups = SearchResults([], 0, 0, 0, [], []), set(), set()

    def counted(some: Sequence[Entry]) -> list[Entry]:
        for entry in some:
            # An artifact without a version is not a subject yet.
            if entry.latest:
                contexts.add(entry.context)
                groups.add(entry.group)
                if entry.latest.state == "DISABLED":
                    results.deleted_count = (results.deleted_count or 0) + 1
                else:
                    results.live_count += 1
        return filters.placed(some, query)

    entries = await yielding(visible, counted)
    results.contexts, results.groups = sorted(contexts), sorted(groups)
    return results, entries


async def _allowed(tx: Transaction, action: Action, entries: Sequence[Entry]) -> Sequence[Entry]:
    if tx.caller.unrestricted:
        return entries
    return await yielding(entries, lambda some: [entry for entry in some if tx.may(action, entry.subject)])


def _first_fields(query: SearchQuery, some: Sequence[tuple[Entry, Inventory]]) -> list[tuple[str, str]]:
    return [(entry.subject, item.path) for entry, inventory in some for item in filters.items_in(inventory, query)[:1]]


async def _matches(entries: list[Entry], query: SearchQuery) -> _Matches:
    if not query.q:
        return _Matches([], entries, [], {})
    id, text = query.schema_id, query.q.lower()
    field_in = field_names.finder(text)
    matches = _Matches([], [], [], {})

    def match(some: Sequence[Entry]) -> Iterator[Entry]:
        for entry in some:
            if id and _version_with(entry, id):
                matches.by_id.append(entry)
            elif text in entry.subject.lower():
                matches.by_name.append(entry)
            elif entry.content and (field := field_in(entry.content)):
                matches.fields[entry.subject] = field
                yield entry

    matches.by_field.extend(await yielding(entries, match, at_once=10))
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
