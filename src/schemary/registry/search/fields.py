"""A search for fields: those of the subjects' latest versions, by tag, by name and by whether they are encrypted."""

from collections.abc import Iterator, Sequence

from schemary.api.search import MAX_SKIPPED, FieldQuery, FieldResults, FieldSummary
from schemary.contracts.inventory import Inventory
from schemary.model import names
from schemary.registry.apicurio import directory
from schemary.registry.apicurio.directory import Entry
from schemary.registry.engine.transaction import Transaction
from schemary.registry.search import filters, inventories
from schemary.runtime.yielding import yielding


async def search(tx: Transaction, decide: inventories.Decide, query: FieldQuery) -> FieldResults:
    """In the order of the subjects, and in each its tagged fields first. Needs `read`."""
    text = query.q.lower()

    def named(some: Sequence[Entry]) -> list[Entry]:
        return [entry for entry in filters.placed(some, query) if text in entry.subject.lower()]

    entries = await yielding(await directory.under(tx.state, names.ANY_CONTEXT), named)
    known, skipped = await inventories.of(tx, decide, await filters.by_metadata(tx, entries, query), query)
    results = FieldResults([], 0, 0, skipped[:MAX_SKIPPED], len(skipped))

    def page(some: Sequence[tuple[Entry, Inventory]]) -> Iterator[FieldSummary]:
        for entry, inventory in some:
            for item in filters.items_in(inventory, query):
                encrypted = item.encrypted_by is not None
                if query.encrypted not in (None, encrypted):
                    continue
                if entry.latest and query.offset <= results.total < query.offset + query.limit:
                    place = entry.subject, entry.latest.number, item.path
                    owner = filters.owner_of(entry)
                    yield FieldSummary(*place, item.type, list(item.tags), encrypted, item.encrypted_by, owner)
                results.total += 1
                results.encrypted_count += encrypted

    results.fields = await yielding(known, page, at_once=1)
    return results
