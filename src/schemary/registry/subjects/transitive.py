"""A transitive check of a history that is too long for one job.

The history is screened in batches, whose results are remembered, so a request that is sent again goes on where the
last one stopped. The few versions that have something to report then go through the usual comparison.
"""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from schemary.formats.levels import judge
from schemary.formats.severities import Severities
from schemary.formats.source import Source
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis
from schemary.runtime.cache import SizedCache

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


_screened: SizedCache[bytes, list[_Report]] = SizedCache(500_000)


def is_long(history: Sequence[Numbered]) -> bool:
    return sum(analysis.weight(source) for _, source in history) > analysis.JOB_CHARACTERS


def worth_comparing(tx: Transaction, candidate: Source, history: Sequence[Numbered], terms: Terms) -> set[int]:
    """The numbers of the versions that add a finding or a warning, as many as fit one job. Refusals go first."""
    chosen: list[_Report] = []
    said: set[bytes] = set()
    # Cut from the oldest version on, so that a new version changes only the last batch.
    batches = analysis.batches(history, lambda each: max(analysis.weight(each[1]), candidate.size))
    for batch in reversed(batches):
        for report in _reports(tx, candidate, batch, terms):
            if not report.said <= said:
                said |= report.said
                chosen.append(report)
        if chosen and not terms.explain:
            break
    chosen.sort(key=lambda report: not report.refuses)
    sources = dict(history)
    fitting = analysis.batches(chosen, lambda report: analysis.weight(sources[report.number]))[:1]
    return {report.number for batch in fitting for report in batch}


def _reports(tx: Transaction, candidate: Source, batch: list[Numbered], terms: Terms) -> list[_Report]:
    versions = b"".join(b"%d:%b" % (number, source.key) for number, source in batch)
    key = sha256(candidate.key + versions + repr(terms).encode()).digest()
    if (known := _screened.get(key)) is not None:
        return known
    reports = tx.compute(("screen", key), _screen, candidate, batch, terms, costly=True)
    return _screened.put(key, reports, 1 + sum(len(report.said) for report in reports))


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
        shown = [(True, each) for each in result.findings] + [
            (False, each) for each in result.warnings if terms.explain
        ]
        if shown:
            lines = (repr((refuses, each.kind, each.path, each.direction, each.message)) for refuses, each in shown)
            said = frozenset(sha256(line.encode()).digest() for line in lines)
            reports.append(_Report(number, bool(result.findings), said))
            if not terms.explain:
                break
    return reports
