import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given

from schemary.formats.errors import FormatError, InvalidSchema
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.formats.schema import Field, Tagging
from tests.support.properties import RANDOMS, examples

FILES = Path(__file__).parent / "files"
UNTIDY = """\
syntax = "proto3";
import "google/protobuf/timestamp.proto";
package shop;
enum Size { LARGE = 0; reserved 4; }
message Order {
  message Line { oneof unit { int32 grams = 2; } string sku = 1; }
  map<string,Line> lines = 3 [json_name = "l", deprecated = true];  // Dropped.
  google.protobuf.Timestamp at = 1;
  reserved 9, 5 to 6;
}
"""


def parse(text):
    return ProtobufSchema.parse(text, {})


def test_text_is_printed_as_confluent_prints_it():
    assert parse(UNTIDY).text.split("\n") == [
        'syntax = "proto3";',
        "package shop;",
        "",
        'import "google/protobuf/timestamp.proto";',
        "",
        "message Order {",
        "  reserved 9, 5 to 6;",
        "",
        "  map<string, Line> lines = 3 [",
        "    deprecated = true,",
        '    json_name = "l"',
        "  ];",
        "  google.protobuf.Timestamp at = 1;",
        "",
        "  message Line {",
        "    string sku = 1;",
        "  ",
        "    oneof unit {",
        "      int32 grams = 2;",
        "    }",
        "  }",
        "}",
        "enum Size {",
        "  reserved 4;",
        "  LARGE = 0;",
        "}",
        "",
    ]


def test_the_normal_form_sorts_and_qualifies():
    assert (
        "  reserved 5 to 6;\n  reserved 9;\n\n"
        "  .google.protobuf.Timestamp at = 1;\n  map<string, .shop.Order.Line> lines = 3 [\n"
    ) in parse(UNTIDY).normalized()


def test_spellings_of_one_option_share_a_normal_form():
    spellings = [
        '(confluent.field_meta) = {tags: ["a", "b"], doc: "d"}',
        '(.confluent.field_meta).doc = "d", (confluent.field_meta).tags = "a", (confluent.field_meta).tags = "b"',
    ]
    assert len({parse(f"message A {{ optional int32 a = 1 [{option}]; }}").normalized() for option in spellings}) == 1


def test_the_normal_form_keeps_a_defaults_value():
    assert "[default = 0.00001]" in parse("message A { optional double a = 1 [default = 1e-5]; }").normalized()


def test_a_bom_and_crlf_change_nothing():
    saved = "\ufeff" + UNTIDY.replace("\n", "\r\n")
    assert ProtobufSchema.recognizes(saved)
    assert (parse(saved).text, parse(saved).fields()) == (parse(UNTIDY).text, parse(UNTIDY).fields())


def test_ignore_extensions_keeps_only_standard_and_confluent_options():
    schema = parse(
        'message A { optional int32 a = 1 [(mine) = 1, (confluent.field_meta).doc = "d"]; extensions 5; }'
        "extend A { optional int32 b = 5; }"
    )
    expected = '\nmessage A {\n  optional int32 a = 1 [(confluent.field_meta).doc = "d"];\n}\n'
    assert schema.render("ignore_extensions") == expected


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("message A {\n  int32 a = 1\n}", "line 3, column 1: expected \";\", but found '}'"),
        ("message A {\n  strng a = 1;\n}", "line 2, column 3: unknown type strng; did you mean string?"),
        ('import "b.proto"; message A { B b = 1; }', "no reference was given for the import of b.proto"),
        ("message A { int32 a = 1;\nint32 b = 1; }", "line 2, column 1: number 1 is used twice in A, by a and b"),
        ("message A { int32 a = 1; bool a = 2; }", "name a is used twice in A"),
        ("message A {} enum A { B = 0; }", "A is declared twice"),
        ("message A { int32 a = 536870912; }", "numbers run from 1 to 536870911"),
        ("message A { map<float, int32> a = 1; }", "a map's keys must be"),
        ("message A { oneof o { repeated int32 a = 1; } }", "is in a oneof, so it cannot be repeated"),
        ('syntax = "proto3"; message A { required int32 a = 1; }', "proto3 does not allow"),
        ('syntax = "proto4";', 'expected "proto2" or "proto3"'),
        ("message A { /* never", "a comment that is never closed"),
        ('option a = "never;', "a string that is never closed"),
        ('option a = "\ud800";', "half of a surrogate pair"),
        ("message A {", "the end of the file"),
        ("AAAA", "neither a .proto file nor a FileDescriptorProto"),
        ("message A {" * 5000, "nested more than 100 deep"),
        ("option (a) = " + "{a:" * 5000, "nested more than 100 deep"),
        ("option (a)" + ".a" * 5000 + " = 1;", "more than 100 parts"),
        (f"message {'A' * 5000} {{}}", "over 2000 characters"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_broken_schema_is_refused_with_its_place_and_reason(text, error):
    with pytest.raises(InvalidSchema) as raised:
        parse(text)
    assert error in str(raised.value)


@pytest.mark.parametrize(
    "field",
    [
        "map < string , . p . M > m = 1 ;",
        "repeated . p . M m = 1 [ deprecated = true , ( . a . b ) . c = { d : 1 } ] ;",
        "optional group G = 1 [ deprecated = true ] { }",
    ],
)
def test_spacing_within_a_field_changes_nothing(field):
    tight = re.sub(r"(?<=[.(<\[]) | (?=[,;)<>\]])|(?<=[pa)]) (?=\.)", "", field)
    texts = {parse(f"package p; message M {{ {one} }}").text for one in (field, tight, field.replace(" ", "/**/"))}
    assert len(texts) == 1


def test_a_name_is_found_in_the_nearest_scope_of_each_message():
    body = "optional T t = 1;"
    schema = parse("message T {} message A { @ } message B { message T {} @ } message C { @ }".replace("@", body))
    assert re.findall(r"optional (\S+) t", schema.normalized()) == [".T", ".B.T", ".T"]


def test_damaged_schemas_raise_only_our_errors():
    accepted = []
    originals = [path.read_text(encoding="utf-8").split(" ") for path in sorted(FILES.glob("*.proto"))]

    @examples(600)
    @given(RANDOMS)
    def check(rng):
        words = list(rng.choice(originals))
        words[rng.randrange(len(words))] = rng.choice([*words, "", "-1", "99999999999"])
        try:
            schema = parse(" ".join(words))
            assert parse(schema.text).text == schema.text
            assert schema.normalized() and schema.render("serialized") and schema.fields()  # noqa: PT018
            schema.codec().validate(schema.codec().encode(schema.sample()))
            accepted.append(schema)
        except FormatError:
            pass

    check()
    assert len(accepted) > 50


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("// Hello\nmessage A {}", True),
        ("enum A { B = 0; }", True),
        (parse("message A {}").render("serialized"), True),
        ("enum Size { SMALL LARGE }", False),
        ("extend type Query { a: Int }", False),
        ('{"type": "string"}', False),
        ("string", False),
    ],
)
def test_protobuf_is_told_from_other_formats(text, expected):
    assert ProtobufSchema.recognizes(text) is expected


def test_imports_leave_out_the_built_in_ones():
    assert ProtobufSchema.imports('import "a.proto"; import "google/type/date.proto"; import public "b/c.proto";') == [
        "a.proto",
        "b/c.proto",
    ]


def test_a_file_that_only_re_exports_stands_for_its_import():
    schema = ProtobufSchema.parse('import public "shop.proto";', {"shop.proto": parse(UNTIDY)})
    assert (schema.name, schema.top_level_fields()) == ("shop.Order", {"lines", "at"})
    assert schema.codec().decode(b"") == {}


def test_fields_carry_types_numbers_and_comments():
    rows = {row.path: row for row in parse((FILES / "proto3.proto").read_text()).fields()}
    assert rows["Order"] == Field("Order", "message", doc="One purchase.")
    assert rows["Order.id"] == Field("Order.id", "string", 1, None, False, 1, "As printed on the receipt.")
    assert rows["Order.by_sku"].type == "map<string, Line>"
    assert rows["Order.Status.PAID"].number == 1


def test_tags_are_added_and_removed():
    tags = [Tagging("sr_record", "Order", ["CORE"]), Tagging("sr_field", "Order.Line.grams", ["PII", "EU"])]
    tagged = parse(parse(UNTIDY).retagged(tags, []))
    assert tagged.tags() == tags
    assert tagged.retagged([], tags) == parse(UNTIDY).text
    with pytest.raises(InvalidSchema, match=r"no field 'Order\.nothing'"):
        tagged.retagged([Tagging("sr_field", "Order.nothing", ["PII"])], [])


def test_a_verdict_needs_no_protobuf_runtime():
    program = (
        "import sys; from schemary.formats.protobuf.schema import ProtobufSchema as P\n"
        "a = P.parse('message A { int32 a = 1; }', {}); a.text; a.compare(a, 'backward', explain=True)\n"
        "print('google.protobuf' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
