"""`/schemas`: a topic's versions, and the connect check."""

from schemary.api.pulsar import (
    AllSchemas,
    Compatibility,
    ConnectRequest,
    ConnectVerdict,
    Payload,
    SchemaReply,
    UploadReply,
    VersionReply,
)
from schemary.dialects.pulsar.requests import as_strategy, info_of, topic_in
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.pulsar import connecting, declarations, policies, schemas
from schemary.web.errors import BadRequest
from schemary.web.replies import Reply, json_text
from schemary.web.request import Request, as_integer
from schemary.web.routes import Routes, on_subject

routes = Routes()

TOPIC = "/schemas/{tenant}/{namespace}/{topic}"
READ = on_subject("read")


@routes.add("GET", f"{TOPIC}/schema", READ, reply=SchemaReply)
def get_latest(tx: Transaction, request: Request) -> SchemaReply:
    """Get a topic's latest schema."""
    return _shown(tx, schemas.latest(tx, topic_in(request)))


@routes.add("GET", TOPIC + "/schema/{version}", READ, reply=SchemaReply)
def get_version(tx: Transaction, request: Request) -> SchemaReply:
    """Get one version of a topic's schema. Versions count from 0."""
    if (number := as_integer(request.params["version"])) is None:
        raise BadRequest(f"The version has to be a whole number, not {request.params['version'][:100]!r}")
    return _shown(tx, schemas.numbered(tx, topic_in(request), number))


@routes.add("GET", f"{TOPIC}/schemas", READ, reply=AllSchemas)
def get_all(tx: Transaction, request: Request) -> AllSchemas:
    """Get every version of a topic's schema, oldest first."""
    return AllSchemas([_shown(tx, version) for version in schemas.every(tx, topic_in(request))])


@routes.add("POST", f"{TOPIC}/schema", on_subject("write"), body=Payload, reply=UploadReply)
def upload(tx: Transaction, request: Request) -> UploadReply:
    """Upload a schema, or get the version that it already is."""
    version = schemas.upload(tx, topic_in(request), info_of(request.json(Payload)))
    return UploadReply(VersionReply(version.pulsar_version))


@routes.add(
    "DELETE", f"{TOPIC}/schema", on_subject("delete"), query={"force": bool, "evenIfSeen": bool}, reply=VersionReply
)
def delete(tx: Transaction, request: Request) -> VersionReply:
    """Hide every version and get the one that was current. `force` erases them, and numbering starts again."""
    if not request.flag("force"):
        return VersionReply(schemas.delete(tx, topic_in(request)))
    schemas.erase(tx, topic_in(request), even_if_seen=request.flag("evenIfSeen"))
    return VersionReply(-1)


@routes.add("POST", f"{TOPIC}/compatibility", READ, query={"explain": bool}, body=Payload, reply=Compatibility)
def test_compatibility(tx: Transaction, request: Request) -> Reply:
    """Test a schema against the topic's strategy. `explain` adds a record that breaks to each finding."""
    topic, info = topic_in(request), info_of(request.json(Payload))
    result = schemas.check(tx, topic, info, explain=request.flag("explain"))
    level = policies.applying(tx.state, policies.of_topic(topic), "compatibility_level")
    return Reply.json(
        Compatibility(not result.findings, as_strategy(level), result.findings, result.warnings), status=202
    )


@routes.add("POST", f"{TOPIC}/version", READ, body=Payload, reply=VersionReply)
def find_version(tx: Transaction, request: Request) -> VersionReply:
    """Get the version that a schema is, or -1."""
    found = schemas.find(tx, topic_in(request), info_of(request.json(Payload)))
    return VersionReply(found.pulsar_version if found else -1)


@routes.add("POST", f"{TOPIC}/connect", READ, body=ConnectRequest, reply=ConnectVerdict)
def check_connect(tx: Transaction, request: Request) -> ConnectVerdict:
    """Get what a broker would answer a producer or a consumer. Changes nothing."""
    topic, asked = topic_in(request), request.json(ConnectRequest)
    info = info_of(asked.schema) if asked.schema else None
    if asked.role == "producer":
        return connecting.producer(tx, topic, info)
    return connecting.consumer(tx, topic, info, in_use=asked.topic_in_use)


def _shown(tx: Transaction, version: Version) -> SchemaReply:
    info = declarations.info_of(tx, version)
    return SchemaReply(version.pulsar_version, info.type, version.created_at, json_text(info.schema), info.properties)
