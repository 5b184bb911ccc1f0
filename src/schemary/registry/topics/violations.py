"""Violations: the counts of bad records that gateways report, a row for each topic and cause."""

from collections.abc import Container
from functools import reduce
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from schemary.api.telemetry import Receipt
from schemary.api.topics import check_topic_name
from schemary.api.violations import KEPT_DAYS, Cause, Violation, ViolationReport
from schemary.model.topics import TOPIC_NAME_STRATEGY
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.pace import Pace
from schemary.registry.engine.rows import Row
from schemary.registry.engine.transaction import Transaction

_REWRITE_MILLISECONDS = 60_000
_ERASED_AT_ONCE = 1000


class ViolationCount(Row, frozen=True):
    table = "violation"

    topic: str
    violation: Violation
    pace: Pace

    @property
    def key(self) -> str:
        return _key(self.topic, self.violation.cause)


_BY_TOPIC = Index(ViolationCount, lambda row: (row.topic,))


def find(tx: Transaction, topic: str) -> list[Violation]:
    """Those with the most records first."""
    tx.require("describe_configs", TOPIC_NAME_STRATEGY.subject(topic, "value"))
    found = (row.violation for row in tx.state.find(_BY_TOPIC, check_topic_name(topic)))
    return sorted(found, key=lambda each: (-each.records, each.first_seen))


def record(tx: Transaction, report: ViolationReport, validated: Container[str]) -> Receipt:
    """Not audited: this is telemetry. The caller checks the permission.

    Counts that come after their topic was deleted are dropped, since it is no longer among the `validated`.
    """
    receipt, now = Receipt([]), tx.now
    for (topic, cause), indexes in _by_row(tx, report, validated).items():
        old = tx.state.get(ViolationCount, _key(topic, cause))
        pace = old.pace if old else Pace()
        if pace.has_taken(report.stamp):
            continue
        if not pace.allows(now, urgent=report.stopping, every=_REWRITE_MILLISECONDS):
            receipt.later += indexes
            continue
        new = reduce(Violation.plus, (report.violations[index][1] for index in indexes))
        # A gateway's clock that runs ahead would keep the row from ageing.
        new = replace(new, **cause._asdict(), first_seen=min(new.first_seen, now), last_seen=min(new.last_seen, now))
        pace = pace.after_write(now, report.stamp, every=_REWRITE_MILLISECONDS)
        tx.put(ViolationCount(topic, old.violation.plus(new) if old else new, pace))
    return receipt


def reset(tx: Transaction, topic: str) -> None:
    tx.require("alter_configs", TOPIC_NAME_STRATEGY.subject(topic, "value"))
    if rows := list(tx.state.find(_BY_TOPIC, topic)):
        for row in rows:
            tx.erase(row)
        records = sum(row.violation.records for row in rows)
        tx.audit("topic.reset_violations", target=f"topic {topic}", before={"records": records})


def erase_old(tx: Transaction) -> None:
    oldest = tx.now - KEPT_DAYS * 86_400_000
    old = [row for row in tx.state.rows(ViolationCount).values() if row.violation.last_seen < oldest]
    for row in old[:_ERASED_AT_ONCE]:
        tx.erase(row)


def _by_row(tx: Transaction, report: ViolationReport, validated: Container[str]) -> dict[tuple[str, Cause], list[int]]:
    """The indexes of the report's counts. Past a topic's bound, several go to one row."""
    counted: dict[str, set[Cause]] = {}
    indexes: dict[tuple[str, Cause], list[int]] = {}
    for index, (topic, violation) in enumerate(report.violations):
        if topic in validated:
            if topic not in counted:
                counted[topic] = {row.violation.cause for row in tx.state.find(_BY_TOPIC, topic)}
            indexes.setdefault((topic, violation.cause.admitted_to(counted[topic])), []).append(index)
    return indexes


def _key(topic: str, cause: Cause) -> str:
    return f"{topic}/{blake2b(msgspec.json.encode(cause), digest_size=12).hexdigest()}"
