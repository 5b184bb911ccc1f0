"""`produce` and `consume` with rules, contexts and other clients' message indexes."""

import json

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.support.avro_schemas import record
from tests.support.cli import Cli
from tests.support.protoc import compile_set, record_class
from tests.support.sample_records import prefix
from tests.support.topics import Topic

PERSON = json.dumps(
    {"type": "record", "name": "P", "fields": [{"name": "ssn", "type": "string", "confluent:tags": ["PII"]}]}
)
HIDE = {"name": "hide", "kind": "TRANSFORM", "type": "ENCRYPT", "mode": "WRITEREAD", "tags": ["PII"]}
HIDE["params"] = {"encrypt.kek.name": "absent"}
WHOLE = HIDE | {"type": "ENCRYPT_PAYLOAD", "tags": None}
CHECK = {"name": "hide", "kind": "CONDITION", "type": "CEL", "mode": "WRITE", "expr": "size(message.ssn) == 9"}


@pytest.fixture
def cli(tmp_path, empty_api, kafka_brokers):
    return Cli(tmp_path, empty_api.url, kafka_brokers)


@pytest.fixture
def topic(kafka_url):
    topic = Topic(kafka_url)
    topic.create({"cleanup.policy": "delete"}, partitions=1)
    return topic


def send(cli, topic, *values):
    cli("topic", "produce", topic.name, "-f", r"%v{hex}\n", input="".join(f"{value.hex()}\n" for value in values))


def consume(cli, topic, *flags, code=0):
    return cli("topic", "consume", topic.name, "--use-schema-registry", "-o", ":end", "-f", r"%v\n", *flags, code=code)


@pytest.mark.parametrize(
    ("rules", "place"),
    [
        ({"encodingRules": [WHOLE]}, "version"),
        ({"domainRules": [HIDE]}, "later version"),
        ({"domainRules": [HIDE]}, "defaultRuleSet"),
        ({"domainRules": [HIDE]}, "overrideRuleSet"),
    ],
)
def test_nothing_is_produced_under_a_rule_that_cannot_be_carried_out(cli, empty_api, topic, rules, place):
    subject = f"{topic.name}-value"
    id = empty_api.register(subject, PERSON, **({"ruleSet": rules} if place == "version" else {}))["id"]
    if place == "later version":
        empty_api.register(subject, PERSON, ruleSet=rules)
    elif place != "version":
        empty_api.ok("PUT", "/config", {place: rules})
    for choice in ("topic", id):
        refusal = cli("topic", "produce", topic.name, "--schema-id", choice, input='{"ssn": "1"}\n', code=1)
        assert "the rule hide" in refusal.err
    assert topic.messages() == []


def test_a_rule_that_does_not_bear_on_the_write_is_no_obstacle(cli, empty_api, topic):
    rules = [HIDE | {"disabled": True}, HIDE | {"name": "b", "tags": ["CARD"]}, CHECK | {"name": "c", "mode": "READ"}]
    id = empty_api.register(f"{topic.name}-value", PERSON, ruleSet={"domainRules": rules})["id"]
    cli("topic", "produce", topic.name, "--schema-id", "topic", input='{"ssn": "1"}\n')
    assert topic.messages() == [(None, prefix(id) + b"\x021")]


def test_no_line_is_sent_bare_after_its_topics_schema_proved_unusable(cli, empty_api, topic):
    empty_api.register(f"{topic.name}-value", 'syntax = "proto3"; message A {} message B {}', schemaType="PROTOBUF")
    cli("topic", "produce", "--schema-id", "topic", "-f", r"%t %v\n", input=f"{topic.name} {{}}\n" * 2, code=1)
    assert topic.messages() == []


def test_a_record_is_decoded_in_the_context_of_its_topics_subject(cli, empty_api, topic):
    id = empty_api.register("other-value", json.dumps(record(wrong="string")))["id"]
    assert empty_api.register(f":.staging:{topic.name}-value", json.dumps(record(right="string")))["id"] == id
    send(cli, topic, prefix(id) + b"\2a")
    assert consume(cli, topic).json == {"right": "a"}

    empty_api.register(f"{topic.name}-value", json.dumps(record(wrong="string")))
    assert "different schema in the contexts '.' and '.staging'" in consume(cli, topic, code=1).err
    assert consume(cli, topic, "--schema-context", ".staging").json == {"right": "a"}
    assert consume(cli, topic, "--schema-context", ".").json == {"wrong": "a"}


@pytest.mark.parametrize("before", ["map<string, int32> m = 1;", "optional group G = 1 { optional int32 g = 2; }"])
def test_a_nested_message_after_a_map_or_a_group_is_read_whoever_counted(cli, empty_api, topic, before):
    nested = "message A { optional string a = 1; } message B { optional int32 b = 1; }"
    text = f'syntax = "proto2"; message Outer {{ {before} {nested} }}'
    id = empty_api.register("as-text", text, schemaType="PROTOBUF")["id"]
    registry, context = (
        SchemaRegistryClient({"url": empty_api.url}),
        SerializationContext(topic.name, MessageField.VALUE),
    )
    values = {"Outer.A": {"a": "x"}, "Outer.B": {"b": 7}}
    for name, value in values.items():
        kind = record_class(compile_set(text).file, name)
        written = ProtobufSerializer(kind, registry)(kind(**value), context)
        # With the ID of the descriptor that it registered, and with that of the same schema as text.
        send(cli, topic, written, prefix(id) + written[5:])
        cli("topic", "produce", topic.name, "--schema-id", id, "--schema-type", name, input=json.dumps(value))
    assert [value[7] // 2 for _, value in topic.messages()] == [1, 1, 0, 2, 2, 1]
    assert consume(cli, topic).out.split() == ['{"a":"x"}'] * 3 + ['{"b":7}'] * 3


def test_bytes_that_are_not_text_are_also_printed_in_base64(cli, topic):
    send(cli, topic, b"\xff\0")
    assert cli("topic", "consume", topic.name, "-n", 1).json["value_base64"] == "/wA="
