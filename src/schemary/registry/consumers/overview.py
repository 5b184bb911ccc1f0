"""How a subject's consumers stand to the versions that it has."""

from collections.abc import Sequence
from contextlib import suppress

from schemary.formats import effort
from schemary.formats.source import Source, is_costly
from schemary.registry.consumers.rows import consumers_of, reader_source
from schemary.registry.consumers.verdicts import verdicts
from schemary.registry.engine.schema_rows import LATEST
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis, queries
from schemary.registry.subjects.references import reached, source_of
from schemary.runtime.cache import IDLE_SECONDS, SizedCache
from schemary.runtime.workers import TooCostly

_read: SizedCache[tuple[bytes, bytes], list[str]] = SizedCache(200_000, seconds=10 * IDLE_SECONDS)


def fields_read(tx: Transaction, subject: str, number: int) -> dict[str, list[str]]:
    """By consumer, the paths of the version's fields that it reads. A declaration that binds goes before its edit."""
    state, rows = tx.state, consumers_of(tx.state, subject)
    content = state.content(queries.version(tx, subject, number, deleted=True))
    if not rows or not all(tx.may("read", each) for each in reached(state, content.context, content.references)):
        return {}
    written, readers = source_of(state, content), {row.name: reader_source(row.readers[0]) for row in rows}
    known = {each.key: hit for each in readers.values() if (hit := _read.get((written.key, each.key))) is not None}
    missing = {each.key: each for each in readers.values() if each.key not in known}
    # One declaration, which anyone could have made, must not take a page away.
    with suppress(TooCostly):
        for batch in analysis.batches(missing.values(), lambda each: analysis.weight(each) + written.size):
            key = "fields read", written.key, *(each.key for each in batch)
            found_paths = tx.compute(key, _paths, written, batch, costly=is_costly(written, *batch))
            for each, paths in zip(batch, found_paths, strict=True):
                known[each.key] = _read.put((written.key, each.key), paths, len(paths) + 3)
    return {name: known[source.key] for name, source in readers.items() if source.key in known}


def broken(tx: Transaction, subject: str) -> set[str]:
    """The consumers that cannot read the latest version, as after one was forced."""
    tx.require("read", subject)
    if (latest := queries.pick(tx.state.subjects.get(subject, ()), LATEST)) is None:
        return set()
    found = verdicts(tx, subject, source_of(tx.state, tx.state.content(latest)), explain=False)
    return {
        each.consumer.name for each in found if each.comparison.findings and each.reader is each.consumer.readers[0]
    }


def _paths(written: Source, readers: Sequence[Source]) -> list[list[str]]:
    return [
        written.parse().fields_read_by(each.parse()) if written.is_readable(each.format) else []
        for each in effort.checked(readers)
    ]
