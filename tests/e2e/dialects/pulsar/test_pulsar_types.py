import base64
import enum
import json

import jsonschema_rs
import pytest
from google.protobuf import descriptor_pb2
from pulsar import schema as client

from tests.support.protoc import compile_set, record_class
from tests.support.pulsar import Topic, avro, native, pair, payload
from tests.support.server import record

PRIMITIVES = "BOOLEAN INT8 INT16 INT32 INT64 FLOAT DOUBLE STRING DATE TIME TIMESTAMP INSTANT LOCAL_DATE LOCAL_TIME"
STRING, INT32 = payload("STRING"), payload("INT32")

MONEY = 'syntax = "proto3"; package shop; message Money { int64 cents = 1; }'
ORDER = """syntax = "proto3"; package shop; import "common/money.proto"; import "google/protobuf/timestamp.proto";
message Line { string sku = 1; }
message Order { Money total = 1; google.protobuf.Timestamp at = 2; repeated Line lines = 3; map<string, int32> n = 4;
  optional string note = 5; }"""
IMPORTS = {"common/money.proto": MONEY}
JACKSON = {"type": "object", "id": "urn:jsonschema:Order", "properties": {"id": {"type": "any", "required": True}}}


class Colour(enum.Enum):
    red, green = 1, 2


class Address(client.Record):
    city = client.String(required=True)


class Customer(client.Record):
    _avro_namespace = "com.acme"
    name = client.String()
    # The client writes "default": null for this int.
    age = client.Integer(required=True, required_default=True)
    score = client.Double(default=1.5, required_default=True)
    colour = Colour
    home = Address()
    others = client.Array(Address())
    totals = client.Map(client.Long())
    photo = client.Bytes()


def sent_by(schema):
    info = schema.schema_info()
    return payload(info.schema_type().name, info.schema())


@pytest.mark.parametrize(
    "make",
    [
        lambda: client.AvroSchema(Customer),
        lambda: client.AvroSchema(None, schema_definition=json.loads(record("Order", "id"))),
        lambda: client.JsonSchema(Customer),
        client.StringSchema,
        lambda: client.ProtobufNativeSchema(record_class(compile_set(ORDER, IMPORTS).file, "shop.Order")),
        lambda: client.ProtobufNativeSchema(descriptor_pb2.FileDescriptorSet),
    ],
)
def test_what_pulsars_client_makes_comes_back_unchanged(topic, api, make):
    body = sent_by(make())
    assert (topic.upload(body), topic.upload(body), topic.find(body), topic.stored()) == (0, 0, 0, body)
    # What Confluent's API shows is a schema that it would take itself.
    shown = api.get(f"/subjects/{topic.quoted}/versions/1")
    fields = {name: shown[name] for name in ("schemaType", "references") if name in shown}
    assert api.register(f"{topic.quoted}-copy", shown["schema"], **fields)["id"] == shown["id"]


@pytest.mark.parametrize("type", [*PRIMITIVES.split(), "LOCAL_DATE_TIME", "EXTERNAL", "NONE"])
def test_a_type_without_a_text_follows_only_itself(topic, type):
    body = payload(type, owner="me")
    assert (topic.upload(body), topic.upload(payload(type)), topic.stored()) == (0, 0, body)
    assert topic.post(payload("INT16" if type == "INT8" else "INT8")).status == 409


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (sent_by(client.BytesSchema()), 406, "no schema"),
        (payload("AUTO_CONSUME"), 422, "only in clients"),
        (payload("YAML"), 422, "unknown schema type"),
        (payload("INT32", '"int"'), 422, "empty"),
        (payload("AVRO"), 422, "empty"),
        (payload("AVRO", '["null", "string"]'), 422, "union"),
        (payload("AVRO", '{"type": "Missing"}'), 422, "Missing"),
        (payload("JSON", '{"type": "record", "name": "R"}'), 422, "fields"),
        (payload("JSON", '{"type": ["x"]}'), 422, "type"),
        (payload("PROTOBUF", MONEY), 422, "JSON"),
        (payload("PROTOBUF_NATIVE", "{}"), 422, "fileDescriptorSet"),
        (native(MONEY, "shop.Other"), 422, "shop.Other"),
        (payload("KEY_VALUE", '{"key": ""}'), 422, "value"),
        (payload("KEY_VALUE", '{"key": "", "value": {"type": "int"}}'), 422, "value.schema.type"),
        (pair(pair(pair(pair(pair(INT32, INT32), INT32), INT32), INT32), INT32), 422, "nested"),
    ],
)
def test_what_pulsar_would_not_store_is_refused_with_the_cause(topic, body, status, cause):
    answer = topic.post(body)
    assert (answer.status, topic.versions()) == (status, [])
    assert cause in answer.json["reason"]


@pytest.mark.parametrize("type", ["JSON", "PROTOBUF"])
def test_types_written_in_avro_evolve_as_avro_but_stay_apart(topic, type):
    assert [topic.upload(avro("id", type=type)), topic.upload(avro("id", optional=["a"], type=type))] == [0, 1]
    assert [topic.post(body).status for body in (avro("id", "b", type=type), avro("id"))] == [409, 409]
    topic.set_strategy("ALWAYS_COMPATIBLE")
    assert (topic.upload(avro("id")), topic.get(0)["type"], topic.get(2)["type"]) == (2, type, "AVRO")


def test_a_version_from_another_dialect_keeps_the_topics_type(topic, api):
    topic.upload(avro("id", type="JSON") | {"properties": {"a": "b"}})
    api.register(topic.quoted, record("Order", "id", optional=["note"]))
    api.ok("DELETE", f"/subjects/{topic.quoted}/versions/1")
    api.ok("DELETE", f"/subjects/{topic.quoted}/versions/1?permanent=true")

    assert (topic.get()["type"], topic.get()["properties"]) == ("JSON", {"a": "b"})
    assert topic.find(avro("id", optional=["note"], type="JSON")) == 1


def test_another_dialect_cannot_widen_a_primitive(topic, api):
    topic.upload(INT32)
    topic.set_strategy("BACKWARD")
    assert api.get(f"/subjects/{topic.quoted}/versions/1")["schema"] == '"int"'
    assert (
        api.ok("POST", f"/compatibility/subjects/{topic.quoted}/versions", {"schema": '"long"'})["is_compatible"]
        is False
    )
    assert api.send("POST", f"/subjects/{topic.quoted}/versions", {"schema": '"long"'}).status == 409


def test_native_protobuf_is_text_with_references_elsewhere(topic, api):
    topic.upload(native(ORDER, "shop.Order", IMPORTS))
    assert topic.upload(native(ORDER, "shop.Order", IMPORTS, reverse=True)) == 0

    shown = api.get(f"/subjects/{topic.quoted}/versions/1")
    assert (shown["schemaType"], [r["name"] for r in shown["references"]]) == ("PROTOBUF", ["common/money.proto"])
    assert "message Order" in shown["schema"]
    topic.delete("force=true")
    assert api.get(f"/subjects?deleted=true&subjectPrefix={topic.quoted}") == []


def test_native_protobuf_gets_the_full_check_and_keeps_its_root(topic):
    topic.upload(native(ORDER, "shop.Order", IMPORTS))
    refused = [
        native(ORDER, "shop.Line", IMPORTS),
        native(ORDER.replace("string sku", "double sku"), "shop.Order", IMPORTS),
        native(ORDER, "shop.Order", {"common/money.proto": MONEY.replace("int64", "string")}),
    ]
    assert [topic.post(body).status for body in refused] == [409] * 3
    assert topic.upload(native(ORDER, "shop.Order", {"common/money.proto": MONEY.replace("}", "bool b = 2; }")})) == 1


def test_protobuf_from_confluents_api_is_a_whole_descriptor_set(api, name):
    api.register(f"{name}-money", MONEY, schemaType="PROTOBUF")
    reference = {"name": "common/money.proto", "subject": f"{name}-money", "version": 1}
    api.register(name, "// Orders.\n" + ORDER, schemaType="PROTOBUF", references=[reference])
    topic = Topic(api, "public", "default", name)

    bundle = json.loads(topic.get()["data"])
    files = descriptor_pb2.FileDescriptorSet.FromString(base64.b64decode(bundle["fileDescriptorSet"])).file
    assert (topic.get()["type"], bundle["rootMessageTypeName"]) == ("PROTOBUF_NATIVE", "shop.Line")
    assert record_class(files, "shop.Order")(total={"cents": 5}).total.cents == 5
    assert (topic.upload(topic.stored()), topic.upload(native(ORDER, "shop.Line", IMPORTS))) == (0, 0)


def test_json_schema_is_legacy_json_with_its_references_written_in(api, name):
    api.register(f"{name}-id", '{"type": "integer"}', schemaType="JSON")
    text = json.dumps({"type": "object", "properties": {"id": {"$ref": "id.json"}}})
    api.register(name, text, schemaType="JSON", references=[{"name": "id.json", "subject": f"{name}-id", "version": 1}])
    topic = Topic(api, "public", "default", name)

    validator = jsonschema_rs.Draft7Validator(json.loads(topic.get()["data"]))
    assert (topic.get()["type"], validator.is_valid({"id": 1}), validator.is_valid({"id": "1"})) == (
        "JSON",
        True,
        False,
    )
    assert topic.upload(topic.stored()) == 0
    assert topic.post(payload("JSON", '{"type": "object", "properties": {"id": {"type": "string"}}}')).status == 409
    assert topic.post(avro("id", type="JSON")).status == 409


def test_jacksons_schemas_may_change_only_their_documentation(topic):
    changes = [{}, {"description": "An order"}, {"properties": {}}, {"id": "urn:jsonschema:Other"}]
    bodies = [JACKSON | change for change in changes]
    assert [topic.post(payload("JSON", json.dumps(body))).status for body in bodies] == [200, 200, 409, 409]


def test_a_pair_is_checked_side_by_side_and_is_a_record_elsewhere(topic, api):
    first = pair(STRING, avro("id"))
    assert (topic.upload(first), topic.stored(), topic.upload(pair(STRING, avro("id", optional=["a"])))) == (
        0,
        first,
        1,
    )
    refused = [pair(INT32, avro("id")), pair(STRING, avro("id", "b")), pair(STRING, avro("id", type="JSON"))]
    assert [topic.post(body).status for body in refused] == [409] * 3

    shown = json.loads(api.get(f"/subjects/{topic.quoted}/versions/1")["schema"])
    assert [field["name"] for field in shown["fields"]] == ["key", "value"]
    shown["fields"][1]["type"] = json.loads(record("Order", "id", optional=["c"]))
    api.register(topic.quoted, json.dumps(shown))
    assert (topic.get()["type"], topic.find(pair(STRING, avro("id", optional=["c"])))) == ("KEY_VALUE", 2)


def test_two_pairs_of_primitives_are_not_duplicates(topic):
    topic.upload(pair(INT32, STRING))
    assert (topic.find(pair(payload("INT8"), STRING)), topic.find(pair(INT32, STRING))) == (-1, 0)


@pytest.mark.parametrize(
    ("first", "compatible", "breaking"),
    [
        [pair(avro("k"), value) for value in (avro("id"), avro("id", optional=["a"]), avro("id", "b"))],
        [pair(INT32, pair(STRING, value)) for value in (avro("id"), avro("id", optional=["a"]), avro("id", "b"))],
        [
            pair(STRING, native(text, "shop.Money"))
            for text in (MONEY, MONEY.replace("}", "bool b = 2; }"), MONEY.replace("int64", "string"))
        ],
    ],
)
def test_a_pair_that_is_no_avro_record_is_checked_too_and_hidden_elsewhere(topic, api, first, compatible, breaking):
    assert (topic.upload(first), topic.upload(compatible), topic.stored(0)) == (0, 1, first)
    assert "In the value" in topic.post(breaking).json["reason"]

    group = topic.group.replace("/", "%2F")
    for path in (f"/subjects/{topic.quoted}/versions/1", f"/apis/registry/v3/groups/{group}/artifacts/orders"):
        assert api.send("GET", path).status == 404
    topic.set_strategy("ALWAYS_COMPATIBLE")
    assert api.send("POST", f"/subjects/{topic.quoted}/versions", {"schema": '"int"'}).status == 422
