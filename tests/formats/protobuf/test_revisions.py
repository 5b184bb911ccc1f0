"""A text that is read as a revision of a stored schema gives what it gives when it is parsed afresh."""

import gc
import re
from pathlib import Path
from random import Random

import pytest

from schemary.formats.errors import InvalidSchema
from schemary.formats.levels import judge
from schemary.formats.protobuf.schema import ProtobufSchema

SHOP = """\
// The shop's events, für alle.
syntax = "proto3";
package shop;
import "money.proto";
import "google/protobuf/timestamp.proto";
option java_package = "com.shop";

/* An order; it has { lines }. */
message Order {
  reserved 20 to 22;
  option deprecated = false;
  string id = 1 [json_name = "ID", deprecated = true]; // Never empty.
  Status status = 2;
  // What was bought.
  repeated Line lines = 3;
  oneof payment {
    Card card = 4;
    string voucher = 5;
    Status later = 10;
  }
  map<string, Status> stages = 6;
  Money total = 7;
  google.protobuf.Timestamp placed = 8;
  optional int32 rank = 9 [(confluent.field_meta) = { tags: ["a;", "b"] }];
  message Line {
    string sku = 1;
    int64 count = 2;
    Money price = 3;
    Kind kind = 4;
    enum Kind {
      GOOD = 0;
      FEE = 1;
    }
  }
}
enum Status {
  UNKNOWN = 0;
  OPEN = 1;
  SHUT = 2;
}
message Card {
  string number = 1;
  Status status = 2;
  Order.Line fee = 3;
  repeated Pair extras = 4;
  Unit unit = 5;
}
message Pair {
  string key = 1;
  Status value = 2;
}
service Orders {
  rpc Pay (Card) returns (Order);
  rpc Watch (Card) returns (stream Order) { option deprecated = true; }
}
"""
TEXTS = {
    "proto3": SHOP,
    "proto2": SHOP.replace("proto3", "proto2").replace(
        "  Unit", "  optional group G = 6 {\n  Status s = 1;\n}\n  Unit"
    ),
    "editions": SHOP.replace('syntax = "proto3"', 'edition = "2024"').replace("optional ", ""),
    "bom-crlf": "\ufeff" + SHOP.replace("\n", "\r\n"),
    **{path.name: path.read_text() for path in sorted(Path(__file__).with_name("files").iterdir())},
}
MONEY = 'syntax = "proto3"; package shop; message Money { int64 cents = 1; } enum Unit { EURO = 0; POUND = 1; }'
IMPORTS = [
    {"money.proto": ProtobufSchema.parse(text, {})}
    for text in (MONEY, MONEY, MONEY.replace("int64", "string"), MONEY.replace("EURO = 0; POUND = 1", "POUND = 0"))
]
TYPES = ["string", "bytes", "int32", "int64", "Status", "Money", "Card", "Line", "Kind", "Unit", "Pair", "Order"]
STATEMENTS = [
    "{type} {name} = {number};",
    "repeated {type} {name} = {number} [deprecated = true];",
    "required {type} {name} = {number};",
    "// {name}; }}",
    "/* {name}",
    "*/",
    ";",
    "}}",
    "{name} = {number};",
    "message {type} {{ int32 {name} = {number}; }}",
    "enum {type} {{ {name} = 0; }}",
    "oneof {name} {{ {type} {name} = {number}; }}",
    "rpc {name} ({type}) returns (Card);",
    "reserved {number};",
    "option map_entry = true;",
    "option features.enum_type = CLOSED;",
    "option features.field_presence = IMPLICIT;",
    'import "google/protobuf/duration.proto";',
    "extend Card {{ int32 {name} = {number}; }}",
]


def edited(text, chance):
    lines = text.split("\n")
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        at = chance.randrange(len(lines))
        words = {
            "type": chance.choice(TYPES),
            "name": chance.choice(["id", "status", "sku", f"n{chance.randrange(99)}", f"n{chance.randrange(99)}"]),
            "number": chance.choice([chance.randrange(10), 21, chance.randrange(30, 99), chance.randrange(30, 99)]),
        }
        match chance.randrange(12):
            case 0:
                del lines[at]
            case 1:
                lines.insert(chance.randrange(len(lines)), lines.pop(at))
            case 2:
                lines.insert(chance.randrange(len(lines)), lines[at])
            case 3:
                lines[at] = re.sub(r"= \d+", f"= {words['number']}", lines[at])
            case 4:
                lines[at] = re.sub("|".join(TYPES), words["type"], lines[at], count=1)
            case 5:
                lines[at] = re.sub(r"\w+ =", f"{words['name']} =", lines[at], count=1)
            case 6:
                lines[at] = lines[at].replace(" ", "  ")
            case 7 if lines[at].endswith("{"):
                closer = lines[at][: -len(lines[at].lstrip())] + "}"
                del lines[at : lines.index(closer, at) + 1 if closer in lines[at:] else at]
            case 8:
                lines.insert(at, STATEMENTS[0].format(**words))
            case _:
                lines.insert(at, chance.choice(STATEMENTS).format(**words))
    return "\n".join(lines)


def stored(text, references):
    """As a registry holds it: printed, and not validated."""
    return ProtobufSchema.parse(ProtobufSchema.parse(text, references, validate=False).text, references, validate=False)


def results(read, text, references, history, explain=True):
    try:
        schema = read(text, references)
    except InvalidSchema as error:
        return error.args
    latest = history[-1][1]
    return [
        schema.text,
        schema.normalized(),
        schema.numbers_added(latest),
        schema.compare(latest, "backward"),
        schema.compare(latest, "forward"),
        schema.compare_history(history),
        judge(schema, history, "FULL_TRANSITIVE", explain=explain),
        schema.fields(),
        schema.name,
    ]


def is_reused(earlier, text, references):
    try:
        return type(earlier.revised(text, references)) is not ProtobufSchema
    except InvalidSchema:
        return False


def readable_edit(text, chance, references):
    while True:
        try:
            return stored(changed := edited(text, chance), references) and changed
        except InvalidSchema:
            continue


def compare_with_afresh(text, chance, edits):
    """Returns how many of the edits shared nodes with the stored schema."""
    references, reused = IMPORTS[0], 0
    # The stored version may differ from what authors now write, and may be invalid.
    versions = [readable_edit(text, chance, references) if chance.random() < 0.5 else text for _ in range(2)]
    history = [(number, stored(version, references)) for number, version in enumerate(versions, 1)]
    latest = history[-1][1]
    for _ in range(3):
        latest.revised(text, references)
    for _ in range(edits):
        changed = edited(text, chance)
        imports = chance.choice(IMPORTS) if chance.random() < 0.15 else references
        given = changed, imports, history, chance.random() < 0.1
        expected = results(ProtobufSchema.parse, *given)
        assert results(latest.revised, *given) == expected, (versions, changed)
        reused += is_reused(latest, changed, imports)
    assert latest.text == stored(versions[-1], references).text
    return reused


@pytest.mark.parametrize("name", TEXTS)
def test_every_result_equals_that_of_parsing_afresh(name):
    chance = Random(name)
    reused = sum(compare_with_afresh(TEXTS[name], chance, 15) for _ in range(8))
    # A file that extends its records' messages shares nothing.
    assert reused >= 15 or name.endswith(".proto")


def outlined(text):
    latest = stored(text, IMPORTS[0])
    for _ in range(3):
        latest.revised(text, IMPORTS[0])
    return latest


def test_a_type_that_moves_from_an_import_into_the_file_is_followed_as_it_is_now():
    outer = "message Outer { Inner inner = 1; }\n"
    references = {"a.proto": ProtobufSchema.parse(f"package a;\nmessage Inner {{ int32 x = 1; }}\n{outer}", {})}
    text = f'import "a.proto";\nmessage M {{ a.Outer o = 1; }}\n{outer}message Inner {{ }}'
    latest = stored(text, references)
    for _ in range(3):
        latest.revised(text, references)
    changed = text.replace("a.Outer", "Outer").replace("Inner { }", "Inner { string x = 1; }")
    assert is_reused(latest, changed, references)
    [finding] = latest.revised(changed, references).compare(latest, "backward").findings
    assert finding.kind == "FIELD_SCALAR_KIND_CHANGED"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("  OPEN = 1;\n  SHUT = 2;", "  OPEN = 2;\n  SHUT = 1;"),
        ("      FEE = 1;\n", ""),
        ("  string number = 1;", "  string number = 1;\n  message Status {}"),
        ("  string number = 1;", "  string number = 1;\n  enum Unit { NONE = 0; }"),
        ("message Pair {", "message Pair {\n  option map_entry = true;"),
        ("    Money price = 3;", "    Card price = 3;"),
    ],
)
def test_an_edit_reaches_the_unchanged_fields_that_depend_on_it(old, new):
    latest, changed = outlined(SHOP), SHOP.replace(old, new)
    assert is_reused(latest, changed, IMPORTS[0])
    expected = results(ProtobufSchema.parse, changed, IMPORTS[0], [(1, latest)])
    assert expected[-3].findings or expected[-3].warnings
    assert results(latest.revised, changed, IMPORTS[0], [(1, latest)]) == expected


def test_edits_all_over_a_long_message_are_still_reused():
    lines = [f"  // Number {n}.\n  string f{n} = {n};\n" for n in range(1, 3000)]
    latest = outlined(f"message M {{\n{''.join(lines)}}}")
    for at in range(0, 2900, 100):
        lines[at : at + 3] = [f"  bool new{at} = {5000 + at};\n", lines[at + 1], lines[at]]
    changed = f"message M {{\n{''.join(lines)}}}"
    assert is_reused(latest, changed, IMPORTS[0])
    assert latest.revised(changed, IMPORTS[0]).text == ProtobufSchema.parse(changed, IMPORTS[0]).text


def test_revisions_leave_nothing_for_the_garbage_collector():
    outlined(SHOP)
    gc.collect()
    gc.disable()
    try:
        latest = outlined(SHOP)
        for old, new in [("SHUT = 2;", "SHUT = 2; LOST = 3;"), ("sku = 1;", "sku = 1; Money tax = 9;"), ("= 4", "= 1")]:
            if is_reused(latest, changed := SHOP.replace(old, new), IMPORTS[0]):
                assert latest.revised(changed, IMPORTS[0]).text
        del latest
        assert gc.collect() == 0
    finally:
        gc.enable()
