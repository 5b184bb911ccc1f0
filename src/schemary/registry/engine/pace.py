"""How often a row of telemetry may be rewritten. The allowance is kept in the row, so it binds all nodes together."""

from msgspec import Struct

from schemary.api.telemetry import Stamp

REWRITE_MILLISECONDS = 300_000
"""In the long run, a row is written once in this time."""
_BURST, _URGENT_BURST = 20, 60
_REPORTERS = 16


class Pace(Struct, frozen=True, omit_defaults=True):
    spent_until: int = 0
    """Each write moves this on by `REWRITE_MILLISECONDS`, and it may be only so far ahead of the clock."""
    taken: dict[str, int] = {}
    """The last sequence of each of the latest reporters, oldest first."""

    def has_taken(self, stamp: Stamp) -> bool:
        return self.taken.get(stamp.reporter, -1) >= stamp.sequence

    def allows(self, now: int, *, urgent: bool = False, every: int = REWRITE_MILLISECONDS) -> bool:
        """News, as against higher counts, is `urgent`, and has a reserve of its own."""
        return self.spent_until < now + every * (_URGENT_BURST if urgent else _BURST)

    def after_write(self, now: int, stamp: Stamp | None = None, *, every: int = REWRITE_MILLISECONDS) -> "Pace":
        taken = self.taken
        if stamp:
            others = [pair for pair in taken.items() if pair[0] != stamp.reporter]
            taken = dict([*others, (stamp.reporter, stamp.sequence)][-_REPORTERS:])
        spent_until = max(self.spent_until, now) + every
        return Pace(min(spent_until, now + every * (_URGENT_BURST + 1)), taken)
