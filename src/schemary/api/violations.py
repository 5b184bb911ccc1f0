"""Messages about the bad records that gateways have met, and the rules by which their counts add up."""

from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from schemary.api.telemetry import Stamp

LONGEST_NAME, LONGEST_TEXT = 200, 300
PER_REPORT = 1000
KEPT_DAYS = 30
MAX_WITH_CLIENT_ID, _MAX_WITH_PRINCIPAL = 100, 200
"""Counts of one topic."""

_Name = Annotated[str, Meta(max_length=LONGEST_NAME)]
_Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]
_Number = Annotated[int, Meta(ge=0)]


class Cause(NamedTuple):
    """What a topic's bad records are counted by."""

    client_id: str | None
    principal: str | None
    reason: str
    rule: str | None

    def admitted_to(self, counted: set["Cause"]) -> "Cause":
        """Add this to a topic's causes, or what stands for it, and return that.

        Clients make up their IDs, so past one bound a count keeps only the principal, and past another nothing.
        """
        cause = self
        if cause not in counted and len(counted) >= MAX_WITH_CLIENT_ID:
            cause = self._replace(client_id=None)
        if cause not in counted and len(counted) >= _MAX_WITH_PRINCIPAL:
            cause = Cause(None, None, "other", None)
        counted.add(cause)
        return cause


class Violation(Struct, frozen=True, gc=False, rename="camel"):
    """The bad records that one client sent to a topic, for one reason. Times are in epoch ms."""

    client_id: _Name | None
    """Null for the clients that came after the topic's counts had reached their bound."""
    principal: _Name | None
    reason: _Name
    rule: _Name | None
    records: _Number
    refused: _Number
    """Of `records`. The rest were let through."""
    batches: _Number
    first_seen: _Number
    last_seen: _Number
    example: _Text
    """What was wrong with a recent record. It repeats no value."""
    dead_letters: _Number = 0
    """The copies that the dead-letter topic acknowledged."""
    dead_letter_failures: _Number = 0
    dead_letter_error: _Text | None = None

    @property
    def cause(self) -> Cause:
        return Cause(self.client_id, self.principal, self.reason, self.rule)

    def plus(self, other: "Violation") -> "Violation":
        # What became of copies is told later, with no records, and says nothing of when those came.
        seen = [each for each in (other, self) if each.records] or [self]
        latest = max(seen, key=lambda each: each.last_seen)
        return replace(
            self,
            records=self.records + other.records,
            refused=self.refused + other.refused,
            batches=self.batches + other.batches,
            first_seen=min(each.first_seen for each in seen),
            last_seen=latest.last_seen,
            example=latest.example,
            dead_letters=self.dead_letters + other.dead_letters,
            dead_letter_failures=self.dead_letter_failures + other.dead_letter_failures,
            dead_letter_error=other.dead_letter_error or self.dead_letter_error,
        )


class ViolationReport(Struct):
    """What one gateway process has counted since its last report."""

    stamp: Stamp
    violations: Annotated[list[tuple[str, Violation]], Meta(max_length=PER_REPORT)]
    """Each with its topic."""
    stopping: bool = False
    """The process is ending, so what is put off would be lost."""
