"""What a fuzzed registry starts with, and the values that mean something to it."""

from hashlib import sha256
from typing import Any

from fuzz.target import FOLDERS, seed_files
from tests.support.keys import new_dek, new_kek
from tests.support.server import Http, record

GRANTED = "a"
"""The limited user may read and write the subjects that begin so."""

_V3 = "/apis/registry/v3/groups"
_LEVELS = ["NONE", "BACKWARD", "FORWARD", "FULL", "FULL_TRANSITIVE"]
_SUBJECTS = ["avro", "avro-referrer", "aproto", "ajson", "a:inside", ":.c:avro", "a/n/t", "other", "anew", ":.c:"]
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
    "topic resourceId resourceName": ["t"],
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
