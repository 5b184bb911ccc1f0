"""Finds the earlier versions that gave up a number which a candidate takes, without reading the whole history.

What each version dropped is worked out once and indexed, so a registration adds one step to its subject's index.
After a restart the steps come from the versions' summaries.
"""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import pairwise
from math import inf
from operator import is_

import msgspec

from schemary.formats.schema import Number
from schemary.formats.source import Source, is_costly
from schemary.formats.table import schema_class
from schemary.model.contracts import property_of
from schemary.registry.engine.schema_rows import LATEST, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.queries import pick
from schemary.registry.subjects.references import source_of
from schemary.runtime.cache import SizedCache


class _Index:
    def __init__(self) -> None:
        self.versions: list[Version] = []
        self.droppers: dict[Number, list[Version]] = {}
        """For each number, the versions that had it while the next one did not."""


# By subject, and whether it is of the soft-deleted versions.
_indexes: SizedCache[tuple[str, bool], _Index] = SizedCache(1_000_000)
# By the content of a version and of the next, so that a delete makes nothing be parsed again.
_dropped: SizedCache[bytes, list[Number]] = SizedCache(500_000)


def former_users(tx: Transaction, new: Admission) -> list[Version]:
    """Of the versions other than the latest, those that `Schema.compare_history` needs. Oldest first."""
    candidate = new.candidate.source
    if not (new.peers and schema_class(candidate.format).numbered):
        return []
    live, deleted = _histories(tx, new)
    if not deleted and len(live) < 2:
        return []
    index = _index_of((new.subject, False), live)
    if not deleted and len(index.versions) == len(live) and not index.droppers:
        return []
    latest = source_of(tx.state, tx.state.content(live[-1]))
    key = "added", analysis.shared(tx, candidate), latest.key
    added = tx.compute(key, _added, candidate, latest, new.validate, costly=is_costly(candidate, latest))
    if not added:
        return []
    found = {version.number: version for version in deleted[-1:]}
    for index in _caught_up(tx, new.subject, live, deleted):
        for number in added:
            droppers = index.droppers.get(number, [])
            # The last use of a number decides. Reservations are indexed as one, so any of them may.
            found.update({version.number: version for version in (droppers if number[1] is None else droppers[-1:])})
    return [found[number] for number in sorted(found)]


def highest_users(tx: Transaction, new: Admission) -> list[Version]:
    """The versions that a hint has to know to suggest an unused number, as many as fit one job.

    It suggests the one after the highest, so those that gave up high numbers go first.
    """
    if not (new.peers and schema_class(new.candidate.source.format).numbered):
        return []
    live, deleted = _histories(tx, new)
    dropped = [each for index in _caught_up(tx, new.subject, live, deleted) for each in index.droppers.items()]
    found = {version.number: version for version in deleted[-1:]}
    for (_, number), droppers in sorted(dropped, key=lambda each: -inf if each[0][1] is None else -each[0][1]):
        found.update({version.number: version for version in (droppers if number is None else droppers[-1:])})
    batches = analysis.batches(
        found.values(), lambda each: analysis.weight(source_of(tx.state, tx.state.content(each)))
    )
    return batches[0] if batches else []


def _histories(tx: Transaction, new: Admission) -> tuple[Sequence[Version], Sequence[Version]]:
    """The live versions whose numbers count, and the soft-deleted ones, whose records can still be read."""
    versions = tx.state.subjects.get(new.subject, ())
    if new.stored or len(versions) == len(new.earlier):
        return new.peers, ()
    latest = pick(versions, LATEST)
    if latest is None or latest.number != new.earlier[-1].number:
        return new.peers, ()
    if group := new.config.compatibility_group:
        own = property_of(new.candidate.metadata, group)
        versions = [each for each in versions if property_of(tx.state.content(each).metadata, group) == own]
    return [each for each in versions if not each.deleted], [each for each in versions if each.deleted]


def _index_of(key: tuple[str, bool], versions: Sequence[Version]) -> _Index:
    index = _indexes.get(key)
    if index is None or len(index.versions) > len(versions) or not all(map(is_, index.versions, versions)):
        return _Index()
    return index


def _caught_up(tx: Transaction, subject: str, live: Sequence[Version], deleted: Sequence[Version]) -> list[_Index]:
    indexes = []
    for is_deleted, versions in ((False, live), (True, deleted)):
        index = _index_of((subject, is_deleted), versions)
        if len(index.versions) < len(versions):
            _catch_up(tx, index, versions)
            _indexes.put((subject, is_deleted), index, len(versions) + len(index.droppers))
        indexes.append(index)
    return indexes


def dropped_between(earlier: Source, later: Source) -> list[Number]:
    if not (schema_class(earlier.format).numbered and earlier.is_readable(earlier.format)):
        return []
    return _hashed(earlier.parse().numbers_dropped(later.parse() if later.is_readable(earlier.format) else None))


def packed(numbers: list[Number]) -> str:
    """As a summary holds them."""
    by_type: dict[str, list[int | None]] = {}
    for name, number in numbers:
        by_type.setdefault(name, []).append(number)
    return msgspec.json.encode(by_type).decode()


def _hashed(numbers: list[Number]) -> list[Number]:
    """A summary outlives the version before it, and a permanent delete has to leave none of that one's names."""
    digests = {name: blake2b(name.encode(), digest_size=8).hexdigest() for name in {name for name, _ in numbers}}
    return [(digests[name], number) for name, number in numbers]


def _unpacked(text: str) -> list[Number]:
    return [(name, number) for name, numbers in msgspec.json.decode(text).items() for number in numbers]


def _catch_up(tx: Transaction, index: _Index, peers: Sequence[Version]) -> None:
    state, pairs = tx.state, list(pairwise(peers[max(len(index.versions) - 1, 0) :]))
    stored = [
        later.summary if later.summary and later.summary.is_after(earlier.id) else None for earlier, later in pairs
    ]
    unknown = [
        (source_of(state, state.content(earlier)), source_of(state, state.content(later)))
        for (earlier, later), summary in zip(pairs, stored, strict=True)
        if summary is None
    ]
    steps = iter(_steps(tx, unknown))
    for (earlier, _), summary in zip(pairs, stored, strict=True):
        for number in _unpacked(summary.dropped) if summary else next(steps):
            index.droppers.setdefault(number, []).append(earlier)
    index.versions += peers[len(index.versions) :]


def _steps(tx: Transaction, pairs: list[tuple[Source, Source]]) -> list[list[Number]]:
    """What the first of each pair has that the second lacks."""
    by_key = {earlier.key + later.key: (earlier, later) for earlier, later in pairs}
    known = {key: found for key in by_key if (found := _dropped.get(key)) is not None}
    for keys in analysis.batches(
        [key for key in by_key if key not in known], lambda key: analysis.weight(by_key[key][0])
    ):
        job = [by_key[key] for key in keys]
        costly = is_costly(*[source for pair in job for source in pair])
        for key, numbers in zip(keys, tx.compute(("dropped", *keys), _each_dropped, job, costly=costly), strict=True):
            known[key] = _dropped.put(key, numbers, len(numbers) + 1)
    return [known[earlier.key + later.key] for earlier, later in pairs]


def _added(candidate: Source, latest: Source, validate: bool) -> list[Number]:
    schema = analysis.candidate_schema(candidate, latest, validate=validate)
    return _hashed(schema.numbers_added(latest.parse())) if latest.is_readable(candidate.format) else []


def _each_dropped(pairs: list[tuple[Source, Source]]) -> list[list[Number]]:
    return [dropped_between(earlier, later) for earlier, later in pairs]
