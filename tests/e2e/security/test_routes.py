"""Every route, as five kinds of caller. routes.txt says who gets through."""

import hashlib
import http.client
import itertools
import json
import re
from pathlib import Path

import pytest

from schemary.web.routes import Routes
from tests.support.security import Secured, acl
from tests.support.server import Http, record

CALLERS = ["anonymous", "stranger", "reader", "writer", "admin"]
LINES = Path(__file__).with_name("routes.txt").read_text().splitlines()
EXPECTED = {(method, path): who for who, method, path in (line.split() for line in LINES if line and line[0] != "#")}
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def server():
    with Secured() as server:
        grants = {"stranger": [], "reader": ["READ"], "writer": ["READ", "WRITE"]}
        server.callers = {"anonymous": Http(server.url), "admin": server.admin} | {
            name: server.user(name, *(acl(name, operation, "guarded", pattern="PREFIXED") for operation in operations))
            for name, operations in grants.items()
        }
        server.document = server.admin.get("/openapi.json")
        # Those are Confluent's routes again, with their permissions.
        server.document["paths"] = {p: o for p, o in server.document["paths"].items() if "/apis/ccompat/" not in p}
        yield server


def furnish(server, path):
    """A new subject with all that a path can name, and the values that name it."""
    admin, name = server.admin, f"guarded{next(NUMBERS)}"
    text = record(f"Private_{name}", "a")
    version = admin.register(name, text)
    artifact = f"/apis/registry/v3/groups/default/artifacts/{name}"
    values = dict.fromkeys(["subject", "artifactId", "topic", "resourceId", "resourceName"], name) | {
        "groupId": "default" if "{artifactId}" in path or path.endswith("/artifacts") else name,
        "tenant": "public",
        "namespace": "default",
        "resourceNamespace": "-",
        "version": 1,
        "id": admin.get(f"{artifact}/versions/1")["globalId"] if "globalIds" in path else version["id"],
        "guid": version["guid"],
        "hash": hashlib.sha256(version["schema"].encode()).hexdigest(),
        "ruleType": "COMPATIBILITY",
        "branchId": "branch",
        "name": "schemaCompatibilityStrategy" if "/brokers/" in path else "other",
        "principalId": "other",
        "connection": "local",
        "value": "BACKWARD",
    }
    if values["groupId"] == name:
        admin.ok("POST", "/apis/registry/v3/groups", {"groupId": name})
        admin.register(f"{name}:inside", text)
    if "{branchId}" in path:
        admin.ok("POST", f"{artifact}/branches", {"branchId": "branch"})
    if "{commentId}" in path:
        comment = server.callers["writer"].ok("POST", f"{artifact}/versions/1/comments", {"value": "a"})
        values["commentId"] = comment["commentId"]
    if "/keks/" in path:
        values["name"] = admin.ok("POST", "/dek-registry/v1/keks", bodies(name)["KekRequest"])["name"]
        admin.ok("POST", f"/dek-registry/v1/keks/{values['name']}/deks", bodies(name)["DekRequest"])
    if "/associations" in path:
        admin.ok("POST", "/associations", bodies(name)["AssociationRequest"])
    return name, values


def bodies(name):
    """By the name of the body's type. Each is valid, so that a request gets as far as its permission."""
    text = record(f"Private_{name}", "a", optional=["b"])
    resource = {"resourceName": name, "resourceNamespace": "n", "resourceId": name}
    content = {"content": text, "contentType": "application/json"}
    return {
        "string": text.encode(),
        "boolean": True,
        "SchemaRequest": {"schema": text},
        "ReaderRequest": {"schema": record(f"Private_{name}", "a")},
        "Confirmation": {"digest": "0"},
        "ConfigBody": {"compatibility": "BACKWARD"},
        "KekRequest": {"name": name.replace("guarded", "kek"), "kmsType": "local-kms", "kmsKeyId": "k"},
        "DekRequest": {"subject": name, "encryptedKeyMaterial": "AAAA"},
        "ModeChange": {"mode": "READWRITE"},
        "AssociationRequest": resource | {"associations": [{"subject": name}]},
        "BatchGet": {"requests": [{"resourceId": name}]},
        "BatchMutate": {
            "requests": [resource | {"associations": [{"opType": "CREATE", "subject": name, "associationType": "key"}]}]
        },
        "NewGroup": {"id": f"{name}-new"},
        "CreateGroup": {"groupId": f"{name}-new"},
        "Owner": {"owner": "other"},
        "TextValue": {"value": "iso"},
        "WrappedVersionState": {"state": "DEPRECATED"},
        "ArtifactRule": {"type": "VALIDITY", "ruleType": "VALIDITY", "config": "NONE"},
        "CreateArtifact": {"artifactId": f"{name}-new", "artifactType": "AVRO", "firstVersion": {"content": content}},
        "CreateVersion": {"content": content},
        "VersionContent": content,
        "CreateBranch": {"branchId": "new"},
        "BranchVersions": {"versions": ["1"]},
        "BranchVersion": {"version": "1"},
        "Payload": {"type": "AVRO", "schema": text},
        "ConnectRequest": {"role": "consumer"},
        "SettingsChange": {"settings": {}},
        "NewConnection": {"name": "own", "own_registry": True},
        "ConnectionTest": {"name": name, "settings": {"own_registry": True}},
        "TlsTest": {"name": name, "url": "not a URL"},
        "NewAlertRule": {"connection": "local", "name": name, "metric": "reachable"},
        "AlertCondition": {"metric": "reachable"},
        "NewPassword": {"password": "another"},
        "VersionImport": {"source": "s", "versions": [{"subject": name, "version": 9, "id": 999_999, "schema": text}]},
    }


def body_for(server, method, path, name):
    described = server.document["paths"][path][method.lower()].get("requestBody")
    if not described:
        return None
    (schema,) = (entry["schema"] for entry in described["content"].values())
    if path.endswith("Strategy"):
        return "Backward" if "AutoUpdate" in path else "BACKWARD"
    return bodies(name).get(schema.get("type") or schema["$ref"].rpartition("/")[2], {})


def attempt(client, method, target, body, name):
    headers = {"X-Registry-ArtifactId": f"{name}-new"}
    if target != "/api/v1/events":
        status, _, text = client.send(method, target, body, headers)
        return 403 if status == 207 and '"error_code":40301' in text else status, text
    connection = http.client.HTTPConnection(client.url.removeprefix("http://"), timeout=30)
    try:
        connection.request(method, target, headers=client.headers)
        return connection.getresponse().status, ""
    finally:
        connection.close()


def test_every_route_has_a_row(server):
    served = {(method.upper(), path) for path, methods in server.document["paths"].items() for method in methods}
    assert served == set(EXPECTED)


def test_a_route_without_a_permission_does_not_start():
    with pytest.raises(TypeError, match="no permission"):
        Routes().add("GET", "/new", None)(lambda tx, request: None)


@pytest.mark.parametrize(("method", "path"), EXPECTED, ids=lambda part: part)
def test_only_those_with_the_right_get_through(server, method, path):
    name, values = furnish(server, path)
    target, body = path.format(**values), body_for(server, method, path, name)
    for who in CALLERS:
        before = server.admin.get("/api/v1/audit?limit=1")
        status, text = attempt(server.callers[who], method, target, body, name)
        if CALLERS.index(who) < CALLERS.index(EXPECTED[method, path]):
            assert status == (401 if who == "anonymous" else 403), (who, text)
            assert server.admin.get("/api/v1/audit?limit=1") == before, who
        else:
            assert status not in (401, 403, 500), (who, text)
        if who in ("anonymous", "stranger"):
            # They may be told what they sent, and nothing else of any subject.
            sent = target + (body.decode() if isinstance(body, bytes) else json.dumps(body))
            assert {word for word in re.findall(r"\w*guarded\d+", text) if word not in sent} == set(), (who, text)
