import pytest

from schemary.formats.findings import Position
from schemary.formats.protobuf.schema import ProtobufSchema

ORDER = """// Orders, as the shop sends them.
syntax = "proto3";
package shop;

message Order {
  int64 amount = 1;  // In cents.
  int64 fee = 2;
  string note = 3;
  State state = 4;
  repeated State trail = 5;
  oneof payment {
    string card = 6;
    string iban = 7;
  }
}

enum State {
  NEW = 0;
  PAID = 1;
  VOID = 2;
}
"""


def findings(direction, *replacements, text=ORDER):
    edited = text
    for old, new in replacements:
        assert old in edited
        edited = edited.replace(old, new)
    return ProtobufSchema.parse(edited, {}).compare(ProtobufSchema.parse(text, {}), direction).findings


@pytest.mark.parametrize("text", [ORDER, "\ufeff" + ORDER.replace("\n", "\r\n")])
@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize(
    ("replacements", "kind", "line", "column"),
    [
        ([("package shop", "package store")], "PACKAGE_CHANGED", 3, 1),
        ([("string note", "/* ü */ double note")], "FIELD_SCALAR_KIND_CHANGED", 8, 11),
        ([("amount = 1", "amount = 2"), ("fee = 2", "fee = 1")], "FIELD_NUMBER_CHANGED", 6, 3),
        ([("fee = 2", "fee = 3"), ("note = 3", "note = 2")], "FIELD_NUMBER_CHANGED", 7, 3),
        ([("PAID = 1", "PAID = 2"), ("VOID = 2", "VOID = 1")], "ENUM_CONST_NUMBER_CHANGED", 19, 3),
    ],
)
def test_one_edit_is_one_finding_at_its_place_in_either_direction(text, direction, replacements, kind, line, column):
    [finding] = findings(direction, *replacements, text=text)
    assert (finding.kind, finding.position) == (kind, Position(line=line, column=column))


def test_something_removed_is_placed_at_what_held_it():
    [finding] = findings("backward", ("    string iban = 7;\n", ""))
    assert finding.position == Position(line=11, column=9)


def test_a_new_message_is_called_added():
    [finding] = findings("forward", ("enum State", "message Refund {}\nenum State"))
    assert (finding.kind, finding.position) == ("MESSAGE_ADDED", Position(line=17, column=9))


def test_a_files_feature_is_one_finding_however_many_fields_inherit_it():
    text = 'edition = "2023";\n// Features go here.\nmessage M { M a = 1; M b = 2; }'
    [finding] = findings(
        "backward", ("// Features go here.", "option features.message_encoding = DELIMITED;"), text=text
    )
    assert (finding.kind, finding.position) == ("FIELD_KIND_CHANGED", Position(line=2, column=8))


def test_an_edit_to_an_import_is_one_finding_in_that_file():
    text = 'import "order.proto"; message A { optional shop.Order a = 1; } message B { repeated shop.Order b = 1; }'
    old, new = (
        ProtobufSchema.parse(text, {"order.proto": ProtobufSchema.parse(ORDER.replace("int64 fee", fee), {})})
        for fee in ("int64 fee", "int32 fee")
    )
    [finding] = new.compare(old, "backward").findings
    assert finding.position == Position(file="order.proto", line=7, column=3)


def test_a_descriptor_has_no_lines():
    descriptor = ProtobufSchema.parse(ORDER.replace("int64 fee", "int32 fee"), {}).render("serialized")
    [finding] = ProtobufSchema.parse(descriptor, {}).compare(ProtobufSchema.parse(ORDER, {}), "backward").findings
    assert finding.position == Position()
