"""Apicurio's Java serializers, and Confluent's for Go and JavaScript, in all three formats.

Each client's program takes a line of JSON with a topic, a schema and a value. It serializes the value, and reads it
back with a deserializer that has nothing cached. It answers with the `payload`, the `headers` and what it `read`, or
with the serializer's `error`.
"""

import json
from base64 import b64decode, b64encode
from pathlib import Path

import confluent_kafka
import pytest

from tests.support.apicurio import V2, V3
from tests.support.cli import Cli
from tests.support.java import JavaProgram
from tests.support.kafka_clients import create_topic
from tests.support.programs import go_program, npm_modules, running
from tests.support.protoc import compile_set
from tests.support.server import Http

HERE = Path(__file__).parent
FORMATS = ["AVRO", "JSON", "PROTOBUF"]
APICURIO = {"apicurio2": V2, "apicurio3": V3}

ORDER = {"id": "é 🧾", "customer": {"name": "Ann"}}
VALUES = {"first": ORDER, "wider": ORDER | {"note": "gift"}, "broken": ORDER | {"id": True}}
IMPORTS = {
    "shop/options.proto": """syntax = "proto3"; package shop; import "google/protobuf/descriptor.proto";
        extend google.protobuf.FieldOptions { bool personal = 50001; }
        extend google.protobuf.MessageOptions { string owner = 50002; }""",
    "shop/customer.proto": """syntax = "proto3"; package shop; import "shop/options.proto";
        message Customer { string name = 1 [(personal) = true]; }""",
}
# The JavaScript client asks for an import's imports as text, and then reads them as descriptors.
FLAT_IMPORTS = IMPORTS | {
    "shop/customer.proto": 'syntax = "proto3"; package shop; message Customer { string name = 1; }'
}


def avro_schema(revision):
    customer = {"type": "record", "name": "Customer", "fields": [{"name": "name", "type": "string"}]}
    fields = [{"name": "id", "type": "boolean" if revision == "broken" else "string"}]
    fields.append({"name": "customer", "type": customer})
    if revision == "wider":
        fields.append({"name": "note", "type": ["null", "string"], "default": None})
    return json.dumps({"type": "record", "name": "Order", "namespace": "shop", "fields": fields})


def json_schema(revision):
    properties = {"id": {"type": "boolean" if revision == "broken" else "string"}, "customer": {"type": "object"}}
    if revision == "wider":
        properties["note"] = {"type": "string"}
    draft = "http://json-schema.org/draft-07/schema#"
    return json.dumps({"$schema": draft, "type": "object", "properties": properties, "additionalProperties": False})


def protobuf_schema(revision):
    return f"""syntax = "proto3"; package shop;
        import "google/protobuf/timestamp.proto"; import "shop/customer.proto"; import "shop/options.proto";
        enum State {{ NEW = 0; SENT = 1; reserved 2; }}
        message Receipt {{ string text = 1; }}
        message Order {{
          option (owner) = "sales";
          {"bool" if revision == "broken" else "string"} id = 1 [(personal) = false];
          Customer customer = 2;
          State state = 3;
          google.protobuf.Timestamp at = 4;
          map<string, int32> counts = 5;
          oneof payment {{ string card = 6; string iban = 7; }}
          {"optional string note = 8;" if revision == "wider" else ""}
          reserved 20, 30 to 40;
        }}"""


SCHEMAS = {"AVRO": avro_schema, "JSON": json_schema, "PROTOBUF": protobuf_schema}


class Client:
    def __init__(self, name, program, api):
        self.name, self.program, self.api = name, program, api

    def write(self, format, topic, revision, *, register=True, headers=False, **more):
        schema = SCHEMAS[format](revision)
        request = {"format": format, "topic": topic, "revision": revision, "schema": schema, "value": VALUES[revision]}
        if format == "PROTOBUF":
            files = compile_set(schema, FLAT_IMPORTS if self.name == "javascript" else IMPORTS, "shop/order.proto")
            request["descriptors"] = b64encode(files.SerializeToString()).decode()
        return self.program.ask(request | {"register": register, "headers": headers} | more)

    def versions(self, topic):
        return self.api.get(f"/subjects/{topic}-value/versions")


def command_of(name, url, folder, worker_id):
    if name in APICURIO:
        return *JavaProgram(HERE / "ApicurioSerializers.java", HERE / name / "pom.xml").command, url + APICURIO[name]
    if name == "go":
        return go_program(HERE / "confluent_go", folder / "serializers"), url
    modules = npm_modules("@confluentinc/schemaregistry@1.10.1", worker_id)
    return "node", HERE / "confluent_serializers.cjs", modules, url


@pytest.fixture(scope="module", params=[*APICURIO, "go", "javascript"])
def client(request, schemary_session_registry, tmp_path_factory, worker_id):
    """All share one registry, so each finds the imports as the others have printed them."""
    url = schemary_session_registry.url
    with running(*command_of(request.param, url, tmp_path_factory.mktemp("client"), worker_id)) as program:
        yield Client(request.param, program, Http(url))


# A first run downloads the client and compiles it.
pytestmark = pytest.mark.timeout(900)


@pytest.mark.parametrize("format", FORMATS)
def test_a_schema_is_registered_once_evolves_and_is_refused_a_breaking_change(client, format, name):
    for revision in ("first", "first", "wider"):
        reply = client.write(format, name, revision)
        assert reply.get("read") == VALUES[revision], reply
    assert client.versions(name) == [1, 2]

    refusal = client.write(format, name, "broken")["error"]
    assert (f"{name}-value" in refusal, "BACKWARD" in refusal) == (True, True), refusal
    assert client.versions(name) == [1, 2]


@pytest.mark.parametrize("format", FORMATS)
def test_a_serializer_that_may_not_register_finds_its_schema(client, format, name):
    # Apicurio 2.x looks Avro up with references, so it has to register it so. 3.x looks it up with them written out.
    config = {"apicurio.registry.dereference-schema": False, "apicurio.registry.canonicalize": True}
    assert "error" in client.write(format, name, "first", register=False, config=config)
    registered = client.write(format, name, "first", config=config)
    assert registered.get("read") == ORDER, registered
    found = client.write(format, name, "first", register=False, config=config)
    assert found.get("read") == ORDER, found
    # Only the IDs are compared, since Go writes Protobuf's fields in any order.
    prefix = slice(9 if client.name == "apicurio2" else 5)
    assert b64decode(found["payload"])[prefix] == b64decode(registered["payload"])[prefix]


@pytest.mark.parametrize("format", FORMATS)
def test_topic_consume_reads_a_record_with_its_id_in_the_payload_or_in_a_header(
    client, format, kafka_brokers, tmp_path
):
    topic, producer = create_topic(kafka_brokers), confluent_kafka.Producer({"bootstrap.servers": kafka_brokers})
    for in_header in (False, True):
        reply = client.write(format, topic, "first", headers=in_header)
        assert (reply.get("read"), bool(reply.get("headers"))) == (ORDER, in_header), reply
        headers = {key: b64decode(value) for key, value in reply["headers"].items()}
        producer.produce(topic, b64decode(reply["payload"]), headers=headers)
    assert producer.flush(30) == 0

    cli = Cli(tmp_path, client.api.url, kafka_brokers)
    printed = cli("topic", "consume", topic, "--use-schema-registry", "-o", 0, "-n", 2, "-f", "%v\\n").out
    records = [json.loads(line) for line in printed.splitlines()]
    assert [{field: record[field] for field in ORDER} for record in records] == [ORDER, ORDER]
