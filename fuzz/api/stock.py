"""What a fuzzed registry starts with, and the values that mean something to it."""

import json
import time
from hashlib import sha256
from typing import Any

from fuzz.target import FOLDERS, key_file, seed_files
from schemary.registry.standby.feed import key_proof
from schemary.runtime.vault import Vault
from tests.support.keys import new_dek, new_kek
from tests.support.server import Http, record

GRANTED = "a"
"""The limited user may read and write the subjects that begin so."""

_V3 = "/apis/registry/v3/groups"
_LEVELS = ["NONE", "BACKWARD", "FORWARD", "FULL", "FULL_TRANSITIVE"]
_SUBJECTS = ["avro", "avro-referrer", "aproto", "ajson", "a:inside", ":.c:avro", "a/n/t", "other", "anew", ":.c:"]
_SUBJECTS += ["avro", "a-value", "adeleted", "aimported"]
_SETTINGS = ["apicurio_v2_date_format", "apicurio.rest.deletion.group.enabled"]
_FIRST = '{"type":"record","name":"R","fields":[{"name":"a","type":"string"}]}'
_REFERRER = '{"type":"record","name":"S","fields":[{"name":"r","type":"R"}]}'
_SCHEMAS = [
    *(seed.decode() for folder in FOLDERS.values() for seed in seed_files(folder)),
    *(record("R", "a", optional=names) for names in ("", "b", "bc")),
    record("R", "z"),
    *[_FIRST] * 4,
    _REFERRER,
    '{"openapi":"3.0.3","info":{"title":"t","version":"1"},"paths":{}}',
    "type Query { a: Int }",
    '<schema xmlns="http://www.w3.org/2001/XMLSchema"/>',
]
_BY_NAMES: dict[str, list[Any]] = {
    "subject alias subjectPrefix resource": _SUBJECTS,
    "artifactId": [*["avro"] * 5, "avro-referrer", "aproto", "ajson", "inside", "anew"],
    "groupId group": [*["default"] * 4, "a"],
    "tenant": ["a"],
    "namespace resourceNamespace": ["n"],
    "topic resourceId resourceName": ["t", "a"],
    "hash": [sha256(_FIRST.encode()).hexdigest()],
    "context": [".c", "."],
    "version versions newVersion": [0, 1, 1, 1, 2, 3, "1", "2", "latest", "branch=latest", "draft", -1],
    "id globalId contentId": [1, 2, 3, 4, 5, 99],
    "schema content": _SCHEMAS,
    "schemaType artifactType": [*FOLDERS, "AVRO", "AVRO", "OPENAPI", "GRAPHQL", "XSD", "XML", "KCONNECT"],
    "type": [*FOLDERS, "STRING", "KEY_VALUE", "PROTOBUF_NATIVE", "VALIDITY", "COMPATIBILITY", "CEL"],
    "contentType": ["application/json", "application/x-yaml", "application/x-protobuf"],
    "ruleType": ["VALIDITY", "COMPATIBILITY", "INTEGRITY"],
    "compatibility config value": [*_LEVELS, "SYNTAX_ONLY", "ALL_REFS_MAPPED", "Backward", "legacy", "true"],
    "mode": ["READWRITE", "READWRITE", "IMPORT", "READONLY", "WRITEREAD", "UPGRADE"],
    "state": ["ENABLED", "DISABLED", "DEPRECATED", "DRAFT"],
    "branchId": ["latest", "branch", "drafts"],
    "name": ["R", "t", "limited", "new", ".c", "schemaCompatibilityStrategy", *_SETTINGS],
    "entityPath": ["R", "R.a"],
    "entityType": ["sr_field", "sr_record"],
    "format": ["resolved", "serialized", "csv"],
    "references": ["DEREFERENCE", "REWRITE", [{"name": "R", "subject": "avro", "version": 1}]],
    "ifExists": ["FAIL", "CREATE_VERSION", "FIND_OR_CREATE_VERSION", "UPDATE", "RETURN_OR_UPDATE"],
    "associationType": ["key", "value"],
    "opType": ["CREATE", "UPSERT", "DELETE"],
    "principal members": ["User:limited", "User:*", "RedpandaRole:new"],
    "operation": ["READ", "ALL"],
    "permission": ["ALLOW", "DENY"],
    "resource_type": ["SUBJECT", "REGISTRY"],
    "pattern_type": ["LITERAL", "PREFIXED"],
    "host": ["*", "127.0.0.1"],
    "resourceType": ["topic"],
    "role": ["producer", "consumer"],
    "kek": ["R", "t", "new"],
    "kmsKeyId": ["k", "other"],
    "kmsProps": [{"secret": "s"}, {"secret": ""}, {"secret": "t", "encrypt.alternate.kms.key.ids": "a,,b"}],
    "algorithm": ["AES256_GCM", "AES256_GCM", "AES128_GCM", "AES256_SIV"],
    "encryptedKeyMaterial": ["AAAA", "AAAAAA==", None],
    "shared deleted permanent rewrap force": [True, False],
    "labels properties": ["k:v", {"k": "v"}],
    "connection": ["t", "t", "new"],
    "environment": ["t", "production"],
    "metric": ["reachable", "read_only", "response_time", "subject_count", "standby_lag"],
    "comparison": ["above", "below"],
    "threshold checks sampleSize limit": [1, 2, 100],
    "cluster source": ["c", "other"],
    "records": ["none", "sample", "all", 3],
    "part": ["key", "value"],
    "q field tag owner metadata": ["a", "1", "k", "k=v", "PII"],
    "imports": [{"R": {"schema": _FIRST}}, {"a.proto": {"schema": 'syntax = "proto3"; message A {}'}}],
    "dryRun pending internal encrypted secrets revisionOnly": [True, False],
}
KNOWN = {name: values for names, values in _BY_NAMES.items() for name in names.split()}
"""By the name of a parameter or of a body's field."""

HEADERS = {
    "Accept": ["application/json", "application/xhtml+xml", "application/zip"],
    "Content-Type": ["application/create.extended+json", "application/x-yaml", "text/xml; artifactType=XSD"],
    "X-Registry-ArtifactId": KNOWN["artifactId"],
    "X-Registry-ArtifactType": KNOWN["artifactType"],
    "X-Registry-Content-Hash": ["0" * 64],
    "X-Registry-GroupId": KNOWN["groupId"],
    "X-Registry-Hash-Algorithm": ["MD5"],
    "X-Registry-Name-Encoded": ["w6k=", "/w=="],
    "X-Registry-Preserve-ContentId": ["false"],
    "X-Registry-Preserve-GlobalId": ["false"],
    "X-Registry-Version": ["1", "next"],
    "X-Schemary-Formats": ["all"],
    "X-Schemary-Reason": ["%ff%00"],
    "X-Schemary-Upload": ["true"],
}

_NOW = int(time.time() * 1000)
_STAMP = {"reporter": "r", "sequence": 1}
_LABEL = ["value", "id", 1]
_PARTITION = {"partition": 0, "start": 0, "end": 9, "age": 0, "runs": [[_LABEL, 0, 8, 9]]}
_HELD = {"cluster": "c", "topic": "t", "topicId": "i", "context": ".", "compacted": False, "deleted": False}
_HELD |= {"partitions": [_PARTITION], "hours": [[_NOW, _LABEL, 9]], "writers": [[_LABEL, "client", "User:limited"]]}
_HELD |= {"groups": {"a": {"0": 4}}, "again": False}
_SCANNED = _HELD | {"again": True, "partitions": [_PARTITION | {"scanned": [0, 9]}]}
_USAGE = {"stamp": _STAMP, "topics": [_HELD, _HELD | {"topic": "a"}], "atOnce": True}
_COUNT = {"clientId": "client", "principal": "p", "reason": "rule", "rule": "r", "example": "", "records": 3}
_COUNT |= {"refused": 3, "batches": 1, "firstSeen": _NOW, "lastSeen": _NOW, "deadLetters": 1}
_VIOLATIONS = {"stamp": _STAMP, "violations": [["t", _COUNT], ["a", _COUNT]], "stopping": True}
_READER = {"schema": _FIRST, "schemaType": "AVRO", "references": [], "group": "a", "owner": "o"}
_RULE = {"metric": "subject_count", "comparison": "above", "threshold": 1, "checks": 1}
_COPIED = {"subject": "aimported", "version": 1, "id": 70, "schema": record("I"), "ts": _NOW, "deleted": False}
_DETAILS = ["aimported", 1, 70, 70, "1", 0, False, False, None, 0, None]
_ROW = ["policy", "avro", json.dumps({"scope": "avro", "validity": "FULL"}), "avro", 0, False]
_IMPORT = {"source": "c", "versions": [_COPIED], "details": [_DETAILS]}
_IMPORT_OF_ROWS = {"source": "c", "rows": [_ROW], "erased_rows": [_ROW], "contexts": [".d"], "ledger": {"k": "v"}}
_IMPORT_OF_ROWS |= {"highest_ids": {".": 80}, "highest_global_ids": {".": 80}}
_CURSOR = {"offset": 1, "nonce": 0, "epoch": "", "audit_offset": -1, "audit_digest": ""}
_FEED = {"key_proof": key_proof(Vault(key_file(), create=False)), "strict": False, "audit": True}
_AVRO = {"subject": "avro"}
_EXAMPLES = [
    ("POST", "/api/v1/webhooks", {}, {}, {"name": "new", "url": "", "actions": ["v"], "subject_prefix": ""}),
    ("POST", "/api/v1/usage/reports", {}, {}, _USAGE),
    ("POST", "/api/v1/usage/reports", {}, {}, _USAGE | {"topics": [_SCANNED]}),
    ("POST", "/api/v1/violations", {}, {}, _VIOLATIONS),
    ("PUT", "/api/v1/subjects/{subject}/consumers/{name}", _AVRO | {"name": "new"}, {}, _READER),
    ("POST", "/api/v1/subjects/{subject}/reader-check", _AVRO, {}, _READER),
    ("POST", "/api/v1/subjects/{subject}/impact", _AVRO, {}, {"schema": record("R", "z"), "topic": "a"}),
    ("PUT", "/api/v1/severities/{subject}", _AVRO, {}, {"READER_FIELD_MISSING_DEFAULT_VALUE": "warning"}),
    ("POST", "/api/v1/alert-rules", {}, {}, _RULE | {"connection": "t", "name": "new"}),
    ("PUT", "/api/v1/alert-rules/{connection}/{name}", {"connection": "t", "name": "t"}, {}, _RULE),
    ("POST", "/api/v1/migration", {}, {}, _IMPORT),
    ("POST", "/api/v1/migration", {}, {}, _IMPORT_OF_ROWS),
    ("PUT", "/mode", {}, {"force": True}, {"mode": "IMPORT"}),
    ("POST", "/api/v1/standby/feed", {}, {}, _FEED),
    ("POST", "/api/v1/standby/feed", {}, {}, _FEED | {"cursor": _CURSOR}),
    ("POST", "/api/v1/standby/handover", {}, {}, {"cursor": _CURSOR, "successor": "s", "url": ""}),
    ("POST", "/api/v1/standby/used-ids", {}, {}, {"contexts": {".": [80, 80], ".c": [1, 1]}}),
]
# Through JSON, so that no two places in a body hold the same object.
EXAMPLES = [tuple(example) for example in json.loads(json.dumps(_EXAMPLES))]
"""Whole requests, for bodies that names alone would not make valid: method, path, its parameters, query and body."""


def furnish(api: Http) -> None:
    for optional in ("", "b"):
        api.register("avro", record("R", "a", optional=optional))
    api.register("avro-referrer", _REFERRER, references=KNOWN["references"][-1])
    api.register("aproto", seed_files("proto")[0].decode(), schemaType="PROTOBUF")
    api.register("ajson", seed_files("json-schema")[0].decode(), schemaType="JSON")
    api.ok("POST", _V3, {"groupId": "a"})
    for subject in ("a:inside", ":.c:avro", "other"):
        api.register(subject, record("R", "a"), metadata={"properties": {"k": "v"}})
    avro = f"{_V3}/default/artifacts/avro"
    content = {"content": record("R", "a", optional="bc"), "contentType": "application/json"}
    api.ok("POST", f"{avro}/versions", {"version": "draft", "isDraft": True, "content": content})
    for owner in (avro, f"{_V3}/a"):
        api.ok("POST", f"{owner}/rules", {"ruleType": "VALIDITY", "config": "FULL"})
    api.ok("POST", f"{avro}/branches", {"branchId": "branch", "versions": ["1"]})
    api.ok("POST", f"{avro}/versions/1/comments", {"value": "a"})
    api.ok("POST", "/admin/v2/schemas/a/n/t/schema", {"type": "AVRO", "schema": record("R")})
    new_kek(api, "R", shared=True, kmsProps={"secret": "s"})
    new_kek(api, "t")
    for version in (1, 2):
        new_dek(api, "R", "avro", None, version=version)
        new_dek(api, "t", "other", version=version)
    resource = {"resourceName": "t", "resourceNamespace": "n", "resourceId": "t"}
    api.ok("POST", "/associations", resource | {"associations": [{"subject": "ajson"}]})
    _furnish_own_api(api)


def _furnish_own_api(api: Http) -> None:
    for topic in KNOWN["topic"]:
        api.register(f"{topic}-value", record("R", "a"))
        api.ok("PATCH", f"/api/v1/topics/{topic}", {"settings": {"schemary.value.rules.validation": "true"}})
    api.ok("POST", "/api/v1/usage/reports", _USAGE)
    api.ok("POST", "/api/v1/violations", _VIOLATIONS)
    for subject, name in (("avro", "t"), ("avro", "R"), ("a-value", "t")):
        api.ok("PUT", f"/api/v1/subjects/{subject}/consumers/{name}", _READER)
    api.register("adeleted", record("R"))
    api.ok("DELETE", "/subjects/adeleted")
    api.ok("PUT", "/mode/aimported", {"mode": "IMPORT"})
    api.ok("PUT", "/api/v1/environments/t", {})
    # It has no address, so that alert rules and a change's impact have nothing to call.
    api.ok("POST", "/api/v1/connections", {"name": "t", "own_registry": True})
    api.ok("POST", "/api/v1/alert-rules", _RULE | {"connection": "t", "name": "t"})
