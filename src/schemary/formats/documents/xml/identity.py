"""Keys, key references and uniqueness rules, in a form that two schemas can be compared by."""

import re
from typing import NamedTuple

from schemary.formats.documents.xml.sniff import XSD
from schemary.formats.documents.xml.text import Node, children, expanded, local

_KINDS = ("key", "keyref", "unique")
_PREFIXED = re.compile(r"[\w.-]+:(?:[\w.-]+|\*)")


class Constraint(NamedTuple):
    kind: str
    paths: tuple[str, ...]
    """The selector, then the fields."""
    refers: str

    def follows_from(self, others: "dict[Constraint, Node]") -> bool:
        return self in others or (self.kind == "unique" and self._replace(kind="key") in others)


def constraints(element: Node) -> dict[Constraint, Node]:
    rules = element.iterchildren(*(f"{{{XSD}}}{kind}" for kind in _KINDS))
    return {Constraint(local(rule.tag), _paths(rule), _referred(rule)): rule for rule in rules}


def keyed_names(roots: list[Node]) -> set[str]:
    """The local names of the elements and `@attributes` whose values some constraint compares. `*` is any."""
    names = set()
    for root in roots:
        for rule in root.iter(*(f"{{{XSD}}}{kind}" for kind in _KINDS)):
            selector, *fields = (part.get("xpath", "") for part in children(rule, "selector", "field"))
            for path in "|".join(selector if each.strip() == "." else each for each in fields).split("|"):
                step = path.replace("attribute::", "@").rpartition("/")[2].strip()
                name = local(step.lstrip("@ "))
                names.add("*" if name in ("*", ".") else "@" * step.startswith("@") + name)
    return names


def _paths(rule: Node) -> tuple[str, ...]:
    def spelled_out(part: Node) -> str:
        return _PREFIXED.sub(lambda found: expanded(part, found[0]), "".join(part.get("xpath", "").split()))

    return tuple(map(spelled_out, children(rule, "selector", "field")))


def _referred(rule: Node) -> str:
    """A key reference's key, by its element and its paths, so that a key can be renamed."""
    if not (name := local(rule.get("refer", ""))):
        return ""
    for key in rule.getroottree().iter(f"{{{XSD}}}key", f"{{{XSD}}}unique"):
        if key.get("name") == name and (element := key.getparent()) is not None:
            return " ".join((element.get("name", ""), *_paths(key)))
    return expanded(rule, rule.get("refer", ""))
