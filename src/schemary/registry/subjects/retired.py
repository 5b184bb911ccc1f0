"""Finds the earlier versions that gave up a number which a candidate takes, without reading the whole history.

What each version dropped is worked out once and indexed, so a registration adds one step to its subject's index.
"""

from collections.abc import Sequence
from itertools import pairwise
from operator import is_

from schemary.formats.errors import InvalidSchema
from schemary.formats.schema import Number
from schemary.formats.source import Source, is_costly
from schemary.formats.table import schema_class
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.references import source_of
from schemary.runtime.cache import SizedCache

_JOB_CHARACTERS = 2_000_000
"""A history is read in parts of this size, each well within a worker's time limit."""


class _Index:
    def __init__(self) -> None:
        self.versions: list[Version] = []
        self.droppers: dict[Number, list[Version]] = {}
        """For each number, the versions that had it while the next one did not."""


_indexes: SizedCache[str, _Index] = SizedCache(1_000_000)
# By the content of a version and of the next, so that a delete makes nothing be parsed again.
_dropped: SizedCache[bytes, list[Number]] = SizedCache(500_000)


def former_users(tx: Transaction, new: Admission) -> list[Version]:
    """Of the versions before the latest, those that `Schema.compare_history` needs. Oldest first."""
    candidate, peers = new.candidate.source, new.peers
    if len(peers) < 2 or not schema_class(candidate.format).numbered:
        return []
    index = _indexes.get(new.subject)
    if index is None or len(index.versions) > len(peers) or not all(map(is_, index.versions, peers)):
        index = _Index()
    if len(index.versions) == len(peers) and not index.droppers:
        return []
    latest = source_of(tx.state, tx.state.content(peers[-1]))
    key = "added", candidate.key, latest.key
    added = tx.compute(key, _added, candidate, latest, new.validate, costly=is_costly(candidate, latest))
    if added and len(index.versions) < len(peers):
        _catch_up(tx, index, peers)
        _indexes.put(new.subject, index, len(peers) + len(index.droppers))
    found = {version.number: version for number in added for version in index.droppers.get(number, ())}
    return [found[number] for number in sorted(found)]


def _catch_up(tx: Transaction, index: _Index, peers: Sequence[Version]) -> None:
    fresh = peers[max(len(index.versions) - 1, 0) :]
    steps = _steps(tx, [source_of(tx.state, tx.state.content(version)) for version in fresh])
    for version, numbers in zip(fresh, steps, strict=False):
        for number in numbers:
            index.droppers.setdefault(number, []).append(version)
    index.versions += peers[len(index.versions) :]


def _steps(tx: Transaction, sources: list[Source]) -> list[list[Number]]:
    """What each source but the last has that the next one lacks."""
    pairs = {earlier.key + later.key: (earlier, later) for earlier, later in pairwise(sources)}
    known = {key: found for key in pairs if (found := _dropped.get(key)) is not None}
    jobs: list[list[bytes]] = []
    size = _JOB_CHARACTERS
    for key in pairs:
        if key not in known:
            if size >= _JOB_CHARACTERS:
                jobs.append([])
                size = 0
            jobs[-1].append(key)
            size += pairs[key][0].size
    for keys in jobs:
        job = [pairs[key] for key in keys]
        costly = is_costly(*[source for pair in job for source in pair])
        for key, numbers in zip(keys, tx.compute(("dropped", *keys), _each_dropped, job, costly=costly), strict=True):
            known[key] = _dropped.put(key, numbers, len(numbers) + 1)
    return [known[earlier.key + later.key] for earlier, later in pairwise(sources)]


def _added(candidate: Source, latest: Source, validate: bool) -> list[Number]:
    schema = candidate.validate() if validate else candidate.parse()
    return schema.numbers_added(latest.parse()) if _is_readable(latest, candidate.format) else []


def _each_dropped(pairs: list[tuple[Source, Source]]) -> list[list[Number]]:
    return [
        earlier.parse().numbers_dropped(later.parse() if _is_readable(later, earlier.format) else None)
        if schema_class(earlier.format).numbered and _is_readable(earlier, earlier.format)
        else []
        for earlier, later in pairs
    ]


def _is_readable(source: Source, format: str) -> bool:
    """An import can bring text that only another product's parser took."""
    try:
        return source.format == format and bool(source.parse())
    except InvalidSchema:
        return False
