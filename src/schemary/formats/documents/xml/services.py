"""The structure of a WSDL document."""

from schemary.formats.documents.xml import parts
from schemary.formats.documents.xml.text import Node, children, documentation, invalid, local
from schemary.formats.schema import Field

_MESSAGES = ("input", "output", "fault", "infault", "outfault")
# What each WSDL element may hold of WSDL's own. Elements of other namespaces are extensions, and may be anywhere.
_CHILDREN = {
    "definitions": ("import", "types", "message", "portType", "binding", "service"),
    "description": ("import", "include", "types", "interface", "binding", "service"),
    "message": ("part",),
    "portType": ("operation",),
    "interface": ("operation", "fault"),
    "binding": ("operation", "fault"),
    "operation": _MESSAGES,
    "service": ("port", "endpoint"),
}
_DEFINITIONS = ("message", "portType", "interface", "binding", "service")
_NAMED = (*_DEFINITIONS, "part", "port", "endpoint")
_TARGETS = ("message", "element", "type", "binding", "interface")


def locations(root: Node) -> list[str]:
    found = [location for link in children(root, "import", "include") if (location := link.get("location"))]
    found += [location for schema in root.iterfind("{*}types/{*}schema") for location in parts.locations(schema)]
    return list(dict.fromkeys(found))


def check(node: Node) -> None:
    kind, names = local(node.tag), set()
    for child in children(node, "*"):
        role, name = local(child.tag), child.get("name")
        if role == "documentation":
            continue
        if role not in _CHILDREN.get(kind, ()):
            raise invalid(child, f"<{role}> cannot be inside <{kind}>" + "; put it in a <schema>" * (kind == "types"))
        if role in (*_NAMED, "operation") and not (name or child.get("ref")):
            raise invalid(child, f"<{role}> needs a name")
        if role in _NAMED and (role, name) in names:
            raise invalid(child, f"there are two <{role}> elements named {name!r}")
        names.add((role, name))
        for target in filter(None, map(child.get, _TARGETS)):
            prefix = target.rpartition(":")[0]
            if prefix and prefix not in child.nsmap:
                raise invalid(child, f"the prefix of {target!r} is not declared")
        check(child)


def outline(root: Node) -> list[Field]:
    rows: dict[str, Field] = {}

    def add(node: Node, parent: str, depth: int) -> None:
        kind = local(node.tag)
        path = f"{parent or kind}.{node.get('name') or local(node.get('ref', kind))}"
        target = next(filter(None, map(node.get, _TARGETS)), None)
        rows[path] = Field(path, f"{kind}: {local(target)}" if target else kind, depth, doc=documentation(node))
        for child in children(node, *_CHILDREN[kind]) if kind in _CHILDREN else ():
            add(child, path, depth + 1)

    for definition in children(root, *_DEFINITIONS):
        add(definition, "", 0)
    return list(rows.values())
