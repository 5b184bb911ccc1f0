"""An XML Schema as rows: top-level elements, then named types. A named type is spelled out once, under its name."""

import json

from schemary.formats.documents.xml.content import Element
from schemary.formats.documents.xml.model import Model
from schemary.formats.documents.xml.text import Node, documentation, local
from schemary.formats.documents.xml.types import Type
from schemary.formats.limits import MAX_NESTING
from schemary.formats.schema import Field


def outline(model: Model) -> list[Field]:
    rows: dict[str, Field] = {}
    opened: set[Type] = set()

    def declaration(node: Node, path: str, depth: int, *, required: bool | None = None, many: bool = False) -> None:
        declared, name = model.type_of(node), node.get("type") or node.get("ref")
        label = local(name) if name else str(declared.text or "element")
        default = node.get("default", node.get("fixed"))
        shown = None if default is None else json.dumps(default)
        rows[path] = Field(path, label + "[]" * many, depth, shown, required, doc=documentation(node))
        # A top-level element that others refer to is spelled out at the top.
        if not name and (depth == 0 or not model.is_global(node)):
            members(declared, path, depth + 1)

    def members(declared: Type, path: str, depth: int) -> None:
        if declared in opened or depth > MAX_NESTING:
            return
        opened.add(declared)
        for name, attribute in declared.attributes.items():
            declaration(attribute.node, f"{path}.@{local(name)}", depth, required=attribute.required)
        counts = declared.content.counts()
        for leaf in declared.content.leaves():
            if isinstance(leaf, Element):
                low, high = counts[leaf.name]
                declaration(leaf.node, f"{path}.{local(leaf.name)}", depth, required=low > 0, many=high > 1)

    for name, node in model.named("element"):
        declaration(node, local(name), 0)
    for name, node in model.named("type"):
        declared = model.type(node)
        path = local(name) + " (type)" * (local(name) in rows)
        rows[path] = Field(path, str(declared.text or "complexType"), doc=documentation(node))
        members(declared, path, 1)
    return list(rows.values())
