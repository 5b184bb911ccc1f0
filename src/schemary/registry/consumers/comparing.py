"""Many comparisons with one schema, for a transaction: remembered by content, and in workers unless they are few."""

from collections.abc import Hashable, Sequence

import msgspec

from schemary.formats import effort
from schemary.formats.findings import Comparison, Direction
from schemary.formats.source import Source, is_costly
from schemary.model import consumers
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis
from schemary.runtime.cache import IDLE_SECONDS, SizedCache
from schemary.runtime.workers import TooCostly

_INLINE_COMPARISONS = 8
_LEAST_WEIGHT = analysis.JOB_CHARACTERS // 100

_verdicts: SizedCache[Hashable, Comparison] = SizedCache(16_000_000, seconds=10 * IDLE_SECONDS)


def comparisons(
    tx: Transaction,
    candidate: Source,
    others: Sequence[Source],
    direction: Direction,
    *,
    latest: Source | None = None,
    explain: bool,
) -> list[Comparison]:
    """One for each of `others`, as `model.consumers.compared` gives it. They are shared, so change only copies."""
    terms = "readers", candidate.key, direction, latest and latest.key, explain
    # The request keeps its own, or a cache too small for them all could keep it from finishing.
    known: dict[bytes, Comparison] = tx.results.setdefault(terms, {})
    missing: dict[bytes, Source] = {}
    for other in others:
        if other.key not in known:
            if verdict := _verdicts.get((terms, other.key)):
                known[other.key] = verdict
            else:
                missing[other.key] = other
    try:
        for batch in analysis.batches(missing.values(), lambda other: max(_LEAST_WEIGHT, other.size + candidate.size)):
            costly = explain or len(missing) > _INLINE_COMPARISONS or is_costly(candidate, latest or "", *batch)
            key = terms, *(other.key for other in batch)
            results = tx.compute(key, _compare, candidate, batch, direction, latest, explain, costly=costly)
            for other, result in zip(batch, results, strict=True):
                size = 300 + len(msgspec.json.encode(result))
                known[other.key] = _verdicts.put((terms, other.key), result, size)
    except TooCostly as error:
        # Going on could take the time limit once for every batch.
        known |= dict.fromkeys(missing.keys() - known.keys(), consumers.undecided(str(error), direction))
    return [known[other.key] for other in others]


def _compare(
    candidate: Source, others: Sequence[Source], direction: Direction, latest: Source | None, explain: bool
) -> list[Comparison]:
    involved = [source for source in (candidate, latest, *others) if source and source.is_readable(others[0].format)]
    if not all(source.parse().plain for source in involved):
        effort.unbounded()
    return consumers.compared(candidate, others, direction, latest, explain)
