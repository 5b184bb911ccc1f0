"""A descriptor's custom options, as Confluent's serializer sends them and as protoc encodes them."""

from base64 import b64decode, b64encode

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2 as pb
from grpc_tools import protoc
from protovalidate._gen.buf.validate import validate_pb

from schemary.formats.protobuf.schema import ProtobufSchema
from tests.support.protoc import INCLUDES, compile_set, record_class
from tests.support.server import Http

VALIDATE = "buf/validate/validate.proto"


@pytest.fixture
def person(tmp_path):
    """Gives the class of a message whose `age` has the options given."""
    buf = pb.FileDescriptorProto.FromString(validate_pb.desc().proto.to_binary())
    (tmp_path / "buf.bin").write_bytes(pb.FileDescriptorSet(file=[buf]).SerializeToString())

    def compiled(options):
        (tmp_path / "person.proto").write_text(
            f'syntax = "proto3"; package hr; import "{VALIDATE}"; message Person {{ int32 age = 1 {options}; }}'
        )
        arguments = [f"-I{tmp_path}", f"-I{INCLUDES[0]}", f"--descriptor_set_in={tmp_path / 'buf.bin'}"]
        assert not protoc.main(["protoc", *arguments, "--include_imports", f"-o{tmp_path / 'out'}", "person.proto"])
        return record_class(pb.FileDescriptorSet.FromString((tmp_path / "out").read_bytes()).file, "hr.Person")

    return compiled


def at_least(age):
    return f"[(buf.validate.field).int32.gte = {age}]"


def schema_id(url, topic, kind, **config):
    context = SerializationContext(topic, MessageField.VALUE)
    with SchemaRegistryClient({"url": url}) as client:
        config["subject.name.strategy.type"] = "TOPIC"
        data = ProtobufSerializer(kind, client, config)(kind(age=30), context)
    with SchemaRegistryClient({"url": url}) as client:
        assert ProtobufDeserializer(kind, {"subject.name.strategy.type": "TOPIC"}, client)(data, context).age == 30
    return int.from_bytes(data[1:5])


def test_each_constraint_gets_a_version_that_holds_it(schemary_session_registry, person, name):
    url = schemary_session_registry.url
    kinds = [person(options) for options in ("", at_least(18), at_least(21))]
    ids = [schema_id(url, name, kind) for kind in kinds]
    assert len(set(ids)) == 3
    assert [schema_id(url, name, kind, **{"auto.register.schemas": False}) for kind in kinds] == ids
    for id, kind in zip(ids, kinds, strict=True):
        served = pb.FileDescriptorProto.FromString(
            b64decode(Http(url).get(f"/schemas/ids/{id}?format=serialized")["schema"])
        )
        sent = kind.DESCRIPTOR.fields[0].GetOptions()
        assert served.message_type[0].field[0].options.SerializeToString() == sent.SerializeToString()


def test_a_version_without_its_options_is_found_until_they_change(schemary_session_registry, person, name):
    url, subject = schemary_session_registry.url, f"{name}-value"
    api, adult = Http(url), person(at_least(18))
    old = schema_id(url, f"{name}-bare", person(""))
    api.ok("PUT", f"/mode/{subject}", {"mode": "IMPORT"})
    api.ok("POST", f"/subjects/{subject}/versions", api.get(f"/schemas/ids/{old}") | {"id": old, "version": 1})
    api.ok("PUT", f"/mode/{subject}", {"mode": "READONLY"})
    assert schema_id(url, name, adult) == old
    api.ok("PUT", f"/mode/{subject}", {"mode": "READWRITE"})
    assert [schema_id(url, name, adult), schema_id(url, name, adult)] == [old, old]

    new = schema_id(url, name, person(at_least(21)))
    assert "gte: 21" in api.get(f"/schemas/ids/{new}")["schema"]
    assert schema_id(url, name, adult, **{"auto.register.schemas": False}) == schema_id(url, name, adult) == old
    assert api.get(f"/subjects/{subject}/versions") == [1, 2]


def test_options_of_every_type_and_place_compile_back_to_the_same_bytes():
    places = ("File", "Message", "Field", "Oneof", "Enum", "EnumValue", "Service", "Method", "ExtensionRange")
    extends = " ".join(f"extend google.protobuf.{p}Options {{ optional All on_{p.lower()} = 5000; }}" for p in places)
    declared = f"""syntax = "proto2"; package o; import "google/protobuf/descriptor.proto"; {extends}
        enum E {{ A = 0; B = -1; }}
        message All {{
          optional int32 i = 1; optional uint64 u = 2; optional sint64 s = 3; optional sfixed32 x = 4;
          repeated float f = 5 [packed = true]; repeated double d = 6; optional bool b = 7; optional string t = 8;
          optional bytes y = 9; repeated E e = 10 [packed = true]; map<string, All> m = 11; repeated All r = 12;
          optional group G = 13 {{ optional int32 n = 1; }} extensions 100 to 200;
        }}
        extend All {{ optional string more = 100; }}
        extend google.protobuf.FieldOptions {{ repeated string label = 5001; }}"""
    value = r"""{i: -1 u: 18446744073709551615 s: -5 x: -7 f: [0.1, -inf, 1e30] d: [1e-300, nan, -0.0] b: false
        t: "é\n\"" y: "\377\0" e: [A, B] m: {key: "k" value: {i: 0}} r: [{}, {b: true}] G {n: 1} [o.more]: "x"}"""
    text = f"""syntax = "proto2"; package p; import "o.proto"; option (o.on_file) = {value};
        message M {{
          option (o.on_message).i = 1;
          optional int32 a = 1 [default = 3, (o.on_field) = {value}, (o.label) = "x",
            (o.label) = "y", deprecated = true];
          oneof c {{ option (o.on_oneof) = {{}}; int32 b = 2; }}
          extensions 5 to 9 [(o.on_extensionrange).i = 2];
        }}
        enum N {{ option (o.on_enum).i = 3; Z = 0 [(o.on_enumvalue).i = 4]; }}
        service S {{ option (o.on_service).i = 5; rpc R (M) returns (M) {{ option (o.on_method).i = 6; }} }}"""
    *_, options, sent = compile_set(text, {"o.proto": declared}).file
    references = {"o.proto": ProtobufSchema.parse(b64encode(options.SerializeToString()).decode(), {})}
    printed = ProtobufSchema.parse(b64encode(sent.SerializeToString()).decode(), references).text
    assert compile_set(printed, {"o.proto": declared}).file[-1].SerializeToString() == sent.SerializeToString()
    assert ProtobufSchema.parse(printed, references).text == printed
