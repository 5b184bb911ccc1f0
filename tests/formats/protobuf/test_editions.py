from base64 import b64decode, b64encode

import pytest
from google.protobuf import descriptor_pb2

from schemary.formats.errors import InvalidSchema
from schemary.formats.protobuf.schema import ProtobufSchema
from tests.support.protoc import INCLUDES, compile_set

SHIPPED = sorted(path.relative_to(INCLUDES[0]).as_posix() for path in INCLUDES[0].rglob("*.proto"))
LANGUAGES = """edition = "2024"; package memo;
    import "google/protobuf/cpp_features.proto";
    import "google/protobuf/go_features.proto";
    import "google/protobuf/java_features.proto";
    option features.(pb.go).strip_enum_prefix = STRIP_ENUM_PREFIX_STRIP;
    option features.field_presence = IMPLICIT;
    option features.(pb.go).api_level = API_HYBRID;
    message Note {
        option features.(pb.java).nest_in_file_class = YES;
        string text = 1 [features.(pb.cpp).string_type = CORD];
    }
    enum Mood { option features.(pb.java).large_enum = true; MOOD_CALM = 0; }
"""
FEATURES = """edition = "2023"; package memo;
    option features.utf8_validation = NONE;
    option features.enum_type = CLOSED;
    message Note {
        Note next = 1 [features.message_encoding = DELIMITED, deprecated = true];
        int32 n = 2 [features = { field_presence: LEGACY_REQUIRED }];
        map<string, string> labels = 3 [features.utf8_validation = VERIFY];
    }
    enum Mood { option features.enum_type = OPEN; CALM = 0; }
"""


def parse(text):
    return ProtobufSchema.parse(text, {})


def as_a_client_sends(text):
    proto = compile_set(text).file[-1]
    for message in proto.message_type:
        for field in message.field:
            field.ClearField("json_name")
    return b64encode(proto.SerializeToString()).decode()


@pytest.mark.parametrize("path", SHIPPED)
def test_a_file_that_ships_with_protoc_needs_no_reference(path):
    text = f'edition = "2023"; import "{path}"; message Note {{ string text = 1; }}'
    assert ProtobufSchema.imports(text) == []
    assert parse(text).codec().decode(b"\n\x02hi") == {"text": "hi"}


def test_a_languages_features_are_encoded_as_protoc_does():
    ours = descriptor_pb2.FileDescriptorProto.FromString(b64decode(parse(LANGUAGES).render("serialized")))
    theirs = compile_set(LANGUAGES).file[-1]
    assert (ours.options, ours.enum_type) == (theirs.options, theirs.enum_type)
    assert ours.message_type[0].options == theirs.message_type[0].options
    assert ours.message_type[0].field[0].options == theirs.message_type[0].field[0].options


@pytest.mark.parametrize("text", [FEATURES, LANGUAGES])
def test_a_text_and_its_descriptor_have_one_normal_form(text):
    normal = parse(text).normalized()
    assert parse(as_a_client_sends(text)).normalized() == normal == parse(normal).normalized()
    assert compile_set(normal).file[-1].options == compile_set(text).file[-1].options


def test_an_enum_may_reserve_one_number_as_apicurios_serializer_prints_it():
    schema = parse('syntax = "proto3"; enum State { NEW = 0; reserved 2 to 1; } message M { State state = 1; }')
    assert "reserved 2;" in schema.text
    assert schema.codec().decode(b"") is not None
    for text in ("enum State { NEW = 0; reserved 3 to 1; }", "message M { reserved 2 to 1; }"):
        with pytest.raises(InvalidSchema, match="not a range"):
            parse(text)
