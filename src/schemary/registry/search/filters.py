"""The filters that a search for subjects and a search for fields share."""

from collections.abc import Sequence

from schemary.api.search import SearchQuery, is_internal
from schemary.contracts.inventory import Inventory, Item
from schemary.model.contracts import OWNER_PROPERTY
from schemary.model.secrets import without_secrets
from schemary.registry.apicurio.directory import Entry
from schemary.registry.engine.transaction import Transaction
from schemary.runtime.yielding import yielding


def placed(entries: Sequence[Entry], query: SearchQuery) -> list[Entry]:
    """By what `describe` shows of a subject."""
    # An artifact without a version is not a subject yet.
    found = [entry for entry in entries if entry.latest and (query.deleted or entry.latest.state != "DISABLED")]
    if not query.internal:
        found = [entry for entry in found if "_" not in entry.subject or not is_internal(entry.subject)]
    if query.context:
        found = [entry for entry in found if entry.context == query.context]
    if query.group:
        found = [entry for entry in found if entry.group == query.group]
    return found


async def by_metadata(tx: Transaction, entries: Sequence[Entry], query: SearchQuery) -> list[Entry]:
    """Those that the caller may read, and that have the query's owner and property."""
    wanted: list[tuple[str, str | None]] = [(OWNER_PROPERTY, query.owner.casefold())] if query.owner else []
    if query.metadata:
        key, equals, value = query.metadata.partition("=")
        wanted.append((key, value.casefold() if equals else None))

    def passes(entry: Entry) -> bool:
        return all(_has(entry, key, value) for key, value in wanted) and tx.may("read", entry.subject)

    return await yielding(entries, lambda some: filter(passes, some))


def owner_of(entry: Entry) -> str | None:
    return _properties(entry).get(OWNER_PROPERTY)


def items_in(inventory: Inventory, query: SearchQuery) -> list[Item]:
    """The fields with the query's tag and name. If it has neither, those with any tag."""
    tag, name = query.tag.casefold(), query.field.casefold()
    items = inventory.items(untagged=bool(name and not tag))
    if tag:
        items = [item for item in items if tag in map(str.casefold, item.tags)]
    return [item for item in items if name in item.name.casefold()] if name else items


def _has(entry: Entry, key: str, value: str | None) -> bool:
    stored = _properties(entry).get(key)
    return stored is not None and (value is None or value == stored.casefold())


def _properties(entry: Entry) -> dict[str, str]:
    """Without the secrets: a match on one would let a caller guess it."""
    metadata = without_secrets(entry.content.metadata) if entry.content else None
    return (metadata and metadata.properties) or {}
