"""One record with secrets in each format, and Confluent's Python client with its encryption executors."""

import json
from base64 import b64decode, b64encode
from functools import cache

from tests.support.protoc import compile_set, record_class

LOCAL_SECRET = "a secret for tests"
PII = {"confluent:tags": ["PII"]}

_CARD = {"type": "record", "name": "Card", "fields": [{"name": "number", "type": "string", **PII}]}
_PROTO = """syntax = "proto3";
package shop;
message Person {
  string name = 1;
  string ssn = 2;
  bytes photo = 3;
  repeated Card cards = 4;
  int32 age = 5;
  message Card { string number = 1; }
}
"""
SCHEMAS = {
    "AVRO": {
        "schema": json.dumps(
            {
                "type": "record",
                "name": "Person",
                "fields": [
                    {"name": "name", "type": "string"},
                    {"name": "ssn", "type": ["null", "string"], **PII},
                    {"name": "photo", "type": "bytes", **PII},
                    {"name": "cards", "type": {"type": "array", "items": _CARD}},
                    {"name": "age", "type": "int"},
                ],
            }
        )
    },
    "PROTOBUF": {
        "schemaType": "PROTOBUF",
        "schema": _PROTO,
        "metadata": {
            "tags": {f"shop.{name}": ["PII"] for name in ("Person.ssn", "Person.photo", "Person.Card.number")}
        },
    },
    "JSON": {
        "schemaType": "JSON",
        "schema": json.dumps(
            {
                "type": "object",
                "title": "Person",
                "properties": {
                    "name": {"type": "string"},
                    "ssn": {"type": "string", **PII},
                    "photo": {"type": "string", **PII},
                    "cards": {
                        "type": "array",
                        "items": {"type": "object", "properties": {"number": {"type": "string", **PII}}},
                    },
                    "age": {"type": "integer"},
                },
            }
        ),
    },
}
_PHOTO = b"\xff\0jpeg"
SECRETS = ("078-05-1120 é".encode(), b"jpeg", b"4111 1111")


def person(format, **changes):
    """As `consume` prints it."""
    photo = b64encode(_PHOTO).decode() if format == "PROTOBUF" else _PHOTO.decode("latin-1")
    fields = {"name": "Ada", "ssn": "078-05-1120 é", "photo": photo, "cards": [{"number": "4111 1111"}], "age": 36}
    return fields | changes


def rule(type, expr=None, kind="TRANSFORM", mode="WRITEREAD", name=None, **fields):
    return {"name": name or type.lower(), "type": type, "kind": kind, "mode": mode, "expr": expr} | fields


def encrypting(kek, *, payload=False, params=(), **fields):
    """A rule set."""
    params = {"encrypt.kek.name": kek} | {f"encrypt.{key}": value for key, value in dict(params).items()}
    if payload:
        return {"encodingRules": [rule("ENCRYPT_PAYLOAD", params=params, **fields)]}
    return {"domainRules": [rule("ENCRYPT", params=params, **{"tags": ["PII"]} | fields)]}


@cache
def _person_class():
    return record_class(compile_set(_PROTO).file, "shop.Person")


class Confluent:
    """Its serializers and deserializers, which use a subject's latest version, and a clock that is `days` ahead."""

    def __init__(self, url, *, days=0, **kms_settings):
        import time
        from types import SimpleNamespace

        from confluent_kafka.schema_registry import SchemaRegistryClient
        from confluent_kafka.schema_registry.rule_registry import RuleRegistry
        from confluent_kafka.schema_registry.rules.encryption import encrypt_executor
        from confluent_kafka.schema_registry.rules.encryption.hcvault.hcvault_driver import HcVaultKmsDriver
        from confluent_kafka.schema_registry.rules.encryption.localkms.local_driver import LocalKmsDriver

        HcVaultKmsDriver.register()
        LocalKmsDriver.register()
        clock = SimpleNamespace(now=lambda: int((time.time() + days * 86400) * 1000))
        self.rules, self._client = RuleRegistry(), SchemaRegistryClient({"url": url})
        self.rules.register_executor(encrypt_executor.EncryptionExecutor(clock))
        self.rules.register_executor(encrypt_executor.FieldEncryptionExecutor(clock))
        self._options = {"rule_registry": self.rules, "rule_conf": {"secret": LOCAL_SECRET} | kms_settings}

    def write(self, format, topic, value):
        from confluent_kafka.schema_registry import avro, json_schema, protobuf

        options = self._options | {"conf": {"auto.register.schemas": False, "use.latest.version": True}}
        value = json.loads(json.dumps(value))
        if format == "AVRO":
            serializer, value["photo"] = avro.AvroSerializer(self._client, **options), value["photo"].encode("latin-1")
        elif format == "JSON":
            serializer = json_schema.JSONSerializer(None, self._client, **options)
        else:
            serializer = protobuf.ProtobufSerializer(_person_class(), self._client, **options)
            value = _person_class()(**value | {"photo": b64decode(value["photo"])})
        return serializer(value, _context(topic))

    def read(self, format, topic, data):
        from confluent_kafka.schema_registry import avro, json_schema, protobuf
        from google.protobuf.json_format import MessageToDict

        options = self._options | {"schema_registry_client": self._client}
        if format == "JSON":
            return json_schema.JSONDeserializer(None, **options)(data, _context(topic))
        if format == "PROTOBUF":
            return MessageToDict(protobuf.ProtobufDeserializer(_person_class(), **options)(data, _context(topic)))
        value = avro.AvroDeserializer(**options)(data, _context(topic))
        return value | {"photo": value["photo"].decode("latin-1")}


def _context(topic):
    from confluent_kafka.serialization import MessageField, SerializationContext

    return SerializationContext(topic, MessageField.VALUE)
