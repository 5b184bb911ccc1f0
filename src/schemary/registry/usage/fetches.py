"""Which principals fetch which schemas by ID. A read only adds to a set in memory, which is stored now and then."""

from collections.abc import Iterable

from schemary.api.usage import HOUR
from schemary.model import names
from schemary.registry.engine.schema_rows import content_key
from schemary.registry.engine.transaction import Transaction
from schemary.registry.usage.rows import Fetcher, TopicUsage

Fetched = tuple[str, str, int]
"""A principal, a subject and a schema ID."""

MAX_UNSTORED = 20_000
_MAX_PRINCIPALS, _IDS_PER_PRINCIPAL = 5000, 1000
_REWRITE_MILLISECONDS = 6 * HOUR
_KEPT_MILLISECONDS = 60 * 24 * HOUR


def record(tx: Transaction, fetched: Iterable[Fetched]) -> list[Fetched]:
    """Returns those that have to wait, since their principal's row was written too lately."""
    by_principal: dict[str, list[Fetched]] = {}
    for each in fetched:
        by_principal.setdefault(each[0], []).append(each)
    now, later = tx.now, []
    for principal, own in by_principal.items():
        old = tx.state.get(Fetcher, principal) or Fetcher(principal)
        keys = {content_key(names.context_of(subject), id) for _, subject, id in own}
        if all(old.fetched.get(key, 0) + _REWRITE_MILLISECONDS > now for key in keys):
            continue
        if not old.pace.allows(now):
            later += own[:_IDS_PER_PRINCIPAL]
        elif old.fetched or len(tx.state.rows(Fetcher)) < _MAX_PRINCIPALS:
            latest = sorted((old.fetched | dict.fromkeys(keys, now)).items(), key=lambda pair: (pair[1], pair[0]))
            tx.put(Fetcher(principal, dict(latest[-_IDS_PER_PRINCIPAL:]), old.pace.after_write(now)))
    return later


def expire(tx: Transaction) -> None:
    """Forget the principals and topics of which nothing has been heard for long."""
    before = tx.now - _KEPT_MILLISECONDS
    silent = [row for row in tx.state.rows(Fetcher).values() if row.pace.spent_until < before]
    for row in (*silent, *[usage for usage in tx.state.rows(TopicUsage).values() if usage.updated_at < before]):
        tx.erase(row)
