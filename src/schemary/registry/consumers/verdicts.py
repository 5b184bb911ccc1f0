"""What a new version would do to each declared consumer, and the admission check that refuses for them."""

from collections.abc import Sequence
from typing import NamedTuple

from schemary.formats.findings import Comparison
from schemary.formats.source import Source
from schemary.model import consumers, names
from schemary.model.consumers import Reader
from schemary.model.contracts import Reference
from schemary.registry.consumers.comparing import comparisons
from schemary.registry.consumers.rows import BY_SUBJECT, Consumer, consumers_of, reader_source
from schemary.registry.engine.schema_rows import LATEST
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import queries
from schemary.registry.subjects.compatibility import without_secrets
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.references import reached, source_of


class ConsumerVerdict(NamedTuple):
    consumer: Consumer
    reader: Reader
    binds: bool
    comparison: Comparison
    """It has findings if the reader breaks, whether or not it binds."""

    def attributed(self) -> Comparison:
        return consumers.attributed(self.comparison, self.consumer.name, self.reader.owner, binds=self.binds)


def verdicts(
    tx: Transaction,
    subject: str,
    candidate: Source,
    references: Sequence[Reference] = (),
    *,
    explain: bool,
    pending: bool = True,
) -> list[ConsumerVerdict]:
    """For each declaration, those that bind first. The caller checks the permission to ask."""
    state, rows = tx.state, consumers_of(tx.state, subject)
    if not rows:
        return []
    # A subject that is soft-deleted whole and begun again has not made its consumers forget what they need.
    versions = state.subjects.get(subject, ())
    last = queries.pick(versions, LATEST) or (versions[-1] if versions else None)
    content = state.content(last) if last else None
    latest = source_of(state, content) if content else None
    involved = list(reached(state, names.context_of(subject), [*references, *(content.references if content else ())]))
    result = []
    # Apart, so that no declaration which anyone could have made takes the time of those that bind.
    for binds in (True, False) if pending else (True,):
        declared = [(row, reader) for row in rows if (reader := row.binding if binds else row.pending)]
        sources = [reader_source(reader) for _, reader in declared]
        found = comparisons(tx, candidate, sources, "forward", latest=latest, explain=explain)
        for (row, reader), comparison in zip(declared, found, strict=True):
            shown = without_secrets(tx, comparison, [*involved, *reader.copied_subjects])
            result.append(ConsumerVerdict(row, reader, binds, shown))
    return result


def check_admission(tx: Transaction, new: Admission) -> Comparison | None:
    if not tx.state.find(BY_SUBJECT, new.subject) or not _becomes_latest(tx, new):
        return None
    source, result = new.candidate.as_written(), Comparison()
    # Only a caller who asks for an explanation is shown warnings.
    for verdict in verdicts(
        tx, new.subject, source, new.candidate.references, explain=new.explain, pending=new.explain
    ):
        if verdict.comparison.findings or verdict.comparison.warnings:
            own = verdict.attributed()
            result.findings += own.findings
            result.warnings += own.warnings
    return result


def _becomes_latest(tx: Transaction, new: Admission) -> bool:
    """Undeleting an old version, or a whole subject, brings back only history."""
    if new.stored is None:
        return True
    latest = queries.pick(tx.state.subjects[new.subject], LATEST)
    return bool(new.earlier) and latest is not None and latest.number < new.stored.number
