"""Topics with planted records that a new version cannot read, and the stock deserializers that say which."""

import json
import random
from collections import Counter
from typing import NamedTuple

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tests.support.damage import RICH, damaged
from tests.support.kafka_clients import read_messages
from tests.support.usage import produce

SECRET = "ada@secret.example"


def avro(*symbols, **mail):
    state = {"type": "enum", "name": "State", "symbols": list(symbols)}
    fields = [{"name": "mail", "type": "string", **mail}, {"name": "state", "type": state}]
    return json.dumps({"type": "record", "name": "Order", "fields": fields})


def json_schema(*states, **mail):
    properties = {"mail": {"type": "string", **mail}, "state": {"enum": list(states)}}
    return json.dumps({"title": "Order", "type": "object", "properties": properties})


def protobuf(state):
    return f'syntax = "proto3"; message Order {{ string mail = 1; {state} state = 2; }}'


def message_class(state):
    file, kinds = (
        descriptor_pb2.FileDescriptorProto(name="o.proto", syntax="proto3"),
        descriptor_pb2.FieldDescriptorProto,
    )
    order = file.message_type.add(name="Order")
    for number, (name, kind) in enumerate((("mail", "string"), ("state", state)), 1):
        order.field.add(name=name, number=number, type=getattr(kinds, f"TYPE_{kind.upper()}"), label=1)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Order"))


class Change(NamedTuple):
    """A version, and a new one that reads its records unless their state is LOST."""

    new: str
    serializer: object
    deserializer: object
    value: object


def _protobuf_change():
    old = message_class("bytes")
    return Change(
        protobuf("string"),
        lambda client, conf: ProtobufSerializer(old, client, conf),
        lambda client: ProtobufDeserializer(message_class("string"), schema_registry_client=client),
        lambda state: old(mail=SECRET, state=state.encode() + b"\xff" * (state == "LOST")),
    )


CHANGES = {
    "AVRO": Change(
        avro("NEW", "PAID"),
        lambda client, conf: AvroSerializer(client, avro("NEW", "PAID", "LOST"), conf=conf),
        lambda client: AvroDeserializer(client, avro("NEW", "PAID")),
        lambda state: {"mail": SECRET, "state": state},
    ),
    "JSON": Change(
        json_schema("NEW", "PAID"),
        lambda client, conf: JSONSerializer(json_schema("NEW", "PAID", "LOST"), client, conf=conf),
        lambda client: JSONDeserializer(json_schema("NEW", "PAID"), schema_registry_client=client),
        lambda state: {"mail": SECRET, "state": state},
    ),
    "PROTOBUF": _protobuf_change(),
}


def plant(url, brokers, topic, format, *, part="value", records=600, partitions=3, damage=True):
    """IDs are in prefixes and in headers. Returns how many records there are of each kind."""
    change, client, chance = CHANGES[format], SchemaRegistryClient({"url": url}), random.Random(7)
    serializers = [
        change.serializer(client, conf) for conf in ({}, {"schema.id.serializer": header_schema_id_serializer})
    ]
    producer, planted = Producer({"bootstrap.servers": brokers}), Counter()
    damages = {
        "cut": lambda data: data[:-3],
        "garbled": lambda data: data[:6] + chance.randbytes(len(data) - 6),
        "flipped": lambda data: data[:-1] + chance.randbytes(1),
        "padded": lambda data: data + b"\0\1",
        "unframed": lambda data: b"plain text",
        "unknown": lambda data: b"\0\x7f\0\0\0" + data[5:],
        "empty": lambda data: b"",
        "null": lambda data: None,
    }
    for number in range(records):
        kind = chance.choices(["PAID", "LOST", *damages], [30, 2, *[int(damage)] * len(damages)])[0]
        context = SerializationContext(topic, part, [])
        data = serializers[kind in ("PAID", "LOST") and number % 2](
            change.value(kind if kind == "LOST" else "PAID"), context
        )
        fields = {"value": b"v", part: damages.get(kind, bytes)(data)}
        producer.produce(topic, partition=number % partitions, headers=context.headers, **fields)
        planted[kind] += 1
    assert producer.flush(30) == 0
    return planted


def rejected(url, brokers, topic, format, *, part="value", partitions=3):
    """The partition and offset of each record that the stock deserializer rejects, with the new version as reader."""
    deserialize, found = CHANGES[format].deserializer(SchemaRegistryClient({"url": url})), set()
    for message in read_messages(brokers, topic, partitions):
        try:
            deserialize(getattr(message, part)(), SerializationContext(topic, part, message.headers() or []))
        except Exception:
            found.add((message.partition(), message.offset()))
    return found


def connect(api, brokers, name):
    api.ok("POST", "/api/v1/connections", {"name": name, "cluster": {"address": brokers}})


def impact(api, subject, schema, format="AVRO", **options):
    return api.ok("POST", f"/api/v1/subjects/{subject}/impact", {"schema": schema, "schemaType": format, **options})


def check_counts(api, brokers, topic, format, part):
    planted = plant(api.url, brokers, topic, format, part=part)
    stock = rejected(api.url, brokers, topic, format, part=part)
    found = impact(api, f"{topic}-{part}", CHANGES[format].new, format, records="all", connection=topic)

    (read,) = found["topics"]
    assert (found["outcome"], read["problem"], read["read"], read["sampled"]) == ("breaks", None, 600, False)
    assert read["unreadable"] == len(stock) > planted["LOST"] + planted["unframed"] + planted["unknown"]
    # A flipped byte can make another valid record.
    assert 0 < planted["LOST"] <= read["unreadable"] - read["malformed"] <= planted["LOST"] + planted["flipped"]
    assert {each["fate"] for each in read["examples"]} >= {"unreadable", "malformed"}
    assert all((e["partition"], e["offset"]) in stock for e in read["examples"] if e["fate"] != "misread")


def check_each_record(api, brokers, topic, format, count):
    """Those that the stock deserializer reads are counted first, so that no two mistakes can cancel out."""
    rich, subject = RICH[format], f"{topic}-value"
    id = api.register(subject, rich.old, schemaType=format)["id"]
    deserialize, good, bad = rich.deserializer(SchemaRegistryClient({"url": api.url})), [], []
    for data in damaged(format, id, random.Random(3), count):
        try:
            deserialize(data, SerializationContext(topic, "value", []))
            good.append(data)
        except Exception:
            bad.append(data)
    assert min(len(good), len(bad)) > count // 20

    for partition, values, expected in ((0, good, (len(good), 0)), (1, bad, (len(good + bad), len(bad)))):
        assert not produce(brokers, topic, values, partition=partition)
        (read,) = impact(api, subject, rich.new, format, records="all", connection=topic)["topics"]
        assert (read["read"], read["unreadable"], read["unchecked"]) == (*expected, 0)
    assert {each["fate"] for each in read["examples"] if each["partition"] == 1} == {"unreadable", "malformed"}
