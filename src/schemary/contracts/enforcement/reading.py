"""What each format's reader gives the checker."""

from typing import Any, Protocol

from schemary.contracts.enforcement.plan import FieldChecks
from schemary.errors import SchemaryError
from schemary.model.enforcement import RuleStatus

Visit = tuple[FieldChecks, Any, Any, bool]
"""The checks, the value, the record that holds it, and whether it is an element of an array or a map."""


class Violation(SchemaryError):
    """A record breaks a rule. `reason` is `rule`, `constraint`, `format` or `unencrypted`."""

    def __init__(self, reason: str, rule: str, predicate: str) -> None:
        """`predicate` completes a sentence that begins with the record."""
        super().__init__(reason, rule, predicate)
        self.reason, self.rule, self.predicate = reason, rule, predicate

    def __str__(self) -> str:
        return f"the record {self.predicate}"


class Reader(Protocol):
    statuses: list[RuleStatus]
    """Of what the schema's own text asks beyond its types."""
    is_quick: bool
    """False if even a small record can take long."""

    def read(self, payload: bytes, visits: list[Visit]) -> Any:
        """The record as CEL takes it, with at least the fields that conditions read.

        Raises `InvalidValue` or `Violation`. `visits` then has what could be made out all the same.
        """
