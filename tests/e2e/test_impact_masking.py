"""A tagged field of a real record stays hidden, wherever its tag is written and whichever subject is asked about."""

import json

import pytest

from tests.support.impact import connect, impact
from tests.support.kafka_clients import create_topic
from tests.support.server import record
from tests.support.usage import produce

PII = {"confluent:tags": ["PII"]}
PROTO = 'syntax = "proto3"; import "confluent/meta.proto"; '
PROTO_PII = '[(confluent.field_meta).tags = "PII"]'


def avro_who(**tags):
    fields = [{"name": "pin", "type": "string", **tags}, {"name": "city", "type": "string"}]
    return json.dumps({"type": "record", "name": "Who", "fields": fields})


def json_who(**tags):
    return json.dumps({"type": "object", "properties": {"pin": {"type": "string", **tags}, "city": {"type": "string"}}})


def proto_who(tags=""):
    return f"{PROTO} message Who {{ string pin = 1 {tags}; string city = 2; }}"


# The referenced schema without and with a tag, its tag path, the referrer, a record, and a version that fails on it.
REFERRING = {
    "AVRO": (
        avro_who(),
        avro_who(**PII),
        "Who.pin",
        json.dumps({"type": "record", "name": "Order", "fields": [{"name": "who", "type": "Who"}]}),
        b"\4q7\x08Lyon",
        record("Order", "more"),
    ),
    "JSON": (
        json_who(),
        json_who(**PII),
        "$.pin",
        json.dumps({"type": "object", "properties": {"who": {"$ref": "Who"}}}),
        b'{"who": {"pin": "q7", "city": "Lyon"}}',
        '{"required": ["more"]}',
    ),
    "PROTOBUF": (
        proto_who(),
        proto_who(PROTO_PII),
        "Who.pin",
        f'{PROTO} import "Who"; message Order {{ Who who = 1; }}',
        b"\0\n\x0a\n\2q7\x12\4Lyon",
        f"{PROTO} message Order {{ int32 who = 1; }}",
    ),
}


@pytest.fixture
def topic(api, kafka_brokers, name):
    connect(api, kafka_brokers, name)
    yield create_topic(kafka_brokers, name=name)
    api.ok("DELETE", f"/api/v1/connections/{name}")


@pytest.fixture
def store(api, kafka_brokers, topic):
    def store(schema, format, payload, **fields):
        id = api.register(f"{topic}-value", schema, schemaType=format, **fields)["id"]
        produce(kafka_brokers, topic, [b"\0" + id.to_bytes(4) + payload])
        return id

    return store


@pytest.fixture
def shown(api, topic):
    def shown(schema, format, subject=f"{topic}-value"):
        (example,) = impact(api, subject, schema, format, topic=topic, connection=topic)["topics"][0]["examples"]
        return example["record"]

    return shown


@pytest.mark.parametrize("format", REFERRING)
def test_the_tags_of_a_referenced_subject_count(format, api, store, shown, name):
    plain, tagged, path, referrer, payload, new = REFERRING[format]
    subject, hidden = f"{name}.Who", {"who": {"pin": "***", "city": "Lyon"}}
    api.register(subject, plain, schemaType=format)
    store(referrer, format, payload, references=[{"name": "Who", "subject": subject, "version": 1}])
    assert shown(new, format) == {"who": {"pin": "q7", "city": "Lyon"}}

    for schema, metadata in ((tagged, None), (plain, {"tags": {path: ["PII"]}})):
        api.register(subject, schema, schemaType=format, metadata=metadata)
        assert shown(new, format) == hidden
        version = api.ok("DELETE", f"/subjects/{subject}/versions/latest")
        api.ok("DELETE", f"/subjects/{subject}/versions/{version}?permanent=true")
    api.ok("PUT", f"/config/{subject}", {"defaultMetadata": {"tags": {path: ["PII"]}}})
    assert shown(new, format) == hidden


def test_the_tags_of_the_topics_subject_count_when_another_is_asked_about(api, store, shown, topic):
    id, elsewhere = store(avro_who(), "AVRO", b"\4q7\x08Lyon"), f":.{topic}:{topic}-value"
    api.register(f"{topic}.copy", avro_who())
    api.ok("PUT", f"/mode/{elsewhere}", {"mode": "IMPORT"})
    api.register(elsewhere, avro_who(), id=id, version=1)
    api.register(f"{topic}-value", avro_who(**PII))

    for subject in (f"{topic}.copy", elsewhere):
        assert shown(record("Who", "more"), "AVRO", subject) == {"pin": "***", "city": "Lyon"}


def test_a_protobuf_field_is_masked_though_another_has_taken_its_name(store, shown):
    store(proto_who(), "PROTOBUF", b"\0\n\2q7\x12\4Lyon")
    new = f"{PROTO} message Who {{ string old_pin = 1 {PROTO_PII}; string city = 2; string pin = 3; }}"
    assert shown(new, "PROTOBUF") == {"pin": "***", "city": "Lyon"}
