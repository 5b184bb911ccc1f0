"""What `topic produce` writes, confluent-kafka's deserializers read, and `topic consume` reads its serializers'."""

import datetime
import json
import uuid
from decimal import Decimal

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from grpc_tools import protoc

from tests.support.cli import Cli

ID = "0b0f6f0e-8c1d-4a55-9d57-3f2a6c1e7b90"


def avro(registry, reader, name, folder, config):
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    money = {"type": "record", "name": "Money", "fields": [{"name": "amount", "type": decimal}]}
    fields = {
        "id": {"type": "string", "logicalType": "uuid"},
        "at": {"type": "long", "logicalType": "timestamp-millis"},
        "note": ["null", "string"],
        "total": "Money",
    }
    order = {"type": "record", "name": "Order", "fields": [{"name": n, "type": t} for n, t in fields.items()]}
    registry.register_schema(f"{name}-money", Schema(json.dumps(money), "AVRO"))
    schema = Schema(json.dumps(order), "AVRO", [SchemaReference("Money", f"{name}-money", 1)])
    at = datetime.datetime.fromtimestamp(1700000000, datetime.UTC)
    theirs = {"id": uuid.UUID(ID), "at": at, "note": "é", "total": {"amount": Decimal("-12.30")}}
    ours = {"id": ID, "at": 1700000000000, "note": "é", "total": {"amount": "-12.30"}}
    return AvroSerializer(registry, schema, conf=config), AvroDeserializer(reader), theirs, ours, []


def json_schema(registry, reader, name, folder, config):
    money = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
    order = {"title": "Order", "type": "object", "properties": {"total": {"$ref": "money.json"}}}
    registry.register_schema(f"{name}-money", Schema(json.dumps(money), "JSON"))
    schema = Schema(json.dumps(order), "JSON", [SchemaReference("money.json", f"{name}-money", 1)])
    value = {"total": {"amount": 12.5}, "note": "é"}
    deserializer = JSONDeserializer(None, schema_registry_client=reader)
    return JSONSerializer(schema, registry, conf=config), deserializer, value, value, []


def protobuf(registry, reader, name, folder, config):
    (folder / f"{name}.proto").write_text('syntax = "proto3"; package shop; message Money { sint32 cents = 1; }')
    (folder / "order.proto").write_text(
        f'syntax = "proto3"; package shop; import "{name}.proto"; message First {{}} '
        "message Outer { message Order { Money total = 1; repeated string notes = 2; } }"
    )
    assert protoc.main(["protoc", f"-I{folder}", "--include_imports", f"-o{folder}/set", "order.proto"]) == 0
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString((folder / "set").read_bytes()).file:
        pool.Add(file)
    order = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Outer.Order"))
    ours = {"total": {"cents": -1230}, "notes": ["é"]}
    deserializer = ProtobufDeserializer(order, schema_registry_client=reader)
    theirs = json_format.ParseDict(ours, order())
    return ProtobufSerializer(order, registry, config), deserializer, theirs, ours, ["--schema-type=shop.Outer.Order"]


@pytest.mark.parametrize("in_header", [False, True])
@pytest.mark.parametrize("case", [avro, json_schema, protobuf])
def test_each_side_reads_what_the_other_writes(case, in_header, tmp_path, api, kafka_brokers, name):
    cli, kafka = Cli(tmp_path, api.url, kafka_brokers), {"bootstrap.servers": kafka_brokers}
    config = {"schema.id.serializer": header_schema_id_serializer if in_header else prefix_schema_id_serializer}
    # A client that has registered a Protobuf schema caches its text, where the deserializer wants a descriptor.
    writer, reader = (SchemaRegistryClient({"url": api.url}) for _ in range(2))
    serialize, deserialize, theirs, ours, flags = case(writer, reader, name, tmp_path, config)

    headers, producer = [], Producer(kafka)
    data = serialize(theirs, SerializationContext(name, MessageField.VALUE, headers))
    producer.produce(name, data, headers=headers, partition=0)
    assert producer.flush(30) == 0
    assert cli("topic", "consume", name, "--use-schema-registry", "-n", 1, "-f", "%v").json == ours

    flags += ["--schema-id-in-header"] * in_header
    cli("topic", "produce", name, "--schema-id", "topic", "-p", 0, *flags, input=json.dumps(ours))
    consumer = Consumer({**kafka, "group.id": name})
    consumer.assign([TopicPartition(name, 0, 1)])
    message = consumer.poll(30)
    consumer.close()
    assert (message.headers() or []) == headers
    assert deserialize(message.value(), SerializationContext(name, MessageField.VALUE, message.headers())) == theirs
