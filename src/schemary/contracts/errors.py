"""What can be wrong with a rule. None of these quotes a record's values, since they end up in logs."""

from schemary.errors import SchemaryError


class InvalidRule(SchemaryError):
    """A rule's expression cannot work. `at` is an offset in it."""

    def __init__(self, reason: str, at: int = 0, fix: str = "") -> None:
        super().__init__(reason, at, fix)
        self.reason, self.at, self.fix = reason, at, fix

    def __str__(self) -> str:
        return f"at character {self.at + 1} of its expression, {self.reason}"


class RuleFailed(SchemaryError):
    """The expression has no value for this record. A serializer counts that as a failed rule."""


class RuleTooCostly(SchemaryError):
    """The evaluation was stopped, so nothing is known about the record."""
