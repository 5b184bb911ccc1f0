"""The fields and tags of the subjects' latest versions, worked out when a search first needs them.

Most schemas are ruled out by their text. The rest are parsed in worker processes, a batch at a time, which leaves
the other workers to checks and registrations.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from schemary.api.search import SearchQuery, Skipped
from schemary.contracts.inventory import Contract, Inventory, inventories, unreadable
from schemary.formats.errors import InvalidSchema
from schemary.formats.source import is_costly
from schemary.formats.table import RECORD_FORMATS
from schemary.registry.apicurio.directory import Entry
from schemary.registry.engine.schema_rows import Content
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis
from schemary.registry.subjects.references import reached, source_with
from schemary.runtime.cache import SizedCache
from schemary.runtime.workers import TooCostly
from schemary.runtime.yielding import yielding

Decide = Callable[[Callable[[Transaction], Any]], Awaitable[Any]]

_known: SizedCache[tuple[str, int, str], Inventory] = SizedCache(256_000_000, seconds=3600)
_AT_ONCE, _MOST_INLINE = 250, 10
_CLOSED = Inventory(problem="it refers to a subject that you may not read")


async def of(
    tx: Transaction, decide: Decide, entries: Sequence[Entry], query: SearchQuery
) -> tuple[list[tuple[Entry, Inventory]], list[Skipped]]:
    """For those entries that may have the query's tag or field, and the ones of which that cannot be told."""
    found: dict[str, Inventory] = {}
    unknown: list[tuple[str, Content]] = []

    def sift(some: Sequence[Entry]) -> Iterator[Entry]:
        for entry in some:
            if (content := entry.content) and content.format in RECORD_FORMATS:
                if content.references and not _may_read_references(tx, content):
                    found[entry.subject] = _CLOSED
                elif known := _known.get(_key(content)):
                    found[entry.subject] = known
                elif _may_match(content, query):
                    unknown.append((entry.subject, content))
                else:
                    continue
                yield entry

    candidates = await yielding(entries, sift, at_once=10)
    for start in range(0, len(unknown), _AT_ONCE):
        found |= await _read(tx, decide, unknown[start : start + _AT_ONCE])
    pairs = await yielding(candidates, lambda some: [(entry, found[entry.subject]) for entry in some])
    return pairs, [Skipped(entry.subject, inventory.problem) for entry, inventory in pairs if inventory.problem]


def _key(content: Content) -> tuple[str, int, str]:
    return content.context, content.id, content.guid


def _may_read_references(tx: Transaction, content: Content) -> bool:
    if tx.caller.unrestricted:
        return True
    return all(tx.may("read", subject) for subject in reached(tx.state, content.context, content.references))


def _may_match(content: Content, query: SearchQuery) -> bool:
    text = content.text
    # A reference has text of its own, an escape can spell anything, and an import can keep a descriptor as it came.
    if content.references or "\\" in text or (content.format == "PROTOBUF" and "{" not in text):
        return True
    if query.field and not query.tag:
        # The fields of Protobuf's built-in types are in no stored text.
        return query.field.casefold() in text.casefold() or (content.format == "PROTOBUF" and "import" in text)
    by_path = ((content.metadata and content.metadata.tags) or {}).values()
    wanted = query.tag.casefold()
    given = any(not wanted or tag.casefold() == wanted for tags in by_path for tag in tags)
    return given or "confluent:tags" in text or "_meta" in text


async def _read(tx: Transaction, decide: Decide, some: Sequence[tuple[str, Content]]) -> dict[str, Inventory]:
    found: dict[str, Inventory] = {}

    def resolved(few: Sequence[tuple[str, Content]]) -> Iterator[tuple[str, Content, Contract]]:
        for subject, content in few:
            try:
                source = source_with(tx.state, content.context, content.format, content.text, content.references)
                yield subject, content, (source, content.metadata, content.rule_set)
            except InvalidSchema as error:
                found[subject] = unreadable(error)

    jobs = await yielding(some, resolved, at_once=1)
    for batch in analysis.batches(jobs, lambda job: analysis.weight(job[2][0])):
        results = await _computed(decide, [contract for _, _, contract in batch])
        for (subject, content, _), result in zip(batch, results, strict=True):
            found[subject] = _known.put(_key(content), result, len(result.tagged + result.untagged) + 400)
    return found


async def _computed(decide: Decide, contracts: Sequence[Contract]) -> list[Inventory]:
    """A batch that is too costly is halved, until the schema that is to blame stands alone."""
    costly = len(contracts) > _MOST_INLINE or is_costly(*(source for source, _, _ in contracts))
    try:
        results: list[Inventory] = await decide(lambda tx: tx.compute("fields", inventories, contracts, costly=costly))
    except TooCostly as error:
        if not (half := len(contracts) // 2):
            return [Inventory(problem=str(error))]
        return await _computed(decide, contracts[:half]) + await _computed(decide, contracts[half:])
    return results
