from base64 import b64decode, b64encode
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2 as pb

from schemary.formats.errors import InvalidSchema
from schemary.formats.protobuf.bundles import from_descriptor_set, to_descriptor_set
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.formats.protobuf.syntax import builtin
from tests.support.protoc import INCLUDES, compile_set, record_class

FILES = sorted((Path(__file__).parent / "files").glob("*.proto"))
each_file = pytest.mark.parametrize("text", [f.read_text(encoding="utf-8") for f in FILES], ids=[f.stem for f in FILES])

BERTH = 'syntax = "proto3"; package yard; message Berth { int32 number = 1; }'
CALL = 'syntax = "proto3"; package yard; import "berth.proto"; message Call { Berth berth = 1; }'


def parse(text, **references):
    return ProtobufSchema.parse(text, {f"{name}.proto": parse(source) for name, source in references.items()})


def ours(schema):
    return pb.FileDescriptorSet.FromString(to_descriptor_set(schema, "main.proto")).file[-1]


def served(schema):
    return pb.FileDescriptorProto.FromString(b64decode(schema.render("serialized")))


def as_base64(proto):
    return b64encode(proto.SerializeToString()).decode()


@each_file
def test_descriptor_equals_protocs(text):
    assert ours(parse(text)) == compile_set(text).file[-1]


@pytest.mark.parametrize("name", ["descriptor", "struct", "type", "api"])
def test_protobufs_own_files_compile_as_protoc_compiles_them(name):
    text = (INCLUDES[0] / f"google/protobuf/{name}.proto").read_text(encoding="utf-8")
    expected = compile_set(text).file[-1]
    # In descriptor.proto alone, protoc leaves empty options behind where it strips declarations.
    for span in (span for message in expected.message_type for span in message.extension_range):
        if not span.options.ByteSize():
            span.ClearField("options")
    assert ours(parse(text)) == expected


@each_file
def test_printed_and_normal_text_are_stable_and_satisfy_protoc(text):
    schema = parse(text)
    assert parse(schema.text).text == schema.text
    assert parse(schema.normalized()).normalized() == schema.normalized()
    assert ours(parse(schema.text)) == compile_set(schema.text).file[-1]
    assert ours(parse(schema.normalized())) == compile_set(schema.normalized()).file[-1]


@each_file
def test_a_schema_sent_as_a_descriptor_writes_the_same_records(text):
    schema = parse(text)
    sent = parse(parse(as_base64(compile_set(text).file[-1])).text)
    assert list(sent.messages()) == list(schema.messages())
    for message in schema.messages():
        value = schema.sample(message)
        assert sent.codec(message).encode(value) == schema.codec(message).encode(value)
    assert not sent.compare(schema, "backward").findings
    assert not sent.compare(schema, "forward").findings


@each_file
def test_the_serialized_form_loads_in_a_client(text):
    schema = parse(text)
    for message in schema.messages():
        record = record_class([*compile_set(text).file[:-1], served(schema)], message)
        data = schema.codec(message).encode(schema.sample(message))
        assert record.FromString(data).SerializeToString(deterministic=True) == data


def test_the_serialized_form_is_confluents():
    assert b64decode(parse(CALL, berth=BERTH).render("serialized")) == (
        b'\n\x07default\x12\x04yard\x1a\x0bberth.proto"\x1a\n\x04Call\x12\x12\n\x05berth\x18\x01(\x0b2\x05Berthb\x06proto3'
    )


def test_message_indexes_point_into_the_serialized_form():
    text = 'syntax = "proto3"; message A { map<string, string> tags = 1; message B {} }'
    from_text, from_descriptor = parse(text), parse(parse(as_base64(compile_set(text).file[-1])).text)
    assert from_text.messages() == {"A": (0,), "A.B": (0, 0)}
    assert from_descriptor.messages() == {"A": (0,), "A.B": (0, 1)}
    for schema in (from_text, from_descriptor):
        assert served(schema).message_type[0].nested_type[schema.messages()["A.B"][1]].name == "B"


def test_confluents_options_survive_the_descriptor():
    schema = parse(
        'syntax = "proto3"; message A { string ssn = 1 '
        '[(confluent.field_meta) = {doc: "Secret", params: [{value: "2", key: "scale"}], tags: ["PII"]}]; }'
    )
    assert served(schema).dependency == ["confluent/meta.proto"]
    assert parse(schema.render("serialized")).text.endswith(schema.text.partition("message")[2])


@pytest.mark.parametrize("path", sorted(builtin.PATHS))
def test_every_built_in_file_imports_and_registers(path):
    schema = parse(f'syntax = "proto3"; import "{path}"; message A {{}}')
    assert ProtobufSchema.imports(schema.text) == []
    assert schema.codec().encode({}) == b""
    imported = pb.FileDescriptorSet.FromString(to_descriptor_set(schema, "main.proto")).file[-2]
    assert imported.name == path
    assert list(parse(parse(as_base64(imported)).text).file.types) == list(parse(as_base64(imported)).file.types)


def test_a_descriptor_set_becomes_a_schema_with_references_in_any_order():
    files = compile_set(CALL, {"berth.proto": BERTH}).file
    assert (
        to_descriptor_set(parse(CALL, berth=BERTH), "main.proto")
        == pb.FileDescriptorSet(file=files).SerializeToString()
    )
    source = from_descriptor_set(pb.FileDescriptorSet(file=reversed(files)).SerializeToString(), "main.proto")
    assert list(source.references) == ["berth.proto"]
    assert source.validate().codec().decode(b"\n\x02\x08\x07") == {"berth": {"number": 7}}


@pytest.mark.parametrize(
    ("files", "reason"),
    [([], "no file 'a'"), ([{"name": "a", "dependency": ["b"]}, {"name": "b", "dependency": ["a"]}], "cycle")],
)
def test_a_broken_descriptor_set_is_refused(files, reason):
    with pytest.raises(InvalidSchema, match=reason):
        from_descriptor_set(pb.FileDescriptorSet(file=files).SerializeToString(), "a")


def test_a_descriptors_names_cannot_add_to_its_text():
    with pytest.raises(InvalidSchema, match="where a name"):
        parse(as_base64(pb.FileDescriptorProto(message_type=[{"name": "A {} message B"}])))
