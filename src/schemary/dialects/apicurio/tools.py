"""v3's routes that look into content: its canonical form, the references that it needs, their graph and their files."""

from collections.abc import Iterator

from schemary.api.apicurio import ZIP, GraphEdge, GraphMetadata, GraphNode, Named, ReferenceGraph, VersionContent
from schemary.dialects.apicurio.content import text_reply
from schemary.dialects.apicurio.packing import zipped
from schemary.dialects.apicurio.requests import VERSION, address_in, choice, content_in, text_of, v3_expression
from schemary.dialects.apicurio.shared import READ
from schemary.formats.schema import Schema
from schemary.formats.source import Source, is_costly
from schemary.registry.apicurio import catalog, contents, publishing, refs, rules
from schemary.registry.apicurio.addresses import address_of
from schemary.registry.apicurio.rows import Draft, Revision
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis
from schemary.web.errors import BadRequest
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import SIGNED_IN, Routes

routes = Routes()

_DIRECTIONS = {"OUTBOUND": (True, False), "INBOUND": (False, True), "BOTH": (True, True)}


@routes.add("POST", "/content/canonicalize", SIGNED_IN, query={"artifactType": str}, body=bytes, reply=bytes)
def canonicalize(tx: Transaction, request: Request) -> Reply:
    """Get the canonical form of content that has no references."""
    source = _source(tx, request, text_of(request.body, "The content"))
    return text_reply(source.format, analysis.ask(tx, source, Schema.normalized))


@routes.add(
    "POST", "/content/references", SIGNED_IN, query={"artifactType": str}, body=VersionContent, reply=list[Named]
)
def needed_references(tx: Transaction, request: Request) -> list[Named]:
    """List the names of the references that content needs."""
    source = _source(tx, request, content_in(request.json(VersionContent))[0])
    return [Named(name) for name in sorted(rules.imports(tx, source))]


@routes.add("GET", VERSION + "/references/graph", READ, query={"direction": str, "depth": int}, reply=ReferenceGraph)
def reference_graph(tx: Transaction, request: Request) -> ReferenceGraph:
    """Get the versions within `depth` references of one: 3 by default, and 0 for all."""
    root = catalog.revision(tx, "read", address_in(request), v3_expression(request))
    (outward, inward), limit = choice(request, "direction", _DIRECTIONS), request.integer("depth", 3)
    nodes, edges = {root: _node(tx, root, is_root=True)}, dict[GraphEdge, None]()
    ring, depth = [root], 0
    while limit <= 0 or depth < limit:
        reached = []
        for version in ring:
            for source, target, name in _links(tx, version, outward=outward, inward=inward):
                for end in (source, target):
                    if end not in nodes:
                        nodes[end] = _node(tx, end, is_root=False)
                        reached.append(end)
                edges[GraphEdge(nodes[source].id, nodes[target].id, name)] = None
        if not reached:
            break
        ring, depth = reached, depth + 1
    totals = GraphMetadata(len(nodes), len(edges), depth, has_cycles=False)
    return ReferenceGraph(nodes[root], list(nodes.values()), list(edges), totals)


@routes.add("GET", VERSION + "/export", READ, reply=bytes)
def export_protobuf(tx: Transaction, request: Request) -> Reply:
    """Get a Protobuf version and all that it imports, as a zip that protoc can compile."""
    where = address_in(request)
    root = catalog.revision(tx, "read", where, v3_expression(request))
    if isinstance(root, Draft) or root.deleted or catalog.format_of(tx.state, root) != "PROTOBUF":
        raise BadRequest("Only a PROTOBUF version that is neither a draft nor disabled can be exported.")
    files = {where.artifact.removesuffix(".proto") + ".proto": root} | refs.reached(tx, root)
    texts = {name: contents.text_of(tx.state, version) for name, version in files.items()}
    return Reply(tx.compute("zip", zipped, list(texts.items()), costly=is_costly(*texts.values())), ZIP)


def _source(tx: Transaction, request: Request, text: str) -> Source:
    return Source(publishing.format_for(tx, request.text("artifactType"), text), text.removeprefix(contents.BOM))


def _links(
    tx: Transaction, version: Revision, *, outward: bool, inward: bool
) -> Iterator[tuple[Revision, Revision, str]]:
    """From what, to what, and by which name."""
    if outward and not isinstance(version, Draft) and tx.may("read", version.subject):
        content = tx.state.content(version)
        for reference in content.references:
            if (other := contents.target_of(tx.state, content, reference)) and tx.may("describe", other.subject):
                yield version, other, reference.name
    for other, name in contents.inbound(tx, version) if inward else ():
        yield other, version, name


def _node(tx: Transaction, version: Revision, *, is_root: bool) -> GraphNode:
    where, format = address_of(tx.state, version.subject), catalog.format_of(tx.state, version)
    id, name = f"{where.group}:{where.artifact}:{version.label}", catalog.about(tx.state, version).name
    return GraphNode(id, where.group, where.artifact, version.label, format, is_root, is_cycle_node=False, name=name)
