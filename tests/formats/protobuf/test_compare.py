import re
from base64 import b64decode

import pytest
from google.protobuf import json_format
from google.protobuf.message import DecodeError

from schemary.formats.levels import judge
from schemary.formats.protobuf.schema import ProtobufSchema
from tests.support.protoc import compile_set, record_class

TYPES = "message P { string city = 1; } message Q { int32 city = 1; } message R { string city = 1; } "
ENUM = "enum E { NONE = 0; ONE = 1; } "
PROTO2 = "/* proto2 */ "
CLOSED = PROTO2 + "optional F f = 1; enum F "
EXTENDED = PROTO2 + "extensions 100 to 199; extend M "
PROTO3 = 'syntax = "proto3"; '
EDITION = 'edition = "2023"; '


def source(body):
    if body.startswith(("syntax", "edition")):
        return body
    if "required" in body or body.startswith(PROTO2):
        return f'syntax = "proto2"; message M {{ {body} }}'
    return f'syntax = "proto3"; message M {{ {body} }} {TYPES} {ENUM}'


def parse(body):
    return ProtobufSchema.parse(source(body), {})


def outcome(example, writer, reader, writer_imports=None, reader_imports=None):
    """What protoc's classes make of an example."""
    written = record_class(compile_set(writer, writer_imports).file, example.message)
    record = written.FromString(b64decode(example.base64))
    assert record.IsInitialized()
    if "UTF8" not in writer.upper():
        assert json_format.ParseDict(example.json, written()) == record
    try:
        read = record_class(compile_set(reader, reader_imports).file, example.message).FromString(
            b64decode(example.base64)
        )
    except (KeyError, DecodeError):
        return "fails"
    if not read.IsInitialized():
        return "fails"
    return "intact" if meaning(read) == meaning(record) else "changes"


def meaning(record):
    defaults = {field.name: field.default_value for field in record.DESCRIPTOR.fields if not field.message_type}
    return json_format.MessageToDict(record), {name: value for name, value in defaults.items() if value}


BREAKING = [
    ("FIELD_SCALAR_KIND_CHANGED", "string id = 1; int32 age = 2;", "string id = 1; string age = 2;"),
    ("FIELD_SCALAR_KIND_CHANGED", "int32 a = 1;", "sint32 a = 1;"),
    ("FIELD_SCALAR_KIND_CHANGED", "fixed32 a = 1;", "float a = 1;"),
    ("FIELD_SCALAR_KIND_CHANGED", "map<string, E> a = 1;", "map<int32, E> a = 1;"),
    ("FIELD_SCALAR_KIND_CHANGED", "map<string, double> a = 1;", "map<string, float> a = 1;"),
    ("FIELD_KIND_CHANGED", "string a = 1;", "P a = 1;"),
    ("FIELD_KIND_CHANGED", "P a = 1;", "bytes a = 1;"),
    ("FIELD_KIND_CHANGED", "map<string, P> a = 1;", "repeated Q a = 1;"),
    ("FIELD_NAMED_TYPE_CHANGED", "P a = 1;", "Q a = 1;"),
    ("FIELD_NUMERIC_LABEL_CHANGED", "repeated int32 a = 1;", "optional int32 a = 1;"),
    ("MESSAGE_REMOVED", "message N { string name = 1; }", ""),
    ("REQUIRED_FIELD_ADDED", "required int32 a = 1;", "required int32 a = 1; required int32 b = 2;"),
    ("REQUIRED_FIELD_REMOVED", "required int32 a = 1; required int32 b = 2;", "required int32 a = 1;"),
    ("ONEOF_FIELD_REMOVED", "oneof o { int32 a = 1; P b = 2; }", "oneof o { int32 a = 1; }"),
    ("MULTIPLE_FIELDS_MOVED_TO_ONEOF", "int32 a = 1; P b = 2;", "oneof o { int32 a = 1; P b = 2; }"),
    ("FIELD_MOVED_TO_EXISTING_ONEOF", "oneof o { int32 a = 1; } E b = 2;", "oneof o { int32 a = 1; E b = 2; }"),
]
# Confluent passes these.
LOSSY = [
    ("FIELD_TYPE_NARROWED", "int64 a = 1;", "int32 a = 1;"),
    ("FIELD_TYPE_NARROWED", "sfixed32 a = 1;", "fixed32 a = 1;"),
    ("FIELD_TYPE_NARROWED", "bytes a = 1;", "string a = 1;"),
    ("FIELD_TYPE_NARROWED", "map<int64, P> a = 1;", "map<int32, P> a = 1;"),
    ("FIELD_NO_LONGER_REPEATED", "repeated string a = 1;", "string a = 1;"),
    ("FIELD_NUMBER_CHANGED", "int32 a = 1;", "int32 a = 2;"),
    (
        "FIELD_MADE_REQUIRED",
        "optional string a = 1; required int32 b = 2;",
        "required string a = 1; required int32 b = 2;",
    ),
    ("FIELD_TYPE_NARROWED", "int32 a = 1;", "uint64 a = 1;"),
    ("FIELD_TYPE_NARROWED", "E a = 1;", "bool a = 1;"),
    ("FIELD_TYPE_NARROWED", PROTO2 + "optional int32 f = 1;", CLOSED + "{ A = 0; }"),
    ("FIELD_TYPE_NARROWED", PROTO2 + "optional bytes a = 1;", PROTO2 + "optional string a = 1;"),
    ("FIELD_NO_LONGER_REPEATED", "repeated int32 a = 1;", "int32 a = 1;"),
    ("FIELD_NO_LONGER_REPEATED", "repeated P a = 1;", "P a = 1;"),
    ("FIELD_NUMBER_CHANGED", "int64 amount = 1; int64 fee = 2;", "int64 amount = 2; int64 fee = 1;"),
    ("FIELD_NUMBER_CHANGED", "int32 a = 1; int32 b = 2;", "reserved 1; int32 a = 2;"),
    ("FIELD_DEFAULT_CHANGED", PROTO3 + "message M { bool a = 1; }", PROTO2 + "optional bool a = 1 [default = true];"),
    ("FIELD_DEFAULT_CHANGED", CLOSED + "{ A = 1; B = 2; }", CLOSED + "{ B = 2; A = 1; }"),
    ("ENUM_CONST_NUMBER_CHANGED", CLOSED + "{ A = 1; B = 2; }", CLOSED + "{ A = 2; B = 1; }"),
    ("ENUM_CONST_NUMBER_CHANGED", "F f = 1; enum F { A = 0; B = 1; }", "F f = 1; enum F { A = 0; C = 1; B = 2; }"),
    ("ENUM_REPLACED", "E a = 1;", "F a = 1; enum F { NONE = 0; LARGE = 1; }"),
    ("CLOSED_ENUM_CONST_REMOVED", CLOSED + "{ A = 1; B = 2; }", CLOSED + "{ A = 1; }"),
    ("ENUM_OPENNESS_CHANGED", PROTO3 + "message M { optional F f = 1; enum F { A = 0; } }", CLOSED + "{ A = 0; }"),
    ("FIELD_SCALAR_KIND_CHANGED", EXTENDED + "{ optional int32 a = 100; }", EXTENDED + "{ optional sint32 a = 100; }"),
    ("FIELD_SCALAR_KIND_CHANGED", "oneof o { int32 a = 1; }", "string a = 1;"),
    ("FIELD_NUMBER_CHANGED", EXTENDED + "{ optional int32 a = 100; }", EXTENDED + "{ optional int32 a = 101; }"),
    (
        "FIELD_SCALAR_KIND_CHANGED",
        PROTO2 + "optional group G = 1 { optional int32 a = 1; }",
        PROTO2 + "optional group G = 1 { optional string a = 1; }",
    ),
    (
        "FIELD_MOVED_TO_EXISTING_ONEOF",
        "oneof o { int32 a = 1; } oneof p { int32 b = 2; }",
        "oneof o { int32 a = 1; int32 b = 2; }",
    ),
    (
        "UTF8_VALIDATION_CHANGED",
        EDITION + "message M { string a = 1 [features.utf8_validation = NONE]; }",
        EDITION + "message M { string a = 1; }",
    ),
]
AS_ADDED = {"REQUIRED_FIELD_ADDED": "REQUIRED_FIELD_REMOVED"}


@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize(("kind", "writer", "reader"), BREAKING + LOSSY)
def test_each_harmful_change_is_refused_with_a_record_that_shows_it(kind, writer, reader, direction):
    earlier, candidate = map(parse, (writer, reader) if direction == "backward" else (reader, writer))
    [finding] = candidate.compare(earlier, direction, explain=True).findings
    named = kind if direction == "backward" else AS_ADDED.get(kind, kind.replace("REMOVED", "ADDED"))
    assert (finding.kind, finding.direction) == (named, direction)
    assert finding.example.outcome == outcome(finding.example, source(writer), source(reader))
    assert [each.kind for each in candidate.compare(earlier, direction).findings] == [named]
    lenient = candidate.compare(earlier, direction, lenient=True, explain=True)
    assert bool(lenient.findings) == ((kind, writer, reader) in BREAKING)
    assert finding in (lenient.findings or lenient.warnings)


@pytest.mark.parametrize(
    ("kind", "writer", "reader"),
    [
        ("ENUM_CONST_REMOVED", "enum F { A = 0; B = 1; } F f = 1;", "enum F { A = 0; } F f = 1;"),
        ("ENUM_CONST_NUMBER_CHANGED", "enum Unused { A = 0; B = 1; }", "enum Unused { A = 0; B = 2; }"),
        ("FIELD_PRESENCE_CHANGED", "optional int32 a = 1;", "int32 a = 1;"),
        ("MESSAGE_MOVED", "message A {} message B {}", "message B {} message A {}"),
        ("STRING_VERIFICATION_CHANGED", PROTO2 + "optional string a = 1;", "optional string a = 1;"),
    ],
)
def test_a_change_that_breaks_no_valid_record_but_may_surprise_is_a_warning(kind, writer, reader):
    result = parse(reader).compare(parse(writer), "backward", explain=True)
    assert (result.findings, [warning.kind for warning in result.warnings]) == ([], [kind])


@pytest.mark.parametrize(
    ("writer", "reader"),
    [
        ("int32 a = 1; string b = 2;", "int64 renamed = 1; bool c = 3;"),
        ("int32 a = 1;", "E a = 1;"),
        ("int32 a = 1;", "reserved 1; string a = 2;"),
        ("repeated int32 a = 1;", "repeated int64 a = 1 [packed = false];"),
        ("F f = 1; enum F { A = 0; B = 1; }", "F f = 1; enum F { A = 0; RENAMED = 1; C = 2; }"),
        ("Hue h = 1; enum Hue { HUE_RED = 0; }", "Tint h = 1; enum Tint { TINT_RED = 0; }"),
        (CLOSED + "{ A = 1; B = 2; }", PROTO2 + "optional F f = 1 [default = A]; enum F { B = 2; A = 1; }"),
        (PROTO2 + "optional float a = 1 [default = 1e1];", PROTO2 + "optional float a = 1 [default = 10];"),
        (EXTENDED + "{ optional int32 a = 100; }", PROTO2 + "optional int64 a = 100;"),
        ("string a = 1;", "repeated bytes a = 1;"),
        ("int32 a = 1;", "oneof o { int32 a = 1; int32 b = 2; }"),
        ("oneof o { int32 a = 1; int32 b = 2; }", "int32 a = 1; int32 b = 2;"),
        ("oneof o { int32 a = 1; int32 b = 2; }", "oneof renamed { int32 a = 1; int32 b = 2; }"),
        ("oneof o { int32 a = 1; } map<string, P> b = 2;", ""),
        (
            "repeated AEntry a = 1; message AEntry { option map_entry = true; string key = 1; P value = 2; }",
            "map<string, .P> a = 1;",
        ),
    ],
)
def test_harmless_changes_pass_without_warnings(writer, reader):
    result = parse(reader).compare(parse(writer), "backward", explain=True)
    assert (result.findings, result.warnings) == ([], [])


@pytest.mark.parametrize(
    ("earlier", "candidate"),
    [
        ("package a; message M {}", "package b; message M {}"),
        (source("P a = 1;"), source("R a = 1;")),
        (source("optional int32 a = 1;"), source("repeated int32 a = 1;")),
        (source("oneof o { int32 a = 1; int32 b = 2; }"), source("oneof o { int32 a = 1; } int32 b = 2;")),
    ],
)
def test_a_refusal_that_breaks_no_record_says_so(earlier, candidate):
    old, new = (ProtobufSchema.parse(text, {}) for text in (earlier, candidate))
    [finding] = new.compare(old, "backward", explain=True).findings
    assert finding.example is None
    assert finding.no_example.startswith("No record")


def test_a_refusal_reads_well():
    earlier, candidate = parse("string id = 1; int32 age = 2; reserved 3;"), parse("string id = 1; string age = 2;")
    [finding] = candidate.compare(earlier, "backward", explain=True).findings
    assert finding.path == "#/M/2"
    assert finding.message == (
        "Field 2 of M (age) changes from int32 to string, "
        "so upgraded consumers would lose or misread its value in old records."
    )
    assert finding.hint == "Keep age as int32, or give it a new number: `string age = 4;` with `reserved 2;`."
    assert finding.example.json == {"id": "a1042", "age": 36}
    assert finding.example.result == 'The reader sees {"id": "a1042"}.'


@pytest.mark.parametrize("direction", ["backward", "forward"])
def test_following_all_the_hints_passes(direction):
    earlier = parse("int32 a = 1; P b = 2; map<string, P> c = 3;")
    findings = parse("string a = 1; Q b = 2; repeated P c = 3;").compare(earlier, direction).findings
    assert len(findings) == 3
    edited = " ".join(edit for finding in findings for edit in re.findall("`(.*?)`", finding.hint))
    assert compile_set(source(edited))
    assert judge(parse(edited), [(1, earlier)], "FULL").findings == []


def test_a_change_in_an_imported_message_is_shown_inside_the_schemas_own():
    text = 'syntax = "proto3"; import "types.proto"; message M { repeated P places = 1; }'
    before, after = (
        {"types.proto": f'syntax = "proto3"; message P {{ {t} city = 1; P near = 2; }}'} for t in ("string", "int32")
    )
    old, new = (
        ProtobufSchema.parse(text, {"types.proto": ProtobufSchema.parse(imports["types.proto"], {})})
        for imports in (before, after)
    )
    [finding] = new.compare(old, "backward", explain=True).findings
    assert (finding.path, finding.example.json) == ("#/P/1", {"places": [{"city": "Lisbon"}]})
    assert outcome(finding.example, text, text, before, after) == "changes"


def test_editions_features_count_as_labels_and_encodings():
    old, new = (
        ProtobufSchema.parse(f'edition = "2023"; message M {{ {body} }} message P {{ string city = 1; }}', {})
        for body in (
            "P p = 1;",
            "P p = 1 [features.message_encoding = DELIMITED]; int32 a = 2 [features.field_presence = LEGACY_REQUIRED];",
        )
    )
    findings = new.compare(old, "backward", explain=True).findings
    assert [(f.kind, f.example.outcome) for f in findings] == [
        ("FIELD_KIND_CHANGED", "fails"),
        ("REQUIRED_FIELD_ADDED", "fails"),
    ]
    assert "from message P to delimited P" in findings[0].message


def test_an_extension_of_an_unchanged_import_is_compared():
    imports = {"base.proto": "message Base { optional Inner inner = 1; } message Inner { extensions 100; }"}
    references = {"base.proto": ProtobufSchema.parse(imports["base.proto"], {})}
    before, after = (
        f'import "base.proto"; message M {{ optional Base base = 1; }} extend Inner {{ optional {type} rate = 100; }}'
        for type in ("float", "double")
    )
    old, new = (ProtobufSchema.parse(text, references) for text in (before, after))
    [finding] = new.compare(old, "backward", explain=True).findings
    assert (finding.example.json, finding.position.file) == ({"base": {"inner": {"[rate]": 0.25}}}, None)
    assert outcome(finding.example, before, after, imports, imports) == "changes"


def test_a_file_that_only_re_exports_another_is_judged_by_that_one():
    old, new = (
        ProtobufSchema.parse('import public "m.proto";', {"m.proto": parse(f"{type} a = 1;")})
        for type in ("int32", "string")
    )
    [finding] = new.compare(old, "backward", explain=True).findings
    assert (finding.example.message, finding.position.file) == ("M", "m.proto")
    assert new.compare(old, "backward", lenient=True).findings == []
