"""Count bad records by topic and cause, until the registry has taken the counts."""

from dataclasses import dataclass
from time import monotonic, time_ns

from schemary.api.telemetry import Receipt, Stamp
from schemary.api.violations import PER_REPORT, Cause, Violation, ViolationReport
from schemary.client.outbox import Outbox
from schemary.client.topics import TopicsClient

_ADMITTED_SECONDS = 60


@dataclass(slots=True)
class _Sum:
    violation: Violation | None = None

    def absorb(self, other: "_Sum") -> None:
        if other.violation:
            self.violation = self.violation.plus(other.violation) if self.violation else other.violation


class Tally:
    def __init__(self, client: TopicsClient | None) -> None:
        """With no client, nothing is kept or told."""
        self._client = client
        self._outbox: Outbox[tuple[str, Cause], _Sum] = Outbox(
            "violations", self._send, _Sum, _Sum.absorb, per_report=PER_REPORT
        )
        self._admitted: dict[str, set[Cause]] = {}
        """So that the made-up client IDs of one topic cannot fill the outbox."""
        self._admitted_until = 0.0
        self._stopping = False

    def add(
        self,
        topic: str,
        cause: Cause,
        *,
        records: int = 0,
        refused: bool = False,
        example: str = "",
        dead_letters: int = 0,
        dead_letter_failures: int = 0,
        dead_letter_error: str | None = None,
    ) -> None:
        """Either the bad records of one batch, or what became of their copies."""
        if self._client is None:
            return
        if monotonic() > self._admitted_until:
            self._admitted, self._admitted_until = {}, monotonic() + _ADMITTED_SECONDS
        cause, now = cause.admitted_to(self._admitted.setdefault(topic, set())), time_ns() // 1_000_000
        violation = Violation(
            *cause,
            records=records,
            refused=records if refused else 0,
            batches=1 if records else 0,
            first_seen=now,
            last_seen=now,
            example=example,
            dead_letters=dead_letters,
            dead_letter_failures=dead_letter_failures,
            dead_letter_error=dead_letter_error,
        )
        self._outbox.entry((topic, cause)).absorb(_Sum(violation))

    async def keep_reporting(self) -> None:
        await self._outbox.keep_reporting()

    async def finish(self) -> None:
        self._stopping = True
        await self._outbox.report(everything=True)

    def _send(self, stamp: Stamp, entries: list[tuple[tuple[str, Cause], _Sum]]) -> Receipt:
        assert self._client
        violations = [(topic, each.violation) for (topic, _), each in entries if each.violation]
        return self._client.report_violations(ViolationReport(stamp, violations, self._stopping))
