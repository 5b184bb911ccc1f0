"""A registry with a row in every table, and the questions that show those rows."""

import json
from urllib.parse import quote

from tests.support import moving
from tests.support.apicurio import V3, Artifact, link
from tests.support.consoles import Visitor
from tests.support.pulsar import Topic, avro
from tests.support.security import acl
from tests.support.server import record
from tests.support.services import eventually

PEER_PASSWORD = "peer-Pa55word"
SENSITIVE = {"properties": {"owner": "billing", "vault.token": "s3cret"}, "sensitive": ["vault.token"]}
_API, _DOCUMENT = f"{V3}/groups/shop/artifacts/api", f"{V3}/groups/shop/artifacts/spaced"
_QUESTIONS = [
    *(f"/api/v1/{noun}" for noun in ("users", "roles/readers", "tokens", "settings", "topics", "sightings")),
    "/security/acls",
    "/subjects?deleted=true",
    "/config/payments",
    f"{V3}/groups",
    f"{V3}/groups/shop",
    f"{V3}/admin/rules/INTEGRITY",
    f"{V3}/search/versions?limit=100",
    *(_API + part for part in ("", "/versions", "/branches", "/branches/stable/versions", "/rules/VALIDITY")),
    *(f"{_API}/versions/1.0{part}" for part in ("", "/content", "/comments")),
    f"{_API}/versions/2.0/content",
    f"{_DOCUMENT}/versions/1/content",
    f"{_DOCUMENT}/versions/1/references",
    "/admin/v2/schemas/acme/prod/events/schemas",
    "/admin/v2/persistent/acme/prod/events/schemaCompatibilityStrategy",
    "/admin/v2/namespaces/acme/prod/isAllowAutoUpdateSchema",
]


def fill(server, peer_url):
    """Returns the credentials that the server gave out."""
    api = server.admin
    _fill_apicurio(api)
    _fill_pulsar(api)
    api.ok("PUT", "/config/payments", {"defaultMetadata": SENSITIVE})
    id = api.register("payments", record("Payment", "id"))["id"]
    moving.fill(api)
    api.ok("PUT", "/api/v1/settings/enable_schema_id_validation", {"value": "redpanda"})
    api.ok("PATCH", "/api/v1/topics/payments", {"settings": {"redpanda.value.schema.id.validation": "true"}})
    api.ok("POST", "/api/v1/sightings", {"seen": [["payments", id]]})

    reader = server.user("reader", acl("RedpandaRole:readers", "READ", "address"))
    api.ok("POST", "/api/v1/roles", {"name": "readers"})
    api.ok("POST", "/api/v1/roles/readers/members", {"add": ["User:reader"]})
    token = reader.ok("POST", "/api/v1/tokens", {"description": "reports"})["token"]
    hook = {"name": "hook", "url": f"{peer_url}/private", "subject_prefix": "after-upgrade"}
    secret = api.ok("POST", "/api/v1/webhooks", hook)["secret"]
    _fill_console(server, peer_url)
    return {"token": token, "webhook_secret": secret}


def _fill_apicurio(api):
    api.ok("POST", f"{V3}/groups", {"groupId": "shop", "description": "The shop", "labels": {"team": "sales"}})
    api.ok("POST", f"{V3}/admin/rules", {"ruleType": "INTEGRITY", "config": "NO_DUPLICATES"})
    graphql = Artifact(api, "shop", "api")
    graphql.create("type Query { a: Int }", "GRAPHQL", version="1.0", description="First")
    graphql.add("type Query { a: Int, b: Int }", version="2.0", isDraft=True)
    graphql.set_rule("VALIDITY", "FULL")
    api.ok("POST", f"{_API}/versions/1.0/comments", {"value": "Approved"})
    api.ok("POST", f"{_API}/branches", {"branchId": "stable", "versions": ["1.0"]})
    Artifact(api, "shop", "place").create(moving.ADDRESS)
    spaced = json.dumps(json.loads(moving.ORDER), indent=3)
    Artifact(api, "shop", "spaced").create(spaced, references=[link("Address", "shop", "place")])


def _fill_pulsar(api):
    topic = Topic(api, "acme", name="events")
    topic.upload(avro("id") | {"properties": {"owner": "events"}})
    topic.set_strategy("FORWARD")
    topic.set_namespace("isAllowAutoUpdateSchema", False)


def _fill_console(server, peer_url):
    visitor = Visitor(server.url, "admin")
    visitor.ok("/environments", name="laboratory", insecure_tls="on")
    sign_in = {"registry_auth": "basic", "registry_user": "peer", "registry_password": PEER_PASSWORD}
    assert visitor.connect("faraway", peer_url, environment="laboratory", **sign_in).status == 200
    rule = {"name": "Any subject", "metric": "subject_count", "comparison": "above", "threshold": 0, "checks": 1}
    visitor.ok("/alerts/save", connection="local", **rule)
    eventually(lambda: server.admin.get("/api/v1/audit?action=incident")["entries"], "the incident")


def answers(api):
    """By path. Each has to succeed, so that no pair of errors passes for agreement."""
    paths = list(_QUESTIONS)
    for version in api.get("/schemas?subjectPrefix=:*:&deleted=true"):
        subject = quote(version["subject"], safe="")
        paths.append(f"/subjects/{subject}/versions/{version['version']}?deleted=true")
        paths.append(f"/schemas/guids/{version['guid']}")
    return {path: answer(api, path) for path in paths}


def answer(api, path):
    reply = api.send("GET", path)
    assert reply.status == 200, (path, reply.text)
    return reply.text if path.endswith("/content") else reply.json


def audit_log(api):
    """Without the entries' IDs, which belong to one store."""
    lines = api.send("GET", "/api/v1/audit/export").text.splitlines()
    return [{name: value for name, value in json.loads(line).items() if name != "id"} for line in lines]
