"""Confluent's own Python client and serializers, unmodified, against a server process."""

import importlib
import json
import sys

import grpc_tools
import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from grpc_tools import protoc

from tests.support.server import record

ORDER = {"id": "A-1", "customer": {"email": "buyer@example.com"}}
PROTOS = {
    "serializers/customer.proto": 'syntax = "proto3"; package serializers; message Customer { string email = 1; }',
    "serializers/order.proto": """
        syntax = "proto3";
        package serializers;
        import "serializers/customer.proto";
        import "google/protobuf/timestamp.proto";
        message Unused {}
        message Order {
          string id = 1;
          Customer customer = 2;
          google.protobuf.Timestamp at = 3;
          map<string, int64> counts = 4;
          optional string note = 5;
        }
    """,
}


@pytest.fixture
def connect(api):
    """Each client is new, so that nothing comes from another's cache."""
    return lambda: SchemaRegistryClient({"url": api.url})


@pytest.fixture(scope="module")
def order_class(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protos")
    (folder / "serializers").mkdir()
    for path, text in PROTOS.items():
        (folder / path).write_text(text)
    assert (
        protoc.main(["", f"-I{folder}", f"-I{grpc_tools.__path__[0]}/_proto", f"--python_out={folder}", *PROTOS]) == 0
    )
    sys.path.insert(0, str(folder))
    yield importlib.import_module("serializers.order_pb2").Order
    sys.path.remove(str(folder))


def avro(connect, name, order_class):
    connect().register_schema(f"{name}-customer", Schema(record("Customer", "email"), "AVRO"))
    fields = [{"name": "id", "type": "string"}, {"name": "customer", "type": "Customer"}]
    text = json.dumps({"type": "record", "name": "Order", "fields": fields})
    schema = Schema(text, "AVRO", [SchemaReference("Customer", f"{name}-customer", 1)])
    return lambda conf: AvroSerializer(connect(), schema, conf=conf), AvroDeserializer(connect()), ORDER


def json_schema(connect, name, order_class):
    customer = {"type": "object", "properties": {"email": {"type": "string"}}, "required": ["email"]}
    connect().register_schema(f"{name}-customer", Schema(json.dumps(customer), "JSON"))
    text = json.dumps({"title": "Order", "properties": {"id": {"type": "string"}, "customer": {"$ref": "customer"}}})
    schema = Schema(text, "JSON", [SchemaReference("customer", f"{name}-customer", 1)])
    reader = JSONDeserializer(None, schema_registry_client=connect())
    return lambda conf: JSONSerializer(schema, connect(), conf=conf), reader, ORDER


def protobuf(connect, name, order_class):
    order = order_class(**ORDER, at={"seconds": 1_700_000_000}, counts={"a": 1}, note="")
    reader = ProtobufDeserializer(order_class, schema_registry_client=connect())
    return lambda conf: ProtobufSerializer(order_class, connect(), conf=conf), reader, order


@pytest.mark.parametrize("format", [avro, json_schema, protobuf])
@pytest.mark.parametrize(
    "conf",
    [
        {},
        {"normalize.schemas": True},
        {"auto.register.schemas": False},
        {"auto.register.schemas": False, "use.latest.version": True},
        {"schema.id.serializer": header_schema_id_serializer},
    ],
    ids=["registering", "normalizing", "looking up", "latest", "in a header"],
)
def test_a_record_with_a_reference_round_trips(connect, name, order_class, format, conf):
    writer, reader, value = format(connect, name, order_class)
    writer({"normalize.schemas": "normalize.schemas" in conf})(value, SerializationContext(name, MessageField.VALUE))
    context = SerializationContext(name, MessageField.VALUE, [])
    assert reader(writer(conf)(value, context), context) == value
    assert bool(context.headers) == ("schema.id.serializer" in conf)
    assert connect().get_versions(f"{name}-value") == [1]
    assert connect().get_latest_version(f"{name}-value").schema.references


def test_use_latest_version_writes_with_the_evolved_schema(connect, name):
    connect().register_schema(f"{name}-value", Schema(record("R", "a"), "AVRO"))
    connect().register_schema(f"{name}-value", Schema(record("R", "a", optional=["b"]), "AVRO"))
    writer = AvroSerializer(connect(), conf={"auto.register.schemas": False, "use.latest.version": True})
    context = SerializationContext(name, MessageField.VALUE)
    assert AvroDeserializer(connect())(writer({"a": "x"}, context), context) == {"a": "x", "b": None}


def test_a_producer_with_a_breaking_schema_is_told_why(connect, name):
    context = SerializationContext(name, MessageField.VALUE)
    AvroSerializer(connect(), record("R", "a"))({"a": "x"}, context)
    with pytest.raises(SchemaRegistryError, match="default") as refusal:
        AvroSerializer(connect(), record("R", "a", "b"))({"a": "x", "b": "y"}, context)
    assert refusal.value.error_code == 40901


def test_the_client_configures_checks_and_deletes(connect, name):
    client = connect()
    id = client.register_schema(name, Schema(record(name, "a"), "AVRO"))
    client.set_compatibility(name, "FORWARD")
    assert client.get_compatibility(name) == "FORWARD"
    assert client.test_compatibility(name, Schema(record(name, "a", "b"), "AVRO"))
    assert not client.test_compatibility_all_versions(name, Schema(record(name), "AVRO"))
    assert client.get_subjects_by_schema_id(id) == [name]
    assert client.delete_subject(name) == client.delete_subject(name, permanent=True) == [1]
    assert name not in client.get_subjects()
