"""The types of an XML Schema, resolved, and how one derives from another."""

from dataclasses import dataclass, field
from itertools import takewhile
from math import inf
from typing import NamedTuple

from lxml import etree

from schemary.formats.documents.xml.content import EMPTY, Particle, Wildcard
from schemary.formats.documents.xml.text import Node, local
from schemary.formats.documents.xml.values import Simple

TRUE = ("true", "1")

SKIPPED, UNDECLARED = etree.Element("skipped"), etree.Element("undeclared")
"""They stand for the declaration of what a wildcard lets through: unread, or searched for declared names."""


class Attribute(NamedTuple):
    type: Simple
    required: bool
    fixed: str | None
    node: Node
    default: str | None = None


@dataclass(eq=False)
class Type:
    content: Particle = EMPTY
    text: Simple | None = None
    """For simple types and simple content."""
    attributes: dict[str, Attribute] = field(default_factory=dict)
    other_attributes: Wildcard | None = None
    mixed: bool = False
    node: Node | None = None
    """Unset for a built-in type."""
    base: "Type | None" = None
    method: str = "restriction"

    @property
    def abstract(self) -> bool:
        return self.node is not None and self.node.get("abstract") in TRUE

    def lineage(self) -> list["Type"]:
        """Itself, then its bases."""
        found = [self]
        while base := found[-1].base:
            found.append(base)
        return found

    def may_replace(self, declared: "Type", blocked: set[str]) -> bool:
        """Whether it derives from `declared` by no method that is blocked."""
        for each in self.lineage():
            if each is declared:
                return True
            if each.method in blocked:
                return False
        return declared is ANY_TYPE

    def may_substitute(self, declared: "Type", blocked: set[str]) -> bool:
        """The same for a member of a substitution group, where the types in between can block too."""
        between = takewhile(lambda each: each is not declared, self.lineage()[1:] if self is not declared else ())
        complex_types = (
            each.node for each in between if each.node is not None and local(each.node.tag) == "complexType"
        )
        blocked = blocked.union(*(forbidden(node, "block") for node in complex_types))
        # A valid schema's members all derive from their head, if only as one built-in type does from another.
        steps = takewhile(lambda each: each is not declared, self.lineage())
        return blocked.isdisjoint(each.method for each in steps)


_ANYTHING = Wildcard(frozenset(), excluding=True, process="lax")
ANY_TYPE = Type(Particle(_ANYTHING, 0, inf), other_attributes=_ANYTHING, mixed=True)


def forbidden(node: Node | None, setting: str) -> set[str]:
    """The methods in a declaration's `block` or `final`, or else in its schema's default for them."""
    if node is None:
        return set()
    words = node.get(setting, node.getroottree().getroot().get(f"{setting}Default", "")).split()
    return {"extension", "restriction", "substitution", "list", "union"} if "#all" in words else set(words)
