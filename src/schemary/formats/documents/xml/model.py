"""What an XML Schema declares, with names, groups and derivations resolved.

Element types are resolved on demand, which is how recursive types stay finite.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import inf
from typing import TypeVar

from lxml import etree

from schemary.formats.documents.xml.content import EMPTY, Element, Group, Particle, Wildcard
from schemary.formats.documents.xml.parts import Parts
from schemary.formats.documents.xml.sniff import XSD
from schemary.formats.documents.xml.text import Node, child, children, expanded, invalid, local, qualified
from schemary.formats.documents.xml.types import ANY_TYPE, SKIPPED, TRUE, UNDECLARED, Attribute, Type, forbidden
from schemary.formats.documents.xml.values import ANY_TEXT, Simple, restricted
from schemary.formats.limits import MAX_NESTING

T = TypeVar("T")

MAX_PARTICLES = 5000
"""Elements and groups in one type, with its groups and base types written out."""

MAX_REPEATS = 12
"""Repeated groups within repeated groups."""

MAX_EFFORT = 1000**3
"""What libxml2 may spend compiling a schema: as much as for one sequence of 1,000 optional elements."""

_GROUPS = ("sequence", "choice", "all", "group")
_SPACES = {"complexType": "type", "simpleType": "type"}


class Model:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.declared: dict[tuple[str, str], Node] = {}
        self._redefined: dict[Node, Node] = {}
        self._namespaces = {part.schema.root: part.namespace for part in parts.all}
        self._built: dict[tuple[Node, str], object] = {}
        self._building: list[Node] = []
        self._built_in: dict[str, Type] = {}
        for part in parts.all:
            for holder in (part.schema.root, *children(part.schema.root, "redefine")):
                for node in holder.iterchildren(f"{{{XSD}}}*"):
                    if name := node.get("name"):
                        key = _SPACES.get(local(node.tag), local(node.tag)), qualified(part.namespace, name)
                        if (first := self.declared.setdefault(key, node)) is not node:
                            self._redefined[first] = node

    def validator(self) -> etree.XMLSchema:
        """Sizes are checked first, because libxml2 writes every group out in full."""
        total = 0
        for part in self.parts.all:
            for node in part.schema.root.iter(f"{{{XSD}}}complexType", f"{{{XSD}}}simpleType"):
                found = self.type(node)
                total += _effort(found)
                if total > MAX_EFFORT:
                    raise invalid(node, "the types, with their groups and bases written out, are too large to compile")
            for node in children(part.schema.root, "group"):
                self._group(node)
        return self.parts.compile()

    def named(self, space: str) -> Iterator[tuple[str, Node]]:
        return ((name, node) for (kind, name), node in self.declared.items() if kind == space)

    @cached_property
    def roots(self) -> dict[str, Element]:
        return {name: self._element(node) for name, node in self.named("element") if node.get("abstract") not in TRUE}

    def type_of(self, node: Node) -> Type:
        """Of an element or attribute declaration."""
        if (inline := child(node, "complexType", "simpleType")) is not None:
            return self.type(inline)
        if name := node.get("type"):
            return self._named_type(node, name)
        head = self._find(node, "element", node.get("substitutionGroup", ""))
        return ANY_TYPE if head is None else self._once(node, "head", lambda _: self.type_of(head))

    def type(self, node: Node) -> Type:
        return self._once(node, "type", self._complex if local(node.tag) == "complexType" else self._simple)

    def admitted(self, wildcard: Wildcard, name: str) -> Element | None:
        """The declaration that an element is held to when a wildcard matches it."""
        if wildcard.process == "skip":
            return Element(name, SKIPPED)
        if (node := self.declared.get(("element", name))) is not None:
            return self._element(node)
        return None if wildcard.strict else Element(name, UNDECLARED)

    def attribute(self, holder: Type, name: str) -> Attribute | None:
        """The declaration that an attribute is held to, in the type or through its wildcard."""
        wildcard = holder.other_attributes
        if name in holder.attributes or not (wildcard and wildcard.matches(name)):
            return holder.attributes.get(name)
        if wildcard.process != "skip" and (node := self.declared.get(("attribute", name))) is not None:
            return Attribute(self._text(node, "type"), False, node.get("fixed"), node)
        return None if wildcard.strict else Attribute(ANY_TEXT, False, None, SKIPPED)

    def blocked(self, element: Node) -> set[str]:
        declared = self.type_of(element).node
        by_type = declared is not None and local(declared.tag) == "complexType"
        return forbidden(element, "block") | forbidden(declared if by_type else None, "block")

    def replacements(self, element: Node) -> dict[str, Type]:
        """The complex types that `xsi:type` can name in place of the element's own."""
        declared, blocked = self.type_of(element), self.blocked(element)
        derived = self._derived.get(declared, {})
        return {
            name: each for name, each in derived.items() if not each.abstract and each.may_replace(declared, blocked)
        }

    @cached_property
    def _derived(self) -> dict[Type, dict[str, Type]]:
        derived: dict[Type, dict[str, Type]] = {}
        for name, node in self.named("type"):
            for base in self.type(node).lineage()[1:] if local(node.tag) == "complexType" else ():
                if base.node is not None:
                    derived.setdefault(base, {})[name] = self.type(node)
        return derived

    def is_global(self, node: Node) -> bool:
        return node.getparent() in self._namespaces

    def extends(self, node: Node) -> bool:
        """Whether a type derives from another complex type, and so can stand in for it through xsi:type."""
        base = self.type(node).base
        return base is not None and base.node is not None and local(base.node.tag) == "complexType"

    def _once(self, node: Node, role: str, build: Callable[[Node], T]) -> T:
        if (node, role) not in self._built:
            if len(self._building) >= MAX_NESTING:
                raise invalid(node, f"definitions depend on themselves, or are nested more than {MAX_NESTING} deep")
            self._building.append(node)
            try:
                self._built[node, role] = build(node)
            finally:
                self._building.pop()
        return self._built[node, role]  # type: ignore[return-value]

    def _namespace(self, node: Node) -> str:
        return self._namespaces[node.getroottree().getroot()]

    def _expanded(self, node: Node, name: str) -> str:
        adopted = "targetNamespace" not in node.getroottree().getroot().attrib
        return expanded(node, name, self._namespace(node) if adopted else "")

    def _find(self, node: Node, space: str, name: str) -> Node | None:
        found = self.declared.get((space, self._expanded(node, name))) if name else None
        # Inside a redefinition, its own name means the definition that it replaces.
        if found in self._redefined and local(node.tag) != "element" and found in node.iterancestors():
            return self._redefined[found]
        return found

    def _name(self, node: Node) -> str:
        root = node.getroottree().getroot()
        form = node.get("form") or root.get(f"{local(node.tag)}FormDefault")
        namespace = self._namespace(node) if self.is_global(node) or form == "qualified" else ""
        return qualified(namespace, node.get("name", ""))

    def _named_type(self, node: Node, name: str) -> Type:
        if (found := self._find(node, "type", name)) is not None:
            return self.type(found)
        full = self._expanded(node, name)
        if full == f"{{{XSD}}}anyType":
            return ANY_TYPE
        # A type that no reference supplies is known by name alone, and so equals only itself.
        simple = Simple(local(full) if full.startswith(f"{{{XSD}}}") else full)
        return self._built_in.setdefault(full, Type(text=simple))

    def _text(self, node: Node, attribute: str) -> Simple:
        inline = child(node, "simpleType")
        found = self._named_type(node, node.get(attribute, "")) if inline is None else self.type(inline)
        return found.text if found.text and (inline is not None or node.get(attribute)) else Simple("anySimpleType")

    def _simple(self, node: Node) -> Type:
        if (rule := child(node, "restriction")) is not None:
            return Type(text=restricted(self._text(rule, "base"), rule), node=node, base=self._base(rule))
        if (rule := child(node, "list")) is not None:
            return Type(text=Simple("list", members=(self._text(rule, "itemType"),), nodes=(node,)), node=node)
        members: list[Type] = []
        for rule in children(node, "union"):
            members += [self._named_type(rule, name) for name in rule.get("memberTypes", "").split()]
            members += map(self.type, children(rule, "simpleType"))
        union = Simple("union", members=tuple(member.text for member in members if member.text), nodes=(node,))
        if union.size > MAX_PARTICLES:
            raise invalid(node, f"this union expands to more than {MAX_PARTICLES} types")
        return Type(text=union, node=node)

    def _base(self, rule: Node) -> Type:
        inline = child(rule, "simpleType")
        return self._named_type(rule, rule.get("base", "")) if inline is None else self.type(inline)

    def _complex(self, node: Node) -> Type:
        result = Type(mixed=node.get("mixed") in TRUE, node=node)
        body, inherited = node, EMPTY
        wrapper = child(node, "simpleContent", "complexContent")
        if wrapper is not None and (rule := child(wrapper, "extension", "restriction")) is not None:
            body, base = rule, self._named_type(rule, rule.get("base", ""))
            result.attributes = dict(base.attributes)
            result.base, result.method = base, local(rule.tag)
            result.mixed = wrapper.get("mixed", node.get("mixed")) in TRUE
            if local(rule.tag) == "extension":
                inherited, result.text, result.other_attributes = base.content, base.text, base.other_attributes
                result.mixed |= base.mixed
            elif local(wrapper.tag) == "simpleContent":
                result.text = restricted(self._base(rule).text or ANY_TEXT, rule)
        own = EMPTY if (group := child(body, *_GROUPS)) is None else self._particle(group)
        result.content = self._sized(node, "sequence", (inherited, own)) if inherited != EMPTY else own
        declared = self._attributes(body)
        for name, attribute in declared.attributes.items():
            if attribute.node.get("use") != "prohibited":
                result.attributes[name] = attribute
            elif result.method == "restriction":
                result.attributes.pop(name, None)
        if declared.other_attributes:
            result.other_attributes = declared.other_attributes.joined(result.other_attributes, both=False)
        return result

    def _attributes(self, holder: Node) -> Type:
        result = Type()
        for node in children(holder, "attribute", "attributeGroup", "anyAttribute"):
            kind, reference = local(node.tag), node.get("ref", "")
            target = self._find(node, kind, reference)
            if kind == "anyAttribute":
                result.other_attributes = self._wildcard(node).joined(result.other_attributes, both=True)
            elif kind == "attribute":
                source = node if target is None else target
                name = self._expanded(node, reference) if reference else self._name(node)
                required, fixed = node.get("use") == "required", node.get("fixed", source.get("fixed"))
                result.attributes[name] = Attribute(
                    self._text(source, "type"), required, fixed, node, node.get("default", source.get("default"))
                )
            elif target is not None:
                group = self._once(target, "attributes", self._attributes)
                result.attributes |= group.attributes
                first = result.other_attributes or group.other_attributes
                result.other_attributes = first and first.joined(group.other_attributes, both=True)
        return result

    def _wildcard(self, node: Node) -> Wildcard:
        own, words = self._namespace(node), node.get("namespace", "##any").split()
        process = node.get("processContents", "strict").strip()
        if words in (["##any"], ["##other"]):
            return Wildcard(
                frozenset((own, "") if words == ["##other"] else ()), excluding=True, process=process, node=node
            )
        special = {"##targetNamespace": own, "##local": ""}
        return Wildcard(
            frozenset(special.get(word, word) for word in words), excluding=False, process=process, node=node
        )

    def _particle(self, node: Node) -> Particle:
        low, high = node.get("minOccurs", "1").strip(), node.get("maxOccurs", "1").strip()
        try:
            bounds = int(low), inf if high == "unbounded" else int(high)
        except ValueError:
            raise invalid(node, "minOccurs and maxOccurs must be whole numbers, or maxOccurs 'unbounded'") from None
        if any(2**63 < abs(bound) < inf for bound in bounds):
            raise invalid(node, "minOccurs or maxOccurs is too large")
        return Particle(self._term(node), *bounds) if bounds[1] else EMPTY

    def _term(self, node: Node) -> Element | Group | Wildcard:
        kind, reference = local(node.tag), node.get("ref", "")
        if kind == "any":
            return self._wildcard(node)
        if not reference:
            return self._element(node) if kind == "element" else self._group(node)
        if (target := self._find(node, kind, reference)) is None:
            return Element(self._expanded(node, reference), node)
        return self._once(target, "substitutes", self._substitutes) if kind == "element" else self._group(target)

    def _element(self, node: Node) -> Element:
        return Element(self._name(node), node, node.get("nillable") in TRUE, node.get("fixed"))

    def _substitutes(self, head: Node) -> Element | Group:
        if head not in self._substitution_groups:
            return self._element(head)
        blocked, declared = self.blocked(head), self.type_of(head)
        members = [head]
        for member in members if "substitution" not in blocked else ():
            members += (each for each in self._substitution_groups.get(member, ()) if each is not head)
        allowed = (
            each
            for each in members
            if each.get("abstract") not in TRUE and self.type_of(each).may_substitute(declared, blocked)
        )
        return Group("choice", tuple(Particle(self._element(each)) for each in allowed))

    @cached_property
    def _substitution_groups(self) -> dict[Node, list[Node]]:
        groups: dict[Node, list[Node]] = {}
        for _, node in self.named("element"):
            if (head := self._find(node, "element", node.get("substitutionGroup", ""))) is not None:
                groups.setdefault(head, []).append(node)
        return groups

    def _group(self, node: Node) -> Element | Group | Wildcard:
        def build(node: Node) -> Particle:
            items = tuple(map(self._particle, children(node, "element", "any", *_GROUPS)))
            return self._sized(node, local(node.tag).replace("group", "sequence"), items)

        return self._once(node, "group", build).term

    def _sized(self, node: Node, kind: str, items: tuple[Particle, ...]) -> Particle:
        group = Group.of(kind, items)
        if group.size > MAX_PARTICLES:
            raise invalid(node, f"this content expands to more than {MAX_PARTICLES} elements and groups")
        if group.depth > MAX_NESTING:
            raise invalid(node, f"groups are nested more than {MAX_NESTING} deep")
        if group.repeats > MAX_REPEATS:
            raise invalid(node, f"repeated groups are nested more than {MAX_REPEATS} deep")
        return Particle(group)


def _effort(found: Type) -> int:
    """libxml2 takes time cubic in the particles that can be skipped, and quadratic in the rest."""
    size = found.content.size + len(found.attributes)
    return found.content.skippable**3 + 20 * size**2 + 2000 * size
