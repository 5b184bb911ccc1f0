"""A transitive check of a history that is too long for one job.

The history is screened in batches, whose results are remembered, so a request that is sent again goes on where the
last one stopped. The few versions that have something to report then go through the usual comparison.
"""

from collections.abc import Sequence
from hashlib import sha256
from operator import is_
from typing import NamedTuple

from schemary.formats.levels import judge
from schemary.formats.severities import Severities
from schemary.formats.source import Source
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis
from schemary.registry.subjects.references import source_of
from schemary.runtime.cache import IDLE_SECONDS, SizedCache

Numbered = tuple[int, Source]


class Terms(NamedTuple):
    level: str
    validate: bool
    lenient: bool
    explain: bool
    severities: Severities


class _Report(NamedTuple):
    number: int
    refuses: bool
    said: frozenset[bytes]
    """A digest of each finding and warning."""


class _Batch(NamedTuple):
    key: bytes
    versions: list[Numbered]


class History:
    """Versions with their sources. It is kept, since a request is decided anew after each job."""

    def __init__(self, state: State, versions: Sequence[Version]) -> None:
        self.versions = list(versions)
        self.sources = {version.number: source_of(state, state.content(version)) for version in versions}
        self.is_long = sum(map(analysis.weight, self.sources.values())) > analysis.JOB_CHARACTERS
        self._batches: tuple[int, list[_Batch]] = 0, []

    def batches(self, candidate: Source) -> list[_Batch]:
        # Rounded, so that candidates of about one size share them.
        least = 1 << candidate.size.bit_length()
        if self._batches[0] != least:
            # Cut from the oldest version on, so that a new version changes only the last batch.
            cut = analysis.batches(self.sources.items(), lambda each: max(analysis.weight(each[1]), least))
            self._batches = least, [_Batch(_digest(versions), versions) for versions in cut]
        return self._batches[1]


_histories: SizedCache[str, History] = SizedCache(100_000, seconds=IDLE_SECONDS)
_screened: SizedCache[bytes, list[_Report]] = SizedCache(500_000)
_received: SizedCache[bytes, list[Numbered]] = SizedCache(16_000_000, seconds=IDLE_SECONDS)
"""In a worker: the batches that it was sent, which costs more than comparing with them does."""


def history_of(state: State, subject: str, versions: Sequence[Version]) -> History:
    known = _histories.get(subject)
    if known and len(known.versions) == len(versions) and all(map(is_, known.versions, versions)):
        return known
    return _histories.put(subject, History(state, versions), len(versions))


def worth_comparing(tx: Transaction, candidate: Source, history: History, terms: Terms) -> set[int]:
    """The numbers of the versions that add a finding or a warning, as many as fit one job. Refusals go first."""
    chosen: list[_Report] = []
    said: set[bytes] = set()
    for batch in reversed(history.batches(candidate)):
        for report in _reports(tx, candidate, batch, terms):
            if not report.said <= said:
                said |= report.said
                chosen.append(report)
        if chosen and not terms.explain:
            break
    chosen.sort(key=lambda report: not report.refuses)
    fitting = analysis.batches(chosen, lambda report: analysis.weight(history.sources[report.number]))[:1]
    return {report.number for batch in fitting for report in batch}


def _digest(versions: Sequence[Numbered]) -> bytes:
    return sha256(b"".join(b"%d:%b" % (number, source.key) for number, source in versions)).digest()


def _reports(tx: Transaction, candidate: Source, batch: _Batch, terms: Terms) -> list[_Report]:
    key = sha256(candidate.key + batch.key + repr(terms).encode()).digest()
    if (reports := _screened.get(key)) is not None:
        return reports
    reports = tx.compute(("screen again", key), _screen_again, candidate, batch.key, terms, costly=True)
    if reports is None:
        reports = tx.compute(("screen", key), _screen_first, candidate, batch, terms, costly=True)
    return _screened.put(key, reports, 1 + sum(len(report.said) for report in reports))


def _screen_again(candidate: Source, key: bytes, terms: Terms) -> list[_Report] | None:
    """None if this worker does not have the batch."""
    versions = _received.get(key)
    return _screen(candidate, versions, terms) if versions else None


def _screen_first(candidate: Source, batch: _Batch, terms: Terms) -> list[_Report]:
    _received.put(*batch, sum(analysis.weight(source) for _, source in batch.versions))
    return _screen(candidate, batch.versions, terms)


def _screen(candidate: Source, batch: list[Numbered], terms: Terms) -> list[_Report]:
    """Newest first."""
    schema = analysis.candidate_schema(candidate, batch[-1][1], validate=terms.validate)
    reports = []
    for number, source in reversed(batch):
        result = judge(
            schema,
            [(number, analysis.stored(number, source))],
            terms.level,
            lenient=terms.lenient,
            explain=terms.explain,
            severities=terms.severities,
            numbers=False,
        )
        if result.findings or (terms.explain and result.warnings):
            shown = [(True, each) for each in result.findings]
            shown += [(False, each) for each in result.warnings if terms.explain]
            lines = (repr((refuses, each.kind, each.path, each.direction, each.message)) for refuses, each in shown)
            said = frozenset(sha256(line.encode()).digest() for line in lines)
            reports.append(_Report(number, bool(result.findings), said))
            if not terms.explain:
                break
    return reports
