"""What the comparisons of properties, items and branches need from the walk that calls them."""

from typing import Protocol

from schemary.formats.jsonschema.compat.breaks import Break
from schemary.formats.jsonschema.compat.unions import Unions
from schemary.formats.jsonschema.syntax.cases import Case
from schemary.formats.jsonschema.syntax.nodes import Equality, Node


class Comparer(Protocol):
    """An exemption passes a change that some value breaks on, because the compatibility policy permits it."""

    equal: Equality
    unions: Unions
    partial: bool
    """The reader is a consumer's, which may declare a property before an open writer does."""

    @property
    def exact(self) -> "Comparer":
        """One that makes no exemptions."""

    def compare(self, case: Case, reader: Node) -> list[Break]:
        """Where the reader may reject a value of the case. Empty if it accepts them all."""

    def disjoint(self, case: Case, node: Node) -> bool:
        """True only if the node accepts no value of the case."""

    def exempts_leniently(self) -> bool:
        """Whether the lenient policy is in force. Ask only about a change that it passes, and that would break."""
