"""What topics on Apache Kafka hold decides verdicts, with Confluent's own serializers, with and without a gateway."""

import re

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from fastavro.read import SchemaResolutionError

from tests.support.cli import Cli
from tests.support.gateway import GatewayProcess
from tests.support.kafka_clients import create_topic
from tests.support.services import eventually
from tests.support.usage import V1, V2, V3, counts_in, delete_records, delete_topic, framed, produce, schemas_in


@pytest.fixture(scope="module")
def gateway(kafka_brokers, schemary_session_registry):
    with GatewayProcess(kafka_brokers, schemary_session_registry.url) as process:
        yield process


@pytest.fixture
def cli(tmp_path, api, kafka_brokers):
    return Cli(tmp_path, api.url, kafka_brokers)


def watch(api, brokers, topic):
    api.ok("POST", "/api/v1/connections", {"name": topic, "cluster": {"address": brokers}})
    api.ok("PUT", f"/api/v1/usage/watches/{topic}/{topic}", {})


def read_at(brokers, topic, partition, offset):
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "reader", "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, partition, offset)])
    message = consumer.poll(30)
    consumer.close()
    assert message.offset() == offset
    return message.value()


def two_versions(api, topic):
    return [api.register(f"{topic}-value", schema)["id"] for schema in (V1, V2)]


def verdict(api, topic):
    return api.ok("POST", f"/compatibility/subjects/{topic}-value/versions?explain=true", {"schema": V3})


@pytest.mark.parametrize("way", ["gateway", "gateway that the delete goes around", "scan", "watch"])
def test_a_version_is_refused_while_records_that_it_cannot_read_remain(way, api, cli, gateway, kafka_brokers, name):
    topic, registry = create_topic(kafka_brokers, partitions=2, name=name), SchemaRegistryClient({"url": api.url})
    context = SerializationContext(topic, MessageField.VALUE)
    address = gateway.address if "gateway" in way else kafka_brokers
    old, new = AvroSerializer(registry, V1), AvroSerializer(registry, V2)
    values = [(old if n in (0, 1, 4) else new)({"id": n, "currency": "USD"}, context) for n in range(8)]
    assert not produce(address, topic, values[5:], partition=0)
    assert not produce(address, topic, values, partition=1)
    if way == "scan":
        cli("usage", "scan", topic)
    elif way == "watch":
        watch(api, kafka_brokers, topic)
    eventually(lambda: sorted(counts_in(api, topic).values()) == [3, 8], "the counts")

    with pytest.raises(SchemaRegistryError) as refusal:
        registry.register_schema(f"{topic}-value", Schema(V3))
    assert refusal.value.http_status_code == 409
    said = rf"Topic '{topic}' still holds 3 records of version 1, one at partition (\d+), offset (\d+)"
    partition, offset = map(int, re.search(said, refusal.value.error_message).groups())
    deserialize = AvroDeserializer(registry, V3)
    with pytest.raises(SchemaResolutionError, match="currency"):
        deserialize(read_at(kafka_brokers, topic, partition, offset), context)
    assert deserialize(read_at(kafka_brokers, topic, partition, offset + 1), context)["currency"] == "USD"

    deleter = gateway.address if way == "gateway" else kafka_brokers
    if way in ("gateway", "scan"):
        delete_records(deleter, topic, partition, offset)
        if way == "scan":
            cli("usage", "scan", topic)
        assert not verdict(api, topic)["is_compatible"]
    delete_records(deleter, topic, partition, offset + 1)
    if way == "scan":
        assert f"schemary usage scan {topic}" in refusal.value.error_message
        cli("usage", "scan", topic)
    elif way != "gateway":
        eventually(lambda: verdict(api, topic)["is_compatible"], "the delete to be noticed", seconds=20)
    assert registry.register_schema(f"{topic}-value", Schema(V3))
    if way == "watch":
        api.ok("DELETE", f"/api/v1/usage/watches/{topic}/{topic}")


@pytest.mark.parametrize("transactional", [False, True])
def test_a_reader_can_be_deployed_once_its_group_is_past_what_it_cannot_read(
    transactional, api, cli, kafka_brokers, name, tmp_path
):
    topic = create_topic(kafka_brokers, name=name)
    old, new = two_versions(api, topic)
    producer = Producer({"bootstrap.servers": kafka_brokers} | ({"transactional.id": name} if transactional else {}))
    if transactional:
        producer.init_transactions(30)
        producer.begin_transaction()
    for value in [framed(old, V1)] * 3 + [framed(new, V2)] * 2:
        producer.produce(topic, value, partition=0)
    producer.commit_transaction(30) if transactional else producer.flush(30)
    read_at(kafka_brokers, topic, 0, 4)
    (tmp_path / "reader.avsc").write_text(V3)

    def check(position, code):
        consumer = Consumer({"bootstrap.servers": kafka_brokers, "group.id": name})
        consumer.commit(offsets=[TopicPartition(topic, 0, position)], asynchronous=False)
        consumer.close()
        cli("usage", "scan", topic)
        flags = "--subject", f"{topic}-value", "--group", name, "--schema", str(tmp_path / "reader.avsc")
        return cli("consumer", "check", "billing", *flags, code=code).out

    assert "1 record of version 1 to read, one at partition 0, offset 2." in check(2, code=1)
    assert "billing can read version 2" in check(3, code=0)


def test_only_committed_records_refuse_a_version(api, cli, gateway, kafka_brokers, name):
    topic, (old, new) = create_topic(kafka_brokers, name=name), two_versions(api, name)
    producer = Producer({"bootstrap.servers": gateway.address, "transactional.id": name})
    producer.init_transactions(60)

    def begin(value):
        producer.begin_transaction()
        producer.produce(topic, value)
        assert producer.flush(30) == 0

    begin(framed(old, V1))
    producer.abort_transaction(30)
    begin(framed(new, V2))
    producer.commit_transaction(30)
    eventually(lambda: len(counts_in(api, topic)) == 2, "the gateway's report")
    answer = verdict(api, topic)
    assert answer["is_compatible"]
    assert "may have been aborted" in answer["warnings"][0]["message"]

    begin(framed(old, V1))
    cli("usage", "scan", topic)
    assert verdict(api, topic)["is_compatible"]
    assert schemas_in(api, topic)["value", new]["doubt"] is None
    producer.commit_transaction(30)
    eventually(lambda: cli("usage", "scan", topic) and not verdict(api, topic)["is_compatible"], "the commit")
    assert counts_in(api, topic) == {("value", old): 1, ("value", new): 1}


def test_a_compacted_topic_warns_and_a_topic_made_anew_holds_nothing_old(api, cli, gateway, kafka_brokers, name):
    topic = create_topic(kafka_brokers, {"cleanup.policy": "compact"}, name=name)
    old, new = two_versions(api, topic)
    assert produce(gateway.address, topic, [framed(new, V2)]), "The broker refuses a record without a key."
    assert not produce(gateway.address, topic, [framed(old, V1)], key=b"k")
    eventually(lambda: counts_in(api, topic) == {("value", old): 1}, "the gateway's report")
    answer = verdict(api, topic)
    assert answer["is_compatible"]
    assert "the topic is compacted" in answer["warnings"][0]["message"]

    delete_topic(gateway.address, topic)
    assert counts_in(api, topic) == {}
    create_topic(kafka_brokers, name=topic)
    produce(kafka_brokers, topic, [framed(old, V1)] * 2)
    cli("usage", "scan", topic)
    assert not verdict(api, topic)["is_compatible"]

    delete_topic(kafka_brokers, topic)
    create_topic(kafka_brokers, name=topic)
    produce(kafka_brokers, topic, [framed(new, V2)] * 5)
    cli("usage", "scan", topic)
    assert counts_in(api, topic) == {("value", new): 5}


def test_a_gateway_counts_what_is_written_to_a_topic_that_was_made_anew_behind_it(api, gateway, kafka_brokers, name):
    topic, (old, new) = create_topic(kafka_brokers, name=name), two_versions(api, name)
    produce(gateway.address, topic, [framed(new, V2)] * 5)
    eventually(lambda: counts_in(api, topic) == {("value", new): 5}, "the gateway's report")

    delete_topic(kafka_brokers, topic)
    create_topic(kafka_brokers, name=topic)
    produce(gateway.address, topic, [framed(old, V1)] * 9)
    eventually(lambda: counts_in(api, topic) == {("value", old): 9}, "the new topic's records")
    assert not verdict(api, topic)["is_compatible"]

    # A producer that stays connected shows it only by its offsets, which costs the count one request.
    producer = Producer({"bootstrap.servers": gateway.address})

    def send(value):
        producer.produce(topic, value, partition=0)
        assert producer.flush(60) == 0

    send(framed(old, V1))
    delete_topic(kafka_brokers, topic)
    create_topic(kafka_brokers, name=topic)
    for _ in range(3):
        send(framed(new, V2))
    eventually(lambda: counts_in(api, topic) in ({("value", new): 2}, {("value", new): 3}), "the third topic's records")
